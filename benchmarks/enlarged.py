"""A real repository's tip as a project, with its workflows and set-up many times over."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from measure import WFGOV, Project

_NAMED = [
    *(f".{host}/{x}/*" for host in ("claude", "grok") for x in ("agents", "commands", "skills")),
    ".grok/hooks/*",
    "plugins/*/",
]
"""The files and folders that each go by a name."""


def project_of(clone: Path, times: int) -> Project:
    project = Project()
    git = "git", "-C", clone, "rev-parse"
    objects = project.run(*git, "--path-format=absolute", "--git-path", "objects")
    project.write(".git/objects/info/alternates", objects)
    project.run("git", "read-tree", project.run(*git, "HEAD").strip())
    # A file that the clone lacks is left out.
    project.run("git", "checkout-index", "--all", "--index", statuses=(0, 1, 128))
    shutil.rmtree(project.root / ".wfgov", ignore_errors=True)
    endings = [f"-c{x}" for x in range(1, times)]
    named = [x for pattern in _NAMED for x in project.root.glob(pattern) if not x.is_symlink()]
    for workflow in workflows(project):
        if not workflow["path"].startswith("plugins/"):
            _copy_workflow(project.root / workflow["path"], workflow["name"], endings)
    for ending in endings:
        for path in named:
            _copy_named(path, ending)
    for file in (".claude/settings.json", ".mcp.json"):
        with suppress(FileNotFoundError, ValueError):
            settings = json.loads((project.root / file).read_bytes())
            project.write(file, json.dumps(_more_settings(settings, endings), indent=2))
    project.commit()
    return project


def workflows(project: Project) -> list[dict]:
    """The project's own that would run, the smallest first."""
    listed = json.loads(project.run(WFGOV, "list", "--format", "json"))["workflows"]
    own = [x for x in listed if x["path"] and x["status"] in ("active", "may-run")]
    return sorted(own, key=lambda x: (project.root / x["path"]).stat().st_size)


def _copy_workflow(file: Path, name: str, endings: list[str]) -> None:
    for ending in endings:
        text = _renamed(file.read_bytes(), re.escape(name), ending)
        file.with_stem(file.stem + ending).write_bytes(text)


def _copy_named(path: Path, ending: str) -> None:
    copy = path.with_stem(path.stem + ending)
    if path.is_dir():
        shutil.copytree(path, copy, symlinks=True)
    else:
        shutil.copy(path, copy)
    # Each copy gets bytes of its own, since equal files are read only once.
    for file in copy.rglob("*") if path.is_dir() else [copy]:
        if file.is_file() and not file.is_symlink():
            file.write_bytes(_renamed(file.read_bytes(), r"[\w:-]+", ending))


def _renamed(text: bytes, name: str, ending: str) -> bytes:
    pattern = rf"""\bname["']?\s*:\s*["'`]?{name}""".encode()
    return re.sub(pattern, rb"\g<0>" + ending.encode(), text, count=1)


def _more_settings(settings: dict, endings: list[str]) -> dict:
    for rules in settings.get("permissions", {}).values():
        if isinstance(rules, list):
            rules += [x.replace("(", f"(x{ending}") for ending in endings for x in rules]
    for groups in settings.get("hooks", {}).values():
        groups += [
            x | {"matcher": x.get("matcher", "") + ending} for ending in endings for x in groups
        ]
    servers = settings.get("mcpServers", {})
    servers |= {name + ending: x for ending in endings for name, x in servers.items()}
    return settings
