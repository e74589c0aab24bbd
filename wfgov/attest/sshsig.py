"""SSH signatures, as `ssh-keygen -Y sign` makes them. Reading one runs no program.

The forms are those of OpenSSH's PROTOCOL.sshsig and PROTOCOL.u2f.
"""

from __future__ import annotations

import base64
import hashlib
from typing import TYPE_CHECKING, NamedTuple

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from wfgov.attest import wire

if TYPE_CHECKING:
    from wfgov.attest.keys import PublicKey

NAMESPACE = "wfgov"
"""So that a signed commit is never an approval, nor the other way round."""
_LABEL = b"SSH SIGNATURE"
_MAGIC = b"SSHSIG"
_HEADER = _MAGIC + (1).to_bytes(4)
_RSA_BITS = {b"rsa-sha2-256": 256, b"rsa-sha2-512": 512}
_FLAGS_AND_COUNTER = 5
_TOUCHED = 0x01


class Signature(NamedTuple):
    key: bytes
    namespace: bytes
    reserved: bytes
    hash_name: bytes
    value: bytes

    def armoured(self) -> bytes:
        body = base64.encodebytes(_HEADER + wire.pack(*self))
        return b"-----BEGIN %b-----\n%b-----END %b-----\n" % (_LABEL, body, _LABEL)

    @property
    def lacks_touch(self) -> bool:
        """Whether a security key says that nobody was there."""
        _, flags = wire.take(self.value, 2)
        return bool(flags) and not flags[0] & _TOUCHED


def parse(armoured: bytes) -> Signature:
    """Raises ValueError for anything but a signature of version 1."""
    data = wire.unarmoured(armoured, _LABEL)
    if not data.startswith(_HEADER):
        raise ValueError("it is no SSH signature of version 1")
    signature = Signature(*wire.unpack(data.removeprefix(_HEADER), 5))
    wire.take(signature.value, 2)
    return signature


def lacks_touch(armoured: bytes) -> bool:
    """Whether this is a security key's signature that says that nobody was there."""
    try:
        return parse(armoured).lacks_touch
    except ValueError:
        return False


def as_plain(key: PublicKey, value: bytes) -> bytes:
    """SSH writes ECDSA's two numbers as strings, where everyone else uses DER."""
    if key.algorithm != "ecdsa":
        return value
    return encode_dss_signature(*map(int.from_bytes, wire.unpack(value, 2)))


def verifies(key: PublicKey, armoured: bytes, message: bytes) -> bool:
    """Whether the key signed the message for wfgov, and was touched if it is a security key."""
    try:
        return _verifies(key, parse(armoured), message)
    except ValueError:
        return False


def _verifies(key: PublicKey, signature: Signature, message: bytes) -> bool:
    if (signature.key, signature.namespace) != (key.blob, NAMESPACE.encode()):
        return False
    if signature.hash_name not in (b"sha256", b"sha512") or signature.lacks_touch:
        return False
    digest = hashlib.new(signature.hash_name.decode(), message).digest()
    signed = _MAGIC + wire.pack(
        signature.namespace, signature.reserved, signature.hash_name, digest
    )
    (kind, value), rest = wire.take(signature.value, 2)
    if len(rest) != (_FLAGS_AND_COUNTER if key.is_security_key else 0):
        return False
    if key.algorithm == "rsa":
        return kind in _RSA_BITS and key.verifies_raw(value, signed, _RSA_BITS[kind])
    if key.application is not None:
        signed = hashlib.sha256(key.application).digest() + rest + hashlib.sha256(signed).digest()
    return kind == key.kind.encode() and key.verifies_raw(as_plain(key, value), signed)
