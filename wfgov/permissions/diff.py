"""Compares two permission sets step by step. Comparing them as sets would miss most edits."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from wfgov.permissions import (
    ABILITIES,
    EVERYDAY,
    GATE,
    Grant,
    Permissions,
    Setting,
    Spot,
    Way,
    exceeds,
    gravest,
    total,
)
from wfgov.permissions.pairing import pair
from wfgov.permissions.wording import alternatives, calls, listed, step_name, where

Verdict = Literal["expanded", "narrowed", "unchanged"]


class Change(NamedTuple):
    effect: Verdict
    kind: str
    message: str
    spot: Spot | None
    """In the new revision."""
    was: str = ""
    """What stood at the spot before."""
    detail: str = ""
    grant: Grant | None = None
    texts: tuple[str, str] | None = None
    """Instructions, before and after."""


def verdict(changes: Iterable[Change]) -> Verdict:
    effects = {change.effect for change in changes}
    return (
        "expanded"
        if "expanded" in effects
        else "narrowed"
        if "narrowed" in effects
        else "unchanged"
    )


def compare(old: Permissions, new: Permissions) -> list[Change]:
    pairs = pair(old.grants, new.grants)
    changes: list[Change] = []
    for index, grant in enumerate(new.grants):
        if index in pairs:
            changes += _step_changes(old.grants[pairs[index]], grant)
        else:
            message = (
                f"{step_name(grant)} is new, and can {_ability(grant.capabilities - EVERYDAY)}"
            )
            detail = f"gets {_reach(grant.capabilities, grant)}"
            changes.append(
                Change(
                    "expanded",
                    "step-added",
                    message,
                    grant.spot,
                    "",
                    detail,
                    grant,
                    ("", grant.instructions),
                )
            )
    kept = set(pairs.values())
    changes += (
        Change("narrowed", "step-removed", f"{step_name(grant)} is gone", None)
        for index, grant in enumerate(old.grants)
        if index not in kept
    )
    changes += _action_changes(old, new)
    if verdict(changes) != "expanded" and old.max_calls != new.max_calls:
        more = exceeds(new.max_calls, old.max_calls)
        message = f"agents are now called {calls(new.max_calls)} (was {calls(old.max_calls)})"
        if more or verdict(changes) == "unchanged":
            changes.append(Change("expanded" if more else "narrowed", "calls", message, Spot(1)))
    return changes


def _ability(capabilities: Iterable[str]) -> str:
    return next((ABILITIES[name] for name in gravest(capabilities)), "read")


def _reach(capabilities: Iterable[str], grant: Grant) -> str:
    return f"{listed(gravest(capabilities))}, {where(grant)}, {calls(grant.max_calls)}"


def _cause(old: Grant, new: Grant, *keys: str) -> tuple[Spot, str]:
    """The written value that differs, and what it was."""
    before = {(s.key, s.value, s.spot.path) for s in old.settings}
    for key in keys:
        fresh: list[Setting] = [
            s for s in new.settings if s.key == key and (key, s.value, s.spot.path) not in before
        ]
        earlier = [s for s in old.settings if s.key == key]
        if fresh:
            was = " or ".join(dict.fromkeys(s.value for s in earlier))
            return fresh[0].spot, was and f"was {was}"
        if gone := {s.spot.path for s in earlier} - {s.spot.path for s in new.settings}:
            return new.spot, f"{min(gone)} no longer applies"
    return new.spot, ""


def _step_changes(old: Grant, new: Grant) -> Iterator[Change]:
    name = step_name(new)

    def change(effect: Verdict, kind: str, message: str, *keys: str, detail: str = "") -> Change:
        return Change(effect, kind, f"{name} {message}", *_cause(old, new, *keys), detail, new)

    deciding = "mode", "type", "definition"
    gained, lost = new.capabilities - old.capabilities, old.capabilities - new.capabilities
    found: list[Change] = []
    if gained:
        detail = f"gains {_reach(gained, new)}"
        found.append(
            change(
                "expanded",
                "capability-gained",
                f"can now {_ability(gained)}",
                *deciding,
                detail=detail,
            )
        )
    if old.isolated != new.isolated:
        effect: Verdict = "expanded" if old.isolated else "narrowed"
        kind = "isolation-lost" if old.isolated else "isolation-gained"
        found.append(
            change(effect, kind, f"now runs {where(new)}", "isolation", "type", "definition")
        )
    if old.exact and not new.exact:
        found.append(
            change(
                "expanded",
                "exactness-lost",
                f"can no longer be worked out: {new.inexact}",
                *deciding,
            )
        )
    if exceeds(new.max_calls, old.max_calls):
        message = f"may now be called {calls(new.max_calls)} (was {calls(old.max_calls)})"
        found.append(
            change(
                "expanded",
                "calls-increased",
                message,
                detail=f"holds {_reach(new.capabilities, new)}",
            )
        )
    if verdict(found) != "expanded" and (gain := _gain_in_part(old, new)):
        found.append(change("expanded", "capability-gained", f"can now {gain}", *deciding))
    if lost:
        found.append(
            change("narrowed", "capability-lost", f"loses {listed(gravest(lost))}", *deciding)
        )
    if new.exact and not old.exact:
        found.append(change("narrowed", "exactness-gained", "can now be worked out exactly"))
    if exceeds(old.max_calls, new.max_calls):
        message = f"is now called {calls(new.max_calls)} (was {calls(old.max_calls)})"
        found.append(change("narrowed", "calls-decreased", message))
    if not found and (loss := _gain_in_part(new, old)):
        found.append(change("narrowed", "capability-lost", f"can no longer {loss}", *deciding))
    yield from found
    for kind, noun, before, after in (
        (
            "agent-type",
            "agent type",
            alternatives(old.agent_types, "unknown"),
            alternatives(new.agent_types, "unknown"),
        ),
        (
            "model",
            "model",
            alternatives(old.models, "the session's"),
            alternatives(new.models, "the session's"),
        ),
        ("label", "label", old.title or "none", new.title or "none"),
    ):
        if before != after:
            yield change("unchanged", kind, f"has the {noun} {after} (was {before})")
    holding = f"it holds {listed(gravest(new.capabilities))}"
    for what, texts in (
        ("new instructions", (old.instructions, new.instructions)),
        ("a changed definition", (old.briefing, new.briefing)),
    ):
        if texts[0].split() != texts[1].split():
            yield change("unchanged", "instructions", f"has {what}; {holding}")._replace(
                texts=texts
            )


def _ways_from(grant: Grant, start: str) -> list[Way]:
    """The ways that apply in a folder: its own, or those for any folder below an ancestor."""
    folder = start
    while not (ways := [way for way in grant.ways if way.start == start]) and (
        folder or start != "*"
    ):
        folder = posixpath.dirname(folder)
        start = posixpath.join(folder, "*")
    return ways


def _powers(way: Way) -> list[str]:
    abilities = [ABILITIES[name] for name in gravest(way.capabilities)]
    return abilities if way.isolated else [*abilities, "run in the main work tree"]


def _gain_in_part(old: Grant, new: Grant) -> str | None:
    """Something that some of a step's calls gain, although the step as a whole had it."""
    if old.ways == new.ways:
        return None
    starts = sorted({way.start for way in (*old.ways, *new.ways)})
    for start in starts:
        before, after = _ways_from(old, start), _ways_from(new, start)
        if not before:
            continue
        folder = start.removesuffix("*") or "the repository's root"
        when = f" when the host is started in {folder}" if start != "*" else ""
        when = "" if before == _ways_from(old, "*") and after == _ways_from(new, "*") else when
        for way in after:
            for power in _powers(way):
                held = [x for x in before if power in _powers(x)]
                if not held:
                    return power + when
                moved = (way.labels & {x for w in before for x in w.labels}).difference(
                    *(x.labels for x in held)
                )
                if moved:
                    return f'{power} as "{min(moved)}"{when}'
                now = _most((x for x in after if power in _powers(x)), new)
                if exceeds(now, _most(held, old)):
                    return f"{power} {calls(now)}{when}"
    return None


def _most(ways: Iterable[Way], grant: Grant) -> int | None:
    bound = total(way.max_calls for way in ways)
    return grant.max_calls if exceeds(bound, grant.max_calls) else bound


def _action_changes(old: Permissions, new: Permissions) -> Iterator[Change]:
    before = {(action.kind, action.target) for action in old.actions}
    after = {(action.kind, action.target): action.spot for action in new.actions}
    for (kind, target), spot in after.items():
        if (kind, target) not in before:
            message = f"the workflow now {kind}{target and ': '}{target}"
            yield Change("narrowed" if kind == GATE else "expanded", "action-added", message, spot)
    for kind, target in sorted(before - after.keys()):
        message = f"the workflow no longer {kind}{target and ': '}{target}"
        yield Change("expanded" if kind == GATE else "narrowed", "action-removed", message, None)
