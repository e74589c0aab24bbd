"""Flows in Taskflow and Ruflo, and new flows in a diff."""

import json

import pytest

from tests.support.scenario import js
from tests.support.taskflows import approve, phase, save, script, use

A, B = phase("a"), phase("b")
FROM_A = "{steps.a.output}"


def last(task="Go.", **more):
    return phase("z", task=task, **more)


def flows(repo):
    return {
        x["id"]: {*x["takes_from"], *["ARGS"] * x["takes_args"]}
        for x in repo.permissions()["grants"]
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (last(dependsOn=["a"], when=f"{FROM_A} == yes"), set()),
        (last(FROM_A), {"a"}),
        (last("{steps.a.json.x.y} {args.topic}"), {"a", "ARGS"}),
        (last("{args}"), {"ARGS"}),
        (last([FROM_A]), {"a"}),
        (last("{previous.output}", dependsOn=["a", "b"]), {"a", "b"}),
        (last(context=["{steps.b.json.files}"]), {"b"}),
        (last("{item.path}", type="map", over="{steps.a.json}"), {"a"}),
        (last("{file}", type="map", over="{args.files}", **{"as": "file"}), {"ARGS"}),
        (last(type="map", over="{steps.a.json}"), set()),
        (last("{previous.output}", type="reduce", **{"from": ["b"]}), {"b"}),
        (
            last("{previous.output}", type="reduce", reduceStrategy="tree", **{"from": ["b"]}),
            {"b", "z"},
        ),
        (last("{loop.lastOutput}", type="loop"), {"z"}),
        (last("{loop.iteration}", type="loop"), set()),
        (last(type="loop", reflexion=True), {"z"}),
        (last(FROM_A, type="gate", onBlock="retry", dependsOn=["a", "b"]), {"a"}),
        (last(type="gate", score={"scorers": []}, dependsOn=["b"]), {"b"}),
        (last(type="gate", score={"scorers": [], "target": FROM_A}, dependsOn=["b"]), {"a"}),
        ({"id": "z", "type": "flow", "def": FROM_A}, {"a", "z"}),
        ({"id": "z", "type": "later"}, {"a", "b", "z", "ARGS"}),
    ],
)
def test_what_a_phase_takes(repo, given, expected):
    save(repo, A, B, given)
    assert flows(repo) == {"a": set(), "b": set(), "z": expected}


def test_branches_are_apart_and_a_judge_reads_them_all(repo):
    branches = [{"task": FROM_A}, {"task": "Try."}]
    race = phase("t", type="tournament", branches=branches, judge="By {args.rubric}")
    save(repo, A, race, last("{steps.t.output}"))
    assert flows(repo) == {
        "a": set(),
        "t-1": {"a"},
        "t-2": set(),
        "t-judge": {"t-1", "t-2", "ARGS"},
        "z": {"t-1", "t-2", "t-judge"},
    }


def test_a_command_passes_on_what_it_is_given(repo):
    save(repo, A, script(["cat", "{args.x}"], input=FROM_A), last("{steps.build.output}"))
    assert flows(repo) == {"a": set(), "build": {"a", "ARGS"}, "z": {"a", "build", "ARGS"}}


def test_a_sub_flow_takes_only_what_it_is_given(repo):
    inner = phase("a", task="{args.text}"), phase("c", task="{args.other} " + FROM_A)
    save(repo, *inner, name="child")
    child = use("child", context=["{steps.b.output}"], **{"with": {"text": FROM_A}})
    save(repo, A, B, child, last("{steps.child.output}"))
    found = flows(repo)
    assert (found["child-a"], found["child-c"]) == ({"a", "b"}, {"child-a", "b"})
    assert found["z"] == {"child-a", "child-c"}


def test_a_grafted_phase_is_known_by_its_prefix(repo):
    graft = {"id": "x", "type": "expand", "expandMode": "graft", "def": {"phases": [A]}}
    save(repo, graft, last("{steps.x-a.output}"))
    assert flows(repo)["z"] == {"x-a"}


def test_phases_that_share_context_take_from_each_other(repo):
    save(repo, phase("a", shareContext=True), B, last(shareContext=True))
    assert flows(repo) == {"a": {"a", "z"}, "b": set(), "z": {"a", "z"}}


def test_any_member_of_a_team_may_take_from_any(repo):
    team = {"name": "review", "members": {"a": {"next": ["b"]}, "b": {}}}
    repo.write(".claude-flow/teams/review/team.json", json.dumps(team))
    assert flows(repo) == {x: {"a", "b", "ARGS"} for x in "ab"}


def fix(text, agent="executor"):
    return phase("fix", agent, task=f"Mend the build as told here: {text}")


def new_flows(repo):
    (found,) = repo.ok("diff", "--format", "json").json["workflows"]
    return found["verdict"], [x["summary"] for x in found["changes"] if x["kind"] == "flow-added"]


def test_a_new_flow_is_listed_and_leaves_the_verdict(repo):
    save(repo, A, B, fix(FROM_A))
    approve(repo)
    repo.branch()
    save(repo, A, B, fix(FROM_A + "{steps.b.output}{args.x}"))
    said = 'agent "fix" now takes text from the arguments and agent "b"'
    assert new_flows(repo) == ("unchanged", [said])
    assert said in repo.ok("diff").out
    repo.commit()
    summary = repo.wfgov("check", "--base", "main", "--format", "markdown").out
    assert said in summary.partition("### New flows")[2].partition("###")[0]
    assert f"New flows\n  {said}" in repo.sign("ana", "review").text


def test_a_flow_into_a_reader_is_not_listed(repo):
    save(repo, A, fix("", "critic"))
    repo.commit()
    save(repo, A, fix(FROM_A, "critic"))
    assert new_flows(repo) == ("unchanged", [])


def test_steps_are_not_paired_by_their_ids(repo):
    save(repo, A, B, fix(FROM_A))
    repo.commit()
    swapped = {**B, "id": "a"}, {**A, "id": "b"}
    save(repo, *swapped, fix("{steps.b.output}"))
    assert new_flows(repo) == ("unchanged", [])
    save(repo, *swapped, fix(FROM_A))
    assert new_flows(repo)[1] == ['agent "fix" now takes text from agent "a"']


def test_an_approval_whose_files_are_gone_gives_no_new_flow(repo):
    save(repo, A, fix(FROM_A))
    repo.policy()
    repo.sign("ana", "--all")
    save(repo, A, fix(f"{FROM_A}, and be brief"))
    repo.commit()
    shown = repo.sign("ana", "review").text
    assert "last approved" in shown.lower()
    assert "now takes" not in shown


def test_a_step_with_very_many_sources_takes_from_every_step(repo):
    calls = "".join(f'text += await agent("Part {n}.")\n' for n in range(101))
    body = f'let text = ""\n{calls}await agent(text, {{label: "sum"}})\nawait agent("End.")'
    repo.write(".claude/workflows/review.js", js(body))
    assert [x["takes_from"] for x in repo.permissions()["grants"][-2:]] == [["*"], []]
    assert "fed by every step" in repo.ok("show").out
    assert "n1-->n2" in repo.ok("show", "--format", "mermaid").out
