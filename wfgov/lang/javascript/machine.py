"""What JavaScript's expressions mean. Objects and arrays are references."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import TypeGuard

from wfgov.lang import ir
from wfgov.lang.conditions import fork_on, narrow
from wfgov.lang.containers import concatenated, item, joined_texts, merged, pushed, with_field
from wfgov.lang.interpreter import Outcome, Outside
from wfgov.lang.javascript import builtins, operators, standard
from wfgov.lang.javascript.foreign import ESCAPED, Note
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.heap import Shared
from wfgov.lang.javascript.lists import argument, sliced
from wfgov.lang.javascript.methods import MethodCall
from wfgov.lang.javascript.narrowing import Narrowing
from wfgov.lang.javascript.objects import many, spelt
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.state import ANY_CHANGE, Span, State, merge
from wfgov.lang.values import (
    ABSENT,
    ANY,
    BOTTOM,
    EITHER,
    EMPTY,
    INF,
    NIL,
    NUMBER,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Map,
    Shape,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    numbers,
    only,
    opaque,
    union,
)
from wfgov.support.budget import CutShortError, TooComplexError

_MAX_RUNS, _HASTY_RUNS = 15, 3
_OTHER_GLOBAL = opaque("an unknown global")


def analyse(
    program: ir.Program, outside: Callable[[], Outside], steps: int, inputs: dict[str, Value]
) -> Outcome:
    """Analyse a script until what its tasks share has settled. Raises TooComplexError."""
    shared, for_last_run = Shared(), steps * 3 // 4
    script = ir.Op(Form.SCRIPT, tuple(program.body), 0)
    for number in range(_MAX_RUNS):
        machine = JavaScriptMachine(program, outside(), steps, shared, inputs)
        machine.hasty = number < _HASTY_RUNS
        with suppress(CutShortError):
            outcome = machine.execute([script])
            if not machine.stale:
                return outcome
        steps = machine.budget.left
        # Real scripts settle within a twentieth of the budget, and one that does not takes long.
        if steps < for_last_run:
            break
    raise TooComplexError("its tasks share too much that changes")


def _global(name: str) -> Value:
    value = standard.CONSTANTS.get(name) or Func(name)
    return join(value, UNDEFINED) if name in standard.OPTIONAL else value


def _is_spread(node: ir.Node) -> TypeGuard[ir.Op]:
    return type(node) is ir.Op and node.op is Form.SPREAD


def _outcomes(op: str, left: Value) -> tuple[Value, Value]:
    """What a logical operator gives without its right side, and for what it goes on."""
    true, false = (only(left, ANY & ~NIL), only(left, NIL)) if op == "??" else operators.truth(left)
    return (operators.falsy(left), true) if op == "&&" else (true, false)


class JavaScriptMachine(Narrowing):
    spelt_null = "null"
    _last_apply: ir.Method | ir.Apply | None = None

    def __init__(
        self,
        program: ir.Program,
        outside: Outside,
        steps: int,
        shared: Shared,
        inputs: dict[str, Value],
    ) -> None:
        super().__init__(program, outside, steps, shared)
        self.unroll_steps = 6000
        self.provided = {name: _global(name) for name in standard.GLOBALS}
        for name, value in inputs.items():
            if isinstance(value, Map):
                value = many(self.allocate(Shape.OBJECT, name, value))
            self.provided[name] = value
        others = join(_OTHER_GLOBAL, ABSENT)
        self.global_object = self.allocate(Shape.OBJECT, -1, Map(self.provided, others, None))
        # The global object's fields are this very dict.
        self.provided["globalThis"] = self.global_object
        self.refined = {}
        self.forms = {
            Form.AWAIT: self._await,
            Form.CLASS: self._class,
            Form.DELETE: self._delete,
            Form.FINALLY: self._finally,
            Form.NEW: self._new,
            Form.OBJECT: lambda node: self.assembled(self._entries(node), node.pos),
            Form.POSTFIX: lambda node: self._update(node.args[0], postfix=True),
            Form.SCRIPT: self._script,
            Form.SUPER_CALL: self._super_call,
            Form.TAIL: lambda node: self._awaiting(node.args[0], self.awaited),
        }

    def close(self) -> None:
        super().close()
        del self.forms

    def run(self, node: ir.Node) -> Value:
        if type(node) is ir.Const:
            return node.value
        if type(node) is ir.Name:
            address = self.frame.slots.get(node.var)
            value = self.load(address) if type(address) is Cell else self.env.get(address, BOTTOM)
            return UNDEFINED if value is BOTTOM else value
        self.budget.left -= 1
        return self._handlers[type(node)](node)

    def _script(self, node: ir.Op) -> Value:
        ends = [self.attempt(self.state, partial(self.run, x)) for x in node.args]
        self.run_pool()
        self.note_holes()
        return join_all(value for value, _ in ends)

    def built_in(self, name: str, this: Value, args: Array, pos: int) -> Value | None:
        return builtins.call(self, name, this, args, pos)

    def free(self, node: ir.Free) -> Value:
        if self.outside.knows(node.name):
            self.reached.add(node.pos)
        value = self.member(self.global_object, node.name)
        if node.name in self.provided:
            return value
        named = (
            x._replace(why=f"the unknown global `{node.name}`")
            if isinstance(x, Unknown) and x.why == _OTHER_GLOBAL.why
            else x
            for x in atoms(value)
        )
        return join_all(named)

    def this(self, node: ir.This) -> Value:
        return join(self.global_object, UNDEFINED)

    def call(self, node: ir.Call) -> Value:
        raise AssertionError("JavaScript calls values, not names")

    def nth(self, source: Value, index: Value) -> Value:
        return item(self.items(source, 0), *numbers(index))

    def _spread(self, nodes: list[ir.Node] | tuple[ir.Node, ...]) -> Array:
        for node in nodes:
            if type(node) is ir.Op and node.op is Form.SPREAD:
                break
        else:
            return array_of(tuple([self.run(node) for node in nodes]))
        array = EMPTY
        for node in nodes:
            if _is_spread(node):
                source = node.args[0]
                array = concatenated(array, self.iterated(source, self.run(source), node.pos))
            else:
                array = pushed(array, self.run(node))
        return array

    def list_of(self, node: ir.ListOf) -> Value:
        self.budget.spend(len(node.items) >> 2)
        return self.new_array(self._spread(node.items), node.pos)

    def map_of(self, node: ir.MapOf) -> Value:
        self.budget.spend(len(node.fields) >> 2)
        return self.new_object(
            Map({k: self.run(x) for k, x in node.fields.items()}, ABSENT, None), node.pos
        )

    def _entries(self, node: ir.Node) -> Map:
        assert isinstance(node, ir.Op)
        map_ = Map({}, ABSENT, None)
        for entry in node.args:
            assert isinstance(entry, ir.Op)
            first, *value = map(self.run, entry.args)
            if value:
                self.check_key(first, entry.pos)
                map_ = with_field(map_, spelt(first), value[0])
            else:
                map_ = merged(map_, self.fields(first))
        return map_

    def _class(self, node: ir.Op) -> Value:
        *parts, methods, statics = node.args
        values = [*map(self.run, parts)]
        return self.new_class(values, self._entries(methods), self._entries(statics), node.pos)

    def _new(self, node: ir.Op) -> Value:
        return self.construct(self.run(node.args[0]), self._spread(node.args[1:]), node.pos)

    def _super_call(self, node: ir.Op) -> Value:
        class_, this = map(self.run, node.args[:2])
        return self.super_call(class_, this, self._spread(node.args[2:]), node.pos)

    def op(self, node: ir.Op) -> Value:
        form = self.forms.get(node.op)
        return form(node) if form else super().op(node)

    def operate(self, op: str, args: list[Value], pos: int) -> Value:
        first, *rest = args
        if op == "+" and rest:
            for index, value in enumerate(rest):
                if kinds(first) == STR:
                    return joined_texts([first, *rest[index:]], "null")
                first = operators.add(first, value)
            return first
        if isinstance(op, Form):
            return self._form(op, args, pos)
        if not rest:
            return operators.arithmetic("^" if op == "~" else op, 0, first)
        return operators.arithmetic(op, first, rest[0])

    def _form(self, form: Form, args: list[Value], pos: int) -> Value:
        first, *rest = args
        match form:
            case Form.UNREADABLE:
                raise TooComplexError(str(first))
            case Form.TYPE_OF:
                return operators.type_of(first)
            case Form.VOID:
                return UNDEFINED
            case Form.CAUGHT:
                return self.caught(first)
            case Form.IN | Form.INSTANCE_OF:
                return EITHER
            case Form.LOOSELY_EQUAL:
                return operators.loosely_equal(*args)
            case Form.KEYS:
                return self.new_array(self.enumerated(first, pos), pos)
            case Form.STRINGS:
                return many(self.new_array(array_of(tuple(args)), pos))
            case Form.ITEM_AT:
                return argument(self.items(first, pos), int(numbers(rest[0])[0]))
            case Form.ITEMS_FROM:
                return self.new_array(sliced(self.items(first, pos), rest[0], UNDEFINED), pos)
            case Form.FIELDS_BUT:
                map_ = self.fields(first)
                for key in rest:
                    map_ = with_field(map_, spelt(key), ABSENT)
                return self.assembled(map_, pos)
            case Form.INITIALISE:
                return self.apply(rest[0], first, EMPTY, pos)
            case Form.GETTER:
                return Func(Native.GETTER, (), (first,))
            case Form.SUPER_MEMBER:
                if self.may_be_getter(rest[0]):
                    return self.anything("it may read a getter through `super`", pos)
                return self.checked(self.member(self.parent_of(first), rest[0]))
            case Form.ACCESSORS:
                self.note(Note.ACCESSORS, join_all(rest))
                self.escape(first, pos)
                return first
            case Form.ARGUMENTS:
                self.escape(first, pos)
                return ESCAPED
            case Form.YIELD:
                self.escape(first, pos)
                self.may_throw()
                return self.pool()
        raise AssertionError(form)

    def logical(self, node: ir.Logical) -> Value:
        left, right = self.run(node.left), node.right
        if type(right) is ir.Const or (type(right) is ir.ListOf and not right.items):
            # A default changes no state, so the paths need not part.
            kept, passed = _outcomes(node.op, left)
            return kept if passed is BOTTOM else join(kept, self.run(right))
        return self._short_circuit(node.op, node.left, left, partial(self.run, right))

    def _short_circuit(
        self, op: str, node: ir.Node | None, left: Value, right: Callable[[], Value]
    ) -> Value:
        kept, passed = _outcomes(op, left)
        if kept is BOTTOM or passed is BOTTOM:
            return right() if kept is BOTTOM else kept
        stop, go = fork_on(self, True, True)
        if type(node) is ir.Name and passed is not left and (subject := self.subject(node)):
            narrow(self, go, subject, passed)
        return self.meet([(kept, stop), self.attempt(go, right)])

    def assign(self, node: ir.Assign) -> Value:
        return self._update(node, postfix=False)

    def _update(self, node: ir.Node, postfix: bool) -> Value:
        assert isinstance(node, ir.Assign)
        target, pos = node.target, node.pos
        place = self.place(target)
        if type(target) not in (ir.Name, ir.Free, ir.Access):
            return self.run(target)
        container, key = self._owner(target)

        def store(value: Value, growth: Span = ANY_CHANGE) -> Value:
            if place:
                self.write(place, value, growth)
            elif type(target) is not ir.Name:
                self.put(container, key, value, pos, growth=growth)
            return value

        if node.op is None:
            return store(self.run(node.value))
        is_variable = type(target) is ir.Name
        old = self.run(target) if is_variable else self.checked(self.member(container, key))
        if node.op in ("&&", "||", "??"):
            return self._short_circuit(node.op, target, old, lambda: store(self.run(node.value)))
        old_stands = self.inert(node.value)
        amount = self.run(node.value)
        op = node.op[0] if node.op in ("++", "--") else node.op
        new = (
            operators.add(old, amount) if node.op == "+" else operators.arithmetic(op, old, amount)
        )
        growth = ANY_CHANGE
        is_plain = not (kinds(old) | kinds(amount)) & ~NUMBER and old_stands
        if op in ("+", "-") and is_plain:
            lo, hi = numbers(amount)
            growth = (lo, hi) if op == "+" else (-hi, -lo)
        store(new, growth)
        return operators.arithmetic("+", old, 0) if postfix else new

    def _owner(self, target: ir.Node) -> tuple[Value, Value]:
        """The object and the key that an assignment is about."""
        if type(target) is ir.Access and isinstance(last := target.links[-1], ir.Member):
            return self.access(target._replace(links=target.links[:-1])), self.run(last.key)
        return self.global_object, target.name if type(target) is ir.Free else ""

    def _delete(self, node: ir.Op) -> Value:
        target = node.args[0]
        if type(target) is ir.Free:
            self.put(self.global_object, target.name, ABSENT, node.pos)
        elif type(target) is ir.Access and type(last := target.links[-1]) is ir.Member:
            container = self.access(target._replace(links=target.links[:-1]))

            def delete() -> Value:
                self.put(container, self.run(last.key), ABSENT, node.pos)
                return UNDEFINED

            may_skip = any(link.optional for link in target.links)
            self.either([delete, lambda: UNDEFINED] if may_skip else [delete])
        else:
            self.run(target)
        return EITHER

    def access(self, node: ir.Access, awaited: bool = False) -> Value:
        value = self.run(node.root)
        for link in node.links:
            if link.optional:
                skipped: list[State] = []
                end = self.attempt(self.state, partial(self._follow, value, node, awaited, skipped))
                return self.meet([end, (UNDEFINED, merge(skipped))])
        return self._follow(value, node, awaited, [])

    def _follow(self, value: Value, node: ir.Access, awaited: bool, skipped: list[State]) -> Value:
        links, index, end = node.links, 0, len(node.links)
        while index < end:
            link = links[index]
            if link.optional and kinds(value) & NIL:
                skipped.append(self.fork())
                value = only(value, ANY & ~NIL)
                if value is BOTTOM:
                    self.resume(None)
            index += 1
            if not isinstance(link, ir.Member):
                last = awaited and index == end
                args, self._last_apply = self._spread(link.args), link
                value = self.apply(value, UNDEFINED, args, link.pos, last)
                continue
            key, call = self.run(link.key), links[index] if index < end else None
            if type(call) is not ir.Apply:
                is_refined = index == 1 and self.refined
                found = (
                    self.first_member(node.root, value, key)
                    if is_refined
                    else self.member(value, key)
                )
                value = self.checked(found)
                continue
            index += 1
            if call.optional:
                skipped.append(self.fork())
            method = MethodCall(self, value, key, call.pos, awaited and index == end)
            width = self.width(call.args) if key == "slice" else INF
            receiver, value = value, method.run(self._spread(call.args), width)
            if index == 2 and not call.optional and 0 < len(method.able) < len(method.receivers):
                self.survived(node.root, receiver, union(method.able))
        return value

    def literals_in_call(self, pos: int) -> set[Hashable]:
        """The sites of the literals that the call which has just begun is given, however deep.

        Nothing else can hold those objects yet.
        """
        call = self._last_apply
        nodes, sites = [*call.args] if call and call.pos == pos else [], set[Hashable]()
        for node in nodes:  # It grows meanwhile.
            if type(node) is ir.MapOf:
                sites.add((Shape.OBJECT, node.pos, self.frame.context))
                nodes += node.fields.values()
            elif type(node) is ir.ListOf:
                sites.add((Shape.ARRAY, node.pos, self.frame.context))
                nodes += node.items
        return sites

    def _awaiting(self, node: ir.Node, awaited: bool) -> Value:
        awaited = awaited and not self.may_not_wait()
        return self.access(node, awaited) if type(node) is ir.Access else self.run(node)

    def _await(self, node: ir.Op) -> Value:
        return self.checked(self.settled(self._awaiting(node.args[0], True)))

    def _finally(self, node: ir.Op) -> Value:
        body, final = (partial(self.run, part) for part in node.args)
        start = len(self.exits)
        _, end, error, failed = self.catching(body)
        leaving: dict[ir.JumpKind, tuple[Value, State | None]] = {ir.THROW: (error, failed)}
        for kind in dict.fromkeys(x.kind for x in self.exits[start:] if x.kind is not ir.REPORT):
            taken = self.take_exits(start, kind)
            leaving[kind] = (
                join_all(value for value, _ in taken),
                merge(state for _, state in taken),
            )
        for way, (value, state) in leaving.items():
            self.attempt(self.attempt(state, final)[1], partial(self.leave, way, value))
        self.resume(end)
        return final()
