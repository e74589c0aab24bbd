"""What calling a value does in JavaScript, with or without `new`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

from wfgov.lang import ir
from wfgov.lang.containers import concatenated, field, item, or_else, with_field
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.foreign import (
    CALLABLE,
    ESCAPED,
    PLAIN,
    Holder,
    is_callable,
    is_opaque,
)
from wfgov.lang.javascript.forms import HIDDEN
from wfgov.lang.javascript.lists import argument, as_array, sliced
from wfgov.lang.javascript.objects import BY_WAY_OF, PROTOTYPE
from wfgov.lang.javascript.operators import OBJECTS
from wfgov.lang.javascript.promises import Promises
from wfgov.lang.javascript.standard import LIBRARY, Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EMPTY,
    MAP,
    NIL,
    OTHER,
    STR,
    TRUE,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Shape,
    Unknown,
    Value,
    atoms,
    has,
    kinds,
    only,
    reason,
    without,
)

# The inner slots of a class.
_CONSTRUCTOR, _FIELDS = HIDDEN + "constructor", HIDDEN + "fields"
_PARENT = HIDDEN + "parent"
"""A class; TRUE for one of the engine's errors; ABSENT for none."""
_FAILED = Unknown(PLAIN, "an operation that fails")


class Calling(Promises):
    awaited = False
    """Whether the running function's result is awaited as soon as it is returned."""

    @abstractmethod
    def built_in(self, name: str, this: Value, args: Array, pos: int) -> Value | None:
        """Call a function of `standard.NAMED`. None if its model does not take these operands."""

    def checked(self, value: Value) -> Value:
        """The value, or a stand-in for BOTTOM.

        An operation that must throw is taken to go on, so that no later call is hidden.
        """
        return _FAILED if value is BOTTOM else value

    def any_of(self, ways: list[Callable[[], Value]]) -> Value:
        return self.checked(self.either(ways) if ways else BOTTOM)

    def apply(
        self, callee: Value, this: Value, args: Array, pos: int, awaited: bool = False
    ) -> Value:
        if type(callee) is Func:
            return self.checked(self.apply_one(callee, this, args, pos, awaited))
        functions = filter(is_callable, atoms(callee))
        return self.any_of(
            [partial(self.apply_one, x, this, args, pos, awaited) for x in functions]
        )

    def apply_one(self, callee: Atom, this: Value, args: Array, pos: int, awaited: bool) -> Value:
        """Call one possible callee, and give its result; BOTTOM if it cannot be called."""
        if isinstance(callee, Func):
            if isinstance(callee.target, ir.Function):
                return self._closure(callee, callee.target, this, args, pos, awaited)
            return self._native(callee, callee.target, this, args, pos, awaited)
        why = f"the function called here depends on {reason(callee)}"
        if is_opaque(callee):
            return self.anything(why, pos)
        if isinstance(callee, Cell):
            return BOTTOM  # A class can only be constructed.
        return self.general(join(this, item(args)), why, pos)

    def _closure(
        self, callee: Func, function: ir.Function, this: Value, args: Array, pos: int, awaited: bool
    ) -> Value:
        named = len(function.params) - 1 - function.variadic
        given = [this if function.is_strict else self._bound_this(this), *args.head[:named]]
        given += [argument(args, index) for index in range(len(args.head), named)]
        if function.variadic:
            given.append(self.new_array(sliced(args, named, UNDEFINED), -pos))

        def run() -> Value:
            outer, self.awaited = self.awaited, awaited or function.is_async
            try:
                return self.functions.invoke(callee, given, pos)
            finally:
                self.awaited = outer

        if function.is_generator:
            # Its body runs bit by bit beside other code, as a task does.
            self.escape(self.task(run), pos)
            return ESCAPED
        if not function.is_async:
            return run()
        return self.promise(run() if awaited else self.task(run))

    def _bound_this(self, this: Value) -> Value:
        """What `this` may be inside a function that is called on this value.

        Outside strict mode, nothing becomes the global object, and a primitive is wrapped.
        """
        found = kinds(this)
        this = join(this, self.global_object) if found & NIL else this
        primitive = only(this, PLAIN & ~(NIL | OBJECTS))
        return this if primitive is BOTTOM else join(this, carrying(ESCAPED, origins_of(primitive)))

    def _native(
        self, callee: Func, name: str, this: Value, args: Array, pos: int, awaited: bool
    ) -> Value:
        if self.outside.knows(name):
            outer, self.awaited = self.awaited, awaited
            try:
                return self.outside.call(self, name, [args], pos)
            finally:
                self.awaited = outer
        if name in standard.HOLDERS or name in standard.NOT_FUNCTIONS:
            return BOTTOM
        if name in standard.NAMED:
            result = self.built_in(name, this, args, pos)
            if result is not None:
                return result
            why = f"wfgov does not follow this use of `{name}`"
            return self.general(join(_apart_from_built_ins(this), item(args)), why, pos)
        first = argument(args, 0)
        match name:
            case Native.BOUND:
                function, this, earlier = callee.bound
                args = concatenated(as_array(earlier), args)
                return self.apply(function, this, args, pos, awaited)
            case Native.RESOLVE:
                for cell in atoms(callee.bound[0]):
                    if isinstance(cell, Cell):
                        self.spill(cell, first)
                return UNDEFINED
            case Native.REJECT:
                self.reject(first)
                return UNDEFINED
            case Native.LIBRARY | Native.GETTER:
                return self.anything("it may call any of JavaScript's own functions", pos)
            case Native.OBJECT_PART if not kinds(argument(args, 1)) & CALLABLE:
                # Only `__defineGetter__` and `__defineSetter__` do more, when given a function.
                looks_up = LIBRARY if args.hi else BOTTOM
                return join_all(
                    (this, first, looks_up, carrying(self.pool(), origins_of(this, args)))
                )
        why = "it may call a method that objects inherit"
        return join(self.general(join(this, item(args)), why, pos), LIBRARY)

    def allow_for_getters(self, options: Value, pos: int) -> None:
        """Let options escape if they may hold a getter.

        The host may read a getter, which a listing of the options' fields would not show.
        """
        found = self.reachable(options) if self.program.getters else ()
        if any(isinstance(x, Func) and x.target == Native.GETTER for x in found):
            self.escape(options, pos)

    def construct(self, callee: Value, args: Array, pos: int) -> Value:
        functions = filter(is_callable, atoms(callee))
        return self.any_of([partial(self._construct, x, args, pos) for x in functions])

    def _construct(self, callee: Atom, args: Array, pos: int) -> Value:
        target = callee.target if isinstance(callee, Func) else None
        if isinstance(callee, Cell):
            prototype = self.member(callee, "prototype")
            this = self.new_object(Map({PROTOTYPE: prototype}, ABSENT, None), pos)
            return _instance(this, self._initialise(callee, this, args, pos))
        if isinstance(target, ir.Function) and not self.is_open(callee):
            # Nothing else of a function's prototype can be changed unseen.
            inherited = {"constructor": join(callee, ABSENT), BY_WAY_OF: TRUE}
            this = self.new_object(Map(inherited, ABSENT, None), pos)
            return _instance(this, self.apply(callee, this, args, pos))
        if target == "Promise":
            return self.new_promise(argument(args, 0), pos)
        if target in ("String", "Number", "Boolean"):
            return carrying(ESCAPED, origins_of(args))
        if target == Native.BOUND or isinstance(target, ir.Function):
            return self.general(join(callee, item(args)), "it constructs a bound function", pos)
        return self.apply(callee, UNDEFINED, args, pos)

    def new_class(self, parts: list[Value], methods: Map, statics: Map, pos: int) -> Value:
        parent, constructor, fields = parts
        slots = {_CONSTRUCTOR: constructor, _FIELDS: fields, _PARENT: parent}
        inherited: dict[str, Value] = {}
        if isinstance(parent, Func) and parent.target in standard.ERRORS:
            slots[_PARENT] = TRUE
            inherited = dict.fromkeys(("name", "message"), Unknown(STR, "an error"))
            inherited[BY_WAY_OF] = TRUE
        elif isinstance(parent, Cell) and parent.kind is Shape.CLASS:
            # Private members are told apart by where their class is written.
            if any(self.map_in(x).site == (pos,) for x in self._lineage(parent)):
                self.anything("a class extends another that the same code has made", pos)
            slots[PROTOTYPE], inherited[PROTOTYPE] = parent, self.member(parent, "prototype")
        elif parent is not ABSENT:
            why = "a class extends something that wfgov does not follow"
            members = self.new_object(methods, pos), self.new_object(statics, -pos)
            return self.general(join_all((*parts, *members)), why, pos)
        own = methods._replace(fields=inherited | methods.fields)
        prototype = self.new_object(own, pos, Shape.PROTOTYPE)
        statics = statics._replace(fields=statics.fields | slots | {"prototype": prototype})
        made = self.new_object(statics, pos, Shape.CLASS)
        if isinstance(prototype, Cell):
            self.store(prototype, with_field(self.map_in(prototype, False), "constructor", made))
            self.changes.pop(prototype)
        if not isinstance(prototype, Cell) or not isinstance(made, Cell):
            self.escape(join(prototype, made), pos)
        return made

    def _lineage(self, class_: Value) -> Iterator[Cell]:
        seen = set()
        while isinstance(class_, Cell) and class_ not in seen:
            seen.add(class_)
            yield class_
            class_ = self._slot(class_, _PARENT)

    def parent_of(self, home: Value) -> Value:
        """What `super` means in a method of this class or prototype."""
        if not isinstance(home, Cell):
            return home
        parent = self._slot(home, PROTOTYPE)
        if not has(parent, ABSENT):
            return parent
        return join(without(parent, ABSENT), self.prototype_of(home))

    def _slot(self, class_: Cell, name: str) -> Value:
        map_ = self.map_in(class_)
        return field(map_, name) if name != PROTOTYPE else map_.fields.get(name, ABSENT)

    def _initialise(self, class_: Cell, this: Value, args: Array, pos: int) -> Value:
        """Run a class's constructor, and give what that returns."""
        constructor = or_else(self._slot(class_, _CONSTRUCTOR), UNDEFINED)
        if constructor is UNDEFINED or self._slot(class_, _PARENT) is ABSENT:
            self.super_call(class_, this, args, pos)
        return UNDEFINED if constructor is UNDEFINED else self.apply(constructor, this, args, pos)

    def super_call(self, class_: Value, this: Value, args: Array, pos: int) -> Value:
        """Run the parent's constructor, if there is a parent, and then the class's fields."""
        if not isinstance(class_, Cell) or class_.kind is not Shape.CLASS:
            self.general(join_all((class_, this, item(args))), "a class is not followed", pos)
            return this
        parent = self._slot(class_, _PARENT)
        if parent is TRUE:
            message = Unknown(STR, "an error", origins=origins_of(args) | {Holder.INHERITED})
            for key in ("message", "stack"):
                self.put(this, key, join(message, ABSENT), pos)
            self.put(this, "cause", join(self.member(argument(args, 1), "cause"), ABSENT), pos)
        elif isinstance(parent, Cell) and parent is self._slot(class_, PROTOTYPE):
            if kinds(self._initialise(parent, this, args, pos)) & OBJECTS:
                self.anything("a parent's constructor may return another object", pos)
        elif parent is not ABSENT:
            self.anything("the parent of a class may have been changed", pos)
        if (fields := self._slot(class_, _FIELDS)) is not UNDEFINED:
            self.apply(fields, this, EMPTY, pos)
        return this

    def new_error(self, args: Array, pos: int) -> Value:
        error = Unknown(MAP, "an error", origins=origins_of(args) | {Holder.INHERITED})
        if args.hi > 1:
            self.put_in_foreign(error, "cause", self.member(argument(args, 1), "cause"), pos)
        return error


def _instance(this: Value, returned: Value) -> Value:
    may_be_primitive = kinds(returned) & (~OBJECTS | OTHER)
    return join(only(returned, OBJECTS), this if may_be_primitive else BOTTOM)


def _apart_from_built_ins(this: Value) -> Value:
    """A receiver without the standard globals that it may be.

    `Object.defineProperty(…)` is called on `Object`, but does nothing to it.
    """
    return join_all(
        x for x in atoms(this) if not (isinstance(x, Func) and x.target in standard.GLOBALS)
    )
