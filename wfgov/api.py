"""wfgov from Python. Each function answers as its command does when run in `folder`."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from wfgov.actions import survey
from wfgov.actions import verify as verifying
from wfgov.actions.check import check_change
from wfgov.actions.diff import compare
from wfgov.actions.resolution import resolution
from wfgov.actions.setup import survey_setup
from wfgov.model.results.analysis import (
    Action,
    Analysis,
    Approval,
    Grant,
    Permissions,
    Scope,
    Workflow,
)
from wfgov.model.results.comparison import (
    Change,
    Comparison,
    Difference,
    SetupChange,
    SetupDifference,
)
from wfgov.model.results.findings import Excerpt, Finding, Report
from wfgov.model.results.identity import File
from wfgov.model.results.resolution import Candidate, Resolution
from wfgov.model.results.setup import Power, Setup, SetupAnalysis
from wfgov.model.results.verification import Verification, Verified
from wfgov.project.workspace import Workspace
from wfgov.support import cache
from wfgov.support.errors import WfgovError, from_system

__all__ = [
    "Action",
    "Analysis",
    "Approval",
    "Candidate",
    "Change",
    "Comparison",
    "Difference",
    "Excerpt",
    "File",
    "Finding",
    "Grant",
    "Permissions",
    "Power",
    "Report",
    "Resolution",
    "Scope",
    "Setup",
    "SetupAnalysis",
    "SetupChange",
    "SetupDifference",
    "Verification",
    "Verified",
    "WfgovError",
    "Workflow",
    "analyse",
    "analyse_setup",
    "check",
    "diff",
    "resolve",
    "verify",
]

_Path = str | os.PathLike[str]
_turn = threading.Lock()
"""An analysis raises the recursion limit of the whole process, which would change how another
call reads deeply nested files."""


def resolve(folder: _Path) -> Resolution:
    """Every candidate file on this machine, which one wins, and why: `wfgov list`."""
    with _opened(folder) as workspace:
        return resolution(workspace)


def analyse(folder: _Path, *targets: _Path, policy: _Path | None = None) -> Analysis:
    """What these names or files may do, or with none the project's workflows: `wfgov show`."""
    wanted = [_text("a target", target) for target in targets]
    with _opened(folder, policy) as workspace:
        found = survey.survey(workspace, wanted)
        if wanted and found.errors:
            raise found.errors[0]
        return found.analysis


def analyse_setup(folder: _Path) -> SetupAnalysis:
    """The hooks, servers and rules that power every agent: `wfgov show --setup`."""
    with _opened(folder) as workspace:
        return survey_setup(workspace)


def diff(
    folder: _Path,
    old: _Path | None = None,
    new: _Path | None = None,
    *,
    policy: _Path | None = None,
) -> Comparison:
    """Between two git revisions or two files; by default HEAD and the work tree: `wfgov diff`."""
    with _opened(folder, policy) as workspace:
        return compare(workspace, _optional("old", old), _optional("new", new)).comparison


def check(
    folder: _Path,
    *,
    staged: bool = False,
    base: str | None = None,
    head: str | None = None,
    author: str | None = None,
    policy: _Path | None = None,
    ci: Mapping[str, str] | None = None,
    reviews: bool = False,
) -> Report:
    """Judge a change by the policy of its base: `wfgov check`.

    The default base is HEAD, or with nothing changed against it, the remote's default branch.
    For a pull request give `base`, or `ci=os.environ` to take it from the CI's variables.
    """
    with _opened(folder, policy) as workspace:
        return check_change(
            workspace,
            ci or {},
            staged=staged,
            reviews=reviews,
            base=_optional("base", base),
            head=_optional("head", head),
            author=_optional("author", author),
        ).report


def verify(folder: _Path, *targets: _Path, policy: _Path | None = None) -> Verification:
    """Whether these names or files may run, or with none the project's own: `wfgov verify`."""
    wanted = [_text("a target", target) for target in targets]
    with _opened(folder, policy) as workspace:
        return verifying.verify(workspace, wanted)


@contextmanager
def _opened(folder: _Path, policy: _Path | None = None) -> Iterator[Workspace]:
    start = Path(_text("folder", folder))
    organisation = _optional("policy", policy) or os.environ.get("WFGOV_POLICY")
    # With a cache of its own, a call leaves nothing behind in a service.
    with _turn, cache.using(cache.Cache()):
        try:
            if not start.is_dir():
                raise WfgovError(f"{start} is not a folder", "Give one in the project.")
            with Workspace(organisation and str(start / organisation), start) as workspace:
                yield workspace
        except (OSError, RecursionError) as error:
            raise from_system(error) from error


def _text(what: str, value: _Path) -> str:
    """An empty base, as from an unset variable, must not come to mean HEAD."""
    text = os.fspath(value)
    if not text or "\0" in text:
        raise WfgovError(f"{what} cannot be {text!r}", "Check where the value comes from.")
    return text


def _optional(what: str, value: _Path | None) -> str | None:
    return None if value is None else _text(what, value)
