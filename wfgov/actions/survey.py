"""What this machine's hosts would run, what it may do, and whether it is approved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wfgov.policy.verify import Clearance, state_of
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class Surveyed(NamedTuple):
    revision: Revision
    candidate: Candidate | None
    """None for a file that was given by its path."""
    state: Clearance
    uncovered: list[str]


class Survey(NamedTuple):
    workflows: list[Surveyed]
    errors: list[WfgovError]
    """One for each workflow that could not be analysed."""
    trust_error: WfgovError | None
    """Why no approval is known."""


def candidates(workspace: Workspace) -> list[Candidate]:
    return sorted(workspace.here.candidates, key=lambda x: (x.host, x.name))


def survey(workspace: Workspace, wanted: Sequence[str]) -> Survey:
    """Of some names and files; with none, of all the project's workflows."""
    here, found, errors, trust_error = workspace.here, [], [], None
    targets.prepare(workspace, wanted)
    for target in wanted or targets.in_project(here):
        try:
            found.append(targets.find(workspace, here, target))
        except WfgovError as error:
            errors.append(error)
    try:
        trust = workspace.trust(here)
        states = [state_of(revision, trust, here.digest_of) for revision, _ in found]
    except WfgovError as error:
        states, trust_error = [Clearance("approval unknown", [], None)] * len(found), error
    workflows = [
        Surveyed(revision, candidate, state, here.uncovered(revision))
        for (revision, candidate), state in zip(found, states, strict=True)
    ]
    return Survey(workflows, errors, trust_error)
