"""What a team's members can do, beside what they are only advised to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from wfgov.formats.jsonc import Object, written
from wfgov.hosts.base import Analysis, Fault, View
from wfgov.hosts.ruflo import discovery, kit
from wfgov.hosts.ruflo.team import Member, canonical, load, members
from wfgov.model.permissions import (
    EVERY_STEP,
    Action,
    Decider,
    Deciders,
    Grant,
    Panel,
    Permissions,
    Remark,
    Setting,
)
from wfgov.model.permissions.wording import counted, listed

# A general-purpose child of Grok. Its nesting depth of one keeps a member from starting others.
_EVERY_TOOL = frozenset({"read", "web", "write", "execute", "mcp", "mcp-by-name"})
_SPAWN_KEYS = frozenset("prompt description background isolation cwd resume_from model".split())
_PROSE = ("prompt", "description", "note")
_NOT_COVERED = (
    "prompts are not stored, so no approval covers them",
    "the lead agent starts the members, so this shows what the team intends, not what ran",
)


def analyse(view: View, path: str, content: bytes) -> Analysis | Fault:
    team = load(content)
    if isinstance(team, Fault):
        return team
    root, name = discovery.locate(path) or ("", team.text("name"))
    inside, people = not path.startswith("/"), members(team)
    files = kit.of(view.tree, root if inside else "")
    turns = Counter(step.text("agent") for step in team.child("plan").children("steps"))
    grants = [_grant(x, team, max(1, turns[x.name])) for x in people]
    calls, limit = sum(x.max_calls or 0 for x in grants), _limit(team)
    commands = (x._replace(max_calls=max(1, calls)) for x in files.grants)
    # A limit that is no whole number bounds nothing here, and may still do so in Ruflo.
    odd = Action("limits its members to", written(team.get("maxAgents")), team.spot("maxAgents"))
    own = view.tree.obstacle(path) if inside else None
    return Analysis(
        f"a {team.text('topology') or 'Ruflo'} team of {counted(len(people), 'member')}",
        Permissions(
            (*grants, *commands),
            (
                *(action for x in people for action in _actions(x)),
                *files.actions,
                *[odd] * (limit is None),
            ),
            # Each free seat is a member that can be added at any time.
            None if limit is None else calls + max(0, limit - len(people)),
            # No diff can quote the commands of a file that was not read.
            complete=all(x.exact for x in files.grants),
        ),
        files.files,
        list(dict.fromkeys(filter(None, (own, *files.obstacles)))),
        list(_remarks(team, people, grants)),
        name or None,
        canonical(team),
        (*filter(None, [_advice(people, grants)]), *_NOT_COVERED),
    )


def _limit(team: Object) -> int | None:
    given = team.get("maxAgents", 8)
    return given if type(given) is int else None


def _doubt(member: Member, team: Object) -> str | None:
    hosts = {team.text("host") or "grok", *member.record.child("spawn")} - {"grok"}
    # Every member also has a plan for Claude Code, which a team on Grok does not use.
    if others := hosts - (set() if team.get("host") == "claude" else {"claude"}):
        return f"it may run on {min(others)}, which wfgov does not know"
    return None if member.arguments else "it has no spawn plan for Grok"


def _grant(member: Member, team: Object, turns: int) -> Grant:
    arguments, advice, doubt = member.arguments, member.advice, _doubt(member, team)
    moved = arguments.get("cwd") is not None or arguments.get("resume_from") is not None
    settings = (
        Setting("isolation", written(arguments.get("isolation")), arguments.spot("isolation")),
        Setting("mode", written(advice.get("capability_mode")), advice.spot("capability_mode")),
    )
    facts = {
        "role": member.record.get("role"),
        "capability_mode": advice.get("capability_mode"),
        "subagent_type": advice.get("subagent_type"),
        "next": member.record.get("next"),
    }
    # The lead starts all members at once. Those advised to read are no rivals for the work tree.
    width = 0 if member.claims_read_only else 1
    return Grant(
        spot=member.spot,
        label=member.name,
        title=member.name,
        phase=None,
        capabilities=_EVERY_TOOL,
        isolated=arguments.get("isolation") == "worktree" and not (doubt or moved),
        agent_types=("general-purpose",),
        models=(arguments.text("model") or member.record.text("model") or None,),
        max_calls=turns,
        inexact=doubt,
        instructions=arguments.text("prompt"),
        briefing=" ".join(f"{key}={written(value)}" for key, value in facts.items()),
        settings=settings,
        panel=Panel((0,), team.spot("members"), len(team["members"]), width),
        deciders=Deciders(tuple(_deciders(member, team)) if doubt else ()),
        # The lead writes each prompt, and any member can mail any other, whatever `next` says.
        takes_args=True,
        takes_from=frozenset({EVERY_STEP}),
    )


def _deciders(member: Member, team: Object) -> Iterator[Decider]:
    """What a host that wfgov does not know may go by: any plan for it, but for the prose."""
    yield Decider.of(team.get("host"), team.spot("host"))
    plans = member.record.child("spawn")
    for host in sorted(plans):
        yield Decider.of([host, _without_prose(plans[host])], plans.spot(host))


def _without_prose(plan: object) -> object:
    if not isinstance(plan, dict):
        return plan
    return {key: _without_prose(x) for key, x in plan.items() if key not in _PROSE}


def _actions(member: Member) -> Iterator[Action]:
    """The actions that a member's plan asks for: edits, and a folder to start in.

    Advice binds nobody, but to withdraw it is still to ask for more.
    """
    if not member.claims_read_only:
        yield Action("allows edits by", member.name, member.advice.spot("capability_mode"))
    if (cwd := member.arguments.get("cwd")) is not None:
        target = f"{written(cwd)} ({member.name})"
        yield Action("starts a member in", target, member.arguments.spot("cwd"))


def _advice(people: list[Member], grants: list[Grant]) -> str | None:
    advised = [grant for x, grant in zip(people, grants, strict=True) if x.claims_read_only]
    if not advised:
        return None
    place = "" if any(x.isolated for x in advised) else " in the main work tree"
    return (
        f"read-only is only advice to {listed([x.title for x in advised])}: "
        f"{'each' if advised[1:] else 'it'} has every tool{place}"
    )


def _remarks(team: Object, people: list[Member], grants: list[Grant]) -> Iterator[Remark]:
    if advice := _advice(people, grants):
        first = next(x for x in people if x.claims_read_only)
        yield Remark("unenforced-read-only", advice, first.advice.spot("capability_mode"))
    if (limit := _limit(team)) is not None and len(people) > limit:
        message = f"the team has {counted(len(people), 'member')}, and its maxAgents is {limit}"
        yield Remark("team-over-limit", message, team.spot("maxAgents"))
    for step in team.child("plan").children("steps"):
        if step.text("agent") not in team["members"]:
            message = f"a step of the plan is for {written(step.get('agent'))}, who is no member"
            yield Remark("unknown-member", message, step.spot("agent"))
    for member in people:
        if unknown := [x for x in member.record.texts("next") if x not in team["members"]]:
            message = f'{member.name} hands over to "{unknown[0]}", who is no member'
            yield Remark("unknown-member", message, member.record.spot("next"))
        if refused := sorted(member.arguments.keys() - _SPAWN_KEYS):
            message = f"Grok fails a spawn that is given {listed(refused, 'or')}"
            yield Remark("refused-call", message, member.arguments.spot(refused[0]))
