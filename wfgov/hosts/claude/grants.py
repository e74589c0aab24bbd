"""Joins a script's steps with the definitions of their types, and with the workflows it runs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from wfgov.hosts.base import Analysis, Fault, Found, View
from wfgov.hosts.claude import discovery, places
from wfgov.hosts.claude.agents import Agents
from wfgov.hosts.claude.facts import decided_facts
from wfgov.hosts.claude.flows import Family
from wfgov.hosts.claude.types import Types
from wfgov.hosts.scripts.facts import WIDEST, Ending, Facts, FactsOf, Nested, Step
from wfgov.hosts.scripts.grants import Granter
from wfgov.model.permissions import (
    UNKNOWN_TEXT,
    Decider,
    Deciders,
    Grant,
    Permissions,
    Remark,
    Spot,
    total,
)
from wfgov.support.cache import remembered
from wfgov.support.grouping import grouped
from wfgov.tree import UnreadableError, upwards

_MAX_STEPS = 10_000
_ENDINGS = {x.value: x for x in Ending}


class _Project(Types):
    @cached_property
    def workflows(self) -> dict[str, list[Found]]:
        """The workflows that may run, by name."""
        scopes = discovery.scopes(View(self.tree))
        return grouped((x for scope in scopes for x in scope.found if x.may_run), lambda x: x.name)


def analyse(view: View, path: str, content: bytes, facts_of: FactsOf) -> Analysis | Fault:
    facts = facts_of(content)
    if isinstance(facts, Fault):
        return facts
    assert not isinstance(facts.meta, Fault)
    project = _Project.of(view)
    workflow = _Workflow(project, path, content, facts_of)
    agents = workflow.agents
    name, remarks = facts.meta.name, [*workflow.remarks, *agents.remarks]
    if posixpath.splitext(posixpath.basename(path))[0] != name:
        line = (
            content.count(
                b"\n", 0, max(0, content.find((name or "").encode(), content.find(b"export")))
            )
            + 1
        )
        remarks.append(
            Remark("name-differs", f"this file runs as {name}, not under its own name", Spot(line))
        )
    if (crlf := content.find(b"\r\n")) >= 0:
        message = (
            "Claude Code is reported to refuse a script with CRLF line ends; save it with LF, "
            "and set eol=lf for it in .gitattributes"
        )
        remarks.append(Remark("refused-script", message, Spot(content.count(b"\n", 0, crlf) + 1)))
    files = sorted((workflow.files | agents.files) - {path})
    obstacles = [
        *(project.obstacles if workflow.permissions.grants else ()),
        *filter(None, map(view.tree.obstacle, files)),
    ]
    return Analysis(
        facts.meta.description,
        workflow.permissions,
        files,
        list(dict.fromkeys(obstacles)),
        list(dict.fromkeys(remarks)),
        name=f"{workflow.plugin.name}:{name}" if workflow.plugin else name,
        decided=workflow.decided,
    )


def _times(bound: int | None, times: int | None) -> int | None:
    return 0 if 0 in (bound, times) else None if bound is None or times is None else bound * times


def _endings(content: bytes) -> dict[str, tuple[Decider, ...]]:
    def read() -> dict[str, tuple[Decider, ...]]:
        # The parser and the slicer load only when the cache misses.
        from wfgov.hosts.claude.endings import read_endings

        return read_endings(content)

    return remembered("claude-endings", content, read)


def _of_child(step: Step, path: str, call: Nested) -> Step:
    times, caller = call.max_calls, call.deciders
    options, calls = (
        tuple(x._replace(spot=x.spot._replace(path=path)) for x in own) for own in step.deciders
    )
    return step._replace(
        deciders=Deciders(options + caller.options, calls + caller.calls),
        fillers=step.fillers | call.fillers if UNKNOWN_TEXT in step.prompt else step.fillers,
        spot=step.spot._replace(path=path),
        max_calls=_times(step.max_calls, times),
        launches={x: (labels, _times(most, times)) for x, (labels, most) in step.launches.items()},
        settings=tuple(x._replace(spot=x.spot._replace(path=path)) for x in step.settings),
    )


def _loaded(facts: Facts | Fault) -> Facts:
    assert isinstance(facts, Facts)
    return facts


class _Reach(NamedTuple):
    """What one call of another workflow may run."""

    children: dict[str, bytes]
    doubt: str | None
    """Why it may also run something else."""


class _Workflow:
    """A script, with the scripts that it runs."""

    def __init__(self, project: _Project, path: str, content: bytes, facts_of: FactsOf) -> None:
        self.project, self._content, self._facts_of = project, content, facts_of
        self.place, self.plugin = places.home_of(path, project.plugins)
        self.agents = Agents(project, self.place, self.plugin)
        self._granter = Granter(self.agents.children)
        self.files: set[str] = set()
        facts = _loaded(facts_of(content))
        self.remarks = [*facts.remarks, *(x for y in facts.steps for x in self._unprefixed(y))]
        self._complete, self._calls, self._count = (
            facts.complete,
            [facts.max_calls],
            len(facts.steps),
        )
        self._reaches = [self._reach(nested) for nested in facts.nested]
        grants = tuple(map(self._granter.grant, self._steps(facts_of)))
        actions = tuple(dict.fromkeys(self.agents.actions))
        self.permissions = Permissions(
            grants, actions, total(self._calls), self._complete, is_decided=False
        )

    def decided(self) -> Permissions:
        """It reads no file again, since one may have changed by now."""
        grants = [*map(self._granter.grant, self._steps(decided_facts))]
        return self.permissions._replace(grants=self._with_endings(grants), is_decided=True)

    def _steps(self, facts_of: FactsOf) -> list[Step]:
        facts, family = _loaded(facts_of(self._content)), Family()
        steps = [*facts.steps]
        for nested, (children, doubt) in zip(facts.nested, self._reaches, strict=True):
            family.add_call(nested)
            for path, content in children.items():
                own = family.add_child(nested, path, _loaded(facts_of(content)))
                steps += (_of_child(x, path, nested) for x in own)
            if doubt:
                launches = {WIDEST: (frozenset({""}), None)}
                step = Step(
                    nested.spot, None, None, None, UNKNOWN_TEXT, None, {**launches}, doubt, (), None
                )
                steps.append(step._replace(deciders=nested.deciders, key=family.add_unseen(nested)))
        if not facts.nested:
            return steps
        return [step._replace(takes=family.resolved(step.takes)) for step in steps]

    def _unprefixed(self, step: Step) -> Iterator[Remark]:
        """A remark for each agent of the workflow's own plugin that a step names too briefly."""
        for setting in step.settings if self.plugin else ():
            name = setting.value.strip('"')
            if setting.key == "type" and (full := self.project.full_name(name, self.plugin)):
                message = f'where this plugin is installed, "{name}" throws; write "{full}"'
                yield Remark("refused-call", message, setting.spot)

    def _child(self, path: str, call: Nested) -> bytes | None:
        """Count a child workflow in, and give its content. None if it is none that can be read."""
        try:
            content = self.project.tree.read(path)
        except UnreadableError:
            return None
        facts = self._facts_of(content)
        if not isinstance(facts, Facts):
            return None
        self._complete &= facts.complete
        self._calls.append(_times(facts.max_calls, call.max_calls))
        self._count += len(facts.steps)
        return content

    def _reach(self, nested: Nested) -> _Reach:
        """Only one level: a child's own `workflow()` throws."""
        paths, sure = self._targets(nested)
        self.files.update(paths)
        if self._count > _MAX_STEPS:
            paths, sure, self._complete = [], False, False
            nested = nested._replace(target="")
        children = {path: found for path in paths if (found := self._child(path, nested))}
        is_in_sight = sure and len(children) == len(paths)
        writes = (_loaded(self._facts_of(x)).changes_args for x in children.values())
        # Nothing says that a child gets a copy, so its writes may reach the parent's options.
        if is_in_sight and not (nested.lends and any(writes)):
            return _Reach(children, None)
        self._calls.append(None)
        self._count += 1
        if is_in_sight:
            return _Reach(children, "the workflow that it runs may change an object that it lends")
        if nested.target:
            return _Reach(children, f"it runs the workflow {nested.target}, which is not in sight")
        return _Reach(children, "the workflow that it runs cannot be worked out")

    def _with_endings(self, grants: list[Grant]) -> tuple[Grant, ...]:
        """Add the children's code behind each decider that stands for a child's ending.

        What a child returns or throws may decide its parent's steps, and other children's.
        """
        children = {path: x for reach in self._reaches for path, x in reach.children.items()}

        @cache
        def code(ending: Ending) -> list[Decider]:
            return [
                x._replace(spot=x.spot._replace(path=path))
                for path, content in children.items()
                for x in _endings(content)[ending.value]
            ]

        def filled(own: tuple[Decider, ...]) -> tuple[Decider, ...]:
            asked = dict.fromkeys(_ENDINGS[x.digest] for x in own if x.digest in _ENDINGS)
            return own + tuple(x for ending in asked for x in code(ending))

        if not children:
            return tuple(grants)
        return tuple(x._replace(deciders=Deciders(*map(filled, x.deciders))) for x in grants)

    def _targets(self, nested: Nested) -> tuple[list[str], bool]:
        """The repository's files that a call may run, and whether it is sure to be one of them."""
        target, tree = nested.target, self.project.tree
        if target is None:
            return [], False
        if nested.by_path:
            starts = {self.place, *self.project.tops}
            paths = {x: posixpath.normpath(posixpath.join(x, target)) for x in starts}
            found = {x: path for x, path in paths.items() if path in tree.paths}
            return sorted(set(found.values())), self.place in found and self.plugin is None
        named = [
            x for x in self.project.workflows.get(target, ()) if x.path and x.path.endswith(".js")
        ]
        reach = [f"plugin {self.plugin.root}"] if self.plugin else upwards(self.place)
        sure = target not in discovery.BUNDLED and any(
            x.place in reach and not (x.doubt and not self.plugin) for x in named
        )
        return [x.path for x in named if x.path], sure
