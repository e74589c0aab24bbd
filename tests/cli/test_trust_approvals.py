"""Stories of approvals that turn on git or on a command. The other cases are in tests/unit."""

import base64
import json
import re
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.utils import (
    decode_dss_signature,
    encode_dss_signature,
)

from tests.support.scenario import POLICY, definition, offline, peer, step
from tests.support.trust import EXPANSION, PATH, UNAPPROVED, merge, pr

P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def test_7_going_back_to_a_wider_revision_needs_a_new_approval(repo):
    repo.adopt(body=step("all"))
    repo.workflow(step())
    repo.sign()
    repo.commit()
    repo.branch()
    repo.workflow(step("all"))
    assert pr(repo) == EXPANSION
    assert "takes a new approval" in repo.wfgov("check", "--base", "main").out
    repo.sign()
    assert pr(repo) == []
    merge(repo)
    repo.workflow(step())
    assert repo.errors() == []


def test_7_an_old_approval_is_not_made_new_by_copying_or_altering_it(repo):
    key = repo.home / "keys/ana"
    key.parent.mkdir()
    repo.run(peer("ssh-keygen"), "-q", "-t", "ecdsa", "-N", "", "-f", key)
    repo.adopt(body=step("all"))
    (old,) = repo.attestations()
    repo.workflow(step())
    repo.sign()
    repo.commit()
    bundle = json.loads(old.read_text())
    signature = bundle["dsseEnvelope"]["signatures"][0]
    r, s = decode_dss_signature(base64.b64decode(signature["sig"]))
    signature["sig"] = base64.b64encode(encode_dss_signature(r, P256_ORDER - s)).decode()
    repo.write(".wfgov/attestations/copy.json", json.dumps(bundle))
    for _ in ("in the change", "in the base"):
        repo.workflow(step("all"))
        assert repo.errors() == EXPANSION
        repo.workflow(step())
        assert repo.check().rules(None) == []
        repo.commit()
    old.unlink()
    assert repo.errors() == ["removed-attestation"]


def test_verify_takes_its_rules_from_the_remotes_default_branch(governed):
    governed.branch("stranger")
    governed.append(POLICY, governed.signer("eve"))
    governed.workflow(step("all"))
    governed.sign("eve")
    governed.commit()
    governed.git("switch", "-q", "main")
    clone = governed.clone("clone")
    clone.ok("verify", PATH)
    clone.git("switch", "-q", "stranger")
    assert clone.wfgov("verify", PATH).code == 1


@pytest.mark.parametrize("lands_on", ["main", "change"])
def test_a_fork_is_approved_with_one_command(governed, lands_on):
    governed.branch()
    governed.workflow(step("execute"))
    governed.git("update-ref", "refs/pull/7/head", governed.commit())
    governed.git("switch", "-q", "main")
    signer = governed.clone("signer")
    assert "can now run commands" in signer.sign("bo", "review", "--pr", "7").out
    assert signer.read(PATH) == governed.read(PATH)
    governed.git("switch", "-q", lands_on)
    shutil.copy(signer.attestations("approval-review-bo")[0], governed.root / ".wfgov/attestations")
    assert governed.errors() == []
    governed.commit()
    assert governed.errors("--base", "main", "--head", "change") == []


def test_the_author_is_named_on_the_command_line(repo):
    repo.adopt('accounts = ["Bo-GH"]\n[approval]\nnot_author = true', signers=["bo"])
    repo.workflow(step("all"))
    repo.sign("bo")
    assert (repo.errors("--author", "bo-gh"), repo.errors("--author", "eve")) == (EXPANSION, [])


def test_verify_exits_as_check_does_where_only_expansions_need_approval(repo):
    repo.adopt('[approval]\nrequire = "expansions"')
    for body, code in ((step(prompt="Other words."), 0), (step("all"), 1)):
        repo.workflow(body)
        assert repo.check().code == repo.wfgov("verify", PATH).code == code


def test_sign_covers_pinned_files_and_definitions_and_show_names_the_rest(repo):
    repo.write("docs/plan.md", "Plan")
    repo.write("AGENTS.md", "Rules")
    repo.adopt(top='pin = ["docs/**"]', body=step(prompt="Follow docs/plan.md."))
    assert re.search(r"not covered +AGENTS\.md\n", repo.ok("show", "--not-covered").out)
    repo.workflow(step(), "second")
    for path in ("docs/new.md", ".grok/agents/general-purpose.md"):
        repo.sign("ana", "--all")
        repo.commit()
        assert repo.errors() == []
        repo.write(path, definition())
        assert repo.errors() == UNAPPROVED


def test_the_answers_are_the_same_with_no_network(governed):
    governed.workflow(step("all"), "second")
    commands = ["check"], ["verify", PATH]
    online = [repr(governed.wfgov(*command)) for command in commands]
    governed.prefix = offline()
    assert [repr(governed.wfgov(*command)) for command in commands] == online
