"""The built-in functions whose reach is known, in kinds that both languages share."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial

from wfgov.lang.slicing.calls import Calls, Model, Site
from wfgov.lang.slicing.choices import truth
from wfgov.lang.slicing.graph import Pattern, Point, Slot, Thing


def _subject(calls: Calls, site: Site) -> Point:
    return site.this or calls.argument(site, 0)


def _others(site: Site) -> list[Point]:
    return site.given()[1:]


def _gives(calls: Calls, site: Site, value: Point) -> None:
    calls.graph.flow(value, site.result)


def new_list(calls: Calls, site: Site, items: Point, *causes: Point) -> Point:
    graph, thing = calls.graph, Thing(calls.graph)
    graph.store(thing, Slot.ITEM, items, graph.point(site.owner, *causes))
    return graph.holding(site.owner, thing)


def _tested(calls: Calls, site: Site, *points: Point) -> Point:
    point = calls.graph.point(site.owner)
    point.tests += points
    return point


def computes(calls: Calls, site: Site) -> None:
    """Reads all that it is given, and changes nothing."""
    inputs = [calls.graph.deep(x) for x in site.given()]
    site.result.data += inputs
    site.risks.data += site.given()


def joins_texts(calls: Calls, site: Site) -> None:
    """Whether its text is empty depends only on whether its items are."""
    graph, subject = calls.graph, _subject(calls, site)
    computes(calls, site)
    items = graph.read(subject, Slot.ANY)
    point = graph.point(None, *_others(site), piece=site.result.piece)
    site.result.derived[truth] = point
    point.later = lambda: [*truth(graph, items), *(graph.deep(x.values) for x in items.objects)]


def examines(calls: Calls, site: Site) -> None:
    """Gives a number or a truth, which a text's wording decides."""
    computes(calls, site)
    site.result.tests += site.result.data


def parses(calls: Calls, site: Site) -> None:
    """Gives new data. A function among its arguments is called with any part of them."""
    graph = calls.graph
    computes(calls, site)
    site.risks.tests.append(site.result)
    _gives(calls, site, graph.data_from(site.owner))
    for arg in _others(site):
        graph.watch(arg, _once_callable(calls, site))


def validates(calls: Calls, site: Site) -> None:
    """Parses a text, and refuses one of the wrong form, which is as good as a `throw`."""
    parses(calls, site)
    site.exits.tests += [site.runs, site.result]


def _once_callable(calls: Calls, site: Site) -> Callable[[Thing], None]:
    def arrive(thing: Thing) -> None:
        if calls.is_function(thing) and thing not in site.called:
            site.called.add(thing)
            calls.unknown(site)

    return arrive


def formats(calls: Calls, site: Site) -> None:
    """Gives text. A function among its arguments is called with any part of them."""
    computes(calls, site)
    for arg in _others(site):
        calls.graph.watch(arg, _once_callable(calls, site))


def inspects(calls: Calls, site: Site) -> None:
    """Tells only what kind of value it is given."""
    site.result.data += site.given()


def measures(calls: Calls, site: Site) -> None:
    site.result.data += [*map(calls.graph.shape, site.given())]
    site.result.tests += site.given()  # A text's wording decides its length.
    site.risks.data += site.given()


def lists_keys(calls: Calls, site: Site) -> None:
    measures(calls, site)
    _gives(calls, site, calls.graph.data_from(site.owner))


def ignores(calls: Calls, site: Site) -> None:
    """Only shows what it is given."""


def passes(calls: Calls, site: Site) -> None:
    _gives(calls, site, _subject(calls, site))


def freezes(calls: Calls, site: Site) -> None:
    """Freezes its subject: later changes are lost, or fail."""
    graph, subject = calls.graph, _subject(calls, site)
    cause = graph.point(site.owner, site.runs)
    graph.write(subject, Slot.ANY, graph.point(site.owner), cause)
    graph.watch(subject, lambda thing: calls.frozen.setdefault(thing, []).append(cause))
    passes(calls, site)


def matching(model: Model) -> Model:
    """A model like this one, which also moves the place from which a pattern goes on."""

    def matches(calls: Calls, site: Site) -> None:
        graph = calls.graph
        model(calls, site)

        def move(given: Point, thing: Thing) -> None:
            # A pattern that is written in the call is new each time.
            if isinstance(thing, Pattern) and thing.made is not given:
                cause = _tested(calls, site, site.runs, site.result)
                graph.store(thing, "lastIndex", cause, cause)

        for given in site.given()[:2]:
            graph.watch(given, partial(move, given))

    return matches


def makes_pattern(calls: Calls, site: Site) -> None:
    parses(calls, site)
    calls.graph.put(site.result, Pattern(calls.graph, site.result))


def joins(calls: Calls, site: Site) -> None:
    """`Promise.all`, which fails if one of them does."""
    graph, subject = calls.graph, _subject(calls, site)
    items = graph.read(subject, Slot.ANY)
    _gives(calls, site, new_list(calls, site, graph.settled(items), graph.shape(subject)))
    site.risks.data.append(graph.rejection(items))
    site.exits.data.append(graph.if_thrown(items, site.runs))
    calls.promise(site)


def settles(calls: Calls, site: Site) -> None:
    """`Promise.allSettled`, which tells of each whether it has failed."""
    graph, subject, row = calls.graph, _subject(calls, site), Thing(calls.graph, record=True)
    items = graph.read(subject, Slot.ANY)
    failed = graph.point(site.owner, graph.rejection(items))
    site.exits.data.append(graph.if_thrown(items, site.runs))
    graph.store(row, "status", failed, failed)
    graph.store(row, "value", graph.settled(items), failed)
    graph.store(row, "reason", calls.thrown, failed)
    _gives(calls, site, new_list(calls, site, graph.holding(site.owner, row), graph.shape(subject)))


def copies(calls: Calls, site: Site) -> None:
    """Gives some of its subject's items or fields, in a new container or as text."""
    graph, thing = calls.graph, Thing(calls.graph)
    cause = _tested(calls, site, *map(graph.deep, _others(site)))
    graph.take_over(thing, _subject(calls, site), cause)
    _gives(calls, site, graph.holding(site.owner, thing, _subject(calls, site), cause))


def picks(calls: Calls, site: Site) -> None:
    _gives(calls, site, calls.graph.read(_subject(calls, site), Slot.ANY))
    site.result.tests += map(calls.graph.deep, _others(site))


def _spread_out(calls: Calls, site: Site, values: list[Point], deeply: bool = False) -> Point:
    """A list of the values, and of the items of those that are lists."""
    graph = calls.graph
    given = graph.either(site.owner, *values)
    found = graph.either(site.owner, given)
    opened = found if deeply else given

    def spread(thing: Thing) -> None:
        if not thing.record:
            graph.grow(thing)
            graph.flow(thing.values, found)

    graph.watch(opened, spread)
    return new_list(calls, site, found, graph.shape(opened))


def concatenates(calls: Calls, site: Site) -> None:
    _gives(calls, site, _spread_out(calls, site, site.given()))
    site.result.data += site.given()


def flattens(calls: Calls, site: Site) -> None:
    items = calls.graph.read(_subject(calls, site), Slot.ANY)
    _gives(calls, site, _spread_out(calls, site, [items], deeply=bool(_others(site))))
    site.result.tests += _others(site)


def regroups(calls: Calls, site: Site) -> None:
    """Gives the same values in other containers, under any keys: pairs, records, a set."""
    graph, thing = calls.graph, Thing(calls.graph)
    items = graph.read(graph.either(site.owner, *site.given()), Slot.ANY)
    held = graph.holding(site.owner, thing)
    graph.flow(items, held)
    graph.store(thing, Slot.ANY, held, graph.point(site.owner, *map(graph.shape, site.given())))
    _gives(calls, site, graph.holding(site.owner, thing, *site.given()))


def indexes(calls: Calls, site: Site) -> None:
    """Makes a map from pairs, or a set. Equal keys count once."""
    graph, thing = calls.graph, Thing(calls.graph)
    items = graph.read(graph.either(site.owner, *site.given()), Slot.ANY)
    held = graph.either(site.owner, items, graph.read(items, Slot.ANY))
    graph.put(held, thing)
    graph.store(thing, Slot.ANY, held, _tested(calls, site, held))
    _gives(calls, site, graph.holding(site.owner, thing))


def _add(calls: Calls, site: Site, items: Point) -> None:
    cause = calls.graph.point(site.owner, site.runs)
    calls.graph.write(_subject(calls, site), Slot.ITEM, items, cause)


def appends(calls: Calls, site: Site) -> None:
    _add(calls, site, calls.graph.either(site.owner, *_others(site)))
    site.result.data.append(calls.graph.shape(_subject(calls, site)))


def merges(calls: Calls, site: Site) -> None:
    """The subject takes over the fields or items of the others."""
    graph, subject = calls.graph, _subject(calls, site)
    others = graph.either(site.owner, *_others(site))
    cause = graph.point(site.owner, site.runs, subject)
    graph.watch(subject, lambda thing: graph.take_over(thing, others, cause))
    _gives(calls, site, subject)
    if site.replace:
        site.replace(graph.point(site.owner, others))


def rearranges(calls: Calls, site: Site) -> None:
    """Adds, drops or moves some of its subject, as its arguments say. It may give any part."""
    graph, subject = calls.graph, _subject(calls, site)
    others = graph.either(site.owner, *_others(site))
    cause = graph.point(site.owner, site.runs)
    cause.tests.append(others)
    stored = graph.either(site.owner, others, graph.read(others, Slot.ANY))
    graph.write(subject, Slot.ANY, stored, cause)
    picks(calls, site)
    passes(calls, site)
    if site.replace:
        site.replace(graph.point(site.owner, *site.given()))


def splits(calls: Calls, site: Site) -> None:
    """Rhai's `split` leaves a text alone, and cuts the tail off an array."""
    parses(calls, site)
    # An array is split only at a number.
    if any(x.piece is None or x.piece.text is None for x in _others(site)):
        rearranges(calls, site)


def keeps(calls: Calls, site: Site) -> None:
    """Puts values in a map or a set, whose entries are read as pairs."""
    graph, subject = calls.graph, _subject(calls, site)
    cause = graph.point(site.owner, site.runs)
    cause.tests += _others(site)[:1]
    graph.write(subject, Slot.ANY, graph.either(site.owner, *site.given()), cause)
    passes(calls, site)


def rewrites(calls: Calls, site: Site) -> None:
    """Changes a text in its variable."""
    computes(calls, site)
    if site.replace:
        site.replace(site.result)


def _each(calls: Calls, site: Site) -> Site:
    """The calls of a callback, one for each item."""
    graph, subject = calls.graph, _subject(calls, site)
    items, index = graph.read(subject, Slot.ANY), graph.point(site.owner, graph.shape(subject))
    graph.copy(items, index)  # A map's key stands there.
    inner = calls.inner(site, [items, index, subject], None, graph.shape(subject))
    others = _others(site)
    if calls.library.copies_values:
        inner.this = items
        inner.replace = partial(_add, calls, site)
    elif others[1:]:
        inner.this = others[1]
    # A callback that throws is not called again.
    inner.runs.data.append(site.exits)
    inner.runs.tests += others[1:]
    for function in others[:1]:
        calls.call(inner, function, sure=not calls.library.copies_values)
    site.result.data += [subject, *others]
    return inner


def visits(calls: Calls, site: Site) -> None:
    _each(calls, site)


def maps(calls: Calls, site: Site) -> None:
    shape, results = calls.graph.shape(_subject(calls, site)), _each(calls, site).result
    made = new_list(calls, site, results, shape)
    if calls.library.copies_values:
        # A map can be mapped too, and keeps its keys.
        calls.graph.write(made, Slot.ANY, results, calls.graph.point(site.owner))
    _gives(calls, site, made)


def maps_flat(calls: Calls, site: Site) -> None:
    inner = _each(calls, site)
    _gives(calls, site, _spread_out(calls, site, [inner.result]))
    site.result.data.append(calls.graph.shape(_subject(calls, site)))


def filters(calls: Calls, site: Site) -> None:
    graph, thing = calls.graph, Thing(calls.graph)
    graph.take_over(thing, _subject(calls, site), _tested(calls, site, _each(calls, site).result))
    _gives(calls, site, graph.holding(site.owner, thing))


def searches(calls: Calls, site: Site) -> None:
    """Calls its callback until that says to stop."""
    inner = _each(calls, site)
    inner.runs.tests.append(inner.result)
    site.result.tests += [inner.result, inner.runs]


def finds(calls: Calls, site: Site) -> None:
    searches(calls, site)
    picks(calls, site)


def _mixing(calls: Calls, site: Site) -> Site:
    """A callback that is given items, and what it has returned before, in any order."""
    graph, subject = calls.graph, _subject(calls, site)
    given = graph.either(site.owner, graph.read(subject, Slot.ANY), *site.given())
    inner = calls.inner(site, [], given, graph.shape(subject))
    inner.runs.data.append(site.exits)
    inner.this = given
    if calls.library.copies_values:
        inner.replace = partial(_add, calls, site)
    for function in _others(site):
        graph.flow(calls.call(inner, function, sure=False), given)
    return inner


def reduces(calls: Calls, site: Site) -> None:
    inner = _mixing(calls, site)
    assert inner.more
    _gives(calls, site, inner.more)


def folds(calls: Calls, site: Site) -> None:
    """JavaScript's `reduce`, whose callback gets the sum so far, an item, its index, the list."""
    if site.more or not site.args:
        reduces(calls, site)
        return
    graph, subject = calls.graph, _subject(calls, site)
    items, count = graph.read(subject, Slot.ANY), graph.shape(subject)
    so_far = graph.either(site.owner, *(site.args[1:2] or [items]))
    inner = calls.inner(site, [so_far, items, count, subject], None, count)
    inner.runs.data.append(site.exits)
    graph.flow(calls.call(inner, site.args[0]), so_far)
    so_far.data.append(count)
    _gives(calls, site, so_far)


def sorts(calls: Calls, site: Site) -> None:
    graph, subject = calls.graph, _subject(calls, site)
    inner = _mixing(calls, site)
    inner.runs.tests.append(inner.result)
    order = graph.point(site.owner, site.runs, subject)
    order.tests.append(inner.result if _others(site) else graph.deep(subject))
    # The order decides what an index holds, and so any shorter copy, but not the length.
    graph.watch(subject, lambda thing: graph.field(thing, Slot.ITEM).data.append(order))
    passes(calls, site)


def continues(calls: Calls, site: Site) -> None:
    """A promise's `then`.

    A promise is taken for its value, and its callbacks run when that comes.
    """
    subject = _subject(calls, site)
    inner = calls.inner(site, [subject], None, subject)
    calls.promise(site)
    for function in site.args[:1]:
        _gives(calls, site, calls.call(inner, function, sure=False))
    passes(calls, site)
    if site.args[1:] or site.more:
        recovers(calls, site)


def recovers(calls: Calls, site: Site) -> None:
    """A promise's `catch` or `finally`. Its callback runs if what went before has failed."""
    subject, graph = _subject(calls, site), calls.graph
    inner = calls.inner(site, [calls.thrown], None, subject)
    site.exits.data.append(graph.if_thrown(subject, site.runs, *site.given()))
    inner.runs.data += [graph.rejection(subject), *([site.before] if site.before else [])]
    calls.promise(site)
    for function in _others(site):
        _gives(calls, site, calls.call(inner, function, sure=False))
    passes(calls, site)
    site.result.data.append(graph.point(site.owner, inner.runs))


def makes_from(calls: Calls, site: Site) -> None:
    """`Array.from`, whose subject may be anything with a length."""
    site.result.tests.append(calls.graph.read(_subject(calls, site), "length"))
    if not _others(site):
        copies(calls, site)
        return
    runs = calls.graph.point(site.owner, site.runs)
    runs.tests.append(calls.graph.read(_subject(calls, site), "length"))
    maps(calls, dataclasses.replace(site, runs=runs))


def makes_array(calls: Calls, site: Site) -> None:
    """It is given a length, or items."""
    given = calls.graph.either(site.owner, *site.given())
    _gives(calls, site, new_list(calls, site, given, given))


def by_pointer(calls: Calls, site: Site) -> None:
    """Rhai's `f.call(x)`, and `x.call(f)`, which makes x the function's `this`."""
    subject, others = _subject(calls, site), _others(site)
    plain = dataclasses.replace(site, this=None, replace=None, args=others, called=set())
    calls.call(plain, subject, sure=False)
    if others:
        calls.call(dataclasses.replace(site, args=others[1:], called=set()), others[0], sure=False)
    calls.graph.watch(subject, lambda thing: calls.unknown(site) if thing.opaque else None)
    for other in others[:1]:
        calls.graph.watch(other, lambda thing: calls.unknown(site) if thing.opaque else None)


def has(calls: Calls, site: Site) -> None:
    site.result.data += [calls.graph.shape(_subject(calls, site)), *_others(site)]


def truthy(calls: Calls, site: Site) -> None:
    point, subject = calls.graph.point(None), _subject(calls, site)
    point.later = partial(truth, calls.graph, subject)
    site.result.data.append(point)
