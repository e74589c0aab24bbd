"""An audit's front: the words that the text and the page share, and its short form as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wfgov.actions.audit.front import TITLES, Fix, Front, Use, UseKind
from wfgov.actions.audit.records import AuditedRepository, AuditedWorkflow, Reason, ReasonKind
from wfgov.model.permissions.wording import counted, listed, shortened
from wfgov.report.terminal import bold, clean, dim, width, wrapped
from wfgov.support.grouping import grouped

USE_TITLES: dict[UseKind, str] = {
    "server": "MCP servers",
    "plugin": "Plugins",
    "marketplace": "Marketplaces",
    "hook": "Hooks",
    "model": "Models",
}
NOTHING_TO_FIX = "Nothing was found in what was read."
_ROWS = 30
_REMARKS = 10
_USES = 3
_NAME_WIDTH = 72


class Figure(NamedTuple):
    number: int
    label: str


class Standing(NamedTuple):
    """A repository's workflows, by where they are."""

    present: list[AuditedWorkflow]
    unloaded: list[AuditedWorkflow]
    """The file is on the main line, and does not load."""
    apart: list[AuditedWorkflow]
    """Deleted, or only on a side branch."""


def standing(result: AuditedRepository) -> Standing:
    found = Standing([], [], [])
    for x in result.workflows:
        is_apart = x.deleted or x.state == "not on the main line"
        (found.present if x.current else found.apart if is_apart else found.unloaded).append(x)
    return found


def figures(front: Front, results: Sequence[AuditedRepository]) -> list[Figure]:
    def figure(number: int, one: str, many: str) -> Figure:
        return Figure(number, one if number == 1 else many)

    total = front.totals
    found = [figure(total.repositories, "repository", "repositories")]
    if total.not_audited:
        found.append(Figure(total.not_audited, "not audited"))
    found += [
        figure(total.with_reasons, "needs a fix", "need a fix"),
        Figure(total.with_policy, "with a policy"),
        figure(total.workflows, "workflow", "workflows"),
        figure(total.steps, "step", "steps"),
    ]
    # A set-up that was left out is not an empty one.
    if any(x.setup for x in results):
        found.append(figure(total.powers, "set-up power", "set-up powers"))
    return found


def by_kind(result: AuditedRepository) -> dict[ReasonKind, list[Reason]]:
    return dict(grouped(result.reasons, lambda x: x.kind))


def remarks(results: Sequence[AuditedRepository]) -> list[tuple[str, str]]:
    """What the totals and the ranks leave out, each with its repository."""
    found = [(x.repository, f"could not be audited: {x.error}") for x in results if x.error]
    found += [
        (x.repository, f"this audit is incomplete: {reason}")
        for x in results
        for reason in x.incomplete_because
    ]
    found += [
        (x.repository, f"{y.author} changed the policy unsigned in {y.commit[:8]}, {y.date[:10]}")
        for x in results
        for y in x.policy_changes
        if y.is_unsigned
    ]
    left_out = [x for x in results if x.setup is None and not x.error]
    return found + [(x.repository, "this audit leaves its set-up out") for x in left_out]


def age(front: Front) -> str:
    """Says so if stored results are older than the report."""
    oldest = min((x.audited_on for x in front.commits if x.audited_on), default=front.date)
    return f"results from as early as {oldest}" if oldest < front.date else ""


def opening(front: Front, results: Sequence[AuditedRepository]) -> Iterator[str]:
    """The date, the version and the totals."""
    tip = front.commits[0].commit if len(front.commits) == 1 else None
    said = filter(None, [f"wfgov {front.version}", tip and f"at {tip[:12]}", age(front)])
    yield from wrapped(f"{bold('Audit')} of {clean(', '.join([front.date, *said]))}", "", "  ")
    yield from wrapped(", ".join(f"{x:,} {y}" for x, y in figures(front, results)), "", "  ")
    able = [f"{x.capability} {x.workflows:,}" for x in front.totals.by_capability if x.workflows]
    if able:
        yield from wrapped(f"Workflows by capability: {', '.join(able)}", "", "  ")


def body(front: Front, results: Sequence[AuditedRepository]) -> Iterator[str]:
    """What to fix first, one table, and what is used most."""
    is_fleet = len(results) > 1
    found = remarks(results)
    for repository, remark in found[:_REMARKS]:
        yield from wrapped(clean(f"{repository}: {remark}"), f"{bold('!', 'yellow')} ", "  ")
    if found[_REMARKS:]:
        yield f"  and {len(found) - _REMARKS:,} more, which --format html lists"
    if is_fleet and front.totals.with_reasons:
        kinds = (x for x in front.totals.by_kind if x.reasons)
        rows = [(x.title, f"{x.repositories:,}", f"{x.reasons:,}") for x in kinds]
        yield from _table(("Reason", "Repositories", "Times"), rows)
    yield from ("", bold("Fix first"))
    for number, fix in enumerate(front.fixes, 1):
        yield from _fix(number, fix, is_fleet)
    if not front.fixes:
        yield f"  {NOTHING_TO_FIX}"
    if is_fleet:
        heads = "Repository", "Commit", "Workflows", "Powers", "Reasons"
        yield from _table(heads, [_repository(x) for x in results])
    else:
        yield from (line for x in results for line in _workflows(x))
    for kind, uses in grouped(front.uses, lambda x: x.kind).items():
        yield from _uses(USE_TITLES[kind], uses, is_fleet)


def _fix(number: int, fix: Fix, is_fleet: bool) -> Iterator[str]:
    where = f" in {fix.repository}" if is_fleet else ""
    more = f" (and {fix.more:,} more{' there' if is_fleet else ''})" if fix.more else ""
    indent = " " * 4
    yield from wrapped(bold(fix.title) + clean(where + more), f"{number:2}. ", indent)
    yield from wrapped(clean(f"{fix.path}:{fix.line}: {fix.message}"), indent, indent)
    yield from wrapped(clean(fix.advice), indent, indent)
    # A folded command could not be pasted.
    yield f"{indent}{dim('Run:')} {clean(fix.command)}"


def _repository(result: AuditedRepository) -> tuple[str, ...]:
    if result.error:
        return result.repository, "", "", "", "not audited"
    said = ["incomplete"] if result.incomplete else []
    for kind, alike in by_kind(result).items():
        said.append(TITLES[kind].lower() + (f" ({len(alike):,})" if alike[1:] else ""))
    return (
        result.repository,
        (result.main or "")[:8],
        f"{len(standing(result).present):,}",
        f"{len(result.setup.powers):,}" if result.setup else "not read",
        "; ".join(said) or "none",
    )


def _workflows(result: AuditedRepository) -> Iterator[str]:
    present, unloaded, apart = standing(result)
    rows = [(x.name, x.host, x.state, " ".join(x.capabilities)) for x in present]
    rows += [(x.name, x.host, x.state, "") for x in unloaded]
    yield from _table(("Workflow", "Host", "State", "Capabilities"), rows)
    for state, alike in grouped(apart, lambda x: x.state).items():
        names = [x.name for x in alike[:_REMARKS]]
        names += [f"{len(alike) - _REMARKS:,} more"] if alike[_REMARKS:] else []
        yield from wrapped(clean(f"{state.capitalize()}: {listed(names)}"), "", "  ")


def _uses(title: str, uses: Sequence[Use], is_fleet: bool) -> Iterator[str]:
    yield from ("", bold(title) + (f" ({_USES} of {len(uses):,})" if uses[_USES:] else ""))
    for use in uses[:_USES]:
        first, *others = use.repositories
        where = f"  in {first}" + (f" and {counted(len(others), 'other')}" if others else "")
        name = shortened(use.name, _NAME_WIDTH) + (" (no fixed version)" if use.floating else "")
        yield from wrapped(clean(name + (where if is_fleet else "")), "  ", "    ")


def _table(heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    """Aligned columns, of which the last is folded. Where they do not fit, each row is a list."""
    if not rows:
        return
    cells = [heads, *(tuple(map(clean, row)) for row in rows[:_ROWS])]
    sizes = [max(len(row[at]) for row in cells) + 2 for at in range(len(heads) - 1)]
    yield ""
    if sum(sizes) + 16 > width():
        for first, *rest in cells[1:]:
            said = ", ".join(f"{x.lower()} {y}" for x, y in zip(heads[1:], rest, strict=True) if y)
            yield from wrapped(f"{bold(first)}: {said}", "", "  ")
    else:
        for at, row in enumerate(cells):
            start = "".join(map(str.ljust, row, sizes))
            lines = [x.rstrip() for x in wrapped(row[-1], start, " " * sum(sizes))]
            yield from lines if at else map(bold, lines)
    if rows[_ROWS:]:
        yield f"and {len(rows) - _ROWS:,} more, which --format html and --format csv list"
