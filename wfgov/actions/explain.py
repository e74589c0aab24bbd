"""Finds a rule, and its section of the manual."""

import re
from typing import NamedTuple

from wfgov.policy.catalogue import RULES, Rule
from wfgov.support.errors import WfgovError
from wfgov.support.resources import shipped_text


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
        raise WfgovError(f"the manual does not explain {name}", "Add it to docs/rules.md.")
    return Explanation(RULES[name], section[1])
