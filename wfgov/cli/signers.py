"""The prompts and messages of every command that signs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from wfgov.actions.signers import Means, Signatory
from wfgov.cli.options import has_terminal, prompt
from wfgov.model.results.signing import Stored
from wfgov.report.data import dumps
from wfgov.report.signing import PUBLIC_RECORD, render_stored
from wfgov.report.terminal import clean, echo, wrapped
from wfgov.support.errors import WfgovError


def ask_passphrase(path: Path) -> str:
    if "WFGOV_KEY_PASSPHRASE" in os.environ:
        return os.environ["WFGOV_KEY_PASSPHRASE"]
    if not has_terminal():
        advice = "Add it to ssh-agent, or set WFGOV_KEY_PASSPHRASE."
        raise WfgovError(f"{path} needs a passphrase, and there is no terminal to ask on", advice)
    return str(prompt(f"Passphrase for {clean(str(path))}", hide_input=True, err=True))


def means(key: Path | None, keyless: bool, trust_config: Path | None) -> Means:
    return Means(ask_passphrase, key, keyless, trust_config, has_terminal(), await_touches)


def await_touches(count: int) -> None:
    often = "" if count == 1 else f" {count} times: once for each signature"
    echo(f"Touch your security key{often}.", err=True)


def report_passed_over(reasons: Iterable[str]) -> None:
    for reason in reasons:
        echo(clean(f"Note: {reason}."), err=True)


def disclose(signatory: Signatory) -> None:
    """Say what a keyless signature makes public."""
    if signatory.is_keyless:
        echo(wrapped(PUBLIC_RECORD, "", ""), err=True)


def report_stored(stored: Stored, what: str, as_json: bool) -> None:
    echo(dumps(stored) if as_json else render_stored(stored, what))
