"""An audit as CSV: a row for each workflow and each power."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator

from wfgov.actions.audit.records import AuditedRepository
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped

COLUMNS = (
    *("repository", "commit", "type", "host", "kind", "name", "path", "line", "digest"),
    *("state", "capabilities", "steps", "models", "reasons"),
)
# Where lists are written with semicolons, a spreadsheet starts a cell after each, quoted or not.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def as_csv(results: Iterable[AuditedRepository]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    for result in results:
        where = {"repository": result.repository, "commit": result.main or ""}
        for row in _rows(result):
            writer.writerow({key: _FORMULA.sub("'", clean(x)) for key, x in (where | row).items()})
    return text.getvalue().removesuffix("\n")


def _rows(result: AuditedRepository) -> Iterator[dict[str, str]]:
    reasons = grouped(result.reasons, lambda x: x.workflow)
    for workflow in result.workflows:
        yield {
            "type": "workflow",
            "host": workflow.host,
            "name": workflow.name,
            "path": workflow.path,
            "digest": workflow.latest or "",
            "state": workflow.state,
            "capabilities": " ".join(workflow.capabilities) if workflow.latest else "unknown",
            "steps": str(len(workflow.steps)) if workflow.latest else "",
            "models": " ".join(sorted({x for step in workflow.steps for x in step.models})),
            "reasons": " ".join(dict.fromkeys(x.kind for x in reasons.get(workflow.name, ()))),
        }
    for power in result.known_setup.powers:
        yield {
            "type": "power",
            "host": power.host,
            "kind": power.kind,
            "name": power.value,
            "path": power.path,
            "line": str(power.line),
            "digest": power.digest,
            "state": "revoked" if power.revoked else "",
            "reasons": " ".join(["revoked"] * power.revoked + [*power.risks]),
        }
