"""Runs the before and after of every rule's page."""

import re
import tomllib

import pytest

from tests.support.scenario import POLICY, ROOT, step
from wfgov.policy.catalogue import RULES

PAGES = dict(
    re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", (ROOT / "docs/rules.md").read_text(), re.M | re.S)
)
STRICT = tomllib.loads((ROOT / "policies/strict.toml").read_text())["rules"]


def test_every_rule_has_a_page():
    assert PAGES.keys() == RULES.keys()


@pytest.mark.parametrize("rule", RULES)
def test_before_and_after(governed, rule):
    page, known = PAGES[rule], RULES[rule]
    severities = (
        f"Baseline: {known.default}{', fixed' * known.fixed}. Strict: "
        f"{STRICT.get(rule, known.default)}."
    )
    assert severities in governed.ok("explain", rule).out
    command = "verify" if "Only `verify`" in page else "check"
    for example, expected in zip(page.split("\nAfter:"), (True, False), strict=True):
        for language, text in re.findall(r"```(\w+)\n(.*?)```", example, re.S):
            if language == "rhai":
                governed.workflow(text)
            elif language == "toml":
                governed.append(POLICY, text)
                governed.commit()
            else:
                result = governed.run(
                    "sh", "-ec", text, env={"WFGOV_KEY": str(governed.key("ana"))}
                )
                assert result.code == 0, result
        result = governed.wfgov(command, "--format", "json")
        assert (rule in result.rules(None)) == expected, result


@pytest.mark.parametrize(
    "body",
    [
        step("all", "Fix the bug. Do not edit files under docs/."),
        step("all", "Make the field read-only in the form."),
        step("all", "Never run git push."),
        step("read-only", "Read-only. Explain what git push would do."),
        step(prompt="Great work 👩‍💻 می‌خواهم"),
        'parallel(["a", "b"].map(|x| #{ prompt: x, capability_mode: "execute" }));',
        'parallel([if args.x { #{ prompt: "a", capability_mode: "all" } } else { #{ '
        'prompt: "b", capability_mode: "all" } }]);',
    ],
)
def test_ordinary_workflows_raise_nothing(repo, body):
    assert repo.adopt(body=body).check().rules(None) == []


def test_an_ignored_option_comes_with_its_spelling_once(repo):
    repo.adopt(body=step(more=' capabilityMode: "all",') * 3)
    (finding,) = repo.check().json["findings"]
    assert finding["message"].endswith("it is spelt capability_mode")
    assert repo.check("--staged").rules(None) == []


def test_explain_suggests_a_rule(folder):
    assert "no-mode" in folder.wfgov("explain", "nomode").err
    assert all(rule in folder.ok("explain").out for rule in ("no-mode", "hidden-text"))


def test_no_exception_excuses_a_stale_one(governed):
    exception = '\n[[exceptions]]\nrule = "{}"\nworkflow = "*"\nreason = "why"\nexpires = {}\n'
    governed.append(POLICY, exception.format("expired-exception", "2999-01-01"))
    governed.append(POLICY, exception.format("no-mode", "2020-01-01"))
    governed.commit()
    found = [x["rule"] for x in governed.check().json["findings"]]
    assert found == ["unused-exception", "expired-exception"]
