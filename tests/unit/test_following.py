"""The audit reads a tree again only where a commit bears on it. It must miss no change."""

import json
import random

import pytest

from tests.support.effort import sized
from tests.support.scenario import definition, js, script, step
from wfgov.actions.audit.reading import Reader
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.setup_reading import SetupReader
from wfgov.actions.audit.source import opened
from wfgov.policy.situation import included_by, pins_of
from wfgov.policy.snapshot import Snapshot
from wfgov.support import cache
from wfgov.tree.stored import StoredTree


def link(target):
    return "120000", target


def marketplace(*entries, **more):
    return json.dumps({"owner": {"name": "acme"}, "plugins": entries, **more}, indent=2)


def policy(more):
    return f'version = 1\nproject = "acme/app"\n{more}\n'


def flow(agent):
    return json.dumps({"name": "f", "phases": [{"id": "a", "agent": agent, "task": "Do."}]})


def guard(command):
    hooks = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]
    return json.dumps({"hooks": {"PreToolUse": hooks}})


def claude(name):
    return [
        js('for (const x of args) if (x > 1) await agent("Do.", {agentType: "n"})', name),
        js('for (const x of args) if (x > 2) await agent("Do.", {agentType: "p:n"})', name),
        js('await workflow({scriptPath: "lib/child.js"})', name),
        "export const helper = 1",
    ]


GROK = [script(step()), script(step("all", more=' agent_type: "n",')), "let meta = #{"]
AGENTS = [definition("tools: Read"), definition("tools: Bash\nskills: [k]")]
SKILLS = [definition("allowed-tools: Read"), definition("allowed-tools: Read", "More."), "!`ls`"]
HERE = {"name": "p", "source": "./p"}
THERE = {"name": "r", "source": {"source": "github", "repo": "other/r", "path": "q"}}
SERVER = {"mcpServers": {"s": {"command": "sh", "args": ["lib/a.sh"]}}}
VERSIONS = {
    ".claude-plugin/marketplace.json": [
        marketplace(HERE, THERE),
        marketplace(THERE, HERE | {"workflows": "../lib"}),
        marketplace(HERE | SERVER, THERE | SERVER),
        marketplace(HERE, THERE | SERVER | {"description": "d"}),
        marketplace(THERE, HERE, metadata={"pluginRoot": "q"}),
        marketplace(THERE)[:-1],
        link("../lib/list.json"),
    ],
    "lib/list.json": [marketplace(HERE), marketplace(THERE)],
    "p/.claude-plugin/plugin.json": ['{"name": "p"}', '{"name": "p", "workflows": "flows"}'],
    "p/workflows/a.js": claude("a"),
    "p/flows/deep/b.js": claude("b"),
    "p/agents/n.md": AGENTS,
    "p/skills/k/SKILL.md": SKILLS,
    "p/skills/k/scripts/deep/c.js": claude("c"),
    "p/skills/k/scripts/more": [link("../../../../lib"), "A file."],
    "p/hooks/hooks.json": [guard("${CLAUDE_PLUGIN_ROOT}/run.sh"), guard("sh lib/a.sh")],
    "p/run.sh": ["echo 1", ("100755", "echo 1"), "echo 2", link("../lib/a.sh")],
    "q/workflows/d.js": claude("d"),
    "q/p/workflows/e.js": claude("e"),
    "lib/child.js": claude("child"),
    "lib/a.sh": ["echo 1", "echo 2", "sh lib/b.sh"],
    "lib/b.sh": ["echo 1", "echo 2"],
    "lib/loose.rhai": GROK,
    "lib/workflows/f.js": claude("f"),
    ".claude/workflows/g.js": claude("g"),
    ".claude/agents/deep/n.md": AGENTS,
    ".claude/skills/k/SKILL.md": SKILLS,
    ".claude/skills/k/h.js": claude("h"),
    ".claude/settings.json": [guard("sh lib/a.sh"), guard("./p/run.sh")],
    "app/.claude": [link("../lib"), link("../p")],
    "web/.CLAUDE/Workflows/i.js": claude("i"),
    "web/.claude/skills/k/SKILL.md": SKILLS,
    "web/.grok/skills/k/SKILL.md": SKILLS,
    ".grok/workflows/review.rhai": [*GROK, link("../../lib/loose.rhai")],
    ".grok/agents/n.md": AGENTS,
    "web/.pi/taskflows/flows/deep/f.json": [flow("n"), flow("other")],
    "web/.pi/agents/n.md": AGENTS,
    "web/.claude-flow/teams/t/team.json": ['{"name": "t"}', "{"],
    "web/.grok/workflows/lost.rhai": GROK,
    "tools/deep/.mcp.json": [json.dumps(SERVER), "{}"],
    "notes/deep/CLAUDE.md": ["Read @../more.txt", "Nothing."],
    "notes/more.txt": ["One.", "Two."],
    ".wfgov/policy.toml": [policy('pin = ["**/CLAUDE.md"]'), policy('include = ["lib/*.rhai"]')],
}


def edit(path, version):
    if version is None:
        return f"D {path}\n"
    mode, content = version if isinstance(version, tuple) else ("100644", version)
    return f"M {mode} inline {path}\ndata {len(content)}\n{content}\n"


def grow(repo, chance, commits, count):
    """Add commits that each change one file, mostly on top of the last."""
    stream = ""
    parents = [*commits]
    for mark in range(len(commits) + 1, len(commits) + count + 1):
        stream += f"commit refs/heads/b{mark}\nmark :{mark}\ncommitter A <a@a> {mark} +0000\n"
        stream += "data 0\n"
        if parents:
            stream += f"from {chance.choice(parents[-1:] * 9 + parents[-5:])}\n"
            path = chance.choice([*VERSIONS, *[".claude-plugin/marketplace.json"] * 5])
            stream += edit(path, chance.choice([*VERSIONS[path], None]))
        else:
            some = chance.sample([*VERSIONS], len(VERSIONS) * 2 // 3)
            stream += "".join(edit(path, chance.choice(VERSIONS[path])) for path in some)
        parents.append(f":{mark}")
    assert repo.run("git", "fast-import", "--quiet", text=stream).code == 0
    return repo.git("rev-parse", *(f"b{x + 1}" for x in range(len(parents)))).split()


def essence(revision):
    """One more folder to start in makes no new revision, if each step can do the same there."""
    permissions = revision.decided.value
    steps = [(x._replace(ways=()), x.scopes) for x in permissions.grants]
    return revision.digest, permissions._replace(grants=()), steps


def read_afresh(source, commit):
    snapshot = Snapshot(StoredTree.of_commit(source.git, commit))
    policies = [snapshot.policy] if snapshot.policy else []
    revisions, faulty = snapshot.including(included_by(policies)).revisions(pins_of(policies))
    broken = {(x.host, x.name, x.place) for x in faulty if not x.is_stray} - revisions.keys()
    return {key: essence(x) for key, x in revisions.items()}, broken


def followed(source, commits):
    reader = Reader(source, Settings())
    readings = {node.commit: reading for node, reading in reader.history()}
    for commit in commits:
        line = source.git.log("--first-parent", commit)
        reading = next(readings[x] for x in line if x in readings)
        marks = reading.revisions.items()
        yield {key: essence(reader.revision(mark)) for key, mark in marks}, set(reading.broken)


@pytest.mark.parametrize("seed", range(sized(2, 20)))
def test_each_commit_has_the_workflows_that_reading_it_whole_gives(repo, seed):
    chance, commits = random.Random(seed), []
    # The second audit starts from what the first has remembered.
    for count in (80, 20):
        commits = grow(repo, chance, commits, count)
        with opened(str(repo.root), "b1") as source:
            found = [*followed(source, commits)]
            assert found == [read_afresh(source, x) for x in commits]
    assert len({repr(x) for x in found}) > 10


@pytest.mark.parametrize("seed", range(sized(2, 20)))
def test_each_commit_has_the_setup_that_reading_it_whole_gives(repo, seed):
    commits = grow(repo, random.Random(seed), [], 100)
    with opened(str(repo.root), "b1") as source:
        reader = SetupReader(source)
        found = [reader.at(x) for x in commits]
        for commit, setup in zip(commits, found, strict=True):
            with cache.using(cache.Cache()):
                assert setup == Snapshot(StoredTree.of_commit(source.git, commit)).setup
    assert len(set(found)) > 10
