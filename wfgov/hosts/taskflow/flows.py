"""Whose answers, and whether the arguments, may be part of each step's prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from wfgov.formats.jsonc import Object
from wfgov.hosts.taskflow import graph, validation
from wfgov.hosts.taskflow.effects import shown
from wfgov.hosts.taskflow.steps import Call, Frame, Other, Site
from wfgov.model.permissions import Grant

_PREVIOUS = "{previous.output}"


class _Argument(NamedTuple):
    frame: Frame
    name: str
    """Empty for all of them."""


_Source = int | Site | _Argument
"""A step's answer, by the step's place; a phase's result; or an argument of a flow."""


def with_flows(steps: Sequence[Call | Other], grants: Sequence[Grant]) -> list[Grant]:
    """The grant of each step, with what it takes."""
    flows = _Flows(steps)
    return [flows.given_to(at, grant._replace(id=str(at))) for at, grant in enumerate(grants)]


def _callers(site: Site | None) -> Iterator[Site]:
    """A phase, and each phase that started the flow in which the one before it lies."""
    while site:
        yield site
        site = site.frame.caller


def _shares_context(site: Site | None) -> bool:
    return any(
        x.phase.get("shareContext") or x.frame.flow.get("contextSharing") for x in _callers(site)
    )


def _target(phase: Object) -> list[Any]:
    """What a gate scores. Its report quotes that, to its own agents and in its result."""
    given = phase.child("score").get("target")
    return [_PREVIOUS if given is None else given] if "score" in phase else []


def _called(frame: Frame, name: str) -> Iterator[Site]:
    """The phases that a name may stand for."""
    # A fragment that is grafted gives its phases the id of the one that grafts it as a prefix.
    bare = name.removeprefix(f"{frame.caller.phase.text('id')}-") if frame.caller else name
    for at, phase in enumerate(frame.phases):
        own = phase.get("id")
        is_grafted = graph.kind(phase) == "expand" and name.startswith(f"{own}-")
        # A used flow is not validated, and JavaScript makes a name of any id.
        if own in (name, bare) or is_grafted or not isinstance(own, str):
            yield Site(frame, at)


def _awaited(site: Site) -> Iterator[Site]:
    """`previous` is the last of these that succeeded, or in a reduce all of `from`."""
    frame, phase = site.frame, site.phase
    for key in ("from",) if graph.kind(phase) == "reduce" else ("dependsOn", "from"):
        if phase.get(key) not in (None, phase.texts(key)):
            yield from (Site(frame, at) for at in range(len(frame.phases)))
        for name in phase.texts(key):
            yield from _called(frame, name)


def _quoted(site: Site, templates: Iterable[Any], with_item: bool = True) -> Iterator[_Source]:
    """What the placeholders in some of a phase's values stand for."""
    phase, kind = site.phase, graph.kind(site.phase)
    for placeholder in {x for text in templates for x in graph.PLACEHOLDER.findall(shown(text))}:
        head, name = [*placeholder[1:-1].split("."), ""][:2]
        if head == "args":
            yield _Argument(site.frame, name)
        elif head == "steps":
            yield from _called(site.frame, name)
        elif head == "previous":
            yield from _awaited(site)
            if kind == "reduce" and phase.get("reduceStrategy") == "tree":
                yield site
        elif kind == "loop" and head == "loop" and name in ("lastOutput", ""):
            yield site
        elif kind == "map" and with_item and head == shown(phase.get("as") or "item"):
            yield from _quoted(site, [phase.get("over")], with_item=False)


def _command(site: Site) -> Iterator[_Source]:
    return _quoted(site, map(site.phase.get, ("run", "input")))


class _Flows:
    def __init__(self, steps: Sequence[Call | Other]) -> None:
        self._steps = steps
        self._within: dict[Site, list[int]] = {}
        self._started: dict[Site, set[Frame]] = {}
        self._results: dict[Site, list[_Source]] = {}
        self._sharing = [at for at, x in enumerate(steps) if _shares_context(x.context.site)]
        for at, step in enumerate(steps):
            if step.context.site:
                self._within.setdefault(step.context.site, []).append(at)
            for site in _callers(step.context.site):
                if site.frame.caller:
                    self._started.setdefault(site.frame.caller, set()).add(site.frame)

    def given_to(self, at: int, grant: Grant) -> Grant:
        site = self._steps[at].context.site
        # A hook, or a phase of a type that is not known, may be given anything.
        if site is None or graph.kind(site.phase) not in validation.REQUIRED:
            return grant
        found = self._behind(self._inputs(at, site))
        return grant._replace(
            takes_args=any(isinstance(x, _Argument) and not x.frame.caller for x in found),
            takes_from=frozenset(str(x) for x in found if isinstance(x, int)),
        )

    def _inputs(self, at: int, site: Site) -> Iterator[_Source]:
        step, phase, kind = self._steps[at], site.phase, graph.kind(site.phase)
        if kind == "script":
            yield from _command(site)
            return
        yield from _quoted(site, _target(phase))
        # The files that a phase names go before each prompt, those of its sub-flow too.
        for each in _callers(site):
            yield from _quoted(each, [each.phase.get("context")])
        if _shares_context(site):
            yield from self._sharing
        if isinstance(step, Call):
            yield from _quoted(site, [step.template])
            if kind == "tournament" and step.label.endswith("/judge"):
                yield from (x for x in self._within[site] if x != at)
            if kind == "loop" and phase.get("reflexion"):
                yield from (at, *_quoted(site, [phase.get("until")]))
        elif step.unknown:
            # It stands for a whole flow, whose steps may take from each other.
            yield from (at, *_quoted(site, map(phase.get, ("def", "with"))))

    def _behind(self, sources: Iterable[_Source]) -> set[_Source]:
        """These sources, and all that they are made of."""
        found = set(sources)
        waiting = list(found)
        while waiting:
            parts = set(self._parts(waiting.pop())) - found
            found |= parts
            waiting += parts
        return found

    def _parts(self, source: _Source) -> Iterable[_Source]:
        if isinstance(source, Site):
            if source not in self._results:
                self._results[source] = list(self._result(source))
            return self._results[source]
        if isinstance(source, _Argument) and (caller := source.frame.caller):
            given = caller.phase.get("with")
            is_named = source.name and isinstance(given, Object)
            return _quoted(
                caller, [caller.phase.child("with").get(source.name) if is_named else given]
            )
        return ()

    def _result(self, site: Site) -> Iterator[_Source]:
        phase = site.phase
        yield from self._within.get(site, ())
        # A command may print what it is given.
        yield from _command(site)
        yield from _quoted(site, _target(phase))
        # If the last phase of a sub-flow fails or is blocked, another one's result is returned.
        for frame in self._started.get(site, ()):
            yield from (Site(frame, at) for at in range(len(frame.phases)))
        if graph.kind(phase) in ("flow", "expand") and site not in self._started:
            # Its steps are out of sight, or it has none: it may return what it was given.
            yield from _quoted(site, map(phase.get, ("def", "with")))
        elif graph.kind(phase) not in validation.REQUIRED:
            yield from (*_quoted(site, [phase]), *_awaited(site))
