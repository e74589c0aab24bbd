"""Reads the run files and traces under `.pi/taskflows/runs`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wfgov.formats import jsonc
from wfgov.hosts.base import View
from wfgov.hosts.records import Fields, Reader, digest, fields, last_written, moment
from wfgov.hosts.taskflow.places import flow_folders, places
from wfgov.model.permissions import total
from wfgov.model.receipts import Agent
from wfgov.model.runs import Recorded, Run

_ENDED = ("completed", "failed", "blocked")
_NO_AGENT = ("approval", "script", "flow", "expand")


def recorded(view: View) -> Iterator[Recorded]:
    assert view.computer
    nearest = (x.path for x in flow_folders(view, None) if x.tree is view.tree)
    others = (Path(place, ".pi/taskflows").as_posix() for place in places(view.tree))
    for folder in {*nearest, *others}:
        for file in (view.computer.root / folder).glob("runs/*/*.json"):
            started = moment(Reader().object(file).get("createdAt"))
            yield Recorded(file.stem, started, partial(_read, file), last_written(file))


def _read(file: Path) -> Run:
    reader = Reader()
    record = reader.object(file, "the run's file")
    flow, status, phases = record.child("def"), record.text("status"), record.child("phases")
    if status and status not in _ENDED:
        reader.note("the run has not ended, so its figures are those so far")
    gaps = len(reader.missing)
    events = list(reader.lines(file.with_suffix(".trace.jsonl"), "the trace"))
    closed = {x.text("phaseId") for x in events if x.get("kind") == "phase-end"}
    done = {name for name in phases if phases.child(name).get("status") == "done"}
    own = {x.text("id") for x in flow.children("phases") if x.get("type") not in _NO_AGENT}
    if events and (done & own) - closed:
        reader.note("the trace lacks phases that the run finished")
    if any(x.get("type") in ("flow", "expand") for x in flow.children("phases")):
        reader.note("the calls of a sub-flow are not recorded, and so not counted")
    whole = len(reader.missing) == gaps
    agents = tuple(map(_agent, _logical_calls(events)))
    tokens = total(x.tokens for x in agents) if whole else None
    if any(x.tokens is None for x in agents):
        reader.note("the host recorded no tokens for some agents")
    reader.note("the host records no tools, no starting commit and no budget of calls")
    return Run(
        record.text("flowName") or file.parent.name,
        reader.missing,
        script_sha256=digest(flow) if flow else None,
        is_script=lambda content: fields(jsonc.parse(content, comments=True)) == flow,
        status=status,
        host_version=record.text("packageVersion"),
        logical_calls=len(agents) if whole else None,
        physical_calls=total(x.physical_calls for x in agents) if whole else None,
        tokens=tokens,
        agents=agents,
        arguments_sha256=record.digest("args"),
        output_sha256=record.digest("finalOutput"),
    )


def _logical_calls(events: list[Fields]) -> list[list[Fields]]:
    calls: list[list[Fields]] = []
    latest: dict[tuple[str | None, ...], list[Fields]] = {}
    for event in events:
        if event.get("kind") == "subagent-call":
            given = event.child("input")
            node = event.text("phaseId"), given.text("nodePath"), given.digest("task")
            if not (given.count("attempt") and node in latest):
                latest[node] = []
                calls.append(latest[node])
            latest[node].append(event)
    return calls


def _agent(attempts: list[Fields]) -> Agent:
    given, output = attempts[-1].child("input"), attempts[-1].child("output")
    usages = [x.child("output").child("usage") for x in attempts]
    model = output.text("model")
    return Agent(
        attempts[0].text("phaseId"),
        # A role that was never mapped to a model is recorded as it was written.
        None if model and model.startswith("{{") else model,
        # On Grok, usage is all zeros whatever was spent.
        sum(x.count(key) or 0 for x in usages for key in ("input", "output")) or None,
        requested_model=model,
        agent_type=given.text("agent"),
        status=output.text("stopReason"),
        physical_calls=max(len(attempts), (given.count("attempt") or 0) + 1),
        prompt_sha256=given.digest("task"),
        output_sha256=output.digest("text"),
    )
