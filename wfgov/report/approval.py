"""Shows someone what they are about to approve."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.attest.statements import Approval
from wfgov.model.permissions.diff import compare
from wfgov.model.permissions.wording import listed
from wfgov.policy.ledger import Signed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project.workspace import Workspace
from wfgov.report import differences, workflow
from wfgov.report.terminal import bold, clean, wrapped
from wfgov.workflows.changes import Difference, difference
from wfgov.workflows.revision import Revision

_MAX_COMMITS = 40
_NOT_RECORDED = ("instructions", "label", "scope-widened", "scope-narrowed", "regrouped", "doubt")


def last_approved(trust: Trust, revision: Revision) -> Signed[Approval] | None:
    earlier = (x for x in trust.approved_before(revision.key) if x.subjects != revision.files)
    return next(earlier, None)


def presentation(
    workspace: Workspace, snapshot: Snapshot, revision: Revision, last: Signed[Approval] | None
) -> Iterator[str]:
    yield from workflow.render(revision, "to be approved", snapshot.uncovered(revision), [])
    yield ""
    if last is None:
        return
    digest = last.predicate.revision[:12]
    yield bold(f"Since the last approved revision, {digest}:")
    if old := _from_history(workspace, last):
        yield from differences.render(difference(revision.key, old, revision))
    elif set(last.subjects) < set(revision.files):
        added = listed([x.path for x in revision.files if x not in last.subjects])
        yield from wrapped(
            clean(f"No file has changed, but it now also covers {added}."), "  ", "  "
        )
    else:
        actions = tuple(x._replace(target="") for x in revision.permissions.actions)
        now = revision.permissions._replace(actions=tuple(dict.fromkeys(actions)))
        changes = compare(last.predicate.permissions, now)
        recorded = [change for change in changes if change.kind not in _NOT_RECORDED]
        yield from differences.render(Difference(*revision.key, None, revision, recorded))
        yield from wrapped(
            "That revision is in no commit here, so its instructions cannot be compared, "
            "nor its tools' scopes.",
            "  ",
            "  ",
        )
    yield ""


def _from_history(workspace: Workspace, approval: Signed[Approval]) -> Revision | None:
    if workspace.git is None or workspace.head is None:
        return None
    script, *_ = subjects = approval.subjects
    tips = dict.fromkeys(filter(None, (workspace.head, workspace.trusted_commit)))
    paths = [
        approval.path,
        *(file.path for file in subjects if file.path in workspace.work.tree.paths),
    ]
    for commit in (*tips, *workspace.git.log(f"-{_MAX_COMMITS}", *tips, "--", *paths)):
        snapshot = workspace.at(commit)
        # The first subject's digest may be of a host's canonical bytes, so it is compared last.
        if snapshot.digest_of(script.path) and all(
            snapshot.digest_of(path) == sha256 for path, sha256 in subjects[1:]
        ):
            content, about = snapshot.tree.read(script.path), approval.predicate
            pins = tuple(file.path for file in subjects[1:])
            found = snapshot.revision(about.host, about.name, script.path, content, pins)
            if isinstance(found, Revision) and found.files == subjects:
                return found
    return None
