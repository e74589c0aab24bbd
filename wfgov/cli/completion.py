import click
from click import shell_completion

from wfgov.cli import COMPLETING


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print the script that makes Tab complete commands, options and names."""
    shell_completion.shell_complete(command, {}, "wfgov", COMPLETING, f"{shell}_source")
