"""Spares the scripts that a change leaves alone, by the memos in the base's approvals.

A memo stands in only for following a script. Signatures, revocations, limits and the files that a
script reaches are judged as ever, and whatever a memo does not hold is worked out when asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, cached_property, partial
from typing import NamedTuple

from wfgov.attest.bundles import BadBundle, Bundle
from wfgov.attest.statements import Approval
from wfgov.hosts.base import Fault, Scripted
from wfgov.hosts.known import HOSTS
from wfgov.hosts.scripts.facts import Facts, FactsOf
from wfgov.hosts.scripts.names import name_only
from wfgov.hosts.scripts.needs import ANY_AGENT
from wfgov.model.digests import content_digest
from wfgov.model.permissions import Permissions
from wfgov.model.setup import Setup
from wfgov.policy.findings import Finding
from wfgov.policy.memos import Memo, analyser, key_of, opened, surroundings
from wfgov.policy.model import Policy, PolicyError
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust, admins_needed
from wfgov.support.cache import current
from wfgov.support.errors import WfgovError
from wfgov.support.grouping import grouped
from wfgov.support.lazy import Lazy
from wfgov.workflows.revision import Revision, from_analysis


class _Claim(NamedTuple):
    """What one approval says of a revision."""

    name: str
    digest: str
    shown: Permissions
    memo: Memo


class _Vouched(NamedTuple):
    host: Scripted
    facts: FactsOf
    claim: _Claim


class VouchedSnapshot(Snapshot):
    """Another snapshot's tree, in which some scripts are not followed."""

    def __init__(self, original: Snapshot) -> None:
        # What a memo says must reach neither the cache nor another snapshot of this tree.
        seen = copy(original.tree)
        seen.derived = {}
        super().__init__(original.tree, seen_as=seen)
        self.include(lambda: original.included)
        self._original = original
        self._vouched: Mapping[tuple[str, str], list[_Vouched]] = {}
        """By host and path. A file may have two names, and a renewed memo leaves the old one."""

    def believe(self, vouched: Mapping[tuple[str, str], list[_Vouched]]) -> None:
        self._vouched = vouched
        for (_, path), (x, *_) in vouched.items():
            self.view.tree.tell(x.host.meta, path, name_only(x.facts(self.tree.read(path))))

    @cached_property
    def policy(self) -> Policy | PolicyError | None:
        return self._original.policy

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return self._original.all_bundles

    @cached_property
    def setup(self) -> Setup:
        return self._original.setup

    def advice(
        self, revision: Revision, find: Callable[[], tuple[Finding, ...]]
    ) -> tuple[Finding, ...]:
        claims = (x.claim for x in self._vouched.get((revision.host, revision.path), ()))
        memo = next((x.memo for x in claims if x.shown is revision.shown), None)
        return memo.advice if memo and memo.title == self.title(revision) else find()

    def _build(
        self, host: str, name: str | None, path: str, content: bytes, pins: tuple[str, ...]
    ) -> Revision | Fault:
        analysed = partial(super()._build, host, name, path, content, pins)
        for scripted, facts, claim in self._vouched.get((host, path), ()):
            given = scripted.analyse_with(facts, self.view, path, content)
            if isinstance(given, Fault) or surroundings(given) != claim.memo.surroundings:
                continue
            found = from_analysis(host, name, path, content, given, self.view, self.matching(pins))
            if isinstance(found, Fault):
                continue
            if found.name == claim.name and found.digest == claim.digest:
                return _as_claimed(found, claim, analysed)
        return analysed()


def _as_claimed(
    found: Revision, claim: _Claim, analysed: Callable[[], Revision | Fault]
) -> Revision:
    """The revision with what the memo holds. The rest is worked out if it is asked for."""

    def in_full() -> Revision:
        revision = analysed()
        if isinstance(revision, Fault):
            raise WfgovError(f"{found.path} {revision.reason}", "Its approval is false: revoke it.")
        return revision

    whole, memo = Lazy(in_full), claim.memo
    return found._replace(
        description=memo.description,
        remarks=memo.remarks,
        mentions=Lazy.of(memo.mentions),
        shown=claim.shown,
        substance=Lazy(lambda: whole.value.substance.value),
        decided=Lazy(lambda: whole.value.decided.value),
    )


def sparing(trust: Trust, before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    """The two sides of a change, with the scripts spared that it cannot have affected."""
    # A new policy is first held against what the scripts themselves say.
    if before.policy != after.policy:
        return before, after
    # Storing each statement takes as long as reading it, and a CI's cache is thrown away.
    with current().in_memory():
        found: dict[tuple[str, str], list[_Vouched]] = {}
        for key, vouched in _vouched(trust, before, after):
            found.setdefault(key, []).append(vouched)
    old = VouchedSnapshot(before)
    new = old if after is before else VouchedSnapshot(after)
    # No admin's word decides whether an edit of a definition reaches a script.
    paths = {x.host: path for (_, path), (x, *_) in found.items()}
    edited = {x for x, path in paths.items() if _agents(x, path, old) != _agents(x, path, new)}
    found = {key: x for key, x in found.items() if x[0].host not in edited}
    for side in (old, new):
        side.believe(found)
    return (old, new) if found else (before, after)


def _agents(host: Scripted, path: str, side: Snapshot) -> list[str | None]:
    """Digests of every agent that a script at this path could start, and of their files."""
    given = host.analyse_with(lambda _: ANY_AGENT.facts, side.view, path, b"")
    # A plugin's agents are among the files, but add nothing to a type that is not known.
    files = () if isinstance(given, Fault) else given.files
    return [surroundings(given), *map(side.digest_of, files)]


def _vouched(
    trust: Trust, before: Snapshot, after: Snapshot
) -> Iterator[tuple[tuple[str, str], _Vouched]]:
    """By host and path: the workflows whose files are, on both sides, the very bytes signed.

    A false memo could hide a file that a script runs, and so let later changes past the limits.
    So as many admins must say the same of one as could change the policy.
    """
    needed = admins_needed(trust.policies)
    signed = (x for x in trust.admins_approvals(analyser()) if x.predicate.analyser == analyser())
    by_files = grouped(signed, lambda x: (x.predicate.host, x.subjects))
    for side in (before, after):
        paths = (file.path for _, files in by_files for file in files)
        side.tree.prefetch({path for path in paths if path in side.tree.paths})
    for (name, files), alike in by_files.items():
        host = HOSTS.get(name)
        is_held = all(x.holds(file.path) for x in (before, after) for file in files)
        key = is_held and key_of(before.tree, files)
        if isinstance(host, Scripted) and key and key == key_of(after.tree, files):
            claims = [(x.credential.signer, _claim(x.predicate, key)) for x in alike]
            for at, (_, claim) in enumerate(claims):
                is_first = all(x != claim for _, x in claims[:at])
                if claim and is_first and len({who for who, x in claims if x == claim}) >= needed:
                    yield (name, files[0].path), _Vouched(host, _facts_of(host, claim.memo), claim)


def _facts_of(host: Scripted, memo: Memo) -> FactsOf:
    @cache
    def facts(content: bytes) -> Facts | Fault:
        needs = memo.needs.get(content_digest(content))
        return needs.facts if needs else host.facts(content)

    return facts


def _claim(approval: Approval, key: bytes) -> _Claim | None:
    memo, shown = opened(approval.memo or "", key), approval.permissions
    if memo is None or len(memo.unresolved) != len(shown.grants):
        return None
    pairs = zip(shown.grants, memo.unresolved, strict=True)
    grants = tuple(grant._replace(unresolved=names) for grant, names in pairs)
    return _Claim(approval.name, approval.revision, shown._replace(grants=grants), memo)
