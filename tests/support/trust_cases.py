"""What the tables of trust cases share: a row, the way to judge one, and the usual base."""

from typing import NamedTuple

import pytest

from tests.support.memory import Project, merge, policy, sign, workflow
from tests.support.scenario import step


class Row(NamedTuple):
    base: list
    """The steps that made the base."""
    change: list
    errors: list
    """The rules that fail the change."""
    others: list | None = None
    """The rules that report less than an error, where that matters."""
    says: str = ""
    """Words in a finding."""
    verify: str | None = None
    """What `verify` says of the workflow called review, where that matters."""
    author: str | None = None
    staged: bool = False


def adopted(more="", top="", signers=("ana",), body=None):
    """A policy with Ana as an admin and Bo as a signer, and an approved workflow called review."""
    return [policy(more, top), workflow(body or step()), *map(sign, signers), merge]


GOVERNED = adopted()
WIDEN, REWORD = workflow(step("all")), workflow(step(prompt="Other words."))


def rows(table):
    return pytest.mark.parametrize("row", table.values(), ids=table)


def judged(row):
    """The row as wfgov answers it, in all that the row states."""
    project = Project(*row.base, merge, *row.change)
    found = project.findings(author=row.author, staged=row.staged)
    words = "\n".join(text for x in found for text in (x.message, *x.notes))
    others = sorted({x.rule for x in found if x.severity != "error"})
    return row._replace(
        errors=sorted({x.rule for x in found if x.severity == "error"}),
        others=None if row.others is None else others,
        says=row.says if row.says in words else words,
        verify=row.verify and project.clearance().summary,
    )
