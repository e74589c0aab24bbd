"""Joins of abstract values. `join(a, b)` returns `a` itself whenever `a` already covers `b`."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from operator import is_
from typing import NamedTuple

from wfgov.lang.origins import origins_of, relabelled, united
from wfgov.lang.values import (
    ABSENT,
    ANY,
    ANYWHERE,
    BOTTOM,
    COMPUTED,
    DATA,
    FUNC,
    HOLDS_FUNC,
    INF,
    INT,
    NAN,
    NO_ORIGINS,
    NUMBER,
    SIZED,
    STR,
    Array,
    Atom,
    Cell,
    Char,
    Func,
    Map,
    Range,
    Site,
    Symbol,
    Union,
    Unknown,
    Value,
    atoms,
    kinds,
    lengths,
    other_keys,
    quickly,
    reason,
    union,
)
from wfgov.model import text
from wfgov.model.text import HOLE
from wfgov.support.budget import spend

MAX_CONSTANTS = 24
MAX_SITES = 96
_MAX_REFERENCES = 300
_KEPT_APART = frozenset({Map, Array, Symbol, Cell})
_NUMERIC = NUMBER | NAN
_GIVE_UP_SETS, _GIVE_UP_SHAPES = 5, 8


class Widening(NamedTuple):
    """Makes a join overshoot, so that a loop's values settle in a few rounds."""

    round: int
    limit: float = INF
    """A bound worth trying before infinity, because the loop compares against it."""

    def below(self, lo: float) -> float:
        """The widened lower bound: zero at first, if it fits, since a countdown stops there."""
        return 0 if lo >= 0 and self.round < _GIVE_UP_SETS else -INF

    def above(self, hi: float) -> float:
        return self.limit if hi <= self.limit and self.round < _GIVE_UP_SETS else INF


def join(a: Value, b: Value, widen: Widening | None = None) -> Value:
    if a is b or b is BOTTOM:
        return a
    if a is BOTTOM:
        return b
    if type(a) is not Union and type(b) is not Union:
        merged = _merge(a, b, widen)
        if merged is not None:
            return merged
        if widen is None:
            return quickly(Union, ((a, b),))
    before = atoms(a)
    known, parts = set(map(id, before)), list(before)
    for atom in atoms(b):
        if id(atom) not in known:
            _absorb(parts, atom, widen)
    if len(parts) == len(before) and all(map(is_, parts, before)):
        return a
    return union(parts)


def join_all(values: Iterable[Value]) -> Value:
    result: Value = BOTTOM
    for value in values:
        result = value if result is BOTTOM else join(result, value)
    return result


def widened(old: Value, new: Value, widen: Widening) -> Value:
    """The next guess at a value that a loop or a recursion keeps changing."""
    joined = join(old, new, widen)
    if joined is old or widen.round < _GIVE_UP_SHAPES:
        return joined
    # Ever deeper nesting has no fixpoint among shapes.
    blur = join(old if type(old) is Unknown else blurred(old), blurred(new), widen)
    # Origins alone run out by themselves.
    return joined if _bare(joined) == _bare(old) else blur


def _bare(value: Value) -> Value:
    return relabelled(value, lambda _: NO_ORIGINS)


def blurred(value: Value) -> Unknown:
    """Any value at all; a function only if this one may be or hold one."""
    found = ANY if _holds_function(value) else DATA
    return Unknown(found, reason(value), origins=origins_of(value))


def _holds_function(value: Value) -> bool:
    spend(1)
    for atom in atoms(value):
        inner: Iterable[Value] = ()
        if type(atom) is Map:
            inner = (*atom.fields.values(), atom.rest)
        elif type(atom) is Array:
            inner = (*atom.head, atom.tail)
        if (
            type(atom) is Cell
            or kinds(atom) & (FUNC | HOLDS_FUNC)
            or any(map(_holds_function, inner))
        ):
            return True
    return False


def _absorb(parts: list[Atom], atom: Atom, widen: Widening | None) -> None:
    spend(1 + len(parts) // 2)
    own, alike = type(atom), 1
    for index, part in enumerate(parts):
        if type(part) is own:
            alike += 1
            if own is Cell and part is not atom:
                continue
        elif own is not Unknown and type(part) is not Unknown:
            continue
        merged = _merge(part, atom, widen)
        if merged is not None:
            parts[index] = merged
            if merged is not part and type(merged) is Unknown:
                _settle(parts, index, widen)
            return
    parts.append(atom)
    if type(atom) is Unknown:
        _settle(parts, len(parts) - 1, widen)
        return
    if type(atom) is Map:
        if alike > MAX_SITES and atom.site is not None:
            parts.pop()
            _absorb(parts, atom._replace(site=None), widen)
    elif isinstance(atom, Cell | Func):
        if alike > _MAX_REFERENCES:
            _absorb(parts, blurred(parts.pop()), widen)
    elif not isinstance(atom, Symbol) and (
        alike > MAX_CONSTANTS or (widen and alike > 1 and widen.round >= _GIVE_UP_SETS)
    ):
        _absorb(parts, _as_unknown(parts.pop()), widen)


def _settle(parts: list[Atom], index: int, widen: Widening | None) -> None:
    """Fold into a new Unknown the other parts that it takes in, so there is only one."""
    unknown = parts.pop(index)
    kept: list[Atom] = []
    for part in parts:
        merged = _merge(part, unknown, widen)
        if merged is None:
            kept.append(part)
        else:
            unknown = merged
    parts[:] = [*kept, unknown]


def _as_unknown(atom: Atom) -> Unknown:
    if type(atom) is Unknown:
        return atom
    if isinstance(atom, str):
        # JavaScript counts some characters twice.
        return Unknown(STR, COMPUTED, size=len(atom) * (1 if atom.isascii() else 2), text=atom)
    if isinstance(atom, int):
        return Unknown(INT, COMPUTED, atom, atom)
    size = lengths(atom)[1] if type(atom) is Range else INF
    return Unknown(kinds(atom), COMPUTED, size=size, origins=origins_of(atom))


def _merge(a: Atom, b: Atom, widen: Widening | None) -> Atom | None:
    """One atom for both, or None if they are better kept apart."""
    if a is b:
        return a
    if type(a) is not type(b):
        unknown, other = (a, b) if type(a) is Unknown else (b, a)
        if type(unknown) is not Unknown:
            return None
        if type(other) in _KEPT_APART:
            return _covering(unknown, other)
        if unknown.tags or not unknown.kinds & kinds(other):
            return None
        return _join_unknowns(_as_unknown(a), _as_unknown(b), widen)
    if type(a) is Unknown and type(b) is Unknown:
        if a[:-1] != b[:-1]:
            return _join_unknowns(a, b, widen)
        # They differ at most in their origins, which come last.
        return a if b.origins <= a.origins else quickly(Unknown, (*a[:-1], a.origins | b.origins))
    if type(a) is Map and type(b) is Map:
        return _join_maps(a, b, widen) if a.site == b.site else None
    if type(a) is Array and type(b) is Array:
        return _join_arrays(a, b, widen)
    if type(a) is Func and type(b) is Func:
        if a[:2] != b[:2] or len(a.bound) != len(b.bound):
            return None
        bound = _join_items(a.bound, b.bound, widen)
        return a if bound is a.bound else a._replace(bound=bound)
    if a == b:
        return a
    if isinstance(a, str) and isinstance(b, str):
        growing = widen and a and (b.startswith(a) or b.endswith(a))
        if not growing and max(len(a), len(b)) <= text.SHORT:
            return None
    elif isinstance(a, Char | Symbol | Cell) or not (widen or type(a) is Range):
        return None
    return _join_unknowns(_as_unknown(a), _as_unknown(b), widen)


def _covering(unknown: Unknown, other: Atom) -> Atom | None:
    if other is ABSENT:
        return None
    if isinstance(other, Symbol):
        return unknown if unknown.kinds & kinds(other) and unknown.converted >= 1 else None
    if unknown.kinds != ANY or unknown.size != INF:
        return None
    origins = united(unknown.origins, origins_of(other))
    is_covered = origins is unknown.origins or ANYWHERE in unknown.origins
    return unknown if is_covered else unknown._replace(origins=origins)


def _join_unknowns(a: Unknown, b: Unknown, widen: Widening | None) -> Unknown:
    lo, hi, size, words, tags = a.lo, a.hi, a.size, a.text, a.tags
    if b.kinds & NUMBER:
        if not a.kinds & NUMBER:
            lo, hi = b.lo, b.hi
        if b.lo < lo:
            lo = widen.below(b.lo) if widen else b.lo
        if b.hi > hi:
            hi = widen.above(b.hi) if widen else b.hi
    if b.kinds & SIZED:
        if not a.kinds & SIZED:
            size = b.size
        elif b.size > size:
            size = INF if widen else b.size
    if b.kinds & STR:
        if not a.kinds & STR:
            words, tags = b.text, b.tags
        else:
            tags = None if tags is None or b.tags is None else tags | b.tags
            # Widening keeps the old words, so that a loop's text shows once.
            if not widen or b.text is HOLE:
                words = text.either(words, b.text)
    why = b.why if a.why == COMPUTED else a.why
    converted = a.converted
    if b.kinds & ~_NUMERIC and (b.converted > converted or not a.kinds & ~_NUMERIC):
        converted = INF if widen else b.converted
    origins = united(a.origins, b.origins)
    joined = a.kinds | b.kinds, why, lo, hi, size, words, tags, converted, origins
    return a if joined == a else quickly(Unknown, joined)


def _join_maps(a: Map, b: Map, widen: Widening | None) -> Map:
    spend(1 + len(a.fields) // 2)
    rest = join(a.rest, b.rest, widen)
    others = other_keys(a)
    if other_keys(b) > others:
        others = INF if widen else other_keys(b)
    keys = united(a.key_origins, b.key_origins)
    changed = rest is not a.rest or others != other_keys(a) or keys is not a.key_origins
    fields = dict.fromkeys(b.fields, a.rest) | a.fields
    # Keys that only `b` names would otherwise have to fit among the others of `a`.
    changed |= len(fields) > len(a.fields) and a.rest is not ABSENT and others < INF
    for key, old in fields.items():
        new = join(old, b.fields.get(key, b.rest), widen)
        if new is not old:
            fields[key], changed = new, True
    return Map(fields, rest, a.site, others, keys) if changed else a


def _join_items(
    a: tuple[Value, ...], b: tuple[Value, ...], widen: Widening | None
) -> tuple[Value, ...]:
    """Join the items pairwise, as far as the shorter goes."""
    if a is b or not a:
        return a
    spend(1 + len(a) // 2)
    joined = tuple(map(join, a, b, repeat(widen)))
    return a if len(joined) == len(a) and all(map(is_, joined, a)) else joined


def counted(caps: dict[Site, float] | None, items: Iterable[Value]) -> dict[Site, float] | None:
    """The caps of a tail after these items are added to it."""
    sites = [atom.site for item in items for atom in atoms(item) if type(atom) is Map]
    if caps is None or not sites:
        return caps
    caps = dict(caps)
    for site in sites:
        caps[site] = caps.get(site, 0) + 1
    return caps


def loosened(array: Array, keep: int = 0) -> Array:
    """The same array, with the order of its items forgotten after the first `keep`."""
    moved = array.head[keep:]
    if not moved:
        return array
    tail = join_all((*moved, array.tail))
    return Array(array.head[:keep], tail, array.lo, array.hi, counted(array.caps, moved))


def _join_arrays(a: Array, b: Array, widen: Widening | None) -> Array:
    head = _join_items(a.head, b.head, widen)
    x, y = loosened(a, len(head)), loosened(b, len(head))
    tail = join(x.tail, y.tail, widen)
    caps = None
    if x.caps is y.caps:
        caps = x.caps
    elif x.caps is not None and y.caps is not None:
        grown = {s: INF if widen else n for s, n in y.caps.items() if n > x.caps.get(s, 0)}
        caps = x.caps | grown if grown else x.caps
    lo = a.lo if a.lo <= b.lo else len(head) if widen else b.lo
    hi = a.hi if a.hi >= b.hi else widen.above(b.hi) if widen else b.hi
    if head is a.head and tail is a.tail and caps is a.caps and (lo, hi) == (a.lo, a.hi):
        return a
    return Array(head, tail, lo, hi, caps)
