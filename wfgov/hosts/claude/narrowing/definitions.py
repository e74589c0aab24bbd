"""Chooses the definition that a narrowed step gets: its own with less, a copy, or a new one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count

from wfgov.hosts.base import Fault, View
from wfgov.hosts.claude import discovery, places, tools
from wfgov.hosts.claude.definition import Definition, read_definition
from wfgov.hosts.claude.facts import DEFAULT_TYPE, script_facts
from wfgov.hosts.claude.narrowing.front_matter import with_name, with_tools
from wfgov.hosts.claude.narrowing.retyping import Retyped
from wfgov.hosts.claude.types import BUILT_IN, Source, Types
from wfgov.hosts.narrowing import Refusal, Wanted
from wfgov.model.permissions import EVERY_TOOL, Grant, Spot
from wfgov.model.permissions.tool_rules import is_covered, is_denied
from wfgov.tree import UnreadableError

_USUAL = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Write", "Edit", "Bash")
_ANSWER = "StructuredOutput"
"""A step with a schema answers through this tool, which can do nothing else."""
_HARMLESS = "TodoWrite"
"""Stands in a list that would be empty, since that may give every tool."""
_WORDS = {"read": "read", "write": "write", "execute": "run", "web": "web", "mcp": "mcp"}
_NEW = """\
---
name: {name}
description: For the steps of a workflow that name it. Do not choose it for other tasks.
tools: {tools}
---
You are one step of a workflow. Do the task that you are given, with the tools that you have.
Your answer goes to a script, so give only what was asked for.
"""


def _gives(*listed: str) -> frozenset[str]:
    return tools.capabilities(tools.scope_of(listed, (), frozenset()))


def _kept_tools(definition: Definition, wanted: Wanted) -> list[str]:
    """The tools for what a step may keep, of those that it is sure to have now."""
    had, used = definition.least, wanted.tools or frozenset()
    held = had.tools | had.implied

    def stays(tool: str) -> bool:
        gives = _gives(tool)
        is_needed = gives <= wanted.keep or any(is_covered(x, [tool]) for x in used)
        return not gives or (
            is_needed and is_covered(tool, held) and not is_denied(tool, had.denied)
        )

    if EVERY_TOOL in had.tools or not definition.listed:
        usual = dict.fromkeys([*_USUAL, *sorted(used), _ANSWER])
        kept = list(filter(stays, usual))
    else:
        kept = list(filter(stays, definition.listed))
        # A list gains a tool only for what went with another, as writing does with a shell.
        lost = _gives(*definition.listed) - _gives(*kept)
        kept += (x for x in _USUAL if _gives(x) <= lost and stays(x))
    return kept if {*kept} - {_ANSWER} else [_HARMLESS, *kept]


def _title(listed: Sequence[str]) -> str:
    """A name that says what an agent with these tools can do."""
    held = _gives(*listed)
    words = "-".join(word for capability, word in _WORDS.items() if capability in held)
    return {"": "answer-only", "read": "read-only"}.get(words, words)


class Definitions:
    """The definitions for one request. It gathers the files that they need."""

    def __init__(
        self, view: View, path: str, grants: Sequence[Grant], wanted: Sequence[Wanted]
    ) -> None:
        self._view, self._path, self._grants = view, path, grants
        self._wanted = {x.grant.id: x for x in wanted}
        # The edit must hold in every clone. This machine only has names that must not be taken.
        self._types, self._here = Types.of(View(view.tree)), Types.of(view)
        self._place, self._plugin = places.home_of(path, self._types.plugins)
        self.files: dict[str, bytes] = {}

    @cached_property
    def workflows(self) -> dict[str, set[str | None]]:
        """The project's other workflows by their paths, each with the types that it names."""
        tree = self._view.tree
        found: dict[str, set[str | None]] = {}
        paths = {x.path for scope in discovery.scopes(View(tree)) for x in scope.found if x.may_run}
        for path in filter(None, paths - {self._path}):
            if not isinstance(facts := script_facts(tree.read(path)), Fault):
                launches = (launch for step in facts.steps for launch in step.launches)
                found[path] = {agent.type for launch in launches for agent in launch.agents}
        return found

    def for_step(self, wanted: Wanted) -> Retyped | Refusal:
        found: dict[str, str] = {}
        for name in filter(None, wanted.grant.agent_types):
            new_name = self._narrower(name, wanted)
            if isinstance(new_name, Refusal):
                return new_name
            found |= {name: new_name} if new_name != name else {}
        return found

    def _narrower(self, name: str, wanted: Wanted) -> str | Refusal:
        """The type that takes another's place in a step. It may be the same."""
        meanings = self._types.meanings(name, self._place, self._plugin).values()
        sources = list(dict.fromkeys(x for meaning in meanings for x in meaning.sources))
        if all(tools.capabilities(x.definition.scope) <= wanted.keep for x in sources):
            return name
        # The project's definitions are not at hand where a plugin runs.
        if name == DEFAULT_TYPE or (name in BUILT_IN and self._plugin):
            sources = [x for x in sources if not x.path]
        if refusal := _why_not(name, sources, wanted):
            return refusal
        (source,) = sources
        listed = _kept_tools(source.definition, wanted)
        # One that wfgov wrote is named after its tools, so it gives way to another.
        if source.path and not self._is_own(source):
            return self._from_file(name, source, listed, wanted)
        text = partial(_NEW.format, tools=", ".join(listed))
        return self._added(self._folder(), _title(listed), lambda x: text(name=x).encode(), wanted)

    def _is_own(self, source: Source) -> bool:
        name, listed = posixpath.basename(source.path)[:-3], ", ".join(source.definition.listed)
        text = _NEW.format(name=name, tools=listed)
        return self._read(source.path).replace(b"\r\n", b"\n") == text.encode()

    def _from_file(
        self, name: str, source: Source, listed: list[str], wanted: Wanted
    ) -> str | Refusal:
        content = with_tools(self._view.tree.read(source.path), listed)
        edited = read_definition(content)
        assert edited
        if tools.capabilities(edited.scope) - _gives(*listed) - wanted.keep:
            key = re.search(rb"(?m)^['\"]?(memory|mcpServers)", old := self._read(source.path))
            spot = Spot(old.count(b"\n", 0, key.start()) + 1 if key else 1, 1, source.path)
            what = key[1].decode() if key else "another key"
            return Refusal(f"{what} gives {name} more tools than it lists; remove that first", spot)
        if tuple(listed) == source.definition.listed:
            return name
        if self._is_only_for_request(name, source, listed):
            self.files[source.path] = content
            return name
        stem = f"{name.rpartition(':')[2]}-{_title(listed)}"
        folder = posixpath.dirname(source.path)
        return self._added(folder, stem, partial(with_name, content), wanted)

    def _is_only_for_request(self, name: str, source: Source, listed: list[str]) -> bool:
        """Whether all that is known to use a definition is to be left with these tools."""
        for grant in (x for x in self._grants if {name, None} & {*x.agent_types}):
            wanted = self._wanted.get(grant.id)
            if wanted is None or _kept_tools(source.definition, wanted) != listed:
                return False
        if any({name, None} & named for named in self.workflows.values()):
            return False
        # A skill, a command, a setting or another agent may hand it work too.
        tree, word = self._view.tree, re.escape(name.rpartition(":")[2].encode())
        pattern = re.compile(rb"(?<![\w-])%s(?![\w-])" % word)
        others = (x for x in self._instructions() if x != source.path)
        return not tree.obstacle(source.path) and not any(
            pattern.search(self._read(x)) for x in others
        )

    def _instructions(self) -> Iterator[str]:
        roots = [x.root for x in self._types.plugins]
        for path in self._view.tree.paths:
            is_read = ".claude/" in path or any(places.is_within(path, x) for x in roots)
            if path.endswith(("CLAUDE.md", "AGENTS.md")) or (
                is_read and path.endswith((".md", ".json"))
            ):
                yield path

    def _read(self, path: str) -> bytes:
        with suppress(UnreadableError):
            return self._view.tree.read(path)
        return b""

    def _folder(self) -> str:
        """Where a new definition goes."""
        if self._plugin is None:
            return posixpath.join(self._place, ".claude/agents")
        return next((x for x in self._plugin.agents if not x.endswith(".md")), "")

    def _full_name(self, folder: str, name: str) -> str | None:
        """What a step must call a definition in a folder. None if it would not be loaded."""
        if self._plugin is None:
            return name
        top = next((x for x in self._plugin.agents if places.is_within(folder, x)), None)
        if top is None:
            return None
        return ":".join([self._plugin.name, *filter(None, folder[len(top) :].split("/")), name])

    def _added(
        self, folder: str, stem: str, content: Callable[[str], bytes], wanted: Wanted
    ) -> str | Refusal:
        """Adds a definition under a name that is free, or finds that it is there already."""
        tree, spot = self._view.tree, wanted.grant.spot
        if link := tree.obstacle(folder):
            return Refusal(f"its definition would go behind the {link.kind} {link.path}", spot)
        stem = re.sub(r"[^\w-]+", "-", stem)
        for number in count(1):
            name = stem if number == 1 else f"{stem}-{number}"
            path, full = posixpath.join(folder, f"{name}.md"), self._full_name(folder, name)
            if full is None:
                reason = "the plugin's manifest lists its agents one by one; name a folder there"
                return Refusal(reason, spot)
            there = self.files.get(path) or self._read(path).replace(b"\r\n", b"\n")
            if there in (content(name), content(name).replace(b"\r\n", b"\n")):
                if self._defining(full) <= {path}:
                    return full
            elif not (there or tree.spellings(path) or self._is_taken(full)):
                self.files[path] = content(name)
                return full
        raise AssertionError("some number is free")

    def _defining(self, name: str) -> set[str]:
        """The files that define a type, the user's own among them."""
        meanings = self._here.meanings(name, self._place, self._plugin).values()
        sources = (x for meaning in meanings for x in meaning.sources)
        return {x.path for x in sources if x.definition.name == name}.union(
            x for x in self._types.files(name) if self._is_named(x, name)
        )

    def _is_named(self, path: str, name: str) -> bool:
        definition = read_definition(self._read(path))
        return bool(definition and definition.name == name.rpartition(":")[2])

    def _is_taken(self, name: str) -> bool:
        """Whether a type is defined, or some step names it and finds it elsewhere."""
        named = [*self.workflows.values(), *(x.agent_types for x in self._grants)]
        return bool(self._defining(name)) or any(name in x for x in named)


def _why_not(name: str, sources: list[Source], wanted: Wanted) -> Refusal | None:
    """Why no narrower definition can stand for a type, if none can."""
    spot, files = wanted.grant.spot, [x for x in sources if x.path]
    for definition, path in files:
        if flaw := definition.flaw:
            return Refusal(f"{flaw.fault}; {flaw.fix}", Spot(flaw.line, 1, path))
    if (name not in BUILT_IN and not files) or any(x.path.startswith("/") for x in files):
        reason = f"{name} is not defined in the project, so its briefing cannot be kept"
        return Refusal(f"{reason}; add its definition first", spot)
    if len(sources) != 1:
        paths = " or ".join(x.path or "a definition elsewhere" for x in sources)
        return Refusal(f"{name} may be {paths}; leave only one that is sure to apply", spot)
    definition, path = sources[0]
    used, held = wanted.tools or frozenset(), tools.capabilities(definition.scope)
    if wanted.tools is None and "execute" in held and "read" not in held:
        reason = f"{name} reads files only through its shell; add Read to its tools first"
        return Refusal(reason, Spot(definition.line, 1, path))
    if EVERY_TOOL in definition.least.tools:
        if unknown := min((x for x in used if not tools.is_known(x)), default=None):
            reason = f"it used {unknown}, and wfgov does not know what that tool can do"
            return Refusal(reason, spot)
    elif not path and (more := _gives(*used) - _gives(*definition.least.tools)):
        tool = min(x for x in used if _gives(x) & more)
        reason = f"it used {tool}, which the built-in type {name} is not sure to have"
        return Refusal(f"{reason}; give it a definition of its own", spot)
    return None
