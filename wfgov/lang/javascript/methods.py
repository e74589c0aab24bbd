"""Finds what `receiver.name(…)` calls. The last resort is the general path."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from wfgov.lang import ir
from wfgov.lang.containers import item, repeated
from wfgov.lang.javascript import arrays, standard, strings
from wfgov.lang.javascript.foreign import Bucket, Note, is_callable, is_intrinsic, is_opaque
from wfgov.lang.javascript.iteration import Iteration
from wfgov.lang.javascript.lists import argument, sliced
from wfgov.lang.javascript.objects import is_keyed, is_name
from wfgov.lang.javascript.operators import OBJECTS
from wfgov.lang.javascript.standard import DATA_PART, LIBRARY, Native
from wfgov.lang.lattice import join
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    EMPTY,
    INF,
    MAP,
    NIL,
    OTHER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Shape,
    Unknown,
    Value,
    atoms,
    integer,
    kinds,
    only,
    reason,
    union,
)

Way = Callable[[Array], Value]
"""One thing that a call may do, given its arguments. It gives BOTTOM if that must fail."""
_MAX_APART = 2
"""For more receivers than this, speed is worth more than telling them apart."""
_OF_DATA = standard.OF_DATA.union(standard.OF_COLLECTIONS, *standard.OF_NATIVES.values())


class MethodCall:
    """One call of a method, on every receiver that it may have.

    The method is looked up when this is made, since the arguments may then replace it.
    """

    def __init__(self, m: Iteration, receiver: Value, key: Value, pos: int, awaited: bool) -> None:
        self.m, self.key, self.pos, self.awaited = m, key, pos, awaited
        self.receivers = [atom for atom in atoms(receiver) if kinds(atom) != NIL]
        self._together: list[Atom] = []
        self._only_models, self._width = True, INF
        self._ways: list[Way] = []
        self.able: list[Atom] = []
        """The receivers that have such a method."""
        for atom in self.receivers:
            ways = [*self._of(atom)]
            self._ways += ways
            self.able += [atom] if ways or atom in self._together[-1:] else []
        if self._together:
            self._ways.append(partial(self._on_arrays, union(self._together), str(key)))

    def run(self, args: Array, width: float) -> Value:
        """Make the call in each way that was found, and give its result.

        `width` bounds how far the second argument is above the first.
        """
        self._width = width
        # The ways refer to this call, and collecting such cycles took a tenth of an analysis.
        ways, self._ways = self._ways, []
        if ways:
            result = self.m.any_of([partial(way, args) for way in ways])
            self.m.last_call = self.pos, self.key in arrays.VIEWS and self._only_models
            return result
        # That an engine has no such method is only a guess, unless it is one of another kind's.
        others = [x for x in self.receivers if not is_keyed(x) and not is_intrinsic(x)]
        if others and self.key not in standard.OF_LIBRARY:
            return self._general(union(others), args)
        return self.m.checked(BOTTOM)

    def _general(self, receiver: Value, args: Array) -> Value:
        name = f"`{self.key}`" if isinstance(self.key, str) else "the method called here"
        return self.m.general(join(receiver, item(args)), f"wfgov does not follow {name}", self.pos)

    def _of(self, receiver: Atom) -> Iterator[Way]:
        for key in atoms(self.key):
            is_named = isinstance(key, str) and is_name(key)
            if (
                not isinstance(key, str)
                or not is_named
                or is_keyed(receiver)
                or is_opaque(receiver)
            ):
                yield from self._calling(self.m.member(receiver, key), receiver)
            elif type(receiver) is Func:
                yield from self._of_native(receiver, key)
            elif type(receiver) is Cell:
                yield from self._of_collection(receiver, key)
            else:
                yield from self._of_data(receiver, key)

    def _calling(self, callee: Value, this: Value) -> Iterator[Way]:
        for function in filter(is_callable, atoms(callee)):
            self._only_models = False
            yield partial(self._apply, function, this)

    def _apply(self, function: Atom, this: Value, args: Array) -> Value:
        return self.m.apply_one(function, this, args, self.pos, self.awaited)

    def _by_script(self, receiver: Atom, name: str, *notes: Note) -> Iterator[Way]:
        """What the script itself may have put under this name."""
        found = self.m.recall_under(Note.IN_LIBRARY, name)
        for note in notes:
            found = join(found, self.m.recall_under(note, name))
        return self._calling(found, receiver)

    def _of_collection(self, cell: Cell, name: str) -> Iterator[Way]:
        yield from self._by_script(cell, name, Note.IN_ARRAYS)
        is_array = cell.kind is Shape.ARRAY
        if arrays.has_model(cell.kind, name):
            yield from self._modelled(cell, name)
        elif name in (standard.OF_ARRAYS if is_array else standard.OF_COLLECTIONS):
            yield from self._inherited(cell, name)

    def _modelled(self, receiver: Atom, name: str) -> Iterator[Way]:
        is_array = type(receiver) is not Cell or receiver.kind is Shape.ARRAY
        many = len(self.receivers) > (1 if name == "slice" else _MAX_APART)
        if many and is_array and name == self.key and name in arrays.ON_SEVERAL:
            self._together.append(receiver)
        else:
            yield partial(self._on_arrays, receiver, name)

    def _on_arrays(self, receiver: Value, name: str, args: Array) -> Value:
        weak = len(self.able) > 1
        return arrays.Methods(self.m, receiver, args, weak, self.pos).call(name, self._width)

    def _inherited(self, receiver: Atom, name: str) -> Iterator[Way]:
        """The ways to call a standard method that has no model for this receiver."""
        if name in standard.OBJECT_READERS:
            yield partial(strings.method, self.m, receiver, name, self.pos)
        elif name == "valueOf":
            yield lambda _: receiver
        elif name in standard.OF_OBJECTS:
            yield from self._calling(standard.METHOD, receiver)
        else:
            yield partial(self._general, receiver)

    def _of_data(self, receiver: Atom, name: str) -> Iterator[Way]:
        """The ways to call a method of a primitive, data, or an object that is not followed."""
        m, found = self.m, kinds(receiver)
        if type(receiver) is Unknown and m.is_open(receiver):
            yield from self._of_open(receiver, name)
            if m.noted(Note.POOL) or not found & ~OTHER:
                return
            receiver, found = receiver._replace(kinds=found & ~OTHER), found & ~OTHER
        stored = m.in_data(receiver, name) if type(receiver) is Unknown else m.missing(name)
        yield from self._calling(stored, receiver)
        if found & ARRAY and arrays.has_model(Shape.ARRAY, name):
            # It stands for a string too, so that `slice` keeps its bound.
            yield from self._modelled(receiver, name)
        elif found & ~(NIL | ARRAY | MAP) and strings.has_model(name):
            yield partial(strings.method, m, receiver, name, self.pos)
        elif name in standard.OF_OBJECTS or (found & ARRAY and name in standard.OF_ARRAYS):
            yield from self._inherited(receiver, name)

    def _of_open(self, receiver: Unknown, name: str) -> Iterator[Way]:
        """The ways to call a method of an object that `is_open`.

        Its method may be one that escaped, or a standard one of any class.
        """
        m = self.m
        if name in standard.REFLECTIVE - standard.OBJECT_READERS - {"valueOf"}:
            yield partial(self._apply, LIBRARY, receiver)
        elif not m.noted(Note.POOL) and strings.only_reads(name):
            # Nothing has escaped, so it is a date, a URL or the like, as the engine made it.
            yield partial(strings.method, m, only(receiver, OTHER), name, self.pos)
        elif m.noted(Note.POOL):
            yield from self._calling(m.in_data(receiver, name), receiver)
            yield partial(self._general, receiver)
        else:
            yield partial(self._general, only(receiver, OTHER))

    def _of_native(self, func: Func, name: str) -> Iterator[Way]:
        m, target = self.m, func.target
        if m.is_open(func):
            yield partial(self._general, func)
        if target in standard.NOT_FUNCTIONS:
            yield from self._of_non_function(func, name)
        elif name in ("call", "apply", "bind") and target not in standard.HOLDERS:
            yield partial(self._through, func, name)
        elif is_intrinsic(func):
            yield from self._of_intrinsic(func, name)
        elif name in standard.OBJECT_READERS and isinstance(target, ir.Function):
            yield partial(strings.method, m, func, name, self.pos)
        else:
            yield from self._calling(m.member(func, name), func)

    def _of_non_function(self, func: Func, name: str) -> Iterator[Way]:
        m, target = self.m, func.target
        yield from self._by_script(func, name)
        if target == Native.PROMISE and name in ("then", "catch", "finally"):
            yield lambda args: m.promise_method(func, name, args, self.pos, self.awaited)
        elif target == Native.ITERATOR and name == "next":
            yield lambda _: arrays.next_of(m, func, self.pos)
        elif target == Native.REGEX and name in ("test", "exec"):
            yield partial(strings.method, m, func, name, self.pos)
        elif name in standard.OF_NATIVES[target]:
            yield from self._inherited(func, name)

    def _of_intrinsic(self, func: Func, name: str) -> Iterator[Way]:
        """The ways to call a method of one of the engine's own objects.

        `table[key].push(x)` may be a call on a prototype, or on a constructor.
        """
        m = self.m
        if name in standard.OBJECT_READERS:
            yield partial(strings.method, m, func, name, self.pos)
            return
        if name not in _OF_DATA or name in standard.OF_OBJECTS:
            yield from self._calling(m.member(func, name), func)
            return
        if name in standard.OF_CONSTRUCTORS:
            # `Object.keys` and its like fail without an argument.
            yield lambda args: self._apply(LIBRARY, func, args) if args.hi else BOTTOM
        # A function gets the methods of data only by being given another prototype.
        if (
            func in (DATA_PART, LIBRARY)
            or m.recall((Note.IN_LIBRARY, Bucket.UNKNOWN)) is not BOTTOM
        ):
            yield partial(self._on_prototype, func, name)

    def _on_prototype(self, func: Func, name: str, args: Array) -> Value:
        """Call a method on a standard prototype.

        That is an empty array or string, but for what the script has put into it.
        """
        if arrays.has_model(Shape.ARRAY, name):
            return self._on_arrays(func, name, args)
        if strings.has_model(name):
            return strings.method(self.m, Unknown(STR, reason()), name, self.pos, args)
        # The other prototypes are not of their own kind, so their methods fail on them.
        return self._general(func, args) if name in standard.OF_ARRAYS else BOTTOM

    def _through(self, function: Func, name: str, args: Array) -> Value:
        m, this, rest = self.m, argument(args, 0), sliced(args, 1, UNDEFINED)
        if name == "bind":
            return Func(Native.BOUND, (), (function, this, rest))
        if name == "apply":
            listed = argument(args, 1)
            if all(type(x) is Cell and x.kind is Shape.ARRAY for x in atoms(listed)):
                rest = m.items(listed, self.pos)
            else:
                # Any other object counts by its length and its numbered keys.
                each = m.member(only(listed, OBJECTS), integer(0, INF))
                rest = EMPTY if each is BOTTOM else repeated(each, INF)
        return m.apply_one(function, this, rest, self.pos, self.awaited)
