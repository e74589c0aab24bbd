"""Sigstore bundles v0.3 that hold one DSSE envelope, and the folder in which they are kept."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wfgov.formats import conflicts
from wfgov.support import cache
from wfgov.support.files import write_atomically
from wfgov.support.lazy import Lazy
from wfgov.tree import Tree, UnreadableError

if TYPE_CHECKING:
    from wfgov.attest.statements import Predicate

FOLDER = ".wfgov/attestations"
MEDIA_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
PAYLOAD_TYPE = "application/vnd.in-toto+json"


class Envelope(NamedTuple):
    payload: bytes
    signature: bytes
    content: bytes
    """The whole file."""


class Bundle(NamedTuple):
    """An attestation's file, not yet verified. A hook needs only the heading of most."""

    path: str
    hint: str | None
    """The id of the key that it claims; None if it holds a certificate."""
    predicate_type: str
    name: str | None
    """The workflow that it is about."""
    envelope: Lazy[Envelope]

    @property
    def payload(self) -> bytes:
        return self.envelope.value.payload

    @property
    def signature(self) -> bytes:
        return self.envelope.value.signature

    @property
    def content(self) -> bytes:
        return self.envelope.value.content


class BadBundle(NamedTuple):
    path: str
    reason: str


def signed_bytes(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def key_bundle(payload: bytes, signature: bytes, key_id: str) -> bytes:
    bundle = {
        "mediaType": MEDIA_TYPE,
        "verificationMaterial": {"publicKey": {"hint": key_id}},
        "dsseEnvelope": {
            "payload": base64.b64encode(payload).decode(),
            "payloadType": PAYLOAD_TYPE,
            "signatures": [{"sig": base64.b64encode(signature).decode()}],
        },
    }
    return json.dumps(bundle, indent=2).encode() + b"\n"


def read_bundle(path: str, content: bytes) -> Bundle | BadBundle:
    """The bundle in a file, or why it is none.

    The same file gives the same object, by which two trees are quickly compared.
    """
    return cache.current().held(f"bundle {path}", content, lambda: _parsed(path, content))


def _parsed(path: str, content: bytes) -> Bundle | BadBundle:
    try:
        data: Any = json.loads(content)
        envelope, material = data["dsseEnvelope"], data["verificationMaterial"]
        (signature,) = envelope["signatures"]
        payload = base64.b64decode(envelope["payload"], validate=True)
        statement = json.loads(payload)
        hint = material["publicKey"]["hint"] if "publicKey" in material else None
        kind, name = statement["predicateType"], statement["predicate"].get("name")
        if (data["mediaType"], envelope["payloadType"]) != (MEDIA_TYPE, PAYLOAD_TYPE):
            return BadBundle(path, "is not a Sigstore bundle v0.3 with an in-toto statement")
        if not (
            isinstance(kind, str) and isinstance(hint, str | None) and isinstance(name, str | None)
        ):
            raise TypeError
        signed = Envelope(payload, base64.b64decode(signature["sig"]), content)
        return Bundle(path, hint, kind, name, Lazy.of(signed))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        conflicted = conflicts.conflict_line(content.decode(errors="replace"))
        return BadBundle(path, conflicts.REASON if conflicted else "is not a well-formed bundle")


def read_bundles(tree: Tree) -> list[Bundle | BadBundle]:
    # A name that starts with a dot is a draft of an atomic write, or such as .gitkeep.
    inside = (path for path in tree.hidden if path.startswith(f"{FOLDER}/"))
    paths = sorted(path for path in inside if not path.rpartition("/")[2].startswith("."))
    tree.prefetch(paths)
    found: list[Bundle | BadBundle] = []
    for path in paths:
        kind = tree.kind(path)
        try:
            if kind == "file":
                found.append(read_bundle(path, tree.read(path)))
            elif kind:
                found.append(BadBundle(path, "is not a regular file"))
        except UnreadableError as error:
            found.append(BadBundle(path, str(error)))
    return found


def store(root: Path, predicate: Predicate, signer: str, content: bytes) -> str:
    """Add a bundle and return its path. The name is for people: only the content counts."""
    words = predicate.KIND.word, getattr(predicate, "name", None), signer
    stem = "-".join(re.sub(r"[^a-z0-9]+", "-", word.lower())[:64] for word in words if word)
    path = f"{FOLDER}/{stem}-{hashlib.sha256(content).hexdigest()[:12]}.sigstore.json"
    write_atomically(root / path, content)
    return path
