"""An approval's memo: what analysing its workflow gave, so that a check need not do it again.

A memo is only for the very build of wfgov that wrote it, so its form can change freely.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from wfgov import __version__
from wfgov.hosts.base import Analysis, Fault, Scripted
from wfgov.hosts.known import HOSTS
from wfgov.hosts.scripts.facts import Facts
from wfgov.hosts.scripts.needs import Needs, needs_of
from wfgov.model.digests import File, content_digest
from wfgov.model.permissions import Remark
from wfgov.policy.catalogue import RULES
from wfgov.policy.check import advice_on
from wfgov.policy.findings import Finding
from wfgov.policy.situation import Case, Situation
from wfgov.support.resources import PACKAGE
from wfgov.tree import MAX_FILE, Tree, UnreadableError
from wfgov.workflows.revision import Revision

_MAX_STEPS = 1000
"""A host may give up on a workflow with far more, which its needs would not show."""
_MAX_BYTES = 16 << 20
_PARSERS = "tree-sitter", "tree-sitter-javascript"
"""The libraries that read a script. What others make of a definition is read on every run."""


class Memo(NamedTuple):
    needs: dict[str, Needs]
    """Of the script and of those that it runs, each by its digest."""
    surroundings: str
    """A digest of what the repository gave for those needs."""
    description: str
    remarks: tuple[Remark, ...]
    mentions: dict[str, bool] | None
    unresolved: tuple[tuple[str, ...], ...]
    """For each of the approval's grants."""
    title: str
    advice: tuple[Finding, ...]
    """What the rules on a revision found, when the workflow had that title."""


@cache
def analyser() -> str:
    """A digest of wfgov's code and of its parsers' versions, wherever they are installed."""
    # It takes 40 ms to load, which a command that meets no memo is spared.
    from importlib.metadata import version

    files = {}
    for folder, _, names in os.walk(PACKAGE):
        for path in (os.path.join(folder, x) for x in names if x.endswith(".py")):
            with open(path, "rb") as file:
                files[path[len(str(PACKAGE)) :].replace(os.sep, "/")] = content_digest(file.read())
    return _digest([__version__, sorted(files.items()), [*map(version, _PARSERS)]])


def surroundings(analysis: Analysis | Fault) -> str:
    """A digest of what a tree gave for a script's needs."""
    return _digest(analysis._replace(decided=None) if isinstance(analysis, Analysis) else analysis)


def sealed_memo(revision: Revision, situation: Situation) -> str | None:
    """The memo of a revision in the situation's head, if it can have one."""
    host, snapshot, grants = HOSTS[revision.host], situation.head, revision.permissions.grants
    # A check knows nothing of this machine.
    if not isinstance(host, Scripted) or snapshot.view.computer or len(grants) > _MAX_STEPS:
        return None
    if (key := key_of(snapshot.tree, revision.files)) is None:
        return None
    needs: dict[str, Needs] = {}

    def least(content: bytes) -> Facts | Fault:
        if (found := needs_of(facts := host.facts(content))) is None:
            return facts
        return needs.setdefault(content_digest(content), found).facts

    given = host.analyse_with(least, snapshot.view, revision.path, revision.content)
    case = Case(situation, None, [revision], [], title_of=snapshot.title)
    memo = Memo(
        needs,
        surroundings(given),
        revision.description,
        revision.remarks,
        revision.mentions.value,
        tuple(grant.unresolved for grant in grants),
        snapshot.title(revision),
        tuple(advice_on([revision], case)),
    )
    return sealed(memo, key)


def sealed(memo: Memo, key: bytes) -> str:
    # This cipher needs no nonce, so signing the same again writes the same.
    return base64.b64encode(AESSIV(key).encrypt(zlib.compress(_json(memo)), None)).decode()


def key_of(tree: Tree, files: Iterable[File]) -> bytes | None:
    """The key to a memo, which only those have who hold the very bytes of the revision's files.

    Findings quote prompts, and an approval goes where its files do not. None if one is unreadable.
    """
    try:
        parts = [hashlib.sha256(b"wfgov-memo\0" + tree.read(x.path)).digest() for x in files]
    except UnreadableError:
        return None
    return hashlib.sha256(b"".join(parts)).digest()


def opened(memo_text: str, key: bytes) -> Memo | None:
    """None unless it is a well-formed memo under this key."""
    # It loads pydantic, which signing need not wait for.
    from wfgov.support.validation import adapter

    try:
        packed = AESSIV(key).decrypt(base64.b64decode(memo_text), None)
        text = zlib.decompressobj().decompress(packed, _MAX_BYTES)
        memo: Memo = adapter(Memo).validate_json(text, strict=True)
    except (ValueError, InvalidTag, zlib.error):
        return None
    return memo if _makes_sense(memo) else None


def _makes_sense(memo: Memo) -> bool:
    """Whether it holds to what its types cannot say."""
    said = [(x.rule, x.spot.column) for x in memo.remarks]
    said += ((x.rule, x.column) for x in memo.advice)
    launches = (x for needs in memo.needs.values() for x in needs.launches)
    can_be_shown = all(rule in RULES and 0 <= column <= MAX_FILE for rule, column in said)
    return can_be_shown and all(x.modes and x.agents for x in launches)


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_in_order).encode()


@lru_cache(1024)
def _in_order(members: frozenset[Any]) -> list[Any]:
    """A set in the same order in every process."""
    return sorted(members, key=_json)


def _digest(value: Any) -> str:
    return hashlib.sha256(_json(value)).hexdigest()
