"""Reading public and private keys, and what is said of those that cannot be used."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from wfgov.attest import agent
from wfgov.attest.bundles import read_bundle, signed_bytes
from wfgov.attest.keys import public_key
from wfgov.attest.own_keys import own_keys
from wfgov.attest.public_files import read_public_key
from wfgov.attest.signing import generate, load_key
from wfgov.attest.wire import pack
from wfgov.support.errors import WfgovError

KINDS = {
    "ed25519": ed25519.Ed25519PrivateKey.generate,
    "p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "p384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "p521": lambda: ec.generate_private_key(ec.SECP521R1()),
    "rsa": lambda: rsa.generate_private_key(65537, 2048),
}
STATEMENT = b'{"predicateType": "kind", "predicate": {}}'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Nobody's own keys or agent are in reach."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("SSH_AUTH_SOCK", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)


def saved(path, kind="ed25519", passphrase=None):
    """Writes a new private key, and gives its public half."""
    private = KINDS[kind]()
    lock = (
        serialization.BestAvailableEncryption(passphrase.encode())
        if passphrase
        else serialization.NoEncryption()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, lock))
    return public_key(private.public_key())


def never_asked(path):
    raise AssertionError(f"asked for the passphrase of {path}")


def refusal(function, *args):
    with pytest.raises(WfgovError) as caught:
        function(*args)
    return caught.value.message


@pytest.mark.parametrize("kind", KINDS)
def test_a_signature_holds_for_its_statement_and_key_alone(tmp_path, kind):
    public, other = saved(tmp_path / "key", kind), saved(tmp_path / "other", kind)
    bundle = read_bundle("", load_key(tmp_path / "key", never_asked).bundle(STATEMENT))
    message = signed_bytes(bundle.payload)
    assert (bundle.hint, public.verifies(bundle.signature, message)) == (public.id, True)
    assert not public.verifies(bundle.signature, message + b" ")
    assert not other.verifies(bundle.signature, message)


def test_a_public_file_leads_to_the_private_key_beside_it(tmp_path):
    public = saved(tmp_path / "key")
    (tmp_path / "key.pub").write_text(public.openssh)
    assert load_key(tmp_path / "key.pub", never_asked).origin == str(tmp_path / "key")
    (tmp_path / "key").unlink()
    assert "does not hold its private half" in refusal(load_key, tmp_path / "key.pub", never_asked)


def test_a_passphrase_is_asked_for_once_and_only_to_sign(tmp_path):
    public, asked = saved(tmp_path / "key", passphrase="secret"), []
    (tmp_path / "key.pub").write_text(public.openssh)
    key = load_key(tmp_path / "key", lambda path: asked.append(path) or "secret")
    assert (key.public, asked) == (public, [])
    assert key.bundle(STATEMENT) == key.bundle(STATEMENT)
    assert asked == [tmp_path / "key"]


def test_a_wrong_passphrase(tmp_path):
    saved(tmp_path / "key", passphrase="secret")
    assert "the passphrase is wrong" in refusal(load_key, tmp_path / "key", lambda _: "guess")


def test_a_public_file_of_another_key_signs_nothing(tmp_path):
    saved(tmp_path / "key", passphrase="secret")
    (tmp_path / "key.pub").write_text(saved(tmp_path / "other").openssh)
    key = load_key(tmp_path / "key", lambda _: "secret")
    assert "does not match its .pub file" in refusal(key.bundle, STATEMENT)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----", "no OpenSSH or PEM key"),
        ("ssh-ed25519 AAAA".encode("utf-16"), "save it as UTF-8"),
        (b"ssh-ed25519 AAAA", "not a public key"),
        (None, "No such file"),
    ],
)
def test_a_file_that_is_no_key(tmp_path, content, words):
    if content:
        (tmp_path / "key").write_bytes(content)
    assert words in refusal(load_key, tmp_path / "key", never_asked)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-----BEGIN PRIVATE KEY----- hush", "keep this secret"),
        ("sk-ssh-ed25519@openssh.com AAAAhush", "not a public key"),
        ("ssh-ed25519-cert-v01@openssh.com AAAAhush", "certificates"),
        ("ssh-ed25519 AAAAhush ssh-ed25519 AAAAhush", "several keys"),
    ],
)
def test_what_is_given_as_a_public_key_is_refused_and_not_repeated(text, words):
    message = refusal(read_public_key, text)
    assert (words in message, "hush" in message) == (True, False)


@pytest.mark.parametrize(
    "private",
    [
        lambda: ec.generate_private_key(ec.SECP256K1()),
        lambda: rsa.generate_private_key(65537, 1024),
    ],
    ids=["secp256k1", "short RSA"],
)
def test_other_kinds_of_key_are_refused(private):
    form = Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    line = private().public_key().public_bytes(*form).decode()
    assert "only Ed25519, ECDSA and RSA keys of 2048 bits" in refusal(read_public_key, line)


def test_a_new_key_replaces_none(tmp_path):
    path = tmp_path / "key"
    assert generate(path)
    first = load_key(path, never_asked).public
    assert not generate(path)
    assert load_key(path, never_asked).public == read_public_key(f"{path}.pub") == first


def test_a_key_that_cannot_be_used_hides_no_other(tmp_path):
    public = saved(tmp_path / ".ssh/id_ecdsa", "p256")
    (tmp_path / ".ssh/id_ed25519").write_text("PRIVATE KEY")
    reasons = []
    assert [x.public for x in own_keys(None, never_asked, reasons.append)] == [public]
    assert ["id_ed25519" in x for x in reasons] == [True]


def test_an_agent_that_is_gone_holds_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "gone"))
    assert agent.key_lines() == []
    (tmp_path / "key.pub").write_text(saved(tmp_path / "other").openssh)
    assert "no ssh-agent answers" in refusal(load_key, tmp_path / "key.pub", never_asked)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"\5", "ssh-agent did not sign"),
        (b"\16", "no valid signature"),
        (b"\16" + pack(b""), "no valid signature"),
        (b"\16" + pack(pack(b"ssh-ed25519", b"")), "no valid signature"),
        (b"\16" + pack(pack(b"ssh-rsa", bytes(256))), "only with SHA-1"),
    ],
    ids=["refusal", "nothing", "no parts", "empty", "SHA-1"],
)
def test_an_agent_that_does_not_sign(tmp_path, monkeypatch, reply, words):
    def refuse():
        with listener.accept()[0] as connection:
            connection.recv(1 << 16)
            connection.sendall(pack(reply))

    # A socket's path must be short.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    public = saved(tmp_path / "key")
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind("agent")
        listener.listen()
        listener.settimeout(60)
        answered = pool.submit(refuse)
        assert words in refusal(agent.sign, public, b"message")
        answered.result()
