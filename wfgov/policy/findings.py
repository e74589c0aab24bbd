"""What a rule reports."""

from typing import NamedTuple

from wfgov.model.choices import Severity
from wfgov.model.permissions import Spot
from wfgov.workflows.revision import Revision


class Finding(NamedTuple):
    rule: str
    message: str
    path: str
    line: int = 1
    column: int = 0
    """0 if it is about the file or the line as a whole."""
    workflow: str | None = None
    host: str | None = None
    label: str = ""
    """Goes beside the marked text."""
    notes: tuple[str, ...] = ()
    severity: Severity = "error"
    ceiling: Severity = "error"
    """The most that a policy can make of it in this situation."""
    quoted: bool = True
    """Whether its line may be shown."""


def about(
    revision: Revision, rule: str, message: str, spot: Spot | None = None, *notes: str
) -> Finding:
    """A finding about a revision: at a spot, or else about its file as a whole."""
    line, column, path = spot or Spot(1, 0)
    return Finding(
        rule,
        message,
        path or revision.path,
        line,
        column,
        revision.name,
        revision.host,
        notes=notes,
    )
