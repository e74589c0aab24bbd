"""Every key that git can sign with, held against the real ssh-keygen."""

import base64
import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.scenario import FIXTURES, POLICY, peer, step
from tests.support.ssh import running_agent, software_token, ssh_key
from wfgov.attest import wire
from wfgov.attest.bundles import FOLDER, key_bundle, read_bundle, signed_bytes
from wfgov.attest.keys import parse_public_key

SECURITY_KEYS = ["ed25519-sk", "ecdsa-sk"]
PATH = ".grok/workflows/review.rhai"


def line_of(key):
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


def only_bundle(repo):
    (file,) = repo.attestations()
    return read_bundle("", file.read_bytes())


def openssh_accepts(repo, key, namespace="wfgov"):
    bundle, signature, allowed = only_bundle(repo), repo.home / "sig", repo.home / "allowed"
    signature.write_bytes(bundle.signature)
    allowed.write_text(f"ana {line_of(key)}\n")
    verify = "-Y", "verify", "-n", namespace, "-I", "ana", "-f", allowed, "-s", signature
    message = signed_bytes(bundle.payload).decode()
    return repo.run(peer("ssh-keygen"), *verify, text=message).code == 0


def signed_again(repo, key, *options):
    """Replace the only attestation's signature with one that ssh-keygen makes."""
    payload = only_bundle(repo).payload
    sign = peer("ssh-keygen"), "-Y", "sign", "-f", key, *options
    made = repo.run(*sign, text=signed_bytes(payload).decode())
    assert made.code == 0, made
    hint = parse_public_key(line_of(key)).id
    repo.attestations()[0].write_bytes(key_bundle(payload, made.out.encode(), hint))


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def vault(repo, key, path=None):
    """A program that signs with a key of its own, as a password manager's does."""
    body = f'touch {repo.home}/ran; exec {peer("ssh-keygen")} -Y sign -n "$4" -f {key} "$7"'
    return program(path or repo.home / "vault", body)


def configure(repo, settings):
    for name, value in {"gpg.format": "ssh", **settings}.items():
        repo.git("config", name, value)


@pytest.fixture(autouse=True)
def workflow(repo):
    repo.workflow(step())


@pytest.mark.parametrize("where", ["file", "agent"])
@pytest.mark.parametrize("kind", SECURITY_KEYS)
def test_a_security_key_signs(repo, tmp_path_factory, kind, where):
    key = ssh_key(repo, kind, name=".ssh/id_" + kind.replace("-", "_"))
    with running_agent(repo, tmp_path_factory.mktemp("a"), "-P", software_token()) as add:
        if where == "agent":
            assert add(key).code == 0
            key.unlink()
        assert "Touch your security key." in repo.ok("init", "--yes").err
    assert line_of(key) in repo.read(POLICY)
    assert (openssh_accepts(repo, key), openssh_accepts(repo, key, "git")) == (True, False)
    ran = repo.home / "ran"
    configure(repo, {"gpg.ssh.program": program(repo.home / "ssh-keygen", f"touch {ran}")})
    repo.ok("verify", PATH, env={"PATH": f"{repo.home}:{repo.env['PATH']}"})
    assert (repo.errors(), ran.exists()) == ([], False)


def test_the_touches_are_announced_and_the_key_can_be_revoked(repo):
    key = ssh_key(repo, "ed25519-sk")
    repo.workflow(step(), "other")
    started = repo.ok("init", "--yes", "--key", key, "--recovery-key", repo.key("spare"))
    assert "Touch your security key 2 times" in started.err
    repo.commit()
    repo.revoke(line_of(key), "spare")
    assert repo.wfgov("verify", PATH).code == 1


@pytest.mark.parametrize("kind", SECURITY_KEYS)
def test_a_signature_without_a_touch_does_not_count(repo, kind):
    key = ssh_key(repo, f"{kind} -O no-touch-required")
    repo.policy(f'[signers.chen]\nkeys = ["{line_of(key)}"]')
    refused = repo.wfgov("sign", "review", "--key", key, "--yes")
    assert (refused.code, "without a touch" in refused.err, repo.attestations()) == (2, True, [])
    repo.sign()
    signed_again(repo, key, "-n", "wfgov")
    assert openssh_accepts(repo, key)
    assert repo.wfgov("verify", PATH).code == 1
    repo.git("add", ".wfgov/policy.toml")
    repo.git("commit", "-qm", "Add the policy")
    assert "its security key was not touched" in repo.wfgov("check").out


@pytest.mark.parametrize(
    "kind", ["ed25519", "ecdsa", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048", *SECURITY_KEYS]
)
def test_what_openssh_signs_counts_only_in_our_namespace(repo, kind):
    key = ssh_key(repo, kind)
    repo.ok("init", "--yes", "--key", key)
    for namespace, code in (("wfgov", 0), ("git", 1)):
        signed_again(repo, key, "-n", namespace)
        assert repo.wfgov("verify", PATH).code == code


@pytest.mark.parametrize("other", ["chen", "dee"])
def test_a_security_key_and_its_plain_spelling_are_not_two_keys(repo, other):
    public = parse_public_key(line_of(ssh_key(repo, "ed25519-sk")))
    plain = wire.key_line(wire.pack(b"ssh-ed25519", public.material))
    assert parse_public_key(plain).id != public.id
    repo.policy(f'[signers.chen]\nkeys = ["{public.openssh}"]')
    assert "already listed for chen" in repo.wfgov("policy", "add-signer", other, plain).err
    repo.append(POLICY, f'[signers.dee]\nkeys = ["{plain}"]\n')
    assert "invalid-policy" in repo.errors()


@pytest.mark.parametrize("how", ["literal", "key::", "file", "command"])
def test_a_key_that_only_gits_program_holds(repo, how):
    key = ssh_key(repo)
    shutil.copy(f"{key}.pub", repo.home / "alone.pub")
    named = {
        "literal": {"user.signingkey": line_of(key)},
        "key::": {"user.signingkey": f"key::{line_of(key)}"},
        "file": {"user.signingkey": "~/alone.pub"},
        "command": {"gpg.ssh.defaultKeyCommand": f"echo 'key::{line_of(key)}'"},
    }
    configure(repo, {"gpg.ssh.program": vault(repo, key), **named[how]})
    repo.ok("init", "--yes")
    assert (openssh_accepts(repo, key), repo.errors()) == (True, [])


def test_the_key_command_chooses_among_the_agents_keys(repo, tmp_path_factory):
    first, second = ssh_key(repo, name="first"), ssh_key(repo, name="second")
    configure(repo, {"gpg.ssh.defaultKeyCommand": "sh -c 'ssh-add -L | tail -1'"})
    with running_agent(repo, tmp_path_factory.mktemp("a")) as add:
        assert add(first).code == add(second).code == 0
        repo.ok("init", "--yes")
    assert line_of(second) in repo.read(POLICY)


@pytest.mark.parametrize("where", ["file", "agent"])
@pytest.mark.parametrize("kind", ["ed25519", "ecdsa-sk"])
def test_a_certificate_signs_as_its_key(repo, tmp_path_factory, kind, where):
    key, authority = ssh_key(repo, kind), ssh_key(repo, name="authority")
    assert repo.run(peer("ssh-keygen"), "-s", authority, "-I", "ana", f"{key}.pub").code == 0
    configure(repo, {"user.signingkey": f"{key}-cert.pub"})
    with running_agent(repo, tmp_path_factory.mktemp("a"), "-P", software_token()) as add:
        if where == "agent":
            add(key)
            key.unlink()
            assert repo.run(peer("ssh-add"), "-k", "-d", f"{key}.pub").code == 0
        repo.ok("init", "--yes")
    assert line_of(key) in repo.read(POLICY)
    repo.ok("verify", PATH)


def test_an_agent_without_sockets_as_on_windows(repo, tmp_path_factory):
    key = ssh_key(repo)
    main = "import socket; del socket.AF_UNIX; from wfgov.__main__ import main; main()"
    with running_agent(repo, tmp_path_factory.mktemp("a")) as add:
        add(key)
        assert repo.run(sys.executable, "-c", main, "init", "--yes").code == 0
    assert openssh_accepts(repo, key)


@pytest.mark.parametrize("cipher", ["chacha20-poly1305@openssh.com", "aes128-ctr"])
def test_a_cipher_that_only_openssh_reads(repo, tmp_path_factory, cipher):
    key = ssh_key(repo, f"ed25519 -a 1 -Z {cipher}", "open sesame")
    repo.ok("init", "--key", key)
    sign = "sign", "review", "--key", key, "--yes"
    assert "needs a passphrase" in repo.wfgov(*sign).err
    assert "passphrase" in repo.wfgov(*sign, env={"WFGOV_KEY_PASSPHRASE": "no"}).err
    repo.ok(*sign, env={"WFGOV_KEY_PASSPHRASE": "open sesame"})
    assert openssh_accepts(repo, key)
    repo.attestations()[0].unlink()
    askpass = program(repo.home / "askpass", "echo open sesame")
    repo.env |= {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
    with running_agent(repo, tmp_path_factory.mktemp("a")) as add:
        add(key)
        repo.ok(*sign)
    assert repo.errors() == []


def test_init_says_why_it_does_not_take_gits_key(repo):
    configure(repo, {"user.signingkey": ssh_key(repo, "rsa -b 1024")})
    result = repo.ok("init", "--yes")
    assert ("2048 bits or more" in result.err, "Made a new key" in result.out) == (True, True)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("echo locked >&2; exit 1", "failed: locked"),
        ("true", "gave no SSH signature"),
        ('ssh-keygen -Y sign -n git -f "$HOME/key" "$7"', "in the namespace wfgov"),
    ],
)
def test_a_program_that_does_not_sign(repo, body, words):
    signer = program(repo.home / "vault", body)
    configure(repo, {"gpg.ssh.program": signer, "user.signingkey": line_of(ssh_key(repo))})
    result = repo.wfgov("init", "--yes")
    assert (result.code, words in result.err, repo.attestations()) == (2, True, [])


@pytest.mark.parametrize(
    "how", ["included", "relative", "absolute", "link", "PATH", "command", "argument"]
)
def test_no_program_of_the_repository_is_run(repo, how):
    key = ssh_key(repo)
    inside, outside = vault(repo, key, repo.root / "vault"), vault(repo, key)
    repo.write("settings", f'[gpg "ssh"]\nprogram = {outside}\n')
    (repo.home / "link").symlink_to(inside)
    repo.env["PATH"] = f".:{repo.root}:{repo.env['PATH']}"
    own = {"user.signingkey": line_of(key)}
    settings = {
        "included": {"include.path": "../settings", **own},
        "relative": {"gpg.ssh.program": "./vault", **own},
        "absolute": {"gpg.ssh.program": inside, **own},
        "link": {"gpg.ssh.program": "~/link", **own},
        "PATH": {"gpg.ssh.program": "vault", **own},
        "command": {"gpg.ssh.defaultKeyCommand": "sh vault"},
        "argument": {"gpg.ssh.defaultKeyCommand": f"sh {inside}"},
    }
    configure(repo, settings[how])
    said = repo.wfgov("init", "--yes").err
    assert {"PATH": "not installed", "command": "sh failed"}.get(how, "could edit") in said
    assert not (repo.home / "ran").exists()


def test_a_bare_repository_among_the_files_names_no_program(repo):
    key = ssh_key(repo)
    repo.git("init", "--quiet", "--bare", "inner")
    inner = repo.at(repo.root / "inner/tree")
    settings = {"gpg.ssh.program": vault(repo, key), "user.signingkey": line_of(key)}
    configure(inner, {**settings, "core.worktree": "tree", "core.bare": "false"})
    inner.workflow(step())
    assert "could edit" in inner.wfgov("init", "--yes").err
    assert not (repo.home / "ran").exists()


def test_stored_ssh_signatures_still_hold(repo):
    shutil.copytree(FIXTURES / "formats/sshsig-v1", repo.root, dirs_exist_ok=True)
    assert "approved by ana, bo, chen" in repo.ok("verify", PATH).out
    file = next((repo.root / FOLDER).glob("*-bo-*"))
    stored = json.loads(file.read_text())["dsseEnvelope"]["signatures"][0]["sig"]
    assert base64.b64decode(stored).startswith(b"-----BEGIN SSH SIGNATURE-----")
    file.unlink()
    assert repo.wfgov("verify", PATH).code == 1
