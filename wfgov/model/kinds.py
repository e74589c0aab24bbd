"""The kinds of statement that wfgov signs.

Their records are slow to define (attest/statements.py takes about 10 ms to import), and a passing
hook seldom reads one. So code on its path asks by kind first, and imports the records late.
"""

from enum import StrEnum


class Kind(StrEnum):
    """The kind of a signed statement.

    Each value is a predicate type. Stored attestations hold it, so it must never change.
    """

    APPROVAL = "urn:wfgov:approval:v1"
    SETUP = "urn:wfgov:setup:v1"
    COPY = "urn:wfgov:copy:v1"
    REVOCATION = "urn:wfgov:revocation:v1"
    POLICY_CHANGE = "urn:wfgov:policy:v1"
    RECEIPT = "urn:wfgov:receipt:v1"
    EVALUATION = "urn:wfgov:evaluation:v1"

    @property
    def word(self) -> str:
        """What the name of such an attestation's file starts with."""
        return self.split(":")[2]
