"""Agreement with what Grok Build 1.0.41 was recorded to do."""

import json
import os
import types

import pytest

from tests.support import grok_oracle
from tests.support.scenario import FIXTURES

TOOLS = {
    "write": "search_replace write apply_patch edit Write StrReplace Delete EditNotebook",
    "execute": "run_terminal_command run_terminal_cmd monitor bash Shell",
    "mcp": "search_tool use_tool CallMcpTool",
    "web": "web_search web_fetch WebSearch",
    "read": "read_file grep list_dir read Read",
}
IN_DOUBT = {"definition-tool-lists"}
NOT_CONSTANT = {
    "computed-key",
    "mode-from-args",
    "options-from-args",
    "mode-from-agent-output",
    "jobs-from-parsed-json",
    "function-name-as-data",
    "parse-json-evaluates",
}


def cases(name):
    recorded = json.loads((FIXTURES / "grok" / name).read_text())["cases"]
    return pytest.mark.parametrize("case", recorded, ids=[case["id"] for case in recorded])


def lay_out(folder, case):
    root = folder.root.parent
    folder.root.rmdir()
    mock = types.SimpleNamespace(url="http://127.0.0.1:1")
    box = grok_oracle.Sandbox(root, root, root / case.get("cwd", "project"), mock)
    grok_oracle._lay_out(box, case)
    return folder.at(box.cwd), root


@cases("grok-registry.json")
def test_list_mirrors_grok(folder, case):
    repo, root = lay_out(folder, case)
    listed = repo.ok("list", "--format", "json", env=case.get("env")).json["workflows"]
    assert all(entry["reason"] for entry in listed)
    if case["observed"] is None:
        assert [x["status"] for x in listed if "crashes Grok" in x["reason"]] == ["rejected"]
        return
    top = repo.run("git", "rev-parse", "--show-toplevel").out.strip() or repo.root
    active = {
        x["name"]: (x["scope"], x["path"] and os.path.relpath(os.path.join(top, x["path"]), root))
        for x in listed
        if (x["host"], x["status"]) == ("grok", "active")
    }
    scope = {"user": "personal"}
    assert active == {
        name: (scope.get(x["scope"], x["scope"]), x["path"]) for name, x in case["observed"].items()
    }


def capabilities_of(child):
    held = {name for name, tools in TOOLS.items() if set(tools.split()) & set(child["tools"])}
    return held | {"mcp-by-name"} | ({"write"} if "execute" in held else set())


@cases("grok-permissions.json")
def test_every_child_is_covered(folder, case):
    permissions = lay_out(folder, case)[0].permissions("case")
    assert permissions["exact"] == (case["id"] not in NOT_CONSTANT | IN_DOUBT)
    for run in case["runs"]:
        children = run["observed"]["children"]
        for child in children:
            assert any(
                capabilities_of(child) <= set(grant["capabilities"])
                and grant["isolation"] in ("none", child["isolation"])
                and grant["agent_type"] in (None, child["agent_type"])
                for grant in permissions["grants"]
            ), child
        logical = sum(not child["prompt"].startswith("Your final message") for child in children)
        assert permissions["max_calls"] is None or permissions["max_calls"] >= logical
    # Where the runs show everything that the script can do, the analysis finds no more.
    if permissions["exact"] and case["id"] not in (
        "invalid-mode",
        "early-exits",
        "fork-context",
        "model-and-effort",
        "own-agent-function",
    ):
        seen = [capabilities_of(x) for run in case["runs"] for x in run["observed"]["children"]]
        assert set(permissions["capabilities"]) == set().union(*seen)
