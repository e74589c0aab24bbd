"""Reads what a run leaves in Grok's session folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from wfgov.hosts.base import Computer, Fault
from wfgov.hosts.grok.facts import script_facts
from wfgov.hosts.grok.home import grok_home
from wfgov.hosts.grok.tools import capabilities
from wfgov.hosts.records import Fields, Reader, digest, known, last_written, moment, objects
from wfgov.model.digests import content_digest
from wfgov.model.permissions import ordered, total
from wfgov.model.permissions.wording import listed
from wfgov.model.receipts import Agent
from wfgov.model.runs import Recorded, Run

_ID = re.compile(r"[\w-]{1,128}", re.ASCII)
_RUN_ID = re.compile(r"wf_([0-9a-f]{12})7[0-9a-f]{19}")
"""A UUID of version 7, which starts with the time."""
_ENDED = ("complete", "failed", "cancelled")
_SUCCESS = ("tool_completed", "success")
TOOL_KINDS = {
    name: tool
    for tool, names in {
        "read": "read_file list_dir grep grep_files read glob lsp skill Read Glob Grep",
        "web": "web_search web_fetch WebSearch",
        "edit": "write search_replace edit apply_patch Write StrReplace Delete EditNotebook",
        "shell": "run_terminal_command run_terminal_cmd bash monitor Shell",
        "mcp": "search_tool use_tool CallMcpTool FetchMcpResource ListMcpResources",
        "spawn": "spawn_subagent",
        "": "todo_write todowrite image_gen image_edit image_to_video reference_to_video "
        "get_command_or_subagent_output kill_command_or_subagent wait_commands_or_subagents "
        "enter_plan_mode exit_plan_mode GenerateImage SwitchMode TodoWrite",
    }.items()
    for name in names.split()
}

_Names = tuple[str, ...] | None


class _Child(NamedTuple):
    """One physical call."""

    id: str
    spawned: Fields
    finished: Fields
    meta: Fields

    @property
    def source(self) -> str | None:
        return self.spawned.text("resumed_from") or self.meta.text("resumed_from")


def recorded(computer: Computer) -> Iterator[Recorded]:
    home = grok_home(computer)
    for place in home.glob("sessions/*/"):
        # A long path is shortened, and kept whole in a file.
        kept = Reader().content(place / ".cwd")
        cwd = os.fsdecode(kept).strip() if kept else unquote(place.name)
        if "\0" in cwd or not os.path.isabs(cwd):
            continue
        if Path(os.path.realpath(cwd)).is_relative_to(computer.root):
            for folder in place.glob("*/workflows/wf_*/"):
                time = _RUN_ID.fullmatch(folder.name)
                started = moment(int(time[1], 16)) if time else None
                read = partial(_read, home, folder)
                yield Recorded(folder.name, started, read, last_written(folder))


def _read(home: Path, folder: Path) -> Run:
    return _Records(home, folder).run()


def _name_in(script: bytes) -> str | None:
    facts = script_facts(script)
    return None if isinstance(facts, Fault) or isinstance(facts.meta, Fault) else facts.meta.name


class _Records(Reader):
    def __init__(self, home: Path, folder: Path) -> None:
        super().__init__()
        self._home, self._folder, self._session = home, folder, folder.parents[1]
        self._spawned: dict[str, Fields] = {}
        self._finished: dict[str, Fields] = {}
        self._places = list(home.glob("sessions/*/"))
        announced = self._follow_updates()
        if (folder / "cleared").exists():
            self.note("the run was cleared, which deletes state.json")
            self._state = announced
        else:
            saved = self.object(folder / "state.json", "state.json")
            self._state = saved.child("state") or announced
        self._rows = {x.text("agent_id") or "": x for x in self._state.children("agents")}
        # A run that has finished no call has no journal yet.
        journal = self.lines(folder / "journal.jsonl", "journal.jsonl" if self._rows else None)
        self._calls = [x.child("result") for x in journal if x.get("kind") == "spawn_agent"]
        self._results = {x.text("agent_id") or "": x for x in self._calls if x.text("agent_id")}

    def _follow_updates(self) -> Fields:
        """Note the children that the session announced, and return the run's last state."""
        state = Fields()
        for line in self.lines(self._session / "updates.jsonl", "the session's updates.jsonl"):
            update = line.child("params").child("update")
            kind, child = update.get("sessionUpdate"), update.text("subagent_id") or ""
            if kind == "workflow_updated" and update.get("run_id") == self._folder.name:
                # Clearing is announced too, without the run's figures.
                state = state if update.get("status") == "cleared" else update
            elif kind == "subagent_spawned" and update.get("workflow_run_id") == self._folder.name:
                self._spawned[child] = update
            elif kind == "subagent_finished" and child in self._spawned:
                self._finished[child] = update
        return state

    def _logical_calls(self) -> list[list[_Child]]:
        """The children, grouped into one chain for each logical call.

        A schema repair resumes a child: the journal has the first id, and the row the last.
        """
        chains: dict[str, list[_Child]] = {}
        for name in filter(_ID.fullmatch, {**self._spawned, **self._results, **self._rows}):
            meta = self.object(self._session / "subagents" / name / "meta.json")
            spawned, finished = (x.get(name, Fields()) for x in (self._spawned, self._finished))
            child = _Child(name, spawned, finished, meta)
            source = child.source or ""
            repairs = source in chains and source not in self._rows and name not in self._results
            chains[name] = [*chains.pop(source), child] if repairs else [child]
        return sorted(chains.values(), key=lambda chain: chain[0].id)

    def _own(self, child: _Child) -> Path:
        """The folder of a child's own session, which is filed under the folder in which it ran."""
        beside = self._session.parent / child.id
        options = (beside, *(place / child.id for place in self._places))
        return next((x for x in options if x.is_dir()), beside)

    def _agent(self, chain: list[_Child]) -> Agent:
        first, last = chain[0], chain[-1]
        row, result = self._rows.get(last.id, Fields()), self._results.get(first.id, Fields())
        label = row.text("label") or first.spawned.text("description")
        status = row.text("state") or last.finished.text("status")
        spent = [x.finished.count("tokens_used") for x in chain]
        counts = (
            result.count("tokens_used"),
            None if status == "running" else row.count("tokens_used"),
            None if None in spent else sum(x or 0 for x in spent),
        )
        tokens = next((x for x in counts if x is not None), None)
        if not (first.spawned or first.meta):
            # A call with an unknown model or type gets a row, and no child.
            refused = tokens == 0 and (result.get("success") is False or status == "failed")
            if not refused:
                self.note("an agent's own records are absent")
            return Agent(
                label,
                tokens=tokens,
                capabilities=() if refused else None,
                requested_model=row.text("model"),
                status=status,
                physical_calls=0 if refused else None,
                output_sha256=result.digest("output"),
            )
        if not first.meta:
            self.note("an agent's meta.json cannot be read")
        tools, (used, tried) = self._offered(chain), self._used(chain)
        is_known = all(x in TOOL_KINDS or "__" in x for x in tried or ())
        isolated = first.meta.text("worktree_path")
        return Agent(
            label,
            last.meta.text("effective_model_id") or last.spawned.text("model"),
            tokens,
            None if tools is None else self._capabilities(tools, {"mcp-by-name"}),
            tools,
            None if used is None else self._capabilities(used, set()),
            used,
            row.text("model"),
            first.spawned.text("subagent_type") or first.meta.text("subagent_type"),
            "worktree" if isolated else "none" if first.meta else None,
            status,
            len(chain),
            first.meta.digest("prompt"),
            result.digest("output"),
            self._capabilities(tried, set()) if tried is not None and is_known else None,
            tried,
        )

    def _offered(self, chain: list[_Child]) -> tuple[str, ...] | None:
        what = "an agent's tool_definitions.json"
        lists = [self.value(self._own(x) / "tool_definitions.json", what) for x in chain]
        if not any(isinstance(x, list) for x in lists):
            return None
        tools = (tool for each in lists for tool in objects(each))
        return known(x.child("function").text("name") or x.text("name") for x in tools)

    def _used(self, chain: list[_Child]) -> tuple[_Names, _Names]:
        """The tools that worked, and all that were called."""
        what = "an agent's events.jsonl"
        files = [list(self.lines(self._own(child) / "events.jsonl", what)) for child in chain]
        events = [x for file in files for x in file]
        # A tool that was refused also starts.
        done = (x for x in events if (x.get("type"), x.get("outcome")) == _SUCCESS)
        used = known(x.text("tool_name") for x in done) if events else None
        # A file that was cut short may lack calls.
        is_whole = all(any(x.get("type") == "turn_ended" for x in file) for file in files)
        return used, known(x.text("tool_name") for x in events) if is_whole else None

    def _capabilities(self, tools: tuple[str, ...], given: set[str]) -> tuple[str, ...]:
        kinds = frozenset(TOOL_KINDS[x] for x in tools if x in TOOL_KINDS)
        held = given | (capabilities(kinds, "all") - {"mcp-by-name"}) | (kinds & {"spawn"})
        if any("__" in x for x in tools):
            held.add("mcp-by-name")
        if strange := [x for x in tools if x not in TOOL_KINDS and "__" not in x]:
            self.note(f"wfgov does not know what these tools can do: {listed(strange)}")
        return tuple(ordered(held))

    def _version(self, children: list[_Child]) -> str | None:
        """The versions of Grok that ran the workflow, by Grok's log.

        A session can be taken up again by a later binary, so the children's lines come first.
        """
        sessions = {x.id: "child" for x in children} | {self._session.name: "parent"}
        seen: dict[str, set[str]] = {"child": set(), "parent": set()}
        for line in self.lines(self._home / "logs/unified.jsonl"):
            if (role := sessions.get(line.text("sid") or "")) and (version := line.text("ver")):
                seen[role].add(version)
        versions = seen["child"] or seen["parent"]
        if not versions:
            self.note("logs/unified.jsonl does not give the binary's version")
        return ", ".join(sorted(versions)) or None

    def _commit(self, children: list[_Child]) -> str | None:
        """The commit that the run started from: its first child's, or else the session's.

        Each session notes HEAD as it starts, and the parent may be far older than the run.
        """
        for child in children[:1]:
            if commit := self.object(self._own(child) / "summary.json").text("head_commit"):
                return commit
        commit = self.object(self._session / "summary.json").text("head_commit")
        self.note(
            "the commit is that of the session's start, which may be older than the run"
            if commit
            else "no starting commit is recorded"
        )
        return commit

    def run(self) -> Run:
        state = self._state
        script = self.content(self._folder / "scripts/0000.rhai", "the script that ran")
        chains = self._logical_calls()
        children = [child for chain in chains for child in chain]
        agents = tuple(map(self._agent, chains))
        status, logical = state.text("status"), state.count("agents_used")
        if status is None:
            self.note("the run's status and budget are not recorded")
        elif status not in _ENDED:
            self.note("the run has not ended, so its figures are those so far")
        if state.get("agent_usage_incomplete"):
            self.note("the host says that its count of tokens is incomplete")
        if any("spawn_subagent" in (x.tools_used or ()) for x in agents):
            self.note("an agent started further agents, which are not listed")
        # A call that is refused outright is counted, and starts no agent.
        accounted = len(agents) + len(self._calls) - len(self._results)
        whole = logical is not None and accounted >= logical
        if logical is not None and not whole:
            self.note(f"only {accounted:,} of {logical:,} calls have a record")
        arguments = self._folder / "args.json"
        given = self.value(arguments, "args.json")
        has_arguments = given is not None or self.content(arguments) == b"null"
        return Run(
            # The state's name is a handle, such as review-2 for a second launch.
            _name_in(script or b"") or state.text("name"),
            self.missing,
            script_sha256=None if script is None else content_digest(script),
            status=status,
            host_version=self._version(children),
            commit=self._commit(children),
            logical_budget=state.count("agent_budget"),
            logical_calls=logical,
            physical_calls=total(x.physical_calls for x in agents) if whole else None,
            tokens=total(x.tokens for x in agents)
            if whole and not state.get("agent_usage_incomplete")
            else None,
            agents=agents,
            arguments_sha256=digest(given) if has_arguments else None,
            output_sha256=state.digest("result_summary"),
        )
