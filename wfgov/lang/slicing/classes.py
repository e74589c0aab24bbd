"""JavaScript's classes in the graph. One thing holds all members, static and inherited ones too."""

from __future__ import annotations

import dataclasses

from wfgov.lang.slicing.calls import Calls, Site
from wfgov.lang.slicing.graph import Graph, Point, Thing


class Class(Thing):
    def __init__(self, graph: Graph, parent: Point) -> None:
        super().__init__(graph, record=True)
        self.parent = parent
        self.builders = graph.point(None)
        """Its constructor, and the function that sets its fields."""


def new_class(calls: Calls, site: Site) -> None:
    graph, (parent, constructor, fields, *members) = calls.graph, site.args
    thing = Class(graph, parent)
    thing.written_at = site.pos
    graph.flow(graph.holding(site.owner, thing, parent), site.result)
    for source in (parent, *members):
        graph.take_over(thing, source, site.result)
    for key in ("prototype", "constructor"):
        graph.store(thing, key, site.result, site.result)
    for builder in (constructor, fields):
        graph.flow(builder, thing.builders)


def construct(calls: Calls, site: Site, maker: Point) -> None:
    """`new`, for anything but a built-in."""
    graph, instance = calls.graph, Thing(calls.graph)
    site.this = graph.holding(site.owner, instance, maker)
    graph.flow(site.this, site.result)
    graph.take_over(instance, maker, site.result)
    build(calls, site, maker)


def build(calls: Calls, site: Site, maker: Point) -> None:
    """Call each constructor of a class and of its ancestors with these arguments."""
    runs = calls.graph.point(site.owner, site.runs, maker)

    def arrive(thing: Thing) -> None:
        if thing in site.called:
            return
        site.called.add(thing)
        own = dataclasses.replace(site, runs=runs, called=set())
        if isinstance(thing, Class):
            runs.data.append(thing.parent)
            calls.call(own, thing.builders, sure=False)
            calls.graph.watch(thing.parent, arrive)
        else:
            calls.unknown(own, maker)

    calls.graph.watch(maker, arrive)
    calls.expect_function(site, maker)
