"""The set-up as text: its powers, under the file that gives each."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Group, RenderableType

from wfgov.model.permissions.wording import listed
from wfgov.model.results.setup import Power, Setup
from wfgov.model.setup.wording import NOUNS, RISK_WORDS, being_executable
from wfgov.report.layout import aside, drawn, indented, table, text
from wfgov.support.grouping import grouped


def render(setup: Setup) -> str:
    files = grouped(setup.powers, lambda x: "" if _is_of_a_script(x) else x.path)
    pages = ("\n".join(drawn(*_page(path, powers))) for path, powers in files.items())
    return "\n\n".join(pages) or "This project has no set-up."


def _is_of_a_script(power: Power) -> bool:
    """Whether it is about a whole file that the set-up runs, such as its being executable."""
    is_mode = power.kind == "restriction" and power.value == being_executable(power.path)
    return is_mode or power.kind == "file"


def _page(path: str, powers: list[Power]) -> Iterator[RenderableType]:
    yield text(path or "Files that the set-up runs", "bold")
    yield indented(table(_row(power) for power in powers))


def _row(power: Power) -> Iterator[RenderableType]:
    yield text(power.digest[:8], "dim")
    yield text(NOUNS[power.kind])
    remarks = [text(RISK_WORDS[risk], "red") for risk in power.risks]
    if power.not_followed:
        remarks.append(text(f"not followed: {listed(power.not_followed)}"))
    where = "" if _is_of_a_script(power) else f"  line {power.line}"
    yield Group(text(power.value) + text(where, "dim"), *map(aside, remarks))
