"""What `wfgov tighten` did, or would do."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wfgov.model.permissions import gravest
from wfgov.model.permissions.wording import counted, listed
from wfgov.model.results.tightening import TightenedStep, Tightening
from wfgov.report.terminal import bold, clean, coloured, dim, heading, wrapped
from wfgov.support.runners import RUNNER_COMMAND

_OBEYED = re.compile(
    rf"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)|^\s*::|{RUNNER_COMMAND.pattern}", re.M
)
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def is_inert(patch: str) -> bool:
    """Whether no terminal and no CI's runner would take a part of it for a command."""
    return not _OBEYED.search(patch)


def shown_patch(patch: str) -> Iterator[str]:
    """A patch for reading, with hidden characters spelt out."""
    for line in patch.removesuffix("\n").split("\n"):
        text = clean(line.removesuffix("\r").expandtabs(4))
        yield coloured(text, _COLOURS[line[:1]]) if line[:1] in _COLOURS else text


def render(result: Tightening) -> Iterator[str]:
    yield from heading(bold(clean(result.name)), result.path)
    for step in result.steps:
        yield from wrapped(clean(f"{step.id} (line {step.line}) {_outcome(step)}"), "  ", "  ")
    for note in (*_basis(result), *result.notes):
        yield from map(dim, wrapped(clean(note), "", ""))
    if result.written:
        yield from wrapped(clean(f"Wrote {listed(result.files)}."), "", "")
        yield "This is a new revision. To see whether it needs approval, run: wfgov check"
    elif result.files:
        yield "Nothing was written. To make this edit, add --write."
    else:
        hint = " To narrow steps without runs, add --to read-only." * (result.runs == 0)
        yield from wrapped(f"Nothing to tighten.{hint}", "", "")


def _outcome(step: TightenedStep) -> str:
    if not step.tightened:
        return f"is left alone: {step.reason}"
    lost = listed(gravest(step.lost)) if step.lost else "tools"
    basis = f", going by {counted(step.runs, 'run')}" if step.runs else ""
    return f"loses {lost}{basis}; it keeps {listed(gravest(step.capabilities))}"


def _basis(result: Tightening) -> Iterator[str]:
    if result.runs == 0:
        yield "No whole run of this revision is recorded on this machine or in a signed receipt."
    elif result.runs:
        yield (
            f"This rests on {counted(result.runs, 'recorded run')} of this revision. "
            "A step may need more on other input."
        )
    if result.other_runs:
        yield (
            f"{counted(result.other_runs, 'run')} of another revision, or with gaps in the "
            "records, could only keep a power."
        )
