"""A revision's score, as text."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.actions.evaluation.evaluate import Evaluated
from wfgov.model.permissions.wording import counted, shortened
from wfgov.model.results.signing import Stored
from wfgov.report.terminal import clean
from wfgov.support.shell import staging


def render(evaluated: Evaluated, stored: Stored) -> Iterator[str]:
    evaluation, least = evaluated.evaluation, evaluated.min_recall
    for defect in evaluated.score.missed:
        place = _place(defect.path, defect.lines[0] if defect.lines else None)
        yield clean(f"missed  {defect.id}  {place}")
    for finding in evaluated.score.false_findings:
        place = _place(finding.path, finding.line)
        yield clean(f"false   {place}  {shortened(finding.message, 60)}")
    wanted = f" The policy wants {least * 100:g}%." if least else ""
    yield clean(
        f"{evaluation.name} {evaluation.revision[:12]} caught {evaluation.caught} of "
        f"{evaluation.caught + evaluation.missed} ({evaluation.recall:.0%}), with "
        f"{counted(evaluation.false_findings, 'false finding')}.{wanted}"
    )
    if stored.attestations:
        yield f"Signed. To commit it: {staging()}"


def _place(path: str, line: int | None) -> str:
    return (path or "no file") + (f":{line}" if line else "")
