"""Judges an edit that is written in a script as «old¦new»."""

import re

from wfgov.hosts.base import View
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

JS = 'export const meta = { name: "%s", description: "d" };\n'
RHAI = 'let meta = #{ name: "t", description: "d" };\n'
READER = "---\nname: reader\ndescription: d\ntools: Read\n---\nRead.\n"
READS = '{agentType: "reader"}'


def compared(folder, host, path, files):
    """The verdict on the edit that is written in the files as «old¦new»."""
    revisions = []
    for side in (1, 2):
        root = folder / str(side)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(re.sub("«(.*?)¦(.*?)»", rf"\{side}", text))
        view = View(DiskTree(root, [".claude", ".grok"]))
        revisions.append(build(host, "t", path, (root / path).read_bytes(), view))
    assert all(x.permissions.grants for x in revisions)
    return difference((host, "t"), *revisions).verdict


def claude(folder, script, child=""):
    path = ".claude/workflows/t.js"
    files = {
        path: JS % "t" + script,
        ".claude/workflows/child.js": JS % "child" + child,
        ".claude/agents/reader.md": READER,
    }
    return compared(folder, "claude", path, files)


def grok(folder, script):
    path = ".grok/workflows/t.rhai"
    return compared(folder, "grok", path, {path: RHAI + script})


def each(body):
    return f"for (const x of args.xs) {{ {body} }}"
