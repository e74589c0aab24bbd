"""Pairs findings with defects. One finding catches at most one defect."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple
from unicodedata import normalize

from wfgov.actions.evaluation.inputs import Defect, Reported

NEAR = 3
"""How many lines a finding may be off."""


class Score(NamedTuple):
    caught: list[Defect]
    missed: list[Defect]
    false_findings: list[Reported]
    """A second report of a seeded defect is not among them."""


def _folded(text: str) -> str:
    """A message without regard to its wrapping, case, width and spelling of accents."""
    return re.sub(r"\s+", " ", normalize("NFKC", text).casefold())


def _fits(defect: Defect, finding: Reported) -> bool:
    # An absolute path starts wherever the run had its checkout.
    is_absolute = finding.path.startswith("/") or finding.path[1:3] == ":/"
    if finding.path != defect.path and not (
        is_absolute and finding.path.endswith(f"/{defect.path}")
    ):
        return False
    if defect.lines and not (
        finding.line is not None
        and defect.lines[0] - NEAR <= finding.line <= defect.lines[1] + NEAR
    ):
        return False
    return _folded(defect.match) in _folded(f" {finding.message} ")


def score(defects: list[Defect], findings: list[Reported]) -> Score:
    by_name: dict[str, list[Reported]] = {}
    # The same finding given twice is one finding.
    for finding in sorted(dict.fromkeys(findings), key=lambda x: x.line or 0):
        by_name.setdefault(posixpath.basename(finding.path), []).append(finding)
    caught, used, true = set[Defect](), set[Reported](), set[Reported]()
    # The choosiest defects go first, each taking the earliest finding that is left.
    for defect in sorted(defects, key=lambda x: (not x.match, not x.lines, x.lines and x.lines[1])):
        fitting = [x for x in by_name.get(posixpath.basename(defect.path), ()) if _fits(defect, x)]
        true.update(fitting)
        if free := next((x for x in fitting if x not in used), None):
            # Only its text can tell a second finding on that line from a second report.
            used.update([free] if defect.match else (x for x in fitting if x[:2] == free[:2]))
            caught.add(defect)
    return Score(
        [x for x in defects if x in caught],
        [x for x in defects if x not in caught],
        [x for x in dict.fromkeys(findings) if x not in true],
    )
