"""How a copy differs from what was approved by content, as lines for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice

from wfgov.attest.statements import CopyApproval, ShownPower
from wfgov.hosts.base import Scripted
from wfgov.hosts.known import HOSTS
from wfgov.model.quoting import decoded, masked_line, quotable
from wfgov.model.setup import Setup
from wfgov.model.setup.diff import SetupChange
from wfgov.policy import copies
from wfgov.policy.ledger import Signed
from wfgov.policy.trust import Trust
from wfgov.support.secrets import may_hold_secret
from wfgov.tree import Tree, UnreadableError
from wfgov.tree.disk import read_file
from wfgov.workflows.revision import Revision

_MAX_LINES = 60
_MAX_WIDTH = 400
_LEAD = 40
_HIDDEN = "(a line that may hold a secret)"


def texts_of(revision: Revision, tree: Tree) -> dict[str, str]:
    """Those of its files that may be quoted, without their secrets. Pinned ones are left out."""
    texts = {}
    for path, _ in revision.files:
        is_workflow = path == revision.path
        # A link may give a file of settings the name of a definition.
        name = path if is_workflow or path not in tree.paths else tree.resolve(path) or path
        if path in revision.pinned or (name != path and quotable(name, "", False) is None):
            continue
        text = quotable(path, decoded(_read(revision, tree, path)), is_workflow)
        if text is not None:
            is_script = is_workflow and isinstance(HOSTS[revision.host], Scripted)
            lines = text.split("\n")
            # These are stored for good, so what is not code loses more than an approver's copy.
            shown = map(masked_line, lines) if is_script else _without_secrets(lines)
            texts[path] = "\n".join(shown)
    return texts


def _without_secrets(lines: list[str]) -> Iterator[str]:
    depth = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        # What is indented under a key such as `env` is its values.
        if depth is None or (line.strip() and indent <= depth):
            depth = indent if may_hold_secret(line) else None
        yield line if depth is None else _HIDDEN


def _read(revision: Revision, tree: Tree, path: str) -> bytes:
    if path == revision.path:
        return revision.content
    try:
        if revision.is_outside and path not in tree.paths:
            return read_file(path)
        # A link could lead to any file on this machine, and a log would then show it.
        return b"" if tree.resolve(path) is None else tree.read(path)
    except UnreadableError:
        return b""


def of_workflow(revision: Revision, trust: Trust, tree: Tree) -> list[str]:
    """The diff against the latest approved workflow with its script, or else with its name."""
    script, name = revision.files[0].sha256, revision.name.rpartition(":")[2]
    alike = [
        x
        for x in trust.copy_approvals(revision.is_outside)
        if (workflow := x.predicate.workflow)
        and workflow.host == revision.host
        and (x.subjects[0].sha256 == script or workflow.name.rpartition(":")[2] == name)
    ]
    if not alike or any(copies.is_copy(revision, x) for x in alike):
        return []

    def closeness(x: Signed[CopyApproval]) -> tuple[bool, bool, str]:
        is_namesake = x.predicate.name == revision.name
        return x.subjects[0].sha256 == script, is_namesake, x.predicate.signed_at

    signed = max(alike, key=closeness)
    lines = [*_files(revision, signed, tree)]
    if revision.plugin_setup:
        lines += _powers(signed.predicate.setup, revision.plugin_setup.value, "")
    lines = lines or ["its files are the same, but where they lie here it may do more"]
    return _headed(signed.predicate.name, signed.predicate, lines)


def of_plugin(gain: SetupChange, proposed: Setup, trust: Trust) -> list[str]:
    """For a gain in a plugin: its set-up against that of the latest approved one of its name."""
    for root, name in copies.plugins_with(gain, proposed):
        approvals = (x.predicate for x in trust.copy_approvals())
        alike = [x for x in approvals if x.name.partition(":")[0] == name]
        if alike and not any(copies.covers_gain(x, gain, proposed) for x in alike):
            latest = max(alike, key=lambda x: x.signed_at)
            return _headed(name, latest, [*_powers(latest.setup, proposed, root)])
    return []


def _headed(name: str, approval: CopyApproval, lines: list[str]) -> list[str]:
    reach = "for every project" if approval.everywhere else "for this project"
    rest = [f"and {len(lines) - _MAX_LINES} more lines"] * (len(lines) > _MAX_LINES)
    shown = (x if len(x) <= _MAX_WIDTH else f"{x[:_MAX_WIDTH]}…" for x in lines[:_MAX_LINES])
    return [f"it differs from the {name} that is approved {reach}:", *shown, *rest]


def _files(revision: Revision, signed: Signed[CopyApproval], tree: Tree) -> Iterator[str]:
    old = dict(copies.by_role(signed.subjects, signed.predicate.pinned))
    new = dict(copies.by_role(revision.files, revision.pinned))
    before, after = dict(signed.predicate.texts), texts_of(revision, tree)
    if len(revision.files) - len(new) > len(signed.subjects) - len(old):
        yield "this project has a further definition of the same name"
    for role in sorted(old | new):
        if role not in new:
            yield f"{old[role].path} does not apply here"
        elif role not in old:
            how = "is pinned" if new[role].path in revision.pinned else "applies"
            yield f"{new[role].path} {how} here too"
        elif old[role].sha256 != new[role].sha256:
            yield f"{new[role].path} differs"
            if old[role].path in before and new[role].path in after:
                yield from _diff(before[old[role].path], after[new[role].path])


def _diff(old: str, new: str) -> list[str]:
    lines = [*islice(unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""), 2, None)]
    for at in range(len(lines) - 1):
        gone, came = lines[at : at + 2]
        if gone[0] + came[0] == "-+":
            lines[at : at + 2] = _from_the_edit(gone[1:], came[1:])
    return lines or ["only in what is masked or not shown"]


def _from_the_edit(old: str, new: str) -> tuple[str, str]:
    """In a long line, as in a minified script, the edit may lie past what is shown."""
    pairs = enumerate(zip(old, new, strict=False))
    shared = next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
    if shared > 2 * _LEAD:
        old, new = (f"…{x[shared - _LEAD :]}" for x in (old, new))
    return f"-{old}", f"+{new}"


def _powers(approved: Iterable[ShownPower], setup: Setup, root: str) -> Iterator[str]:
    old, new = (
        {x.id: x.text for x in side} for side in (approved, copies.shown_powers(setup, root))
    )
    gone, came = ({a[x] for x in a.keys() - b.keys()} for a, b in ((old, new), (new, old)))
    yield from sorted(f"{x} differs" for x in gone & came)
    yield from sorted(f"-{x}" for x in gone - came)
    yield from sorted(f"+{x}" for x in came - gone)
