"""Private keys: making one, loading one, and choosing how it signs.

A key makes a plain signature wherever it can, since other tools verify those. The rest make an SSH
signature, through a program.
"""

from __future__ import annotations

import base64
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from platformdirs import user_config_path

from wfgov.attest import agent, wire
from wfgov.attest.bundles import key_bundle, signed_bytes
from wfgov.attest.keys import PublicKey, UnusableKeyError, parse_public_key, public_key, sha2
from wfgov.attest.programs import Programs
from wfgov.attest.public_files import why
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, write_atomically
from wfgov.support.home import no_home
from wfgov.tree.git import Git

AskPassphrase = Callable[[Path], str]
_CERTIFICATE = "-cert-v01@openssh.com"
_KEY_STRINGS = {"ssh-ed25519": 1, "sk-ecdsa-sha2-nistp256": 3}
"""How many strings a key takes in a certificate, where that is not two."""


class SigningKey(NamedTuple):
    public: PublicKey
    origin: str
    sign: Callable[[bytes], bytes]

    def bundle(self, payload: bytes) -> bytes:
        message = signed_bytes(payload)
        signature = self.sign(message)
        if not self.public.verifies(signature, message):
            raise WfgovError(f"{self.origin} does not match its .pub file", "Remove the .pub file.")
        return key_bundle(payload, signature, self.public.id)


def own_key_path() -> Path:
    # With no home, platformdirs raises or gives a folder named `~`, depending on its version.
    with suppress(RuntimeError):
        if (folder := user_config_path("wfgov", appauthor=False)).is_absolute():
            return folder / "signing-key"
    raise no_home()


def generate(path: Path) -> bool:
    """Write a new Ed25519 key pair.

    False if there is a key already, as when another process was first.
    """
    key = ed25519.Ed25519PrivateKey.generate()
    encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
    with locked(path.parent):
        if os.path.lexists(path):
            return False
        # The private half comes last, so that a run that is cut short starts afresh.
        write_atomically(Path(f"{path}.pub"), f"{public_key(key.public_key()).openssh}\n".encode())
        write_atomically(
            path, key.private_bytes(encoding, form, serialization.NoEncryption()), 0o600
        )
    return True


def _certified(line: str) -> PublicKey:
    """The key in a line, or the one that the certificate in it is for."""
    kind, encoded, *_ = *line.split(), "", ""
    if kind.endswith(_CERTIFICATE):
        kind = kind.removesuffix(_CERTIFICATE)
        with suppress(ValueError):
            strings, _ = wire.take(base64.b64decode(encoded), 2 + _KEY_STRINGS.get(kind, 2))
            kind += "@openssh.com" if kind.startswith("sk-") else ""
            line = wire.key_line(wire.pack(kind.encode(), *strings[2:]))
    return parse_public_key(line)


def _in_agent(public: PublicKey, programs: Programs) -> SigningKey | None:
    if public.openssh not in agent.key_lines():
        return None
    if public.is_security_key:
        return SigningKey(public, "ssh-agent", partial(programs.sign, public, public.openssh))
    return SigningKey(public, "ssh-agent", partial(agent.sign, public))


def held_key(line: str, programs: Programs) -> SigningKey:
    """The signing key for a public key or a certificate, whose private half a program holds."""
    public = _certified(line)
    if found := _in_agent(public, programs):
        return found
    words = " ".join(line.split()[:2])
    spelt = words if _CERTIFICATE in words else public.openssh
    # There is no asking these what they hold, short of signing.
    if spelt in agent.key_lines() or programs.own_signer or not agent.has_sockets():
        origin = programs.own_signer or "ssh-agent"
        return SigningKey(public, origin, partial(programs.sign, public, spelt))
    raise UnusableKeyError(
        agent.fault() or "it is a public key, and ssh-agent does not hold its private half"
    )


def _load(data: bytes, passphrase: str | None) -> Any:
    """The private key in OpenSSH or PEM data. Raises TypeError if it needs a passphrase."""
    is_ssh = b"OPENSSH PRIVATE KEY" in data
    load = serialization.load_ssh_private_key if is_ssh else serialization.load_pem_private_key
    try:
        return load(data, None if passphrase is None else passphrase.encode())
    except (ValueError, UnsupportedAlgorithm):
        reason = (
            "the passphrase is wrong"
            if passphrase
            else "it is no OpenSSH or PEM key that wfgov can use"
        )
        raise UnusableKeyError(reason) from None


def _sign(private: Any, message: bytes) -> bytes:
    digest = sha2(public_key(private.public_key()).hash_bits)
    if isinstance(private, ec.EllipticCurvePrivateKey):
        return private.sign(message, ec.ECDSA(digest))
    if isinstance(private, rsa.RSAPrivateKey):
        return private.sign(message, padding.PKCS1v15(), digest)
    return bytes(private.sign(message))


def _unusable(path: Path, error: Exception) -> WfgovError:
    return WfgovError(
        f"cannot use the key {path}: {why(error)}", "Give an Ed25519, ECDSA or RSA key with --key."
    )


def load_key(path: Path, ask: AskPassphrase, git: Git | None = None) -> SigningKey:
    """The signing key for a private key's file, or a public one whose private half is at hand."""
    programs = Programs(git)
    try:
        data = path.read_bytes()
        if b"PRIVATE KEY" in data:
            return _private_key(path, data, ask, programs)
        line = data.decode("utf-8-sig")
        private = path.with_name(path.name.removesuffix(".pub").removesuffix("-cert"))
        if path.suffix == ".pub" and private.exists():
            return _in_agent(_certified(line), programs) or load_key(private, ask, git)
        return held_key(line, programs)
    except (OSError, ValueError) as error:
        raise _unusable(path, error) from None


def _public_half(data: bytes) -> PublicKey | None:
    """OpenSSH's own form has it in the clear, whatever the cipher. None for other forms."""
    try:
        content = wire.unarmoured(data, b"OPENSSH PRIVATE KEY").removeprefix(b"openssh-key-v1\0")
        _cipher_and_kdf, rest = wire.take(content, 3)
        (blob,), _ = wire.take(rest[4:], 1)
        line = wire.key_line(blob)
    except ValueError:
        return None
    return parse_public_key(line)


def _private_key(path: Path, data: bytes, ask: AskPassphrase, programs: Programs) -> SigningKey:
    public = _public_half(data)
    if public and public.is_security_key:
        by_token = SigningKey(public, str(path), partial(programs.sign, public, path))
        return _in_agent(public, programs) or by_token
    try:
        private = _load(data, None)
    except TypeError:
        return _encrypted_key(path, data, public, ask, programs)
    except UnusableKeyError:
        if public is None:
            raise
        return _in_agent(public, programs) or _foreign_key(path, public, ask, programs)
    return SigningKey(public_key(private.public_key()), str(path), partial(_sign, private))


def _encrypted_key(
    path: Path, data: bytes, public: PublicKey | None, ask: AskPassphrase, programs: Programs
) -> SigningKey:
    @cache
    def unlocked() -> Any:
        try:
            return _load(data, ask(path))
        except (UnusableKeyError, TypeError) as error:
            raise _unusable(path, error) from None

    if public is None:
        beside = Path(f"{path}.pub")
        public = (
            parse_public_key(beside.read_text("utf-8-sig"))
            if beside.exists()
            else public_key(unlocked().public_key())
        )
    if not agent.has_sockets() and public.openssh in (
        " ".join(x.split()[:2]) for x in programs.agent_key_lines()
    ):
        return held_key(public.openssh, programs)
    return _in_agent(public, programs) or SigningKey(
        public, str(path), lambda message: _sign(unlocked(), message)
    )


def _foreign_key(
    path: Path, public: PublicKey, ask: AskPassphrase, programs: Programs
) -> SigningKey:
    """A key in a cipher that only ssh-keygen reads. On Windows that asks for the passphrase."""
    passphrase = cache(lambda: None if sys.platform == "win32" else ask(path))
    return SigningKey(
        public, str(path), lambda text: programs.sign(public, path, text, passphrase())
    )
