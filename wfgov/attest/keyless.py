"""Keyless signatures, through sigstore-python. It is slow to import, so import this late."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sigstore import dsse, oidc
from sigstore.errors import VerificationError
from sigstore.models import Bundle, ClientTrustConfig, TrustedRoot
from sigstore.sign import SigningContext
from sigstore.verify import Verifier, policy

from wfgov.attest.bundles import PAYLOAD_TYPE
from wfgov.support import screen
from wfgov.support.errors import WfgovError

logging.getLogger("sigstore").addHandler(logging.NullHandler())


@contextmanager
def _explained(doing: str, next_step: str) -> Iterator[None]:
    """Turn any error into a WfgovError with a next step.

    The client lets errors of its own, pydantic, requests, TUF and OpenSSL through.
    """
    try:
        yield
    except WfgovError:
        raise
    except Exception as error:
        why = str(error.__cause__ or error).partition("\n")[0] or type(error).__name__
        raise WfgovError(f"cannot {doing}: {why}", next_step) from None


@cache
def verifier(trusted_root: bytes) -> Verifier:
    with (
        _explained("read the Sigstore trust root", "Pin it again: wfgov policy trust-root"),
        tempfile.TemporaryDirectory() as folder,
    ):
        path = Path(folder, "trusted_root.json")
        path.write_bytes(trusted_root)
        return Verifier(trusted_root=TrustedRoot.from_file(str(path)))


class _OneOf:
    """A Sigstore policy that accepts any one of these identities, and remembers which."""

    def __init__(self, identities: list[tuple[str, str]]) -> None:
        self.identities = identities
        self.found: tuple[str, str] | None = None

    def verify(self, cert: object) -> None:
        for issuer, subject in self.identities:
            try:
                policy.Identity(identity=subject, issuer=issuer).verify(cert)  # type: ignore[arg-type]
            except VerificationError:
                continue
            self.found = issuer, subject
            return
        raise VerificationError("not a signer")


def identify(
    content: bytes, payload: bytes, trusted_root: bytes, identities: list[tuple[str, str]]
) -> tuple[str, str] | None:
    """Which issuer and subject signed this payload, if one of these did. Opens no socket."""
    checker, wanted = verifier(trusted_root), _OneOf(identities)
    try:
        signed = checker.verify_dsse(Bundle.from_json(content), wanted)
    except Exception:  # Whatever is wrong with a bundle, it does not count.
        return None
    return wanted.found if signed == (PAYLOAD_TYPE, payload) else None


def public_trusted_root(offline: bool) -> bytes:
    with _explained(
        "get Sigstore's public trust root", "Retry, or add --offline for the client's copy."
    ):
        root = ClientTrustConfig.production(offline=offline).trusted_root
        return root._inner.to_json().encode()


class Keyless:
    """One identity, ready to sign. With no configuration, the public instance is used."""

    def __init__(self, trust_config: Path | None, token: str | None, interactive: bool) -> None:
        with _explained("load Sigstore's configuration", "Check --trust-config and the network."):
            if trust_config:
                self._config = ClientTrustConfig.from_json(trust_config.read_text("utf-8-sig"))
            else:
                self._config = ClientTrustConfig.production()
        advice = "In CI, allow the job an OIDC token, or set SIGSTORE_ID_TOKEN."
        with _explained("get an identity token", advice):
            if token is None and not interactive:
                token = oidc.detect_credential()
                if token is None:
                    raise WfgovError("there is no identity to sign with", advice)
            if token:
                self._token = oidc.IdentityToken(token)
            else:
                issuer = oidc.Issuer(self._config.signing_config.get_oidc_url())
                with screen.lent():
                    self._token = issuer.identity_token()

    @property
    def claimed(self) -> str:
        return f"{self._token.identity} ({self._token.federated_issuer})"

    @contextmanager
    def signer(self) -> Iterator[Callable[[bytes], bytes]]:
        """Give a function that signs a payload. One certificate serves every statement."""
        with (
            _explained("sign with Sigstore", "Check that its services can be reached, and retry."),
            SigningContext.from_trust_config(self._config).signer(self._token) as signer,
        ):
            yield (
                lambda payload: signer.sign_dsse(dsse.Statement(payload)).to_json().encode() + b"\n"
            )
