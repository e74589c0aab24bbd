"""A mistake is answered with its cause and the next step."""

import json

import pytest

from tests.support.scenario import step


def test_a_misspelt_mode_is_named_first(governed):
    governed.workflow(step("read-onyl"))
    first = governed.check().json["findings"][0]
    assert (first["severity"], first["line"]) == ("error", 4)
    assert "read-onyl" in first["message"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("revoke bo --reason r", "SHA256:"),
        ("revoke missing.pub --reason r", "missing.pub"),
        ("policy add-signer chen missing.pub", "missing.pub"),
        ("policy add-signer chen", "add-signer chen KEY.pub"),
        ("policy add-signer bo", "add-signer bo KEY.pub"),
    ],
)
def test_a_mistake_about_keys(governed, command, expected):
    result = governed.wfgov(*command.split())
    assert (result.code, expected in result.err) == (2, True), result


def test_list_explains_an_untrusted_folder_once(governed):
    governed.workflow(step(), "second")
    listed = governed.ok("list", "--format", "json").json["workflows"]
    (reason,) = {x["reason"] for x in listed if x["status"] == "untrusted"}
    assert " ".join(governed.ok("list").out.split()).count(reason) == 1


def test_policy_show_leaves_out_the_presets_severities(repo):
    repo.policy('[rules]\nno-mode = "off"', 'extends = "strict"')
    lines = repo.ok("policy", "show").out.splitlines()
    assert [x.strip() for x in lines if "rules." in x] == ["rules.no-mode = off"]


def test_no_budget_is_named_for_a_host_that_has_none(repo):
    phases = [
        {"id": "a", "type": "agent", "task": "List", "output": "json"},
        {"id": "b", "type": "map", "over": "{steps.a.json}", "task": "Do", "dependsOn": ["a"]},
    ]
    repo.write(".pi/taskflows/flow.json", json.dumps({"name": "flow", "phases": phases}))
    (finding,) = (x for x in repo.check().json["findings"] if x["rule"] == "unbounded-calls")
    assert finding["message"].startswith("nothing limits")
