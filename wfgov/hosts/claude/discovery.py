"""Which files Claude Code takes as workflows, and under which names."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from wfgov.hosts.base import Fault, Found, Scope, View
from wfgov.hosts.claude import places
from wfgov.hosts.claude.facts import script_facts
from wfgov.hosts.scripts.facts import Meta
from wfgov.hosts.scripts.names import name_only
from wfgov.tree import Tree, UnreadableError, upwards

SUFFIXES = (".js", ".mjs", ".cjs")
BUNDLED = ("deep-research",)
_FOLDER = ".claude/workflows"
_LINKED = Fault("linked-file", "is behind a symlink, which Claude Code is taken to follow")


def scopes(view: View) -> list[Scope]:
    tree, computer = view
    found = [Scope("bundled", None, [Found(name, None) for name in BUNDLED])]
    in_reach = upwards(computer.start) if computer else []
    for folder in dict.fromkeys([*in_reach, *places.project_folders(tree)]):
        files = list(_project_files(view, folder))
        if folder not in in_reach:
            doubt = f"runs where Claude Code is started in {folder}" if computer else None
            files = [x._replace(place=folder, doubt=x.doubt or doubt) for x in files]
        found.append(Scope("project", tree, files))
    if computer:
        own = places.personal_tree(computer)
        found.append(Scope("personal", own, _files(own, "workflows")))
        found += (
            Scope("plugin", x, _plugin_files(x, plugin)) for x, plugin in places.installed(computer)
        )
    for plugin in places.published(tree):
        doubt, place = "runs where this plugin is installed", f"plugin {plugin.root}"
        files = [
            x._replace(place=place, doubt=x.doubt or doubt) for x in _plugin_files(tree, plugin)
        ]
        found.append(Scope("plugin", tree, files))
    unread = [
        Found(path, path, Fault("unloadable-workflow", f"{why}, so its workflows are not known"))
        for path, why in places.unread_manifests(tree)
    ]
    return [*found, Scope("plugin", tree, unread)]


def _project_files(view: View, folder: str) -> Iterator[Found]:
    tree = view.tree
    spellings = tree.spellings(_FOLDER, folder)
    for spelling in spellings:
        doubt = (
            None
            if spelling.endswith(_FOLDER)
            else "loads where the file system ignores case, as on macOS and Windows"
        )
        yield from (x._replace(doubt=x.doubt or doubt) for x in _files(tree, spelling))
    if view.computer is None:
        yield from _links(tree, tree.spellings(".claude", folder) + spellings)


def _links(tree: Tree, folders: list[str]) -> Iterator[Found]:
    """A fault for each folder that is a link or a submodule.

    Behind such a link there may be workflows that this tree does not show.
    """
    for folder in folders:
        if (kind := tree.kind(folder)) in ("symlink", "submodule"):
            yield Found(folder, folder, Fault("linked-file", f"is a {kind}"))


def _plugin_files(tree: Tree, plugin: places.Plugin) -> list[Found]:
    found = {x.path: x for top in plugin.workflows for x in _files(tree, top)}
    named = [x._replace(name=f"{plugin.name}:{x.name}") for x in found.values()]
    manifests = tree.spellings(".claude-plugin", plugin.root)
    return [*named, *_links(tree, [x for x in (*manifests, *plugin.workflows) if x not in found])]


def _files(tree: Tree, top: str) -> list[Found]:
    if tree.kind(tree.resolve(top) or top) == "file":
        return [_examine(tree, top)]
    paths = list(places.files_under(tree, top))
    tree.summaries(_meta, [path for path in paths if path.lower().endswith(SUFFIXES)])
    found = [_examine(tree, path) for path in paths]
    doubt = "is in a subfolder, which Claude Code may or may not read"
    return [x if posixpath.dirname(x.path or "") == top else x._replace(doubt=doubt) for x in found]


def _meta(content: bytes) -> Meta | Fault:
    return name_only(script_facts(content))


def _is_script(tree: Tree, path: str) -> bool:
    """Whether a file would load as a script, whatever its ending.

    It is not known which endings a path may have.
    """
    try:
        content = tree.read(path)
    except UnreadableError:
        return False
    return not content.startswith((b"# ", b"---")) and not isinstance(script_facts(content), Fault)


def _examine(tree: Tree, path: str) -> Found:
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    if suffix.lower() not in SUFFIXES and not _is_script(tree, path):
        return Found(stem, path, Fault(None, "does not end in .js"))
    # A personal folder is often a link into someone's dotfiles, and no review covers it anyway.
    linked = not tree.prefix and tree.obstacle(path)
    (meta,) = tree.summaries(_meta, [path])
    if isinstance(meta, UnreadableError):
        return Found(
            stem, path, Fault("linked-file" if linked else "unloadable-workflow", str(meta))
        )
    if isinstance(meta, Fault):
        return Found(stem, path, meta)
    by_path = (
        Fault(None, "does not end in .js, so it runs only by its path") if suffix != ".js" else None
    )
    # Whatever wins its name, a script can be run by its path.
    return Found(meta.name or stem, path, _LINKED if linked else by_path, may_run=True)
