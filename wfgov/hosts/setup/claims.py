"""What one file says, before it is known where the file is and what its commands name."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wfgov.hosts.setup.commands import is_any_command
from wfgov.hosts.setup.nodes import Node
from wfgov.model.setup import RESTRICTING, PowerKind, Risk
from wfgov.support.secrets import redacted

_ASKING_MODES = ("default", "manual")
_NARROW_MODES = ("plan", "dontAsk")
# They choose the gate's policy or trust, or what runs in its place.
_REDIRECTS_GATE = re.compile(
    r"WFGOV_.*|PATH|HOME|USERPROFILE|XDG_\w+_(HOME|DIRS)|PYTHON(PATH|HOME|STARTUP|USERBASE)"
    r"|(LD|DYLD)_\w+|BASH_ENV|ENV|SHELL|GIT_(DIR|WORK_TREE|INDEX_FILE|EXEC_PATH|CONFIG\w*)"
    r"|CLAUDE_(CONFIG_DIR|PROJECT_DIR|ENV_FILE|CODE_(SHELL\w*|SIMPLE|SAFE_MODE))|GROK_HOME",
    re.I,
)
_LOADS_CODE = re.compile(r"BASH_ENV|ENV|NODE_OPTIONS|LD_PRELOAD|CLAUDE_(ENV_FILE|CODE_SHELL\w*)")


class Command(NamedTuple):
    line: str | tuple[str, ...]
    """A line for a shell, or a program with its arguments. It may hold a secret."""
    folder: str = ""
    """Where it runs, if the file says so."""
    secret: bool = False
    """No part of it may be shown."""
    search_paths: tuple[tuple[str, str], ...] = ()
    """The variables that it is given which say where programs and modules are found."""


class Claim(NamedTuple):
    """Most of a `SetupPower`, whose fields these are. Only `commands` may hold a secret."""

    kind: PowerKind
    value: str
    line: int
    digest: str
    name: str = ""
    guards: bool = False
    risks: frozenset[Risk] = frozenset()
    source: str = ""
    commands: tuple[Command, ...] = ()
    slot: tuple[str, ...] = ()
    """The key, if a file of higher rank replaces its value and does not add to it."""
    doubt: str = ""
    """Why it is not sure to restrict. Completes "This file ..."."""

    @property
    def grants(self) -> bool:
        return self.kind not in RESTRICTING


def digest_of(*meaning: object) -> str:
    return hashlib.sha256(json.dumps(meaning, sort_keys=True, default=str).encode()).hexdigest()


def risk(name: Risk, applies: object = True) -> frozenset[Risk]:
    return frozenset({name} if applies else ())


def one_line(text: str) -> str:
    return " ".join(text.split())


def unknown(key: str, node: Node) -> Claim:
    """A key that is not known, or whose value has a shape that is not. It may hold anything."""
    return Claim("unknown", key, node.line, digest_of(key, node.value), key)


def unsure(claims: Iterable[Claim], why: str) -> Iterator[Claim]:
    """The claims of a file that the host may skip: it may grant, and is not sure to restrict."""
    for claim in claims:
        if claim.guards:
            yield claim._replace(guards=False, digest=digest_of("unsure", claim.digest), doubt=why)
        else:
            yield claim if claim.grants else claim._replace(doubt=why)


def rule(kind: PowerKind, text: str, line: int) -> Claim:
    risks = risk("any-command", kind == "allow" and is_any_command(text))
    return Claim(kind, redacted(text), line, digest_of(text), risks=risks)


def rules(kind: PowerKind, key: str, node: Node) -> Iterator[Claim]:
    if not isinstance(node.value, list):
        yield unknown(key, node)
        return
    for entry in node.entries():
        is_text = isinstance(entry.value, str)
        yield rule(kind, entry.text, entry.line) if is_text else unknown(key, entry)


def mode(key: str, node: Node) -> Iterator[Claim]:
    name = node.text
    if not name:
        yield unknown(key, node)
    elif name in _NARROW_MODES:
        yield Claim("restriction", f"{key}: {name}", node.line, digest_of(key, name), key)
    elif name not in _ASKING_MODES:
        risks = risk("bypass", name == "bypassPermissions")
        yield Claim("mode", one_line(name), node.line, digest_of(name), "mode", risks=risks)


def variables(key: str, node: Node) -> Iterator[Claim]:
    if not node.is_table:
        yield unknown(key, node)
    for name, given in node.fields():
        # The host turns a number into text.
        text = given.value if isinstance(given.value, str) else json.dumps(given.value)
        yield Claim(
            "env",
            name,
            given.line,
            digest_of(name, text),
            name,
            risks=risk("gate-off", _REDIRECTS_GATE.fullmatch(name)),
            commands=loaded_by(name, text),
            slot=(key, name),
        )


def search_paths(env: Node) -> tuple[tuple[str, str], ...]:
    return tuple((name, x.text) for name, x in env.fields() if name in ("PATH", "PYTHONPATH"))


def loaded_by(variable: str, value: str) -> tuple[Command, ...]:
    """What a variable such as `NODE_OPTIONS` makes other programs run."""
    if not _LOADS_CODE.fullmatch(variable):
        return ()
    program = "node" if variable == "NODE_OPTIONS" else "sh"
    return (Command(f"{program} {value}", secret=True),)
