#!/usr/bin/env python3
"""Run generated Rhai programs in a real Grok Build binary, and report what the analysis missed.

Every child must be covered by a grant of its own step, within that grant's bounds, and wfgov
must agree with Grok on which programs compile. Exits with 1 otherwise. Linux only: Grok runs
through tests/support/grok_oracle.py, with a mock model and no network.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts import markers
from scripts import rhai_flow_programs as flow
from scripts.rhai_programs import HEADER, mutant, program
from tests.support import grok_oracle as oracle
from wfgov.hosts.base import Fault, View
from wfgov.hosts.grok.grants import analyse
from wfgov.hosts.grok.script import read_script
from wfgov.hosts.grok.tools import MODES
from wfgov.hosts.scripts.facts import Facts, Launch, Step
from wfgov.model.permissions import UNKNOWN_TEXT, Grant, Permissions
from wfgov.model.text import HOLE, may_spell
from wfgov.tree.disk import DiskTree

Json = dict[str, Any]

_PER_SESSION = 150
_PER_RUN = 50
_PER_LISTING = 250
_LABEL = re.compile(r"<\w+>")
_CONTRACT = "\n\n<output-contract>"
_REPAIR = "Your final message did not satisfy"
"""Opens the prompt of a second child that repairs an answer, within one logical call."""
_CAPABILITIES = {
    "read_file": {"read"},
    "web_search": {"web"},
    "search_replace": {"write"},
    "write": {"write"},
    "run_terminal_command": {"execute", "write"},
    "monitor": {"execute", "write"},
    "use_tool": {"mcp"},
    "spawn_subagent": {"spawn"},
}


class Child(NamedTuple):
    label: str
    """The prompt. Unlike the `label` option, every form of `agent` has one."""
    mode: str
    agent_type: str
    isolated: bool
    capabilities: list[str]


class Heard(NamedTuple):
    label: str
    prompt: str
    marker: int
    """Of its own answer."""
    markers: list[int]
    """Those that it was given."""


class Run(NamedTuple):
    status: str
    message: str
    calls: int
    children: list[Child]
    heard: Sequence[Heard] = ()
    """For each child, if the answers have markers."""


def _is_own(child: Child, grant: Grant) -> bool:
    labels = _LABEL.findall(grant.instructions)
    return child.label in labels if labels else UNKNOWN_TEXT in grant.instructions


def _covers(child: Child, grant: Grant, launch: Launch) -> bool:
    """The mode must be foreseen too: a wrong value matters even where a wider one hides it."""
    return (
        _is_own(child, grant)
        and grant.capabilities.issuperset(child.capabilities)
        and (child.mode in launch.modes or (not grant.exact and "all" in launch.modes))
        and any(
            agent.type in (None, child.agent_type) and child.isolated >= agent.isolated
            for agent in launch.agents
        )
    )


def _all_fit(choices: list[list[int]], room: Sequence[int | None]) -> bool:
    """Whether each child can take one of its choices, with none taken more than it has room."""
    taken: list[list[int]] = [[] for _ in room]

    def seat(child: int, tried: set[int]) -> bool:
        for choice in choices[child]:
            if choice in tried:
                continue
            tried.add(choice)
            seated, most = taken[choice], room[choice]
            if most is not None and len(seated) >= most:
                moved = next((other for other in seated if seat(other, tried)), None)
                if moved is None:
                    continue
                seated.remove(moved)
            seated.append(child)
            return True
        return False

    return all(seat(child, set()) for child in range(len(choices)))


def _permissions(facts: Facts, empty_folder: Path) -> Permissions:
    analysis = analyse(View(DiskTree(empty_folder)), b"", lambda _: facts)
    assert not isinstance(analysis, Fault)
    return analysis.permissions


def misses(facts: Facts, empty_folder: Path, children: list[Child], calls: int) -> list[str]:
    """What a real run did that the analysis says it cannot."""
    grants = _permissions(facts, empty_folder).grants
    ways = [
        (index, launch, most)
        for index, step in enumerate(facts.steps)
        for launch, (_, most) in step.launches.items()
    ]
    choices = [
        [i for i, (step, launch, _) in enumerate(ways) if _covers(child, grants[step], launch)]
        for child in children
    ]
    found = [f"no grant covers {c}" for c, own in zip(children, choices, strict=True) if not own]
    steps = [[ways[i][0] for i in own] for own in choices]
    if not found and not (
        _all_fit(choices, [most for *_, most in ways])
        and _all_fit(steps, [grant.max_calls for grant in grants])
    ):
        found.append(f"a step passed its bound: {dict(Counter(c.label for c in children))}")
    if facts.max_calls is not None and calls > facts.max_calls:
        found.append(f"{calls} calls passed the bound of {facts.max_calls}")
    return found


def _heard(box: oracle.Sandbox, spawn: Json, meta: Json) -> Heard:
    """Going by all that the model is sent. Of a resumed talk, only the last answer counts."""
    assert box.mock.markers is not None
    session, prompt = spawn["child_session_id"], meta["prompt"].split(_CONTRACT)[0]
    own = (r for r in box.mock.requests if r.session_id == session and r.tools != ["session_title"])
    messages = next((request.body["messages"] for request in own), [])
    if meta.get("resumed_from"):
        messages = [x for x in messages if x["role"] == "assistant"][-1:]
    sent = " ".join([prompt, *map(oracle.message_text, messages)])
    return Heard(spawn["description"], prompt, box.mock.markers[session], markers.found_in(sent))


def launch(box: oracle.Sandbox, session: oracle.AcpSession, script: str, args: Any) -> Run:
    """Run a script in an open session. Grok reads the file again at each launch."""
    (box.cwd / ".grok/workflows/case.rhai").write_text(script, encoding="utf-8")
    runs = next(box.grok_home.glob(f"sessions/*/{session.id}")) / "workflows"
    before, start = set(runs.glob("wf_*")), len(session.notifications)
    answer = session.prompt(f"/workflow case {'' if args is None else json.dumps(args)}".strip())
    folder = next(iter(set(runs.glob("wf_*")) - before), None)
    if folder is None:
        return Run("not_started", answer, 0, [])
    deadline = time.monotonic() + oracle.TIMEOUT_S
    while (state := json.loads((folder / "state.json").read_bytes())["state"])[
        "status"
    ] == "active":
        if time.monotonic() > deadline:
            raise oracle.OracleError("the run did not end")
        time.sleep(0.005)
    # Notifications arrive in order, so the children come before the end of the run.
    while time.monotonic() < deadline and not any(
        update["run_id"] == state["run_id"] and update["status"] != "active"
        for update in session.updates("workflow_updated", start)
    ):
        time.sleep(0.002)
    children, heard = [], []
    for spawn in session.updates("subagent_spawned", start):
        meta = json.loads(
            (runs.parent / "subagents" / spawn["subagent_id"] / "meta.json").read_bytes()
        )
        if meta["prompt"].startswith(_REPAIR):
            continue
        if box.mock.markers is not None:
            heard.append(_heard(box, spawn, meta))
        requests = (r for r in box.mock.requests if r.session_id == spawn["child_session_id"])
        tools = {tool for request in requests for tool in request.tools}
        children.append(
            Child(
                meta["prompt"].split(_CONTRACT)[0],
                MODES[spawn.get("capability_mode") or "all"],
                spawn["subagent_type"],
                bool(meta.get("worktree_path")),
                sorted({name for tool in tools for name in _CAPABILITIES.get(tool, ())}),
            )
        )
    box.mock.requests.clear()
    message = state.get("pause_message") or state.get("result_summary") or ""
    return Run(state["status"], message, len(state.get("agents", [])), children, heard)


def run_all(binary: Path, cases: list[tuple[str, Any]], **more: Any) -> Iterator[Run]:
    """One result for each (script, args). A new session follows a crash, and keeps memory small."""
    done = 0
    while done < len(cases):
        layout = {"script": HEADER, "fill": True, **more}
        with oracle.sandbox(binary, layout) as box, box.session() as session:
            for script, args in cases[done : done + _PER_SESSION]:
                done += 1
                try:
                    yield launch(box, session, script, args)
                except oracle.OracleError as error:
                    yield Run("lost", str(error), 0, [])
                    break


def _read(name: str, script: str, tally: Counter[str]) -> Facts | Fault | None:
    try:
        # Grants for unreached code would hide the interpreter's faults.
        with patch("wfgov.hosts.grok.script.unvisited", return_value=()):
            return read_script(script.encode())
    except Exception as error:
        _report(name, f"the analysis raised {error!r}", script, tally)
        return None


def _report(name: str, problem: str, script: str, tally: Counter[str]) -> None:
    tally["misses"] += 1
    print(f"MISS {name}: {problem}\n{script}", flush=True)


def check_programs(binary: Path, seeds: range, empty_folder: Path, tally: Counter[str]) -> None:
    programs = {seed: program(seed) for seed in seeds}
    runs = run_all(binary, [(text, args) for text, inputs in programs.values() for args in inputs])
    for seed, (script, inputs) in programs.items():
        facts = _read(f"seed {seed}", script, tally)
        tally["programs"] += 1
        if isinstance(facts, Facts):
            exact = not any(step.inexact for step in facts.steps)
            tally["exact"] += exact
            tally["exact and bounded"] += exact and facts.max_calls is not None
        for args, run in zip(inputs, runs, strict=False):
            tally[f"runs {run.status}"] += 1
            tally["children"] += len(run.children)
            problems = []
            if run.status == "lost":
                print(f"seed {seed} has no answer: {run.message}", flush=True)
            elif facts and isinstance(facts, Fault) != (run.status == "not_started"):
                problems = [f"verdicts differ: {facts[:2]} against {run.status} {run.message}"]
            elif isinstance(facts, Facts):
                problems = misses(facts, empty_folder, run.children, run.calls)
            if problems:
                _report(f"seed {seed}, args {json.dumps(args)}", "; ".join(problems), script, tally)
    next(runs, None)  # Lets the last session close.


def marked_run(binary: Path, script: str, args: Any, keep: Path, fill: bool = True) -> list[Heard]:
    """A run with markers. It does not depend on the analysis, so it is kept and made only once."""
    file = keep / f"{sha256(json.dumps([script, args, fill]).encode()).hexdigest()}.json"
    if not file.exists():
        (run,) = run_all(binary, [(script, args)], markers=True, fill=fill)
        if run.status == "lost":
            raise oracle.OracleError(run.message)
        file.write_text(json.dumps(run.heard), "utf-8")
    return [Heard(*x) for x in json.loads(file.read_bytes())]


def _fit(pattern: str, text: str) -> int:
    """How many of a step's known words a real text has, less those that it lacks."""
    known, real = (set(re.findall(r"\w+", x)) for x in (pattern, text))
    return len(known & real) - len(known - real)


def _is_recursive(step: Step, others: list[Step]) -> bool:
    """Whether it is the same call as one of the others, but deeper or less deep."""
    return any(
        (a := step.call)
        and (b := other.call)
        and a != b
        and a.pos == b.pos
        and all(x == y for x, y in zip(a.context, b.context, strict=False))
        for other in others
    )


def _steps_of(child: Heard, facts: Facts) -> list[int]:
    """Grok gives no line, so a child goes by its label, and then by the words of its prompt."""

    def likeness(step: Step) -> tuple[int, int]:
        labels = (x for names, _ in step.launches.values() for x in names)
        patterns = (x.replace(UNKNOWN_TEXT, HOLE) or HOLE for x in labels)
        fitting = (len(x.replace(HOLE, "")) for x in patterns if may_spell(x, child.label))
        return max(fitting, default=-1), _fit(step.prompt, child.prompt)

    scores = [likeness(step) for step in facts.steps]
    best = max(scores, default=None)
    own = [step for step, score in zip(facts.steps, scores, strict=True) if score == best]
    # Words cannot tell the levels of a recursion apart.
    return [
        i
        for i, step in enumerate(facts.steps)
        if step in own or (_is_recursive(step, own) and best and scores[i][0] == best[0])
    ]


def missed_flows(facts: Facts, runs: Sequence[Sequence[Heard]], tally: Counter[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        permissions = _permissions(facts, Path(empty))
    tied = [[markers.Tied(_steps_of(x, facts), x.marker, x.markers) for x in run] for run in runs]
    return markers.misses(permissions, tied, tally)


def check_flows(binary: Path, seeds: range, keep: Path, tally: Counter[str]) -> None:
    """Many programs share a run, but each is analysed alone."""
    for start in range(0, len(seeds), _PER_RUN):
        batch = seeds[start : start + _PER_RUN]
        heard = marked_run(binary, flow.programs(batch), flow.ARGS, keep)
        for seed in batch:
            script = flow.programs([seed])
            facts = _read(f"seed {seed}", script, tally)
            own = [x for x in heard if x.label.startswith(("r", f"s{seed}-"))]
            tally["programs"] += 1
            tally["runs lost"] += not any(x.label.startswith("s") for x in own)
            if isinstance(facts, Fault):
                _report(f"seed {seed}", facts.reason, script, tally)
            elif facts and (problems := missed_flows(facts, [own], tally)):
                _report(f"seed {seed}", "; ".join(problems), script, tally)


def check_mutants(binary: Path, seeds: range, tally: Counter[str]) -> None:
    """Grok lists only what compiles, so one listing gives many verdicts."""
    # Listing also runs a script, so `return` keeps a mutant from spoiling its `meta`.
    scripts = {
        f"m{seed}": HEADER.replace('"case"', f'"m{seed}"') + "return;\n" + mutant(seed)
        for seed in seeds
    }
    files = [{"path": f"project/.grok/workflows/{n}.rhai", "text": s} for n, s in scripts.items()]
    listed = oracle.list_workflows(binary, {"files": files})
    for name, script in scripts.items():
        facts = _read(name, script, tally)
        tally["mutants"] += 1
        tally["mutants that compile"] += name in listed
        if facts and isinstance(facts, Facts) != (name in listed):
            verdict = facts.reason if isinstance(facts, Fault) else "compiles"
            _report(name, f"Grok disagrees with: {verdict}", script, tally)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, metavar="GROK_BINARY")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many programs to run")
    parser.add_argument("--mutants", type=int, default=250, help="how many only to compile")
    parser.add_argument("--flows", action="store_true", help="follow markers into prompts instead")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the runs of --flows")
    options = parser.parse_args()
    oracle.isolate()
    tally: Counter[str] = Counter(misses=0)
    mutants = range(options.first, options.first + (0 if options.flows else options.mutants))
    for start in range(0, len(mutants), _PER_LISTING):
        check_mutants(options.binary, mutants[start : start + _PER_LISTING], tally)
    with tempfile.TemporaryDirectory() as empty:
        seeds = range(options.first, options.first + options.count)
        if options.flows:
            check_flows(options.binary, seeds, options.keep or Path(empty), tally)
        else:
            check_programs(options.binary, seeds, Path(empty), tally)
    print(markers.summary(tally))
    return 1 if tally["misses"] or tally["runs lost"] else 0


if __name__ == "__main__":
    sys.exit(main())
