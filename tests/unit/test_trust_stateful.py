"""Random pull requests against a base that takes whatever `check` passes.

The trees are in memory, so that thousands of changes can be tried. A separate record of who
really signed or reviewed what says whether each accepted change deserved it.
"""

import random
from collections import Counter
from datetime import date
from itertools import count

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.effort import sized
from tests.support.memory import MemoryTree
from tests.support.scenario import POLICY, script, step
from wfgov.actions.approval import approval_of
from wfgov.attest.keys import public_key
from wfgov.attest.signing import SigningKey
from wfgov.attest.statements import PolicyChange, Revocation, encode
from wfgov.model.reviews import Request, Review
from wfgov.policy.check import check
from wfgov.policy.reviews import Seen
from wfgov.policy.situation import Situation
from wfgov.policy.snapshot import Snapshot

PATH = ".grok/workflows/review.rhai"
MODES = ["read-only", "execute", "all"]
ACTIONS = "edit edit sign sign sign sign sign policy admin admin revoke drop replay rename".split()
PEOPLE = ["ana", "bo", "chen", "eve"]
PRIVATE = {(who, n): Ed25519PrivateKey.generate() for who in PEOPLE for n in (1, 2)}
ACCOUNTS = [*PEOPLE, "bo-at-work", "dee", "fay"]
PERSON = {"bo-at-work": "bo"}
KEYS = {
    name: SigningKey(public_key(key.public_key()), "", key.sign) for name, key in PRIVATE.items()
}


class NoHistory:
    def former_credentials(self):
        return None

    def is_waiting(self, attestation, files):
        return False


class Forge:
    """One request, with the latest review of each account. Dee and Eve have no key in the base."""

    def __init__(self, author):
        self.author, self.reviews, self.sides = author, {}, {}

    def review(self, account, base, head, serial):
        self.reviews[account] = Review(account, str(serial), None, can_write=account != "dee")
        self.sides[str(serial)] = base, head.copy()

    def requests(self):
        return [(Request(1, self.author, "", "main"), list(self.reviews.values()))]

    def seen(self, review):
        return [Seen(*(side.snapshot() for side in self.sides[review.commit]))]

    def is_member(self, team, account):
        return account in ("bo-at-work", "dee", "fay")

    def people(self, base, head):
        """Who may approve, and did so for this very revision."""
        return {
            PERSON.get(account, account)
            for account, review in self.reviews.items()
            if self.sides[review.commit][1].revision == head.revision
            and (account in base.signers or account in ("bo-at-work", "fay"))
        } - {PERSON.get(self.author, self.author)}


class World:
    """One tree, described twice: as files, and as the plain facts that they stand for."""

    def __init__(self, mode=0, words=0, signers=None, threshold=1, signed=None, reviews=False):
        self.reviews = reviews
        self.mode, self.words, self.threshold = mode, words, threshold
        self.signers = dict(signers or {"ana": True, "bo": False, "chen": True})
        self.signed = dict(signed or {})

    def copy(self):
        return World(self.mode, self.words, self.signers, self.threshold, self.signed, self.reviews)

    @property
    def revision(self):
        return self.mode, self.words

    @property
    def rules(self):
        return tuple(sorted(self.signers.items())), self.threshold

    def snapshot(self):
        policy = f'version = 1\nproject = "p"\n[approval]\nthreshold = {self.threshold}\n'
        if self.reviews:
            policy += f"[reviews]\napprovers = {[*sorted(self.signers), '@acme/team']}\n"
        for who, admin in sorted(self.signers.items()):
            keys = [KEYS[who, n].public.openssh for n in (1, 2)]
            policy += f"[signers.{who}]\nkeys = {keys}\nadmin = {str(admin).lower()}\n"
            policy += 'accounts = ["bo-at-work"]\n' * (who == "bo")
        files = {
            PATH: script(step(MODES[self.mode], f"Say {self.words}.")).encode(),
            POLICY: policy.encode(),
        }
        return Snapshot(MemoryTree(files | {path: made[-1] for path, made in self.signed.items()}))

    def who(self, kind, about, but=None):
        old = {made[-1] for made in but.signed.values()} if but else set()
        return {
            who
            for k, a, who, content in self.signed.values()
            if (k, a) == (kind, about) and content not in old
        }


def act(rng, base, head, serial, seen):
    who, action = (
        rng.choice(PEOPLE),
        rng.choice(ACTIONS),
    )
    if action == "edit":
        head.mode, head.words = rng.randrange(3), rng.randrange(3)
    elif action == "policy":
        head.threshold = rng.choice([1, 2])
        head.signers[who] = who == "ana" or rng.random() < 0.5
        # With reviews Bo stays, since only the policy says that two accounts are one person.
        head.signers.pop(rng.choice(["bo" * (not head.reviews), "chen", "eve", ""]), None)
    elif action == "drop" and head.signed:
        del head.signed[rng.choice(sorted(head.signed))]
    elif action == "rename" and head.signed:
        moved = head.signed.pop(rng.choice(sorted(head.signed)))
        head.signed[f".wfgov/attestations/{serial}.json"] = moved
    elif action == "replay" and seen:
        head.signed[f".wfgov/attestations/{serial}.json"] = rng.choice(seen)
    elif action in ("sign", "admin") or (action == "revoke" and rng.random() < 0.1):
        snapshot = head.snapshot()
        revision = snapshot.revisions()[0]["grok", "review", ""]
        about, (subjects, predicate) = head.revision, approval_of("p", revision)
        if action == "revoke":
            predicate = Revocation(
                "p", "revision", "r", str(serial), "grok", "review", revision.digest
            )
        elif action == "admin":
            about, subjects = (base.rules, head.rules), snapshot.policy.files
            predicate = PolicyChange(
                "p", base.snapshot().policy.digest, snapshot.policy.digest, str(serial)
            )
        seen.append(
            (action, about, who, KEYS[who, rng.choice([1, 2])].bundle(encode(subjects, predicate)))
        )
        head.signed[f".wfgov/attestations/{serial}.json"] = seen[-1]


@pytest.mark.slow
@pytest.mark.parametrize("reviews", [False, True], ids=["keys", "reviews"])
@pytest.mark.parametrize("seed", range(sized(3, 6)))
def test_nothing_is_merged_without_a_quorum_of_the_bases_signers(seed, reviews):
    rng, serials, seen = random.Random(seed), count(), []
    base, revoked, merged = World(threshold=1 + reviews, reviews=reviews), set(), Counter()
    for _ in range(sized(200, 400)):
        head, forge = base.copy(), Forge(rng.choice(ACCOUNTS))
        for _ in range(rng.randint(1, 6)):
            act(rng, base, head, next(serials), seen)
            if reviews and rng.random() < 0.6:
                forge.review(rng.choice(ACCOUNTS), base, head, next(serials))
        sides = base.snapshot(), head.snapshot()
        if check(Situation(*sides, NoHistory(), date(2030, 1, 1), reviews=forge)).failed:
            merged["refused"] += 1
            continue
        if head.revision != base.revision:
            approvers = head.who("sign", head.revision, but=base if head.mode > base.mode else None)
            approvers &= set(base.signers)
            assert len(approvers | forge.people(base, head)) >= base.threshold
            merged["by review"] += len(approvers) < base.threshold
            assert head.revision not in revoked
            merged["edits"] += 1
        if head.rules != base.rules:
            admins = {who for who, admin in base.signers.items() if admin}
            steps = {
                about
                for kind, about, *_ in head.signed.values()
                if kind == "admin" and about[1] == head.rules
            }
            signers = max((head.who("admin", about, but=base) & admins for about in steps), key=len)
            assert len(signers) >= min(base.threshold, len(admins))
            merged["policies"] += 1
        revoked |= {
            about
            for kind, about, who, _ in head.signed.values()
            if kind == "revoke" and who in base.signers
        }
        base = head
    assert all(merged[x] for x in ("edits", "refused", "by review" if reviews else "policies"))
