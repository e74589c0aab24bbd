"""What calling a value, or a method of one, does in JavaScript."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

from wfgov.lang import ir
from wfgov.lang.containers import concatenated, field, item, or_else
from wfgov.lang.javascript import builtins
from wfgov.lang.javascript.arrays import ON_SEVERAL, Methods, argument, as_array, sliced
from wfgov.lang.javascript.objects import (
    METHOD,
    METHODS,
    ON_BUILT_INS,
    PLAIN,
    may_be_inherited,
    references,
)
from wfgov.lang.javascript.operators import INHERITED, NUMERIC, OBJECTS, PROMISE, text
from wfgov.lang.javascript.promises import RESOLVE, Promises
from wfgov.lang.lattice import join, join_all
from wfgov.lang.values import (
    ABSENT,
    ANY,
    ARRAY,
    BOTTOM,
    FUNC,
    HOLDS_FUNC,
    NIL,
    OTHER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Unknown,
    Value,
    atoms,
    has,
    kinds,
    only,
    reason,
    union,
)

if TYPE_CHECKING:
    from wfgov.lang.javascript.machine import JavaScriptMachine

_BOUND = "#bound"
_MAX_APART = 2
"""For more receivers than this, speed is worth more than telling them apart."""
_REFLECTS = "it may call what objects inherit, and change any of them"


def _callable(value: Value, given: Value) -> tuple[Atom, ...]:
    """A built-in method may pass for plain data, which matters if it is given an object."""
    return atoms(only(value, FUNC if references(given) is BOTTOM else FUNC | OTHER))


class Calling(Promises):
    awaited = False
    """Whether the running function's result is awaited as soon as it is returned."""
    global_object: Cell

    def fail(self) -> Value:
        """An operation that must throw is taken to go on, so that no later call is hidden."""
        return Unknown(PLAIN, "an operation that fails")

    def anything(self, why: str, given: Value, pos: int) -> Value:
        self.outside.anything(self, why, pos)
        self.escape(given, "code that wfgov does not follow")
        return Unknown(ANY, "code that wfgov does not follow")

    def _any_of(self, ways: list[Callable[[], Value]]) -> Value:
        result = self.either(ways) if ways else BOTTOM
        return self.fail() if result is BOTTOM else result

    def is_native(self, value: Value, name: str) -> bool:
        return isinstance(value, Func) and value.target == name

    def native_member(self, owner: str, name: str) -> Value:
        if owner.endswith(".prototype"):
            return Func(METHOD + name)
        full = f"{owner}.{name}"
        if owner not in builtins.GLOBALS:
            return Unknown(ANY, full)
        # It may as well be missing, or a constant.
        return builtins.CONSTANTS.get(full) or join(Func(full), Unknown(NIL | NUMERIC | STR, full))

    def apply(
        self, callee: Value, this: Value, args: Array, pos: int, awaited: bool = False
    ) -> Value:
        if isinstance(callee, Func):
            return self._apply(callee, this, args, pos, awaited)
        functions = _callable(callee, item(args))
        return self._any_of([partial(self._apply, x, this, args, pos, awaited) for x in functions])

    def _apply(self, callee: Atom, this: Value, args: Array, pos: int, awaited: bool) -> Value:
        if not isinstance(callee, Func):
            return self.anything(
                f"the function called here depends on {reason(callee)}", join(this, item(args)), pos
            )
        function = callee.target
        if isinstance(function, str):
            return self._native(callee, function, this, args, pos, awaited)
        named = len(function.params) - 1 - function.variadic
        given = [this, *args.head[:named]]
        given += [argument(args, index) for index in range(len(args.head), named)]
        if function.variadic:
            given.append(self.new_array(sliced(args, named, UNDEFINED), -pos))

        def run() -> Value:
            outer, self.awaited = self.awaited, awaited or function.is_async
            try:
                return self.functions.invoke(callee, given, pos)
            finally:
                self.awaited = outer

        if not function.is_async:
            return run()
        return self.promise(run() if awaited else self.task(run))

    def _native(
        self, callee: Func, name: str, this: Value, args: Array, pos: int, awaited: bool
    ) -> Value:
        first, result = argument(args, 0), None
        if name == _BOUND:
            function, this, earlier = callee.bound
            return self.apply(function, this, concatenated(as_array(earlier), args), pos, awaited)
        if name.startswith(METHOD):
            if name[1:] in METHODS and any(
                isinstance(x, Cell) and x.kind == "object" for x in atoms(this)
            ):
                return self.anything(
                    "it lends an array's method to an object", join(this, item(args)), pos
                )
            built_in = partial(
                self._built_in, name=name[1:], args=args, pos=pos, awaited=awaited, weak=True
            )
            return self._any_of([partial(built_in, atom) for atom in atoms(this)])
        if name == INHERITED:
            if kinds(item(args)) & FUNC or any(self.is_native(x, INHERITED) for x in atoms(this)):
                return self.anything(_REFLECTS, join(this, item(args)), pos)
            return join_all((callee, this, first, Unknown(PLAIN, reason())))
        if name == PROMISE:
            return self.fail()
        if name == RESOLVE:
            for cell in atoms(callee.bound[0]):
                if isinstance(cell, Cell):
                    self.spill(cell, first)
            return UNDEFINED
        if self.outside.knows(name):
            outer, self.awaited = self.awaited, awaited
            try:
                return self.outside.call(self, name, [args], pos)
            finally:
                self.awaited = outer
        if name == "setTimeout":
            self.later(first, sliced(args, 2, UNDEFINED), pos, awaited=False)
            return Unknown(PLAIN, reason())
        if name.startswith("Promise."):
            result = self.promise_function(name.removeprefix("Promise."), args, pos)
        else:
            result = builtins.call(cast("JavaScriptMachine", self), name, args, pos)
        if result is None:
            return self.anything(f"wfgov does not follow this use of `{name}`", item(args), pos)
        return result

    def construct(self, callee: Value, args: Array, pos: int) -> Value:
        def make(atom: Atom) -> Value:
            if self.is_native(atom, "Promise"):
                return self.new_promise(argument(args, 0), pos)
            if isinstance(atom, Func) and isinstance(atom.target, ir.Function):
                this = self.new_object(Map({}, ABSENT, None), pos)
                result = self._apply(atom, this, args, pos, False)
                return join(only(result, OBJECTS), this if kinds(result) & ~OBJECTS else BOTTOM)
            if isinstance(atom, Func) and atom.target in ("String", "Number", "Boolean", _BOUND):
                return self.anything("it constructs a wrapper object", item(args), pos)
            return self._apply(atom, UNDEFINED, args, pos, False)

        return self._any_of([partial(make, atom) for atom in atoms(only(callee, FUNC))])

    def method(self, receiver: Value, key: Value, args: Array, pos: int, awaited: bool) -> Value:
        present = [atom for atom in atoms(receiver) if kinds(atom) != NIL]
        weak, inherits = len(present) > 1, may_be_inherited(key)
        ways: list[Callable[[], Value]] = []
        arrays: list[Atom] = []
        for atom in present:
            own: Value = ABSENT
            if isinstance(atom, Cell) and atom.kind == "object":
                own = field(self.map_in(atom), text(key))
            elif isinstance(atom, Unknown) and atom.kinds & (FUNC | HOLDS_FUNC):
                own = Unknown(FUNC, atom.why)
            elif isinstance(atom, Unknown):
                own = join(only(self.unknown_part(atom, key), FUNC), ABSENT)
            elif isinstance(atom, Cell) and not (isinstance(key, str) and not key.isdigit()):
                own = join(
                    only(self.member(atom, key), FUNC), ABSENT if kinds(key) & STR else BOTTOM
                )
            own = join(own, Func(INHERITED)) if inherits and has(own, ABSENT) else own
            if own is not ABSENT:
                functions = _callable(or_else(own, BOTTOM), atom)
                ways += (partial(self._apply, x, atom, args, pos, awaited) for x in functions)
            if not has(own, ABSENT):
                continue
            if (
                isinstance(key, str)
                and key in ON_SEVERAL
                and len(present) > _MAX_APART
                and kinds(atom) & ARRAY
            ):
                arrays.append(atom)
                continue
            for name in atoms(key):
                if isinstance(name, str):
                    ways.append(partial(self._built_in, atom, name, args, pos, awaited, weak))
                elif kinds(name) & STR and not (isinstance(atom, Cell) and atom.kind == "object"):
                    why = f"the method called here depends on {reason(name)}"
                    ways.append(partial(self.anything, why, join(atom, item(args)), pos))
        if arrays:
            methods = Methods(cast("JavaScriptMachine", self), union(arrays), args, weak, pos)
            ways.append(lambda: cast(Value, methods.call(str(key))))
        return self._any_of(ways)

    def _built_in(
        self, receiver: Atom, name: str, args: Array, pos: int, awaited: bool, weak: bool
    ) -> Value:
        """BOTTOM if the receiver has no such method."""
        m = cast("JavaScriptMachine", self)
        if isinstance(receiver, Func):
            return self._of_function(receiver, name, args, pos, awaited)
        result = None
        if isinstance(receiver, Cell) and receiver.kind == "object":
            inherited = name in ("hasOwnProperty", "toString", "propertyIsEnumerable")
            return (inherited and builtins.plain_method(m, receiver, name, args, pos)) or BOTTOM
        if isinstance(receiver, Cell) or (isinstance(receiver, Unknown) and receiver.kinds & ARRAY):
            result = Methods(m, receiver, args, weak, pos).call(name)
        if result is None:
            result = builtins.plain_method(m, receiver, name, args, pos)
        if result is not None:
            return result
        if name in ("call", "apply", "bind") and kinds(receiver) & OTHER:
            why = f"the function called here depends on {reason(receiver)}"
            return self.anything(why, item(args), pos)
        # A method that is known for another kind of value is an error here.
        if name in METHODS or name in ("get", "join", "keys", "values", "entries"):
            return BOTTOM
        if references(join(receiver, item(args))) is BOTTOM:
            return Unknown(PLAIN, reason(receiver))
        why = f"`{name}` is not a method that wfgov knows"
        return self.anything(why, join(receiver, item(args)), pos)

    def _of_function(
        self, receiver: Func, name: str, args: Array, pos: int, awaited: bool
    ) -> Value:
        if receiver.target == INHERITED:
            return self.anything(_REFLECTS, item(args), pos) if name in ON_BUILT_INS else BOTTOM
        if receiver.target == PROMISE:
            result = self.promise_method(receiver, name, args, pos, awaited)
            return BOTTOM if result is None else result
        this, rest = argument(args, 0), sliced(args, 1, UNDEFINED)
        if name == "bind":
            return Func(_BOUND, (), (receiver, this, rest))
        if name in ("call", "apply"):
            given = rest if name == "call" else self.items(argument(args, 1), pos)
            return self._apply(receiver, this, given, pos, awaited)
        return self.apply(self.member(receiver, name), receiver, args, pos, awaited)
