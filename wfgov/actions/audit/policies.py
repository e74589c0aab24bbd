"""The main line's changes of policy, and whose policy judges each commit."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.actions.audit.records import PolicyEventKind
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.states import States
from wfgov.actions.audit.walk import Node
from wfgov.attest.bundles import Bundle
from wfgov.policy.model import Credential, Policy, PolicyError
from wfgov.policy.situation import Organisation, policies_of
from wfgov.policy.trust import Record, Trust
from wfgov.project.history import GitHistory


class PolicyStep(NamedTuple):
    node: Node
    kind: PolicyEventKind
    signed_by: list[str]
    """Empty unless enough admins signed."""
    late: bool


class _Past(GitHistory):
    """Spares a search of the history for each commit: the walk has seen every policy."""

    def __init__(self, source: Source, commit: str | None, former: list[Credential]) -> None:
        super().__init__(source.git, commit)
        self._known = None if source.git.is_shallow else former

    def former_credentials(self) -> list[Credential] | None:
        return self._known


class Policies:
    def __init__(self, source: Source, states: States, organisation: Organisation | None) -> None:
        self._source, self._states, self._organisation = source, states, organisation
        main_line = [at for at, state in enumerate(states.all) if state.node.on_main]
        self.tip = main_line[-1] if main_line else None
        self.steps: list[PolicyStep] = []
        self.ruling: list[Policy | None] = []
        self._former: list[list[Credential]] = []
        self._signed: tuple[Policy, int] | None = None
        self._standing: list[Policy | None] = []
        """The last valid one at each state: deleting or breaking a policy does not end its rule."""
        for at, state in enumerate(states.all):
            first = state.node.parents[0]
            old = None if first is None else self._standing[first]
            former = [] if first is None else self._former[first]
            own = state.policy if isinstance(state.policy, Policy) else None
            # Only the main line names signers, and no unsigned change judges itself.
            now = (own or old) if state.node.on_main else (old or own)
            if now and now is not old:
                former = list(dict.fromkeys([*former, *now.credentials]))
            self._former.append(former)
            self._standing.append(now)
            before = None if first is None else states.all[first].policy
            if state.node.on_main and state.policy != before:
                step = self._step(at, old)
                self.steps.append(step)
                now = now if step.signed_by else old or now
            self.ruling.append(now)

    def trust(
        self, at: int, policy: Policy | None = None, change: int | None = None
    ) -> Trust | None:
        past = _Past(self._source, self._states.all[at].node.commit, self._former[at])
        held, added = (list(self._states.bundles(x).values()) for x in (at, change))
        return self._trust(policy or self.ruling[at], past, held, added)

    def trust_in_change(
        self, policy_at: int | None, base: str | None, held: list[Bundle], added: list[Bundle]
    ) -> Trust | None:
        """For a change to the commit `base`, under the policy that stands at one state."""
        if policy_at is None:
            return self._trust(None, _Past(self._source, base, []), held, added)
        past = _Past(self._source, base, self._former[policy_at])
        return self._trust(self._standing[policy_at], past, held, added)

    def _trust(
        self, policy: Policy | None, past: _Past, held: list[Bundle], added: list[Bundle]
    ) -> Trust | None:
        organisation = self._organisation
        policies = policies_of(policy, organisation)
        if not policies:
            return None
        return Trust(policies, Record(held, past), added, organisation and organisation.record)

    def _step(self, at: int, old: Policy | None) -> PolicyStep:
        node, _, _, new = self._states.all[at]
        first = node.parents[0]
        if not isinstance(new, Policy):
            return PolicyStep(
                node, "broken" if isinstance(new, PolicyError) else "deleted", [], False
            )
        if old is None or first is None:
            self._signed = new, at
            return PolicyStep(node, "adopted", [], False)
        # One signature may cover several commits, and may come in a later one.
        for change in (at, self.tip):
            for start, base in filter(None, [(old, first), self._signed]):
                trust = self.trust(base, start, change)
                found = trust.policy_standing(start, new) if trust else None
                if found and found.approved:
                    self._signed = new, at
                    return PolicyStep(node, "changed", found.approvers, change != at)
        return PolicyStep(node, "changed", [], False)
