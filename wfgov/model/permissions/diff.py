"""Compares two permission sets step by step. Comparing them as sets would miss most edits."""

from collections.abc import Iterable, Iterator, Sequence

from wfgov.model.permissions import (
    ABILITIES,
    EVERYDAY,
    GATE,
    Grant,
    Permissions,
    Setting,
    SettingKey,
    Spot,
    exceeds,
    gravest,
)
from wfgov.model.permissions.change import Change, ChangeKind, Verdict, verdict
from wfgov.model.permissions.doubts import Doubt, doubts
from wfgov.model.permissions.masking import masked_briefing, masked_target
from wfgov.model.permissions.new_flows import new_flows
from wfgov.model.permissions.pairing import pair
from wfgov.model.permissions.prompts import OldPrompts
from wfgov.model.permissions.regrouping import regrouped
from wfgov.model.permissions.ways import gain_in_part, gain_in_scope
from wfgov.model.permissions.wording import alternatives, calls, counted, listed, step_name, where

_MAX_PLACES = 5


def compare(old: Permissions, new: Permissions) -> list[Change]:
    if old.grants and new.grants and not (old.is_decided and new.is_decided):
        raise ValueError("without their deciders, two steps could pass as the same")
    prompts = OldPrompts(old.grants, new.grants)
    every, groups = new.grants, list(regrouped(old, new))
    # For each step that is not new, by its id, the steps that it was.
    was = {new.grants[j].id: [old.grants[i] for i in xs] for xs, ys in groups for j in ys}
    old, new, changes = _without_regrouped(old, new, groups)
    pairs = pair(old.grants, new.grants)
    was |= {new.grants[j].id: [old.grants[i]] for j, i in pairs.items()}
    no_gain_seen: list[tuple[Grant, Grant]] = []
    for index, grant in enumerate(new.grants):
        if index in pairs:
            found = list(_step_changes(old.grants[pairs[index]], grant, prompts))
            changes += found
            if verdict(found) != "expanded":
                no_gain_seen.append((old.grants[pairs[index]], grant))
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
    # Where every step is new, so is every flow, and that tells nothing.
    changes += new_flows(every, was) if was else ()
    reordered = prompts.are_reordered([pairs[at] for at in sorted(pairs)], old.grants)
    changes += map(_doubt_change, doubts(no_gain_seen, prompts, reordered))
    if new.grants and new.complete and not old.complete:
        message = "cannot rule out that the workflow gains: its old steps cannot be told apart"
        changes.append(Change("expanded", "doubt", message, Spot(1)))
    if verdict(changes) != "expanded" and old.max_calls != new.max_calls:
        more = exceeds(new.max_calls, old.max_calls)
        message = f"agents are now called {calls(new.max_calls)} (was {calls(old.max_calls)})"
        if more or verdict(changes) == "unchanged":
            changes.append(Change("expanded" if more else "narrowed", "calls", message, Spot(1)))
    return changes


def _without_regrouped(
    old: Permissions, new: Permissions, groups: Sequence[tuple[Sequence[int], Sequence[int]]]
) -> tuple[Permissions, Permissions, list[Change]]:
    changes = []
    for before, after in groups:
        message = (
            f"the calls of {counted(len(before), 'step')} are now made by {len(after)}, "
            "with the same instructions and tools"
        )
        changes.append(Change("unchanged", "regrouped", message, new.grants[after[0]].spot))

    def rest(permissions: Permissions, gone: set[int]) -> Permissions:
        kept = (x for index, x in enumerate(permissions.grants) if index not in gone)
        return permissions._replace(grants=tuple(kept))

    return (
        rest(old, {index for before, _ in groups for index in before}),
        rest(new, {index for _, after in groups for index in after}),
        changes,
    )


def _doubt_change(doubt: Doubt) -> Change:
    first, *others = doubt.steps
    who = step_name(first) + (f", or {counted(len(others), 'other step')}," if others else "")
    return Change(
        "expanded",
        "doubt",
        f"cannot rule out that {who} {doubt.gain}",
        doubt.edited[0] if doubt.edited else first.spot,
        detail=f"{doubt.why}, and {_edited(doubt.edited)}",
        grant=first,
    )


def _edited(spots: Sequence[Spot]) -> str:
    places = [f"{x.path}:{x.line}" if x.path else f"line {x.line}" for x in spots]
    places = list(dict.fromkeys(places))
    if len(places) > _MAX_PLACES:
        places[_MAX_PLACES - 1 :] = [f"{len(places) - _MAX_PLACES + 1} more"]
    return f"what decides that changed{' at ' + listed(places) if places else ''}"


def _ability(capabilities: Iterable[str]) -> str:
    return next((ABILITIES[name] for name in gravest(capabilities)), "read")


def _reach(capabilities: Iterable[str], grant: Grant) -> str:
    return f"{listed(gravest(capabilities))}, {where(grant)}, {calls(grant.max_calls)}"


def _cause(old: Grant, new: Grant, *keys: SettingKey) -> tuple[Spot, str]:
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


def _step_changes(old: Grant, new: Grant, prompts: OldPrompts) -> Iterator[Change]:
    name = step_name(new)

    def change(
        effect: Verdict, kind: ChangeKind, message: str, *keys: SettingKey, detail: str = ""
    ) -> Change:
        return Change(effect, kind, f"{name} {message}", *_cause(old, new, *keys), detail, new)

    deciding: tuple[SettingKey, ...] = "mode", "type", "definition"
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
        kind: ChangeKind = "isolation-lost" if old.isolated else "isolation-gained"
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
    if verdict(found) != "expanded" and (gain := gain_in_part(old, new)):
        found.append(change("expanded", "capability-gained", f"can now {gain}", *deciding))
    if not gained and new.exact and (gain := gain_in_scope(old, new)):
        found.append(change("expanded", "scope-widened", f"can now {gain}", "definition", "type"))
    if verdict(found) != "expanded" and (gain := prompts.gain_by_copy(old, new)):
        detail = "a step with less power had that prompt"
        found.append(change("expanded", "capability-gained", f"can now {gain}", detail=detail))
    if verdict(found) != "expanded" and (text := prompts.repeated(old, new)):
        message = f'is now told "{text}" too, so that may be done more often'
        found.append(change("expanded", "calls-increased", message))
    if lost:
        found.append(
            change("narrowed", "capability-lost", f"loses {listed(gravest(lost))}", *deciding)
        )
    if new.exact and not old.exact:
        found.append(change("narrowed", "exactness-gained", "can now be worked out exactly"))
    if exceeds(old.max_calls, new.max_calls):
        message = f"is now called {calls(new.max_calls)} (was {calls(old.max_calls)})"
        found.append(change("narrowed", "calls-decreased", message))
    if not found and (loss := gain_in_part(new, old)):
        found.append(change("narrowed", "capability-lost", f"can no longer {loss}", *deciding))
    if not found and (loss := gain_in_scope(new, old)):
        message = f"can no longer {loss}"
        found.append(change("narrowed", "scope-narrowed", message, "definition", "type"))
    yield from found
    shown: tuple[tuple[ChangeKind, str, str, str], ...] = (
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
    )
    for kind, noun, before, after in shown:
        if before != after:
            yield change("unchanged", kind, f"has the {noun} {after} (was {before})")
    holding = f"it holds {listed(gravest(new.capabilities))}"
    for what, texts, show in (
        ("new instructions", (old.instructions, new.instructions), str),
        ("a changed definition", (old.briefing, new.briefing), masked_briefing),
    ):
        if texts[0].split() != texts[1].split():
            yield change("unchanged", "instructions", f"has {what}; {holding}")._replace(
                texts=(show(texts[0]), show(texts[1]))
            )


def _action_changes(old: Permissions, new: Permissions) -> Iterator[Change]:
    before = {(action.kind, action.target) for action in old.actions}
    after = {(action.kind, action.target): action.spot for action in new.actions}
    gone = dict.fromkeys(
        (kind, masked_target(kind, x)) for kind, x in sorted(before - after.keys())
    )
    added = {(x[0], masked_target(*x)): spot for x, spot in after.items() if x not in before}
    for (kind, target), spot in added.items():
        message = f"the workflow now {kind}{target and ': '}{target}"
        if (kind, target) in gone:
            what = "its content" if kind == "runs the file" else "a value that is not shown"
            message = f"the workflow still {kind}: {target}, and {what} changed"
        yield Change("narrowed" if kind == GATE else "expanded", "action-added", message, spot)
    for kind, target in gone:
        if kind == GATE or (kind, target) not in added:
            message = f"the workflow no longer {kind}{target and ': '}{target}"
            effect: Verdict = "expanded" if kind == GATE else "narrowed"
            yield Change(effect, "action-removed", message, None)
