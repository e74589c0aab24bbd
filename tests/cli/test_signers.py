"""Adding a signer from a forge's file of keys, and removing one."""

import tomllib

import pytest

from tests.support.scenario import POLICY, step

PATH = ".grok/workflows/review.rhai"


def signers(repo):
    return tomllib.loads(repo.read(POLICY))["signers"]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_file_of_several_keys(governed, start, end):
    one, two = governed.public("one"), governed.public("two")
    lines = [f"{one} laptop", "ssh-dss AAAAhush", "", "# old", governed.public("bo"), two, one]
    file = governed.at(governed.home).write("chen.keys", start + end.join(lines) + end)
    said = governed.ok("policy", "add-signer", "chen", file).out
    assert "Skipped line 2 (ssh-dss): only Ed25519" in said
    assert "Skipped line 5 (ssh-ed25519)" in said
    assert ("already listed for bo" in said, "hush" in said, said.count("Took")) == (True, False, 2)
    governed.ok("policy", "retire-key", one)
    assert "as retired" in governed.ok("policy", "add-signer", "chen", file).out
    assert signers(governed)["chen"] == {"keys": [two], "retired_keys": [one]}
    assert "several keys" in governed.wfgov("policy", "retire-key", file).err


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "no key in it"), ("Not Found", "not a public key"), ("ssh-dss AAAA\n" * 2, "only Ed")],
)
def test_a_file_with_no_usable_key(governed, text, words):
    file = governed.at(governed.home).write("chen.keys", text)
    result = governed.wfgov("policy", "add-signer", "bo", file)
    assert (result.code, words in result.err, governed.git("status", "-s")) == (2, True, "")


def test_removing_a_signer_says_what_it_voids_and_can_be_turned_into_retiring(repo):
    repo.adopt(signers=["bo"])
    said = repo.ok("policy", "remove-signer", "bo").out
    assert "voids 1 attestation." in said
    assert "need signing again: review" in said
    assert list(signers(repo)) == ["ana"]
    assert "wfgov policy remove-signer bo --retire" in said
    repo.ok("policy", "remove-signer", "bo", "--retire")
    assert signers(repo)["bo"] == {"retired_keys": [repo.public("bo")]}
    repo.sign_policy()
    assert repo.errors() == []
    repo.commit()
    repo.ok("verify", PATH)
    repo.ok("policy", "remove-signer", "bo")
    repo.sign_policy()
    repo.commit()
    assert repo.wfgov("verify", PATH).code == 1


def test_what_others_approved_too_needs_no_signing_again(repo):
    repo.adopt(signers=["ana", "bo"])
    assert "signing again" not in repo.ok("policy", "remove-signer", "bo").out


@pytest.mark.parametrize("options", [[], ["--retire"]])
@pytest.mark.parametrize(("name", "words"), [("ana", "never change again"), ("cy", "ana and bo")])
def test_the_last_admin_or_a_stranger_is_not_removed(governed, name, words, options):
    result = governed.wfgov("policy", "remove-signer", name, *options)
    assert (result.code, words in result.err, governed.git("status", "-s")) == (2, True, "")


def test_a_retired_admin_no_longer_counts_towards_the_quorum(repo):
    repo.adopt(repo.signer("chen", admin=True) + "[approval]\nthreshold = 2", signers=["ana", "bo"])
    assert "chen must sign it too" in repo.ok("policy", "remove-signer", "chen", "--retire").out
    repo.sign_policy("ana")
    repo.sign_policy("chen")
    assert repo.errors() == []
    repo.commit()
    repo.ok("policy", "add-signer", "dee", repo.public("dee"))
    repo.sign_policy("ana")
    assert repo.errors() == []
    repo.workflow(step("execute"))
    assert "retired" in repo.wfgov("sign", "review", "--key", repo.key("chen"), "--yes").err


@pytest.mark.parametrize("options", [[], ["--retire"]])
def test_a_removed_signer_who_can_still_review_is_named(repo, options):
    chen = f'[signers.chen]\nkeys = ["{repo.public("chen")}"]\naccounts = ["chen-at-acme"]\n'
    repo.adopt(chen + '[reviews]\napprovers = ["@Chen-at-Acme", "dee"]')
    assert "take @Chen-at-Acme out of" in repo.ok("policy", "remove-signer", "chen", *options).out
    assert "by review" not in repo.ok("policy", "remove-signer", "bo", *options).out
