"""Scores a revision, holds the score against the policy, and signs it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from wfgov.actions.digests import identity
from wfgov.actions.evaluation.inputs import read_defects, read_findings
from wfgov.actions.evaluation.score import Score, score
from wfgov.actions.signers import Signatory, governing_trust
from wfgov.attest.statements import Evaluation, Statement
from wfgov.model.digests import content_digest
from wfgov.model.results.evaluation import Evaluations, FalseFinding, Scored
from wfgov.model.results.signing import Stored
from wfgov.policy.rules.recall import needed
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file
from wfgov.workflows.revision import Revision


class Evaluated(NamedTuple):
    revision: Revision
    score: Score
    evaluation: Evaluation
    """The score as it is signed."""
    min_recall: float
    """0 if no policy asks for any."""
    trust: Trust | None

    @property
    def passed(self) -> bool:
        return self.evaluation.recall >= self.min_recall


def evaluate(
    workspace: Workspace, target: str, defects: Path, findings: Path, to_sign: bool = False
) -> Evaluated:
    """Score a file of findings against a file of defects, for a workflow's name or file."""
    revision = targets.find(workspace, targets.holder(workspace, target), target)[0]
    seeded, reported = _read(defects), _read(findings)
    paired = score(read_defects(str(defects), seeded), read_findings(str(findings), reported))
    trust = governing_trust(workspace, to_sign)
    evaluation = Evaluation(
        project=(trust.project if trust else None) or "",
        host=revision.host,
        name=revision.name,
        revision=revision.digest,
        defects_sha256=content_digest(seeded),
        findings_sha256=content_digest(reported),
        caught=len(paired.caught),
        missed=len(paired.missed),
        false_findings=len(paired.false_findings),
        signed_at=signing_time(),
    )
    min_recall = max(needed(revision, policy) for policy in trust.policies) if trust else 0
    return Evaluated(revision, paired, evaluation, min_recall, trust)


def sign(evaluated: Evaluated, signatory: Signatory) -> Stored:
    return signatory.sign([Statement(evaluated.revision.files, evaluated.evaluation)])


def result(evaluated: Evaluated, stored: Stored) -> Evaluations:
    scored = Scored(
        **vars(identity(evaluated.revision)),
        caught=tuple(x.id for x in evaluated.score.caught),
        missed=tuple(x.id for x in evaluated.score.missed),
        false_findings=tuple(
            FalseFinding(path=x.path, line=x.line, message=x.message)
            for x in evaluated.score.false_findings
        ),
        recall=evaluated.evaluation.recall,
        min_recall=evaluated.min_recall or None,
    )
    return Evaluations(evaluations=(scored,), attestations=stored.attestations)


def _read(path: Path) -> bytes:
    try:
        return read_file(path)
    except UnreadableError as error:
        raise WfgovError(f"{path} {error}", "Check the path.") from None
