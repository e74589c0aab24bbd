"""Which files Claude Code takes as workflows, and under which names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from wfgov.formats.encodings import as_utf8
from wfgov.hosts.base import Fault, Found, Place, Scope, View
from wfgov.hosts.claude import places
from wfgov.hosts.claude.facts import script_facts
from wfgov.hosts.claude.places import SUFFIXES
from wfgov.hosts.places import carried, everywhere
from wfgov.hosts.scripts.facts import Meta
from wfgov.hosts.scripts.names import name_only
from wfgov.tree import Tree, UnreadableError, upwards

BUNDLED = ("deep-research",)
_FOLDER = ".claude/workflows"
_MAY_EXPORT_META = re.compile(rb"export\W*(?:/|const\W*(?:/|meta\b|\w*\\))")
"""It spares parsing most helpers. A slash may start a comment, and a backslash an escape."""
_LAUNCH = re.compile(rb"\b(?:agent|workflow)\s*\(")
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
    plugins = places.published(tree)
    for plugin in plugins:
        doubt, place = "runs where this plugin is installed", f"plugin {plugin.root}"
        files = [
            x._replace(place=place, doubt=x.doubt or doubt) for x in _plugin_files(tree, plugin)
        ]
        found.append(Scope("plugin", tree, files))
    listed = {x.path for scope in found if scope.tree is tree for x in scope.found}
    scripts = carried(tree, _skills(tree, plugins), is_workflow, meta_in)
    return [*found, Scope("project", tree, [x for x in scripts if x.path not in listed])]


def looked_at(tree: Tree) -> Iterator[Place]:
    plugins = places.published(tree)
    yield from everywhere(tree, _FOLDER, *SUFFIXES)
    yield from everywhere(tree, ".claude/agents", ".md")
    yield from everywhere(tree, ".claude-plugin/plugin.json", ".json")
    yield from everywhere(tree, ".claude-plugin/marketplace.json", ".json")
    for plugin in plugins:
        yield from (Place(path, SUFFIXES) for path in plugin.workflows)
        yield from (Place(path, (".md",)) for path in plugin.agents)
    yield from _skills(tree, plugins)


def _skills(tree: Tree, plugins: list[places.Plugin]) -> Iterator[Place]:
    own = (x.path for x in everywhere(tree, ".claude/skills"))
    for path in (*own, *(path for plugin in plugins for path in plugin.skills)):
        yield Place(path, SUFFIXES, is_shared=True)


def is_workflow(content: bytes) -> bool:
    """Whether a loose file is meant as a workflow. Other programs export a `meta` too."""
    text = as_utf8(content)
    if not _MAY_EXPORT_META.search(text):
        return False
    facts = script_facts(content)
    return not isinstance(facts, Fault) or bool(facts.rule and _LAUNCH.search(text))


def _project_files(view: View, folder: str) -> Iterator[Found]:
    tree = view.tree
    for spelling in tree.spellings(_FOLDER, folder):
        doubt = (
            None
            if spelling.endswith(_FOLDER)
            else "loads where the file system ignores case, as on macOS and Windows"
        )
        yield from (x._replace(doubt=x.doubt or doubt) for x in _files(tree, spelling))


def _plugin_files(tree: Tree, plugin: places.Plugin) -> list[Found]:
    found = {x.path: x for top in plugin.workflows for x in _files(tree, top)}
    return [x._replace(name=f"{plugin.name}:{x.name}") for x in found.values()]


def _files(tree: Tree, top: str) -> list[Found]:
    if tree.kind(tree.resolve(top) or top) == "file":
        return [_examine(tree, top)]
    paths = list(places.files_under(tree, top))
    tree.summaries(meta_in, [path for path in paths if path.lower().endswith(SUFFIXES)])
    found = [_examine(tree, path) for path in paths]
    doubt = "is in a subfolder, which Claude Code may or may not read"
    return [x if posixpath.dirname(x.path or "") == top else x._replace(doubt=doubt) for x in found]


def meta_in(content: bytes) -> Meta | Fault:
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
    (meta,) = tree.summaries(meta_in, [path])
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
