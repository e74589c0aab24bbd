"""Which function a Rhai call reaches: the script's own, the host's, or the library's."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from wfgov.lang.containers import field, or_else
from wfgov.lang.ir import END, Function
from wfgov.lang.lattice import join, join_all
from wfgov.lang.memo import Memo
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.rhai import arrays, callbacks, library
from wfgov.lang.rhai.callbacks import Callbacks, Form
from wfgov.lang.rhai.operators import TAGS
from wfgov.lang.state import Address, Place
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOTTOM,
    COMPUTED,
    FALSE,
    FLOAT,
    FUNC,
    HOLDS_FUNC,
    MAP,
    NAN,
    NULL,
    STR,
    TRUE,
    Atom,
    Func,
    Map,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    only,
    opaque,
    opened,
    reason,
)

if TYPE_CHECKING:
    from wfgov.lang.rhai.machine import RhaiMachine

Scope: TypeAlias = dict[str, Address]
_MAX_BOUND = 16
_KNOWN = library.NAMES | callbacks.NAMES | {"parse_json", "exit"}


class Dispatch:
    """Finds the function that a call means, and runs it.

    Each method returns BOTTOM where no function fits the arguments.
    """

    def __init__(self, m: RhaiMachine) -> None:
        self.m = m
        self.pointer_names: set[str] = set()
        """Methods that have been a map's own function, which may then replace the map."""
        self.script_names = {name for name, _ in m.program.functions}
        self._memo = Memo()

    def function(
        self, name: str, args: list[Value], place: Place | None, pos: int, outer: Scope | None
    ) -> Value:
        """`name(args)`. `place` is where a library function would change its first argument."""
        if name == "Fn" and len(args) == 1:
            return join_all(map(_pointer, atoms(only(args[0], STR))))
        if name == "curry" and args:
            return _curried(args[0], args[1:])
        if name == "call" and args:
            return self._pointed(args[0], args[1:], place, pos, outer)
        for this_type, function in self.m.program.functions.get((name, len(args)), ()):
            if this_type is None:
                m = self.m
                follow = partial(m.functions.invoke, Func(function), args, pos, None, outer)
                return follow() if outer is not None else self._memo.call(m, function, args, follow)
        return self._native(name, args, place, pos)

    def method(
        self, name: str, receiver: Value, args: list[Value], place: Place, pos: int
    ) -> Value:
        """`receiver.name(args)`."""
        if name == "curry":
            return _curried(receiver, args)
        ways: list[Callable[[], Value]] = []
        if name == "call":
            if kinds(receiver) & FUNC:
                ways.append(partial(self._pointed, receiver, args, None, pos, None))
            if kinds(receiver) != FUNC and args:
                ways.append(partial(self._bound, args[0], Form(place, args[1:]), pos))
            return self._any_of(ways)
        pointers = self.pointers_in(receiver, name)
        if not pointers:
            return self._by_name(name, receiver, args, place, pos)
        self.pointer_names.add(name)
        ways = [partial(self._bound, pointer, Form(place, args), pos) for pointer in pointers]
        held = join_all(field(x, name) if isinstance(x, Map) else NULL for x in opened(receiver))
        if kinds(held) != FUNC and self._exists(name):
            ways.append(partial(self._by_name, name, receiver, args, place, pos))
        return self._any_of(ways)

    def pointers_in(self, receiver: Value, name: str) -> list[Atom]:
        """The functions that a map holds under a method's name, which win over all others."""
        if not kinds(receiver) & MAP or (
            isinstance(receiver, Unknown) and not receiver.kinds & HOLDS_FUNC
        ):
            return []
        maps = (atom for atom in opened(receiver) if isinstance(atom, Map))
        return [*atoms(only(join_all(or_else(field(x, name), NULL) for x in maps), FUNC))]

    def offer(self, function: Value, forms: list[Form], pos: int) -> Value:
        """Call a callback in whichever of the engine's forms it accepts."""
        ways: list[Callable[[], Value]] = []
        for atom in atoms(function):
            fitting = forms
            if isinstance(atom, Func) and isinstance(atom.target, Function):
                arity = len(atom.target.params) - len(atom.bound)
                fitting = [form for form in forms if len(form.args) == arity][:1]
            ways += (partial(self._bound, atom, form, pos) for form in fitting)
        return self.m.checked(self._any_of(ways))

    def _any_of(self, ways: list[Callable[[], Value]]) -> Value:
        return self.m.either(ways) if ways else BOTTOM

    def _exists(self, name: str) -> bool:
        return name in _KNOWN or name in self.script_names or self.m.outside.knows(name)

    def _by_name(
        self, name: str, receiver: Value, args: list[Value], place: Place, pos: int
    ) -> Value:
        # A script's function takes the receiver as `this`, which does not count as an argument.
        overloads = self.m.program.functions.get((name, len(args)))
        if not overloads:
            return self._native(name, [receiver, *args], place, pos)
        invoke = self.m.functions.invoke
        ways = [partial(invoke, Func(function), args, pos, place) for _, function in overloads]
        if all(this_type for this_type, _ in overloads):
            ways.append(partial(self._native, name, [receiver, *args], place, pos))
        return self.m.either(ways)

    def _pointed(
        self, pointer: Value, args: list[Value], place: Place | None, pos: int, outer: Scope | None
    ) -> Value:
        """Call a function pointer with no `this`."""

        def call(atom: Atom) -> Value:
            if not isinstance(atom, Func):
                return self._anything(reason(atom), place, pos)
            given = [*atom.bound, *args]
            if isinstance(atom.target, str):
                return self.function(atom.target, given, None if atom.bound else place, pos, outer)
            fits = len(atom.target.params) == len(given)
            return self.m.functions.invoke(atom, given, pos) if fits else BOTTOM

        return self._any_of([partial(call, atom) for atom in atoms(only(pointer, FUNC))])

    def _bound(self, pointer: Value, form: Form, pos: int) -> Value:
        this = form.this
        if this is None:
            return self._pointed(pointer, form.args, None, pos, None)

        def call(atom: Atom) -> Value:
            if not isinstance(atom, Func):
                return self._anything(reason(atom), this, pos)
            given = [*atom.bound, *form.args]
            if isinstance(atom.target, str):
                receiver = self.m.checked(self.m.read(this))
                return self._by_name(atom.target, receiver, given, this, pos)
            fits = len(atom.target.params) == len(given)
            return self.m.functions.invoke(atom, given, pos, this) if fits else BOTTOM

        return self._any_of([partial(call, atom) for atom in atoms(only(pointer, FUNC))])

    def _anything(self, why: str, place: Place | None, pos: int) -> Value:
        """Allow for a call of any function at all, where there is no telling which one runs."""
        m, unknown = self.m, opaque(why)
        m.effects += 1
        m.outside.anything(m, f"the function called here depends on {why}", pos)
        for address in [key for key in m.env if not isinstance(key, int | str)]:
            m.write(Place(address), unknown)
        if place:
            m.write(place._replace(weak=True), unknown)
        m.may_throw(unknown)
        return unknown

    def _native(self, name: str, args: list[Value], place: Place | None, pos: int) -> Value:
        m = self.m
        if name not in _KNOWN or name == "log":
            if m.outside.knows(name):
                m.effects += 1
                result = m.outside.call(m, name, args, pos)
                if result is not BOTTOM or name not in _KNOWN:
                    return result
            elif m.exact_errors or name in self.script_names:
                return BOTTOM
            elif name not in _KNOWN:
                m.outside.anything(m, f"`{name}` is not a function that wfgov knows", pos)
                return opaque(f"the result of `{name}`")
        if name == "exit":
            return m.leave(END, NULL) if args or m.exact_errors else BOTTOM
        if name == "parse_json":
            return self._parse_json(args, pos) if len(args) == 1 else BOTTOM
        if name in callbacks.NAMES and len(args) > 1:
            return self._with_callback(name, args, place, pos)
        return self._library(name, args, place)

    def _library(self, name: str, args: list[Value], place: Place | None) -> Value:
        if name not in library.NAMES:
            return BOTTOM
        result, changed = library.apply(name, args)
        if name == "set_tag":
            self.m.holdings.add(TAGS, origins_of(*args[1:]))
        elif name == "tag":
            result = carrying(result, frozenset({TAGS}))
        if changed is not None and place:
            if name == "set" and kinds(args[0]) == MAP and not place.weak:
                self.m.write(place.child(args[1]), args[2], create=True)
            else:
                self.m.write(place, changed, arrays.growth(name, args))
        return result

    def _with_callback(self, name: str, args: list[Value], place: Place | None, pos: int) -> Value:
        m = self.m
        given, *rest = args[:0:-1] if name == "zip" else args[1:]
        function = only(given, FUNC)
        if name in callbacks.BY_NAME:
            named = map(_pointer, atoms(only(given, STR)))
            # `index_of` looks for a string itself unless it names a function.
            real = (x for x in named if name != "index_of" or not self._is_missing(x))
            function = join(function, join_all(real))
        ways: list[Callable[[], Value]] = []
        if function is not BOTTOM and kinds(args[0]) & (ARRAY | MAP):
            target = place or m.temporary(args[0])
            if target.weak and m.read(target) is not args[0]:
                m.write(target, args[0])  # The call may have a copy from before a change.
            ways.append(partial(Callbacks(m, name, target, function, pos).run, rest))
        if not ways or kinds(given) & ~(FUNC | STR) or name == "index_of":
            ways.append(partial(self._library, name, args, place))
        return m.either(ways)

    def _is_missing(self, pointer: Atom) -> bool:
        return isinstance(pointer, Func) and not self._exists(str(pointer.target))

    def _parse_json(self, args: list[Value], pos: int) -> Value:
        """What `parse_json` gives.

        The engine evaluates the text as Rhai, so only real JSON is harmless.
        """
        results = []
        for atom in atoms(only(args[0], STR)):
            try:
                data = json.loads(atom if isinstance(atom, str) else "")
                results.append(_from_json(data, self.m.here(pos)))
            except ValueError:
                why = "parse_json runs its text as code, and that text is not fixed JSON"
                self.m.outside.anything(self.m, why, pos)
                self.m.may_throw(opaque("parse_json"))
                return opaque("the result of parse_json")
        return join_all(results)


def _pointer(name: Atom) -> Atom:
    return (
        Func(name)
        if isinstance(name, str)
        else Unknown(FUNC, reason(name), origins=origins_of(name))
    )


def _curried(pointer: Value, args: list[Value]) -> Value:
    return join_all(
        atom._replace(bound=(*atom.bound, *args))
        if isinstance(atom, Func) and len(atom.bound) + len(args) <= _MAX_BOUND
        else Unknown(FUNC, reason(atom), origins=origins_of(atom, *args))
        for atom in atoms(only(pointer, FUNC))
    )


def _from_json(data: Any, site: tuple[int, ...]) -> Value:
    if isinstance(data, dict):
        return Map({key: _from_json(value, site) for key, value in data.items()}, ABSENT, site)
    if isinstance(data, list):
        return array_of(tuple(_from_json(x, (*site, -i - 1)) for i, x in enumerate(data)))
    if data is None or isinstance(data, bool):
        return NULL if data is None else TRUE if data else FALSE
    if isinstance(data, str) or (isinstance(data, int) and -(2**63) <= data < 2**63):
        return data
    return Unknown(FLOAT | NAN, COMPUTED)
