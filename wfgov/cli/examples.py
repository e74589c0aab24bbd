"""The examples that end each command's --help."""

from __future__ import annotations

from textwrap import dedent, indent

import click

from wfgov.hosts.hooks import HOOKED

EXAMPLES = {
    "": """
        wfgov audit --now        # what to fix first; it needs no policy
        wfgov show               # what each workflow may do
        wfgov init               # adopt wfgov in this repository
        wfgov check              # judge your edits
        wfgov sign --help        # any command's options and examples
        wfgov completion --help  # complete with Tab in bash, zsh or fish
    """,
    "list": """
        wfgov list
        wfgov list --format json
    """,
    "show": """
        wfgov show review-pr
        wfgov show drafts/triage.rhai --format json
        wfgov show review-pr --format mermaid  # a picture
    """,
    "hash": """
        wfgov hash
        wfgov hash review-pr --format json  # with each file's digest
    """,
    "diff": """
        wfgov diff                   # HEAD and the work tree
        wfgov diff main feature
        wfgov diff old.rhai new.rhai
        wfgov diff --since-accepted  # since each workflow's last accepted run
    """,
    "tighten": """
        wfgov tighten review-pr  # a patch, from its recorded runs
        wfgov tighten review-pr --to read-only
        wfgov tighten review-pr --step reviewer --to read-only --write
    """,
    "init": """
        wfgov init
        wfgov init --reviews --approver bo --approver @acme/security
        wfgov init --preset advisory  # report, and block nothing yet
        wfgov init --name ana --project acme/payments --yes
    """,
    "sign": """
        wfgov sign review-pr
        wfgov sign review-pr --pr 128  # without checking it out
        wfgov sign plugins/kit --everywhere  # in a governance repository
        wfgov sign --all --keyless --yes
    """,
    "verify": """
        wfgov verify  # all of the project's workflows
        wfgov verify review-pr
        wfgov verify downloads/review-pr.rhai
    """,
    "check": """
        wfgov check           # the work tree against HEAD
        wfgov check --staged  # what is about to be committed
        wfgov check --base origin/main --format github --format sarif=wfgov.sarif
    """,
    "revoke": """
        wfgov revoke review-pr --reason "It leaks the token"
        wfgov revoke 3fa1c09be2d4 --reason "It leaks the token"
        wfgov revoke old.pub --reason "Laptop stolen"
    """,
    "policy": """
        wfgov policy show
        wfgov policy add-signer bo bo.pub
        wfgov policy sign  # after every edit
    """,
    "policy add-signer": """
        wfgov policy add-signer bo bo.pub
        wfgov policy add-signer chen --subject chen@acme.example \\
            --issuer https://accounts.google.com
    """,
    "policy remove-signer": """
        wfgov policy remove-signer bo --retire  # what Bo has approved stands
        wfgov policy remove-signer bo
    """,
    "policy retire-key": """
        wfgov policy retire-key old.pub
    """,
    "policy schema": """
        wfgov policy schema > policy.schema.json
    """,
    "policy show": """
        wfgov policy show
        wfgov policy show --policy ../governance  # with an organisation's
    """,
    "policy sign": """
        wfgov policy sign
        wfgov policy sign --base origin/release
    """,
    "policy trust-root": """
        wfgov policy trust-root                # the public instance's
        wfgov policy trust-root instance.json  # a private one's
    """,
    "hook": """
        wfgov hook install
    """,
    "hook install": """
        wfgov hook install
        wfgov hook install --host {host}
    """,
    "gate": """
        wfgov gate allow review-pr
        wfgov gate --host {host} < event.json  # as the host calls it
    """,
    "gate allow": """
        wfgov gate allow review-pr
    """,
    "audit": """
        wfgov audit  # this repository
        wfgov audit --now  # only what stands today
        wfgov audit --format html --output audit.html
        wfgov audit --from fleet.txt --shard 2/8 --format jsonl --output 2.jsonl
        wfgov audit --merge *.jsonl --fail-on unapproved,no-policy
    """,
    "receipt": """
        wfgov receipt
        wfgov receipt review-pr --junit tests.xml --accept --sign
    """,
    "eval": """
        wfgov eval review-pr --defects seeded.json --findings run.sarif --sign
    """,
    "explain": """
        wfgov explain
        wfgov explain permission-expansion
    """,
    "completion": """
        eval "$(wfgov completion bash)"  # in ~/.bashrc
        eval "$(wfgov completion zsh)"   # in ~/.zshrc, after compinit
        wfgov completion fish > ~/.config/fish/completions/wfgov.fish
    """,
}


def write(context: click.Context, formatter: click.HelpFormatter) -> None:
    """Write a command's examples unfolded, so that they can be pasted."""
    names = []
    while context.parent:
        names.append(context.info_name or "")
        context = context.parent
    text = EXAMPLES[" ".join(reversed(names))].format(host=HOOKED[0])
    with formatter.section("Examples"):
        formatter.write(indent(dedent(text).lstrip("\n"), "  "))
