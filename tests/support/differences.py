"""Compares two texts of a workflow, in full and by their signed outlines."""

from tests.support.agents import agent
from wfgov.attest.outlines import outline_of, with_outline
from wfgov.hosts.base import View
from wfgov.model.permissions.change import verdict
from wfgov.model.permissions.diff import compare
from wfgov.model.permissions.pairing import pairs_without_words
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

PATHS = {
    "claude": ".claude/workflows/t.js",
    "grok": ".grok/workflows/t.rhai",
    "taskflow": ".pi/taskflows/t.json",
    "ruflo": ".claude-flow/teams/t/team.json",
}
READER = '{agentType: "reader"}'


def js(body, name="t"):
    return f'export const meta = {{name: "{name}", description: "d"}};\n{body}\n'


def editor(folder):
    """A function from a host and two texts to their difference."""
    folder.write(".claude/agents/reader.md", agent("tools: Read", "reader"))

    def revision(host, text):
        folder.write(PATHS[host], text)
        view = View(DiskTree(folder.root, [".claude", ".grok", ".pi"]))
        return build(host, "t", PATHS[host], text.encode(), view)

    return lambda host, old, new: difference((host, "t"), revision(host, old), revision(host, new))


def by_outlines(found):
    old, new = (with_outline(x.permissions, outline_of(x.decided.value)) for x in found[2:4])
    return verdict(compare(old, new)) if pairs_without_words(old.grants, new.grants) else "expanded"
