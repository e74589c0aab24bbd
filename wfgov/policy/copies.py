"""Whether a workflow or a plugin is an identical copy of one that was approved by content."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from wfgov.attest.outlines import METHOD, actions_of, scopes_are_within
from wfgov.attest.statements import Approval, CopyApproval, ShownPower
from wfgov.model.digests import File
from wfgov.model.permissions import Permissions, exceeds
from wfgov.model.setup import Setup, SetupPower
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.covering import is_within
from wfgov.policy.ledger import Signed
from wfgov.workflows.revision import Revision


def by_role(files: Iterable[File], pinned: Collection[str]) -> list[tuple[str, File]]:
    """A revision's files, each under a name that stays the same when the whole is moved."""
    script, *others = files
    # A skill goes by its folder's name, and a definition may go by its file's.
    names = (x.path if x.path in pinned else "/".join(x.path.split("/")[-2:]) for x in others)
    return [("", script), *sorted(zip(names, others, strict=True))]


def _content(files: Iterable[File], pinned: Collection[str]) -> list[tuple[str, str]]:
    return sorted((role, file.sha256) for role, file in by_role(files, pinned))


def is_copy(revision: Revision, signed: Signed[CopyApproval]) -> bool:
    """The same files and no more power; for an installed plugin, the same set-up too."""
    approval, installed = signed.predicate, revision.plugin_setup
    return (
        approval.workflow is not None
        and approval.workflow.host == revision.host
        and _content(revision.files, revision.pinned) == _content(signed.subjects, approval.pinned)
        and has_no_more_power(revision.permissions, approval.workflow)
        and (installed is None or _is_same_setup(installed.value, "", approval))
    )


def has_no_more_power(now: Permissions, shown: Approval) -> bool:
    """Where files lie decides which of them a host heeds, so equal files are not enough."""
    outline = shown.outline
    if outline is None or outline.method != METHOD:
        return False
    if not len(now.grants) == len(shown.grants) == len(outline.steps):
        return False
    steps = zip(now.grants, shown.permissions.grants, outline.steps, strict=True)
    return (
        all(
            is_within(Permissions((grant,)), Permissions((approved,)))
            and scopes_are_within(Permissions((grant,)), replace(outline, steps=(step,)))
            for grant, approved, step in steps
        )
        and set(actions_of(now)) <= set(outline.actions)
        and not exceeds(now.max_calls, shown.max_calls)
    )


def capabilities_of(setup: Setup) -> frozenset[str]:
    """What a whole set-up may let agents do, as if all of it were gained."""
    gains = (SetupChange(None, x, x.line) for x in setup.powers if x.grants)
    return frozenset().union(*(x.capabilities for x in gains))


def _inside(path: str, root: str) -> str | None:
    """A path as seen from a plugin's folder. None if it lies elsewhere."""
    if path == (root or "."):
        return "."
    if not root:
        return path
    return path[len(root) + 1 :] if path.startswith(f"{root}/") else None


def _is_loading(power: SetupPower) -> bool:
    """That a project loads a plugin unasked is the project's choice, and no part of the plugin."""
    return power.kind == "plugin" and power.source == power.holder != ""


def powers_in(setup: Setup, root: str) -> list[SetupPower]:
    return [x for x in setup.powers if _inside(x.path, root) and not _is_loading(x)]


@lru_cache(16)  # Each gain of a plugin asks for the same.
def shown_powers(setup: Setup, root: str) -> frozenset[ShownPower]:
    return frozenset(_shown(power, root) for power in powers_in(setup, root))


def _shown(power: SetupPower, root: str) -> ShownPower:
    """A power in terms that do not depend on where its plugin lies."""
    path, is_of_file = _inside(power.path, root), power.name == power.path
    # The digest of an executable bit holds nothing but the file's path.
    digest = "" if is_of_file and power.kind == "restriction" else power.digest
    facts = power.kind, path, _inside(power.holder, root) or "", is_of_file or power.name, digest
    value = power.value.replace(power.path, path or "")
    text = f"{power.kind} {value}" if is_of_file else f"{power.kind} {value} in {path}"
    return ShownPower(hashlib.sha256(ascii(facts).encode()).hexdigest(), text)


def _is_same_setup(setup: Setup, root: str, approval: CopyApproval) -> bool:
    return {x.id for x in shown_powers(setup, root)} == {x.id for x in approval.setup}


def is_own_file(path: str, root: str) -> bool:
    """Whether a file is a plugin's, and not that of a project which is started in its folder."""
    inside = _inside(path, root)
    first, slash, _ = (inside or "").partition("/")
    return bool(inside) and not (slash and first[0] == "." and not first.endswith("-plugin"))


def _is_own(power: SetupPower, root: str) -> bool:
    """Whether a power matters only to those who use the plugin."""
    if not is_own_file(power.path, root) or _is_loading(power):
        return False
    if power.name == power.path:
        return all(holder and _inside(holder, root) for holder, _ in power.needed_by)
    return power.scope == (root or ".")


def plugins_with(gain: SetupChange, setup: Setup) -> Iterator[tuple[str, str]]:
    """The folder and name of each plugin that a gain is wholly a part of."""
    sides = [x for x in (gain.old, gain.new) if x]
    return (plugin for plugin in setup.plugins if all(_is_own(x, plugin[0]) for x in sides))


def covers_gain(approval: CopyApproval, gain: SetupChange, proposed: Setup) -> bool:
    """Whether a gain is part of a plugin whose whole set-up is the approved one."""
    # An approval of a lone workflow has no set-up, and must not cover the loss of a plugin's.
    return any(
        (approval.setup or approval.name.partition(":")[0] == name)
        and _is_same_setup(proposed, root, approval)
        for root, name in plugins_with(gain, proposed)
    )
