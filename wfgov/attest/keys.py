"""Public keys: Ed25519, P-256 and RSA.

A passing hook holds keys and uses none. `cryptography` takes 10 to 20 ms to import, so each
function imports the part that it needs.
"""

import base64
import hashlib
from typing import Any, Literal, NamedTuple, assert_never

Algorithm = Literal["ed25519", "p256", "rsa"]
_MIN_RSA_BITS = 2048


class UnusableKeyError(ValueError):
    pass


class PublicKey(NamedTuple):
    id: str
    """Base64 of the SHA-256 of its DER form: the hint in a bundle, however the key is spelt."""
    openssh: str
    algorithm: Algorithm
    material: bytes
    exponent: int = 0

    @property
    def blob(self) -> bytes:
        return base64.b64decode(self.openssh.split()[1])

    @property
    def fingerprint(self) -> str:
        """The key's SHA-256 fingerprint, as `ssh-keygen -l` prints it."""
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.blob).digest()).decode().rstrip("=")

    def verifies(self, signature: bytes, message: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature

        try:
            match self.algorithm:
                case "ed25519":
                    self._verify_ed25519(signature, message)
                case "p256":
                    self._verify_p256(signature, message)
                case "rsa":
                    self._verify_rsa(signature, message)
                case _:
                    assert_never(self.algorithm)
        except InvalidSignature:
            return False
        return True

    def _verify_ed25519(self, signature: bytes, message: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        Ed25519PublicKey.from_public_bytes(self.material).verify(signature, message)

    def _verify_p256(self, signature: bytes, message: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.hashes import SHA256

        point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), self.material)
        point.verify(signature, message, ec.ECDSA(SHA256()))

    def _verify_rsa(self, signature: bytes, message: bytes) -> None:
        from cryptography.hazmat.primitives.asymmetric import padding, rsa
        from cryptography.hazmat.primitives.hashes import SHA256

        key = rsa.RSAPublicNumbers(self.exponent, int.from_bytes(self.material)).public_key()
        key.verify(signature, message, padding.PKCS1v15(), SHA256())


def parse_public_key(text: str) -> PublicKey:
    """The key in an OpenSSH line or a PEM block."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    text = text.strip()
    if "PRIVATE KEY" in text:
        raise UnusableKeyError("this is a private key; give its public half, and keep this secret")
    # The library would take a security key for an ordinary one, whose signatures differ.
    if text.startswith("sk-") or "-cert-" in text.partition(" ")[0]:
        raise UnusableKeyError("security keys and certificates cannot sign DSSE; use a plain key")
    pem = text.startswith("-----")
    load = serialization.load_pem_public_key if pem else serialization.load_ssh_public_key
    try:
        return public_key(load(text.encode()))
    except UnusableKeyError:
        raise
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        raise UnusableKeyError('this is not a public key such as "ssh-ed25519 AAAA…"') from None


def public_key(key: Any) -> PublicKey:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    def described(algorithm: Algorithm, material: bytes) -> PublicKey:
        der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        line = key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        return PublicKey(
            base64.b64encode(hashlib.sha256(der).digest()).decode(), line, algorithm, material
        )

    if isinstance(key, ed25519.Ed25519PublicKey):
        return described("ed25519", key.public_bytes_raw())
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return described("p256", key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= _MIN_RSA_BITS:
        numbers = key.public_numbers()
        return described("rsa", numbers.n.to_bytes((key.key_size + 7) // 8))._replace(
            exponent=numbers.e
        )
    raise UnusableKeyError(f"only Ed25519, P-256 and RSA keys of {_MIN_RSA_BITS} bits or more work")
