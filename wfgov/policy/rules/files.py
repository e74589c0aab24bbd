"""Files that a host would skip or that lie outside the tree, and files that no revision covers."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from wfgov.hosts.known import HOSTS
from wfgov.model.permissions.wording import listed
from wfgov.policy.findings import Finding
from wfgov.policy.situation import Case
from wfgov.policy.snapshot import Snapshot
from wfgov.support.patterns import matching
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

_SILENT = "if the host finds another workflow of this name, it runs that one and says nothing"
_REWRITTEN = "in .gitattributes, give it -working-tree-encoding -ident -filter, and no merge=union"
_CONSEQUENCES = {
    "unloadable-workflow": _SILENT,
    "workflow-name": _SILENT,
    "linked-file": "put the file itself here, so that a review and an approval cover its content",
    "shadowed-workflow": "give it another name",
}


def _finding(
    rule: str, message: str, path: str, line: int, column: int, of: Candidate | Revision
) -> Finding:
    notes = (_CONSEQUENCES[rule],) if rule in _CONSEQUENCES and "crashes" not in message else ()
    return Finding(rule, message, path, line, column, of.name, of.host, notes=notes)


def faults(head: Snapshot, case: Case) -> Iterator[Finding]:
    return registry_faults(case.faulty, case.revisions)


def registry_faults(faulty: list[Candidate], revisions: Collection[Revision]) -> Iterator[Finding]:
    """Each `Fault` that a host found in a file, and what hides a file that a revision needs."""
    reported = set()
    for candidate in faulty:
        fault, path = candidate.fault, candidate.path or ""
        if fault and fault.rule:
            reported.add(path)
            line, column, _ = fault.spot
            column = column if fault.rule == "unloadable-workflow" else 0
            yield _finding(fault.rule, f"this file {fault.reason}", path, line, column, candidate)
    for revision in revisions:
        for path, kind in revision.obstacles:
            if kind == "rewritten":
                message = f"git's attributes rewrite {path}, so the host may read other content"
                finding = _finding("special-file", message, path, 1, 0, revision)
                yield finding._replace(notes=(_REWRITTEN,))
            elif path not in reported:
                rule = "special-file" if kind == "special" else "linked-file"
                what = "not a regular file" if kind == "special" else f"a {kind}"
                yield _finding(
                    rule, f"{path} is {what}, and agents may be defined there", path, 1, 0, revision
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
        # The set-up has a rule of its own, which leaves out only prose.
        followed -= {x for x in base.setup.loaded | head.setup.loaded if x[-3:].lower() != ".md"}
    paths = sorted(
        path
        for path in followed
        if (head.holds(path) or base.holds(path)) and base.digest_of(path) != head.digest_of(path)
    )
    if paths:
        named = listed(paths if len(paths) < 6 else [*paths[:4], f"{len(paths) - 4} more"])
        message = f"agents follow {named}, and no approval covers this change"
        yield Finding(
            "uncovered-change",
            message,
            paths[0],
            notes=("to cover it, list it under `pin` in the policy",),
        )


def _followed(
    base: Snapshot, head: Snapshot, revisions: Collection[Revision], suspects: set[str] | None
) -> set[str]:
    """What some workflow's agents take in or are told of, and its approval does not cover."""
    found: set[str] = set()
    covered: dict[str, set[str]] = {}
    for revision in revisions:
        if (mentions := revision.mentions.value) is not None:
            own = {file.path for file in revision.files}
            found |= mentions - own
            covered[revision.host] = own & covered.get(revision.host, own)
    if suspects is not None:
        # A link's target can change while the link does not.
        found = {x for x in found if x in suspects or head.tree.kind(x) == "symlink"}
    for host, by_all in covered.items():
        setup = HOSTS[host].setup
        found |= (
            {*base.matching(setup), *head.matching(setup)}
            if suspects is None
            else set(matching(suspects, setup))
        ) - by_all
    return found
