"""Random branches that edit the set-up, against a base that takes whatever `check` passes.

Several are open at once, and each is merged with what the base has become. A separate record of
who really signed what says whether each accepted gain deserved it.
"""

import json
import random
from collections import Counter

import pytest

from tests.support.effort import sized
from tests.support.memory import ANA, BO, Project, merge, policy, signer, snapshot
from wfgov.actions.setup_approval import SetupProposal, setup_approval_of
from wfgov.model.digests import File
from wfgov.model.setup.diff import compare_setups

SIGNERS = {"ana", "bo", "chen"}
QUORUM = 2
FREEDOMS = ["WebFetch", "WebSearch", "Edit", "server"]
"""Having the first two means an allow rule, the third the lack of a deny rule."""


def files_for(held):
    allow = [x for x in FREEDOMS[:2] if x in held]
    permissions = {"allow": allow, "deny": [] if "Edit" in held else ["Edit"]}
    servers = {"docs": {"command": "docs"}} if "server" in held else {}
    return {
        ".claude/settings.json": json.dumps({"permissions": permissions}).encode(),
        ".mcp.json": json.dumps({"mcpServers": servers}).encode(),
    }


class Branch:
    def __init__(self, start):
        self.start, self.held, self.approvals = frozenset(start), set(start), []

    def merged_into(self, base):
        return (base | (self.held - self.start)) - (self.start - self.held)


class Approval:
    def __init__(self, who, before, after):
        self.who, self.gains, self.is_merged = who, after - before, False
        old, new = (snapshot(files_for(x)).setup for x in (before, after))
        gains = [x for x in compare_setups(old, new) if x.is_gain]
        proposal = SetupProposal(gains, None, (File("f", "0" * 64),), 0)
        holder = Project()
        holder.attest("setup", who, *setup_approval_of("acme/app", proposal))
        (self.content,) = holder.files.values()


def act(rng, branch, base, every_approval):
    action = rng.choice(["edit", "sign", "sign", "sign", "replay"])
    if action == "edit":
        branch.held ^= {rng.choice(FREEDOMS)}
    elif action == "sign":
        who = rng.choice([*sorted(SIGNERS), "eve"])
        every_approval.append(Approval(who, base, branch.merged_into(base)))
        branch.approvals.append(every_approval[-1])
    elif every_approval:
        branch.approvals += rng.choices(every_approval, k=4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(sized(2, 6)))
def test_the_set_up_gains_only_what_a_quorum_approved_and_it_has_not_had_since(seed):
    rng, every_approval, seen = random.Random(seed), [], Counter()
    project = Project(
        policy(f"[approval]\nthreshold = {QUORUM}", signers=ANA + BO + signer("chen"))
    )
    base, once_had, branches = set(), set(), [Branch(()) for _ in range(3)]
    project.files |= files_for(base)
    merge(project)
    for _ in range(sized(120, 200)):
        branch = rng.choice(branches)
        for _ in range(rng.randint(1, 4)):
            act(rng, branch, base, every_approval)
        after = branch.merged_into(base)
        project.files = project.commits[-1] | files_for(after)
        # A merged approval that is replayed keeps its name here, so that it has one arrival.
        project.files |= {f".wfgov/attestations/{id(x)}.json": x.content for x in branch.approvals}
        approvals = [x for x in every_approval if x.is_merged or x in branch.approvals]
        deserved = all(
            len({x.who for x in approvals if gain in x.gains} & SIGNERS) >= QUORUM
            for gain in after - base
        )
        passed = all(x.severity != "error" for x in project.findings())
        assert passed == deserved, (base, after)
        seen["refused rollback"] += not passed and after - base <= once_had
        if passed:
            seen["merged behind"] += bool(after - base and branch.start != base)
            seen["merged rollback"] += bool((after - base) & once_had)
            for approval in approvals:
                approval.is_merged = True
                approval.gains = approval.gains - base - after
            merge(project)
            base, once_had = after, once_had | after
            branches[branches.index(branch)] = Branch(base)
    assert all(seen[x] for x in ("refused rollback", "merged behind", "merged rollback")), seen
