"""Whether a revision may run. `verify` and the gate both answer from this."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wfgov.model.setup import Setup
from wfgov.policy.findings import Finding
from wfgov.policy.grading import errors
from wfgov.policy.rules.approval import drift, with_drift
from wfgov.policy.rules.attestations import unreadable
from wfgov.policy.rules.files import faults_of
from wfgov.policy.rules.setup import forbidden, revoked
from wfgov.policy.situation import pins_of
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.verify import Clearance, breaches, state_of
from wfgov.project.workspace import Workspace
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class Judgement(NamedTuple):
    clearance: Clearance | None
    """None for a file that does not load."""
    faults: list[Finding]
    """What is wrong with its files."""
    breaches: list[Finding]
    """The limits that it breaks."""
    doubts: list[Finding]
    """Revocations that cannot be read, any of which may be its own."""
    drift: tuple[str, ...] = ()
    """If it lacks approval: its diff against a workflow that is approved by content."""

    @property
    def objections(self) -> list[Finding]:
        """What is held against this revision in particular."""
        missing = self.clearance and self.clearance.objection
        return [*self.faults, *with_drift([missing] if missing else [], self.drift), *self.breaches]

    @property
    def may_run(self) -> bool:
        return self.clearance is not None and not (self.objections or self.doubts)

    @property
    def hindrances(self) -> list[Finding]:
        """What stands in its way even with an approval."""
        return [*self.faults, *self.breaches, *self.doubts]


class Judge:
    """Holds revisions against the policy of the default branch, whatever is checked out."""

    def __init__(self, workspace: Workspace) -> None:
        self.here = workspace.here
        self.base = workspace.at(workspace.trusted_commit) if workspace.git else self.here
        self.trust = workspace.trust(self.here)
        self._workspace, self._pins = workspace, workspace.pins
        self.now = datetime.now(UTC)
        found = unreadable(self.base, self.here)
        self.doubts = [x for x in found if x.rule == "improper-attestation"]

    def judgement(
        self,
        revision: Revision | None,
        listed: Candidate | None = None,
        snapshot: Snapshot | None = None,
    ) -> Judgement:
        """Judge a revision, and the listed file that it is from. `snapshot` holds its files."""
        faults = faults_of(snapshot or self.here, listed, revision, self._pins)
        if revision is None:
            return Judgement(None, faults, [], self.doubts)
        faults = [x for x in faults if not self._is_accepted(x, listed)]
        digest_of = (snapshot or self.here).digest_of
        title = self.title(revision, snapshot)
        clearance = state_of(revision, self.trust, digest_of, title, self._former(revision))
        broken = breaches(revision, self.trust, self.now.date(), title or "") if self.trust else []
        if revision.plugin_setup and clearance.approvers:
            broken += self.setup_objections(revision.plugin_setup.value)
        found = Judgement(clearance, faults, broken, self.doubts)
        if self.trust and clearance.objection and not clearance.revoked:
            tree = (snapshot or self.here).tree
            return found._replace(drift=tuple(drift(revision, self.trust, tree)))
        return found

    def title(self, revision: Revision, snapshot: Snapshot | None = None) -> str | None:
        """What a command must be given to find this very revision. None if no name would do."""
        if revision.is_outside and not self._workspace.relative(Path(revision.path)):
            namesakes = [x.path for x in self.here.called(revision.name)]
            return revision.name if namesakes == [revision.path] else revision.path
        holder = snapshot or self.here
        for listed in holder.at(revision.path):
            saved = None if listed.is_stray else holder.revision_of(listed, self._pins)
            if isinstance(saved, Revision) and saved.files[0] == revision.files[0]:
                return holder.title(revision)
        return None

    def _is_accepted(self, fault: Finding, listed: Candidate | None) -> bool:
        """Whether the fault is only a shared name, which every policy lets pass in `check` too."""
        if not (fault.rule == "shadowed-workflow" and listed and listed.may_run and self.trust):
            return False
        return not any(errors([fault], x, self.now.date()) for x in self.trust.policies)

    def setup_objections(self, setup: Setup) -> list[Finding]:
        """The powers that are revoked, and those that `check` would fail as forbidden."""
        if self.trust is None:
            return []
        limited = (errors(forbidden(setup, x), x, self.now.date()) for x in self.trust.policies)
        return [*revoked(setup, self.trust), *dict.fromkeys(x for each in limited for x in each)]

    def _former(self, revision: Revision) -> Revision | None:
        """A base's revision of a workflow, if that one is revoked and this matters."""
        trust = self.trust
        if not (trust and trust.revocations):
            return None
        if all(policy.require != "expansions" for policy in trust.policies):
            return None
        # With no remote the trusted base is HEAD, which may hold the edit already.
        target = self._workspace.usual_base
        for base in (self.base, self._workspace.at(target)) if target else (self.base,):
            listed = next((x for x in base.at(revision.path) if x.host == revision.host), None)
            found = listed and base.revision_of(listed, pins_of(trust.policies))
            if isinstance(found, Revision) and trust.revocation_of(found, dict(found.files).get):
                return found
        return None
