"""Abstract values. Each stands for a set of real values, and none is ever changed in place.

Their classes are final, so hot code tests `type(x) is Map`. An `isinstance` that fails is slower.
"""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias, final

from wfgov.model.text import HOLE

if TYPE_CHECKING:
    from wfgov.lang.ir import Function

INF: Final = float("inf")
quickly: Final = tuple.__new__
"""Makes a named tuple from all its fields, twice as quickly as its own constructor."""

# The kinds that an Unknown may be, as bits.
NIL: Final = 1
BOOL: Final = 2
INT: Final = 4
FLOAT: Final = 8
NAN: Final = 16
STR: Final = 32
CHAR: Final = 64
ARRAY: Final = 128
MAP: Final = 256
FUNC: Final = 512
OTHER: Final = 1024
HOLDS_FUNC: Final = 2048  # Not a kind: its arrays and maps may hold functions or be cells.
NUMBER: Final = INT | FLOAT
JSON: Final = NIL | BOOL | NUMBER | STR | ARRAY | MAP
DATA: Final = JSON | NAN | CHAR | OTHER
ANY: Final = DATA | FUNC | HOLDS_FUNC
SIZED: Final = STR | ARRAY | MAP | OTHER

Origins: TypeAlias = frozenset[Hashable]
"""The inputs whose data may be part of a value; see `origins`."""
NO_ORIGINS: Final[Origins] = frozenset()
ANYWHERE: Final = "anywhere"
"""The origin that stands for every other."""
FROM_ANYWHERE: Final[Origins] = frozenset({ANYWHERE})


class Symbol(Enum):
    """The constants that are neither numbers nor strings.

    Python's own True and False would equal 1 and 0 in a set.
    """

    TRUE = "true"
    FALSE = "false"
    NULL = "null"
    UNDEFINED = "undefined"
    ABSENT = "absent"  # Only as a map's field: the key may be missing.

    __hash__ = object.__hash__  # An enum's own hash is slow.


TRUE: Final = Symbol.TRUE
FALSE: Final = Symbol.FALSE
NULL: Final = Symbol.NULL
UNDEFINED: Final = Symbol.UNDEFINED
ABSENT: Final = Symbol.ABSENT


@final
class Char(NamedTuple):
    text: str


@final
class Range(NamedTuple):
    """Integers from `start` up to, but not including, `stop`; each end is an interval."""

    start: tuple[float, float]
    stop: tuple[float, float]
    origins: Origins = NO_ORIGINS


@final
class Unknown(NamedTuple):
    """Any value of the given kinds."""

    kinds: int
    why: str
    """Where it came from, to follow the words "depends on"."""
    lo: float = -INF
    hi: float = INF
    """Bounds on it, if it is a number."""
    size: float = INF
    """A bound on its length, if it has one."""
    text: str = HOLE
    """What is known of it as a string. For people only: no decision rests on it."""
    tags: frozenset[Hashable] | None = None
    """If it is a string: one of the handles that the outside gave with these tags."""
    converted: float = INF
    """If it is no number: an upper bound on the number that a comparison converts it to."""
    origins: Origins = NO_ORIGINS


Site: TypeAlias = tuple[int, ...] | None
"""Where a map was made and put. Maps of different sites stay apart, as different steps."""


@final
class Map(NamedTuple):
    fields: dict[str, Value]
    rest: Value
    """What every other key holds; ABSENT for a map whose keys are all known."""
    site: Site
    others: float = INF
    """A bound on how many other keys it has, if `rest` allows any."""
    key_origins: Origins = NO_ORIGINS
    """The origins of those other keys themselves."""


@final
class Array(NamedTuple):
    """The items of `head`, then further ones like `tail`: between `lo` and `hi` in all."""

    head: tuple[Value, ...]
    tail: Value
    lo: float
    hi: float
    caps: dict[Site, float] | None
    """At most how many items of the tail are maps of each site, if that is known."""


@final
class Func(NamedTuple):
    """A closure, or a function to be looked up by name when it is called."""

    target: Function | str
    captured: tuple[tuple[Hashable, Hashable], ...] = ()
    bound: tuple[Value, ...] = ()


class Shape(Enum):
    """What a cell is."""

    VARIABLE = auto()
    OBJECT = auto()
    PROTOTYPE = auto()  # That of a class. Its methods are not enumerable.
    CLASS = auto()
    ARRAY = auto()
    SET = auto()
    MAP = auto()

    __hash__ = object.__hash__


_SHAPES: Final = dict.fromkeys(Shape, MAP) | {Shape.ARRAY: ARRAY, Shape.CLASS: MAP | FUNC}


@final
class Cell:
    """An object or a variable on the heap, in a language whose values are references.

    A state holds its content only once that differs from `initial`, which keeps states small.
    """

    __slots__ = ("epoch", "initial", "kind", "serial", "several", "site")

    def __init__(
        self, kind: Shape, site: Hashable, serial: int, epoch: int, initial: Value
    ) -> None:
        self.kind = kind
        self.site = site
        self.serial = serial  # Negative for one that stands for every cell of its site.
        self.several = serial < 0  # It stands for several, so no write replaces its content.
        self.epoch = epoch
        self.initial = initial


@final
class Union(NamedTuple):
    parts: tuple[Atom, ...]


Atom: TypeAlias = str | int | Symbol | Char | Range | Unknown | Map | Array | Func | Cell
Value: TypeAlias = Atom | Union

BOTTOM: Final = Union(())
"""No value: the expression never gives one."""
EITHER: Final = Union((TRUE, FALSE))
COMPUTED: Final = "a computed value"
EMPTY: Final = Array((), BOTTOM, 0, 0, {})

_KINDS: Final[dict[type, int]] = {
    str: STR,
    int: INT,
    Char: CHAR,
    Range: OTHER,
    Map: MAP,
    Array: ARRAY,
    Func: FUNC,
}


def atoms(value: Value) -> tuple[Atom, ...]:
    return value.parts if type(value) is Union else (value,)


def union(parts: list[Atom]) -> Value:
    """Wrap atoms that are already distinct."""
    if len(parts) == 1:
        return parts[0]
    return quickly(Union, (tuple(parts),)) if parts else BOTTOM


def kinds(value: Value) -> int:
    if type(value) is Unknown:
        return value.kinds
    if found := _KINDS.get(type(value), 0):
        return found
    if type(value) is Cell:
        return _SHAPES[value.kind]
    if type(value) is Union:
        for part in value.parts:
            found |= kinds(part)
        return found
    return BOOL if value is TRUE or value is FALSE else NIL


def only(value: Value, wanted: int) -> Value:
    """The part of a value that is of the wanted kinds."""
    found = kinds(value)
    if not found & wanted:
        return BOTTOM
    if not found & ~wanted:
        return value
    parts: list[Atom] = []
    for atom in atoms(value):
        found = kinds(atom)
        if found & wanted & ~HOLDS_FUNC:
            if type(atom) is Unknown and found & ~wanted:
                holds = HOLDS_FUNC if found & wanted & (ARRAY | MAP | OTHER) else 0
                parts.append(Unknown(found & (wanted & ~HOLDS_FUNC | holds), *atom[1:]))
            else:
                parts.append(atom)
    return union([_keeping_contents(part, value) for part in parts])


def _keeping_contents(part: Atom, whole: Value) -> Atom:
    """A part of a value, marked HOLDS_FUNC if it is an unknown container and the whole has OTHER.

    OTHER also says that a container may hold more than JSON, and that must not be lost.
    """
    if type(part) is Unknown and part.kinds & (ARRAY | MAP) and not part.kinds & ~JSON:
        held_more = any(type(x) is Unknown and x.kinds & OTHER for x in atoms(whole))
        return part._replace(kinds=part.kinds | HOLDS_FUNC) if held_more else part
    return part


def boolean(may_be_true: bool, may_be_false: bool) -> Value:
    if may_be_true:
        return EITHER if may_be_false else TRUE
    return FALSE if may_be_false else BOTTOM


def integer(lo: float, hi: float, why: str = COMPUTED, origins: Origins = NO_ORIGINS) -> Atom:
    if lo == hi and abs(lo) < 2**53:
        return int(lo)
    return Unknown(INT, why, lo, hi, origins=origins)


def opaque(why: str) -> Unknown:
    """Any value at all, which may hold anything that the script has seen."""
    return Unknown(ANY, why, origins=FROM_ANYWHERE)


def array_of(items: tuple[Value, ...]) -> Array:
    count = len(items)
    return quickly(Array, (items, BOTTOM, count, count, EMPTY.caps))


def reason(*values: Value) -> str:
    """Why the first unknown one of these values is unknown."""
    for value in values:
        for atom in value.parts if type(value) is Union else (value,):
            if type(atom) is Unknown and atom.why != COMPUTED:
                return atom.why
    return COMPUTED


def contents(container: Unknown) -> Unknown:
    """Any item or field of an unknown array or map."""
    if container.kinds & HOLDS_FUNC:
        return Unknown(ANY, container.why, origins=container.origins)
    found = DATA if container.kinds & ~JSON else JSON
    return Unknown(found, container.why, origins=container.origins)


def opened(value: Value) -> list[Atom]:
    """The atoms of a value, with unknown arrays and maps as Array and Map."""
    parts: list[Atom] = []
    for atom in atoms(value):
        if type(atom) is not Unknown or not atom.kinds & (ARRAY | MAP):
            parts.append(atom)
            continue
        item = contents(atom)
        if atom.kinds & ARRAY:
            parts.append(Array((), item, 0, atom.size, None))
        if atom.kinds & MAP:
            parts.append(Map({}, Union((item, ABSENT)), None, INF, atom.origins))
        if rest := atom.kinds & ~(ARRAY | MAP | HOLDS_FUNC):
            parts.append(atom._replace(kinds=rest))
    return parts


def numbers(value: Value) -> tuple[float, float]:
    """Bounds on the numbers among a value; lo > hi when there are none."""
    if type(value) is int:
        return value, value
    if type(value) is Unknown and value.kinds & NUMBER:
        return value.lo, value.hi
    lo, hi = INF, -INF
    for atom in atoms(value):
        if isinstance(atom, int):
            lo, hi = min(lo, atom), max(hi, atom)
        elif type(atom) is Unknown and atom.kinds & NUMBER:
            lo, hi = min(lo, atom.lo), max(hi, atom.hi)
    return lo, hi


def lengths(value: Value) -> tuple[float, float]:
    """Bounds on the length of whatever in a value has one; lo > hi when nothing has."""
    lo, hi = INF, -INF
    for atom in atoms(value):
        span: tuple[float, float]
        if type(atom) is Array:
            span = atom.lo, atom.hi
        elif isinstance(atom, str):
            span = len(atom), len(atom)
        elif type(atom) is Map:
            present = sum(not has(field, ABSENT) for field in atom.fields.values())
            span = present, len(atom.fields) + other_keys(atom)
        elif type(atom) is Range:
            span = max(0, atom.stop[0] - atom.start[1]), max(0, atom.stop[1] - atom.start[0])
        elif type(atom) is Unknown and atom.kinds & SIZED:
            span = 0, atom.size
        else:
            continue
        lo, hi = min(lo, span[0]), max(hi, span[1])
    return lo, hi


def other_keys(map_: Map) -> float:
    return 0 if map_.rest is ABSENT else map_.others


def has(value: Value, symbol: Symbol) -> bool:
    return symbol in value.parts if type(value) is Union else value is symbol


def without(value: Value, symbol: Symbol) -> Value:
    if not has(value, symbol):
        return value
    return union([atom for atom in atoms(value) if atom is not symbol])


def times(count: float, amount: float) -> float:
    """A product in which zero beats infinity."""
    return count * amount if count and amount else 0
