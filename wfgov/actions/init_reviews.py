"""Lets reviews on the forge approve: the policy's [reviews] table, and the CI files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import astuple
from typing import Literal, NamedTuple

from wfgov.actions.policy import edit
from wfgov.policy.editing import with_reviews
from wfgov.policy.model import POLICY_PATH, Policy, PolicyError
from wfgov.policy.parse import parse_policy
from wfgov.project.installation import Source, own_source, remote_at, source_at
from wfgov.project.recipes import CHECK_FILES, GITLAB_ENTRY, GITLAB_JOBS, Forge, Project, ci_files
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import make_folders, utf8, write_atomically

__all__ = ["Forge", "Plan", "ReviewsAdded", "add_reviews", "has_policy", "plan"]

_OWNERS_FOLDERS: dict[Forge | None, tuple[str, ...]] = {
    "github": ("", "docs/", ".github/"),
    "gitlab": ("", "docs/", ".gitlab/"),
    None: ("", "docs/", ".github/", ".gitlab/"),
}
_Outcome = Literal["written", "present", "kept"]


class Plan(NamedTuple):
    """What is to be written. Making it writes nothing, so bad input leaves nothing half done."""

    approvers: Sequence[str]
    has_owners: bool
    project: Project | None
    """None if the forge is not known."""
    source: Source | None


class ReviewsAdded(NamedTuple):
    approvers: tuple[str, ...]
    code_owners: bool
    """Whether owners count, and a CODEOWNERS is there to name them."""
    needs_signature: bool
    forge: Forge | None
    default_branch: str | None
    written: list[str]
    is_ignored: bool
    """Whether git ignores a file that was written."""
    kept: list[str]
    """Someone's own files, which were in the way."""
    to_include: str | None
    """A written file that the project's own CI configuration must include."""
    lacks_source: bool


def has_policy(workspace: Workspace) -> bool:
    return (workspace.root / POLICY_PATH).exists()


def plan(
    workspace: Workspace, approvers: Sequence[str], forge: Forge | None, source: str | None
) -> Plan:
    git = workspace.require_git("--reviews")
    trial = parse_policy(utf8(with_reviews("version = 1\n", approvers, True)), None, ())
    if isinstance(trial, PolicyError):
        raise WfgovError(trial.message, "Correct --approver.")
    pinned = source_at(source) if source else own_source()
    if source and not pinned:
        raise WfgovError(
            "--source must be a repository's URL, an @ and a commit's full id",
            "In a clone of wfgov, `git rev-parse HEAD` gives the id.",
        )
    origin = remote_at(git.answer("remote", "get-url", "origin") or "")
    server = origin.server if origin else ""
    forge = forge or _forge_at(server) or _forge_chosen_before(workspace)
    has_owners = any((workspace.root / f"{x}CODEOWNERS").is_file() for x in _OWNERS_FOLDERS[forge])
    # An SSH alias such as github.com-work, or no origin at all, most likely stands for github.com.
    if forge == "github" and ("." not in server or "github.com" in server):
        server = "github.com"
    project = Project(forge, server, _default_branch(workspace)) if forge else None
    return Plan(approvers, has_owners, project, pinned)


def add_reviews(workspace: Workspace, wanted: Plan) -> ReviewsAdded:
    """Add what is missing. Give a workspace that was opened after the policy was written."""
    # With nobody named, owners count once there are any. Until then only keys approve.
    table = edit.add_reviews(workspace, wanted.approvers, wanted.has_owners or not wanted.approvers)
    committed = workspace.at(workspace.trusted_commit).policy
    was = committed.reviews if isinstance(committed, Policy) else None
    is_as_committed = was is not None and astuple(was) == astuple(table)
    project = wanted.project
    files = ci_files(project, wanted.source) if project else {}
    drafts = ci_files(project, None) if project else {}
    outcomes = {path: _place(workspace, path, text, drafts[path]) for path, text in files.items()}
    kept = [path for path, outcome in outcomes.items() if outcome == "kept"]
    written = [path for path, outcome in outcomes.items() if outcome == "written"]
    is_included = GITLAB_ENTRY not in kept or GITLAB_JOBS in _text(workspace, GITLAB_ENTRY)
    return ReviewsAdded(
        approvers=table.approvers,
        code_owners=table.code_owners and wanted.has_owners,
        needs_signature=committed is not None and not is_as_committed,
        forge=project.forge if project else None,
        default_branch=project.default_branch if project else None,
        written=written,
        is_ignored=any(map(workspace.require_git("--reviews").ignores, written)),
        kept=[path for path in kept if path != GITLAB_ENTRY],
        to_include=None if is_included else GITLAB_JOBS,
        lacks_source=any("@COMMIT" in _text(workspace, path) for path in files),
    )


def _forge_at(server: str) -> Forge | None:
    if "github" in server or server.endswith(".ghe.com"):
        return "github"
    return "gitlab" if "gitlab" in server else None


def _forge_chosen_before(workspace: Workspace) -> Forge | None:
    """By the files of an earlier run, so that a second one need not repeat --forge."""
    return next((x for x, path in CHECK_FILES.items() if (workspace.root / path).is_file()), None)


def _default_branch(workspace: Workspace) -> str:
    """The remote's. Before a first fetch, a local branch of a usual name, or else this one."""
    git = workspace.require_git("--reviews")
    if found := workspace.named_default_branch():
        return found[0].partition("/")[2]
    usual = (x for x in ("main", "master") if git.commit(f"refs/heads/{x}"))
    return next(usual, None) or git.answer("branch", "--show-current") or "main"


def _place(workspace: Workspace, path: str, text: str, draft: str) -> _Outcome:
    """Write a file where none is, or over our own draft that still waits for its source."""
    file = workspace.root / path
    present = _text(workspace, path)
    if present == text:
        return "present"
    is_behind_link = file.resolve() != workspace.root.resolve() / path
    if is_behind_link or (os.path.lexists(file) and present != draft):
        return "kept"
    make_folders(file.parent)
    write_atomically(file, utf8(text))
    return "written"


def _text(workspace: Workspace, path: str) -> str:
    file = workspace.root / path
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
