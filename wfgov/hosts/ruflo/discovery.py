"""Where the team bus keeps its teams. Any folder can be its root, and none hides another."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator

from wfgov.hosts.base import Computer, Fault, Found, Scope, View
from wfgov.hosts.ruflo import team
from wfgov.support.patterns import any_case
from wfgov.tree import Tree, UnreadableError

_FOLDER = r"(?:(.+)/)?\.claude-flow"
_STATE = any_case(rf"{_FOLDER}(?:/teams(?:/.*)?)?")
_TEAM = any_case(rf"{_FOLDER}/teams/([^/]+)/team\.json")


def locate(path: str) -> tuple[str, str] | None:
    """The bus's root and the team's name, which is its folder's."""
    match = _TEAM.fullmatch(path)
    return (match[1] or "", match[2]) if match else None


def _roots(paths: list[str]) -> Iterable[str]:
    return (match[1] or "" for match in map(_STATE.fullmatch, paths) if match)


def scopes(view: View) -> list[Scope]:
    tree, computer = view
    roots = tree.marks(_roots)
    current = _root(computer) if computer else ""
    ordered = sorted(roots, key=lambda root: (root != current, root))
    return [Scope("project", tree, [x for root in ordered for x in _teams(view, root)], local=True)]


def _root(computer: Computer) -> str | None:
    variables = map(computer.environment.get, ("CLAUDE_PROJECT_DIR", "GROK_WORKSPACE_ROOT"))
    root = (computer.cwd / next(filter(None, variables), "")).resolve()
    inside = root.is_relative_to(computer.root)
    return "/".join(root.relative_to(computer.root).parts) if inside else None


def _teams(view: View, root: str) -> Iterator[Found]:
    tree = view.tree
    parents = tree.spellings(".claude-flow/teams", root)
    folders = [folder for parent in parents for folder in tree.children(parent)]
    for folder in folders:
        for path in tree.spellings("team.json", folder):
            # The disk also shows pipes and folders that git ignores, which must fail no commit.
            if view.computer or path in tree.paths or tree.kind(path) in ("file", None):
                yield Found(posixpath.basename(folder), path, _fault(tree, path), place=root)


def _fault(tree: Tree, path: str) -> Fault | None:
    try:
        loaded = team.load(tree.read(path))
    except UnreadableError as error:
        rules = {"file": "unloadable-workflow", "special": "special-file", "folder": "special-file"}
        return Fault(rules.get(tree.kind(path) or "", "linked-file"), str(error))
    return loaded if isinstance(loaded, Fault) else None
