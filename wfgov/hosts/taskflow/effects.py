"""What the Taskflow server does itself, outside any sandbox: commands, hooks and paths."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wfgov.formats.jsonc import Object, written
from wfgov.hosts.taskflow.graph import PLACEHOLDER
from wfgov.model.permissions import Action, ActionKind, Spot

RUNS: ActionKind = "runs the command"
WORKSPACES = ("temp", "dedicated", "worktree")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:")
_ARGUMENT = re.compile(r"\{args\.([\w-]+)")
_MAX_VALUE = 1 << 12


class Hook(NamedTuple):
    event: str
    action: Action
    run: Any
    """Its command, if it has one."""


def shown(value: Any) -> str:
    return value if isinstance(value, str) else written(value)


def arguments(flow: Object, given: Mapping[str, str]) -> dict[str, str]:
    """The values that the files give to a flow's arguments."""
    specs = flow.child("args")
    defaults = {x: written(specs[x]["default"]) for x in specs if "default" in specs.child(x)}
    return {**{name: _bounded(text) for name, text in defaults.items()}, **given}


def texts(values: Mapping[str, str]) -> dict[str, str]:
    """The values that are plain texts, without their quotes."""
    return {name: x[1:-1] for name, x in values.items() if re.fullmatch(r'"[^"\\]*"', x)}


def with_values(text: str, values: Mapping[str, str]) -> str:
    """A text, followed by the values of the arguments that it uses.

    A new default for an argument changes a command as much as an edit of the command does.
    """
    used = [f"{x} = {values[x]}" for x in sorted(set(_ARGUMENT.findall(text))) if x in values]
    return f"{text}, where {' and '.join(used)}" if used else text


def passed_on(phase: Object, values: Mapping[str, str]) -> dict[str, str]:
    found = {x: with_values(written(value), values) for x, value in phase.child("with").items()}
    return {name: _bounded(text) for name, text in found.items()}


def _bounded(text: str) -> str:
    """A text, or its start and its digest if it is long.

    Values that quote each other would grow with every level of flows.
    """
    if len(text) <= _MAX_VALUE:
        return text
    return f"{text[:200]}… (SHA-256 {hashlib.sha256(text.encode()).hexdigest()})"


def joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path if _ABSOLUTE.match(path) else posixpath.join(folder, path))


def leaves(path: str) -> bool:
    """Whether a path may lead out of the folder in which Taskflow was started."""
    return bool(_ABSOLUTE.match(path) or path.split("/")[0] == ".." or PLACEHOLDER.search(path))


def is_beside_flow(phase: Object, flow: Object) -> bool:
    return "flow" in (flow.get("scriptCwd"), phase.get("scriptCwd"))


def command(phase: Object, flow: Object, folder: str) -> str:
    """A script phase's command, with its input and its folder.

    Standard input is part of it: for `sh` or `node`, that is the program.
    """
    text = shown(phase.get("run"))
    if "input" in phase:
        text += f" with the input {written(phase['input'])}"
    if is_beside_flow(phase, flow):
        text += " beside the flow's file"
    return text if folder == "." else f"{text} in {folder}"


def compilers(phase: Object, path: str) -> Iterator[Action]:
    for scorer in phase.child("score").children("scorers"):
        if scorer.get("type") == "code-compiles":
            program = "node" if scorer.get("language") == "javascript" else "npx --no-install tsc"
            yield Action(RUNS, f"{program}, on the code that it scores", scorer.spot("type", path))


def hooks(flow: Object, path: str) -> Iterator[Hook]:
    """A flow's hooks. Any event counts, and an action of an unknown type counts as a command."""
    events = flow.child("hooks")
    for event, given in events.items():
        for hook in given if isinstance(given, list) else [given]:
            run = hook.get("run") if isinstance(hook, Object) else hook
            yield Hook(event, _hook(hook, events.spot(event, path)), run)


def _hook(hook: Any, spot: Spot) -> Action:
    if not isinstance(hook, Object):
        return Action(RUNS, shown(hook), spot)
    kinds: dict[str, tuple[ActionKind, str]] = {
        "webhook": ("posts to", "url"),
        "file": ("writes the file", "path"),
    }
    kind, key = kinds.get(hook.text("type"), (RUNS, "run"))
    plain = hook.keys() == {"type", key}
    return Action(kind, shown(hook[key] if plain else hook), hook.spot(key, spot.path))
