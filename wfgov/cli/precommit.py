"""`wfgov check --staged` with no other option, as the pre-commit hook runs it."""

import os

from wfgov.actions.check import check_change
from wfgov.cli import FINDINGS
from wfgov.project.workspace import Workspace
from wfgov.report.check import formatted
from wfgov.report.terminal import echo


def run() -> int:
    with Workspace(os.environ.get("WFGOV_POLICY")) as workspace:
        checked = check_change(workspace, os.environ, staged=True)
        echo(formatted("text", checked))
    return 0 if checked.report.passed else FINDINGS
