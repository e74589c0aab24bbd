"""What a script's own text says. It depends on nothing else, so it is cached."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.cache import remembered
from wfgov.hosts.base import Fault
from wfgov.permissions import Action, Panel, Remark, Setting, Spot

MAX_BYTES = 1 << 20
DEFAULT_TYPE = "general-purpose"


class Agent(NamedTuple):
    """The options that a resumed child keeps from its source."""

    type: str | None
    """None if it cannot be worked out."""
    isolated: bool
    model: str | None


class Launch(NamedTuple):
    """Options with which a step is launched: any of the modes, with any of the agents."""

    modes: frozenset[str]
    agents: frozenset[Agent]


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


class Meta(NamedTuple):
    name: str | None
    """None if it cannot be worked out."""
    description: str


class Facts(NamedTuple):
    meta: Meta | Fault
    steps: tuple[Step, ...]
    actions: tuple[Action, ...]
    max_calls: int | None
    complete: bool
    remarks: tuple[Remark, ...]


def script_facts(content: bytes) -> Facts | Fault:
    """A Fault means that the text is no program at all."""
    if len(content) > MAX_BYTES:
        return Fault("unloadable-workflow", f"is larger than Grok's limit of {MAX_BYTES:,} bytes")

    def read() -> Facts | Fault:
        from wfgov.hosts.grok.script import read_script

        return read_script(content)

    return remembered("grok-script", content, read)
