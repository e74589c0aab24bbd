"""The names that a command may be given here, for a shell to complete."""

from wfgov.policy.model import valid
from wfgov.project import targets
from wfgov.project.workspace import Workspace


def workflows() -> list[str]:
    """Each workflow's name, as HOST:NAME where several hosts have it."""
    with Workspace() as workspace:
        here = workspace.here
        return [
            f"{x.host}:{x.name}"
            if any(other.host != x.host for other in here.called(x.name))
            else x.name
            for x in here.candidates
            if x.path and not x.is_stray
        ]


def steps(target: str) -> list[str]:
    with Workspace() as workspace:
        revision, _ = targets.find(workspace, targets.holder(workspace, target), target)
        return [x.id for x in revision.permissions.grants]


def refs() -> list[str]:
    with Workspace() as workspace:
        git = workspace.require_git("a revision")
        return ["HEAD", *git.output("for-each-ref", "--format=%(refname:short)").split("\n")]


def signers() -> list[str]:
    with Workspace() as workspace:
        policy = valid(workspace.work.policy)
    return list(policy.accounts) if policy else []
