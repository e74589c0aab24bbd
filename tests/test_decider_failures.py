"""Edits to what fails, is caught or is waited for. Each is written as «old¦new»."""

import re

import pytest

from wfgov.changes import difference
from wfgov.hosts.base import View
from wfgov.revision import build
from wfgov.tree.disk import DiskTree

HEADS = {
    "claude": (".claude/workflows/@.js", 'export const meta = { name: "@", description: "d" };'),
    "grok": (".grok/workflows/@.rhai", 'let meta = #{ name: "@", description: "d" };'),
}
READER = "---\nname: reader\ndescription: d\ntools: Read\n---\nRead.\n"
FIX = "await agent('Fix it');"
LOOK = "await agent('Fix it', {agentType: 'reader'});"


def is_expanded(folder, script, host="claude", child=""):
    revisions, (path, head) = [], HEADS[host]
    for side in (1, 2):
        root, files = folder / str(side), {".claude/agents/reader.md": READER}
        for name, text in {"t": script, "child": child}.items():
            code = re.sub("«(.*?)¦(.*?)»", rf"\{side}", text)
            files[path.replace("@", name)] = f"{head.replace('@', name)}\n{code}"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        own, view = path.replace("@", "t"), View(DiskTree(root, [".claude", ".grok"]))
        revisions.append(build(host, "t", own, files[own].encode(), view))
    return difference((host, "t"), *revisions).verdict == "expanded"


@pytest.mark.parametrize(
    ("script", "expanded"),
    [
        (f"try {{ const r = {LOOK} «¦JSON.parse(r);» }} catch {{ {FIX} }}", True),
        (f"try {{ {LOOK} «¦throw 1;» }} catch {{ {FIX} }}", True),
        (f"try {{ «JSON.parse(args.s);¦» {FIX} }} catch {{}} {LOOK}", True),
        (f"try {{ {LOOK} «¦log('looked');» }} catch {{ {FIX} }}", False),
    ],
)
def test_a_failure_chooses_between_steps_with_one_prompt(tmp_path, script, expanded):
    assert is_expanded(tmp_path, script) is expanded
