"""Counts the test cases of a JUnit XML report."""

from __future__ import annotations

import hashlib
from collections import Counter
from xml.parsers import expat

from wfgov.model.receipts import Outcomes
from wfgov.support.errors import WfgovError

_NEXT_STEP = "Give a JUnit XML report, such as `pytest --junitxml FILE` writes."
_GRAVEST_FIRST = ("error", "failure", "skipped")


def outcomes(name: str, content: bytes) -> Outcomes:
    """Count the cases one by one: nested suites repeat their totals, and some tools give none."""
    inside: list[str] = []
    cases: list[set[str]] = []

    def start(tag: str, _attributes: object) -> None:
        if not inside and tag not in ("testsuites", "testsuite"):
            raise WfgovError(f"{name} holds no test suite", _NEXT_STEP)
        if tag == "testcase":
            cases.append(set())
        elif inside[-1:] == ["testcase"]:
            cases[-1].add(tag)
        inside.append(tag)

    def refuse(*_declaration: object) -> None:
        # Only a DOCTYPE can declare entities, so none is ever expanded or fetched.
        raise WfgovError(f"{name} has a DOCTYPE, which wfgov does not read", "Remove it.")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: inside.pop()
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise WfgovError(f"{name} is not well-formed XML: {error}", _NEXT_STEP) from None
    ends = Counter(next((x for x in _GRAVEST_FIRST if x in case), "passed") for case in cases)
    sha256 = hashlib.sha256(content).hexdigest()
    return Outcomes(sha256, ends["passed"], ends["failure"], ends["error"], ends["skipped"])
