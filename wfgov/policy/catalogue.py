"""The table of rules: each one's id, its severity under `baseline`, and the check that finds it.

Every check has one signature: `check(what, case) -> Iterable[Finding]`. Its row says what it is to
look at, and `wfgov check` calls it with each of those. It only describes what it finds: severities
and exceptions are applied afterwards. Each rule also has a section in docs/rules.md.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from wfgov.policy.findings import Finding
from wfgov.policy.model import Policy
from wfgov.policy.rules import (
    approval,
    attestations,
    files,
    limits,
    prose,
    recall,
    settings,
    setup,
    steps,
)
from wfgov.policy.schema import Level
from wfgov.policy.situation import Case
from wfgov.policy.snapshot import Snapshot
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision

T = TypeVar("T")
Check = Callable[[T, Case], Iterable[Finding]]


class Rule(NamedTuple):
    id: str
    default: Level
    summary: str
    fixed: bool = False
    """A policy can neither waive it nor change its severity."""
    on_tree: Check[Snapshot] | None = None
    """Called once, with the tree that merging would give."""
    on_revision: Check[Revision] | None = None
    """Called with each workflow as it would be; under `--staged`, only with those that change."""
    on_workflow: Check[Difference] | None = None
    """Called with each workflow's two sides, changed or not, once for each `case.policy`."""
    on_setup: Check[setup.SetupSides] | None = None
    """Called with the set-up's two sides, changed or not, once for each `case.policy`."""
    on_policy: Check[Policy] | None = None
    """Called last, with each policy that judges the change."""


def _exposed_steps(revision: Revision, case: Case) -> Iterable[Finding]:
    # A commit that edits no workflow need not load this.
    from wfgov.policy.rules.flows import exposed_steps

    return exposed_steps(revision, case)


# Checks run in the order of their first rows, and one that several rows share runs once.
# A rule that only a host can see is a `Remark` or a `Fault` there, and its row names
# `steps.host_remarks` or `files.faults`.
# fmt: off
_ROWS = (
    Rule("unloadable-workflow", "error", on_tree=files.faults, fixed=True,
         summary="The host would skip this file, or crash on it"),
    Rule("workflow-name", "error", on_tree=files.faults, fixed=True,
         summary="A file's name does not match its workflow's"),
    Rule("name-differs", "warning", on_revision=steps.host_remarks,
         summary="A Claude Code script is called by another name than its file's"),
    Rule("linked-file", "error", on_tree=files.faults,
         summary="A symlink or submodule leads to a governed file"),
    Rule("special-file", "error", on_tree=files.faults, fixed=True,
         summary="A workflow or definition is not a plain file"),
    Rule("shadowed-workflow", "error", on_tree=files.faults,
         summary="A file takes the name of a workflow that wins"),
    Rule("duplicate-name", "error", on_tree=files.faults, fixed=True,
         summary="Two files claim one name"),
    Rule("misplaced-workflow", "note", on_tree=files.faults,
         summary="A workflow is where the host does not look"),
    Rule("permission-expansion", "error", on_workflow=approval.unapproved_or_revoked,
         summary="A workflow can do more, without approval"),
    Rule("unapproved-revision", "error", on_workflow=approval.unapproved_or_revoked,
         summary="A revision lacks the approvals that it needs"),
    Rule("revoked-revision", "error", on_workflow=approval.unapproved_or_revoked, fixed=True,
         on_setup=setup.revoked_powers,
         summary="A revision, or a power of the set-up, has been revoked"),
    Rule("setup-expansion", "error", on_setup=setup.unapproved_gains,
         summary="The set-up gives agents more power, without approval"),
    Rule("forbidden-setup", "error", on_setup=setup.over_the_limits,
         summary="The set-up holds a power that the policy forbids"),
    Rule("displaced-workflow", "error", on_tree=files.faults, fixed=True,
         summary="On this machine, the name runs another file"),
    Rule("policy-change", "error", on_tree=attestations.policy_change, fixed=True,
         summary="The policy changed without its admins' approval"),
    Rule("invalid-policy", "error", on_tree=attestations.policy_change, fixed=True,
         summary="The policy cannot be read"),
    Rule("first-policy", "note", on_tree=attestations.policy_change, fixed=True,
         summary="The change is judged by the policy that it brings"),
    Rule("uncovered-change", "warning", on_tree=files.uncovered_changes,
         summary="A file that agents follow changed outside any revision"),
    Rule("removed-attestation", "error", on_tree=attestations.integrity, fixed=True,
         summary="A valid attestation was deleted or altered"),
    Rule("improper-attestation", "error", on_tree=attestations.integrity, fixed=True,
         summary="An attestation must not reach the base"),
    Rule("ignored-attestation", "warning", on_tree=attestations.integrity,
         summary="An attestation does not count"),
    Rule("unapproved-after-merge", "warning", on_tree=settings.errors_after_merge,
         summary="The new policy will not accept a workflow"),
    Rule("unused-setting", "warning", on_policy=settings.unused,
         summary="A pin or a workflow's limits match nothing"),
    Rule("expired-exception", "warning", on_policy=settings.stale_exceptions,
         summary="An exception has passed its end date"),
    Rule("unused-exception", "warning", on_policy=settings.stale_exceptions,
         summary="An exception sets nothing aside"),
    Rule("call-limit", "error", on_workflow=limits.over_the_limits,
         summary="A workflow may call more agents than the policy allows"),
    Rule("low-recall", "error", on_workflow=recall.low_recall,
         summary="A revision is not shown to catch enough seeded defects"),
    Rule("forbidden-capability", "error", on_workflow=limits.over_the_limits,
         summary="A step has a capability that the policy forbids"),
    Rule("forbidden-model", "error", on_workflow=limits.over_the_limits,
         summary="A step may use a model that the policy does not list"),
    Rule("forbidden-agent-type", "error", on_workflow=limits.over_the_limits,
         summary="A step may use a type that the policy does not list"),
    Rule("missing-isolation", "error", on_workflow=limits.over_the_limits,
         summary="A step that must be isolated runs in the main tree"),
    Rule("no-mode", "warning", on_revision=steps.host_remarks,
         summary="A step has no mode, and so has every tool"),
    Rule("dynamic-mode", "warning", on_revision=steps.host_remarks,
         summary="The caller or a model chooses a step's mode"),
    Rule("inexact-step", "warning", on_revision=steps.inexact,
         summary="What a step may do cannot be worked out"),
    Rule("all-tools", "off", on_revision=steps.all_tools,
         summary="A step has every tool"),
    Rule("ignored-option", "warning", on_revision=steps.host_remarks,
         summary="The host ignores an option"),
    Rule("refused-call", "warning", on_revision=steps.host_remarks,
         summary="The host refuses a call"),
    Rule("refused-script", "warning", on_revision=steps.host_remarks,
         summary="The host lists a script, and may refuse to launch it"),
    Rule("host-crash", "warning", on_revision=steps.host_remarks,
         summary="A statement crashes the host when it is reached"),
    Rule("replaced-agent-type", "warning", on_revision=steps.host_remarks,
         summary="A definition replaces a built-in agent type"),
    Rule("void-tool-list", "warning", on_revision=steps.host_remarks,
         summary="A definition's list of tools restricts nothing"),
    Rule("unresolved-agent-type", "note", on_revision=steps.unresolved_types,
         summary="An agent type has no definition in the repository"),
    Rule("parallel-writers", "warning", on_revision=steps.parallel_writers,
         summary="Steps may edit one work tree at the same time"),
    Rule("unbounded-calls", "note", on_revision=steps.unbounded_calls,
         summary="The workflow sets no bound on a step's calls"),
    Rule("panel-over-budget", "warning", on_revision=steps.over_budget,
         summary="A panel may be larger than the host's budget"),
    Rule("hidden-text", "warning", on_revision=prose.hidden_text,
         summary="Characters hide text from a reviewer"),
    Rule("unenforced-read-only", "warning", on_revision=prose.unenforced_read_only,
         summary="A prompt says read-only, and nothing enforces it"),
    Rule("exposed-step", "warning", on_revision=_exposed_steps,
         summary="Outside text reaches a step that can write or run commands"),
    Rule("repeatable-side-effect", "note", on_revision=prose.repeatable_side_effect,
         summary="A prompt asks for something that a resume repeats"),
    Rule("invalid-flow", "warning", on_revision=steps.host_remarks,
         summary="The host lists a flow, and refuses to run it"),
    Rule("broken-graph", "warning", on_revision=steps.host_remarks,
         summary="A flow's phases cannot run in the order given"),
    Rule("refused-budget", "warning", on_revision=steps.host_remarks,
         summary="A budget makes the host refuse the flow"),
    Rule("unanswered-approval", "warning", on_revision=steps.host_remarks,
         summary="Nobody can answer an approval phase"),
    Rule("retried-side-effect", "note", on_revision=steps.host_remarks,
         summary="A step with side effects is retried"),
    Rule("outside-path", "warning", on_revision=steps.host_remarks,
         summary="A folder or file lies outside the project"),
    Rule("team-over-limit", "warning", on_revision=steps.host_remarks,
         summary="A team has more members than it allows"),
    Rule("unknown-member", "warning", on_revision=steps.host_remarks,
         summary="A team's plan names someone who is no member"),
)
# fmt: on

RULES = {rule.id: rule for rule in _ROWS}
DEFAULT_LEVELS = {rule.id: rule.default for rule in _ROWS}
