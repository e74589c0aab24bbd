"""The digests of revisions, and the files that they cover."""

from collections.abc import Sequence

from wfgov.model.results.identity import Digest, Digests, File, Identity
from wfgov.policy.model import valid
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.workflows.revision import Revision


def digests(workspace: Workspace, wanted: Sequence[str]) -> Digests:
    """Of some names and files; with none, of all the workflows in the work tree."""
    work = workspace.work
    valid(work.policy)
    targets.prepare(workspace, wanted)
    revisions = [targets.find(workspace, targets.holder(workspace, x), x)[0] for x in wanted]
    revisions = revisions or list(work.revisions(workspace.pins)[0].values())
    return Digests(
        workflows=tuple(Digest(**vars(identity(x)), title=work.title(x)) for x in revisions)
    )


def identity(revision: Revision) -> Identity:
    """What names a revision. A record that extends it starts from `**vars(identity(...))`."""
    return Identity(
        host=revision.host,
        name=revision.name,
        path=revision.path,
        digest=revision.digest,
        files=tuple(File(path=x.path, sha256=x.sha256) for x in revision.files),
    )
