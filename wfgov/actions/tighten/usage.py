"""What each step is recorded to have used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wfgov.actions.receipt.excess import fits, labels_of, possible_steps
from wfgov.actions.receipt.matching import Places, match
from wfgov.hosts.known import HOSTS
from wfgov.hosts.records import digest, signable
from wfgov.model.permissions import OR, UNKNOWN_TEXT, Grant
from wfgov.model.permissions.wording import shortened
from wfgov.model.receipts import Agent, Receipt
from wfgov.model.runs import Run
from wfgov.project.workspace import Workspace
from wfgov.workflows.revision import Revision

_FINISHED = ("done", "completed")


class Observed(NamedTuple):
    """A run, from this machine's records or from a receipt."""

    id: str
    agents: Sequence[Agent]
    counts: bool
    """It is of this revision, and has a record of every call. Any other only shows what is used."""


@dataclass
class Usage:
    capabilities: set[str] = field(default_factory=set)
    tools: set[str] = field(default_factory=set)
    runs: set[str] = field(default_factory=set)
    """The runs in which it is sure to have finished."""
    labels: set[str | None] = field(default_factory=set)
    doubt: str | None = None
    is_mistakable: bool = False

    def why_not_known(self, grant: Grant) -> str | None:
        """Why the records do not show all that the step needs."""
        if self.doubt:
            return self.doubt
        if not self.runs and self.is_mistakable:
            return "the records do not tell it from another step; give it a label of its own"
        if not self.runs:
            return "no recorded run of this revision finished it"
        fixed = {x for x in labels_of(grant) if x and UNKNOWN_TEXT not in x and OR not in x}
        if unseen := fixed - self.labels if len(fixed) > 1 else None:
            return f'no recorded run finished it as "{shortened(min(unseen), 48)}"'
        return None


def observed(workspace: Workspace, revision: Revision) -> list[Observed]:
    """Every run of a workflow. One that has a receipt too is given twice."""
    return [*_recorded(workspace, revision), *_signed(workspace, revision)]


def _is_whole(run: Run | Receipt) -> bool:
    return run.logical_calls is not None and len(run.agents) >= run.logical_calls


def _recorded(workspace: Workspace, revision: Revision) -> Iterator[Observed]:
    tree, computer = workspace.here.view
    assert computer
    places = Places(workspace.git, workspace.at, (workspace.work, workspace.here), workspace.pins)
    for recorded in HOSTS[revision.host].runs(tree, computer):
        run = recorded.read()
        is_script = run.is_script(revision.content) if run.is_script else False
        if is_script or run.script_sha256 == revision.files[0].sha256:
            # The script is the same, but its definitions may have been others.
            found = match(revision.host, run, places, None)
            is_same = found is None or found.revision.files[1:] == revision.files[1:]
            yield Observed(signable(recorded.id), run.agents, is_same and _is_whole(run))
        elif run.name == revision.name:
            yield Observed(signable(recorded.id), run.agents, counts=False)


def _signed(workspace: Workspace, revision: Revision) -> Iterator[Observed]:
    trust = workspace.trust(workspace.work)
    receipts = [x.predicate for x in trust.evidence(Receipt, revision.key)] if trust else []
    for receipt in receipts:
        counts = receipt.revision == revision.digest and _is_whole(receipt)
        yield Observed(receipt.run_id, receipt.agents, counts)


def usages(runs: Sequence[Observed], grants: Sequence[Grant]) -> dict[str, Usage]:
    """By step. What an agent used is kept by every step that it may have been."""
    found = {grant.id: Usage() for grant in grants}
    starting = [grant for grant in grants if grant.agent_types]
    for run in runs:
        for agent in (x for x in run.agents if x.physical_calls != 0):
            steps = _steps_of(agent, starting)
            for step in steps:
                _add(found[step.id], agent, run, is_sure=len(steps) == 1)
    return found


def _steps_of(agent: Agent, grants: Sequence[Grant]) -> Sequence[Grant]:
    """The steps that an agent may have been: by its label, and then by its prompt."""
    steps = possible_steps(agent.label, grants)
    # Records hold only a digest, so a prompt is known if it is some step's fixed text.
    prompts = (x.instructions for x in steps if digest(x.instructions) == agent.prompt_sha256)
    if (prompt := next(prompts, None)) is None:
        return steps
    return [x for x in steps if OR in x.instructions or fits(prompt, x.instructions)]


def _add(usage: Usage, agent: Agent, run: Observed, is_sure: bool) -> None:
    usage.capabilities.update(agent.capabilities_used or (), agent.capabilities_tried or ())
    usage.tools.update(agent.tools_used or (), agent.tools_tried or ())
    if not run.counts:
        return
    if agent.capabilities_tried is None:
        usage.doubt = "its records do not say all that it used"
    elif "spawn" in agent.capabilities_tried:
        usage.doubt = "it started further agents, whose tools are not recorded"
    elif not is_sure:
        usage.is_mistakable = True
    elif agent.status in _FINISHED:
        usage.runs.add(run.id)
        usage.labels.add(agent.label)
