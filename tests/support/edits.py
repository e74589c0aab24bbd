"""Seeded edits of a repository. Each file has a few versions, so nearby states keep coming back."""

import json
import shutil
from typing import NamedTuple

from tests.support.scenario import FIXTURES, definition, script, step


class Link(NamedTuple):
    target: str


def _typed(name, kind, mode="all"):
    return script(step(mode, "Follow docs/guide.md.", more=f' agent_type: "{kind}",'), name)


def _js(name, *bodies):
    return [f'export const meta = {{name: "{name}", description: "d"}}\n{x}\n' for x in bodies]


def _agents(name):
    keys = "tools: Read", "tools: Read, Bash", "tools: Read\nmcpServers:\n  - a:\n      command: b"
    return [*(definition(x).replace("name: n", f"name: {name}") for x in keys), "Text"]


def _flow(name, **phase):
    return json.dumps({"name": name, "phases": [{"id": "a", **phase}]})


_CALL = 'await agent("See docs/guide.md.", {{label: "a", agentType: {}}})'
_HELPER = _CALL.format('"helper"')
VERSIONS = {
    ".grok/workflows/review.rhai": [
        *(_typed("review", x) for x in ("helper", "other", "../../docs/guide")),
        _typed("review", "helper", "read-only"),
        script('agent("Any.", #{ agent_type: args.kind });'),
        "let meta = (",
    ],
    ".grok/workflows/second.rhai": [_typed("second", "other"), script(step(), "second")],
    ".GROK/Workflows/second.rhai": [script(step("all"), "second")],
    ".grok/agents/helper.md": [*_agents("helper"), Link("../../docs/guide.md")],
    ".grok/agents/Other.md": _agents("other"),
    ".grok/roles/helper.toml": [
        'default_capability_mode = "read-only"',
        'prompt_file = "docs/guide.md"',
    ],
    "app/.grok/agents/helper.md": _agents("helper"),
    "lib/.claude": [Link("../shared"), Link("../.."), Link("../docs")],
    "shared/agents/helper.md": _agents("helper"),
    ".claude/agents/helper.md": _agents("helper"),
    ".claude/agents/deep/any.md": [*_agents("helper"), *_agents("other")],
    ".claude/workflows/parent.js": _js(
        "parent",
        'await workflow("child")',
        'await workflow({scriptPath: "tools/loose.js"})',
        _CALL.format('args.x ? "helper" : "other"'),
        _CALL.format("args.kind"),
    ),
    ".claude/workflows/child.js": [
        *_js("child", _HELPER, _CALL.format('"other"'), _CALL.format('"kit:helper"')),
        *_js("renamed", _HELPER),
        Link("../../tools/loose.js"),
    ],
    "tools/loose.js": _js("child", _HELPER, 'await agent("Anything.")'),
    "kit/.claude-plugin/plugin.json": [
        '{"name": "kit"}',
        '{"name": "kit", "workflows": "../tools", "agents": "../shared/agents"}',
    ],
    "kit/agents/helper.md": _agents("helper"),
    "kit/workflows/own.js": _js("own", _CALL.format('"kit:helper"'), _HELPER),
    ".pi/taskflows/flow.json": [
        _flow("flow", agent="helper", task="Look."),
        _flow("flow", type="flow", use="part"),
    ],
    ".pi/taskflows/part.json": [_flow("part", agent=x, task="Do.") for x in ("helper", "critic")],
    ".pi/agents/helper.md": _agents("helper"),
    ".claude-flow/teams/feature-x/team.json": [
        (FIXTURES / f"ruflo/adr-402-{x}.json").read_text() for x in ("registered", "shutdown")
    ],
    "scripts/grok-team-bus.mjs": ["// One", "// Two"],
    "docs/guide.md": [*_agents("helper"), Link("notes.md")],
    "docs/notes.md": _agents("helper"),
    "CLAUDE.md": ["Be brief.", "Be thorough."],
    ".gitattributes": ["*.png binary", "*.md ident", "*.rhai merge=union", "docs/* filter=x"],
    ".claude/.gitattributes": ["*.md -ident", "*.js ident"],
}
PINS = ((), ("docs",), ("CLAUDE.md", "docs/guide.md"))


def put(repo, path, version):
    file = repo.root / path
    file.unlink(missing_ok=True)
    if isinstance(version, Link):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(version.target)
    elif version is not None:
        repo.write(path, version)


def begin(repo, chance):
    for path, versions in VERSIONS.items():
        if chance.random() < 0.6:
            put(repo, path, versions[0])


def edit(repo, chance):
    """Writes, links, removes, renames or changes the mode of one file. Says what it did."""
    path, roll = chance.choice(list(VERSIONS)), chance.random()
    file = repo.root / path
    if roll < 0.2 or not file.is_file() or file.is_symlink():
        version = chance.choice([None, *VERSIONS[path], *VERSIONS[path]])
    elif roll < 0.25:
        file.chmod(file.stat().st_mode ^ 0o100)
        return f"mode of {path}"
    elif roll < 0.3:
        shutil.move(file, file.with_name(chance.choice([f"old-{file.name}", file.name.title()])))
        return f"renamed {path}"
    else:
        version = chance.choice([None, *VERSIONS[path]])
    put(repo, path, version)
    return f"{path} = {version!r}"
