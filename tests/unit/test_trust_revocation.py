"""Revoked revisions, names and keys. Numbers are rows of docs/security.md."""

from tests.support.memory import (
    ANA,
    BO,
    merge,
    policy,
    remove,
    revoke,
    revoke_key,
    shallow,
    sign,
    sign_policy,
    signer,
    workflow,
    write,
)
from tests.support.scenario import step
from tests.support.trust import EXPANSION, REVOKED, TWO, UNAPPROVED
from tests.support.trust_cases import GOVERNED, REWORD, WIDEN, Row, adopted, judged, rows

IMPROPER = ["improper-attestation"]
BY_BO = [*GOVERNED, revoke("bo"), merge]
BO_IS_GONE = [*BY_BO, policy(signers=ANA), sign_policy()]
SUPERSEDED = [*GOVERNED, revoke(), REWORD, sign()]
TWO_WORKFLOWS = [*GOVERNED, workflow(step(), "second"), sign(name="second")]
PIN = policy('[approval]\nrequire = "nothing"', 'pin = ["NOTES.md"]')
REVISIONS = {
    "6 adding a revocation passes": Row(
        GOVERNED, [revoke("bo")], [], others=REVOKED, verify="revoked"
    ),
    "6 once merged it fails": Row(
        BY_BO, [], REVOKED, says="revoked by bo: It leaks", verify="revoked"
    ),
    "6 whatever approves it": Row(BY_BO, [sign(), sign("bo")], REVOKED),
    "6 after the revoker is gone": Row(BO_IS_GONE, [], REVOKED, says="revoked by bo"),
    "6 in a shallow clone": Row([*BO_IS_GONE, shallow], [], REVOKED, says="a former signer"),
    "6 after the project is renamed": Row([*BY_BO, policy(name="acme/new")], [], REVOKED),
    "6 deleting it fails": Row(
        BY_BO, [remove(".wfgov/attestations/revocation")], ["removed-attestation", *REVOKED]
    ),
    "6 a fixed revision passes": Row(BY_BO, [REWORD, sign()], [], verify="approved by ana"),
    "6 an old revision": Row(SUPERSEDED, [], []),
    "6 going back to it": Row(SUPERSEDED, [workflow(step())], REVOKED),
    "6 it lands while another is outstanding": Row(
        [*TWO_WORKFLOWS, revoke()], [revoke(name="second")], []
    ),
    "6 it brings no fault in with it": Row(
        TWO_WORKFLOWS, [revoke(name="second"), WIDEN], EXPANSION
    ),
    "6 a new pin does not undo it": Row(
        [*GOVERNED, write("NOTES.md", "n"), revoke(), PIN], [], REVOKED
    ),
    "6 a stranger's": Row(GOVERNED, [revoke("eve")], IMPROPER, verify="approved by ana"),
    "6 one for another project": Row(GOVERNED, [revoke(project="acme/other")], IMPROPER),
    "6 a malformed one": Row(GOVERNED, [revoke(target="other")], IMPROPER),
    "6 a malformed one, merged": Row([*GOVERNED, revoke(target="other")], [], []),
    "6 a name, by an admin": Row(
        GOVERNED, [revoke(target="name"), REWORD], REVOKED, says="this name was revoked"
    ),
    "6 a name, by a signer": Row(GOVERNED, [revoke("bo", target="name")], IMPROPER),
    "6 a name, by a stranger": Row(GOVERNED, [revoke("eve", target="name")], IMPROPER),
    "6 a name, by a signer, merged": Row([*GOVERNED, revoke("bo", target="name")], [], []),
    "6 a name, by a stranger, merged": Row([*GOVERNED, revoke("eve", target="name")], [], []),
}


@rows(REVISIONS)
def test_a_revocation(row):
    assert judged(row) == row


BO_APPROVED = adopted(signers=["bo"])
RETIRED = [*BO_APPROVED, policy(signers=ANA + signer("bo", retired=["bo"])), sign_policy()]
KEY_REVOKED = [*BO_APPROVED, revoke_key("bo")]
CHEN = signer("chen", admin=True)
CHEN_REVOKED = [*adopted(CHEN + TWO, signers=("ana", "bo")), revoke_key("chen")]
RETIRED_NEWCOMER = policy(signers=ANA + BO + signer("eve", retired=["eve"]))
KEYS = {
    "9 a retired key's merged approval stands": Row(RETIRED, [], [], verify="approved by bo"),
    "9 it adds none ahead": Row(RETIRED, [REWORD, sign("bo"), workflow(step())], IMPROPER),
    "9 it approves nothing new": Row(RETIRED, [REWORD, sign("bo")], [*IMPROPER, *UNAPPROVED]),
    "9 it revokes nothing": Row(RETIRED, [revoke("bo")], IMPROPER),
    "9 a key that arrives retired": Row(
        GOVERNED, [RETIRED_NEWCOMER, sign_policy(), sign("eve")], IMPROPER
    ),
    "9 revoking a key passes": Row(BO_APPROVED, [revoke_key("bo")], []),
    "9 its approvals then fall": Row(KEY_REVOKED, [], UNAPPROVED, verify="not approved"),
    "9 and its new ones": Row(KEY_REVOKED, [sign("bo")], UNAPPROVED),
    "9 and its revocations": Row([*KEY_REVOKED, sign()], [revoke("bo")], IMPROPER),
    "9 another signer approves": Row(KEY_REVOKED, [sign()], []),
    "9 only an admin revokes a key": Row(GOVERNED, [revoke_key("ana", "bo")], IMPROPER),
    "9 one admin cannot take over": Row(
        CHEN_REVOKED,
        [policy(CHEN + signer("eve", admin=True) + TWO), sign_policy()],
        ["policy-change"],
        says="too few admins have a current key",
    ),
}


@rows(KEYS)
def test_a_key(row):
    assert judged(row) == row
