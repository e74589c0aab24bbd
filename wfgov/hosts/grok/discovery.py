"""Where Grok looks for workflows, and which files it takes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from wfgov.formats.encodings import as_utf8
from wfgov.hosts.base import Fault, Found, Place, Scope, View
from wfgov.hosts.grok import home
from wfgov.hosts.grok.facts import script_facts
from wfgov.hosts.places import carried, everywhere
from wfgov.hosts.scripts.facts import Meta
from wfgov.hosts.scripts.names import name_only
from wfgov.support.patterns import any_case
from wfgov.tree import Tree, UnreadableError
from wfgov.tree.disk import outside_tree

_FOLDER = ".grok/workflows"
_ELSEWHERE = any_case(r"(?:.+/\.grok/workflows/|\.grok/workflows/.+/)[^/]+\.rhai")
_BUILT_IN = Scope("builtin", None, [Found("deep-research", None)])


def scopes(view: View) -> list[Scope]:
    tree, computer = view
    project = Scope("project", tree, [*_project_files(view), *_skills_scripts(tree)])
    if computer is None:
        return [_BUILT_IN, project]
    if project.found and not home.is_trusted(computer):
        project = project._replace(untrusted="Grok does not trust this folder; run `grok --trust`")
    own = outside_tree(home.grok_home(computer))
    found = [
        Scope("bundled", own, _files(own, "bundled/workflows")),
        _BUILT_IN,
        project,
        Scope("personal", own, _files(own, "workflows")),
    ]
    if home.workflows_enabled(computer):
        return found
    off = Fault(
        "displaced-workflow",
        "is switched off, by GROK_WORKFLOWS or [workflows] in Grok's config.toml",
    )
    return [s._replace(found=[file._replace(fault=off) for file in s.found]) for s in found]


def _elsewhere(paths: list[str]) -> Iterable[str]:
    return filter(_ELSEWHERE.fullmatch, paths)


def _project_files(view: View) -> list[Found]:
    tree, found = view.tree, []
    for folder in tree.spellings(_FOLDER):
        files = _files(tree, folder)
        if folder != _FOLDER and not (view.computer and tree.kind(_FOLDER)):
            doubt = "loads where the file system ignores case, as on macOS and Windows"
            files = [file._replace(doubt=doubt) for file in files]
        found += files
    lost = Fault(
        "misplaced-workflow", f"is never listed: Grok reads only {_FOLDER}/*.rhai at the root"
    )
    misplaced = filter(tree.kind, tree.marks(_elsewhere))
    return found + [Found(posixpath.basename(path)[:-5], path, lost) for path in misplaced]


def skills(tree: Tree) -> Iterator[Place]:
    for top in (".grok", ".agents", ".claude", ".cursor"):
        yield from (x._replace(is_shared=True) for x in everywhere(tree, f"{top}/skills", ".rhai"))
    for top in (".grok", ".claude"):
        yield from (x._replace(is_shared=True) for x in everywhere(tree, f"{top}/plugins", ".rhai"))


def _skills_scripts(tree: Tree) -> Iterator[Found]:
    return carried(tree, skills(tree), is_workflow, meta_in)


def is_workflow(content: bytes) -> bool:
    """Whether a file is meant as a workflow, and not as Rhai for some other program."""
    if not isinstance(meta_in(content), Fault):
        return True
    text = as_utf8(content)
    return all(re.search(x, text) for x in (rb"\bmeta\s*=", rb"\b(?:agent|parallel)\("))


def _files(tree: Tree, folder: str) -> list[Found]:
    paths = tree.children(folder)
    linked = tree.kind(folder) == "symlink"
    if not linked:
        tree.summaries(
            meta_in, [x for x in paths if x.endswith(".rhai") and tree.kind(x) == "file"]
        )
    return [
        _examine(tree, path, linked)
        for path in paths
        if path.lower().endswith(".rhai") or tree.kind(path) != "folder"
    ]


def meta_in(content: bytes) -> Meta | Fault:
    return name_only(script_facts(content))


def _examine(tree: Tree, path: str, in_linked_folder: bool) -> Found:
    name, suffix = posixpath.splitext(posixpath.basename(path))

    def skipped(rule: str | None, reason: str) -> Found:
        return Found(name, path, Fault(rule, reason))

    if suffix.lower() != ".rhai":
        return skipped(None, "does not end in .rhai")
    folder, file = posixpath.split(path)
    kind = tree.kind(path) or tree.kind(posixpath.join(tree.resolve(folder) or folder, file))
    if in_linked_folder or kind == "symlink":
        return skipped("linked-file", "is behind a symlink, which Grok skips")
    if kind != "file":
        return skipped(
            "linked-file" if kind == "submodule" else "special-file", "is not a regular file"
        )
    if suffix != ".rhai":
        return skipped("workflow-name", "must end in .rhai, in lower case")
    (meta,) = tree.summaries(meta_in, [path])
    if isinstance(meta, UnreadableError):
        return skipped("unloadable-workflow", str(meta))
    if isinstance(meta, Fault):
        return Found(name, path, meta)
    if meta.name is None:
        return Found(name, path, doubt="its meta cannot be worked out, so it is taken to load")
    if meta.name != name:
        return skipped("workflow-name", f"must be called {meta.name}.rhai, after its meta.name")
    return Found(name, path)
