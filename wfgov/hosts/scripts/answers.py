"""An agent's answer in a script's graph: anything that its schema allows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from wfgov.lang.slicing.graph import LEVELS, Graph, Key, Point, Routine, Thing

LIMITS = frozenset(
    "maxItems minItems maximum minimum exclusiveMaximum exclusiveMinimum maxLength minLength "
    "maxProperties minProperties multipleOf uniqueItems enum const pattern".split()
)
"""The words of a schema that limit the size or the values of their own field."""
_IGNORED = frozenset("type required description title default examples format $schema".split())


class _Limits:
    """The code of a schema, sorted by the part of the answer that it limits."""

    def __init__(self, graph: Graph, schema: Point, level: int) -> None:
        self._graph = graph
        self._open: set[frozenset[Thing]] = set()
        self.by_name: dict[str | None, list[Point]] = defaultdict(list)
        """None is for the answer itself."""
        self.names: dict[int, list[str]] = defaultdict(list)
        self.keys: dict[int, list[Point]] = defaultdict(list)
        """By level: what says which fields an object may have."""
        self.objects: dict[int, list[tuple[Point | None, dict[Key, Point]]]] = defaultdict(list)
        """By level: any code that closes an object, and that which declares each field."""
        self.others: list[Point] = []
        """Words with no rule here, such as `anyOf` and `$ref`. They may limit any part."""
        self._read(schema, None, level, schema)

    def _entries(self, holder: Point, seen: set[Thing]) -> Iterator[tuple[Key, Point, Point]]:
        """Each key, its value and the code that puts it there, also through spreads."""
        for thing in [x for x in holder.objects if x not in seen]:
            seen.add(thing)
            self._graph.spend(1 + len(thing.fields))
            yield from ((k, x, x) for k, x in thing.fields.items() if x.data or x.objects)
            for source, cause in thing.sources:
                for key, value, code in self._entries(source, seen):
                    yield key, value, self._graph.point(None, code, source, cause)

    def _read(self, node: Point, name: str | None, level: int, way: Point) -> None:
        graph, level = self._graph, min(level, LEVELS - 1)
        things = frozenset(node.objects)
        if things in self._open:
            self.others.append(way)  # It holds itself, as data that is not known does.
            return
        self._open.add(things)
        entries = list(self._entries(node, set()))
        closed = [code for word, _, code in entries if word == "additionalProperties"]
        declared: dict[Key, Point] = {}
        self.objects[level].append((graph.point(None, way, *closed) if closed else None, declared))
        for word, value, code in entries:
            here = graph.point(None, way, code)
            if word in LIMITS or (word == "items" and not value.objects):
                self.by_name[name] += [here, graph.deep(value)]
            elif word == "items":
                self._read(value, name, level + 1, here)
            elif word == "properties":
                self.keys[level] += [here, graph.shape(value), *closed] if closed else []
                for key, inner, inner_code in self._entries(value, set()):
                    there = graph.point(None, here, inner_code)
                    declared.setdefault(key, graph.point(None)).data.append(there)
                    if isinstance(key, str):
                        self.names[level].append(key)
                        self._read(inner, key, level + 1, there)
                    else:
                        self.others += [there, graph.deep(inner)]
            elif word == "additionalProperties" and not value.objects:
                self.keys[level].append(here)
            elif word not in _IGNORED:
                self.others += [here, graph.deep(value)]
        self._open.remove(things)

    def of_field(self, name: str | None) -> list[Point]:
        return self.by_name.get(name, [])

    def of_named_field(self, name: str, level: int) -> list[Point]:
        """A field's limits, and whether it is asked for or ruled out."""
        found = (declared.get(name, closing) for closing, declared in self.objects[level])
        return [*self.of_field(name), *filter(None, found)]

    def of_any_field(self, level: int) -> list[Point]:
        return [*self.keys[level], *(x for name in self.names[level] for x in self.of_field(name))]

    def of_all(self) -> list[Point]:
        return [x for points in self.by_name.values() for x in points]

    def of_answer(self) -> list[Point]:
        return [*self.others, *self.of_all()] if self.others else self.of_field(None)


class Answer:
    """An agent's answer under a schema. Only the limits of the fields that are read count."""

    def __init__(self, graph: Graph, owner: Routine | None, schema: Point, level: int = 0) -> None:
        """`level` is how deep in the host's result the answer lies."""
        self._graph, self._schema, self._level = graph, schema, level
        self.value = graph.holding(owner, graph.tree(self._prepare))
        self.value.tests += [schema, self._asking(_Limits.of_answer)]

    @cached_property
    def _limits(self) -> _Limits:
        return _Limits(self._graph, self._schema, self._level)

    def _asking(self, question: Callable[[_Limits], list[Point]]) -> Point:
        """A point that asks a question of the schema later, once every object has arrived."""
        point = self._graph.point(None)
        point.later = lambda: question(self._limits)
        return point

    def _prepare(self, thing: Thing, level: int) -> None:
        def described(key: Key, field: Point) -> None:
            if isinstance(key, str):
                field.tests.append(self._asking(lambda limits: limits.of_named_field(key, level)))

        thing.on_field = described
        thing.shape.tests.append(self._asking(lambda limits: limits.of_any_field(level)))
        thing.deep = self._graph.point(None, thing.shape, self._graph.deep(thing.values))
        thing.deep.tests.append(self._asking(_Limits.of_all))
