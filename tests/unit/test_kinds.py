"""Stored attestations hold these words, so no rename in the code may change them."""

from wfgov.attest.statements import predicate_classes
from wfgov.model.kinds import Kind


def test_each_kind_has_one_record_and_its_stored_names():
    assert predicate_classes().keys() == set(Kind)
    assert {urn: record.KIND.word for urn, record in predicate_classes().items()} == {
        "urn:wfgov:approval:v1": "approval",
        "urn:wfgov:setup:v1": "setup",
        "urn:wfgov:copy:v1": "copy",
        "urn:wfgov:revocation:v1": "revocation",
        "urn:wfgov:policy:v1": "policy",
        "urn:wfgov:receipt:v1": "receipt",
        "urn:wfgov:evaluation:v1": "evaluation",
    }
