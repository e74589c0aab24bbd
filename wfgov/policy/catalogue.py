"""Every rule: its id, its severity under `baseline`, and what it is about."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    id: str
    default: Literal["error", "warning", "note", "off"]
    summary: str
    fixed: bool = False
    """A policy can neither waive it nor change its severity."""


RULES = {
    rule.id: rule
    for rule in (
        Rule("unloadable-workflow", "error", "The host would skip this file, or crash on it", True),
        Rule("workflow-name", "error", "A file's name does not match its workflow's", True),
        Rule(
            "name-differs",
            "warning",
            "A Claude Code script is called by another name than its file's",
        ),
        Rule("linked-file", "error", "A symlink or submodule leads to a governed file"),
        Rule("special-file", "error", "A workflow or definition is not a plain file", True),
        Rule("shadowed-workflow", "error", "A file takes the name of a workflow that wins"),
        Rule("duplicate-name", "error", "Two files claim one name", True),
        Rule("misplaced-workflow", "note", "A workflow is where the host does not look"),
        Rule("permission-expansion", "error", "A workflow can do more, without approval"),
        Rule("unapproved-revision", "error", "A revision lacks the approvals that it needs"),
        Rule("revoked-revision", "error", "A revision has been revoked", True),
        Rule("displaced-workflow", "error", "On this machine, the name runs another file", True),
        Rule("unapproved-after-merge", "warning", "The new policy will not accept a workflow"),
        Rule(
            "uncovered-change", "warning", "A file that agents follow changed outside any revision"
        ),
        Rule("policy-change", "error", "The policy changed without its admins' approval", True),
        Rule("invalid-policy", "error", "The policy cannot be read", True),
        Rule("first-policy", "note", "The change is judged by the policy that it brings", True),
        Rule("removed-attestation", "error", "A valid attestation was deleted or altered", True),
        Rule("improper-attestation", "error", "An attestation must not reach the base", True),
        Rule("ignored-attestation", "warning", "An attestation does not count"),
        Rule("expired-exception", "warning", "An exception has passed its end date"),
        Rule("unused-exception", "warning", "An exception sets nothing aside"),
        Rule("unused-setting", "warning", "A pin or a workflow's limits match nothing"),
        Rule("call-limit", "error", "A workflow may call more agents than the policy allows"),
        Rule("low-recall", "error", "A revision is not shown to catch enough seeded defects"),
        Rule("forbidden-capability", "error", "A step has a capability that the policy forbids"),
        Rule("forbidden-model", "error", "A step may use a model that the policy does not list"),
        Rule(
            "forbidden-agent-type", "error", "A step may use a type that the policy does not list"
        ),
        Rule("missing-isolation", "error", "A step that must be isolated runs in the main tree"),
        Rule("no-mode", "warning", "A step has no mode, and so has every tool"),
        Rule("dynamic-mode", "warning", "The caller or a model chooses a step's mode"),
        Rule("inexact-step", "warning", "What a step may do cannot be worked out"),
        Rule("all-tools", "off", "A step has every tool"),
        Rule("ignored-option", "warning", "The host ignores an option"),
        Rule("refused-call", "warning", "The host refuses a call's options"),
        Rule("host-crash", "warning", "A statement crashes the host when it is reached"),
        Rule("replaced-agent-type", "warning", "A definition replaces a built-in agent type"),
        Rule("void-tool-list", "warning", "A definition's list of tools restricts nothing"),
        Rule("unresolved-agent-type", "note", "An agent type has no definition in the repository"),
        Rule("parallel-writers", "warning", "Steps may edit one work tree at the same time"),
        Rule("unbounded-calls", "note", "The workflow sets no bound on a step's calls"),
        Rule("panel-over-budget", "warning", "A panel may be larger than the host's budget"),
        Rule("hidden-text", "warning", "Characters hide text from a reviewer"),
        Rule("unenforced-read-only", "warning", "A prompt says read-only, and nothing enforces it"),
        Rule("repeatable-side-effect", "note", "A prompt asks for something that a resume repeats"),
        Rule("invalid-flow", "warning", "The host lists a flow, and refuses to run it"),
        Rule("broken-graph", "warning", "A flow's phases cannot run in the order given"),
        Rule("refused-budget", "warning", "A budget makes the host refuse the flow"),
        Rule("unanswered-approval", "warning", "Nobody can answer an approval phase"),
        Rule("retried-side-effect", "note", "A step with side effects is retried"),
        Rule("outside-path", "warning", "A folder or file lies outside the project"),
        Rule("team-over-limit", "warning", "A team has more members than it allows"),
        Rule("unknown-member", "warning", "A team's plan names someone who is no member"),
    )
}
