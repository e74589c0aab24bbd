"""Writes and edits a policy's text, keeping its comments and layout."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import tomlkit

from wfgov.policy.model import Credential
from wfgov.policy.schema import Preset

_NEW = """\
# Who may approve this repository's agent workflows. See also: wfgov policy show
# An edit to this file needs an admin's signature: wfgov policy sign
version = 1
project = ""
extends = ""  # advisory | baseline | strict | read-only
"""


def as_listed(name: str, signers: Iterable[str]) -> str:
    """A signer's name as it is already listed, or else as it is given.

    An accent can be spelt in two ways, and one person must not become two signers.
    """
    plain = normalize("NFC", name.strip())
    return next((x for x in signers if normalize("NFC", x.strip()) == plain), name.strip())


def new_policy(project: str, preset: Preset, name: str, keys: list[str]) -> str:
    document = tomlkit.parse(_NEW)
    document["project"], document["extends"] = project, preset
    return with_signer(tomlkit.dumps(document), name, {"keys": keys}, admin=True)


def with_signer(text: str, name: str, additions: dict[str, list[Any]], admin: bool) -> str:
    """Add a signer, or add to the lists of one who is there."""
    document: Any = tomlkit.parse(text)
    if "signers" not in document:
        document["signers"] = tomlkit.table(is_super_table=True)
    if name not in document["signers"]:
        document["signers"][name] = {}
    signer = document["signers"][name]
    for key, values in additions.items():
        if values and key not in signer:
            signer[key] = tomlkit.array().multiline(key != "accounts")
        for value in values:
            if value not in signer[key]:
                signer[key].append(value)
    if admin:
        signer["admin"] = True
    return tomlkit.dumps(document)


def with_retired(text: str, name: str, index: int) -> str:
    """Move one of a signer's keys to `retired_keys`."""
    document: Any = tomlkit.parse(text)
    key = str(document["signers"][name]["keys"].pop(index))
    return with_signer(tomlkit.dumps(document), name, {"retired_keys": [key]}, admin=False)


def with_reviews(text: str, approvers: Iterable[str], code_owners: bool) -> str:
    """Add approvers to the [reviews] table. Only a new table is given `code_owners`."""
    document: Any = tomlkit.parse(text)
    if "reviews" not in document:
        document["reviews"] = {"code_owners": True} if code_owners else {}
    for name in approvers:
        listed = document["reviews"].setdefault("approvers", [])
        if name not in listed:
            listed.append(name)
    return tomlkit.dumps(document)


def without_signer(text: str, name: str) -> str:
    document: Any = tomlkit.parse(text)
    document.get("signers", {}).pop(name, None)
    return tomlkit.dumps(document)


def with_signer_retired(text: str, name: str, credentials: list[Credential]) -> str:
    """Leave a signer only retired keys and identities. One who was deleted comes back so."""
    document: Any = tomlkit.parse(text)
    # An admin counts towards the quorum, also with no current key.
    for key in ("keys", "retired_keys", "identities", "admin"):
        document.get("signers", {}).get(name, {}).pop(key, None)
    identities = [x.identity for x in credentials if x.identity]
    retired: dict[str, list[Any]] = {
        "retired_keys": [x.key.openssh for x in credentials if x.key],
        "identities": [{"issuer": a, "subject": b, "retired": True} for a, b in identities],
    }
    return with_signer(tomlkit.dumps(document), name, retired, admin=False)
