"""Finds the keys that a person already has."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from wfgov.attest import agent
from wfgov.attest.keys import UnusableKeyError
from wfgov.attest.programs import Programs
from wfgov.attest.signing import AskPassphrase, SigningKey, held_key, load_key, own_key_path
from wfgov.support.errors import WfgovError
from wfgov.support.home import in_home
from wfgov.tree.git import Git

_USUAL_FILES = "id_ed25519", "id_ecdsa", "id_rsa", "id_ed25519_sk", "id_ecdsa_sk"
_LITERAL = re.compile(r"key::|(?:ssh|ecdsa|sk)-\S+\s+AAAA")


def own_keys(
    git: Git | None, ask: AskPassphrase, passed_over: Callable[[str], None]
) -> Iterator[SigningKey]:
    """The usable keys, likeliest first. `passed_over` is told why a likely one is not there."""
    programs = Programs(git)

    def in_files(*paths: Path) -> Iterator[SigningKey]:
        for path in filter(os.path.isfile, paths):
            try:
                yield load_key(path, ask, git)
            except WfgovError as error:
                passed_over(error.message)

    try:
        if git and (key := _gits_key(git, programs, ask)):
            yield key
    except (WfgovError, UnusableKeyError) as error:
        passed_over(f"git's signing key is not used: {error}")
    # A user with no home may still have an agent.
    with suppress(WfgovError):
        yield from in_files(own_key_path())
    lines = agent.key_lines() if agent.has_sockets() else programs.agent_key_lines()
    if not lines and (fault := agent.fault()):
        passed_over(fault)
    for line in lines:
        with suppress(UnusableKeyError):
            yield held_key(line, programs)
    with suppress(WfgovError):
        yield from in_files(*(Path(in_home(".ssh", name)) for name in _USUAL_FILES))


def _gits_key(git: Git, programs: Programs, ask: AskPassphrase) -> SigningKey | None:
    if git.answer("config", "gpg.format") != "ssh":
        return None
    named = programs.setting("user.signingkey")
    if named and not _LITERAL.match(named):
        return load_key(git.root / os.path.expanduser(named), ask, git)
    line = named or programs.default_key()
    return None if line is None else held_key(line.removeprefix("key::"), programs)
