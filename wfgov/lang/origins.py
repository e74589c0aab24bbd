"""Where the data in a value may come from.

An origin is an input, such as one step's answer, or a holder, such as all the objects of one
site. What a holder may ever hold is gathered on the side, and looked up after the run.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import is_

from wfgov.lang.values import (
    ABSENT,
    ANYWHERE,
    BOOL,
    FROM_ANYWHERE,
    NIL,
    NO_ORIGINS,
    Array,
    Cell,
    Func,
    Map,
    Origins,
    Range,
    Symbol,
    Union,
    Unknown,
    Value,
)
from wfgov.support.budget import spend

_MAX_WORK = 5_000_000
"""Past this many looks into holders, everything is taken to come from anywhere."""
_WITHOUT_ORIGINS = frozenset({str, int, Symbol, Cell})
_KEYS, _REST = range(2)


def united(a: Origins, b: Origins) -> Origins:
    """The union, which is `a` itself if that covers `b`."""
    if a is b or b <= a:
        return a
    return a | b if a else b


def origins_of(*values: Value) -> Origins:
    """The origins of all that these values hold, however deep. A cell stands for its site."""
    if len(values) == 1 and type(values[0]) is Unknown:
        return values[0].origins
    found, waiting = NO_ORIGINS, list(values)
    more: set[Hashable] = set()
    seen: set[int] = set()
    for value in waiting:  # It grows meanwhile.
        if type(value) is str:
            continue
        if type(value) is Unknown or type(value) is Range:
            if not found:
                found = value.origins
            elif value.origins is not found:
                more |= value.origins
        elif type(value) is Union:
            waiting += value.parts
        elif type(value) is Cell:
            more.add(value.site)
        elif id(value) not in seen:
            seen.add(id(value))
            if type(value) is Map:
                more |= value.key_origins
                waiting += (*value.fields.values(), value.rest)
            elif type(value) is Array:
                waiting += (*value.head, value.tail)
            elif type(value) is Func:
                waiting += value.bound
    if len(waiting) >> 6:
        spend(len(waiting) >> 6)
    return found if more <= found else found | more


def relabelled(value: Value, change: Callable[[Origins], Origins]) -> Value:
    """The value with other origins for each part that is not known. It does not enter cells.

    A truth value is left alone, since it can carry no text.
    """
    if type(value) is Unknown or type(value) is Range:
        if type(value) is Unknown and not value.kinds & ~(BOOL | NIL):
            return value
        origins = change(value.origins)
        return value if origins == value.origins else value._replace(origins=origins)
    if type(value) is Union:
        parts = _all_relabelled(value.parts, change)
        return value if parts is value.parts else Union(parts)  # type: ignore[arg-type]
    if type(value) is Func:
        bound = _all_relabelled(value.bound, change)
        return value if bound is value.bound else value._replace(bound=bound)
    if type(value) is Array:
        old = (*value.head, value.tail)
        new = _all_relabelled(old, change)
        return value if new is old else value._replace(head=new[:-1], tail=new[-1])
    if type(value) is Map:
        old = (*value.fields.values(), value.rest)
        new = _all_relabelled(old, change)
        keys = value.key_origins if type(value.rest) is not Union else change(value.key_origins)
        if new is not old or keys != value.key_origins:
            fields = dict(zip(value.fields, new, strict=False))
            return value._replace(fields=fields, rest=new[-1], key_origins=keys)
    return value


def _all_relabelled(
    values: tuple[Value, ...], change: Callable[[Origins], Origins]
) -> tuple[Value, ...]:
    if _WITHOUT_ORIGINS.issuperset(map(type, values)):
        return values
    new = tuple([relabelled(value, change) for value in values])
    return values if all(map(is_, new, values)) else new


def carrying(value: Value, origins: Origins) -> Value:
    """The value, with these origins added to each part that is not known."""
    if not origins or (type(value) is Unknown and value.origins is origins):
        return value
    return relabelled(value, lambda own: united(origins, own) if own else origins)


class Holdings:
    """What each holder may hold at any time in a run."""

    def __init__(self) -> None:
        self.contents: dict[Hashable, list[Value]] = {}
        """Values whose origins are worked out only if somebody asks."""
        self._held: dict[Hashable, set[Hashable]] = {}
        self._written: dict[Origins, set[Hashable]] = {}
        self._work = 0

    def add(self, holder: Hashable, origins: Origins) -> None:
        if origins:
            self._held.setdefault(holder, set()).update(origins)

    def handed(self, holder: Hashable, value: Value) -> Value:
        """The value, with its origins handed to a holder that then stands for them.

        So a new origin changes nothing that has been read. Each field gets a holder of its own.
        """
        if type(value) is str or type(value) is int or type(value) is Symbol:
            return value
        self.contents.setdefault(holder, []).append(value)
        if type(value) is Cell:
            return value
        if type(value) is not Map:
            own = frozenset({holder})
            return relabelled(value, lambda _: own)
        fields = {key: self.handed((holder, key), x) for key, x in value.fields.items()}
        if value.rest is ABSENT:
            return Map(fields, ABSENT, value.site, value.others)
        keys, rest = (holder, _KEYS), self.handed((holder, _REST), value.rest)
        self.add(keys, value.key_origins)
        return Map(fields, rest, value.site, value.others, frozenset({keys}))

    def write(self, target: Origins, origins: Origins) -> None:
        """Note a write into data that has no identity: all data of its origins may show it."""
        if origins:
            self._written.setdefault(target, set()).update(origins)

    def behind(self, origins: Origins) -> Origins:
        """These origins, with all that they may hold. Ask only once the run is over."""
        if self._written:
            self._spread(self._written)
            self._written = {}
        if origins and ANYWHERE in self._held:
            origins = origins.union(self._held[ANYWHERE])
        return self._reached(origins)

    def written_into(self, origin: Hashable) -> Origins:
        """The origins of all that was written into data of one input."""
        self.behind(NO_ORIGINS)
        return frozenset().union(*(self._held.get(x, ()) for x in (origin, ANYWHERE)))

    def _spread(self, written: Mapping[Origins, set[Hashable]]) -> None:
        """Make each write a holder, which all that its target may be then holds."""
        self._held.update(written.items())
        done = dict.fromkeys(written, NO_ORIGINS)
        growing = True
        while growing:
            growing = False
            for target, earlier in done.items():
                done[target] = earlier | self._reached(target)
                for origin in done[target] - earlier:
                    self._held.setdefault(origin, set()).add(target)
                    growing = True

    def _reached(self, origins: Iterable[Hashable]) -> Origins:
        found = set(origins)
        waiting = list(found)
        for holder in waiting:  # It grows meanwhile.
            if self._work > _MAX_WORK:
                self.add(ANYWHERE, FROM_ANYWHERE)
                return FROM_ANYWHERE
            if holder in self.contents:
                self.add(holder, origins_of(*self.contents.pop(holder)))
            if held := self._held.get(holder):
                self._work += len(held)
                waiting += held - found
                found |= held
        return frozenset(found)
