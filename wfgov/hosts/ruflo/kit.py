"""The files that `ruflo init --grok` lays down, and the commands that they start."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from wfgov.formats import jsonc
from wfgov.formats.jsonc import Object, Unparsed
from wfgov.model.permissions import Action, ActionKind, Grant, Spot
from wfgov.support.patterns import any_case
from wfgov.tree import Obstacle, Tree, UnreadableError

_HOOK = ".grok/hooks/subagent-stop-team.json"
_HOSTS = ".claude-flow/team-hosts.json"
_SCRIPTS = ("grok-team-bus.mjs", "grok-team-store.mjs", "grok-subagent-stop-hook.mjs")
_KEYS = ("command", "url")
_PROFILE = any_case(r"ruflo-.*\.md")


class Kit(NamedTuple):
    files: list[str]
    obstacles: list[Obstacle]
    grants: list[Grant]
    actions: list[Action]


def of(tree: Tree, root: str) -> Kit:
    """The kit of the bus at `root`.

    Grok takes hooks and profiles from the repository's root, wherever the bus has its own.
    """
    kit = Kit([], [], [], [])
    for folder in dict.fromkeys((root, "")):
        for name in (*(f"scripts/{script}" for script in _SCRIPTS), _HOOK, _HOSTS):
            paths = tree.spellings(name, folder)
            kit.files.extend(paths)
            kit.obstacles.extend(filter(None, [tree.obstacle(posixpath.join(folder, name))]))
            for path in paths if name in (_HOOK, _HOSTS) else ():
                _commands(tree, path, "stop hook" if name == _HOOK else "exec host", kit)
        for profiles in tree.spellings(".grok/agents", folder):
            paths = tree.children(profiles)
            kit.files.extend(x for x in paths if _PROFILE.fullmatch(posixpath.basename(x)))
    kit.obstacles.extend(filter(None, map(tree.obstacle, kit.files)))
    return kit


def _commands(tree: Tree, path: str, label: str, kit: Kit) -> None:
    try:
        parsed = jsonc.parse(tree.read(path))
    except UnreadableError as error:
        parsed = Unparsed(str(error))
    grant = Grant(
        Spot(1, 1, path), label, label, None, frozenset({"host-process"}), False, (), (), 1
    )
    if isinstance(parsed, Unparsed):
        kit.grants.append(grant._replace(inexact=f"{path} {parsed.reason}"))
        return
    for entry in _entries(parsed):
        key = "command" if "command" in entry else "url"
        kind: ActionKind = "runs the command" if key == "command" else "posts to"
        rest = {name: x for name, x in entry.items() if name not in (key, "type", "timeout")}
        target = entry.text(key) or jsonc.written(entry[key])
        spot = entry.spot(key, path)
        kit.actions.append(
            Action(kind, f"{target} {jsonc.written(rest)}" if rest else target, spot)
        )
        if key == "command":
            kit.grants.append(grant._replace(spot=spot))


def _entries(value: Any) -> Iterator[Object]:
    if isinstance(value, Object) and any(not isinstance(value.get(x, {}), dict) for x in _KEYS):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _entries(item)
