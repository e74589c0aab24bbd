"""Private keys: finding the one that a person already has, making one, and signing with it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from platformdirs import user_config_path

from wfgov.attest import agent
from wfgov.attest.bundles import key_bundle, signed_bytes
from wfgov.attest.keys import PublicKey, UnusableKeyError, parse_public_key, public_key
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, write_atomically
from wfgov.support.home import in_home, no_home
from wfgov.tree.git import Git

AskPassphrase = Callable[[Path], str]
_KEY_START = re.compile(r"[ \t]AAAA|-----BEGIN PUBLIC")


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


def _in_agent(public: PublicKey) -> SigningKey | None:
    if public in agent.held_keys():
        return SigningKey(public, "ssh-agent", partial(agent.sign, public))
    return None


def _load(path: Path, data: bytes, passphrase: str | None) -> Any:
    """The private key in OpenSSH or PEM data. Raises TypeError if it needs a passphrase."""
    is_ssh = b"OPENSSH PRIVATE KEY" in data
    load = serialization.load_ssh_private_key if is_ssh else serialization.load_pem_private_key
    try:
        return load(data, None if passphrase is None else passphrase.encode())
    except (ValueError, UnsupportedAlgorithm):
        why = (
            "the passphrase is wrong"
            if passphrase
            else "it is no OpenSSH or PEM key that wfgov can use"
        )
        raise UnusableKeyError(why) from None


def _sign(private: Any, message: bytes) -> bytes:
    if isinstance(private, ec.EllipticCurvePrivateKey):
        return private.sign(message, ec.ECDSA(SHA256()))
    if isinstance(private, rsa.RSAPrivateKey):
        return private.sign(message, padding.PKCS1v15(), SHA256())
    return bytes(private.sign(message))


def _why(error: Exception) -> object:
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8; save it as UTF-8"
    return error.strerror if isinstance(error, OSError) else error


def _unusable(path: Path, error: Exception) -> WfgovError:
    return WfgovError(
        f"cannot use the key {path}: {_why(error)}", "Give an Ed25519, P-256 or RSA key with --key."
    )


def load_key(path: Path, ask: AskPassphrase) -> SigningKey:
    """The signing key for a private key's file, or a public one whose private half is at hand."""
    try:
        data = path.read_bytes()
        if b"PRIVATE KEY" not in data:
            held = _in_agent(parse_public_key(data.decode("utf-8-sig")))
            if held is None and not (path.suffix == ".pub" and path.with_suffix("").exists()):
                raise UnusableKeyError(
                    "it is a public key, and ssh-agent does not hold its private half"
                )
            return held or load_key(path.with_suffix(""), ask)
        with suppress(TypeError):
            private = _load(path, data, None)
            return SigningKey(public_key(private.public_key()), str(path), partial(_sign, private))

        @cache
        def unlocked() -> Any:
            try:
                return _load(path, data, ask(path))
            except (UnusableKeyError, TypeError) as error:
                raise _unusable(path, error) from None

        beside = Path(f"{path}.pub")
        public = (
            parse_public_key(beside.read_text("utf-8-sig"))
            if beside.exists()
            else public_key(unlocked().public_key())
        )
        return _in_agent(public) or SigningKey(
            public, str(path), lambda text: _sign(unlocked(), text)
        )
    except (OSError, ValueError) as error:
        raise _unusable(path, error) from None


def read_public_key(given: str) -> PublicKey:
    """A public key, from its own text or from a file that holds it."""
    try:
        is_text = " " in given.strip() and not os.path.exists(given)
        text = given if is_text else Path(given).read_text("utf-8-sig")
        # The library would read the first and pass over the rest.
        if len(_KEY_START.findall(text)) > 1:
            raise UnusableKeyError("there are several keys in it; give them one by one")
        return parse_public_key(text)
    except (OSError, ValueError) as error:
        # The text could be a private key, so it is not repeated.
        raise WfgovError(
            f"cannot use that public key: {_why(error)}", "Give a .pub file, or its one line."
        ) from None


def own_keys(git: Git | None, ask: AskPassphrase) -> Iterator[SigningKey]:
    """The usable keys that this person already has, likeliest first."""

    def in_files(*paths: Path) -> Iterator[SigningKey]:
        for path in filter(os.path.isfile, paths):
            with suppress(WfgovError):
                yield load_key(path, ask)

    if git and git.answer("config", "gpg.format") == "ssh":
        named = (git.answer("config", "user.signingkey") or "").removeprefix("key::")
        with suppress(UnusableKeyError):
            yield from filter(None, [_in_agent(parse_public_key(named))])
        yield from in_files(git.root / os.path.expanduser(named))
    # A user with no home may still have an agent.
    with suppress(WfgovError):
        yield from in_files(own_key_path())
    yield from filter(None, map(_in_agent, agent.held_keys()))
    with suppress(WfgovError):
        ssh = Path(in_home(".ssh"))
        yield from in_files(*(ssh / f"id_{x}" for x in ("ed25519", "ecdsa", "rsa")))
