"""Changes of policy, and organisations. Numbers are rows of docs/security.md."""

from tests.support.memory import (
    append,
    copy,
    merge,
    organisation,
    policy,
    remove,
    revoke,
    sign,
    sign_policy,
    signer,
    workflow,
    write,
)
from tests.support.scenario import POLICY, definition, step
from tests.support.trust import EXPANSION, REVOKED, TWO, UNAPPROVED
from tests.support.trust_cases import GOVERNED, WIDEN, Row, adopted, judged, rows

CHANGE = ["policy-change"]
EVE_SIGNS = [policy(signer("eve", admin=True)), WIDEN, sign("eve")]
ADMINS = signer("chen", admin=True) + signer("dee", admin=True)
TWO_OF_THREE = adopted(ADMINS + TWO, signers=("ana", "bo"))
WITH_EVE, WITH_TWO = policy(signer("eve")), policy(signer("eve") + signer("chen"))
EVE_CAME_AND_WENT = [*GOVERNED, WITH_EVE, sign_policy(), merge, policy(), sign_policy()]


def waiver(rule, expires="2999-01-01"):
    return f'\n[[exceptions]]\nrule="{rule}"\nworkflow="*"\nreason="r"\nexpires={expires}\n'


EDITS = {
    "a threshold": policy(ADMINS + "[approval]\nthreshold = 1"),
    "an exception": append(POLICY, waiver("no-mode")),
    "the trust root": write(".wfgov/trusted_root.json", "{}"),
}
SIGNATURES = {
    "nobody": ([], CHANGE),
    "one admin": (["ana"], CHANGE),
    "one admin twice": (["ana", "ana"], CHANGE),
    "an admin and a signer": (["ana", "bo"], CHANGE),
    "two admins": (["ana", "chen"], []),
}
CHANGES = {
    "1 its own signer": Row(GOVERNED, EVE_SIGNS, [*EXPANSION, *CHANGE]),
    "1 its own admin": Row(GOVERNED, [*EVE_SIGNS, sign_policy("eve")], [*EXPANSION, *CHANGE]),
    "1 a new signer does not count yet": Row(GOVERNED, [*EVE_SIGNS, sign_policy()], EXPANSION),
    "1 a signer of the base does": Row(GOVERNED, [*EVE_SIGNS, sign_policy(), sign("bo")], []),
    **{
        f"1 {what}, signed by {whom}": Row(TWO_OF_THREE, [edit, *map(sign_policy, names)], errors)
        for what, edit in EDITS.items()
        for whom, (names, errors) in SIGNATURES.items()
    },
    "1 who else can sign": Row(
        TWO_OF_THREE,
        [EDITS["a threshold"], sign_policy()],
        CHANGE,
        says="chen or dee can run: wfgov policy sign",
    ),
    "1 all the admins are enough": Row(
        adopted("[approval]\ncapability = { execute = 2 }"),
        [append(POLICY, "# A remark\n"), sign_policy()],
        [],
    ),
    "1 signed for another project": Row(
        GOVERNED, [WITH_EVE, sign_policy(project="acme/other")], CHANGE
    ),
    "1 edited after it was signed": Row(GOVERNED, [WITH_EVE, sign_policy(), WITH_TWO], CHANGE),
    "1 two signed steps": Row(
        GOVERNED, [WITH_EVE, sign_policy(), WITH_TWO, sign_policy(previous=WITH_EVE)], []
    ),
    "1 two steps, the first unsigned": Row(
        GOVERNED, [WITH_TWO, sign_policy(previous=WITH_EVE)], CHANGE
    ),
    "1 the policy is deleted": Row(GOVERNED, [remove(POLICY)], CHANGE),
    "1 the folder is deleted": Row(
        GOVERNED, [remove(".wfgov"), WIDEN], [*EXPANSION, *CHANGE, "removed-attestation"]
    ),
    "2 a first policy judges itself": Row([workflow(step())], [policy()], UNAPPROVED),
    "2 and the report says so": Row(
        [workflow(step())], [policy(), sign()], [], others=["first-policy"]
    ),
    "8 a signer is added": Row(GOVERNED, [WITH_EVE, sign_policy()], []),
    "8 and removed": Row([*GOVERNED, WITH_EVE, sign_policy()], [policy(), sign_policy()], []),
    "8 the step is made again": Row(EVE_CAME_AND_WENT, [WITH_EVE], CHANGE),
    "8 its approval is replayed": Row(EVE_CAME_AND_WENT, [WITH_EVE, copy("policy")], CHANGE),
    "8 it is signed again": Row(EVE_CAME_AND_WENT, [WITH_EVE, copy("policy"), sign_policy()], []),
}


@rows(CHANGES)
def test_a_change_of_policy(row):
    assert judged(row) == row


OWN_SIGNERS = "project_signers = true"
NO_COMMANDS = organisation(OWN_SIGNERS, '[limits]\nforbid = ["execute"]')
ONE_CALL = "[limits]\nmax_calls = 1"
LOOSENED = adopted(
    ONE_CALL + waiver("forbidden-capability"), 'extends = "advisory"', body=step("execute")
)
ALIASED = [*adopted(signer("alias", "olu", "olu-2")), organisation(OWN_SIGNERS, TWO)]
BY_OLU_TWICE = [WIDEN, sign("olu"), sign("olu-2")]
STOPPED = organisation(
    OWN_SIGNERS, steps=[workflow(step()), revoke("olu", project="acme/governance")]
)
UNGOVERNED = [organisation(OWN_SIGNERS)]
ADOPTION = [policy(), sign_policy("olu", project="acme/governance")]
ORGANISATIONS = {
    "12 the repository's signers do not count": Row([*GOVERNED, organisation()], [], UNAPPROVED),
    "12 unless they are allowed": Row(
        [*GOVERNED, organisation(OWN_SIGNERS)], [], [], verify="approved by ana"
    ),
    "12 the organisation's do": Row([*GOVERNED, organisation()], [sign("olu")], []),
    "12 a repository cannot loosen": Row([*LOOSENED, NO_COMMANDS], [], ["forbidden-capability"]),
    "12 it can tighten": Row(
        [*adopted(ONE_CALL, body=step() + step()), NO_COMMANDS], [], ["call-limit"]
    ),
    "12 one person under a name in each policy": Row(ALIASED, BY_OLU_TWICE, EXPANSION),
    "12 and another person": Row(ALIASED, [*BY_OLU_TWICE, sign("bo")], []),
    "12 a script is revoked everywhere": Row(
        [*GOVERNED, STOPPED],
        [write(".grok/agents/general-purpose.md", definition())],
        REVOKED,
        says="whole organisation",
        verify="revoked",
    ),
    "12 another script is not": Row([*GOVERNED, STOPPED], [WIDEN, sign()], []),
    "2 a first policy needs the organisation": Row(UNGOVERNED, [policy(), sign_policy()], CHANGE),
    "2 which approves it": Row(UNGOVERNED, ADOPTION, [], others=["first-policy"]),
    "2 and it adds no signer yet": Row(UNGOVERNED, [*ADOPTION, WIDEN, sign()], EXPANSION),
}


@rows(ORGANISATIONS)
def test_under_an_organisation(row):
    assert judged(row) == row
