"""Nothing hides: where a host looks, wfgov must have read the bytes that the host will get.

Hosts only say where they look. This module says what can stand in the way there: a link, a
submodule, a git attribute, an encoding, or a file that does not parse.
"""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from wfgov.formats.encodings import why_unread
from wfgov.hosts.known import HOSTS
from wfgov.hosts.places import contents
from wfgov.support.patterns import folder_of, matching, reaches_into
from wfgov.tree import MAX_LINKS, Obstacle, Tree, UnreadableError
from wfgov.workflows.inventory import Inventory
from wfgov.workflows.registry import host_of_file
from wfgov.workflows.revision import Revision

_PARSED = (".md", ".json", ".toml")
"""The set-up's other files are programs, which may be in any encoding."""
_COMMIT_IT = "put the files themselves here, so that a review and an approval cover their content"
_UNSET = "in .gitattributes, give it -working-tree-encoding -ident -filter, and no merge=union"


class Cause(NamedTuple):
    """One reason why a host may get other content than was judged."""

    rule: str
    path: str
    reason: str
    """Completes "This file ...", and quotes nothing from it."""
    advice: str = ""


Hidden = dict[Cause, set[str]]
"""For each cause, the paths that it affects."""


class _Loaded(NamedTuple):
    path: str
    is_plain: bool = False
    """No link may lead to it. Otherwise one that stays in the repository is followed."""
    is_parsed: bool = False
    """A host reads it as UTF-8."""


def in_tree(
    inventory: Inventory,
    revisions: Collection[Revision],
    pins: tuple[str, ...],
    changed: Collection[str] | None = None,
) -> Hidden:
    """What hides anything that a host may load. With `changed`, only those files are opened."""
    tree = inventory.tree
    # A hook asks about its base up to three times.
    known, key = tree.derived, (_where_hosts_look, inventory.included)
    if key not in known:
        known[key] = frozenset(_where_hosts_look(inventory))
    loaded = known[key].union(_needed_by(tree, revisions, pins))
    if loaded not in known:
        known[loaded] = _on_the_way(inventory, loaded)
    found: Hidden = known[loaded].copy()
    texts = {x.path for x in loaded if x.is_parsed}
    if changed is not None:
        linked = sorted(x for x in texts if x not in tree.paths)
        texts = texts.intersection(changed).union(inventory.view.tree.chosen(_is_unread, linked))
    # A file that git rewrites, or that is out of reach, has its cause already.
    explained = {x.path for x in found}
    for path, reason in (*_in_another_encoding(tree, texts), *_unparsed(inventory)):
        real = tree.resolve(path)
        if real and real not in explained and tree.kind(real) == "file":
            explained.add(real)
            found[Cause("unloadable-workflow", real, reason)] = {path}
    return found


def in_revision(inventory: Inventory, revision: Revision, pins: tuple[str, ...]) -> Hidden:
    """What hides a file that one revision needs."""
    return _on_the_way(inventory, set(_needed_by(inventory.tree, [revision], pins)))


def _where_hosts_look(inventory: Inventory) -> Iterator[_Loaded]:
    tree = inventory.tree
    for place in {x for host in HOSTS.values() for x in host.places(tree)}:
        for path in contents(tree, place):
            if not place.is_shared:
                yield _Loaded(path, is_plain=True, is_parsed=path.lower().endswith(place.endings))
            elif path.lower().endswith(place.endings) or not posixpath.splitext(path)[1]:
                yield _Loaded(path)
    for path in inventory.setup.loaded:
        yield _Loaded(path, is_parsed=path.lower().endswith(_PARSED))
    patterns = inventory.included
    yield from _crossed(tree, patterns)
    for path in filter(host_of_file, matching(tree.paths, patterns)):
        yield _Loaded(path, is_plain=True, is_parsed=True)


def _needed_by(
    tree: Tree, revisions: Collection[Revision], pins: tuple[str, ...]
) -> Iterator[_Loaded]:
    # A workflow's own file may lie anywhere on this machine.
    yield from (_Loaded(x.path) for x in revisions if x.path in tree.paths)
    yield from map(_Loaded, {file.path for x in revisions for file in x.files[1:]})
    for obstacle in {obstacle for x in revisions for obstacle in x.obstacles}:
        yield _Loaded(obstacle.path, is_plain=True)
    # Every submodule could hold a file of instructions, so the hosts' own patterns cross none.
    usual = {pattern for host in HOSTS.values() for pattern in host.setup}
    yield from _crossed(tree, [x for x in pins if x not in usual])


def _crossed(tree: Tree, patterns: Iterable[str]) -> Iterator[_Loaded]:
    """The links and submodules behind which a pattern could match."""
    for pattern in patterns:
        folder = folder_of(pattern)
        above = tree.obstacle(folder) if folder else None
        for path in [above.path] if above else tree.under(folder, ())[1]:
            real = tree.resolve(path)
            # A pattern that fits any folder finds the files behind a link under their own paths.
            followed = real and (tree.kind(real) == "file" or pattern.startswith("**/"))
            if reaches_into(pattern, path):
                yield _Loaded(path, is_plain=not followed)


def _on_the_way(inventory: Inventory, loaded: Iterable[_Loaded]) -> Hidden:
    """The links, submodules and attributes between some paths and their content."""
    tree = inventory.tree
    found: Hidden = {}
    files: dict[str, set[str]] = {}
    for path, is_plain, _ in loaded:
        if path in tree.paths and tree.kind(path) == "file":
            files.setdefault(path, set()).add(path)
            continue
        way, real = _follow(tree, path)
        if real and tree.kind(real) == "file":
            files.setdefault(real, set()).add(path)
        for obstacle in way:
            if is_plain or obstacle.kind != "symlink" or _leads_away(tree, obstacle.path):
                found.setdefault(_blocked(tree, obstacle), set()).add(path)
    for path, given in inventory.attributes.rewriting(files).items():
        reason = f"has the git attribute {' and '.join(given)}, so a host may read other content"
        found[Cause("special-file", path, reason, _UNSET)] = files[path]
    return found


def _follow(tree: Tree, path: str) -> tuple[list[Obstacle], str | None]:
    """Each link or submodule that a path passes, and where it ends if that is in the tree."""
    known: dict[str, tuple[list[Obstacle], str | None]] = tree.derived.setdefault(_follow, {})
    if path not in known:
        way: list[Obstacle] = []
        at: str | None = path
        while at and len(way) < MAX_LINKS and (obstacle := tree.obstacle(at)):
            way.append(obstacle)
            at = tree.through(obstacle.path, at) if obstacle.kind == "symlink" else None
        known[path] = way, at
    return known[path]


def _leads_away(tree: Tree, link: str) -> bool:
    real = tree.resolve(link)
    return real is None or not (real == "." or tree.kind(real) or tree.obstacle(real))


def _blocked(tree: Tree, obstacle: Obstacle) -> Cause:
    path, kind = obstacle
    if kind == "special":
        return Cause("special-file", path, "is not a regular file, where a host looks for one")
    if kind == "symlink" and _leads_away(tree, path):
        reason = "is a symlink to something that the repository does not hold"
        return Cause("linked-file", path, reason, _COMMIT_IT)
    return Cause("linked-file", path, f"is a {kind} on the way to governed files", _COMMIT_IT)


def _is_unread(content: bytes) -> bool:
    return bool(why_unread(content))


def _in_another_encoding(tree: Tree, paths: Collection[str]) -> Iterator[tuple[str, str]]:
    tree.prefetch(paths)
    for path in sorted(paths):
        with suppress(UnreadableError):
            if reason := why_unread(tree.read(path)):
                yield path, reason


def _unparsed(inventory: Inventory) -> Iterator[tuple[str, str]]:
    # A line of the set-up may hold a secret, so no finding points at one, to be shown.
    for _, path, line, reason in inventory.setup.unread:
        yield path, reason + f" (line {line})" * (line > 1)
    for host in HOSTS.values():
        yield from host.unread(inventory.tree)


def is_untouched(path: str, before: Inventory, after: Inventory) -> bool:
    """Whether a path has the same content in two trees, reached by the same links."""
    old, new = (_state(x, path) for x in (before, after))
    return old is not None and old == new


def _state(inventory: Inventory, path: str) -> object:
    """All that decides what a host gets at a path. None if that cannot be told."""
    tree = inventory.tree
    way, real = _follow(tree, path)
    try:
        targets = [
            tree.link_target(x) if kind == "symlink" else tree.commit_of(x) for x, kind in way
        ]
    except UnreadableError:
        return None
    if not (real and tree.kind(real) == "file"):
        return (way, targets, real and tree.kind(real)) if all(targets) else None
    digest = inventory.digest_of(real)
    return digest and (way, targets, digest, inventory.attributes.rewriting([real]))
