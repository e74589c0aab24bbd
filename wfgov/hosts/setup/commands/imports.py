"""The files that a program in Python, JavaScript or a like language plainly loads or starts."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from wfgov.hosts.setup.commands import programs
from wfgov.hosts.setup.commands.files import MAX_READ, Files
from wfgov.tree import steps, upwards

_JAVASCRIPT = ".js .mjs .cjs .ts .mts .cts .tsx .jsx".split()
LANGUAGES = {
    **dict.fromkeys(_JAVASCRIPT, "node"),
    **dict.fromkeys((".sh", ".bash", ".zsh"), "sh"),
    **dict.fromkeys((".rb", ".pl", ".php", ".lua", ".ps1", ".bat", ".cmd", ".awk"), "other"),
    ".py": "python",
}
_PYTHON_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:import[ \t]+([\w., \t]+)"
    r"|from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^()]*\)|[\w, \t]*))",
    re.M,
)
_SPECIFIER = re.compile(
    r"""\b(?:from|import|require|require_relative)[\s(]{0,40}["'`]([^"'`\n]{1,300})["'`]"""
)
_QUOTED = re.compile(r"""(["'`])((?:(?!\1)[^\n]){1,300})\1""")
_STARTS_CODE = re.compile(
    r"subprocess|os\.(?:system|exec|popen)|runpy|importlib|child_process|execa|Bun\.spawn"
    r"|Deno\.Command|\b(?:require|import)\((?![\"'])"
)
_COMMENT = re.compile(r'""".*?"""|^[ \t]*(?:#|//|/?\*)[^\n]*', re.S | re.M)
_PATH = re.compile(r"[\w./-]+")


def language_of(path: str) -> str | None:
    return LANGUAGES.get(posixpath.splitext(path)[1].lower())


def language_in(text: str) -> str | None:
    """The language of a script with no telling name. Without a `#!` line, a shell runs it."""
    first = text.partition("\n")[0]
    if not first.startswith("#!") or re.search(r"\b(ba|z|da|k)?sh\b", first):
        return "sh"
    if re.search(r"python|\buv\b", first):
        return "python"
    return "node" if programs.JAVASCRIPT.intersection(re.findall(r"[\w-]+", first)) else "other"


def python_module(files: Files, name: str, roots: Sequence[str]) -> Iterator[str]:
    """The files that importing a module runs: its own, and those of the packages above it."""
    for root in roots:
        for step in steps(name.replace(".", "/")):
            base = posixpath.join(root, step)
            yield from files.existing(f"{base}.py")
            if not files.existing(base):
                break
            yield from files.existing(f"{base}/__init__.py")


def javascript_module(files: Files, path: str) -> list[str]:
    """The files that a path may mean, with or without its ending."""
    # TypeScript names a file by what it is compiled to.
    stems = dict.fromkeys((path, re.sub(r"\.[mc]?jsx?$", "", path), posixpath.join(path, "index")))
    paths = [path, f"{path}.json", *(stem + ending for stem in stems for ending in _JAVASCRIPT)]
    return [x for each in paths for x in files.existing(each) if not files.is_folder(x)]


def imported(files: Files, text: str, language: str, folder: str, roots: list[str]) -> list[str]:
    """What code in `folder` imports. `roots` are where Python looks besides."""
    known: dict[object, list[str]] = files.tree.derived.setdefault(imported, {})
    key = text, language, folder, tuple(roots)
    if key not in known:
        if language == "python":
            known[key] = [*dict.fromkeys(_python_imports(files, text, folder, roots))]
        else:
            known[key] = _required(files, text, language, folder)
    return known[key]


def _required(files: Files, text: str, language: str, folder: str) -> list[str]:
    found: list[str] = []
    for name in dict.fromkeys(_SPECIFIER.findall(text)):
        path = posixpath.normpath(posixpath.join(folder, name))
        if (name.startswith(".") or language == "other") and not path.startswith(("..", "/")):
            found += files.existing(f"{path}.rb") if language == "other" else ()
            found += javascript_module(files, "" if path == "." else path)
    return found


def _python_imports(files: Files, text: str, folder: str, roots: list[str]) -> Iterator[str]:
    above = upwards(folder)
    roots = [folder, *roots]
    if "sys.path" in text:
        # Scripts add a folder above their own, or one in it that they name.
        lines = "\n".join(x for x in text.split("\n") if re.search(r"sys\.path|__file__", x))
        names = [x[1].strip("./") for x in _QUOTED.findall(lines) if _PATH.fullmatch(x[1])][:8]
        inner = [posixpath.join(x, y) for x in above for y in [*names, "/".join(names)] if y]
        roots += [*above, *(x for path in inner for x in files.existing(path))]
    roots = list(dict.fromkeys(roots))
    for plain, package, members in _import_statements(text):
        name = package.lstrip(".")
        dots = len(package) - len(name)
        modules = [x.split()[0] for x in plain.split(",") if x.strip()]
        modules += [f"{name}.{x}" for x in re.findall(r"\w+", members) or ["_"] if package]
        for module in modules:
            yield from python_module(files, module.strip("."), above[dots - 1 : dots] or roots)


@lru_cache(MAX_READ)
def _import_statements(text: str) -> list[tuple[str, str, str]]:
    return [*dict.fromkeys(_PYTHON_IMPORT.findall(text))]


@lru_cache(MAX_READ)
def started(text: str) -> list[str]:
    """The paths of scripts in the quoted texts of code that starts programs or computes imports."""
    if not _STARTS_CODE.search(text):
        return []
    quoted = (x[1] for x in _QUOTED.findall(_COMMENT.sub("", text)))
    return [*dict.fromkeys(x for each in quoted for x in _PATH.findall(each) if language_of(x))]
