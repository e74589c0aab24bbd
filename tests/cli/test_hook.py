import json
import sys

import pytest
import yaml

from tests.support.scenario import POLICY, ROOT, definition, offline, peer, step

DEFINITION = ".grok/agents/general-purpose.md"


def commit(repo, *args):
    repo.git("add", "--all")
    return repo.run("git", "commit", "--message", "Change", *args)


@pytest.fixture(params=["wfgov", "pre-commit", "prek"])
def hooked(request, repo):
    repo.write(DEFINITION, definition("capabilityMode: read-only"))
    if request.param != "wfgov":
        # The published hook, but run from this environment so that nothing is downloaded.
        (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
        config = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
        repo.write(".pre-commit-config.yaml", json.dumps(config))
        repo.prefix = offline()
    repo.adopt(body=step("all"))
    if request.param == "wfgov":
        repo.ok("hook", "install")
    else:
        assert (
            repo.run(peer(request.param), "validate-manifest", ROOT / ".pre-commit-hooks.yaml").code
            == 0
        )
        assert repo.run(peer(request.param), "install").code == 0
    return repo


def test_it_fires_on_a_definition_a_deletion_and_the_policy(hooked):
    for edit, rule in (
        (lambda: hooked.write(DEFINITION, definition()), "permission-expansion"),
        (lambda: (hooked.root / DEFINITION).unlink(), "permission-expansion"),
        (lambda: hooked.append(POLICY, hooked.signer("eve")), "policy-change"),
    ):
        edit()
        result = commit(hooked)
        assert (result.code, rule in result.text, "--no-verify" in result.text) == (1, True, True)
        hooked.git("reset", "-q", "--hard")
    hooked.workflow(step("all", "Other words."))
    assert commit(hooked).code == 0


def test_an_author_can_commit_for_review_and_carry_on(governed):
    governed.ok("hook", "install")
    governed.workflow(step("all"))
    assert commit(governed).code == 1
    assert commit(governed, "--no-verify").code == 0
    governed.write("README", "More work")
    assert commit(governed).code == 0
    governed.workflow(step("all", "Other words."))
    result = commit(governed)
    assert (result.code, "warning[unapproved-revision]" in result.text) == (0, True)


def test_merging_the_base_is_not_held_against_the_author(governed):
    governed.git("branch", "change")
    governed.append(POLICY, governed.signer("chen"))
    governed.sign_policy()
    governed.commit()
    governed.workflow(step("all"))
    governed.sign("chen")
    governed.commit()
    governed.git("switch", "-q", "change")
    governed.commit()
    governed.git("merge", "-q", "--no-commit", "main")
    assert governed.errors("--staged") == []
    governed.workflow(step("all") * 2)
    governed.git("add", "--all")
    assert governed.errors("--staged") == ["permission-expansion"]


def test_install_respects_hooks_path_and_other_peoples_hooks(governed):
    governed.git("config", "core.hooksPath", "tools/hooks")
    theirs = governed.write("tools/hooks/pre-commit", "#!/bin/sh\nmake lint\n")
    assert (governed.wfgov("hook", "install").code, theirs.read_text()) == (
        2,
        "#!/bin/sh\nmake lint\n",
    )
    theirs.unlink()
    for _ in range(2):
        governed.ok("hook", "install", cwd="tools")
    governed.write("wfgov/__main__.py", "")
    governed.write("wfgov/__init__.py", "")
    governed.workflow(step("all"))
    assert commit(governed).code == 1
    theirs.write_text(theirs.read_text() + "make lint\n")
    governed.ok("hook", "install")
    assert "make lint" in theirs.read_text()


@pytest.mark.parametrize("warm", [False, True])
def test_heavy_packages_stay_off_the_hooks_path(governed, tmp_path, warm):
    command = sys.executable, "-X", "importtime", "-m", "wfgov", "check", "--staged"
    for _ in range(1 + warm):
        result = governed.run(*command, env={"XDG_CACHE_HOME": str(tmp_path / "own")})
    imported = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert (result.code, "wfgov.policy.check" in imported) == (0, True)
    assert not imported & {"sigstore", *(["pydantic", "yaml", "tomlkit", "wfgov.lang"] * warm)}
    assert not imported & {"rich", "click"}
    records = {x for x in imported if x.startswith("wfgov.model.results.")}
    assert records == {"wfgov.model.results.findings"}


def test_a_truncated_object_is_no_shorter_file(governed):
    filler = "".join(f"// {n * 7919 % 10007}\n" for n in range(20_000))
    path = ".claude/workflows/new.js"
    governed.write(path, filler + 'export const meta = {name: "new", description: "d"}; agent("p")')
    governed.git("add", "--all")
    blob = governed.git("rev-parse", f":{path}")
    file = governed.root / f".git/objects/{blob[:2]}/{blob[2:]}"
    whole = file.read_bytes()
    file.unlink()
    file.write_bytes(whole[: len(whole) // 2])
    damaged = governed.wfgov("check", "--staged")
    assert (damaged.code, "git fsck" in damaged.err) == (2, True), damaged
    file.write_bytes(whole)
    assert governed.errors("--staged") == ["permission-expansion"]


def test_an_approval_that_is_not_staged_is_pointed_out(governed):
    governed.workflow(step("all"))
    governed.git("add", "--all")
    assert "git add .wfgov" not in governed.wfgov("check", "--staged").out
    governed.sign()
    assert "git add .wfgov" in governed.wfgov("check", "--staged").out


def test_one_edit_to_a_helper_is_shown_once(repo):
    def write(mode):
        calls = 'ask("a"); ask("b"); ask("c");'
        repo.workflow(
            f'fn ask(x) {{ agent(x, #{{ label: x, capability_mode: "{mode}" }}) }}{calls}'
        )

    write("read-only")
    repo.ok("init", "--yes")
    repo.commit()
    write("execute")
    text = repo.wfgov("check").out
    assert text.count("error[permission-expansion]") == 1
    assert all(f'agent "{x}" can now run commands' in text for x in "abc")
    assert [x["rule"] for x in repo.check().json["findings"]].count("permission-expansion") == 3
