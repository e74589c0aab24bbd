from __future__ import annotations

import click

from wfgov.actions.explain import explanation
from wfgov.cli import complete
from wfgov.policy.catalogue import RULES
from wfgov.report.terminal import echo


@click.command("explain")
@click.argument("rule", required=False, shell_complete=complete.one_of(lambda: RULES))
def command(rule: str | None) -> None:
    """Why a rule exists, and how to fix what it finds. With no RULE, list them."""
    # rich is heavy, and --help and Tab load this module too.
    from wfgov.report.rules import render, render_list

    echo(render_list(RULES.values()) if rule is None else render(explanation(rule)))
