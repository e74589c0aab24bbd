"""Reading and changing abstract maps, arrays and strings, in ways that all languages share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wfgov.lang.lattice import MAX_CONSTANTS, counted, join, join_all, loosened
from wfgov.lang.origins import origins_of, united
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EMPTY,
    INF,
    INT,
    NULL,
    NUMBER,
    SIZED,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Char,
    Map,
    Site,
    Symbol,
    Unknown,
    Value,
    array_of,
    atoms,
    has,
    integer,
    other_keys,
    reason,
    union,
    without,
)
from wfgov.model import text
from wfgov.model.text import HOLE
from wfgov.support.budget import spend

_MAX_HEAD = 512
_MAX_SITE = 12
_CONSTANTS = frozenset({str, int, Char, Symbol})


def _keys(key: Value) -> list[str] | None:
    """The strings that a key can be, or None if it can be any."""
    if any(type(atom) is Unknown and atom.kinds & STR for atom in atoms(key)):
        return None
    return [atom for atom in atoms(key) if isinstance(atom, str)]


def field(map_: Map, key: Value) -> Value:
    """What the key holds, with ABSENT if it may be missing."""
    if isinstance(key, str):
        return map_.fields.get(key, map_.rest)
    names = _keys(key)
    if names is None:
        return join_all((*map_.fields.values(), map_.rest))
    return join_all(map_.fields.get(name, map_.rest) for name in names)


def or_else(value: Value, default: Value) -> Value:
    return join(without(value, ABSENT), default) if has(value, ABSENT) else value


def with_field(map_: Map, key: Value, value: Value) -> Map:
    spend(len(map_.fields) >> 5)
    if isinstance(key, str):
        return Map({**map_.fields, key: value}, map_.rest, map_.site, map_.others, map_.key_origins)
    names = _keys(key)
    touched = map_.fields if names is None else names
    changed = {name: join(field(map_, name), value) for name in touched}
    rest = join(map_.rest, value) if names is None else map_.rest
    keys = map_.key_origins if value is ABSENT else united(map_.key_origins, origins_of(key))
    return Map(map_.fields | changed, rest, map_.site, other_keys(map_) + (names is None), keys)


def merged(base: Map, over: Map) -> Map:
    """`base`, with the fields of `over` winning."""
    spend(len(base.fields) + len(over.fields))
    names = base.fields | over.fields
    fields = {name: or_else(field(over, name), field(base, name)) for name in names}
    site = over.site if base.site is None else base.site
    keys = united(base.key_origins, over.key_origins)
    return Map(fields, or_else(over.rest, base.rest), site, INF, keys)


def stamped(value: Value, place: tuple[int, ...]) -> Value:
    """Note where a map was put into an array: two copies of one map are then two steps."""
    if not any(type(atom) is Map for atom in atoms(value)):
        return value
    return join_all(
        atom._replace(site=_extended(atom.site, place)) if type(atom) is Map else atom
        for atom in atoms(value)
    )


def _extended(site: Site, place: tuple[int, ...]) -> Site:
    site = site or ()
    return (*site, *(pos for pos in place if pos not in site))[:_MAX_SITE]


def item(array: Array, lo: float = 0, hi: float = INF) -> Value:
    """Any item whose index is between two bounds that are not negative."""
    if not array.head:
        return array.tail
    if lo == hi < len(array.head):
        return array.head[int(lo)]
    known = array.head[int(min(lo, len(array.head))) : int(min(hi + 1, len(array.head)))]
    return join_all((*known, array.tail) if hi >= len(array.head) else known)


def with_item(array: Array, index: int | None, value: Value) -> Array:
    """Replace one item; with no index, any one."""
    head = array.head
    spend(len(head) >> 5)
    if index is not None and 0 <= index < len(head):
        return array._replace(head=(*head[:index], value, *head[index + 1 :]))
    if index is None or index < 0:
        head = tuple(join(old, value) for old in head)
    tail = BOTTOM if array.tail is BOTTOM else join(array.tail, value)
    return Array(head, tail, array.lo, array.hi, array.caps if tail is BOTTOM else None)


def pushed(array: Array, value: Value) -> Array:
    if array.tail is BOTTOM and len(array.head) < _MAX_HEAD:
        return array_of((*array.head, value))
    caps = counted(array.caps, (value,))
    return Array(array.head, join(array.tail, value), array.lo + 1, array.hi + 1, caps)


def concatenated(a: Array, b: Array) -> Array:
    spend(1 + (len(a.head) + len(b.head) >> 4))
    if a.tail is BOTTOM and len(a.head) + len(b.head) <= _MAX_HEAD:
        return Array(a.head + b.head, b.tail, a.lo + b.lo, a.hi + b.hi, b.caps)
    b = loosened(b)
    caps = None
    if a.caps is not None and b.caps is not None:
        caps = a.caps | {site: a.caps.get(site, 0) + cap for site, cap in b.caps.items()}
    return Array(a.head, join(a.tail, b.tail), a.lo + b.lo, a.hi + b.hi, caps)


def repeated(value: Value, most: float) -> Array:
    """Up to `most` items like this one."""
    return Array((), value, 0, most, None) if most > 0 else EMPTY


def some_of(array: Array, most: float = INF) -> Array:
    """Any selection of the items, in any order."""
    most, loose = min(most, array.hi), loosened(array)
    return Array((), loose.tail, 0, most, loose.caps) if most > 0 else EMPTY


def sized(array: Array, lo: float, hi: float) -> Array | None:
    """The array, given that its length is within bounds; None if it cannot be."""
    lo, hi = max(lo, array.lo), min(hi, array.hi)
    if lo > hi:
        return None
    if hi == len(array.head):
        return array if array.tail is BOTTOM else array_of(array.head)
    return array if (lo, hi) == (array.lo, array.hi) else array._replace(lo=lo, hi=hi)


def members(array: Array) -> Iterator[tuple[Atom, float]]:
    """Each kind of item, with a bound on how many of it the array holds."""
    for known in array.head:
        for atom in atoms(known):
            yield atom, 1
    room = array.hi - len(array.head)
    for atom in atoms(array.tail):
        site = atom.site if type(atom) is Map else None
        yield atom, min(room, array.caps.get(site, INF) if site and array.caps else INF)


def within(value: Value, lo: float, hi: float) -> Value:
    """The value, given that any number in it is within bounds. Other kinds stay."""
    parts: list[Atom] = []
    for atom in atoms(value):
        if type(atom) is Unknown and atom.kinds & NUMBER and (lo > atom.lo or hi < atom.hi):
            low, high = max(lo, atom.lo), min(hi, atom.hi)
            if low > high:
                rest = atom.kinds & ~NUMBER
                parts += [atom._replace(kinds=rest)] if rest else []
            elif atom.kinds == INT:
                parts.append(integer(low, high, atom.why, atom.origins))
            else:
                parts.append(atom._replace(lo=low, hi=high))
        elif not isinstance(atom, int) or lo <= atom <= hi:
            parts.append(atom)
    return union(parts)


def of_length(value: Value, lo: float, hi: float) -> Value:
    """The value, given that its length is within bounds."""
    parts: list[Atom] = []
    for atom in atoms(value):
        if type(atom) is Array:
            parts += [array] if (array := sized(atom, lo, hi)) else []
        elif type(atom) is Map and 0 <= hi < other_keys(atom):
            parts.append(atom._replace(others=hi))
        elif type(atom) is Unknown and atom.kinds & SIZED and hi < atom.size:
            parts += [atom._replace(size=hi)] if hi >= 0 else []
        elif not isinstance(atom, str) or lo <= len(atom) <= hi:
            parts.append(atom)
    return union(parts)


def _spelling(atom: Atom, null: str) -> str | None:
    if isinstance(atom, str | int):
        return str(atom)
    if type(atom) is Char:
        return atom.text
    if isinstance(atom, Symbol):
        return null if atom is NULL else atom.value
    return None


def words(value: Value) -> str:
    """What is known of a value as text, with its alternatives merged."""
    if type(value) is str:
        return value
    if type(value) is Unknown:
        return value.text
    result: str | None = None
    # That it may also be undefined says nothing to a reader.
    for atom in atoms(value):
        if atom is not UNDEFINED:
            spelt = atom.text if type(atom) is Unknown else _spelling(atom, "")
            spelt = HOLE if spelt is None else spelt
            result = spelt if result is None else text.either(result, spelt)
    return "" if result is None else result


def _are_constants(value: Value) -> bool:
    return _CONSTANTS.issuperset(map(type, atoms(value)))


def joined_text(left: Value, right: Value, null: str = "") -> Value:
    """The two values as strings, one after the other. `null` is how the language spells it."""
    if isinstance(left, str) and isinstance(right, str) and len(left) + len(right) < text.MAX_TEXT:
        return left + right
    if _are_constants(left) and _are_constants(right):
        firsts = [_spelling(atom, null) for atom in atoms(left)]
        seconds = [_spelling(atom, null) for atom in atoms(right)]
        few = len(firsts) * len(seconds) <= MAX_CONSTANTS
        texts = list(dict.fromkeys(f"{a}{b}" for a in firsts for b in seconds)) if few else []
        if texts and max(map(len, texts)) <= (text.SHORT if texts[1:] else text.MAX_TEXT):
            return union([*texts])
    spelt = text.joined(words(left), words(right))
    return Unknown(STR, reason(left, right), text=spelt, origins=origins_of(left, right))


def joined_texts(values: Sequence[Value], null: str = "") -> Value:
    """The same for any number. Once a part is unknown, the rest are put together in one go."""
    result: Value = ""
    for index, value in enumerate(values):
        if type(result) is Unknown or type(value) is Unknown:
            rest, pieces, room = (result, *values[index:]), [], text.MAX_TEXT
            for piece in rest:
                spelt = piece if type(piece) is str else words(piece)
                pieces.append(spelt if len(spelt) <= room else spelt[:room])
                room -= len(pieces[-1])
            return Unknown(STR, reason(*rest), text=text.joined(*pieces), origins=origins_of(*rest))
        result = joined_text(result, value, null)
    return result
