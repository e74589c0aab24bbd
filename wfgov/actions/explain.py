"""Finds a rule, and its section of the manual."""

import re
from typing import NamedTuple

from wfgov.policy.catalogue import RULES, Rule
from wfgov.support.errors import WfgovError
from wfgov.support.resources import shipped_text

_LINK = r"\[([^\]]+)\]\([\w./-]*(?:#[\w-]+)?\)"


class Explanation(NamedTuple):
    rule: Rule
    markdown: str
    """The rule's section of docs/rules.md, without its heading."""


def explanation(given: str) -> Explanation:
    name = given.strip().lower().replace("_", "-")
    if name not in RULES:
        # The policy's parser loads pydantic, which is heavy.
        from wfgov.policy.parse import suggestion

        raise WfgovError(f"there is no rule {given}", suggestion(name, RULES).capitalize())
    section = re.search(
        rf"^### {re.escape(name)}\n(.*?)(?=^##+ |\Z)", shipped_text("docs/rules.md"), re.M | re.S
    )
    if section is None:
        raise WfgovError(f"the manual does not explain {name}", "Install wfgov again.")
    return Explanation(RULES[name], _unlinked(section[1]))


def _unlinked(markdown: str) -> str:
    """Without links to the manual's other pages, which are not installed."""
    return re.sub(_LINK, r"\1", re.sub(rf"\sSee\s{_LINK}\.", "", markdown))
