from __future__ import annotations

import re

import click

from wfgov.policy.catalogue import RULES
from wfgov.report.terminal import bold, echo, wrapped
from wfgov.support.errors import WfgovError
from wfgov.support.resources import shipped_text


@click.command("explain")
@click.argument("rule", required=False)
def command(rule: str | None) -> None:
    """Why a rule exists, and how to fix what it finds. With no RULE, list them."""
    if rule is None:
        for known in RULES.values():
            echo(wrapped(known.summary, f"{bold(known.id.ljust(23))} {known.default:8} ", " " * 33))
        return
    name = rule.strip().lower().replace("_", "-")
    page = re.search(
        rf"^### {re.escape(name)}\n(.*?)(?=^##+ |\Z)", shipped_text("docs/rules.md"), re.M | re.S
    )
    if name not in RULES or page is None:
        from wfgov.policy.parse import suggestion

        raise WfgovError(f"there is no rule {rule}", suggestion(name, RULES).capitalize())
    echo([f"{bold(name)}: {RULES[name].summary}", page[1].rstrip()])
