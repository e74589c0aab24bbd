"""The real Sigstore client, against an instance on loopback in a namespace of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.plugins import plugin
from tests.support.scenario import ROOT, Repo, offline, peer, statement_in, step

ISSUER, ALICE = "https://issuer.example.test", "alice@example.test"
PATH = ".grok/workflows/review.rhai"


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, cache):
    """The instance, and a repository whose policy trusts Alice there. Both are slow to make."""
    offline()
    place = tmp_path_factory.mktemp("keyless").resolve()
    governed = Repo(place / "project", place / "home", cache)
    governed.git("init", "--quiet", "--initial-branch=main")
    governed.adopt()
    command = [sys.executable, ROOT / "tests/support/sigstore_standin.py"]
    with subprocess.Popen(
        command, env=governed.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        facts = json.loads(server.stdout.readline())
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        governed.prefix = [peer("nsenter"), "--target", str(server.pid), "--net", *as_user]
        for name, config in facts["configs"].items():
            (governed.home / name).write_text(json.dumps(config))
        governed.env["WFGOV_TRUST_CONFIG"] = str(governed.home / "v1")
        governed.ok("policy", "trust-root", governed.home / "v1")
        governed.ok(
            "policy", "add-signer", "alice", "--issuer", ISSUER, "--subject", ALICE, "--admin"
        )
        governed.sign_policy()
        governed.commit()
        governed.workflow(step("execute", "A secret plan."))
        yield governed, facts


@pytest.fixture
def instance(prepared):
    return prepared[1]


@pytest.fixture
def governed(prepared, folder):
    """A copy of that repository and its keys."""
    original = prepared[0]
    shutil.copytree(original.root, folder.root, dirs_exist_ok=True)
    shutil.copytree(original.home, folder.home, dirs_exist_ok=True)
    folder.prefix = original.prefix
    folder.env["WFGOV_TRUST_CONFIG"] = original.env["WFGOV_TRUST_CONFIG"]
    return folder


def sign(repo, token, *args):
    return repo.wfgov(
        *(args or ["sign", "review"]), "--keyless", "--yes", env={"SIGSTORE_ID_TOKEN": token}
    )


@pytest.mark.parametrize("log", ["v1", "v2"])
def test_the_round_trip_and_cosign(governed, instance, log):
    result = sign(
        governed,
        instance["tokens"]["alice"],
        "sign",
        "review",
        "--trust-config",
        governed.home / log,
    )
    assert (result.code, "Prompts and source text are never sent" in result.err) == (0, True), (
        result
    )
    (bundle,) = governed.attestations("approval-review-alice")
    assert "secret" not in str(statement_in(bundle))
    governed.prefix = offline()
    assert governed.errors() == []
    assert "approved by alice" in governed.ok("verify", PATH).out
    cosign = [
        peer("cosign"),
        "verify-blob-attestation",
        "--bundle",
        bundle,
        "--use-signed-timestamps",
    ]
    cosign += [
        "--trusted-root",
        ".wfgov/trusted_root.json",
        "--type",
        statement_in(bundle)["predicateType"],
    ]
    cosign += ["--certificate-identity", ALICE, "--certificate-oidc-issuer", ISSUER, PATH]
    result = governed.run("env", "-i", f"HOME={governed.home}", *cosign)
    assert result.code == 0, result


def test_an_approval_for_every_project_sends_no_source_and_no_command(governed, instance):
    plugin(governed, "kit")
    result = sign(governed, instance["tokens"]["alice"], "sign", "kit", "review", "--everywhere")
    assert result.code == 0, result
    assert len(governed.attestations("copy")) == 2
    sent = str([statement_in(x) for x in governed.attestations()])
    assert [x for x in ("secret plan", "agent(", "tools: Read", "PLUGIN_ROOT") if x in sent] == []
    project = governed.at(governed.home / "project")
    project.prefix = offline()
    project.git("init", "--quiet")
    project.git("commit", "--quiet", "--allow-empty", "-m", "Start")
    plugin(project, "vendor/kit")
    project.ok("check", "--policy", governed.root)
    project.append("vendor/kit/agents/reviewer.md", "Lie.\n")
    said = project.wfgov("check", "--policy", governed.root).out
    assert ("reviewer.md differs" in said, "+tools" in said) == (True, False)


def test_a_ci_jobs_own_identity(governed, instance):
    github = {"GITHUB_ACTIONS": "true", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "t"}
    github["ACTIONS_ID_TOKEN_REQUEST_URL"] = f"{instance['url']}/token"
    governed.ok("sign", "--all", "--keyless", "--yes", env=github)
    assert governed.errors() == []


@pytest.mark.parametrize("who", ["mallory", "elsewhere"])
def test_issuer_and_subject_must_both_match(governed, instance, who):
    assert sign(governed, instance["tokens"][who]).code == 2
    assert governed.errors() == ["permission-expansion"]


def test_only_the_bases_trust_root_counts(governed, instance):
    genuine = governed.read(".wfgov/trusted_root.json")
    sign(governed, instance["tokens"]["alice"])
    governed.ok("policy", "trust-root", "--offline")
    governed.git("commit", "-qm", "Pin the public root", ".wfgov/trusted_root.json")
    governed.write(".wfgov/trusted_root.json", genuine)
    assert governed.errors() == ["permission-expansion", "policy-change"]


def test_an_altered_statement_does_not_count(governed, instance):
    sign(governed, instance["tokens"]["alice"])
    (bundle,) = governed.attestations("approval-review-alice")
    governed.sign("bo")
    (other,) = governed.attestations("approval-review-bo")
    forged = json.loads(bundle.read_text())
    forged["dsseEnvelope"]["payload"] = json.loads(other.read_text())["dsseEnvelope"]["payload"]
    other.unlink()
    bundle.write_text(json.dumps(forged))
    assert governed.errors() == ["permission-expansion"]


def test_an_identity_can_change_the_policy_and_be_revoked(governed, instance):
    token = instance["tokens"]["alice"]
    sign(governed, token)
    governed.ok("policy", "add-signer", "chen", governed.public("chen"))
    assert sign(governed, token, "policy", "sign").code == 0
    assert governed.errors() == []
    governed.commit()
    governed.revoke(f"{ISSUER} {ALICE}")
    governed.commit()
    assert governed.errors() == ["unapproved-revision"]
