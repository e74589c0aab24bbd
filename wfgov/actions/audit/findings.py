"""What the rules of `check` hold against a main line's tip.

No exception or severity sets a fact aside: the repository may be a stranger's, and so may its
policy. Only the limits, which are a policy's own, go by them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from wfgov.actions.audit.records import Reason, ReasonKind
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.source import Source
from wfgov.model.setup import Setup
from wfgov.policy.catalogue import RULES
from wfgov.policy.findings import Finding
from wfgov.policy.grading import errors
from wfgov.policy.model import Policy, PolicyError
from wfgov.policy.rules.files import all_faults
from wfgov.policy.rules.limits import exceeded
from wfgov.policy.rules.setup import forbidden
from wfgov.policy.situation import Case, Situation, included_by, pins_of, policies_of
from wfgov.policy.snapshot import Snapshot
from wfgov.project.history import GitHistory
from wfgov.tree.stored import StoredTree

_ON_REVISIONS: dict[str, ReasonKind] = {"exposed-step": "exposed", "hidden-text": "hidden"}
_HIDING = ("linked-file", "special-file", "shadowed-workflow", "duplicate-name")
_NARROWING = re.compile(r"if ([a-z ]+), run: (wfgov .+)")
_ADVICE: dict[ReasonKind, str] = {
    "hidden": "Change it, so that a reviewer sees what runs.",
    "forbidden": "Bring it within the policy's limits.",
}
_FOR_RULES = {
    "hidden-text": "Delete the hidden characters, so that a reviewer sees what an agent reads.",
    "linked-file": "Put the files themselves here, so that a review covers their content.",
    "shadowed-workflow": "Give this workflow another name, or delete it.",
    "duplicate-name": "Rename or delete one of the files that claim this name.",
}


class Present:
    """The main line's tip, read under its own policy and the organisation's."""

    def __init__(self, source: Source, settings: Settings) -> None:
        tip = Snapshot(StoredTree.of_commit(source.git, source.main))
        self.own = tip.policy if isinstance(tip.policy, Policy) else None
        self.policies = policies_of(self.own, settings.organisation)
        self.snapshot = tip.including((*settings.include, *included_by(self.policies)))
        self.pins = pins_of(self.policies)
        self.revisions, self.faulty = self.snapshot.revisions(self.pins)
        history, today = GitHistory(source.git, source.main), datetime.now(UTC).date()
        self.situation = Situation(
            self.snapshot, self.snapshot, history, today, settings.organisation
        )

    def findings(self, setup: Setup) -> tuple[Reason, ...]:
        found = [self._reason(kind, finding) for kind, finding in self._found(setup)]
        if isinstance(broken := self.snapshot.policy, PolicyError):
            found.append(
                Reason(
                    kind="no-policy",
                    message=f"its policy cannot be read: {broken.message}",
                    path=broken.path,
                    line=broken.line,
                    advice="Repair it: nothing can be judged by a broken one.",
                    command="wfgov explain invalid-policy",
                )
            )
        return tuple(dict.fromkeys(found))

    def _found(self, setup: Setup) -> Iterator[tuple[ReasonKind, Finding]]:
        revisions, today = self.revisions.values(), self.situation.today
        case = Case(self.situation, None, revisions, self.faulty, title_of=self.snapshot.title)
        for rule in RULES.values():
            if (kind := _ON_REVISIONS.get(rule.id)) and rule.on_revision:
                yield from ((kind, x) for each in revisions for x in rule.on_revision(each, case))
        # A file that cannot be analysed hides something only if a host may still run it.
        unread = {x.path for x in self.faulty if x.fault and x.fault.may_load}
        for fault in all_faults(self.snapshot, self.pins):
            if fault.rule in _HIDING or fault.path in unread:
                yield "hidden", fault
        for policy in self.policies:
            over = [x for revision in revisions for x in exceeded(revision, policy)]
            over += forbidden(setup, policy)
            yield from (("forbidden", x) for x in errors(over, policy, today))

    def _reason(self, kind: ReasonKind, finding: Finding) -> Reason:
        command = "wfgov check"
        # Its last note is the fix. The others may start with the workflow's own words.
        if kind != "exposed":
            advice = _FOR_RULES.get(finding.rule) or _ADVICE[kind]
        elif fix := _NARROWING.fullmatch(note := finding.notes[-1]):
            advice, command = f"If {fix[1]}, take the other tools away.", fix[2]
        else:
            advice = f"{note[0].upper()}{note[1:]}."
        return Reason(
            kind=kind,
            message=finding.message,
            path=finding.path,
            line=finding.line,
            workflow=finding.workflow,
            advice=advice,
            command=command,
        )
