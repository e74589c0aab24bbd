"""An auditor's seven questions about a workflow, answered from its record alone."""

from __future__ import annotations

from wfgov.actions.audit.records import (
    AnsweredQuestion,
    AuditedEvaluation,
    AuditedReceipt,
    AuditedReview,
    AuditedRevision,
    AuditedWorkflow,
)
from wfgov.model.permissions.wording import counted, listed
from wfgov.policy.verify import MERGED

UNKNOWN = "unknown"


def answers(
    workflow: AuditedWorkflow, latest: AuditedRevision | None, revokers: list[str] | None
) -> tuple[AnsweredQuestion, ...]:
    """The questions with their answers. `revokers` is None where there is no policy."""
    run = workflow.receipts[-1] if workflow.receipts else None
    found = {
        "Who reviewed it?": latest and _reviewers(latest, workflow.state),
        "Which revision ran?": run and _ran(run, latest),
        "Have its permissions grown since the last good result?": _growth(workflow),
        "Which model wrote it?": latest and _model(latest),
        "Which binary executed it?": run and _binary(run, workflow.host),
        "Can we revoke it?": latest and _revocable(workflow, latest, revokers),
        "Does its verifier catch seeded defects?": _recall(workflow.evaluations, latest),
    }
    return tuple(AnsweredQuestion(question, x or UNKNOWN) for question, x in found.items())


def forges_word(review: AuditedReview) -> str:
    where = f" in {listed([f'request {x}' for x in review.requests])}" if review.requests else ""
    names = listed(review.reviewed_by)
    if review.covered:
        said = f"reviewed by {names}{where}" if names else "needs no review"
    else:
        said = f"reviewed only by {names}{where}" if names else f"no review{where} covered it"
    return "; ".join([f"{said} (the forge's word)", *review.notes])


def _reviewers(latest: AuditedRevision, state: str) -> str | None:
    signed = [f"signed by {listed(latest.approved_by)}"] if latest.approved_by else []
    if state == MERGED:
        return "; ".join([*signed, f"{MERGED}; to ask the forge, add: --reviews"])
    if latest.review and not state.startswith("approved"):
        return "; ".join([*signed, forges_word(latest.review)])
    if not latest.approved_by:
        return None if state == "no policy" else "no signer has approved this revision"
    own = latest.self_approved_by
    names = listed([f"{x} (the commit's author)" if x in own else x for x in latest.approved_by])
    return f"{names}, but it does not count as approved now" if state == "not approved" else names


def _ran(run: AuditedReceipt, latest: AuditedRevision | None) -> str:
    if run.revision is None:
        return f"the last run, {run.run_id}, matched no revision"
    which = "the latest" if latest and latest.digest == run.revision else "not the latest"
    return f"{run.revision[:12]} ({which}) in run {run.run_id}, as {run.signer} reports"


def _growth(workflow: AuditedWorkflow) -> str | None:
    since = workflow.since_accepted
    if since is None:
        return None
    run = f"accepted run {since.run_id}"
    if since.verdict == "expanded":
        return f"yes, since {run}: {'; '.join(since.expansions)}"
    return f"no: {since.verdict} since {run}"


def _model(latest: AuditedRevision) -> str | None:
    if latest.authoring_model is None:
        return None
    signed = latest.authoring_model_source == "signed"
    how = "signed in an approval" if signed else "only claimed by a commit trailer"
    return f"{latest.authoring_model}, {how}"


def _binary(run: AuditedReceipt, host: str) -> str | None:
    version = run.host_version
    return f"{host} {version}, as {run.signer} reports" if version else None


def _revocable(
    workflow: AuditedWorkflow, latest: AuditedRevision, revokers: list[str] | None
) -> str:
    if revoked := latest.revocation:
        return f"it is revoked, by {revoked.by}: {revoked.reason}"
    if revokers is None:
        return "not until there is a policy; run: wfgov init"
    if not revokers:
        return "no: no signer has a current key"
    return f"yes: {listed(revokers, 'or')} can run: wfgov revoke {latest.digest} --reason WHY"


def _recall(
    evaluations: tuple[AuditedEvaluation, ...], latest: AuditedRevision | None
) -> str | None:
    if not evaluations:
        return None
    own = [x for x in evaluations if latest and x.revision == latest.digest]
    last = (own or evaluations)[-1]
    score = (
        f"caught {last.caught} of {last.caught + last.missed}, "
        f"with {counted(last.false_findings, 'false finding')}"
    )
    if not own:
        return f"{UNKNOWN} for this revision; {last.revision[:12]} {score}"
    trend = ", ".join(f"{x.recall:.0%}" for x in evaluations[-5:])
    return f"it {score}" + (f"; recall over time: {trend}" if len(evaluations) > 1 else "")
