"""A set-up in a few lines, for a reader who will see only the first of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from wfgov.model.permissions.wording import counted, listed, shortened
from wfgov.model.setup import KINDS, RISKS, PowerKind, Risk, Setup, SetupPower
from wfgov.model.setup.diff import SetupChange
from wfgov.model.setup.wording import NOUNS, RISK_WORDS, headline, risks_of, verb
from wfgov.support.grouping import grouped

_EXAMPLE = 60


def gravest_powers(powers: Iterable[SetupPower]) -> list[str]:
    """A line for each kind of power that grants, the gravest first."""
    granting = sorted((x for x in powers if x.grants), key=lambda x: _rank(x.held_risks, x.kind))
    lines = []
    for kind, alike in grouped(granting, lambda x: x.kind).items():
        worst = alike[0]
        line = counted(len(alike), NOUNS[kind]) + (", such as " if alike[1:] else ": ")
        line += shortened(worst.value, _EXAMPLE)
        risks = [RISK_WORDS[risk] for risk in RISKS if risk in worst.held_risks]
        lines.append(f"{line}, which {listed(risks)}" if risks else line)
    return lines


def gravest_gains(gains: Iterable[SetupChange], now: Setup) -> list[str]:
    """A line for each kind of gain, the gravest first."""
    ranked = sorted(gains, key=lambda x: _rank(risks_of(x), x.power.kind))
    return [headline(x, now) for x in grouped(ranked, lambda x: (x.power.kind, verb(x))).values()]


def _rank(risks: Collection[Risk], kind: PowerKind) -> tuple[int, int]:
    return min(map(RISKS.index, risks), default=len(RISKS)), KINDS.index(kind)
