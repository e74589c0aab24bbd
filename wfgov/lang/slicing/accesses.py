"""Builds the graph of a script from its IR: assignments, fields and calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import NamedTuple

from wfgov.lang import ir
from wfgov.lang.slicing.calls import Site
from wfgov.lang.slicing.classes import Class
from wfgov.lang.slicing.control import LEAVES
from wfgov.lang.slicing.graph import Key, Piece, Point, Slot
from wfgov.lang.slicing.walk import DroppedCodeError, Walk

_SIZES = frozenset({"length", "size", "len", "is_empty"})
_JUST_AFTER = 1e-7
_TAKE_NAMES = frozenset(
    "Fn all dedup drain filter index_of map reduce reduce_rev retain some sort".split()
)
"""Rhai's functions that take a text for the name of a function."""


class Place(NamedTuple):
    """A value, and what gives a new one to the variable or the field that it came from."""

    value: Point
    replace: Callable[[Point], None] | None


class Accesses(Walk):
    def _count(self, args: Sequence[ir.Node], name: str | None = None) -> None:
        """Add to the label how many arguments a call has, and which are spread.

        That counts even if no value does.
        """
        if name not in self.calls.library.uncounted:
            self.piece.label += f" ({''.join('*' if is_spread(x) else '_' for x in args)})"

    def _key(self, node: ir.Node) -> tuple[Key, Point]:
        """The key, and the code that gives it."""
        if isinstance(node, ir.Const) and isinstance(node.value, str):
            self.piece.label += f" {node.value!a}"
            return Slot.ANY if node.value.isdigit() else node.value, self.point()
        is_index = isinstance(node, ir.Const) and isinstance(node.value, int)
        key = self.tested(self.point(), self.graph.deep(self.value(node, "key")))
        return Slot.ITEM if is_index else Slot.ANY, key

    def assign(self, node: ir.Assign) -> Point:
        self.piece.label += str(node.op)
        old, replace = self._place(node.target, "target")
        if replace is None:
            raise DroppedCodeError
        if isinstance(node.target, ir.Name) and node.target.var.constant:
            self.piece.label += " const"
            self.may_fail()
        if node.op in ("&&", "||", "??"):
            with self.branch(old):
                value = self.value(node.value, "value")
                replace(self.same(self.graph.either(self.owner, value, self.effect())))
            return self.same(self.graph.either(self.owner, old, value))
        value = self.value(node.value, "value")
        if node.op and self.copies_values:
            # `+=` may add an item to a list, or the items of another.
            added, cause = self.same(value), self.effect()
            self.graph.write(old, Slot.ITEM, added, cause)
            self.graph.watch(old, lambda thing: self.graph.take_over(thing, added, cause))
            value = self.point(old, self.graph.deep(value) if is_text(node.value) else value)
            value.later = lambda: [] if old.objects else [self.graph.deep(added)]
        elif node.op:
            value = self.point(self.graph.deep(old), self.graph.deep(value))
        replace(self.same(value))
        self.has_acted()
        return self.same(value)

    def _place(self, node: ir.Node, role: object) -> Place:
        if isinstance(node, ir.Access):
            with self.inside(f"{role}:Access", node.pos):
                self.piece.node = node
                return self._chain(node)
        if isinstance(node, ir.Choice):
            places = [self._place(option, role) for option in node.options]
            value = self.graph.either(self.owner, *(place.value for place in places))
            return Place(value, partial(_replace_all, places))
        if not isinstance(node, ir.Name | ir.Free | ir.This):
            return Place(self.value(node, role), None)
        with self.inside(f"{role}:{type(node).__name__}", node.pos):
            variable, cause, owner = self.variable(node), self._cause(), self.owner
            value = self.same(variable)
            self.check_defined(node)
        if isinstance(node, ir.This) and owner:
            owner.changes_this = True

        def replace(new: Point) -> None:
            self.assigned.add(variable)
            self.graph.flow(new, variable)
            variable.data.append(cause())

        return Place(value, replace)

    def _cause(self) -> Callable[[], Point]:
        """What decides a change here, for a call that may turn out to make one."""
        point = partial(self.graph.point, self.owner, piece=self.piece)
        return partial(point, self.guard, *self.exits.values(), self.waits)

    def access(self, node: ir.Access) -> Point:
        return self._chain(node).value

    def _chain(self, node: ir.Access) -> Place:
        skips = any(link.optional for link in node.links)
        outer = self.guard
        with self.watching() as before, self.branch() if skips else nullcontext():
            place, holder, name = self._place(node.root, "root"), None, None
            for index, link in enumerate(node.links):
                if link.optional:
                    self.guard = self.tested(self.point(self.guard), place.value)
                label = f"{type(link).__name__}{'?' * link.optional}"
                with self.inside(label, self.piece.pos):
                    if isinstance(link, ir.Member):
                        holder, (place, name, chosen) = place.value, self._member(place.value, link)
                        if not link.optional:
                            self._may_be_null(None if index else node.root, holder, chosen)
                        continue
                    self._count(link.args, _called(node, index))
                    if isinstance(link, ir.Apply):
                        self._may_be_no_function(node.root, index, place.value)
                    if isinstance(link, ir.Method):
                        result = self._method(place, link)
                    elif holder:
                        result = self._apply(place.value, link, before, (holder, name, chosen))
                    else:
                        result = self._apply(place.value, link, before, None)
                    place, holder, name = Place(result, None), None, None
        self.guard = outer
        return place

    def _may_be_null(self, node: ir.Node | None, holder: Point, chosen: Point) -> None:
        """Note that reading a field may fail, as the holder may be null.

        In Rhai it may fail for other reasons too, such as an index.
        """
        if self.copies_values or not isinstance(node, ir.Name | ir.Free):
            self.may_fail(holder, chosen)
            return
        name = node.var if isinstance(node, ir.Name) else node.name
        if self.is_builtin(node) and name != "args":
            return
        variable, read = holder.data[0], self.point(self.guard, holder, chosen)
        if name not in self.not_null:
            self.needs_object(name, variable)
        # If the variable may have changed since, each read counts.
        again = self.graph.point(self.owner)
        again.later = lambda: [read] if variable in self.assigned else []
        self.risks.data.append(again)

    def _may_be_no_function(self, root: ir.Node, index: int, callee: Point) -> None:
        """Note that the link at this index may fail, as what it calls may be no function."""
        if isinstance(root, ir.Free) and self.is_builtin(root) and root.name != "args":
            return
        if index or not isinstance(root, ir.Name):
            self.may_fail(callee)
            return
        var, variable, call = root.var, callee.data[0], self.point(self.guard, callee)
        point = self.graph.point(self.owner)
        point.later = lambda: (
            [] if var in self.helpers and variable not in self.assigned else [call]
        )
        self.risks.data.append(point)

    def _unless_frozen(self, holder: Point) -> Point:
        """Whether a change of it fails."""
        point, frozen = self.graph.point(self.owner), self.calls.frozen
        change = self.point(self.guard, holder)

        def causes() -> list[Point]:
            found = [cause for thing in holder.objects for cause in frozen.get(thing, ())]
            return [change, *found] if found else []

        point.later = causes
        return point

    def _member(self, holder: Point, link: ir.Member) -> tuple[Place, Key, Point]:
        graph, (key, chosen) = self.graph, self._key(link.key)
        self.piece.label += "." * (link.dotted and self.copies_values)
        value = self.same(graph.read(holder, key))
        value.data.append(chosen)
        if key in _SIZES:
            value.data.append(graph.shape(holder))
        if key in _SIZES or not isinstance(key, str):
            value.tests.append(holder)  # It may be a text, whose wording then counts.
        if self.copies_values and not isinstance(key, str):
            self.may_fail(self._of_length(holder))
        if not self.copies_values and (key in ("name", "length") or key is Slot.ANY):
            value.data.append(self._heads(holder))
        cause = self._cause()

        def replace(new: Point) -> None:
            made = cause()
            made.data.append(chosen)
            graph.write(holder, Slot.ANY if key == "__proto__" else key, new, made)
            if key in ("length", "__proto__"):
                graph.watch(holder, lambda thing: graph.take_over(thing, new, made))
            self.may_be_called(key, new)
            self.risks.data.append(self._unless_frozen(holder))

        return Place(value, replace), key, chosen

    def _of_length(self, holder: Point) -> Point:
        point = self.point()
        point.tests.append(self.graph.shape(holder))
        return point

    def _heads(self, holder: Point) -> Point:
        """The names and parameters, as written, of the functions that a value may be."""
        point, parent = self.graph.point(self.owner), self.piece

        def heads() -> list[Point]:
            # A class has the length of its constructor.
            builders = (x.builders.objects for x in holder.objects if isinstance(x, Class))
            things = chain(holder.objects, *builders)
            places = sorted(x.written_at for x in things if x.written_at is not None)
            if not places:
                return []
            label = ascii([self._spelling.head(pos) for pos in places])
            piece = Piece(parent, parent.order + _JUST_AFTER, label, parent.pos)
            return [self.graph.point(None, piece=piece)]

        point.later = heads
        return point

    def _arguments(self, nodes: Sequence[ir.Node]) -> tuple[list[Point], Point | None]:
        args, more = [], None
        for index, node in enumerate(nodes):
            value = self.value(node, index)
            if isinstance(node, ir.Op) and node.op == "...":
                value = self.graph.read(value, Slot.ANY)
                if more is None:
                    more = self.point()
                self.guard = self.point(self.guard, self.graph.shape(value.data[0]))
            if more:
                self.graph.flow(value, more)
            else:
                args.append(value)
        return args, more

    def _site(self, pos: int, args: list[Point], more: Point | None = None) -> Site:
        exits, risks = self.graph.point(self.owner), self.graph.point(self.owner)
        self.risks.data.append(risks)
        site = Site(pos, self.owner, self.effect(), self.point(), exits, risks, args, more)
        if not self.copies_values:
            site.joins = self.graph.point(self.owner)
        return site

    def _after(self, site: Site) -> Point:
        if site.joins:
            self.join(site.joins)
        self.leave(LEAVES, site.exits)
        return site.result

    def _apply(
        self,
        function: Point,
        link: ir.Apply,
        before: Point,
        method: tuple[Point, Key | None, Point] | None,
    ) -> Point:
        """Call a value, and give the result.

        For a method, `method` has its holder, its name, and the code that gives the name.
        """
        site = self._site(link.pos, *self._arguments(link.args))
        site.before, model = before, None
        if method:
            site.this, name, chosen = method
            site.runs.data.append(chosen)
            site.result.data.append(chosen)
            model = self.calls.library.methods.get(name) if isinstance(name, str) else None
            if model:
                # The holder may have no such method.
                self.may_fail(site.this, chosen, self._unless_frozen(site.this))
        if model:
            self.calls.built_in(dataclasses.replace(site, called=set()), str(name), model)
        self.calls.call(site, function, sure=model is None)
        return self._after(site)

    def _method(self, receiver: Place, link: ir.Method) -> Point:
        self.name_function(link.name)
        site = self._site(link.pos, self._callbacks(link.name, link.args))
        site.this, site.replace = receiver.value, self._changing(receiver)
        with self.inside(f"held {link.name}", link.pos):
            held = self.same(self.graph.read(receiver.value, link.name))
        if self.calls.knows(link.name):
            self.calls.by_name(dataclasses.replace(site, called=set()), link.name)
        self.calls.call(site, held, sure=not self.calls.knows(link.name))
        return self._after(site)

    def call(self, node: ir.Call) -> Point:
        if node.scope is not None:
            raise DroppedCodeError
        self.name_function(node.name)
        self._count(node.args, node.name)
        first = [self._place(arg, "first") for arg in node.args[:1]]
        others = self._callbacks(node.name, node.args[1:])
        if node.name == "Fn":
            self._as_name(node.args[0], first[0].value)
        site = self._site(node.pos, [*(place.value for place in first), *others])
        site.is_literal = all(is_text(x) or isinstance(x, ir.MapOf) for x in node.args)
        if first and node.name not in self.calls.named:
            site.replace = self._changing(first[0])
        self.calls.by_name(site, node.name)
        return self._after(site)

    def _changing(self, place: Place) -> Callable[[Point], None] | None:
        """Lets a call change its subject, and keeps the call in the slice when it does."""
        replace, cause = place.replace, self._cause()

        def change(new: Point) -> None:
            assert replace
            made = cause()
            self.graph.flow(new, made)
            replace(made)

        return change if replace else None

    def _callbacks(self, name: str, nodes: Sequence[ir.Node]) -> list[Point]:
        args = [self.value(node, index) for index, node in enumerate(nodes)]
        if name in _TAKE_NAMES and args:
            self._as_name(nodes[0], args[0])
        return args

    def _as_name(self, node: ir.Node, value: Point) -> None:
        """Let a value stand for the functions that it may name as a text.

        If the text is not fixed, every name in the script is more than a name.
        """
        if isinstance(node, ir.Lambda) or (isinstance(node, ir.Const) and not is_text(node)):
            return
        names = [str(node.value)] if isinstance(node, ir.Const) else list(self.calls.named)
        for name in filter(self.calls.knows, names):
            self.graph.put(value, self.calls.global_named(name))
            with self.inside(f"names {name}", node.pos):
                self.name_function(name)
                value.data.append(self.point())


def is_spread(node: ir.Node) -> bool:
    return isinstance(node, ir.Op) and node.op == "..."


def _called(node: ir.Access, index: int) -> str | None:
    """The name of the function that a link calls, or `console` for any of its methods."""
    link = node.links[index]
    if isinstance(link, ir.Method):
        return link.name
    name = node.root.name if isinstance(node.root, ir.Free) else None
    return name if index == 0 or name == "console" else None


def _replace_all(places: list[Place], new: Point) -> None:
    for place in places:
        if place.replace:
            place.replace(new)


def is_text(node: ir.Node) -> bool:
    if isinstance(node, ir.Op) and node.op == "+":
        return any(map(is_text, reversed(node.args)))
    return isinstance(node, ir.Template) or (
        isinstance(node, ir.Const) and isinstance(node.value, str)
    )
