"""How the set-up and its changes are put into words, the same in every report."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wfgov.model.permissions.wording import counted, listed
from wfgov.model.setup import KINDS, RISKS, PowerKind, Risk, Setup, SetupPower
from wfgov.model.setup.diff import SetupChange

NOUNS: dict[PowerKind, str] = {
    "mode": "permission mode",
    "hook": "hook",
    "command": "command",
    "server": "MCP server",
    "language-server": "language server",
    "plugin": "plugin",
    "marketplace": "marketplace",
    "file": "script",
    "allow": "allow rule",
    "folder": "extra folder",
    "sandbox": "sandbox hole",
    "env": "environment variable",
    "setting": "setting",
    "unknown": "unknown key",
    "deny": "deny rule",
    "ask": "ask rule",
    "restriction": "restriction",
}
RISK_WORDS: dict[Risk, str] = {
    "bypass": "bypasses permission prompts",
    "gate-off": "can switch wfgov's gate off",
    "any-command": "amounts to any command",
    "floating": "floats: it names no fixed version",
}
"""Each completes "It ..."."""
_DESTRUCTIVE = re.compile(r"destroy|delete|drop|force|reset|\brm\b|sudo", re.I)


def being_executable(path: str) -> str:
    """The value of the restriction that a guard's script can be started."""
    return f"{path} is executable"


def risks_of(change: SetupChange) -> list[Risk]:
    """The risks that a change brings. Of a power that goes, only losing the gate is one."""
    old, new = change.old, change.new
    held = set(new.held_risks if new and new.grants else ())
    if old and old.restricts:
        held |= old.risks & {"gate-off"}
    return [risk for risk in RISKS if risk in held]


def verb(change: SetupChange) -> str:
    if change.old and change.new:
        return "changed"
    if change.power.kind == "file":
        # It may have been in the repository before, or still be there.
        return "added to the set-up" if change.new else "no longer in the set-up"
    return "added" if change.new else "removed"


def headline(changes: Sequence[SetupChange], now: Setup) -> str:
    """One sentence for changes of one kind, all added, all changed or all removed."""
    example = min(changes, key=lambda x: (not risks_of(x), not _DESTRUCTIVE.search(x.power.value)))
    power = example.power
    noun = "guard hook" if power.kind == "hook" and power.guards else NOUNS[power.kind]
    if len(changes) == 1:
        text = f"{noun} {verb(example)}: {with_risks(example)}"
    else:
        text = f"{counted(len(changes), noun)} {verb(example)}, such as {with_risks(example)}"
    loses_a_brake = example.new is None and power.restricts
    if loses_a_brake and any("bypass" in x.risks and x.grants for x in now.powers):
        text += ", while prompts are bypassed"
    return text


def with_risks(change: SetupChange) -> str:
    """The power's value, and what is risky about the change."""
    risks = [RISK_WORDS[risk] for risk in risks_of(change)]
    return change.power.value + (f", which {listed(risks)}" if risks else "")


def _doubt(change: SetupChange) -> list[str]:
    return [f"a host may skip what this file restricts: it {change.doubt}"] if change.doubt else []


def each_of(changes: Sequence[SetupChange]) -> list[str]:
    """The lines under a headline for several changes of one file."""
    return [*_doubt(changes[0]), *map(with_risks, changes)]


def details(change: SetupChange) -> Iterator[str]:
    old, new = change.old, change.new
    yield from _doubt(change)
    if old and new and old.value != new.value:
        yield f"was: {old.value}"
    elif old and new and new.kind != "file" and not change.doubt:
        yield "what differs is a value that may be secret, or an option that is not shown"
    if new and new.unfollowed:
        yield f"not followed, so later edits there are not seen: {listed(new.unfollowed)}"


def summary(powers: Iterable[SetupPower]) -> str:
    """What a set-up grants, in one line: its risks, then a count of each kind."""
    granting = [x for x in powers if x.grants]
    counts = Counter(x.kind for x in granting)
    kinds = [counted(counts[kind], NOUNS[kind]) for kind in KINDS if counts[kind]]
    risks = [
        f"{worst.value} {RISK_WORDS[risk]}"
        for risk in ("bypass", "any-command")
        for worst in [x for x in granting if risk in x.risks][:1]
    ]
    return "; ".join([listed(kinds), *risks]) if kinds else ""
