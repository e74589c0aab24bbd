"""Joins a flow's steps with the agents that they name."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.formats import conflicts
from wfgov.formats.jsonc import Object, written
from wfgov.hosts.base import Analysis, Fault, View
from wfgov.hosts.taskflow import discovery, graph, places, validation
from wfgov.hosts.taskflow.agents import (
    BUILT_IN,
    FALLBACK,
    MUTATING,
    READ_ONLY,
    Agent,
    Agents,
    edits,
    mutates,
)
from wfgov.hosts.taskflow.discovery import Entry
from wfgov.hosts.taskflow.flows import with_flows
from wfgov.hosts.taskflow.scripts import scripts
from wfgov.hosts.taskflow.steps import Call, Context, Other, TooLargeError, Walk
from wfgov.model.permissions import (
    ANYWHERE,
    UNKNOWN_TEXT,
    Decider,
    Deciders,
    Grant,
    Permissions,
    Power,
    Remark,
    Scope,
    Setting,
    Spot,
    Way,
    total,
)
from wfgov.tree import Tree, upwards

_HOST_PROCESS = frozenset({"host-process"})
_MAX_REMARKS = 50


def analyse(view: View, path: str, content: bytes) -> Analysis | Fault:
    flow = discovery.load(content)
    if isinstance(flow, Fault):
        return flow
    tree, name = view.tree, flow.text("name")
    inside = not path.startswith("/") and bool(tree.kind(path) or tree.obstacle(path))
    place = places.place_of(path) if inside else None
    entries = [x for folder in places.flow_folders(view, place) for x in discovery.entries(folder)]
    own = [x for x in entries if x.tree is tree]
    agents = Agents(view, place)
    walk = Walk(_saved(view, entries), tree, place or "")
    complete = True
    try:
        walk.flow(flow, Context((name,), {}))
    except TooLargeError:
        why = "it has too many steps or levels of flows to follow"
        walk.steps, complete = [Other("", Context((), {}, runs=None), Spot(1), why)], False
        walk.actions, walk.remarks = [], []
        walk.files = {x.path for x in own if isinstance(x.flow, Object)}

    scope, calls = flow.text("agentScope"), [x for x in walk.steps if isinstance(x, Call)]
    grants = [_agent(x, agents, scope) if isinstance(x, Call) else _other(x) for x in walk.steps]
    starting = [x for x in grants if x.agent_types]
    any_agent = any(None in x.agent_types for x in grants)
    files = walk.files | agents.files(None if any_agent else {*map(_name, calls)})
    if place is not None:
        # Which of two files wins a name differs between releases and file systems.
        files |= {
            x.path for x in own if x.opaque or (x.name == name and isinstance(x.flow, Object))
        }
    run = scripts(tree, walk.commands, place or "", path)
    files |= run.files
    obstacles = [
        *filter(None, map(tree.obstacle, [*([path] if inside else []), *sorted(files)])),
        *(agents.obstacles if starting else ()),
    ]
    remarks = [*walk.remarks, *(x for call in calls for x in _remarks(call, agents, scope))]
    if any(x.rule == "refused-budget" for x in remarks) and not _is_for_grok(tree, place, grants):
        remarks = [x for x in remarks if x.rule != "refused-budget"]
    invalid = [x for x, _ in zip(validation.remarks(flow), range(_MAX_REMARKS), strict=False)]
    return Analysis(
        flow.text("description"),
        Permissions(
            tuple(with_flows(walk.steps, grants)),
            tuple(dict.fromkeys((*walk.actions, *run.actions))),
            total(x.max_calls for x in starting),
            complete,
        ),
        sorted(files - {path}),
        list(dict.fromkeys(obstacles)),
        list(dict.fromkeys((*invalid, *remarks))),
        name,
        notes=(*(x.message for x in invalid[:1]), *_resume_notes(calls, agents, scope), *run.notes),
    )


def _is_for_grok(tree: Tree, place: str | None, grants: list[Grant]) -> bool:
    """Whether anything ties a flow to Grok. Taskflow's other hosts keep to a budget."""
    # Other hosts name a model with its provider, as in xai/grok-4.
    if any((model or "").lower().startswith("grok") for x in grants for model in x.models):
        return True
    return any(tree.spellings(".grok", folder) for folder in upwards(place or ""))


def _saved(view: View, project: list[Entry]) -> dict[str, list[Entry]]:
    """For each name, every file that `use` may lead to."""
    personal = (
        discovery.entries(places.personal(view, view.computer, "taskflows"))
        if view.computer
        else []
    )
    found: dict[str, list[Entry]] = {}
    for entries in (project, personal):
        settled = {name for name, files in found.items() if not all(x.nested for x in files)}
        for entry in entries:
            if isinstance(entry.flow, Object) and entry.name not in settled:
                found.setdefault(entry.name, []).append(entry)
    return found


def _name(call: Call) -> str:
    return call.holder.text(call.key) or FALLBACK


def _tools(call: Call, agent: Agent) -> tuple[str, ...]:
    """The tools of a call.

    A phase's list replaces the agent's. A malformed one restricts nothing.
    """
    given, names = call.phase.get("tools"), call.phase.texts("tools")
    if given is None:
        return agent.tools
    return tuple(name.strip() for name in names) if given == names else ()


def _can_mutate(call: Call, agents: list[Agent]) -> bool:
    return any(mutates(_tools(call, agent)) for agent in agents)


def _settings(call: Call, found: list[Agent]) -> Iterator[Setting]:
    path = call.context.path
    for holder, key, setting in (
        (call.phase, "tools", Setting("mode", "", call.spot)),
        (call.phase, "cwd", Setting("isolation", "", call.spot)),
        (call.holder, call.key, Setting("type", "", call.spot)),
    ):
        if key in holder:
            yield setting._replace(value=written(holder[key]), spot=holder.spot(key, path))
    for agent in found:
        if agent.path:
            tools = ", ".join(agent.tools) or "every tool"
            yield Setting("definition", tools, Spot(agent.tools_line or 1, 1, agent.path))


def _is_editor(call: Call, agents: Agents, found: list[Agent]) -> bool:
    """Whether any defined agent that the call may run is meant to change files.

    An agent that nothing defines is most likely the fallback, whatever else it could be.
    """
    known = [x for x in found if agents.is_defined(x.name)]
    return any(edits(_tools(call, agent)) for agent in known)


def _agent(call: Call, agents: Agents, scope: str) -> Grant:
    found, context = list(dict.fromkeys(agents.resolve(_name(call), scope))), call.context
    panel = call.panel
    if panel and not _is_editor(call, agents, found):
        # A shell for running tests gives every tool, but makes no rival for the work tree.
        panel = panel._replace(width=0)
    held = MUTATING if _can_mutate(call, found) else READ_ONLY
    reach = Scope(brings=context.outside)
    least = frozenset(Power(_least(call, agent), context.isolated, reach) for agent in found)
    labels, prompts = frozenset({call.label}), frozenset({call.task})
    way = Way(ANYWHERE, labels, held, context.isolated, context.runs, prompts, least)
    return Grant(
        spot=call.spot,
        label=call.label,
        title=call.label,
        phase=_sub_flow(context),
        capabilities=held,
        isolated=context.isolated,
        agent_types=tuple(sorted({agent.name for agent in found})),
        models=tuple(dict.fromkeys(agents.model(call.phase.text("model"), x) for x in found)),
        max_calls=context.runs,
        instructions=call.task,
        briefing="\n".join(agent.body for agent in found if agent.path),
        settings=tuple(_settings(call, found)),
        called_from=context.called_from if context.path else None,
        panel=panel,
        ways=(way._replace(scopes=frozenset({reach})),),
        deciders=Deciders(tuple(_option_deciders(call, found)), context.deciders),
    )


def _least(call: Call, agent: Agent) -> frozenset[str]:
    may_only_read = agent.assumed and call.phase.get("tools") is None
    return READ_ONLY if may_only_read or not mutates(_tools(call, agent)) else MUTATING


def _option_deciders(call: Call, found: list[Agent]) -> Iterator[Decider]:
    yield Decider.of([_name(call), call.phase.get("tools")], call.spot)
    for agent in found:
        spot = Spot(agent.tools_line or 1, 1, agent.path) if agent.path else call.spot
        yield Decider.of([agent.name, agent.tools, agent.assumed], spot)


def _sub_flow(context: Context) -> str | None:
    return context.names[-1] if context.path else None


def _other(step: Other) -> Grant:
    context = step.context
    grant = Grant(
        spot=step.spot,
        label=step.label or None,
        title=step.label,
        phase=_sub_flow(context),
        capabilities=_HOST_PROCESS,
        isolated=False,
        agent_types=(),
        models=(),
        max_calls=context.runs,
        called_from=context.called_from if context.path else None,
        deciders=Deciders(context.deciders, context.deciders),
    )
    if step.unknown is None:
        return grant
    return grant._replace(
        capabilities=MUTATING if context.inline else MUTATING | _HOST_PROCESS,
        isolated=context.inline and context.isolated,
        agent_types=(None,),
        models=(UNKNOWN_TEXT,),
        inexact=step.unknown,
        instructions=step.text,
    )


def _remarks(call: Call, agents: Agents, scope: str) -> Iterator[Remark]:
    name, phase, path = _name(call), call.phase, call.context.path
    found = agents.resolve(name, scope)
    if not agents.is_defined(name):
        message = f'no agent here is called "{name}", so {FALLBACK} runs in its place'
        shell = _can_mutate(call, agents.resolve(FALLBACK, scope))
        spot = call.holder.spot(call.key, path)
        yield Remark("unresolved-agent-type", message + ", with a shell" * shell, spot)
    for agent in (x for x in found if x.path):
        spot, original = Spot(agent.tools_line or 1, 1, agent.path), BUILT_IN.get(agent.name)
        if original and mutates(agent.tools) and not mutates(original.tools):
            message = f"this file replaces Taskflow's read-only {agent.name}, and gives it a shell"
            yield Remark("replaced-agent-type", message, spot)
        if agent.conflict_line:
            message = f"this front matter {conflicts.REASON}; the last of two keys wins"
            yield Remark("void-tool-list", message, spot._replace(line=agent.conflict_line))
        if agent.misnamed:
            key, line = agent.misnamed
            message = f"Taskflow ignores {key}, so the agent has every tool; list them under tools"
            yield Remark("void-tool-list", message, spot._replace(line=line))
        if agent.tools_line and not agent.tools:
            message = "Taskflow reads an empty or unindented list of tools as every tool"
            yield Remark("void-tool-list", message, spot)
    if phase.get("tools") == []:
        message = "Taskflow reads an empty list of tools as every tool"
        yield Remark("void-tool-list", message, phase.spot("tools", path))
    lasting = not call.context.isolated and _is_editor(call, agents, found)
    if graph.attempts(phase) != 1 and (lasting or phase.get("idempotent") is False):
        message = "a retry repeats whatever the failed attempt has already changed"
        yield Remark("retried-side-effect", message, phase.spot("retry", path))


def _resume_notes(calls: list[Call], agents: Agents, scope: str) -> Iterator[str]:
    for call in calls:
        first, later = agents.resolve(_name(call), scope), agents.on_resume(_name(call))
        if _can_mutate(call, later) and not _can_mutate(call, first):
            yield f'a resumed run ignores agentScope, and gives "{call.label}" a shell'
