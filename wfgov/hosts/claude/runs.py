"""Reads Claude Code's run records, as public reports describe them. No live run was seen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from wfgov.hosts.base import Computer
from wfgov.hosts.claude.places import personal_tree
from wfgov.hosts.records import Fields, Reader, known, last_written, moment
from wfgov.model.digests import content_digest
from wfgov.model.permissions import ordered, total
from wfgov.model.receipts import Agent
from wfgov.model.runs import Recorded, Run

_ID = re.compile(r"[\w-]{1,128}", re.ASCII)
_LONGEST_NAME = 200
_CAPABILITIES = {
    name: held.split()
    for held, names in {
        "read": "Read Grep Glob",
        "web": "WebFetch WebSearch",
        "write": "Write Edit MultiEdit NotebookEdit",
        "execute write": "Bash PowerShell Monitor",
        "spawn": "Agent Task",
    }.items()
    for name in names.split()
}


def recorded(computer: Computer) -> Iterator[Recorded]:
    root = re.sub(r"[^A-Za-z0-9]", "-", str(computer.root))
    projects = personal_tree(computer).root / "projects"
    for session in projects.glob(f"{root[:_LONGEST_NAME]}*/*/"):
        # The summary is written at the end, so a run that is under way has only its folder.
        runs = {x.name: x for x in session.glob("subagents/workflows/wf_*/")}
        runs |= {x.stem: x for x in session.glob("workflows/wf_*.json")}
        if runs and _is_ours(session, computer, root):
            for name, path in runs.items():
                started = moment(Reader().object(path).get("startTime"))
                yield Recorded(name, started, partial(_read, session, name), last_written(path))


def _is_ours(session: Path, computer: Computer, root: str) -> bool:
    """Whether a session ran in this project.

    A folder's name cannot tell app/web from app-web, and the transcript can.
    """
    lines = islice(Reader().lines(session.with_name(f"{session.name}.jsonl")), 100)
    cwd = next(filter(None, (x.text("cwd") for x in lines)), None)
    return Path(cwd).is_relative_to(computer.root) if cwd else session.parent.name == root


def _read(session: Path, run_id: str) -> Run:
    reader = Reader()
    file, folder = session / f"workflows/{run_id}.json", session / "subagents/workflows" / run_id
    if not file.exists():
        reader.note("the run has no summary, so it has not ended or was cut off")
    summary = reader.object(file, "the run's summary" if file.exists() else None)
    name, text = summary.text("workflowName"), summary.text("script")
    script = text.encode() if text else None
    suffix = f"-{run_id}.js"
    copies = (x for x in session.glob("workflows/scripts/*.js") if x.name.endswith(suffix))
    if script is None and (copy := next(copies, None)):
        name, script = name or copy.name.removesuffix(suffix), reader.content(copy, "the script")
        reader.note("the script is read from a copy that may have been edited since")
    rows = [x for x in summary.children("workflowProgress") if x.get("type") == "workflow_agent"]
    journal = list(reader.lines(folder / "journal.jsonl", "journal.jsonl"))
    results = {x.text("agentId"): x for x in journal if x.get("type") == "result"}
    if not rows:
        rows = [Fields(agentId=x) for x in known(x.text("agentId") for x in journal)]
    versions: list[str | None] = []
    agents = tuple(_agent(reader, folder, row, results, versions) for row in rows)
    logical = summary.count("agentCount")
    reader.note("the host records the tools that an agent used, and not those it was offered")
    reader.note("the host records no starting commit and no budget of calls")
    if not any(versions):
        reader.note("no transcript gives the binary's version")
    return Run(
        name,
        reader.missing,
        script_sha256=None if script is None else content_digest(script),
        status=summary.text("status"),
        host_version=", ".join(known(versions)) or None,
        logical_calls=logical,
        physical_calls=total(x.physical_calls for x in agents) if logical == len(agents) else None,
        tokens=summary.count("totalTokens"),
        agents=agents,
        arguments_sha256=summary.digest("args"),
        output_sha256=summary.digest("result"),
    )


def _own_label(row: Fields) -> str | None:
    """An agent's label, unless it was cut from the prompt, which is never stored."""
    label, preview = (
        " ".join((row.text(key) or "").split()).rstrip(".… ") for key in ("label", "promptPreview")
    )
    is_cut = preview and (preview.startswith(label) or label.startswith(preview))
    return None if is_cut else row.text("label")


def _capabilities(tools: tuple[str, ...]) -> tuple[str, ...]:
    held = {x for tool in tools for x in _CAPABILITIES.get(tool, ())}
    return tuple(ordered(held | {"mcp-by-name" for tool in tools if tool.startswith("mcp__")}))


def _agent(
    reader: Reader,
    folder: Path,
    row: Fields,
    results: dict[str | None, Fields],
    versions: list[str | None],
) -> Agent:
    """The record of one agent's call. Adds to `versions` those that its transcript names."""
    name = row.text("agentId") or ""
    stem = f"agent-{name if _ID.fullmatch(name) else ''}"
    lines = list(reader.lines(folder / f"{stem}.jsonl", "an agent's transcript"))
    versions += (x.text("version") for x in lines)
    messages = [x.child("message") for x in lines]
    blocks = [block for message in messages for block in message.children("content")]
    # A call of a tool that the agent lacks is in the transcript too, and ends in an error.
    failed = {x.text("tool_use_id") for x in blocks if x.get("is_error")} - {None}
    calls = [x for x in blocks if x.get("type") == "tool_use"]
    used = known(x.text("name") for x in calls if x.text("id") not in failed)
    tried = known(x.text("name") for x in calls)
    answered = known(x.text("model") for x in messages if x.get("model") != "<synthetic>")
    return Agent(
        _own_label(row),
        ", ".join(answered) or row.text("model"),
        row.count("tokens"),
        capabilities_used=_capabilities(used) if lines else None,
        tools_used=used if lines else None,
        capabilities_tried=_capabilities(tried) if lines else None,
        tools_tried=tried if lines else None,
        agent_type=reader.object(folder / f"{stem}.meta.json").text("agentType"),
        status=row.text("state"),
        physical_calls=row.count("attempt"),
        prompt_sha256=next(
            (x.digest("content") for x in messages if x.get("role") == "user"), None
        ),
        output_sha256=results.get(name, Fields()).digest("result"),
    )
