import os
import pty
import re
import select
import stat
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.scenario import POLICY, definition, offline, peer, statement_in, step
from tests.support.ssh import running_agent, ssh_key

PATH = ".grok/workflows/review.rhai"


@pytest.fixture
def agent(repo, tmp_path_factory):
    with running_agent(repo, tmp_path_factory.mktemp("a")) as add:
        yield add


def typed(repo, args, answers):
    """Run on a terminal, and give each answer once its prompt has appeared."""
    main, child = pty.openpty()
    command = [sys.executable, "-m", "wfgov", *map(str, args)]
    process = subprocess.Popen(
        command,
        cwd=repo.root,
        env=repo.env | {"PAGER": "cat"},
        stdin=child,
        stdout=child,
        stderr=child,
        start_new_session=True,
    )
    screen = ""
    for prompt, answer in answers:
        while prompt not in screen:
            assert select.select([main], [], [], 60)[0], screen
            screen += os.read(main, 65536).decode()
        os.write(main, answer.encode() + b"\n")
    assert process.wait(60) == 0, screen
    os.close(main)
    os.close(child)
    return screen


def test_the_main_job(repo):
    repo.workflow(step())
    repo.commit()
    assert "Approved 1 workflow as ana" in repo.ok("init", "--yes", "--name", "ana").out
    key = repo.home / ".config/wfgov/signing-key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    repo.commit()
    repo.workflow(step("execute"))
    refused = repo.wfgov("check")
    assert (refused.code, refused.out) == (
        1,
        'error[permission-expansion]: review: agent "reviewer" can now run commands\n'
        "  ┌─ .grok/workflows/review.rhai:4\n"
        ' 4│     capability_mode: "execute",\n'
        '  │                      ^^^^^^^^^ was "read-only"\n'
        "  = gains execute and write, in the main work tree, once a run\n"
        "  = needs 1 approval, has none; ana can run: wfgov sign review\n"
        "\n"
        "Failed: 1 workflow checked; 1 error.\n",
    )
    assert "can now run commands" in repo.ok("sign", "review", "--yes").out
    repo.ok("check")
    assert "already approved" in repo.ok("sign", "review", "--yes").out
    assert len(repo.attestations()) == 2


def test_nothing_is_signed_without_being_asked(repo):
    repo.workflow(step())
    assert "wfgov sign --all" in repo.ok("init").out
    result = repo.wfgov("sign", "review")
    assert (result.code, "--yes" in result.err, repo.attestations()) == (2, True, [])
    assert "reviewer" in typed(repo, ["sign", "review"], [("Approve review?", "n")])
    assert repo.attestations() == []
    typed(repo, ["sign", "review"], [("Approve review?", "y")])
    assert repo.errors() == []


def test_init_offers_a_recovery_key_that_can_replace_the_first(repo):
    repo.workflow(step())
    spare = repo.home / "spare"
    typed(
        repo,
        ["init", "--name", "ana"],
        [("recovery key", "y"), ("Where", str(spare)), ("Approve", "y")],
    )
    repo.commit()
    repo.ok("policy", "add-signer", "ana", repo.public("new-laptop"))
    repo.ok("policy", "sign", "--key", spare, "--yes")
    assert repo.errors() == []


def test_init_overwrites_nothing_and_puts_no_key_in_the_repository(repo):
    assert repo.wfgov("init", "--key", "key").code == 2
    assert os.listdir(repo.root) == [".git"]
    repo.git("remote", "add", "origin", "https://me:secret@example.com/acme/app.git")
    repo.ok("init")
    before = repo.read(POLICY)
    assert 'project = "acme/app"' in before
    assert (repo.wfgov("init").code, repo.read(POLICY)) == (2, before)


@pytest.mark.parametrize("where", ["git", "ssh folder", "agent"])
def test_the_key_that_one_has_is_used(repo, agent, where):
    key = ssh_key(repo, name=".ssh/id_ed25519" if where == "ssh folder" else "key")
    if where == "git":
        repo.git("config", "gpg.format", "ssh")
        repo.git("config", "user.signingkey", f"{key}.pub")
    elif where == "agent":
        agent(key)
    repo.workflow(step())
    repo.ok("init", "--yes")
    assert key.with_suffix(".pub").read_text().split()[1] in repo.read(POLICY)
    assert repo.errors() == []


def test_an_encrypted_key(repo):
    key = ssh_key(repo, passphrase="open sesame")
    repo.workflow(step())
    repo.ok("init", "--key", key)
    sign = "sign", "review", "--key", key, "--yes"
    assert "needs a passphrase" in repo.wfgov(*sign).err
    assert "passphrase is wrong" in repo.wfgov(*sign, env={"WFGOV_KEY_PASSPHRASE": "no"}).err
    repo.ok(*sign, env={"WFGOV_KEY_PASSPHRASE": "open sesame"})
    assert repo.errors() == []


@pytest.mark.parametrize("curve", [ec.SECP256R1(), ec.SECP256K1()], ids=lambda x: x.name)
def test_a_pem_key(repo, curve):
    key, form = repo.home / "key.pem", serialization
    key.write_bytes(
        ec.generate_private_key(curve).private_bytes(
            form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
        )
    )
    repo.workflow(step())
    result = repo.wfgov("init", "--key", key, "--yes")
    assert (result.code, len(repo.attestations())) == (
        (0, 1) if curve.name == "secp256r1" else (2, 0)
    )


@pytest.mark.parametrize("through_agent", [False, True], ids=["file", "agent"])
@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "ecdsa -b 384", "ecdsa -b 521", "rsa"])
def test_cosign_accepts_our_bundles(repo, agent, kind, through_agent):
    key = ssh_key(repo, kind)
    public = serialization.load_ssh_public_key(key.with_suffix(".pub").read_bytes())
    pem = repo.home / "public.pem"
    pem.write_bytes(
        public.public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
    )
    if through_agent:
        agent(key)
        key.unlink()
    repo.workflow(step())
    repo.write(".grok/agents/general-purpose.md", definition())
    repo.ok("init", "--yes", "--key", f"{key}.pub" if through_agent else key)
    assert repo.errors() == []
    (bundle,) = repo.attestations()

    def cosign(file):
        command = [peer("cosign"), "verify-blob-attestation", "--bundle", bundle, "--key", pem]
        command += ["--insecure-ignore-tlog", "--type", statement_in(bundle)["predicateType"], file]
        if digest := {"ecdsa -b 384": "sha384", "ecdsa -b 521": "sha512"}.get(kind):
            command += ["--signature-digest-algorithm", digest]
        return repo.run(*offline(), "env", "-i", f"HOME={repo.home}", *command)

    assert cosign(PATH).code == cosign(".grok/agents/general-purpose.md").code == 0, cosign(PATH)
    repo.workflow(step("all"))
    assert cosign(PATH).code != 0


def test_an_approval_records_what_was_shown_and_no_prompt(governed):
    first = governed.ok("hash", "review").out.split()[0]
    governed.workflow(step("execute", "A secret plan."))
    governed.sign("bo", "review", "--authoring-model", "grok-5", "--note", "Seen")
    (bundle,) = governed.attestations("approval-review-bo")
    statement = statement_in(bundle)
    predicate = statement["predicate"]
    assert [
        predicate[x] for x in ("project", "host", "name", "replaces", "authoring_model", "note")
    ] == [*("acme/app", "grok", "review", first, "grok-5", "Seen")]
    assert "execute" in predicate["grants"][0]["capabilities"]
    assert "secret" not in str(statement)


def test_sign_shows_all_that_changed_since_the_last_approval(governed):
    governed.workflow(step("execute"))
    governed.commit()
    governed.workflow(step("execute", "Review the change, then push."))
    shown = governed.sign().out
    assert "can now run commands" in shown
    assert '+agent("Review the change, then push."' in shown


def test_one_signer_cannot_shrink_what_the_next_is_shown(repo):
    repo.adopt("[approval]\nthreshold = 2", signers=("ana", "bo"))
    repo.workflow(step("all"))
    repo.sign("bo")
    repo.commit()
    repo.workflow(step("all", "Other words."))
    assert "can now run commands" in repo.sign("ana").out


def test_a_stranger_is_told_how_to_become_a_signer(governed):
    result = governed.wfgov("sign", "review", "--key", governed.key("eve"), "--yes")
    assert (result.code, "wfgov policy add-signer" in result.err) == (2, True)


def test_verify_judges_what_would_run_here(governed):
    assert governed.wfgov("verify", "review").code == 1
    governed.ok("verify", PATH)
    governed.trust_folder()
    assert "approved by ana" in governed.ok("verify").out
    copy = governed.at(governed.home).write(
        ".grok/bundled/workflows/review.rhai", governed.read(PATH)
    )
    result = governed.wfgov("verify", "review")
    assert (result.code, f"runs {copy}" in result.out) == (1, True)
    governed.ok("verify", copy)
    copy.unlink()
    governed.workflow(step(prompt="Other words."))
    assert [governed.wfgov("verify", x).code for x in ("review", PATH, "nothing")] == [1, 1, 2]


@pytest.mark.parametrize("rule", ["/*", ".*", "*.json", "*.toml"])
def test_init_says_how_to_stop_git_ignoring_its_files(repo, rule):
    repo.workflow(step())
    repo.git("add", "--all")
    repo.write(".gitignore", f"{rule}\n")
    refused = repo.wfgov("init", "--yes")
    assert (refused.code, (repo.root / ".wfgov").exists()) == (2, False)
    lines = re.findall(r"`(!.*?)`", refused.err)
    repo.write(".gitignore", "\n".join([rule, *lines, ""]))
    repo.ok("init", "--yes")
    repo.git("add", ".wfgov")
    assert len(repo.git("ls-files", ".wfgov").split()) == 2


def test_nothing_is_signed_that_git_would_leave_out(governed):
    governed.workflow(step("execute"))
    governed.write(".gitignore", "*.json\n")
    before = governed.attestations()
    refused = governed.wfgov("sign", "review", "--yes", "--key", governed.key("ana"))
    assert (refused.code, "git ignores" in refused.err) == (2, True)
    assert governed.attestations() == before


@pytest.mark.parametrize(
    ("target", "holders"),
    [
        (["review"], ".grok/workflows/review.rhai"),
        (["review", "--whole-name"], ".grok/workflows/review.rhai"),
        ([".claude/commands/a.md"], ".claude/commands/a.md and .claude/commands/b.md"),
    ],
)
def test_revoke_names_the_files_that_will_fail(governed, target, holders):
    for name, tool in {"a": "Bash", "b": "Bash", "c": "Read"}.items():
        governed.write(f".claude/commands/{name}.md", f"---\nallowed-tools: {tool}\n---\n")
    key = governed.key("ana")
    out = governed.ok("revoke", *target, "--reason", "bad", "--yes", "--key", key).out
    assert f"It is still in {holders}. " in out
