"""Files that a host would skip or that lie outside the tree, and files that no revision covers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from wfgov.hosts.base import Fault
from wfgov.hosts.instructions import describes, may_instruct
from wfgov.hosts.known import HOSTS
from wfgov.model.permissions.wording import some_of
from wfgov.policy.findings import Finding
from wfgov.policy.situation import Case, pins_of, policies_of
from wfgov.policy.snapshot import Snapshot
from wfgov.support.patterns import matching
from wfgov.tree.stored import StoredTree
from wfgov.workflows import hiding
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

_SILENT = "if the host finds another workflow of this name, it runs that one and says nothing"
_OLD = "the base has this fault too, and the change leaves it alone, so it fails nothing"
_CONSEQUENCES = {
    "unloadable-workflow": _SILENT,
    "workflow-name": _SILENT,
    "linked-file": "put the file itself here, so that a review and an approval cover its content",
    "shadowed-workflow": "give it another name",
}


class _Faulty(NamedTuple):
    finding: Finding
    paths: Collection[str]
    """The fault is an old one only while all of these are untouched."""
    may_load: bool = False

    @property
    def key(self) -> object:
        return self.finding.rule, self.finding.path, self.finding.message


def faults(head: Snapshot, case: Case) -> Iterator[Finding]:
    """What is wrong with the files where hosts look. An old fault is at most a warning."""
    situation, base = case.situation, case.situation.base
    old_pins = pins_of(policies_of(situation.current, situation.organisation))
    pins = (*old_pins, *(situation.proposed.pins if situation.proposed else ()))
    changed = base.tree.differing(head.tree) if situation.staged else None
    found = _faults(
        case.faulty, case.revisions, hiding.in_tree(head, case.revisions, pins, changed)
    )
    held: dict[object, Collection[str]] = {}
    # Without git, the files are their own base, which proves nothing.
    if found and isinstance(base.tree, StoredTree):
        revisions, faulty = base.revisions(pins_of(case.trust.policies if case.trust else []))
        hidden = hiding.in_tree(base, revisions.values(), old_pins, changed)
        held = {x.key: x.paths for x in _faults(faulty, revisions.values(), hidden)}
    for fault in found:
        finding, before = fault.finding, held.get(fault.key, ())
        # A workflow that runs unread would gain from an edit to any definition.
        is_old = not fault.may_load and all(
            x in before and hiding.is_untouched(x, base, head) for x in fault.paths
        )
        if is_old and finding.rule != "misplaced-workflow":
            finding = finding._replace(ceiling="warning", notes=(*finding.notes, _OLD))
        yield finding


def all_faults(snapshot: Snapshot, pins: tuple[str, ...]) -> list[Finding]:
    """What is wrong with a tree's files, whatever change brought it."""
    revisions, faulty = snapshot.revisions(pins)
    hidden = hiding.in_tree(snapshot, revisions.values(), pins)
    return [x.finding for x in _faults(faulty, revisions.values(), hidden)]


def faults_of(
    snapshot: Snapshot, listed: Candidate | None, revision: Revision | None, pins: tuple[str, ...]
) -> list[Finding]:
    """What is wrong with one workflow's files, however old it is."""
    hidden = hiding.in_revision(snapshot, revision, pins) if revision else {}
    found = _faults([listed] if listed else [], [revision] if revision else [], hidden)
    return [x.finding for x in found]


def _faults(
    faulty: list[Candidate], revisions: Collection[Revision], hidden: hiding.Hidden
) -> list[_Faulty]:
    """One for each thing that hides a file, and for each `Fault` that none of those explains."""
    found, by_path = [], {x.path: x for x in faulty}
    explained = set()
    for (rule, path, reason, advice), paths in sorted(hidden.items()):
        explained |= {(x, "linked-file") for x in paths} | {(path, rule)}
        if rule == "special-file":
            # What git stores of such a file need not load.
            explained.add((path, "unloadable-workflow"))
        finding = Finding(rule, f"this file {reason}", path, notes=(advice,) if advice else ())
        needing = [x for x in revisions if any(y in paths for y, _ in (*x.files, *x.obstacles))]
        if one := by_path.get(path) or (needing[0] if len(needing) == 1 else None):
            finding = finding._replace(workflow=one.name, host=one.host)
        found.append(_Faulty(finding, paths))
    for candidate in faulty:
        fault, path = candidate.fault, candidate.path or ""
        if fault and fault.rule and (fault.may_load or (path, fault.rule) not in explained):
            found.append(_Faulty(_finding(candidate, fault.rule, fault), [path], fault.may_load))
    return found


def _finding(candidate: Candidate, rule: str, fault: Fault) -> Finding:
    line, column, _ = fault.spot
    is_skipped = "crashes" not in fault.reason and not candidate.has_no_name
    return Finding(
        rule,
        f"this file {fault.reason}",
        candidate.path or "",
        line,
        column if rule == "unloadable-workflow" else 0,
        candidate.name,
        candidate.host,
        notes=(_CONSEQUENCES[rule],) if rule in _CONSEQUENCES and is_skipped else (),
    )


def uncovered_changes(head: Snapshot, case: Case) -> Iterator[Finding]:
    """Changed files that agents follow, and that are part of no revision."""
    base, revisions = case.situation.base, case.revisions
    suspects = base.tree.differing(head.tree)
    if base is head or not base.tree.paths or suspects == set():
        return
    # A change to a workflow's own file is reported as that.
    own = {revision.path for revision in revisions}
    followed = _followed(base, head, revisions, suspects) - own
    if followed:
        # The set-up has a rule of its own.
        followed -= base.setup.covered | head.setup.covered
    paths = sorted(
        path
        for path in followed
        if (head.holds(path) or base.holds(path)) and base.digest_of(path) != head.digest_of(path)
    )
    if paths:
        message = f"agents follow {some_of(paths)}, and no approval covers this change"
        yield Finding(
            "uncovered-change",
            message,
            paths[0],
            notes=("to cover it, list it under `pin` in the policy",),
        )


def _followed(
    base: Snapshot, head: Snapshot, revisions: Collection[Revision], suspects: set[str] | None
) -> set[str]:
    """What some workflow's agents take in, follow or run, and its approval does not cover."""
    found: set[str] = set()
    covered: dict[str, set[str]] = {}
    for revision in revisions:
        if (mentions := revision.mentions.value) is not None:
            own = {file.path for file in revision.files}
            found |= {path for path, is_followed in mentions.items() if is_followed} - own
            covered[revision.host] = own & covered.get(revision.host, own)
    if suspects is not None:
        # A link's target can change while the link does not.
        links = (x for x in found if x in head.tree.paths and head.tree.kind(x) == "symlink")
        found = (found & suspects).union(links)
    for host, by_all in covered.items():
        found |= _taken_in(base, head, HOSTS[host].setup, suspects) - by_all
    return found


def _taken_in(
    base: Snapshot, head: Snapshot, patterns: tuple[str, ...], suspects: set[str] | None
) -> set[str]:
    """What a host gives to every agent, and the instructions which that imports."""
    if suspects is not None and not any(map(may_instruct, suspects)):
        # Finding the imports reads every file of instructions.
        found = set(matching(suspects, patterns))
    else:
        found = {*base.matching(patterns), *head.matching(patterns)}
        found &= found if suspects is None else suspects
    direct = set(matching(found, patterns))
    return {x for x in found if may_instruct(x) or (x in direct and not describes(x))}
