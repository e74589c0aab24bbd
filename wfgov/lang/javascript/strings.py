"""Methods that only read: those of strings, numbers, regular expressions, dates and the like."""

from __future__ import annotations

from wfgov.lang.containers import repeated, words
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.calls import Calling
from wfgov.lang.javascript.foreign import CALLABLE, PLAIN, Holder, Note, data, derived
from wfgov.lang.javascript.lists import argument
from wfgov.lang.javascript.operators import NUMERIC, OBJECTS
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import origins_of
from wfgov.lang.values import (
    BOOL,
    BOTTOM,
    INF,
    INT,
    OTHER,
    STR,
    UNDEFINED,
    Array,
    Func,
    Origins,
    Unknown,
    Value,
    array_of,
    atoms,
    boolean,
    kinds,
    only,
    reason,
)
from wfgov.model.text import HOLE, MAX_TEXT, merge

_MAX_PIECES = 256
_DATE_PARTS = "Date Day FullYear Hours Milliseconds Minutes Month Seconds".split()
_BY_RESULT = {
    BOOL: "endsWith has hasOwnProperty includes isPrototypeOf isWellFormed propertyIsEnumerable "
    "startsWith test",
    INT: "compare indexOf lastIndexOf localeCompare search",
    NUMERIC: " ".join(f"get{zone}{part}" for zone in ("", "UTC") for part in _DATE_PARTS)
    + " charCodeAt getTime getTimezoneOffset",
    PLAIN: "at codePointAt exec formatToParts get getAll match resolvedOptions toJSON",
    OTHER: "encode segment",
    STR: "anchor big blink bold charAt concat decode fixed fontcolor fontsize format formatRange "
    "italics link normalize padEnd padStart repeat replace replaceAll select slice small strike "
    "sub substr substring sup toDateString toExponential toFixed toISOString toLocaleDateString "
    "toLocaleLowerCase toLocaleString toLocaleTimeString toLocaleUpperCase toLowerCase toPrecision "
    "toString toTimeString toUTCString toUpperCase toWellFormed trim trimEnd trimLeft trimRight "
    "trimStart",
}
_MATCHING = frozenset("exec match matchAll replace replaceAll search split test".split())
_GIVES = {name: found for found, names in _BY_RESULT.items() for name in names.split()}


def only_reads(name: str) -> bool:
    return name in _GIVES or name in ("split", "matchAll")


def has_model(name: str) -> bool:
    """Whether strings or numbers have it."""
    return name in standard.OF_PRIMITIVES and only_reads(name)


def method(m: Calling, receiver: Value, name: str, pos: int, args: Array) -> Value:
    origins = origins_of(receiver, args)
    if name in _MATCHING:
        m.holdings.add(Holder.MATCHED, origins)
    return derived(_method(m, receiver, name, pos, args, origins), origins)


def _method(
    m: Calling, receiver: Value, name: str, pos: int, args: Array, origins: Origins
) -> Value:
    first, why = argument(args, 0), reason(receiver, *args.head, args.tail)
    if isinstance(receiver, str) and args.tail is BOTTOM and receiver.isascii():
        exact = _on_text(receiver, name, list(args.head))
        if exact is not None:
            return m.new_array(exact, pos) if isinstance(exact, Array) else exact
    # A pattern that escaped may have an `exec` of the script's own.
    has_escaped = any(map(m.is_open, atoms(first))) and kinds(first) & CALLABLE
    given_by_exec = m.pool() if has_escaped else BOTTOM
    if has_escaped:
        m.holdings.add(Note.POOL, origins)
    if name == "split":
        pieces = join(
            Unknown(STR, why, origins=origins), BOTTOM if kinds(first) == STR else UNDEFINED
        )
        pieces = join(pieces, given_by_exec)
        most, limit = _most_pieces(m, receiver, first), argument(args, 1)
        most = min(most, limit) if isinstance(limit, int) and limit >= 0 else most
        return m.new_array(repeated(pieces, most), pos)
    matched = data(why, origins) if given_by_exec is BOTTOM else given_by_exec
    if name == "search":
        return join(Unknown(INT, why), given_by_exec)
    if name in ("match", "matchAll"):
        found = m.new_array(repeated(matched, INF), pos) if name == "matchAll" else BOTTOM
        return matched if found is BOTTOM else Func(Native.ITERATOR, (), (found, "values"))
    put_in: list[Value] = []
    if name.startswith("replace") and (callback := only(argument(args, 1), CALLABLE)) is not BOTTOM:
        given = repeated(matched, INF)

        def turn(_: Value) -> Value:
            put_in.append(m.apply(callback, UNDEFINED, given, pos))
            return UNDEFINED

        run_counted(m, (0, INF), turn)
    # An array of bytes has a `slice` too.
    result = _GIVES[name] | (OTHER if name == "slice" and kinds(receiver) & OTHER else 0)
    if name.startswith(("trim", "replace", "pad", "slice", "to")):
        adds_text = name.startswith(("replace", "pad")) and isinstance(argument(args, 1), Unknown)
        text = merge(words(receiver), HOLE if adds_text else "")
        return Unknown(result, why, text=text, origins=origins_of(*put_in))
    return data(why, origins) if result == PLAIN else Unknown(result, why)


def _most_pieces(m: Calling, text: Value, separator: Value) -> float:
    """A bound on the pieces that `split` gives.

    Each cut of a known text adds one piece, and one for each group of the pattern.
    """
    if not isinstance(text, str) or any(map(m.is_open, atoms(separator))):
        return INF
    groups = 0
    for atom in atoms(separator):
        if isinstance(atom, Func) and atom.target == Native.REGEX:
            if not isinstance(source := atom.bound[0], str):
                return INF
            groups = max(groups, source.count("("))
        elif kinds(atom) & OBJECTS:
            return INF  # It may inherit from a pattern, and have a source of its own.
    units = len(text.encode("utf-16-le")) // 2
    return (units + 1) * (groups + 1)


def _on_text(value: str, name: str, args: list[Value]) -> Value | None:
    match name, *args:
        case ("toLowerCase" | "toUpperCase",):
            return value.lower() if name == "toLowerCase" else value.upper()
        case ("trim" | "toString",):
            return value.strip(" \t\n\r\v\f") if name == "trim" else value
        case "includes" | "startsWith" | "endsWith", str(part):
            tests = {"i": value.__contains__, "s": value.startswith, "e": value.endswith}
            found = tests[name[0]](part)
            return boolean(found, not found)
        case "charAt", int(index):
            return value[index : index + 1] if index >= 0 else ""
        case "slice", int(start):
            return value[start:]
        case "slice", int(start), int(end):
            return value[start:end]
        case "split", str(separator) if separator and value.count(separator) < _MAX_PIECES:
            return array_of(tuple(value.split(separator)))
        case "replace" | "replaceAll", str(old), str(new) if (
            old and "$" not in new and value.count(old) * len(new) + len(value) < MAX_TEXT
        ):
            return value.replace(old, new, 1 if name == "replace" else -1)
    return None
