"""What an approval records so that a later revision can be compared with it.

Texts are kept as digests: they tell whether something changed, and give away no prompt, command
or pattern. So a comparison of outlines proves no more than one of the revisions would.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from wfgov.model.permissions import (
    OR,
    UNKNOWN_TEXT,
    Action,
    ActionKind,
    Decider,
    Deciders,
    Grant,
    Permissions,
    Power,
    Scope,
    Spot,
    Way,
    ordered,
)
from wfgov.model.permissions.scopes import PERMISSION_MODES, scope_gains
from wfgov.model.permissions.tool_rules import parse
from wfgov.model.permissions.ways import ways_of
from wfgov.model.permissions.wording import gist, is_telling
from wfgov.support.compared import Compared

METHOD = 1
"""Raise it when equal outlines would no longer prove what they do now."""
_TOOL = re.compile(r"\*|mcp__[\w*-]*|(?:[A-Z][a-z]+)+|LSP?")


@dataclass(frozen=True, eq=False, repr=False)
class PowerOutline(Compared):
    capabilities: tuple[str, ...]
    isolated: bool
    tools: tuple[str, ...]
    implied: tuple[str, ...]
    denied: tuple[str, ...]
    guards: tuple[str, ...]
    brings: tuple[str, ...] = ()
    permission_mode: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class WayOutline(Compared):
    starts: tuple[str, ...]
    labels: tuple[str, ...]
    prompts: tuple[str, ...]
    max_calls: int | None
    most: tuple[int, ...]
    least: tuple[int, ...]
    """Both are places in the outline's powers."""


@dataclass(frozen=True, eq=False, repr=False)
class CodeOutline(Compared):
    digest: str
    texts: tuple[tuple[str, ...], ...]
    """For each piece of it, the digests of its prompts' texts, by which a move is noticed."""


@dataclass(frozen=True, eq=False, repr=False)
class StepOutline(Compared):
    title: str
    instructions: str
    source: str
    options: int
    calls: int
    """Both are places in the outline's code."""
    ways: tuple[WayOutline, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Outline(Compared):
    method: int
    complete: bool
    powers: tuple[PowerOutline, ...]
    code: tuple[CodeOutline, ...]
    steps: tuple[StepOutline, ...]
    """One for each of the approval's grants."""
    actions: tuple[tuple[str, str], ...]


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


def _text(text: str) -> str:
    """A text with a digest in place of each alternative that tells something.

    It still shows whether the text has unknown parts, and which alternatives it shares.
    """
    return OR.join(
        _digest(x) + UNKNOWN_TEXT * (UNKNOWN_TEXT in x) if is_telling(x) else x
        for x in text.split(OR)
    )


def _texts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(_text, texts)))


def _rules(rules: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(map(_rule, rules)))


def _rule(rule: str) -> str:
    """A tool rule with a digest in place of its pattern.

    A tool's name stays, so that the whole tool still covers any pattern of it.
    """
    tool, pattern = parse(rule)
    # A comma cuts a pattern into pieces, which must not be taken for names.
    name = tool if _TOOL.fullmatch(tool) else _digest(tool)
    return name if pattern is None else f"{name}({_digest(pattern)})"


def _power(power: Power) -> PowerOutline:
    tools, implied, denied, guards, brings, mode = power.scope
    return PowerOutline(
        tuple(ordered(power.capabilities)),
        power.isolated,
        _rules(tools),
        _rules(implied),
        _rules(denied),
        tuple(sorted(map(_digest, guards))),
        tuple(sorted(map(_digest, brings))),
        mode if mode in PERMISSION_MODES else _digest(mode),
    )


def _code(deciders: tuple[Decider, ...]) -> CodeOutline:
    texts = tuple(x.texts for x in deciders)
    return CodeOutline(_digest(*(x.digest for x in deciders)), texts if any(texts) else ())


def outline_of(permissions: Permissions) -> Outline:
    if not permissions.is_decided:
        raise ValueError("without its deciders, an outline would prove too much")
    return _outline(permissions)


def actions_of(permissions: Permissions) -> tuple[tuple[str, str], ...]:
    return tuple((x.kind, _digest(x.target)) for x in permissions.actions)


def _outline(permissions: Permissions) -> Outline:
    powers: dict[PowerOutline, int] = {}
    code: dict[CodeOutline, int] = {}

    def places(given: Iterable[Power]) -> tuple[int, ...]:
        outlines = sorted(map(_power, given), key=repr)
        return tuple(powers.setdefault(x, len(powers)) for x in outlines)

    def step(grant: Grant) -> StepOutline:
        starts: dict[WayOutline, list[str]] = {}
        for way in ways_of(grant):
            most = places(Power(way.capabilities, way.isolated, x) for x in way.scopes)
            labels, prompts = _texts(way.labels), _texts({*way.prompts, *map(gist, way.prompts)})
            alike = WayOutline((), labels, prompts, way.max_calls, most, places(way.least))
            starts.setdefault(alike, []).append(way.start)
        options, calls = (code.setdefault(_code(x), len(code)) for x in grant.deciders)
        ways = tuple(replace(way, starts=tuple(folders)) for way, folders in starts.items())
        title, instructions, source = map(_text, (grant.title, grant.instructions, grant.source))
        return StepOutline(title, instructions, source, options, calls, ways)

    steps = tuple(map(step, permissions.grants))
    actions = actions_of(permissions)
    return Outline(METHOD, permissions.complete, tuple(powers), tuple(code), steps, actions)


def scopes_are_within(now: Permissions, shown: Outline) -> bool:
    """Whether each scope is covered by one that some step had."""
    outline = _outline(now)
    before, after = (
        {_scope(x.powers[at]) for step in x.steps for way in step.ways for at in way.most}
        for x in (shown, outline)
    )
    return all(any(not any(scope_gains(old, new)) for old in before) for new in after)


def _scope(power: PowerOutline) -> Scope:
    rules = power.tools, power.implied, power.denied, power.guards, power.brings
    tools, implied, denied, guards, brings = map(frozenset, rules)
    return Scope(tools, implied, denied, guards, brings, power.permission_mode)


def with_outline(shown: Permissions, outline: Outline) -> Permissions | None:
    """Permissions whose texts are an outline's digests. None if the two do not fit together."""
    powers = [Power(frozenset(x.capabilities), x.isolated, _scope(x)) for x in outline.powers]
    code = [tuple(Decider(x.digest, Spot(1), y) for y in x.texts or [()]) for x in outline.code]
    ways = [way for step in outline.steps for way in step.ways]
    if (
        outline.method != METHOD
        or len(outline.steps) != len(shown.grants)
        or not all(at in range(len(code)) for x in outline.steps for at in (x.options, x.calls))
        or not all(x.ways for x in outline.steps)
        or not all(x.starts and x.most and x.least for x in ways)
        or not all(at in range(len(powers)) for x in ways for at in (*x.most, *x.least))
    ):
        return None
    grants = (_grant(*pair, powers, code) for pair in zip(shown.grants, outline.steps, strict=True))
    # Another release may have stored a kind that this one lacks. It is only compared and shown.
    actions = (Action(cast(ActionKind, kind), target, Spot(1)) for kind, target in outline.actions)
    return Permissions(tuple(grants), tuple(actions), shown.max_calls, outline.complete)


def _grant(
    shown: Grant, step: StepOutline, powers: list[Power], code: list[tuple[Decider, ...]]
) -> Grant:
    ways = (
        Way(
            start,
            frozenset(way.labels),
            powers[way.most[0]].capabilities,
            powers[way.most[0]].isolated,
            way.max_calls,
            frozenset(way.prompts),
            frozenset(powers[at] for at in way.least),
            frozenset(powers[at].scope for at in way.most),
        )
        for way in step.ways
        for start in way.starts
    )
    return shown._replace(
        title=step.title,
        instructions=step.instructions,
        source=step.source,
        briefing="",
        ways=tuple(ways),
        deciders=Deciders(code[step.options], code[step.calls]),
    )
