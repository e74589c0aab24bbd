"""Finds and reads the skills that a definition preloads."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wfgov.formats.frontmatter import read_front_matter
from wfgov.hosts.scripts.definitions import guards, names_in
from wfgov.model.permissions import Action, ActionKind, Spot
from wfgov.support.cache import remembered
from wfgov.support.patterns import any_case
from wfgov.tree import Tree, UnreadableError

RUNS: ActionKind = "runs the command"
STARTS: ActionKind = "starts hooks or servers"
_PRE_APPROVES: ActionKind = "asks for no permission to use"
_FOLDER = any_case(r"((?:.*/)?\.(?:claude|grok|agents|cursor))/(?:skills|commands)(?:/|$)")
_MATTER = re.compile(r"\s*---[^\S\n]*\n(.*?)^---", re.S | re.M)
_NAME = re.compile(r"^name:[ \t]*['\"]?([^\r\n'\"]+)", re.M)
_INLINE = re.compile(r"```!(.*?)(?:```|\Z)|(?<!\S)!`([^`]+)", re.S)


class Skill(NamedTuple):
    text: str
    name: str | None
    """What it calls itself, which need not be its folder's name."""
    actions: tuple[Action, ...]
    """What loading it does in a host that heeds more than its text."""
    guards: frozenset[str] = frozenset()

    @property
    def starts_commands(self) -> bool:
        return any(action.kind in (RUNS, STARTS) for action in self.actions)


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def inline_commands(text: str) -> Iterator[tuple[str, int]]:
    """The commands that run when a skill is loaded, each with its line."""
    # The pattern is tried at every character, and few skills have a command.
    if "!`" not in text and "```!" not in text:
        return
    line, seen = 1, 0
    for command in _INLINE.finditer(text):
        line, seen = line + text.count("\n", seen, command.start()), command.start()
        yield (command[1] or command[2] or "").strip(), line


def _skill(content: bytes) -> Skill:
    text = decoded(content)
    actions = [Action(RUNS, command, Spot(line)) for command, line in inline_commands(text)]
    match = _MATTER.match(text)
    header = match[1] if match else ""
    named = _NAME.search(header)
    name = named[1].strip() if named else None
    matter = read_front_matter(header, 1)
    if matter is None or not matter.plain or "<<" in matter.fields:
        # A more lenient parser may find these, and an escape can spell any key.
        if re.search(r"hooks['\"]?\s*:|allowed-tools|\\[xuU]", header):
            deciding = re.sub(r"^description:[ \t]+\w.*\n", "", header, flags=re.M)
            actions.append(Action(STARTS, deciding, Spot(1)))
        return Skill(text, name, tuple(actions))
    hooks, allowed = matter.fields.get("hooks"), matter.fields.get("allowed-tools")
    if hooks and hooks.value:
        actions.append(Action(STARTS, json.dumps(hooks.value, sort_keys=True), Spot(hooks.line)))
    if allowed:
        actions += (Action(_PRE_APPROVES, x, Spot(allowed.line)) for x in names_in(allowed.value))
    own = matter.fields.get("name")
    name = own.value if own and isinstance(own.value, str) else name
    return Skill(text, name, tuple(actions), guards(hooks and hooks.value))


def _with_skills(paths: list[str]) -> Iterable[str]:
    return (match[1] for match in map(_FOLDER.match, paths) if match)


def setting_folders(tree: Tree, names: Iterable[str]) -> list[str]:
    """Every folder of one of these names, such as `.claude`, that may hold skills."""
    names = list(names)
    found = set(tree.marks(_with_skills))
    found |= {path for name in names for path in tree.spellings(name)}
    return sorted(x for x in found if posixpath.basename(x).casefold() in names)


class Skills:
    """The skills and commands in some folders, found by name.

    Which of several with one name is loaded depends on where the host starts, so all count.
    """

    def __init__(self, tree: Tree, folders: Iterable[str]) -> None:
        """Each of the folders may have `skills` and `commands` in it."""
        self._tree, self._folders = tree, list(folders)
        self._by_name: dict[str, list[str]] = {}
        tops = [x for folder in self._folders for x in tree.spellings("skills", folder)]
        paths = [
            path
            for top in tops
            for folder in tree.children(top)
            for path in tree.spellings("SKILL.md", folder)
        ]
        tree.prefetch(paths)
        for path in paths:
            for name in {posixpath.basename(posixpath.dirname(path)), self.read(path).name or ""}:
                self._by_name.setdefault(name.casefold(), []).append(path)

    def read(self, path: str) -> Skill:
        try:
            content = self._tree.read(path)
        except UnreadableError:
            unknown = Action(RUNS, "whatever a skill that wfgov cannot read holds", Spot(1))
            return Skill("", None, (unknown,))
        return remembered("skill", content, lambda: _skill(content))

    def files(self, name: str) -> list[str]:
        """The files that may be the skill of this name.

        A name may start with that of a plugin or a subfolder, and a colon.
        """
        last = name.rpartition(":")[2]
        found = {path for x in (name, last) for path in self._by_name.get(x.casefold(), ())}
        return sorted(found.union(self._commands(name), self._commands(last), self._hidden(last)))

    def _commands(self, name: str) -> Iterator[str]:
        for folder in self._folders:
            yield from self._tree.spellings(f"commands/{name.replace(':', '/')}.md", folder)

    def _hidden(self, name: str) -> Iterator[str]:
        """Links and submodules behind which the skill could be."""
        for folder in self._folders:
            obstacle = self._tree.obstacle(posixpath.join(folder, "skills", name))
            if obstacle and (obstacle.kind == "submodule" or not self._tree.resolve(obstacle.path)):
                yield obstacle.path
