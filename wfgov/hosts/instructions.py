"""Which files may be instructions, and those that CLAUDE.md and the like take in with `@path`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from wfgov.tree import Tree, UnreadableError

MAX_HOPS = 5
"""Claude Code follows imports no further."""
_INSTRUCTIONS = r"(?is)(.*/)?((claude[^/]*|agents?)\.md|\.(claude|grok|cursor)/rules/.*\.mdc?)"
_FENCED = r"(?ms)^(`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^ {0,3}\1[`~]*[ \t]*$|\Z)"
_IMPORT = r"(?<![\w`])@((?:\\ |[^\s\\#])+)"
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst", ".adoc", ".prompt")
_DESCRIPTIVE = (
    r"(readme|change_?log|changes|history|news|release[-_]notes|copying|notice|authors|contributors"
    r"|code_of_conduct|cmakelists)([-_.]([a-z]{2}|hans|hant|v?\d+))*(\.\w+)?"
    r"|licen[cs]es?([-.].*)?|(requirements|constraints).*\.txt"
)
"""Such a name may go on with a language or a version."""
_PROMPTS = r"(?s)(.*/)?(rules/.*|(agents|commands|prompts)/(?!readme)[^/]*)"
"""These are instructions whatever their names."""


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def describes(path: str) -> bool:
    """Whether a file is of a kind that tells of a project, as a README, a licence or a manifest."""
    path = path.lower()
    name = posixpath.basename(path)
    if re.fullmatch(_PROMPTS, path) or ("." in name and not is_prose(name)):
        return False
    return bool(re.fullmatch(_DESCRIPTIVE, name))


def may_instruct(path: str) -> bool:
    return is_prose(path) and not describes(path)


def with_imports(tree: Tree, paths: Iterable[str]) -> list[str]:
    """The paths, and the repository's files that the instructions among them import."""
    found = set(paths)
    level = sorted(x for x in found if re.fullmatch(_INSTRUCTIONS, x))
    seen = set(level)
    for _ in range(MAX_HOPS):
        if not level:
            break
        imported = {
            file
            for path, names in zip(level, tree.summaries(_imports_in, level), strict=True)
            if not isinstance(names, UnreadableError)
            for name in names
            for file in _files(tree, path, name)
        }
        level = sorted(imported - seen)
        seen |= imported
    return sorted(found | seen)


def _imports_in(content: bytes) -> tuple[str, ...]:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    names = [x.replace("\\ ", " ") for x in re.findall(_IMPORT, re.sub(_FENCED, "", text))]
    # Markdown's own marks, or the end of a sentence, may follow a path.
    bare = [re.split(r"[]*<]", name)[0].rstrip("_.,;:!?)") for name in names]
    return tuple(dict.fromkeys((*names, *bare)))


def _files(tree: Tree, importer: str, name: str) -> list[str]:
    folders = {posixpath.dirname(x) for x in (importer, tree.resolve(importer) or importer)}
    paths = {posixpath.normpath(posixpath.join(folder, name)) for folder in folders}
    inside = [x for x in paths if x.split("/")[0] not in ("", ".", "..", "~") and "\0" not in x]
    found = [x for path in inside for x in tree.spellings(path)]
    return [x for x in found if (real := tree.resolve(x)) and real in tree.paths]
