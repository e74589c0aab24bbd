"""Edits a script so that some of its steps name other types.

Edits are proposed from the smallest to the largest. The interpreter follows each, and one is taken
only if it changes the types that were asked for and nothing else.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from wfgov.formats.source import ParseError
from wfgov.hosts.claude.facts import DEFAULT_TYPE
from wfgov.hosts.claude.narrowing.routes import NoRouteError, Route, Router
from wfgov.hosts.claude.narrowing.splices import Splice, Writer, spliced
from wfgov.hosts.claude.script import followed
from wfgov.hosts.narrowing import Refusal
from wfgov.hosts.scripts.events import Launched
from wfgov.lang import ir
from wfgov.lang.javascript.syntax import descendants, name_of, part, parts, string_of
from wfgov.model.permissions import Grant
from wfgov.support.budget import TooComplexError
from wfgov.support.grouping import grouped

Retyped = Mapping[str, str]
"""For one step: each type that is to go, with the one that takes its place."""
_COMPARISONS = ("==", "===", "!=", "!==", "in")


class _Script(NamedTuple):
    root: Node
    program: ir.Program
    steps: list[list[Launched]]
    """In the order of the script's grants."""


def _followed(content: bytes) -> _Script | None:
    try:
        root, program, outcome = followed(content)
    except (ParseError, TooComplexError):
        return None
    steps = grouped((x for x in outcome.events if isinstance(x, Launched)), lambda x: x.key)
    return _Script(root, program, list(steps.values()))


def _types(step: list[Launched]) -> set[str | None]:
    return {agent.type for event in step for agent in event.options.launch.agents}


def _sources(step: list[Launched]) -> set[int]:
    """Where a step's options are made. Those with no known place have -1."""
    return {event.options.site[0] if event.options.site else -1 for event in step}


def _launches(step: list[Launched], change: Retyped) -> set[Hashable]:
    """All that is known of a step's launches, once its types are changed."""
    return {
        (change.get(agent.type or "", agent.type), agent[1:], x.prompt, x.labels, phase)
        for x, phase in ((event.options, event.phase) for event in step)
        for agent in x.launch.agents
    }


def _is_compared(literal: Node) -> bool:
    holder = literal.parent
    assert holder
    operator = holder.child_by_field_name("operator")
    return holder.type == "switch_case" or bool(operator and operator.type in _COMPARISONS)


def _in_each_row(literal: Node) -> list[Node]:
    """A string, and its equals under the same key in the other objects of its array."""
    pair = literal.parent
    table = pair and pair.type == "pair" and pair.parent and pair.parent.parent
    if not (pair and table and table.type == "array"):
        return [literal]
    key = name_of(part(pair, "key"))
    entries = (x for row in parts(table) if row.type == "object" for x in parts(row))
    cells = (
        part(x, "value") for x in entries if x.type == "pair" and name_of(part(x, "key")) == key
    )
    return [x for x in cells if x.type == "string" and string_of(x) == string_of(literal)]


def retyped(content: bytes, grants: Sequence[Grant], changes: list[Retyped]) -> bytes | Refusal:
    """`grants` are the script's steps, once for each call that runs it, and each has a change."""
    first = next(grant for grant, change in zip(grants, changes, strict=True) if change)
    script = _followed(content)
    size = len(script.steps) if script else 0
    if not (script and size) or len(grants) % size:
        return Refusal(
            "wfgov cannot follow all of this script, so it is not edited", first.spot, is_whole=True
        )
    if changes != changes[:size] * (len(grants) // size):
        return Refusal("this script is run more than once; narrow its steps alike", first.spot)
    edited = _Editor(script, content, changes[:size]).edited()
    if isinstance(edited, bytes):
        return edited
    reason = (
        "no small edit gives this step a type of its own and leaves the rest as it is; "
        "write its options at the call"
    )
    return Refusal(reason, grants[edited].spot)


class _Editor:
    def __init__(self, script: _Script, content: bytes, changes: list[Retyped]) -> None:
        self._steps, self._content, self._changes = script.steps, content, changes
        self._writer = Writer(script.root, content)
        self._router = Router(script.root, self._writer)
        nodes = {x.start_byte: x for x in descendants(script.root) if x.type == "string"}
        # Code may test for a type's name, in a way that the interpreter cannot decide.
        compared = {string_of(x) for x in nodes.values() if _is_compared(x)}
        # A string that reaches a launch unchanged is still the parser's own object.
        self._literals = {
            id(x.value): nodes[x.pos]
            for x in script.program.strings
            if x.pos in nodes and x.value not in compared
        }

    def edited(self) -> bytes | int:
        """The new script, or the number of a step for which no edit was found."""
        calls = grouped(range(len(self._steps)), lambda at: self._steps[at][0].pos).values()
        todo = [steps for steps in calls if any(self._changes[at] for at in steps)]
        # The first proposals are usually all right, and one trial then does for the script.
        firsts = [x for steps in todo for x in next(self._proposals(steps), [])]
        if result := self._tried(firsts, {at for steps in todo for at in steps}):
            return result
        taken: list[Splice] = []
        done: set[int] = set()
        for steps in todo:
            done.update(steps)
            for proposal in self._proposals(steps):
                if result := self._tried(taken + proposal, done):
                    taken += proposal
                    break
            else:
                return next(at for at in steps if self._changes[at])
        assert result
        return result

    def _tried(self, splices: list[Splice], done: set[int]) -> bytes | None:
        """The edited script, if those steps have changed as asked, and no other has gone wrong."""
        content = spliced(self._content, splices)
        script = _followed(content) if content else None
        if script is None or len(script.steps) != len(self._steps):
            return None
        for at, (old, new) in enumerate(zip(self._steps, script.steps, strict=True)):
            right = [self._changes[at]] if at in done else [self._changes[at], {}]
            if _launches(new, {}) not in (_launches(old, change) for change in right):
                return None
        return content

    def _proposals(self, steps: list[int]) -> Iterator[list[Splice]]:
        """The edits that may do for the steps of one call of `agent()`."""
        ways: list[Callable[[], list[Splice]]] = [
            lambda: self._renamed(steps) + self._defaulted(steps),
            # Rows that name one type may be followed as one, which keeps only one's place.
            lambda: self._renamed(steps, _in_each_row) + self._defaulted(steps),
            lambda: self._at_source(steps),
            lambda: self._router.supplied(self._routes(steps), by_options=True),
            lambda: self._router.supplied(self._routes(steps), by_options=False),
        ]
        for way in ways:
            with suppress(NoRouteError):
                yield way()

    def _renamed(
        self, steps: list[int], places: Callable[[Node], list[Node]] = lambda x: [x]
    ) -> list[Splice]:
        """Changes each type where it is written."""
        found = []
        for at in steps:
            written = (name for event in self._steps[at] for name in event.options.written_types)
            for name in (x for x in written if x in self._changes[at]):
                if id(name) not in self._literals:
                    raise NoRouteError
                for literal in places(self._literals[id(name)]):
                    found.append(self._writer.renamed(literal, self._changes[at][name]))
        return found

    def _defaulted(self, steps: list[int]) -> list[Splice]:
        """Gives one type to the launches that name none, beside others that do."""
        untyped = [at for at in steps if DEFAULT_TYPE in _types(self._steps[at])]
        new_types = {self._changes[at].get(DEFAULT_TYPE, "") for at in untyped}
        if not any(new_types):
            return []
        if len(new_types) > 1 or all(_types(self._steps[at]) == {DEFAULT_TYPE} for at in steps):
            raise NoRouteError
        return self._router.as_default(self._steps[steps[0]][0].pos, min(new_types))

    def _at_source(self, steps: list[int]) -> list[Splice]:
        """Sets the type in the objects that become the options, wherever those are built."""
        found = []
        for at, route in zip(steps, self._routes(steps), strict=True):
            for pos in _sources(self._steps[at]) if route.new_type else ():
                sharing = (x for x, step in enumerate(self._steps) if pos in _sources(step))
                if any(self._changes[x] != self._changes[at] for x in sharing):
                    raise NoRouteError
                found += self._router.in_object(pos, route.new_type or "")
        return found

    def _routes(self, steps: list[int]) -> list[Route]:
        routes = []
        for at in steps:
            step, change = self._steps[at], self._changes[at]
            types = _types(step)
            if change and len({change.get(x or "", x) for x in types}) > 1:
                raise NoRouteError
            calls = (step[0].pos, *reversed(step[0].context))
            routes.append(Route(calls, min(change.values(), default=None), types != {DEFAULT_TYPE}))
        return routes
