"""A workflow of an installed plugin, with the definitions and the set-up that lie beside it."""

from __future__ import annotations

from pathlib import Path

from wfgov.hosts.base import View
from wfgov.model.digests import File, manifest_digest
from wfgov.model.setup import Setup
from wfgov.support.lazy import Lazy
from wfgov.tree import Tree
from wfgov.tree.disk import DiskTree
from wfgov.workflows.inventory import Inventory
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


def as_installed(seen: Revision, listed: Candidate, project: View) -> Revision:
    """Complete a revision that was worked out from the project's files alone."""
    assert listed.tree
    assert listed.file
    plugin, setup = _plugin_in(listed.tree, project)
    seen = seen._replace(plugin_setup=setup)
    own = plugin.revision(seen.host, seen.name, listed.file, seen.content, ())
    of_project = seen.files[1:]
    # Where the project has a say in its agents, the plugin's definitions are no upper bound.
    is_overruled = seen.obstacles or any(x.path not in seen.pinned for x in of_project)
    if not isinstance(own, Revision) or own.obstacles or is_overruled:
        return seen
    found = _moved(own, listed.tree.prefix, of_project)
    return found._replace(pinned=seen.pinned, plugin_setup=setup)


def _plugin_in(folder: Tree, project: View) -> tuple[Inventory, Lazy[Setup]]:
    """Each plugin is read once, for all its workflows."""
    if _plugin_in not in folder.derived:
        root, computer = Path(folder.prefix), project.computer
        tree = DiskTree(root, [""])
        plugin = Inventory(tree, computer and computer._replace(cwd=root, root=root))
        folder.derived[_plugin_in] = plugin, Lazy(lambda: _setup_of(tree))
    found: tuple[Inventory, Lazy[Setup]] = folder.derived[_plugin_in]
    return found


def _setup_of(tree: Tree) -> Setup:
    # Its readers are slow to load, and only an approved plugin needs them.
    from wfgov.hosts.setup.reading import read_setup

    return read_setup(tree, is_plugin=True)


def _moved(revision: Revision, prefix: str, more: tuple[File, ...] = ()) -> Revision:
    """With the paths that its files have on this machine."""
    files = (*(File(prefix + path, sha256) for path, sha256 in revision.files), *more)
    return revision._replace(
        files=files,
        digest=manifest_digest("wfgov-revision-v1", files),
        children=tuple(_moved(child, prefix) for child in revision.children),
    )
