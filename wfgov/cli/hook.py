from __future__ import annotations

import click

from wfgov.actions.hook import install_hook
from wfgov.cli.workspace import Workspace
from wfgov.gate import settings
from wfgov.hosts.hooks import HOOKED
from wfgov.report.terminal import clean, echo


@click.group("hook")
def command() -> None:
    """Install git's pre-commit hook, or the gate in a host."""


@command.command()
@click.option(
    "--host", type=click.Choice(HOOKED), help="Instead, run `wfgov gate` as your hook in this host."
)
def install(host: str | None) -> None:
    """Run `wfgov check --staged` before every commit in this clone."""
    if host:
        echo(clean(f"Installed the gate in {settings.install(host)}, for new sessions."))
        return
    path, written = install_hook(Workspace())
    echo(clean(f"Installed {path}." if written else f"{path} already runs wfgov."))
