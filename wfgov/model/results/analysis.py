"""What workflows may do: `wfgov show`."""

from dataclasses import dataclass
from typing import Literal

from wfgov.model.choices import Status
from wfgov.model.permissions import ActionKind, Capability
from wfgov.model.results import Record
from wfgov.model.results.identity import Identity


@dataclass(frozen=True, kw_only=True)
class Scope(Record):
    """How far a step's capabilities reach, as rules such as `Bash(git:*)`."""

    tools: tuple[str, ...]
    """`*` stands for every tool that its capabilities allow."""
    denied: tuple[str, ...]
    guards: tuple[str, ...]
    """Hooks that can refuse a call."""


@dataclass(frozen=True, kw_only=True)
class Grant(Record):
    """One step in one calling context."""

    line: int
    label: str | None
    capabilities: tuple[Capability, ...]
    isolation: Literal["none", "worktree"]
    agent_type: str | None
    model: str | None
    max_calls: int | None
    """None if the workflow does not limit them."""
    exact: bool
    reason: str | None
    """Why it is not exact."""
    path: str | None
    """None if the step is in the workflow's own file."""
    column: int
    called_from: int | None
    """The line of the outermost call that leads to the step, if it is in a function."""
    phase: str | None
    title: str
    """The label as far as it is known."""
    agent_types: tuple[str | None, ...]
    """None among them stands for a type that cannot be worked out."""
    models: tuple[str | None, ...]
    """None among them stands for the session's model, and "…" for any."""
    unresolved: tuple[str, ...]
    """Agent types with no definition in sight."""
    scopes: tuple[Scope, ...]
    """Any one of these applies to a call."""
    caption: str
    """A few words to know it by: its title, or else the start of its instructions."""
    parallel: bool
    """Whether it is launched together with other calls."""
    typed: bool
    """Whether its agent type is chosen by the workflow, or has a definition."""
    id: str
    """Unique in its workflow."""
    takes_args: bool
    """Whether the workflow's arguments may be part of its prompt."""
    takes_from: tuple[str, ...]
    """The ids of the steps whose answers may be part of its prompt, or `*` for every step."""


@dataclass(frozen=True, kw_only=True)
class Action(Record):
    """Something that the workflow does itself, with no agent."""

    kind: ActionKind
    target: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Permissions(Record):
    capabilities: tuple[Capability, ...]
    exact: bool
    max_calls: int | None
    grants: tuple[Grant, ...]
    actions: tuple[Action, ...]


@dataclass(frozen=True, kw_only=True)
class Approval(Record):
    state: str
    """In words, for people."""
    approved_by: tuple[str, ...]
    """They may be fewer than the policy requires."""
    revoked: bool


@dataclass(frozen=True, kw_only=True)
class Workflow(Identity):
    description: str
    notes: tuple[str, ...]
    permissions: Permissions
    status: Status | None
    """None for a file that was given by its path."""
    approval: Approval
    not_covered: tuple[str, ...]
    """Files that its agents take in or are told of, and that no approval covers."""
    local_notes: tuple[str, ...]
    """What holds only on this machine, such as that another file wins its name."""


@dataclass(frozen=True, kw_only=True)
class Analysis(Record):
    workflows: tuple[Workflow, ...]
    errors: tuple[str, ...]
    """One for each of the project's workflows that could not be analysed."""
    setup_adds: str
    """In one line, what the set-up grants to every agent. Empty if nothing."""
