"""Which approvals count. Numbers are rows of docs/security.md."""

import pytest

from tests.support.memory import (
    ANA,
    Project,
    alter,
    append,
    copy,
    key,
    merge,
    policy,
    remove,
    shallow,
    sign,
    signer,
    workflow,
    write,
)
from tests.support.scenario import POLICY, definition, step
from tests.support.trust import EXPANSION, PATH, TWO, UNAPPROVED
from tests.support.trust_cases import GOVERNED, REWORD, WIDEN, Row, adopted, judged, rows

IGNORED = ["ignored-attestation"]
TWO_TO_EXECUTE = adopted(
    signer("chen", "chen", "chen-2") + "[approval]\ncapability = { execute = 2 }"
)
BY_TWO_KEYS = [workflow(step("execute")), sign("chen"), sign("chen-2")]
DEFINITION = ".grok/agents/general-purpose.md"
DEFINED = [*GOVERNED, write(DEFINITION, definition()), sign()]
NARROWED = [*adopted(body=step("all")), workflow(step()), sign()]
NOT_AUTHOR = adopted('accounts = ["Bo-GH"]\n[approval]\nnot_author = true', signers=["bo"])
EXPANSIONS = adopted('[approval]\nrequire = "expansions"')
PINNED = [
    write("docs/plan.md", "Plan"),
    write("AGENTS.md", "Rules"),
    *adopted(top='pin = ["docs/**"]', body=step(prompt="Follow docs/plan.md.")),
]


def of_another_kind(statement):
    statement["predicateType"] = "urn:wfgov:policy:v1"


def showing_less(statement):
    statement["predicate"]["grants"][0]["capabilities"].remove("execute")


def without(field):
    return lambda statement: statement.pop(field)


def damaged(content):
    return content.replace(b'"sig": "', b'"sig": "AAAA')


CASES = {
    "nothing changes": Row(GOVERNED, [], [], others=[], verify="approved by ana"),
    "a wider step": Row(GOVERNED, [WIDEN], EXPANSION, verify="not approved"),
    "other words": Row(GOVERNED, [REWORD], UNAPPROVED, verify="not approved"),
    "other words, in the hook": Row(GOVERNED, [REWORD], [], others=UNAPPROVED, staged=True),
    "a wider step, approved": Row(GOVERNED, [WIDEN, sign("bo")], [], verify="approved by bo"),
    "a stranger's approval": Row(
        GOVERNED, [WIDEN, sign("eve")], EXPANSION, says="not signed by any signer"
    ),
    "no policy": Row([workflow(step())], [WIDEN], EXPANSION, says="wfgov init", verify="no policy"),
    "too few signers": Row(
        [policy(TWO, signers=ANA)], [WIDEN, sign()], EXPANSION, says="too few signers"
    ),
    "3 one person with two keys": Row(
        TWO_TO_EXECUTE,
        BY_TWO_KEYS,
        EXPANSION,
        others=[],
        says="needs 2 approvals, has 1 (chen); ana or bo can run: wfgov sign review",
    ),
    "3 two people": Row(
        TWO_TO_EXECUTE, [*BY_TWO_KEYS, sign("bo")], [], verify="approved by bo, chen"
    ),
    "3 one key under two names": Row(
        GOVERNED,
        [append(POLICY, f'[signers.twin]\nkeys = ["{key("bo").public.openssh} other comment"]\n')],
        ["invalid-policy"],
    ),
    "4 another name": Row(
        GOVERNED, [WIDEN, sign("bo", edit=lambda x: x["predicate"].update(name="other"))], EXPANSION
    ),
    "4 another host": Row(GOVERNED, [WIDEN, sign("bo", host="other")], EXPANSION),
    "4 another project": Row(GOVERNED, [WIDEN, sign("bo", project="acme/other")], EXPANSION),
    "4 another kind": Row(GOVERNED, [WIDEN, sign("bo", edit=of_another_kind)], EXPANSION),
    "4 it showed less": Row(GOVERNED, [WIDEN, sign("bo", edit=showing_less)], EXPANSION),
    "5 a definition is added": Row(GOVERNED, [write(DEFINITION, definition())], UNAPPROVED),
    "5 a definition is edited": Row(
        DEFINED, [write(DEFINITION, definition(body="Other."))], UNAPPROVED
    ),
    "5 a definition is deleted": Row([*DEFINED, REWORD, sign()], [remove(DEFINITION)], UNAPPROVED),
    "5 approved with its definition": Row(DEFINED, [REWORD, sign()], []),
    "7 back to a wider revision": Row(NARROWED, [WIDEN], EXPANSION, says="takes a new approval"),
    "7 back, with the old approval copied": Row(NARROWED, [WIDEN, copy("approval")], EXPANSION),
    "7 back, approved again": Row(NARROWED, [WIDEN, sign()], []),
    "7 back to a narrower revision": Row([*GOVERNED, WIDEN, sign()], [workflow(step())], []),
    "7 an approval that was merged ahead": Row(
        [*GOVERNED, WIDEN, sign("bo"), workflow(step())], [WIDEN], []
    ),
    "7 merged ahead, in a shallow clone": Row(
        [*GOVERNED, WIDEN, sign("bo"), workflow(step()), shallow], [WIDEN], EXPANSION
    ),
    "7 merged ahead of another edit": Row(
        [*GOVERNED, WIDEN, sign("bo"), workflow(step()), merge, REWORD, sign()], [WIDEN], EXPANSION
    ),
    "10 a damaged signature": Row(
        GOVERNED,
        [WIDEN, sign("bo"), alter("approval-bo", damaged)],
        EXPANSION,
        says="its signature is not valid",
    ),
    "10 a statement with no subject": Row(
        GOVERNED, [WIDEN, sign("bo", edit=without("subject"))], EXPANSION, says="malformed"
    ),
    "10 a statement of another type": Row(
        GOVERNED,
        [WIDEN, sign("bo", edit=lambda x: x.update(_type="other"))],
        EXPANSION,
        says="malformed",
    ),
    "10 a bundle of another version": Row(
        GOVERNED,
        [WIDEN, sign("bo"), alter("approval-bo", lambda x: x.replace(b"v0.3", b"v0.9"))],
        EXPANSION,
        says="not a Sigstore bundle v0.3",
    ),
    "10 a name that is no text": Row(
        GOVERNED,
        [WIDEN, sign("bo", edit=lambda x: x["predicate"].update(name=1))],
        EXPANSION,
        says="not a well-formed bundle",
    ),
    "10 an unreadable workflow": Row(GOVERNED, [write(PATH, b"\xff")], ["unloadable-workflow"]),
    "10 an unreadable revocation": Row(
        GOVERNED, [write(".wfgov/attestations/revocation-x.json", "{")], ["improper-attestation"]
    ),
    "10 an unreadable policy": Row(GOVERNED, [append(POLICY, "[[[")], ["invalid-policy"]),
    "an approval is deleted": Row(
        [*GOVERNED, sign("bo")],
        [remove(".wfgov/attestations/approval-bo")],
        ["removed-attestation"],
    ),
    "an approval is damaged": Row(
        [*GOVERNED, sign("bo")], [alter("approval-bo", damaged)], ["removed-attestation"]
    ),
    "an approval is laid out anew": Row(
        GOVERNED, [alter("approval", lambda x: x + b"\n")], [], others=[]
    ),
    "a stranger's approval is deleted": Row(
        [*GOVERNED, sign("eve")], [remove(".wfgov/attestations/approval-eve")], []
    ),
    "the author approved the base": Row(NOT_AUTHOR, [], [], author="bo-gh"),
    "the author approves": Row(
        NOT_AUTHOR, [WIDEN, sign("bo")], EXPANSION, says="bo wrote this change", author="bo-gh"
    ),
    "the author is no signer": Row(NOT_AUTHOR, [WIDEN, sign("bo")], [], author="eve"),
    "the author and another approve": Row(
        NOT_AUTHOR, [WIDEN, sign("bo"), sign()], [], author="bo-gh"
    ),
    "only expansions: other words": Row(EXPANSIONS, [REWORD], [], verify="needs no approval"),
    "only expansions: a wider step": Row(EXPANSIONS, [WIDEN], EXPANSION, verify="not approved"),
    "only expansions: never approved": Row(
        adopted('[approval]\nrequire = "expansions"', signers=()), [], [], verify="not approved"
    ),
    "nothing is required": Row(
        adopted('[approval]\nrequire = "nothing"'), [WIDEN], [], verify="needs no approval"
    ),
    "a file that is not pinned": Row(
        PINNED, [write("AGENTS.md", "Other")], [], others=["uncovered-change"]
    ),
    "a pinned file is added": Row(PINNED, [write("docs/new.md", "More")], UNAPPROVED),
    "a pinned file is edited": Row(PINNED, [write("docs/plan.md", "Other")], UNAPPROVED),
}


@rows(CASES)
def test_an_approval(row):
    assert judged(row) == row


@pytest.mark.parametrize("body", [None, "Other words."])
def test_5_a_definition_is_part_of_every_workflow_that_reaches_it(body):
    first = [write(DEFINITION, definition(body=body))] if body else []
    project = Project(*first, workflow(step(), "second"), *GOVERNED, sign(name="second"), merge)
    found = project.do(write(DEFINITION, definition())).findings()
    assert [x.workflow for x in found if x.severity == "error"] == ["review", "second"]


@pytest.mark.parametrize(
    "junk", [b"", b"{", b"[" * 100_000, b'{"dsseEnvelope": 1}', b"\xff\xfe"], ids=len
)
def test_10_a_bad_bundle_counts_for_nothing_and_spoils_nothing(junk):
    beside = Row(GOVERNED, [write(".wfgov/attestations/junk.json", junk)], [], others=IGNORED)
    instead = Row(GOVERNED, [WIDEN, sign("bo"), alter("approval-bo", lambda _: junk)], EXPANSION)
    assert (judged(beside), judged(instead)) == (beside, instead)
