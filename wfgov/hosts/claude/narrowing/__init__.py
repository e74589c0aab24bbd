"""Narrows steps in the one way that Claude Code enforces: a definition with `tools`."""

from __future__ import annotations

from collections.abc import Sequence

from wfgov.hosts.base import View
from wfgov.hosts.claude.facts import script_facts
from wfgov.hosts.claude.narrowing.definitions import Definitions
from wfgov.hosts.claude.narrowing.retyping import Retyped, retyped
from wfgov.hosts.narrowing import Refusal, Wanted
from wfgov.hosts.scripts.facts import Facts
from wfgov.model.permissions import Grant, Spot
from wfgov.support.grouping import grouped


def narrow(
    view: View, path: str, content: bytes, grants: Sequence[Grant], wanted: Sequence[Wanted]
) -> dict[str, bytes] | Refusal:
    if path.startswith("/"):
        return Refusal(
            "it is outside the project, where its definition would go", Spot(1), is_whole=True
        )
    if vague := next((x.grant for x in wanted if None in x.grant.agent_types), None):
        return _unknown_type(vague, content)
    definitions = Definitions(view, path, grants, wanted)
    changes: dict[str, Retyped] = {}
    for each in wanted:
        new_types = definitions.for_step(each)
        if isinstance(new_types, Refusal):
            return new_types
        changes[each.grant.id] = new_types
    files = definitions.files
    for child, steps in grouped(grants, lambda x: x.spot.path).items():
        own = [changes.get(x.id, {}) for x in steps]
        if not any(own):
            continue
        if child in definitions.workflows:
            reason = "this step belongs to a child workflow, which would change too"
            return Refusal(reason, next(x.spot for x in steps if changes.get(x.id)))
        if unseen := next((x for x in steps if _is_unseen_child(x, content)), None):
            return _unknown_type(unseen, content)
        edited = retyped(view.tree.read(child) if child else content, steps, own)
        if isinstance(edited, Refusal):
            return edited
        files[child or path] = edited
    return files


def _is_unseen_child(step: Grant, content: bytes) -> bool:
    """Whether the step stands for a `workflow()` call, which has no options to edit."""
    facts = script_facts(content)
    calls = facts.nested if isinstance(facts, Facts) else ()
    return None in step.agent_types and any(x.spot == step.spot for x in calls)


def _unknown_type(step: Grant, content: bytes) -> Refusal:
    """Such a step may use any definition, so a new one for another step would raise doubt."""
    is_child = _is_unseen_child(step, content)
    fix = (
        "wfgov cannot tell what an edit would do to it"
        if is_child
        else "write a fixed agentType there"
    )
    return Refusal(f"{step.inexact}; {fix}", step.spot, is_whole=True)
