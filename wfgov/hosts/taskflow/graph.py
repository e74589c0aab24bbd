"""The order in which a flow's phases run, and how often."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator

from wfgov.formats.jsonc import Object, written
from wfgov.model.permissions import Remark, total
from wfgov.model.permissions.wording import listed

PLACEHOLDER = re.compile(r"\{[\w-]+(?:\.[\w-]+)*\}")
_STEP = re.compile(r"\{steps\.([\w-]+)")
_INTERPOLATED = "task over when until run input eval score branches with context".split()
_RETRY_DEPTH = 3
_TRANSIENT_ATTEMPTS = 4
_MAX_BOUND = 10**12

Bound = int | None


def times(a: Bound, b: Bound) -> Bound:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None or a * b > _MAX_BOUND else a * b


def kind(phase: Object) -> str:
    return "agent" if phase.get("type") is None else phase.text("type")


def _needs(phase: Object) -> list[str]:
    return phase.texts("dependsOn") + phase.texts("from")


def layers(phases: list[Object]) -> dict[str, int]:
    """The layer of each phase, by its id.

    Phases of one layer start together. Those in or behind a cycle have none.
    """
    ids = {phase.text("id") for phase in phases}
    waiting = {phase.text("id"): ids.intersection(_needs(phase)) for phase in phases}
    dependents: dict[str, list[str]] = {}
    for name, needs in waiting.items():
        for need in needs:
            dependents.setdefault(need, []).append(name)
    ready = [name for name, needs in waiting.items() if not needs]
    found = dict.fromkeys(ready, 0)
    for name in ready:
        for other in dependents.get(name, ()):
            waiting[other].discard(name)
            if not waiting[other]:
                found[other] = found[name] + 1
                ready.append(other)
    return found


def ancestors(phases: list[Object]) -> dict[str, set[str]]:
    needs = {phase.text("id"): _needs(phase) for phase in phases}
    found: dict[str, set[str]] = {}
    for name in layers(phases):
        found[name] = set(needs[name]).union(*(found.get(need, ()) for need in set(needs[name])))
    return found


def faults(phases: list[Object]) -> Iterator[Remark]:
    ids, seen, before = {x.text("id") for x in phases}, set(), ancestors(phases)
    if stuck := [x for x in phases if x.text("id") not in before]:
        names = listed([f'"{x.text("id")}"' for x in stuck[:6]])
        message = f"a cycle of dependencies holds up {names}"
        yield Remark("broken-graph", message, stuck[0].spot("dependsOn"))
    for phase in phases:
        name = phase.text("id")
        if name in seen and name:
            yield Remark("broken-graph", f'two phases have the id "{name}"', phase.spot("id"))
        seen.add(name)
        for key in ("dependsOn", "from"):
            if unknown := [x for x in phase.texts(key) if x not in ids]:
                message = f'phase "{name}" waits for "{unknown[0]}", which is no phase'
                yield Remark("broken-graph", message, phase.spot(key))
        if name not in before or phase.get("join") == "any":
            continue
        text = written([*(phase.get(key) for key in _INTERPOLATED), phase.text("def")])
        early = ids.intersection(_STEP.findall(text)) - before[name]
        if early := early - ({name} if kind(phase) == "loop" else set()):
            message = f'phase "{name}" uses the result of "{min(early)}" without waiting for it'
            yield Remark("broken-graph", message, phase.spot("id"))


def _count(holder: Object, key: str, default: int) -> Bound:
    """The count under a key, rounded up; None if it is no number or is too large.

    A used flow is not validated, and JavaScript makes a number of nearly anything.
    """
    if holder.get(key) is None:
        return default
    number = holder.number(key)
    return None if number is None or number > _MAX_BOUND else math.ceil(max(0, number))


def clamped(holder: Object, key: str, default: int, least: int, most: int) -> int:
    count = _count(holder, key, default)
    return most if count is None else max(least, min(most, count))


def attempts(phase: Object) -> Bound:
    return total([1, _count(phase.child("retry"), "max", 0)])


def starts(phase: Object) -> Bound:
    """How often one call can start its agent: a failure that looks transient is retried unasked."""
    asked = attempts(phase)
    if asked is None or phase.get("idempotent") is False:
        return asked
    return max(asked, _TRANSIENT_ATTEMPTS)


def _rounds(phase: Object) -> Bound:
    """How often a gate that blocks sends the run back to the phases before it."""
    retries = kind(phase) == "gate" and phase.get("onBlock") == "retry"
    return _count(phase.child("retry"), "max", 1) if retries else 0


def runs(phases: list[Object]) -> dict[str, Bound]:
    """How often each phase is executed in one run of its flow."""
    found: dict[str, Bound] = {phase.text("id"): 1 for phase in phases}
    latest = dict(found)
    for _ in range(_RETRY_DEPTH):
        again: dict[str, Bound] = {}
        for phase in phases:
            more = times(latest.get(phase.text("id"), 0), _rounds(phase))
            for given in phase.array("dependsOn") if more != 0 else ():
                # Ids that are not strings still match in a used flow. Here they all count as one.
                need = given if isinstance(given, str) else ""
                again[need] = total([again.get(need, 0), more])
        found = {name: total([count, again.get(name, 0)]) for name, count in found.items()}
        latest = again
    return found


def calls(phase: Object, generated: bool) -> Bound:
    """How many calls one execution makes with the phase's own task, before retries."""
    match kind(phase):
        case "loop":
            return clamped(phase, "maxIterations", 10, 1, 100)
        case "tournament":
            return clamped(phase, "variants", 3, 2, 20)
        case "gate":
            return total([1, _rounds(phase)])
        case "map":
            items = _items(phase.text("over"))
            return min(200, 200 if items is None else items) if generated else items
        case "reduce" if phase.get("reduceStrategy") == "tree":
            size = phase.number("batchSize")
            batch = size if isinstance(size, int) and size > 1 else 2
            left, count = len(phase.array("from")), 0
            while left > 1:
                left = -(-left // batch)
                count += left
            return max(1, min(256, count))
    return 1


def _items(over: str) -> Bound:
    try:
        items = None if PLACEHOLDER.search(over) else json.loads(over)
    except (ValueError, RecursionError):
        return None
    return len(items) if isinstance(items, list) else None
