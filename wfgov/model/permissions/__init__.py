"""What a workflow may do, in terms that no host owns."""

import hashlib
import json
from collections.abc import Iterable
from enum import Enum
from typing import Literal, NamedTuple, get_args

Capability = Literal[
    "read", "web", "write", "execute", "mcp", "mcp-by-name", "spawn", "unattended", "host-process"
]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
ABILITIES: dict[str, str] = {
    "host-process": "run commands outside any agent",
    "execute": "run commands",
    "write": "change files",
    "unattended": "skip permission prompts",
    "spawn": "start further agents",
    "mcp": "find and call MCP tools",
    "web": "use the network",
    "mcp-by-name": "call MCP tools by name",
    "read": "read files",
}
"""What each capability lets a step do, the gravest first."""

EVERYDAY = frozenset({"read", "web", "mcp-by-name"})
"""What even a read-only step usually has."""
CHANGING = frozenset({"write", "execute", "host-process"})
"""With any of these, a step can change files or run commands."""

DOUBTFUL_DEFINITION = "its definition is in doubt"
"""Starts the reason of a grant that is inexact for a fault which is reported at that file."""

UNKNOWN_TEXT = "…"
OR = " | "
"""Parts the alternatives of a text."""
EVERY_TOOL = "*"
EVERY_STEP = "*"
"""Among the keys that a host says a step takes from: any step of the workflow."""
CHOSEN_BY = " if "
"""In a decider's texts, this stands between a part of a prompt and the code that picks it."""
ANYWHERE = "*"
"""As the start of a way: any folder that has no way of its own."""
ActionKind = Literal[
    "allows edits by",
    "approves itself at",
    "asks for no permission to use",
    "has the unknown phase",
    "limits its members to",
    "posts to",
    "preloads the outside skill",
    "reads git diffs",
    "reads the outside file",
    "runs the command",
    "runs the file",
    "starts a member in",
    "starts hooks or servers",
    "starts the observer",
    "uses the outside flow",
    "waits for a person",
    "works in the outside folder",
    "writes the file",
]
"""Completes "The workflow ...". Approvals store these words, so they must not change."""
GATE: ActionKind = "waits for a person"
"""The one kind of action whose loss, not whose gain, lets a workflow do more."""


class Spot(NamedTuple):
    """A place in a file. An empty path means the workflow's own file."""

    line: int
    column: int = 1
    path: str = ""


NOWHERE = Spot(0)
"""The place of a decider that is no code."""


SettingKey = Literal["mode", "isolation", "type", "definition"]


class Setting(NamedTuple):
    """One of the written values that decide a grant, so that a finding can point at it."""

    key: SettingKey
    value: str
    spot: Spot


class Decider(NamedTuple):
    """A piece of code that bears on a step's options, or on how often it is called."""

    digest: str
    """The same for code that differs only in layout, comments, names and the text of prompts."""
    spot: Spot
    texts: tuple[str, ...] = ()
    """A digest of each text in it that only prompts get. One may be reworded, but not moved."""

    @classmethod
    def of(cls, data: object, spot: Spot) -> "Decider":
        """The decider for something that is written as data rather than as code."""
        text = json.dumps(data, sort_keys=True, default=repr)
        return cls(hashlib.sha256(text.encode()).hexdigest(), spot)


class Shortfall(Enum):
    """How far a step's calls may stay below its bound."""

    SOME = "it may not have reached its bound"
    UNFOLLOWED = "it may never have been called"
    GATED = "it waited for a person"
    DICTATED = "a child workflow gave it its prompt"
    EACH_ONCE = "it gave each of its prompts once"
    """Stands for the code of a plain table. Rows may come and go, until one prompt is in two."""

    @property
    def decider(self) -> Decider:
        """The decider that marks this shortfall, in its texts, since an attestation keeps those."""
        return Decider(self.name, NOWHERE, (self.name,))

    def is_in(self, deciders: Iterable[Decider]) -> bool:
        return any(x.texts == (self.name,) for x in deciders)


class Deciders(NamedTuple):
    """The code behind what the analysis could only assume of a step, in the script's order."""

    options: tuple[Decider, ...] = ()
    """Given if the step is inexact, or is launched with more than one set of options."""
    calls: tuple[Decider, ...] = ()
    """Given if it may not reach its bound, or a branch gives its prompt to another power."""


class Scope(NamedTuple):
    """How far an agent's capabilities reach, as rules such as `Bash(git:*)`."""

    tools: frozenset[str] = frozenset({EVERY_TOOL})
    """The tools that it may use, as far as its capabilities go."""
    implied: frozenset[str] = frozenset()
    """Further tools, which could do nothing that those cannot."""
    denied: frozenset[str] = frozenset()
    guards: frozenset[str] = frozenset()
    """Hooks that can refuse a call."""
    brings: frozenset[str] = frozenset()
    """Hooks, servers, skills, observers and outside paths. Each completes "Its definition ..."."""
    permission_mode: str = ""
    """Empty for the session's."""


NO_SCOPE = Scope(tools=frozenset())


class Power(NamedTuple):
    """What one call of an agent holds."""

    capabilities: frozenset[str]
    isolated: bool
    scope: Scope = Scope()


NO_POWER = Power(frozenset(), isolated=True, scope=NO_SCOPE)


class Way(NamedTuple):
    """A part of a grant: the calls of one step that get the same tools.

    A step in a loop over a table, or one whose definition depends on the folder in which the
    host is started, has several. The diff compares them, since their union would hide a change.
    """

    start: str
    """The folder in which the host is started."""
    labels: frozenset[str]
    capabilities: frozenset[str]
    isolated: bool
    max_calls: int | None
    prompts: frozenset[str]
    """Each whole prompt that its calls may get, or the gist of that."""
    least: frozenset[Power]
    """Each call holds at least one of these. The other fields say what it holds at most."""
    scopes: frozenset[Scope] = frozenset({Scope()})
    """Any one of these applies."""


class Panel(NamedTuple):
    """Steps that are launched together."""

    key: tuple[int, ...]
    spot: Spot
    size: int | None
    width: int | None
    """How many of this step's calls can be in it at once."""
    heeds_budget: bool = False
    """What is left of the run's budget decides its size, or whether it starts. For advice only."""


class Grant(NamedTuple):
    """One way in which a step is launched, for one calling context."""

    spot: Spot
    label: str | None
    """None unless it is one fixed text; see `title`."""
    title: str
    """The label as far as it is known."""
    phase: str | None
    capabilities: frozenset[str]
    isolated: bool
    agent_types: tuple[str | None, ...]
    """None among them stands for a type that cannot be worked out."""
    models: tuple[str | None, ...]
    """None among them stands for the session's model, and UNKNOWN_TEXT for any."""
    max_calls: int | None
    inexact: str | None = None
    """Why the grant is wider than what is known."""
    unresolved: tuple[str, ...] = ()
    """Agent types with no definition in sight."""
    instructions: str = ""
    briefing: str = ""
    """What the agent's definition tells it."""
    settings: tuple[Setting, ...] = ()
    ways: tuple[Way, ...] = ()
    called_from: int | None = None
    """The line of the outermost call that leads to the step, if it is in a function."""
    panel: Panel | None = None
    deciders: Deciders = Deciders()
    source: str = ""
    """A digest of the code that may fill the unknown text of its prompt."""
    fillers: frozenset[str] = frozenset()
    """The texts that may fill its prompt, if what is known of that does not tell it apart."""
    id: str = ""
    """A host gives any key of its own. In a revision, `flows.with_ids` has made it a name."""
    takes_args: bool = True
    """Whether the workflow's arguments may be part of its prompt."""
    takes_from: frozenset[str] = frozenset({EVERY_STEP})
    """The ids of the steps whose answers may be part of its prompt."""

    @property
    def exact(self) -> bool:
        return self.inexact is None

    @property
    def scopes(self) -> frozenset[Scope]:
        return frozenset(x for way in self.ways for x in way.scopes) or frozenset({Scope()})

    @property
    def isolation(self) -> Literal["none", "worktree"]:
        return "worktree" if self.isolated else "none"


class Action(NamedTuple):
    """Something that the workflow does itself, with no agent."""

    kind: ActionKind
    target: str
    spot: Spot

    @property
    def text(self) -> str:
        return f"{self.kind}: {self.target}" if self.target else self.kind


class Remark(NamedTuple):
    """A fact that only a host can see, for the rule of this id to report."""

    rule: str
    message: str
    spot: Spot


class Permissions(NamedTuple):
    grants: tuple[Grant, ...] = ()
    actions: tuple[Action, ...] = ()
    max_calls: int | None = 0
    complete: bool = True
    """False if the analysis gave up, so that one grant stands for every step."""
    is_decided: bool = True
    """False if its grants lack their deciders, sources and fillers. It cannot be compared then."""

    @property
    def capabilities(self) -> frozenset[str]:
        return frozenset().union(*(grant.capabilities for grant in self.grants))

    @property
    def exact(self) -> bool:
        return all(grant.exact for grant in self.grants)


def ordered(capabilities: Iterable[str]) -> list[str]:
    held = set(capabilities)
    return [name for name in CAPABILITIES if name in held]


def gravest(capabilities: Iterable[str]) -> list[str]:
    held = set(capabilities)
    return [name for name in ABILITIES if name in held]


def exceeds(new: int | None, old: int | None) -> bool:
    """Whether the new bound is above the old, where None is no bound."""
    return old is not None and (new is None or new > old)


def total(bounds: Iterable[int | None]) -> int | None:
    known = list(bounds)
    return None if None in known else sum(bound or 0 for bound in known)
