"""What Tab offers for a parameter: give one of these as its `shell_complete`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from wfgov.actions import names
from wfgov.support.shell import word

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem] | list[str]]


def one_of(source: Callable[[], Iterable[str]], or_file: bool = False) -> Completer:
    """Offer the names from `source`, and with `or_file` a file where none of them fits."""

    def complete(
        context: click.Context, parameter: click.Parameter, typed: str
    ) -> list[CompletionItem] | list[str]:
        found: list[str] = []
        # A broken repository or policy is for the command itself to report.
        with suppress(Exception):
            found = sorted({x for x in source() if x.startswith(typed) and _is_inert(x)})
        return file(context, parameter, typed) if or_file and not found else found

    return complete


def _is_inert(name: str) -> bool:
    """Whether a shell leaves it alone. Bash quotes no completion, and a dash makes an option."""
    return word(name, "") == name and name[:1] not in ("", "-")


file = click.Path().shell_complete
workflow = one_of(names.workflows)
workflow_or_file = one_of(names.workflows, or_file=True)
ref = one_of(names.refs)
ref_or_file = one_of(names.refs, or_file=True)
signer = one_of(names.signers)


def step(
    context: click.Context, parameter: click.Parameter, typed: str
) -> list[CompletionItem] | list[str]:
    """The steps of the workflow that the command line names."""
    # While an option lacks its value, click leaves the arguments unparsed.
    targets = [context.params.get("target"), *context.args]
    return one_of(lambda: names.steps(next(filter(None, targets))))(context, parameter, typed)
