"""What a script's own text says. It depends on nothing else, so it is cached."""

from collections.abc import Callable
from enum import Enum
from typing import Literal, NamedTuple, TypeAlias

from wfgov.hosts.base import Fault
from wfgov.model.choices import Mode
from wfgov.model.permissions import (
    EVERY_STEP,
    UNKNOWN_TEXT,
    Action,
    Deciders,
    Panel,
    Remark,
    Setting,
    Spot,
)


class Agent(NamedTuple):
    """The options that a resumed child keeps from its source."""

    type: str | None
    """None if it cannot be worked out."""
    isolated: bool
    model: str | None


class Launch(NamedTuple):
    """Options with which a step is launched: any of the modes, with any of the agents."""

    modes: frozenset[Mode]
    agents: frozenset[Agent]


WIDEST = Launch(frozenset({"all"}), frozenset({Agent(None, False, UNKNOWN_TEXT)}))


class Call(NamedTuple):
    """A place in a script, with the places of the calls that lead to its function."""

    pos: int
    context: tuple[int, ...] = ()


Variety = Literal["one for each call", "one", "mixed"]
"""How many different prompts a step has."""


ARGS = "args"
Takes: TypeAlias = frozenset[str]
"""What may be part of a text: `ARGS`, the keys of steps, and those of calls of other workflows.

A call's own key stands for all that the child has seen; `result_of` it, for what that returns;
`left_by` it, for what that writes into the objects that it was given.
"""
EVERYTHING: Takes = frozenset({ARGS, EVERY_STEP})


def result_of(call: str) -> str:
    return f"the result of {call}"


def left_by(call: str) -> str:
    return f"what is left by {call}"


class Step(NamedTuple):
    spot: Spot
    called_from: int | None
    phase: str | None
    label: str | None
    prompt: str
    max_calls: int | None
    launches: dict[Launch, tuple[frozenset[str], int | None]]
    """For each: its labels, and a bound on its calls."""
    inexact: str | None
    settings: tuple[Setting, ...]
    panel: Panel | None
    call: Call | None = None
    """None for a step that stands for code which was not followed."""
    variety: Variety = "mixed"
    deciders: Deciders = Deciders()
    prompts: tuple[tuple[Launch, str], ...] = ()
    """Each whole prompt, or its gist, with its options, if the step has several of either."""
    source: str = ""
    """A digest of the code that fills its prompt, if another step's could be taken for it."""
    fillers: frozenset[str] = frozenset()
    """The texts that may fill its prompt, if what is known of that does not tell it apart."""
    key: str = ""
    takes: Takes = EVERYTHING


class Meta(NamedTuple):
    name: str | None
    """None if it cannot be worked out."""
    description: str


class Ending(Enum):
    """What a script comes to, for the one that runs it.

    A decider with one of these for its digest stands for the child's code that decides that.
    """

    RESULT = "what a child returns"
    THROW = "whether a child throws on purpose"
    FAILURE = "whether a child fails"
    CALLS = "how often a child starts each of its agents"


class Nested(NamedTuple):
    """A call of another workflow."""

    spot: Spot
    target: str | None
    """None if it cannot be worked out."""
    by_path: bool
    max_calls: int | None
    call: Call
    deciders: Deciders = Deciders()
    """The code that decides which workflow runs, with what, and how often."""
    fillers: frozenset[str] = frozenset()
    """The texts that it may be given."""
    key: str = ""
    takes: Takes = EVERYTHING
    lends: bool = True
    """It may be given an object that its caller still uses."""


class Facts(NamedTuple):
    """Deciders, sources and fillers are empty until `deciding.decided` has added them."""

    meta: Meta | Fault
    steps: tuple[Step, ...]
    actions: tuple[Action, ...]
    max_calls: int | None
    complete: bool
    remarks: tuple[Remark, ...]
    nested: tuple[Nested, ...] = ()
    returns: Takes = EVERYTHING
    leaves: Takes = EVERYTHING
    """What it may write into its own arguments."""
    changes_args: bool = True


FactsOf: TypeAlias = Callable[[bytes], Facts | Fault]
