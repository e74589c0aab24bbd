"""What an audit opens with: its date, its totals, what to fix first, and what is used where."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from heapq import heapify, heappop, heappush
from pathlib import Path
from typing import Literal, get_args

from wfgov import __version__
from wfgov.actions.audit.reasons import ranked
from wfgov.actions.audit.records import REASON_KINDS, AuditedRepository, Reason, ReasonKind
from wfgov.model.permissions import CAPABILITIES, UNKNOWN_TEXT, Capability
from wfgov.project.remotes import is_url
from wfgov.support.shell import word

UseKind = Literal["server", "plugin", "marketplace", "hook", "model"]
USE_KINDS: tuple[UseKind, ...] = get_args(UseKind)

TITLES: dict[ReasonKind, str] = {
    "revoked": "Revoked, and still there",
    "bypass": "Prompts bypassed",
    "gate-off": "Gate switched off",
    "any-command": "Any command allowed",
    "floating": "No fixed version",
    "exposed": "Outside text reaches a powerful step",
    "hidden": "Hidden from review",
    "forbidden": "Forbidden by the policy",
    "unapproved": "Not approved",
    "no-policy": "No policy",
}
_FIXES = 10
_MOST_OF_A_KIND = 3
_MOST_IN_A_REPOSITORY = 2


@dataclass(frozen=True, kw_only=True)
class Tip:
    repository: str
    commit: str | None
    """None if it has no commit, or could not be audited."""
    audited_on: str | None


@dataclass(frozen=True, kw_only=True)
class KindTotal:
    kind: ReasonKind
    title: str
    repositories: int
    reasons: int


@dataclass(frozen=True, kw_only=True)
class CapabilityTotal:
    capability: Capability
    workflows: int
    steps: int


@dataclass(frozen=True, kw_only=True)
class FleetTotals:
    """What stands on the main lines now. Deleted and side-branch workflows are not counted."""

    repositories: int
    not_audited: int
    with_policy: int
    with_reasons: int
    workflows: int
    steps: int
    powers: int
    by_kind: tuple[KindTotal, ...]
    """Every kind, the gravest first."""
    by_capability: tuple[CapabilityTotal, ...]


@dataclass(frozen=True, kw_only=True)
class Fix(Reason):
    """A reason whose `command` first goes to its repository."""

    repository: str
    title: str
    """Its kind, in words."""
    more: int
    """How many other reasons of this kind the repository has."""


@dataclass(frozen=True, kw_only=True)
class Use:
    kind: UseKind
    name: str
    """What it runs or where it comes from, since two repositories may name one thing apart."""
    floating: bool
    repositories: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Front:
    date: str
    """The day of this report, in UTC. A stored result may be older; see `commits`."""
    version: str
    history: bool
    """Whether any repository's history was read."""
    commits: tuple[Tip, ...]
    totals: FleetTotals
    fixes: tuple[Fix, ...]
    """At most ten, the gravest first."""
    uses: tuple[Use, ...]
    """By kind, and then the most widely used first."""


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def front(results: Sequence[AuditedRepository]) -> Front:
    """The results must have their reasons, as `run.judged` leaves them."""
    results = ranked(results)
    return Front(
        date=today(),
        version=__version__,
        history=any(x.history and not x.error for x in results),
        commits=tuple(
            Tip(repository=x.repository, commit=x.main, audited_on=x.audited_on) for x in results
        ),
        totals=_totals(results),
        fixes=_fixes(results),
        uses=_uses(results),
    )


def _totals(results: Sequence[AuditedRepository]) -> FleetTotals:
    workflows = [x for result in results for x in result.workflows if x.current]
    reasons = Counter(x.kind for result in results for x in result.reasons)
    places = Counter(kind for result in results for kind in {x.kind for x in result.reasons})
    steps = Counter(x for each in workflows for step in each.steps for x in step.capabilities)
    able = Counter(x for each in workflows for x in each.capabilities)
    return FleetTotals(
        repositories=len(results),
        not_audited=sum(bool(x.error) for x in results),
        with_policy=sum(x.has_policy for x in results),
        with_reasons=sum(bool(x.reasons) for x in results),
        workflows=len(workflows),
        steps=sum(len(x.steps) for x in workflows),
        powers=sum(len(x.known_setup.powers) for x in results),
        by_kind=tuple(
            KindTotal(kind=x, title=TITLES[x], repositories=places[x], reasons=reasons[x])
            for x in REASON_KINDS
        ),
        by_capability=tuple(
            CapabilityTotal(capability=x, workflows=able[x], steps=steps[x]) for x in CAPABILITIES
        ),
    )


def _fixes(results: Sequence[AuditedRepository]) -> tuple[Fix, ...]:
    """The gravest reasons. A kind or a repository gets more than its share only if room is left."""
    alike: dict[tuple[int, int], list[Reason]] = {}
    for at, result in enumerate(results):
        for reason in result.reasons:
            alike.setdefault((REASON_KINDS.index(reason.kind), at), []).append(reason)
    kinds: Counter[int] = Counter()
    places: Counter[int] = Counter()

    def excess(kind: int, at: int) -> int:
        return max(kinds[kind] // _MOST_OF_A_KIND, places[at] // _MOST_IN_A_REPOSITORY)

    # Each waits with its excess as last seen, which can only have grown.
    waiting = [(0, kind, at) for kind, at in alike]
    heapify(waiting)
    chosen: list[tuple[int, int]] = []
    while waiting and len(chosen) < _FIXES:
        seen, kind, at = heappop(waiting)
        if excess(kind, at) > seen:
            heappush(waiting, (excess(kind, at), kind, at))
        else:
            chosen.append((kind, at))
            kinds[kind] += 1
            places[at] += 1
    return tuple(_fix(results[at].repository, alike[kind, at]) for kind, at in sorted(chosen))


def _fix(repository: str, alike: list[Reason]) -> Fix:
    first = alike[0]
    fields = vars(replace(first, command=" && ".join([*_way_to(repository), first.command])))
    return Fix(**fields, repository=repository, title=TITLES[first.kind], more=len(alike) - 1)


def _way_to(repository: str) -> list[str]:
    """The commands that lead into a work tree of a repository."""
    if repository == ".":
        return []
    folder = Path(repository).absolute()
    is_bare = (folder / "objects").is_dir() and not (folder / ".git").exists()
    if not (is_bare or is_url(repository)):
        # A whole path still holds once an earlier command has left this folder.
        return [f"cd {word(str(folder) if folder.is_dir() else repository, 'FOLDER')}"]
    names = re.findall(r"\w[\w.-]*", repository.rstrip("/").removesuffix(".git"))
    name = "-".join(names[-2:]) or "clone"
    return [
        f"git clone -- {word(str(folder) if is_bare else repository, 'URL')} {name}",
        f"cd {name}",
    ]


def _used_in(result: AuditedRepository) -> Iterator[tuple[UseKind, str, bool]]:
    for power in result.known_setup.powers:
        for kind in USE_KINDS:
            if power.kind == kind:
                # A plugin's source may be only a folder, which says little without its name.
                name = power.source if kind in ("server", "marketplace") else ""
                yield kind, name or power.value, "floating" in power.risks
    steps = (x for workflow in result.workflows if workflow.current for x in workflow.steps)
    for model in (x for step in steps for x in step.models):
        yield "model", "chosen at run time" if UNKNOWN_TEXT in model else model, False


def _uses(results: Sequence[AuditedRepository]) -> tuple[Use, ...]:
    places: dict[tuple[UseKind, str, bool], list[str]] = {}
    for result in results:
        for used in set(_used_in(result)):
            places.setdefault(used, []).append(result.repository)
    uses = (
        Use(kind=kind, name=name, floating=floating, repositories=tuple(where))
        for (kind, name, floating), where in places.items()
    )
    return tuple(
        sorted(
            uses, key=lambda x: (USE_KINDS.index(x.kind), -len(x.repositories), x.name, x.floating)
        )
    )
