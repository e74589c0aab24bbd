"""Each marker that reaches a prompt in Node or in Grok is among the flows of that step."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from scripts.fuzz_claude import check_flows
from scripts.javascript_flow_programs import project
from scripts.javascript_programs import HEADER
from tests.support.effort import sized
from tests.support.scenario import peer
from wfgov.hosts.scripts.flows import Flows

FUZZ_GROK = Path(__file__).parents[2] / "scripts/fuzz_grok.py"
ONE_HELPER = """// args: "zq0qz"
const ask = async (p) => { await 0; return agent(p) }
const a = await ask(args), b = await ask("p")
await parallel([() => ask(a), () => ask(b)])
"""


@pytest.mark.parametrize("edges", [False, True])
def test_generated_javascript_shows_no_flow_that_is_not_listed(edges):
    tally = Counter()
    projects = {f"seed {seed}": project(seed, edges) for seed in range(sized(40, 400))}
    assert [*check_flows(projects, tally, peer("node"))] == []
    assert tally["flows confirmed"] > 2 * len(projects)
    # Listing everything would pass as well.
    assert tally["flows listed"] < tally["flows possible"] / 3


def test_each_use_of_a_helper_is_tied_to_its_own_step():
    tally = Counter()
    assert [*check_flows({"w": {"w": HEADER + ONE_HELPER}}, tally, peer("node"))] == []
    assert tally["flows confirmed"] == tally["flows listed"] == 3


def test_the_check_notices_flows_that_are_listed_for_the_wrong_use(monkeypatch):
    real = Flows.of

    def swapped(self, key):
        return frozenset({"0": "1", "1": "0"}.get(x, x) for x in real(self, key))

    monkeypatch.setattr(Flows, "of", swapped)
    (found,) = check_flows({"w": {"w": HEADER + ONE_HELPER}}, Counter(), peer("node"))
    assert found.count("reaches") == 2


def test_generated_rhai_shows_no_flow_that_is_not_listed():
    command = [sys.executable, FUZZ_GROK, peer("grok"), "--flows", "--count", str(sized(10, 100))]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " 0 flows confirmed" not in result.stdout
