"""A team's file is its only record: it shows what the lead was told to start, not what ran."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wfgov.hosts.base import Fault, View
from wfgov.hosts.records import Reader, fields, last_written, moment, signable
from wfgov.hosts.ruflo import discovery, team
from wfgov.model.digests import content_digest
from wfgov.model.receipts import Agent
from wfgov.model.runs import Recorded, Run


def recorded(view: View) -> Iterator[Recorded]:
    assert view.computer
    for found in (x for scope in discovery.scopes(view) for x in scope.found):
        file = view.computer.root / (found.path or "")
        started = moment(Reader().object(file).get("createdAt"))
        # A team can be made again under its name, and is then another run.
        name = f"{found.name}-{re.sub('[^0-9]', '', started[:23])}" if started else found.name
        yield Recorded(name, started, partial(_read, found.name, file), last_written(file))


def _read(name: str, file: Path) -> Run:
    reader = Reader()
    content = reader.content(file, "team.json")
    loaded = None if content is None else team.load(content)
    if isinstance(loaded, Fault):
        reader.note("team.json is cut short or damaged")
    if loaded is None or isinstance(loaded, Fault):
        return Run(name, reader.missing)
    record = fields(loaded)
    if record.get("status") != "shutdown":
        reader.note("the team has not shut down, so its members are those so far")
    reader.note("the host records members, and no launch, tool, token, commit or version")
    members = ((x.name, fields(x.record)) for x in team.members(loaded))
    return Run(
        name,
        reader.missing,
        script_sha256=content_digest(team.canonical(loaded)),
        status=record.text("status"),
        logical_budget=record.count("maxAgents"),
        agents=tuple(
            Agent(
                signable(label),
                requested_model=x.text("model"),
                status=x.text("lastOutcome") or x.text("status"),
            )
            for label, x in members
        ),
    )
