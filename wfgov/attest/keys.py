"""Public keys: Ed25519, ECDSA and RSA, and the security keys of the first two kinds.

A passing hook holds keys and uses none. `cryptography` takes 10 to 20 ms to import, so each
function imports the part that it needs, and so it does with the readers of SSH's forms.
"""

import base64
import hashlib
from typing import Any, Literal, NamedTuple, assert_never

Algorithm = Literal["ed25519", "ecdsa", "rsa"]
_MIN_RSA_BITS = 2048
_CURVE_HASH_BITS = {"secp256r1": 256, "secp384r1": 384, "secp521r1": 512}
_SECURITY_KINDS = {
    "sk-ssh-ed25519@openssh.com": ("ssh-ed25519", 1),
    "sk-ecdsa-sha2-nistp256@openssh.com": ("ecdsa-sha2-nistp256", 2),
}
"""For each: the plain kind, and how many strings that one's key takes."""
_OTHER_KIND = f"only Ed25519, ECDSA and RSA keys of {_MIN_RSA_BITS} bits or more work"


class UnusableKeyError(ValueError):
    pass


class PublicKey(NamedTuple):
    id: str
    """The hint in a bundle: `pair`, or for a security key the same digest of its SSH form."""
    pair: str
    """Base64 of the SHA-256 of its DER form. Keys that share it have the same private half."""
    openssh: str
    algorithm: Algorithm
    material: bytes
    """Ed25519's or ECDSA's point, or RSA's modulus."""
    exponent: int = 0
    hash_bits: int = 256
    """The size of the SHA-2 in a plain signature by ECDSA or RSA."""
    application: bytes | None = None
    """What a security key was made for, usually `ssh:`. It is part of all that the key signs."""

    @property
    def kind(self) -> str:
        return self.openssh.split()[0]

    @property
    def blob(self) -> bytes:
        return base64.b64decode(self.openssh.split()[1])

    @property
    def is_security_key(self) -> bool:
        return self.application is not None

    @property
    def fingerprint(self) -> str:
        """The key's SHA-256 fingerprint, as `ssh-keygen -l` prints it."""
        return "SHA256:" + _digest(self.blob).rstrip("=")

    def verifies(self, signature: bytes, message: bytes) -> bool:
        """Whether a bundle's signature holds. It is a plain one, or an SSH signature's text."""
        if signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
            from wfgov.attest import sshsig

            return sshsig.verifies(self, signature, message)
        # A plain signature could not show the touch.
        return not self.is_security_key and self.verifies_raw(signature, message)

    def verifies_raw(self, signature: bytes, data: bytes, hash_bits: int | None = None) -> bool:
        """The mathematics alone."""
        from cryptography.exceptions import InvalidSignature

        try:
            match self.algorithm:
                case "ed25519":
                    self._verify_ed25519(signature, data)
                case "ecdsa":
                    self._verify_ecdsa(signature, data)
                case "rsa":
                    self._verify_rsa(signature, data, hash_bits or self.hash_bits)
                case _:
                    assert_never(self.algorithm)
        except InvalidSignature:
            return False
        return True

    def _verify_ed25519(self, signature: bytes, data: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        Ed25519PublicKey.from_public_bytes(self.material).verify(signature, data)

    def _verify_ecdsa(self, signature: bytes, data: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric import ec

        curve = {256: ec.SECP256R1(), 384: ec.SECP384R1(), 512: ec.SECP521R1()}[self.hash_bits]
        point = ec.EllipticCurvePublicKey.from_encoded_point(curve, self.material)
        point.verify(signature, data, ec.ECDSA(sha2(self.hash_bits)))

    def _verify_rsa(self, signature: bytes, data: bytes, hash_bits: int) -> None:
        from cryptography.hazmat.primitives.asymmetric import padding, rsa

        key = rsa.RSAPublicNumbers(self.exponent, int.from_bytes(self.material)).public_key()
        key.verify(signature, data, padding.PKCS1v15(), sha2(hash_bits))


def sha2(bits: int) -> Any:
    from cryptography.hazmat.primitives import hashes

    return {256: hashes.SHA256(), 384: hashes.SHA384(), 512: hashes.SHA512()}[bits]


def _digest(data: bytes) -> str:
    return base64.b64encode(hashlib.sha256(data).digest()).decode()


def parse_public_key(text: str) -> PublicKey:
    """The key in an OpenSSH line or a PEM block."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    text = text.strip()
    kind = "".join(text.split()[:1])
    if "PRIVATE KEY" in text:
        raise UnusableKeyError("this is a private key; give its public half, and keep this secret")
    # Its dates and principals would seem to apply, and would not.
    if "-cert-" in kind:
        raise UnusableKeyError("certificates cannot be listed; give the key that was certified")
    if kind == "ssh-dss":
        raise UnusableKeyError(_OTHER_KIND)
    pem = text.startswith("-----")
    load = serialization.load_pem_public_key if pem else serialization.load_ssh_public_key
    try:
        # The library would take a security key for an ordinary one, whose signatures differ.
        return _security_key(text) if kind.startswith("sk-") else public_key(load(text.encode()))
    except UnusableKeyError:
        raise
    except (ValueError, KeyError, UnsupportedAlgorithm, NotImplementedError):
        raise UnusableKeyError('this is not a public key such as "ssh-ed25519 AAAA…"') from None


def _security_key(line: str) -> PublicKey:
    from wfgov.attest import wire

    kind, encoded, *_ = line.split()
    plain_kind, count = _SECURITY_KINDS[kind]
    blob = base64.b64decode(encoded, validate=True)
    inner_kind, *parts, application = wire.unpack(blob, count + 2)
    plain = parse_public_key(wire.key_line(wire.pack(plain_kind.encode(), *parts)))
    if (inner_kind, parts[-1]) != (kind.encode(), plain.material):
        raise ValueError
    return plain._replace(id=_digest(blob), openssh=wire.key_line(blob), application=application)


def public_key(key: Any) -> PublicKey:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    def described(algorithm: Algorithm, material: bytes) -> PublicKey:
        pair = _digest(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
        line = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        return PublicKey(pair, pair, line, algorithm, material)

    if isinstance(key, ed25519.Ed25519PublicKey):
        return described("ed25519", key.public_bytes_raw())
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVE_HASH_BITS:
        point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return described("ecdsa", point)._replace(hash_bits=_CURVE_HASH_BITS[key.curve.name])
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= _MIN_RSA_BITS:
        numbers = key.public_numbers()
        return described("rsa", numbers.n.to_bytes((key.key_size + 7) // 8))._replace(
            exponent=numbers.e
        )
    raise UnusableKeyError(_OTHER_KIND)
