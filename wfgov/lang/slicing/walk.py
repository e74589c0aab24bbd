"""Builds the graph of a script from its IR: variables, control flow and literals."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from wfgov.lang import ir
from wfgov.lang.slicing.calls import Calls, Library
from wfgov.lang.slicing.control import LEAVES, Control
from wfgov.lang.slicing.graph import Graph, Key, Pattern, Point, Routine, Slot, Thing
from wfgov.lang.values import ANY, BOTTOM, FUNC, STR, UNDEFINED, Func, Unknown

_IMPLICIT = frozenset({"toString", "valueOf", "toJSON", "then", "next", "return"})
"""JavaScript calls the functions under these keys where the script shows no call."""
_GIVEN = frozenset({"args", "budget", "console", "JSON", "Math", "Object", "Promise"})
"""These names are sure to be defined, as are the library's functions."""


class DroppedCodeError(Exception):
    """The IR lacks some of the script, so only its tokens say what it is."""


class Spelling(NamedTuple):
    """What the IR drops, as it is written at a position."""

    number: Callable[[int], str]
    head: Callable[[int], str]
    """A function's name and parameters."""


class Walk(Control, ABC):
    def __init__(self, graph: Graph, library: Library, spelling: Spelling) -> None:
        super().__init__(graph)
        self.calls = Calls(graph, library)
        self.copies_values = library.copies_values
        self._spelling = spelling
        self._variables: dict[Hashable, Point] = {}
        self._early: dict[ir.Var, list[tuple[Routine | None, Point, Point]]] = {}
        """The reads of variables that are yet to be declared, each with its function and risks."""
        self._declared: set[ir.Var] = set()
        self.assigned: set[Hashable] = set()
        self.helpers: set[ir.Var] = set()
        """The variables that are declared with a function."""
        self.result = graph.point(None)
        """What the script returns."""
        self._handlers: dict[type, Callable[[Any], Point]] = {
            ir.Const: self._const,
            ir.Name: self._name,
            ir.Free: self._name,
            ir.This: self._name,
            ir.Let: self._let,
            ir.Assign: self.assign,
            ir.Block: self._block,
            ir.If: self._if,
            ir.Loop: self._loop,
            ir.ForEach: self._for_each,
            ir.Try: self._try,
            ir.Jump: self._jump,
            ir.Landing: self._landing,
            ir.Lambda: self._lambda,
            ir.Logical: self._logical,
            ir.Op: self.op,
            ir.ListOf: self._list,
            ir.MapOf: self._map,
            ir.Template: self._template,
            ir.Access: self.access,
            ir.Call: self.call,
            ir.Choice: self._choice,
        }

    @abstractmethod
    def assign(self, node: ir.Assign) -> Point: ...

    @abstractmethod
    def op(self, node: ir.Op) -> Point: ...

    @abstractmethod
    def access(self, node: ir.Access) -> Point: ...

    @abstractmethod
    def call(self, node: ir.Call) -> Point: ...

    @abstractmethod
    def hands_back(self, node: ir.Node, value: Point) -> None: ...

    def program(self, program: ir.Program) -> None:
        defined = []
        for (name, _), overloads in program.functions.items():
            for this_type, function in overloads:
                routine = Routine(self.graph)
                self.calls.named.setdefault(name, []).append(routine)
                defined.append((f"fn {this_type} {len(function.params)}", function, routine))
        for label, function, routine in defined:
            with self.inside(label, function.pos, is_line=True):
                self.name_function(function.name)
                self._function(function, routine)
        self.graph.flow(self.body(ir.Block(program.body, [], 0), ""), self.result)
        self.calls.finish()

    def name_function(self, name: str) -> None:
        """Give the current piece a function's name.

        The spelling counts unless only the script has a function of that name.
        """
        if name in self.calls.named and name not in self.calls.library.functions:
            self.piece.name = name
        else:
            self.piece.label += f" {name}"

    def value(self, node: ir.Node, role: object = "", is_line: bool = False) -> Point:
        """Walk a node in a piece of its own, and give its value.

        `role` says what the node is to its parent.
        """
        if type(node) not in self._handlers:
            raise DroppedCodeError
        outer = self.piece
        self.inside(f"{role}:{type(node).__name__}", node.pos, is_line).piece.node = node
        value = self._handlers[type(node)](node)
        self.piece = outer
        return value

    def body(self, node: ir.Node, role: object) -> Point:
        """Statements, which are the same with braces or without."""
        if not isinstance(node, ir.Block):
            return self.value(node, role, is_line=True)
        last = self.graph.point(self.owner)
        for statement in node.body:
            last = self.body(statement, role)
        return last

    def same(self, source: Point) -> Point:
        point = self.point()
        self.graph.flow(source, point)
        return point

    def variable(self, node: ir.Name | ir.Free | ir.This) -> Point:
        """All that it ever holds. The current piece is taken to name it."""
        if isinstance(node, ir.Name):
            return self.declared(node.var)
        if isinstance(node, ir.This):
            return self.owner.this if self.owner else self.graph.everything
        self.piece.label += f" {node.name}"
        if node.name not in self._variables:
            self._variables[node.name] = point = self.graph.point(None)
            if self.calls.knows(node.name) or node.name[:1].isupper() or node.name == "console":
                self.graph.put(point, self.calls.global_named(node.name))
            else:
                self.graph.put(point, self.graph.tree())
            if self.copies_values:
                # A function may read a constant or a variable of whichever scope it runs in.
                point.data.append(self.graph.everything)
        return self._variables[node.name]

    def declared(self, var: ir.Var) -> Point:
        self.piece.name = var
        if var not in self._variables:
            self._variables[var] = self.graph.point(None if var.shared else self.owner)
            if var.hides in self._variables:
                self.graph.flow(self._variables[var.hides], self._variables[var])
        return self._variables[var]

    def bind(self, var: ir.Var, role: object, value: Point) -> None:
        self._declared.add(var)
        with self.inside(f"{role}:Var", self.piece.pos):
            self.graph.flow(self.same(value), self.declared(var))

    def _const(self, node: ir.Const) -> Point:
        value, point = node.value, self.point()
        if isinstance(value, str):
            self.piece.text, self.piece.arms = value, self.arms
        elif isinstance(value, Func) and self.copies_values and isinstance(value.target, str):
            self.name_function(value.target)
            self.graph.put(point, self.calls.global_named(value.target))
        elif isinstance(value, Func) and value.bound:
            self.piece.label += f" {value.bound!a}"  # A pattern, with its text.
            if {"g", "y"} & set(str(value.bound[0]).rpartition("/")[2]):
                self.graph.put(point, Pattern(self.graph, point))
        elif isinstance(value, Unknown) and value.kinds == ANY:
            point.data.append(self.graph.everything)
        elif isinstance(value, Func) or (isinstance(value, Unknown) and value.kinds & (FUNC | STR)):
            raise DroppedCodeError
        elif isinstance(value, Unknown):
            # A number, of which the IR keeps too little.
            self.piece.label += f" {self._spelling.number(node.pos)!a}"
        else:
            self.piece.label += f" {value!a}"
        return point

    def _name(self, node: ir.Name | ir.Free | ir.This) -> Point:
        value = self.same(self.variable(node))
        self.check_defined(node)
        return value

    def is_builtin(self, node: ir.Node) -> bool:
        return isinstance(node, ir.Free) and (node.name in _GIVEN or self.calls.knows(node.name))

    def check_defined(self, node: ir.Node) -> None:
        if isinstance(node, ir.Free) and not self.is_builtin(node):
            self.may_fail()
        elif isinstance(node, ir.Name) and node.var not in self._declared:
            read = self.owner, self.risks, self.point(self.guard)
            self._early.setdefault(node.var, []).append(read)

    def _let(self, node: ir.Let) -> Point:
        # Whether it is run is of no account, for the variable cannot be read if it is not.
        if not (isinstance(node.value, ir.Const) and node.value.value is BOTTOM):
            variable = self.declared(node.var)
            self.piece.label += " const" if node.var.constant and self.copies_values else ""
            self.graph.flow(self.same(self.value(node.value)), variable)
            self._declared.add(node.var)
            if isinstance(node.value, ir.Lambda):
                self.helpers.add(node.var)
            for owner, risks, read in self._early.pop(node.var, ()):
                if owner is self.owner:
                    risks.data.append(read)
        return self.point()

    def _block(self, node: ir.Block) -> Point:
        return self.same(self.body(node, ""))

    def _if(self, node: ir.If) -> Point:
        result, missed = self.point(), self.point()
        for index, (test, body) in enumerate(node.arms):
            with self.branch(missed):
                missed = self.point(missed, self.value(test, f"if {index}", is_line=index > 0))
            with self.arm("then", missed):
                self.graph.flow(self.body(body, f"then {index}"), result)
        if node.otherwise:
            with self.arm("else", missed):
                self.graph.flow(self.body(node.otherwise, "else"), result)
        return self.tested(result, missed)

    def _logical(self, node: ir.Logical) -> Point:
        self.piece.label += node.op
        left = self.value(node.left, "left")
        result = self.same(left)
        with self.arm(node.op, left):
            self.graph.flow(self.value(node.right, "right"), result)
        return result

    def _choice(self, node: ir.Choice) -> Point:
        return self.same(self.graph.either(self.owner, *map(self.value, node.options)))

    def _loop(self, node: ir.Loop) -> Point:
        with self.loop() as guard:
            if node.test:
                self.tested(guard, self.value(node.test, "while"))
            self.body(node.body, "do")
        return self._loop_value(guard)

    def _for_each(self, node: ir.ForEach) -> Point:
        source = self.value(node.source, "in")
        self.bind(node.var, "item", self.graph.read(source, Slot.ANY))
        if node.counter:
            self.bind(node.counter, "index", self.graph.shape(source))
        self.may_fail(source)
        with self.loop(self.graph.shape(source)) as guard:
            self.body(node.body, "do")
        return self._loop_value(guard)

    def _loop_value(self, guard: Point) -> Point:
        """A loop's value, which is what a `break` gives."""
        result = self.point(guard)
        self.graph.flow(self._broken(), result)
        return result

    def _broken(self) -> Point:
        return self._variables.setdefault(ir.Jump, self.graph.point(None))

    def _try(self, node: ir.Try) -> Point:
        # An error skips the rest of the body, and the run goes on.
        with self.watching() as failure, self.branch() as guard:
            guard.data.append(failure)
            self.tried.add(guard)
            result = self.same(self.body(node.body, "try"))
            failure.data += [self.exits[LEAVES]] if LEAVES in self.exits else []
        with self.branch() as guard:
            guard.data.append(failure)
            self.tried.add(guard)
            if node.var:
                self.bind(
                    node.var, "error", self.graph.either(self.owner, self.calls.thrown, guard)
                )
            self.graph.flow(self.body(node.handler, "catch"), result)
        return result

    def _jump(self, node: ir.Jump) -> Point:
        kind = node.kind
        self.piece.label += str(kind)
        value = self.same(self.value(node.value)) if node.value else self.point()
        cause = self.runs()
        value.data.append(cause)
        if kind is ir.RETURN:
            self.graph.flow(value, self.owner.result if self.owner else self.result)
            if node.value:
                self.hands_back(node.value, value)
        elif kind is ir.THROW:
            self.graph.flow(value, self.calls.thrown)
        elif kind is ir.BREAK and node.value:
            self.graph.flow(value, self._broken())
        self.leave(LEAVES if kind is ir.END else kind, cause)
        return self.point()

    def _landing(self, node: ir.Landing) -> Point:
        self.piece.label += str(node.kinds)
        with self.branch():
            self.body(node.body, "")
            for kind in node.kinds:
                self.exits.pop(kind, None)
        return self.point()

    def _lambda(self, node: ir.Lambda) -> Point:
        routine, point = Routine(self.graph), self.point()
        function = node.function
        routine.is_async, routine.written_at = function.is_async, node.pos
        self.piece.label += f" {function.is_async} {function.is_generator}"
        self._function(function, routine)
        self.graph.put(point, routine)
        return point

    def _function(self, function: ir.Function, routine: Routine) -> None:
        params = list(function.params)
        with self.function(routine):
            self.calls.joins[routine] = self.joins
            if not self.copies_values:
                self.bind(params.pop(0), "this", routine.this)
            if function.variadic:
                routine.rest, rest = self.graph.point(routine), Thing(self.graph)
                self.graph.store(rest, Slot.ITEM, routine.rest, self.point(routine.entry))
                self.bind(params.pop(), f"from {len(params)}", self.graph.holding(routine, rest))
            for index, param in enumerate(params):
                routine.params.append(self.graph.point(routine))
                self.bind(param, index, routine.params[-1])
            result = self.same(self.body(function.body, "body"))
            self.graph.flow(result, routine.result)
            self.hands_back(_last(function.body), result)

    def _list(self, node: ir.ListOf) -> Point:
        thing = Thing(self.graph)
        for item in node.items:
            # A hole has no position, and some methods pass it over.
            is_hole = isinstance(item, ir.Const) and item.value is UNDEFINED and not item.pos
            with self.inside("hole" if is_hole else "item", item.pos or node.pos, is_line=True):
                if isinstance(item, ir.Op) and item.op == "...":
                    self.spread(thing, item)
                else:
                    self.graph.store(thing, Slot.ITEM, self.value(item), self.point())
        return self.same(self.graph.holding(self.owner, thing))

    def spread(self, thing: Thing, node: ir.Op) -> None:
        self.piece.label += "..."
        source = self.value(node.args[0])
        self.may_fail(source)
        self.graph.take_over(thing, source, self.point())

    def _map(self, node: ir.MapOf) -> Point:
        thing = Thing(self.graph, record=True)
        for key, value in node.fields.items():
            with self.inside(f"key {key!a}", value.pos, is_line=True):
                self.entry(thing, key, self.value(value), self.point())
        return self.same(self.graph.holding(self.owner, thing))

    def entry(self, thing: Thing, key: Key, value: Point, cause: Point) -> None:
        if key == "__proto__":
            self.graph.take_over(thing, value, cause)
        self.graph.store(thing, key, value, cause)
        self.may_be_called(key, value)

    def may_be_called(self, key: Key, value: Point) -> None:
        def arrive(thing: Thing) -> None:
            if isinstance(thing, Routine):
                for point in (thing.entry, thing.this, *thing.params):
                    point.data.append(self.graph.everything)

        if not self.copies_values and key in _IMPLICIT:
            self.graph.watch(value, arrive)

    def _template(self, node: ir.Template) -> Point:
        return self.point(*(self.whole(part, self.value(part, "part")) for part in node.parts))

    def whole(self, node: ir.Node, value: Point) -> Point:
        """A node's value, and all that it holds. Most of a script is text, which holds nothing."""
        is_literal = isinstance(node, ir.Const) and isinstance(node.value, str)
        return value if is_literal or isinstance(node, ir.Template) else self.graph.deep(value)


def _last(node: ir.Node) -> ir.Node:
    """The node that gives a body its value. A final `return` is only that."""
    while isinstance(node, ir.Block) and node.body:
        node = node.body[-1]
    return node
