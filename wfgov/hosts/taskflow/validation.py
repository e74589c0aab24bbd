"""Why Taskflow would refuse to run a flow that it lists. No grant depends on this."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wfgov.formats.jsonc import Object
from wfgov.hosts.taskflow import graph
from wfgov.model.permissions import Remark

_NUMBER = (int, float)


def _typed(*groups: tuple[type | tuple[type, ...], str]) -> dict[str, type | tuple[type, ...]]:
    return {key: types for types, keys in groups for key in keys.split()}


# These hold the keys of later releases too: hooks, scriptCwd, timeoutMs, onExpire and effects.
_FLOW = _typed(
    (str, "name description agentScope scriptCwd"),
    (_NUMBER, "version concurrency idleTimeout"),
    (bool, "strictInterpolation contextSharing incremental"),
    (dict, "args budget hooks"),
    (list, "phases"),
)
_PHASE = _typed(
    (str, "id type agent task over as reduceStrategy use expandMode input until judge judgeAgent"),
    (str, "mode join when output model thinking cwd onBlock onExpire scriptCwd"),
    (_NUMBER, "batchSize maxNodes timeout idleTimeout maxIterations variants concurrency"),
    (_NUMBER, "contextLimit timeoutMs"),
    (bool, "cancelLosers convergence reflexion final optional idempotent shareContext"),
    (list, "branches from dependsOn tools context eval effects"),
    (dict, "with retry cache score"),
    ((str, list), "run"),
    (object, "def expect"),
)
REQUIRED = {
    "agent": ("task",),
    "parallel": ("branches",),
    "race": ("branches",),
    "map": ("over", "task"),
    "reduce": ("from", "task"),
    "loop": ("task", "until"),
    "tournament": ("task or branches",),
    "gate": ("task or score",),
    "approval": (),
    "script": ("run",),
    "flow": ("use or def",),
    "expand": ("def",),
}
"""For every type of phase."""

_Problem = tuple[str, str]
"""A key, and what is wrong there."""


def remarks(flow: Object) -> Iterator[Remark]:
    for key, problem in _flow(flow):
        yield Remark("invalid-flow", f"Taskflow refuses this flow: it {problem}", flow.spot(key))
    for phase in flow.children("phases"):
        for key, problem in _phase(phase):
            message = f'Taskflow refuses this flow: phase "{phase.text("id")}" {problem}'
            yield Remark("invalid-flow", message, phase.spot(key))


def _keys(holder: Object, known: dict[str, type | tuple[type, ...]]) -> Iterator[_Problem]:
    for key, value in holder.items():
        if key not in known:
            yield key, f'has the unknown key "{key}"'
        elif not isinstance(value, known[key]):
            yield key, f'has a value of the wrong type for "{key}"'


def _flow(flow: Object) -> Iterator[_Problem]:
    yield from _keys(flow, _FLOW)
    phases = flow.children("phases")
    if not phases or len(phases) < len(flow.array("phases")):
        yield "phases", "needs one or more phases, each an object"
    if sum(phase.get("final") is True for phase in phases) > 1:
        yield "phases", "has more than one final phase"
    if flow.get("budget") == {}:
        yield "budget", "has an empty budget"
    if flow.get("agentScope", "both") not in ("user", "project", "both"):
        yield "agentScope", "has an agentScope other than user, project or both"


def _phase(phase: Object) -> Iterator[_Problem]:
    yield from _keys(phase, _PHASE)
    kind = graph.kind(phase)
    if not phase.text("id") or "_" in phase.text("id"):
        yield "id", "needs an id with no underscore"
    if kind not in REQUIRED:
        yield "type", "has an unknown type"
    for keys in REQUIRED.get(kind, ()):
        if not any(phase.get(key) for key in keys.split(" or ")):
            yield "id", f"needs {keys}"
    if phase.text("agent") and not re.fullmatch("[a-z][a-z0-9-]*", phase.text("agent")):
        yield "agent", "names an agent with other than lower-case letters, digits and hyphens"
    if kind == "flow" and phase.get("use") and "def" in phase:
        yield "def", "has both use and def"
    if "run" in phase and kind != "script":
        yield "run", "has a command, but is no script"
    if graph.PLACEHOLDER.search(phase.text("run")):
        yield "run", "has a placeholder in a shell command; write the command as an array"
    if kind == "script" and "retry" in phase:
        yield "retry", "is a script, which cannot be retried"
    cwd = phase.text("cwd")
    if graph.PLACEHOLDER.search(cwd) and not re.fullmatch(r"\{args\.[\w-]+\}", cwd):
        yield "cwd", "has a cwd that is neither a path nor one whole {args.NAME}"
    for key, value, most in (
        ("retry", phase.child("retry").number("max"), 20),
        ("maxIterations", phase.number("maxIterations") if kind == "loop" else None, 100),
        ("variants", phase.number("variants") if kind == "tournament" else None, 20),
    ):
        if value and value > most:
            yield key, f"sets {key} above {most}"
