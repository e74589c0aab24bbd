"""Joins a script's steps with the definitions of their types, and with the workflows it runs."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import cache, cached_property

from wfgov.hosts.base import Analysis, Fault, Found, View
from wfgov.hosts.claude import discovery, places
from wfgov.hosts.claude.agents import Agents
from wfgov.hosts.claude.facts import script_facts
from wfgov.hosts.claude.types import Types
from wfgov.hosts.scripts.facts import WIDEST, Ending, Facts, Nested, Step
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


def analyse(view: View, path: str, content: bytes) -> Analysis | Fault:
    facts = script_facts(content)
    if isinstance(facts, Fault):
        return facts
    assert not isinstance(facts.meta, Fault)
    project = _Project.of(view)
    workflow = _Workflow(project, path)
    workflow.add(facts)
    for nested in facts.nested:
        workflow.add_nested(nested)
    workflow.fill_in_endings()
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
        *(project.obstacles if workflow.grants else ()),
        *filter(None, map(view.tree.obstacle, files)),
    ]
    return Analysis(
        facts.meta.description,
        Permissions(
            tuple(workflow.grants),
            tuple(dict.fromkeys(agents.actions)),
            total(workflow.calls),
            workflow.complete,
        ),
        files,
        list(dict.fromkeys(obstacles)),
        list(dict.fromkeys(remarks)),
        name=f"{workflow.plugin.name}:{name}" if workflow.plugin else name,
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


class _Workflow:
    """A script, with the scripts that it runs."""

    def __init__(self, project: _Project, path: str) -> None:
        self.project = project
        inside = (
            x
            for x in project.plugins
            if any(places.is_within(path, top) for top in (*x.workflows, *x.skills))
        )
        self.plugin = next(inside, None)
        holder = (
            "/.claude/workflows/" if "/.claude/workflows/" in f"/{path}" else "/.claude/skills/"
        )
        self.place = "" if path.startswith("/") else f"/{path}".rpartition(holder)[0][1:]
        self.grants: list[Grant] = []
        self.agents = Agents(project, self.place, self.plugin)
        self.remarks: list[Remark] = []
        self.calls: list[int | None] = []
        self.files: set[str] = set()
        self.complete = True
        self._children: dict[str, bytes] = {}
        self._granter = Granter(self.agents.children)

    def add(self, facts: Facts) -> None:
        self.complete &= facts.complete
        self.calls.append(facts.max_calls)
        self.remarks += facts.remarks
        self.remarks += (x for step in facts.steps for x in self._unprefixed(step))
        self.grants += map(self._granter.grant, facts.steps)

    def _unprefixed(self, step: Step) -> Iterator[Remark]:
        """A remark for each agent of the workflow's own plugin that a step names too briefly."""
        for setting in step.settings if self.plugin else ():
            name = setting.value.strip('"')
            if setting.key == "type" and (full := self.project.full_name(name, self.plugin)):
                message = f'where this plugin is installed, "{name}" throws; write "{full}"'
                yield Remark("refused-call", message, setting.spot)

    def _add_child(self, path: str, call: Nested) -> bool:
        """Add the steps of a child workflow. False if it is no workflow that can be read."""
        try:
            content = self.project.tree.read(path)
        except UnreadableError:
            return False
        facts = script_facts(content)
        if not isinstance(facts, Facts):
            return False
        self._children[path] = content
        self.complete &= facts.complete
        self.calls.append(_times(facts.max_calls, call.max_calls))
        for step in facts.steps:
            self.grants.append(self._granter.grant(_of_child(step, path, call)))
        return True

    def add_nested(self, nested: Nested) -> None:
        """Add what a call of another workflow may run.

        Only one level: a child's own `workflow()` throws.
        """
        paths, sure = self._targets(nested)
        self.files.update(paths)
        if len(self.grants) > _MAX_STEPS:
            paths, sure, self.complete = [], False, False
            nested = nested._replace(target="")
        for path in paths:
            sure &= self._add_child(path, nested)
        if not sure:
            why = (
                f"it runs the workflow {nested.target}, which is not in sight"
                if nested.target
                else "the workflow that it runs cannot be worked out"
            )
            launches = {WIDEST: (frozenset({""}), None)}
            step = Step(
                nested.spot, None, None, None, UNKNOWN_TEXT, None, {**launches}, why, (), None
            )
            self.grants.append(self._granter.grant(step._replace(deciders=nested.deciders)))
            self.calls.append(None)

    def fill_in_endings(self) -> None:
        """Add the children's code behind each decider that stands for a child's ending.

        What a child returns or throws may decide its parent's steps, and other children's.
        """

        @cache
        def code(ending: Ending) -> list[Decider]:
            return [
                x._replace(spot=x.spot._replace(path=path))
                for path, content in self._children.items()
                for x in _endings(content)[ending.value]
            ]

        def filled(own: tuple[Decider, ...]) -> tuple[Decider, ...]:
            asked = dict.fromkeys(_ENDINGS[x.digest] for x in own if x.digest in _ENDINGS)
            return own + tuple(x for ending in asked for x in code(ending))

        if self._children:
            self.grants = [
                x._replace(deciders=Deciders(*map(filled, x.deciders))) for x in self.grants
            ]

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
