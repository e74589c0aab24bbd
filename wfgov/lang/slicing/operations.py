"""Builds the graph of a script from its IR: operators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from wfgov.lang import ir
from wfgov.lang.slicing import classes
from wfgov.lang.slicing.accesses import Accesses, is_spread, is_text
from wfgov.lang.slicing.control import LEAVES
from wfgov.lang.slicing.graph import Point, Promise, Slot, Thing
from wfgov.lang.slicing.walk import DroppedCodeError
from wfgov.lang.values import NULL, UNDEFINED

_SHALLOW = frozenset({"!", "typeof", "void", "instanceof"})
_EQUALITY = frozenset({"==", "!=", "loosely equal"})
_COMPUTING = _EQUALITY | frozenset("< <= > >= + - * / % ** << >> >>> & | ^ ~ .. ..= case".split())
_STRICT = frozenset({"in", "instanceof", "item at", "items from", "fields but"})
"""These fail for a value of the wrong kind."""
_LOSSY = frozenset({"unreadable", "yield", "accessors", "getter"})
"""The IR does not tell `yield` from `yield*`, or what an accessor is for."""
_PASSING = frozenset({"tail", "caught", "postfix", "arguments"})
_COPYING = frozenset({"...", "items from", "fields but"})
_CHAINING = frozenset({"then", "catch", "finally"})
_FETCHING = frozenset("at get pop shift find findLast reduce reduceRight".split())
"""These methods may give a promise that their subject holds."""


class Operations(Accesses):
    def op(self, node: ir.Op) -> Point:
        op, graph = node.op, self.graph
        self.piece.label += op
        if op in _LOSSY:
            raise DroppedCodeError
        if op == "object":
            return self._object(node)
        if op == "new":
            return self._new(node)
        if op == "delete" and isinstance(node.args[0], ir.Access):
            return self.assign(ir.Assign(node.args[0], None, ir.Const(UNDEFINED, 0), node.pos))
        if op == "finally":
            return self._finally(node)
        roles = ["part"] * len(node.args) if op == "+" else range(len(node.args))
        args = [self.value(arg, role) for arg, role in zip(node.args, roles, strict=True)]
        if op == "await":
            return self._await(node.args[0], args[0])
        if op in ("class", "super call", "initialise") and not any(map(is_spread, node.args)):
            self._count(node.args if op == "super call" else ())
            return self._of_class(op, args, node.pos)
        if op in _STRICT:
            self.may_fail(*args)
        if op in _PASSING:
            return self.same(args[0])
        if op in _SHALLOW or (op in _EQUALITY and any(map(partial(_is_plain, op), node.args))):
            return self.point(*args)
        if op in ("keys", "in"):
            return self.point(*map(graph.shape, args))
        if op == "item at":
            return self.same(graph.either(self.owner, graph.read(args[0], Slot.ANY), args[1]))
        if op == "input":
            return self.same(graph.holding(self.owner, graph.tree(), *args))
        if op in _COPYING:
            thing = Thing(graph)
            graph.take_over(thing, args[0], self.point(*args))
            return self.same(graph.holding(self.owner, thing, args[0]))
        if op in _COMPUTING:
            return self._computed(op, node.args, args)
        return self._unknown(args, node.pos)

    def _finally(self, node: ir.Op) -> Point:
        before = dict(self.exits)
        with self.watching() as failure, self.branch() as guard:
            guard.data.append(failure)
            result = self.body(node.args[0], "try")
        tried = dict(self.exits)
        self.body(node.args[1], "finally")
        # A jump out of the second body cancels any that was leaving the first.
        jumps = [x for kind, x in self.exits.items() if x is not tried.get(kind)]
        for kind, pending in tried.items():
            if pending is not before.get(kind):
                self.leave(kind, self.graph.if_code(pending, jumps))
        return self.same(result)

    def _of_class(self, op: str, args: list[Point], pos: int) -> Point:
        site = self._site(pos, args if op == "class" else args[2:])
        if op == "class":
            classes.new_class(self.calls, site)
        elif op == "super call":
            site.this = args[1]
            self.graph.flow(site.this, site.result)
            classes.build(self.calls, site, args[0])
        else:
            site.this = args[0]
            self.calls.call(site, args[1])
        return self._after(site)

    def _await(self, node: ir.Node, promise: Point) -> Point:
        if _may_be_under_way(node):
            runs = self.runs()
            self.join(self.point(runs, promise))
            self.leave(LEAVES, self.graph.if_thrown(promise, runs))
        elif self.owner:
            self.waits = self.point(self.waits)
        self.waits.is_control = True
        self.risks.data.append(self.graph.rejection(promise))
        return self.same(self.graph.settled(promise))

    def hands_back(self, node: ir.Node, value: Point) -> None:
        """Note that a value is returned. To return an earlier promise is to wait for it."""
        if self.copies_values or not _may_be_under_way(node):
            return
        runs, point = self.runs(), self.graph.point(self.owner)

        def causes() -> list[Point]:
            return [runs, value] if any(isinstance(x, Promise) for x in value.objects) else []

        point.later = causes
        self.joins.data.append(point)
        self.risks.data.append(self.graph.rejection(value))
        self.leave(LEAVES, self.graph.if_thrown(value, runs))

    def _computed(self, op: str, nodes: Sequence[ir.Node], args: list[Point]) -> Point:
        if self.copies_values and op == "+" and not any(map(is_text, nodes)):
            # It may join lists or maps, and then holds what they hold.
            result = self.same(self.graph.either(self.owner, *args))
        else:
            result = self.point(*map(self.whole, nodes, args))
        if self.copies_values and not any(map(is_text, nodes)):
            self.may_fail(result)
        return result

    def _unknown(self, args: list[Point], pos: int) -> Point:
        """An operation with no rule. It may even stop its function, or give it a result."""
        site = self._site(pos, args)
        self.calls.unknown(site)
        if self.owner:
            self.graph.flow(site.result, self.owner.result)
            self.leave(ir.RETURN, self.graph.everything)
        return self._after(site)

    def _object(self, node: ir.Op) -> Point:
        thing = Thing(self.graph, record=True)
        for entry in node.args:
            with self.inside("entry", entry.pos, is_line=True):
                if isinstance(entry, ir.Op) and entry.op == "...":
                    self.spread(thing, entry)
                elif isinstance(entry, ir.Op) and entry.op == ":":
                    key, cause = self._key(entry.args[0])
                    self.entry(thing, key, self.value(entry.args[1], "value"), cause)
                else:
                    whole = self.graph.holding(self.owner, thing)
                    self._unknown([whole, self.value(entry)], entry.pos)
        return self.same(self.graph.holding(self.owner, thing))

    def _new(self, node: ir.Op) -> Point:
        maker = node.args[0]
        self._count(node.args[1:])
        function = self.value(maker, "new")
        site = self._site(node.pos, *self._arguments(node.args[1:]))
        if isinstance(maker, ir.Free):
            self.calls.call(site, function)
        else:
            classes.construct(self.calls, site, function)
        return self._after(site)


def _may_be_under_way(node: ir.Node) -> bool:
    """Whether an `await` of it may wait for tasks that were started by earlier code."""
    if isinstance(node, ir.Op) and node.op == "tail":
        return _may_be_under_way(node.args[0])
    if not isinstance(node, ir.Access):
        return True
    if isinstance(node.root, ir.Free) and node.root.name == "Promise":
        return True
    links = node.links
    while _method_called(links) in _CHAINING:
        links = links[:-2]
    if not links:
        return _may_be_under_way(node.root)
    return not isinstance(links[-1], ir.Apply) or _method_called(links) in _FETCHING


def _method_called(links: Sequence[object]) -> object:
    """The name of the method with whose call the links end, if they do."""
    match links:
        case [*_, ir.Member(key=ir.Const(value=str(name))), ir.Apply()]:
            return name
    return None


def _is_plain(op: str, node: ir.Node) -> bool:
    """Whether a comparison with this looks at nothing inside the other side."""
    return isinstance(node, ir.Const) and (
        op != "loosely equal" or node.value is NULL or node.value is UNDEFINED
    )
