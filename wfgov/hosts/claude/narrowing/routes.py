"""Gets a type to a call of `agent()`, through the helpers that lead to it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from tree_sitter import Node

from wfgov.hosts.claude.narrowing.splices import KEY, Splice, Writer, type_entry
from wfgov.lang.javascript.syntax import FUNCTIONS, descendants, name_of, part, parts
from wfgov.support.grouping import grouped

_MAX_DEPTH = 32
_OPTIONS = frozenset({KEY, "label", "phase", "schema", "model", "effort", "isolation", "stallMs"})


class Route(NamedTuple):
    """One step, by the calls that lead to it."""

    calls: tuple[int, ...]
    """Their positions, from the innermost outwards."""
    new_type: str | None
    """None if it stays as it is."""
    has_type: bool


class NoRouteError(Exception):
    """The type cannot be got to the call in this way."""


def _position(call: Node) -> int:
    """Where the interpreter says that a call is."""
    callee = part(call, "function")
    named = callee.child_by_field_name("property") or callee
    return named.start_byte if named.type.endswith("identifier") else callee.end_byte


def _name(function: Node) -> str | None:
    """What a function is called where it is used."""
    holder = function.parent
    is_held = holder is not None and holder.type in ("variable_declarator", "pair")
    owner = holder if holder and is_held else function
    name = owner.child_by_field_name("name") or owner.child_by_field_name("key")
    return name_of(name) if name else None


def _callee(call: Node) -> str:
    callee = part(call, "function")
    return name_of(callee.child_by_field_name("property") or callee)


def _parameters(function: Node) -> list[Node]:
    only = function.child_by_field_name("parameter")
    return [only] if only else parts(part(function, "parameters"))


def _functions_around(node: Node) -> Iterator[Node]:
    outer = node.parent
    while outer:
        if outer.type in FUNCTIONS and not outer.type.startswith("class"):
            yield outer
        outer = outer.parent


def _passed_on(options: Node, function: Node) -> int | None:
    """Which of a function's parameters is the options, or is spread into them."""
    spread = (parts(x)[0] for x in parts(options) if x.type == "spread_element")
    sources = {name_of(x) for x in (options, *spread) if x.type == "identifier"}
    for index, parameter in enumerate(_parameters(function)):
        if name_of(parameter.child_by_field_name("left") or parameter) in sources:
            return index
    return None


class Router:
    def __init__(self, root: Node, writer: Writer) -> None:
        self._writer = writer
        calls = (x for x in descendants(root) if x.type == "call_expression")
        self._calls = {_position(x): x for x in calls if part(x, "arguments").type == "arguments"}
        self._objects = {x.start_byte: x for x in descendants(root) if x.type == "object"}

    def in_object(self, pos: int, new_type: str) -> list[Splice]:
        """Sets the type in an object. One that holds more than options may have other uses."""
        options, text = self._objects.get(pos), self._writer.string(new_type)
        entries = [x for x in parts(options) if x.type != "spread_element"] if options else []
        keys = {name_of(x.child_by_field_name("key") or x) for x in entries}
        if not (options and keys and keys <= _OPTIONS):
            raise NoRouteError
        if entry := type_entry(options):
            return self._writer.with_value(entry, text)
        return self._writer.appended(options, f"{KEY}: {text}")

    def as_default(self, pos: int, new_type: str) -> list[Splice]:
        """Gives a type to those of a call's launches that have none."""
        call, text = self._call(pos), self._writer.string(new_type)
        options = self._argument(call, 1)
        if entry := options and type_entry(options):
            return self._writer.around_value(entry, after=f" || {text}")
        return self._writer.with_entry(call, 1, f"{KEY}: {text}", first=True)

    def supplied(self, routes: list[Route], by_options: bool) -> list[Splice]:
        """Gives each step of one call its type.

        Where the steps differ, the callers of the helper say which: in the options that it passes
        on, if `by_options`, and otherwise in a new last argument.
        """
        if any(len(x.calls) > _MAX_DEPTH for x in routes):
            raise NoRouteError
        return self._supply(routes, 1, in_options=True, by_options=by_options)

    def _call(self, pos: int) -> Node:
        if pos not in self._calls:
            raise NoRouteError
        return self._calls[pos]

    def _argument(self, call: Node, index: int) -> Node | None:
        given = parts(part(call, "arguments"))
        if any(x.type == "spread_element" for x in given[: index + 1]):
            raise NoRouteError
        return given[index] if index < len(given) else None

    def _supply(
        self, routes: list[Route], index: int, *, in_options: bool, by_options: bool
    ) -> list[Splice]:
        """Makes an argument of a call carry the type: as one of its options, or as itself."""
        new_types = {x.new_type for x in routes}
        if new_types == {None}:
            return []
        call, writer = self._call(routes[0].calls[0]), self._writer
        given = self._argument(call, index)
        if given and not in_options:
            raise NoRouteError
        if len(new_types) == 1:
            text = writer.string(routes[0].new_type or "")
            return (
                self._set(call, index, text)
                if in_options
                else writer.with_argument(call, index, text)
            )
        helper, callers = self._callers(call, routes)
        passed = _passed_on(given, helper) if given and by_options else None
        found: list[Splice] = []
        if passed is None:
            name = self._free_name(helper)
            found += writer.with_parameter(helper, name)
            if not in_options:
                found += writer.with_argument(call, index, name)
            else:
                found += self._set_if_given(call, index, name, any(x.has_type for x in routes))
        at = len(_parameters(helper)) if passed is None else passed
        for own in grouped(callers, lambda x: x.calls[0]).values():
            found += self._supply(own, at, in_options=passed is not None, by_options=by_options)
        return found

    def _set(self, call: Node, index: int, text: str) -> list[Splice]:
        options = self._argument(call, index)
        if entry := options and type_entry(options):
            return self._writer.with_value(entry, text)
        return self._writer.with_entry(call, index, f"{KEY}: {text}")

    def _set_if_given(self, call: Node, index: int, name: str, has_type: bool) -> list[Splice]:
        options, writer = self._argument(call, index), self._writer
        if old := options and type_entry(options):
            return writer.around_value(old, before=f"{name} ?? ")
        entry = KEY if name == KEY else f"{KEY}: {name}"
        entry = f"...({name} && {writer.braced(entry)})" if has_type else entry
        return writer.with_entry(call, index, entry)

    def _callers(self, call: Node, routes: list[Route]) -> tuple[Node, list[Route]]:
        """The nearest function around a call that is called by name, and the routes to that."""
        for function in _functions_around(call):
            name = _name(function)
            outer = [x._replace(calls=self._from_call_of(name, x.calls[1:])) for x in routes]
            if all(x.calls for x in outer):
                if any(x.type == "rest_pattern" for x in _parameters(function)):
                    break
                return function, outer
        raise NoRouteError

    def _from_call_of(self, name: str | None, calls: tuple[int, ...]) -> tuple[int, ...]:
        names = [_callee(self._calls[x]) if x in self._calls else "" for x in calls]
        return calls[names.index(name) :] if name in names else ()

    def _free_name(self, function: Node) -> str:
        variables = (x for x in descendants(function) if x.type != "property_identifier")
        used = {name_of(x) for x in variables if "identifier" in x.type}
        names = chain([KEY, "narrowType"], (f"narrowType{x}" for x in count(2)))
        return next(x for x in names if x not in used)
