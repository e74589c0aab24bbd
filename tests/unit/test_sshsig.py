"""Stored SSH signatures, whole and damaged."""

import tomllib

import pytest

from tests.support.scenario import FIXTURES, POLICY
from wfgov.attest import sshsig, wire
from wfgov.attest.bundles import FOLDER, read_bundle, signed_bytes
from wfgov.attest.keys import parse_public_key
from wfgov.policy.model import under
from wfgov.policy.parse import parse_policy

STORED = FIXTURES / "formats/sshsig-v1"


def test_a_key_is_one_signer_across_two_policies_however_it_is_spelt():
    text = (STORED / POLICY).read_text()
    key = parse_public_key(tomllib.loads(text)["signers"]["ana"]["keys"][0])
    plain = wire.key_line(wire.pack(b"ssh-ed25519", key.material))
    organisation = parse_policy(f"project_signers = true\n{text}".encode(), None, ())
    own = parse_policy(f'version = 1\n[signers.twin]\nkeys = ["{plain}"]'.encode(), None, ())
    assert {x.signer for x in under(organisation, own)[0].credentials} == {"ana", "bo", "chen"}


@pytest.mark.parametrize("name", ["ana", "bo", "chen"])
def test_any_damage_to_a_signature_voids_it(name):
    key = parse_public_key(tomllib.loads((STORED / POLICY).read_text())["signers"][name]["keys"][0])
    bundle = read_bundle("", next((STORED / FOLDER).glob(f"*-{name}-*")).read_bytes())
    message, whole = signed_bytes(bundle.payload), sshsig.parse(bundle.signature)
    assert key.verifies(bundle.signature.replace(b"\n", b"\r\n"), message)
    assert not key.verifies(bundle.signature, message + b" ")
    assert not key.verifies(bundle.signature[:-9], message)
    assert not key.verifies(bundle.signature.replace(b"U1NIU0lHAAAAAQ", b"U1NIU0lHAAAAAg"), message)
    assert not key.verifies(wire.take(whole.value, 2)[0][1], message)
    for field, value in whole._asdict().items():
        damaged = [value + b"\1", *(value[:at] for at in range(len(value)))]
        damaged += (value[:at] + bytes([x ^ 1]) + value[at + 1 :] for at, x in enumerate(value))
        for each in damaged:
            assert not key.verifies(whole._replace(**{field: each}).armoured(), message), field
