"""What a host's functions report while a script is followed."""

from typing import NamedTuple

from wfgov.hosts.scripts.facts import WIDEST, Launch
from wfgov.lang.containers import field, or_else, words
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.state import Span
from wfgov.lang.values import INF, NULL, STR, Map, Origins, Site, Unknown, Value, atoms
from wfgov.model.permissions import ActionKind
from wfgov.model.text import HOLE, without_fallbacks

ALL_CALLS = "all calls"
_PHASE = "phase"


class Options(NamedTuple):
    launch: Launch
    """It has no modes if the host is sure to refuse the call."""
    inexact: str | None
    labels: tuple[str, ...] = ("",)
    prompt: str = HOLE
    site: Site = None
    written_modes: tuple[str, ...] = (HOLE,)
    written_types: tuple[str, ...] = ()
    remarks: tuple[tuple[str, str, str], ...] = ()
    """A rule, the key that it is about, and a message."""


class Intake(NamedTuple):
    """What an agent or another workflow is given, and when."""

    origins: Origins | None
    """None for code that is not followed."""
    moment: Span


class Launched(NamedTuple):
    key: tuple[int, ...]
    """Tells steps apart: the call, its context, and for a panel where the job was made."""
    pos: int
    options: Options
    phase: str | None
    panel: tuple[tuple[int, ...], float, float] | None
    """The panel's call, a bound on its size, and one on this step's share of it."""
    context: tuple[int, ...]
    intake: Intake | None = None
    """None if it was not reached."""


class Used(NamedTuple):
    kind: ActionKind
    pos: int


class Refused(NamedTuple):
    """A call that the host answers with an error."""

    pos: int
    message: str


class Called(NamedTuple):
    """A call of another workflow. The event itself is the key of its count."""

    pos: int
    target: str | None
    by_path: bool


class Handed(NamedTuple):
    """The arguments of one call of another workflow."""

    key: Called
    intake: Intake
    lends: bool
    """They lead to an object that the script has made earlier, and so may still use."""


def report_anything(m: Interpreter, why: str, pos: int) -> None:
    key, intake = (-1, *m.here(pos)), Intake(None, m.moment())
    event = Launched(key, pos, Options(WIDEST, why), phase_of(m), None, m.frame.context, intake)
    m.report(event, {ALL_CALLS: INF, event.key: INF, (event.key, WIDEST): INF})


def labels_of(options: Map) -> tuple[str, ...]:
    return tuple(without_fallbacks(words(or_else(x, NULL))) for x in atoms(field(options, "label")))


def set_phase(m: Interpreter, title: Value) -> None:
    m.env[_PHASE] = Unknown(STR, "", text=words(title))


def phase_of(m: Interpreter, options: Map | None = None) -> str | None:
    own = words(or_else(field(options, "phase"), NULL)) if options else ""
    return own or words(m.env.get(_PHASE, NULL)).partition(" | ")[0] or None
