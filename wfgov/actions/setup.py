"""The set-up as records: what it holds, and what a change does to it."""

from __future__ import annotations

from wfgov.model.permissions.change import verdict
from wfgov.model.results import setup as records
from wfgov.model.results.comparison import SetupChange, SetupDifference
from wfgov.model.setup import KINDS, RISKS, Setup, SetupPower, wording
from wfgov.policy.rules.setup import SetupSides
from wfgov.project.workspace import Workspace


def survey_setup(workspace: Workspace) -> records.SetupAnalysis:
    return records.SetupAnalysis(setup=setup_record(workspace.work.setup))


def setup_record(setup: Setup) -> records.Setup:
    powers = sorted(setup.powers, key=lambda x: (KINDS.index(x.kind), x.path, x.line))
    return records.Setup(powers=tuple(map(_power, powers)))


def _power(power: SetupPower) -> records.Power:
    return records.Power(
        host=power.host,
        kind=power.kind,
        value=power.value,
        path=power.path,
        line=power.line,
        digest=power.digest,
        guards=power.guards,
        risks=tuple(risk for risk in RISKS if risk in power.held_risks),
        not_followed=power.unfollowed,
    )


def setup_difference(sides: SetupSides) -> SetupDifference:
    changes = tuple(
        SetupChange(
            kind=change.power.kind,
            effect=change.effect,
            message=wording.headline([change], sides.new),
            path=change.power.path,
            line=change.line,
            details=tuple(wording.details(change)),
        )
        for change in sides.changes
    )
    return SetupDifference(verdict=verdict(changes), changes=changes)
