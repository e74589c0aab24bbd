"""Launches that the analysis once missed, with the children that real Grok started for them."""

import json
from pathlib import Path
from typing import Any

import pytest

from wfgov.hosts.grok.script import read_script
from wfgov.hosts.scripts.facts import Facts

pytest.importorskip("fcntl", reason="the fuzzer's module imports the oracle, which needs it")

from scripts.fuzz_grok import Child, misses
from scripts.rhai_programs import HEADER, mutant, program

_FIXTURE = Path(__file__).parents[2] / "fixtures" / "grok" / "misses.json"
CASES = json.loads(_FIXTURE.read_text(encoding="utf-8"))


def _facts(script: str) -> Facts:
    facts = read_script(script.encode())
    assert isinstance(facts, Facts), facts
    return facts


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_every_real_child_is_covered(case: dict[str, Any], tmp_path: Path) -> None:
    children = [Child(**child) for child in case["children"]]
    assert children
    assert misses(_facts(case["script"]), tmp_path, children, case["calls"]) == []


_READER = Child("<a>", "read-only", "explore", True, ["read"])


@pytest.mark.parametrize(
    "children",
    [
        [_READER._replace(label="<b>")],
        [_READER._replace(mode="all")],
        [_READER._replace(agent_type="plan")],
        [_READER._replace(isolated=False)],
        [_READER._replace(capabilities=["write"])],
        [_READER, _READER],
    ],
    ids=["step", "mode", "type", "isolation", "tools", "count"],
)
def test_the_check_notices_a_child_that_no_grant_allows(
    children: list[Child], tmp_path: Path
) -> None:
    options = 'capability_mode: "read-only", agent_type: "explore", isolation_worktree: true'
    facts = _facts(f'{HEADER}agent("<a>", #{{ {options} }}); agent("<c>");')
    assert misses(facts, tmp_path, [_READER], 1) == []
    assert misses(facts, tmp_path, children, len(children))


def test_generated_programs_compile_and_mostly_stay_exact() -> None:
    readings = [_facts(program(seed)[0]) for seed in range(100)]
    assert sum(not any(step.inexact for step in facts.steps) for facts in readings) >= 70


def test_mutants_raise_nothing() -> None:
    for seed in range(300):
        read_script((HEADER + mutant(seed)).encode())
