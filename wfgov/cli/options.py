"""Options and prompts that several commands share."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from wfgov.cli import complete
from wfgov.support import screen
from wfgov.support.errors import WfgovError

as_json = click.option(
    "--format",
    "as_json",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="Output format.",
)
organisation = click.option(
    "--policy",
    "organisation",
    envvar="WFGOV_POLICY",
    show_envvar=True,
    metavar="PATH",
    shell_complete=complete.file,
    help="An organisation's policy: a file, or a clone of its governance repository.",
)
key = click.option(
    "--key",
    envvar="WFGOV_KEY",
    show_envvar=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A private key, or the public half of one in ssh-agent. By default, one that you have.",
)
keyless = click.option(
    "--keyless", is_flag=True, help="Sign with a Sigstore identity instead of a key."
)
trust_config = click.option(
    "--trust-config",
    envvar="WFGOV_TRUST_CONFIG",
    show_envvar=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A private Sigstore instance's client trust configuration.",
)
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirmed(question: str, assume_yes: bool) -> bool:
    if not assume_yes and not has_terminal():
        raise WfgovError(
            "there is no terminal to ask on", "Read the above, and run it again with --yes."
        )
    return assume_yes or confirm(question)


confirm, prompt = screen.lent()(click.confirm), screen.lent()(click.prompt)
"""Every question goes through these, or a bar would be drawn over it."""
