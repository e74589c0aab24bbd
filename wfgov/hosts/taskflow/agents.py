"""Which definition an agent's name leads to, and what Grok makes of its tools."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wfgov.formats import conflicts, jsonc
from wfgov.hosts.base import View
from wfgov.hosts.scripts.definitions import misnamed_key
from wfgov.hosts.taskflow import places
from wfgov.hosts.taskflow.places import Folder
from wfgov.tree import Obstacle, UnreadableError

READ_ONLY = frozenset({"read"})
MUTATING = frozenset(
    {"read", "web", "write", "execute", "mcp", "mcp-by-name", "spawn", "unattended"}
)
FALLBACK = "analyst"

_MAX_TOOLS_LENGTH = 1 << 15
_EDITING = frozenset("write write_file edit apply_patch search_replace".split())
_SHELLS = frozenset("bash run_terminal_cmd run_terminal_command".split())
# What JavaScript's trim() removes, which is not what Python's strip() does.
_BLANK = (
    " \t\n\v\f\r\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_ITEM = re.compile(f"[{_BLANK}]+-[{_BLANK}]")
_WORDS = {"true": True, "false": False, "null": None, "~": None}

_Value = str | list[str] | bool | None


class Agent(NamedTuple):
    name: str
    tools: tuple[str, ...] = ()
    """Empty for no limit."""
    model: str = ""
    body: str = ""
    path: str = ""
    """Only for a file of the repository."""
    tools_line: int | None = None
    conflict_line: int | None = None
    misnamed: tuple[str, int] | None = None
    """A key that was probably meant to limit its tools, with its line."""
    assumed: bool = False
    """It stands for a definition that is out of sight, or that cannot be read."""


def _built_in(tools: str, roles: str) -> dict[str, Agent]:
    pairs = (pair.split(":") for pair in roles.split())
    return {name: Agent(name, tuple(tools.split()), f"{{{{{role}}}}}") for name, role in pairs}


BUILT_IN = {
    **_built_in(
        "read",
        "critic:thinker final-arbiter:arbiter plan-arbiter:arbiter planner:strong "
        "visual-explorer:vision",
    ),
    **_built_in(
        "read bash",
        "analyst:thinker reviewer:strong risk-reviewer:reasoner scout:fast "
        "security-reviewer:reasoner verifier:fast",
    ),
    **_built_in(
        "read bash edit write",
        "doc-writer:fast executor:fast executor-code:strong executor-fast:fast "
        "executor-ui:vision recover:fast test-engineer:fast",
    ),
}


def mutates(tools: tuple[str, ...]) -> bool:
    """Whether any of the tools edits files or runs commands.

    One such tool lifts every limit: Taskflow knows only these two classes on Grok.
    """
    return edits(tools) or not _SHELLS.isdisjoint(tools)


def edits(tools: tuple[str, ...]) -> bool:
    """Whether it is meant to change files, unlike an agent with a shell for running tests."""
    return not tools or not _EDITING.isdisjoint(tools)


def _unquoted(text: str) -> str:
    text = text.strip(_BLANK)
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _fields(lines: list[str]) -> dict[str, tuple[_Value, int]]:
    """The values of front matter by key, each with its line.

    This is not YAML: indentation nests nothing, and the last of two keys wins.
    """
    fields: dict[str, tuple[_Value, int]] = {}
    open_key, items = "", list[str]()
    for number, line in enumerate(lines, 2):
        text = line.strip(_BLANK)
        if not text or text[0] == "#":
            continue
        if open_key and _ITEM.match(line):
            items += filter(None, [_unquoted(text[1:])])
            fields[open_key] = items, fields[open_key][1]
            continue
        key, colon, rest = (part.strip(_BLANK) for part in text.partition(":"))
        open_key, items = "", []
        if text.startswith("- ") or not (key and colon):
            continue
        if rest.startswith("[") and rest.endswith("]"):
            fields[key] = list(filter(None, map(_unquoted, rest[1:-1].split(",")))), number
        else:
            fields[key] = _WORDS.get(rest, _unquoted(rest)), number
            open_key = "" if rest else key
    return fields


def _string(value: _Value) -> str:
    """A value as JavaScript's String() gives it; empty for one that counts as false there."""
    return ",".join(value) if isinstance(value, list) else "true" if value is True else value or ""


def parse(content: bytes) -> Agent | None:
    """The agent that a file defines, if it defines one. Raises UnreadableError."""
    text = content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    end = text.find("\n---", 3)
    if not text.startswith("---") or end < 0:
        return None
    fields = _fields(text[4:end].split("\n"))
    name, description, tools, model = (
        fields.get(key, (None, 0))[0] for key in ("name", "description", "tools", "model")
    )
    if not _string(name) or description in (None, "", False):
        return None
    if len(_string(tools)) > _MAX_TOOLS_LENGTH:
        raise UnreadableError("lists more tools than wfgov reads")
    listed = tools.split(",") if isinstance(tools, str) else tools
    names = [x.strip(_BLANK) for x in listed] if isinstance(listed, list) else []
    line = fields["tools"][1] if "tools" in fields else None
    misnamed = None if line else misnamed_key(fields)
    return Agent(
        _string(name),
        tuple(filter(None, names)),
        _string(model),
        text[end + 4 :].strip(),
        tools_line=line,
        conflict_line=conflicts.conflict_line(text[:end]),
        misnamed=misnamed and (misnamed[0], fields[misnamed[0]][1]),
    )


class _Layer(NamedTuple):
    agents: dict[str, list[Agent]]
    """Which of several with one name wins depends on the file system."""
    certain: bool
    opaque: list[str]
    """Files that may define any name."""
    obstacles: list[Obstacle]


@lru_cache(256)
def _layer(folder: Folder, own: bool, on_machine: bool) -> _Layer:
    tree = folder.tree
    layer = _Layer({}, folder.certain, [], [])
    paths = [path for path in tree.children(folder.path) if path.endswith(".md")]
    tree.prefetch(paths)
    if own:
        layer.obstacles.extend(filter(None, map(tree.obstacle, [folder.path, *paths])))
    hidden = tree.resolve(folder.path) is None or tree.kind(folder.path) == "submodule"
    if hidden and not on_machine:
        layer.opaque.append("")
    for path in paths:
        try:
            agent = parse(tree.read(path))
        except UnreadableError:
            kind = tree.kind(path)
            if kind == "file" or (kind == "symlink" and not on_machine):
                layer.opaque.append(path if own else "")
            continue
        if agent:
            layer.agents.setdefault(agent.name, []).append(agent._replace(path=path if own else ""))
    return layer


class Agents:
    def __init__(self, view: View, place: str | None) -> None:
        computer = view.computer
        self._mirrors = computer is not None
        folders = places.agent_folders(view, place)
        self._project = [_layer(x, x.tree is view.tree, self._mirrors) for x in folders]
        own = [places.personal(view, computer, "agents")] if computer else []
        self._personal = [_layer(x, own=False, on_machine=True) for x in own]
        settings = _settings(places.personal(view, computer, "settings.json")) if computer else None
        self._roles = settings.child("modelRoles") if settings else jsonc.Object()
        replaced = computer and "PI_TASKFLOW_BUILTIN_AGENTS_DIR" in computer.environment
        off = settings and settings.child("taskflow").get("builtInAgents") is False
        self._built_in = {} if replaced or off else BUILT_IN
        self.obstacles = [x for layer in self._project for x in layer.obstacles]

    def _lookup(self, name: str, layers: list[_Layer]) -> list[Agent]:
        found: list[Agent] = []
        for layer in layers:
            found += layer.agents.get(name, [])
            found += [Agent(name, assumed=True)] if layer.opaque else []
            if layer.certain and name in layer.agents:
                return found
        if name in self._built_in:
            return [*found, self._built_in[name]]
        if name == FALLBACK:
            return [*found, Agent(name, assumed=True)]
        # Out of the repository's sight, anyone may have an agent of this name.
        return [
            *found,
            *([] if self._mirrors else [Agent(name, assumed=True)]),
            *self._lookup(FALLBACK, layers),
        ]

    def resolve(self, name: str, scope: str) -> list[Agent]:
        """Every definition that may run under a name."""
        layers = {"user": self._personal, "project": self._project}.get(scope)
        if layers is None:
            return self.on_resume(name)
        return self._lookup(name, layers) + ([] if self._mirrors else self.on_resume(name))

    def on_resume(self, name: str) -> list[Agent]:
        """Like `resolve`, for a resumed run, which ignores `agentScope`."""
        return self._lookup(name, [*self._project, *self._personal])

    def is_defined(self, name: str) -> bool:
        return name in BUILT_IN or any(name in x.agents for x in (*self._project, *self._personal))

    def files(self, names: Iterable[str] | None = None) -> set[str]:
        """The repository's files that may decide these names, or any name."""
        found = {path for layer in self._project for path in layer.opaque}
        for name in (key for x in self._project for key in x.agents) if names is None else names:
            found |= {agent.path for agent in self._lookup(name, self._project)}
        return found - {""}

    def model(self, given: str, agent: Agent) -> str | None:
        """A call's model; None where Taskflow passes none, or a person's settings choose it."""
        role = re.fullmatch(r"\{\{(\w+)\}\}", agent.model)
        model = given or (self._roles.text(role[1]) if role else agent.model)
        dropped = r"^\{\{.*\}\}$|/.*/|:(?:off|minimal|low|medium|high|xhigh)$"
        return model if model and not re.search(dropped, model) else None


def _settings(file: Folder) -> jsonc.Object | None:
    try:
        settings = jsonc.parse(file.tree.read(file.path))
    except UnreadableError:
        return None
    return settings if isinstance(settings, jsonc.Object) else None
