"""What is judged, and by whom, when nobody passes an option."""

import json
import shlex
import shutil

import pytest

from tests.support.scenario import POLICY, step
from tests.support.trust import EXPANSION, TWO, merge, pr
from wfgov import api

ADVISORY = 'version = 1\nproject = "x"\nextends = "advisory"\n'
WAIVER = (
    '[[exceptions]]\nrule = "permission-expansion"\nworkflow = "*"\n'
    'reason = "Later"\nexpires = 2999-01-01'
)
ZEROS = "0" * 40
FIRST_PUSH = {
    "GITLAB_CI": "true",
    "CI_COMMIT_BRANCH": "main",
    "CI_DEFAULT_BRANCH": "main",
    "CI_COMMIT_BEFORE_SHA": ZEROS,
    "CI_PIPELINE_SOURCE": "push",
}


@pytest.fixture
def ungoverned(repo):
    repo.workflow(step())
    repo.commit()
    repo.branch()
    return repo


@pytest.mark.parametrize("name", ["review", "new"])
@pytest.mark.parametrize(
    "policy",
    ["", WAIVER, '[approval]\nrequire = "nothing"', '[rules]\npermission-expansion = "off"'],
)
def test_a_first_policy_excuses_no_expansion(ungoverned, policy, name):
    ungoverned.policy(policy)
    ungoverned.workflow(step("all"), name)
    ungoverned.sign("ana", "--all")
    ungoverned.git("add", "--all")
    hook = ungoverned.check("--staged")
    assert (hook.rules(), "merge the policy first" in hook.out) == ([], True)
    assert "permission-expansion" in pr(ungoverned)
    said = ungoverned.check("--base", "main").out
    assert ("merge the policy first" in said, "wfgov init" in said) == (True, False)


def test_a_first_policy_excuses_only_the_faults_that_were_there(repo):
    repo.write("old/a.md", "Text")
    (repo.root / ".grok/agents").mkdir(parents=True)
    (repo.root / ".grok/agents/a.md").symlink_to("../../old/a.md")
    repo.workflow(step(more=' agent_type: "a",'))
    repo.commit()
    repo.branch()
    repo.write(POLICY, ADVISORY)
    assert pr(repo) == []
    repo.write("old/b.rhai", repo.read(".grok/workflows/review.rhai").replace("review", "b"))
    (repo.root / ".grok/workflows/b.rhai").symlink_to("../../old/b.rhai")
    assert pr(repo) != []


def test_adopting_what_exists_is_one_commit(ungoverned):
    ungoverned.ok("init", "--yes", "--key", ungoverned.key("ana"))
    assert pr(ungoverned) == []
    merge(ungoverned)
    ungoverned.branch("next")
    ungoverned.workflow(step("all"))
    ungoverned.sign()
    assert pr(ungoverned) == []


def test_the_very_first_commit_and_push_may_bring_everything(repo):
    repo.policy()
    repo.workflow(step("all"))
    repo.sign()
    repo.git("add", "--all")
    assert repo.check("--staged").rules("warning") == repo.errors("--staged") == []
    repo.commit()
    assert repo.errors(env=FIRST_PUSH) == []


@pytest.fixture
def widened(governed):
    """A clone whose branch has committed an expansion, with a signer of its own."""
    clone = governed.clone("clone")
    clone.branch()
    clone.append(POLICY, clone.signer("eve"))
    clone.workflow(step("all"))
    clone.sign("eve")
    clone.commit()
    return clone


BOTH = [*EXPANSION, "policy-change"]


@pytest.mark.parametrize(
    ("mark", "target"),
    [
        ("TF_BUILD", {"SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main"}),
        ("JENKINS_URL", {"CHANGE_TARGET": "main"}),
        ("CODEBUILD_CI", {"CODEBUILD_WEBHOOK_BASE_REF": "refs/heads/main"}),
        ("TEAMCITY_VERSION", None),
    ],
)
def test_a_ci_that_does_not_set_ci(widened, mark, target):
    for command in (["check"], ["check", "--staged"]):
        result = widened.wfgov(*command, env={mark: "True"})
        assert (result.code, "this is CI" in result.err) == (2, True)
    given = [] if target else ["--base", "origin/main"]
    assert widened.errors(*given, env={mark: "True"} | (target or {})) == BOTH


@pytest.mark.parametrize("source", ["web", "schedule", "api", "trigger", ""])
def test_only_a_push_is_the_first_push(widened, source):
    assert widened.errors(env=FIRST_PUSH | {"CI_PIPELINE_SOURCE": source}) == BOTH


def test_with_nothing_changed_the_branch_is_judged(widened, monkeypatch):
    for name, value in widened.env.items():
        monkeypatch.setenv(name, value)
    for _ in range(2):
        result, report = widened.check(), api.check(widened.root)
        assert (result.rules(), report.passed) == (BOTH, False)
        assert list(report.notes) == result.json["notes"]
        assert "judged against origin/main" in report.notes[0]
        widened.write("report.sarif", "A file that nobody governs")
    assert widened.errors("--staged") == widened.errors("--base", "HEAD") == []
    widened.workflow(step())
    assert widened.check().json["notes"] == []


def test_a_default_branch_that_is_not_known_is_said_to_be(widened):
    widened.git("remote", "set-head", "origin", "--delete")
    widened.git("update-ref", "-d", "refs/remotes/origin/main")
    assert "--base" in widened.check().json["notes"][0]


GOV = "gov/.wfgov/policy.toml"
UNDER = "--policy", "gov"


@pytest.fixture
def tracking(repo):
    """Olga and Omar run the organisation, whose policy and revocation the project tracks."""
    governance = repo.at(repo.root.parent / "governance")
    governance.git("init", "-q", "-b", "main")
    admins = repo.signer("olga", admin=True) + repo.signer("omar", admin=True)
    governance.write(POLICY, f'version = 1\nproject = "org"\nproject_signers = true\n{admins}')
    governance.commit()
    governance.revoke("ab" * 32, "olga")
    shutil.copytree(governance.root / ".wfgov", repo.root / "gov/.wfgov")
    repo.adopt()
    repo.branch()
    return repo


def shadow(repo):
    repo.git("mv", GOV, "gov/policy.toml")


EDITS = {
    "edit": lambda x: x.append(GOV, x.signer("eve", admin=True)),
    "deletion": lambda x: x.git("rm", "-qr", "gov"),
    "lost revocation": lambda x: x.git("rm", "-qr", "gov/.wfgov/attestations"),
    "move away from the revocations": shadow,
    "a stranger's revocation": lambda x: shutil.move(
        x.forge("eve", {"predicateType": "urn:wfgov:revocation:v1", "predicate": {}}),
        x.root / "gov/.wfgov/attestations",
    ),
}


@pytest.mark.parametrize("how", EDITS)
def test_a_tracked_organisations_policy_needs_its_admins(tracking, how):
    EDITS[how](tracking)
    assert pr(tracking, *UNDER) == ["policy-change"]
    result = tracking.check("--base", "main", "--policy", tracking.root / "gov")
    (finding,) = (x for x in result.json["findings"] if x["rule"] == "policy-change")
    _, *pasted = shlex.split(finding["notes"][-1].partition("olga or omar can run: ")[2])
    assert tracking.wfgov(*pasted, "--yes", "--key", tracking.key("ana")).code == 2
    tracking.ok(*pasted, "--yes", "--key", tracking.key("olga"))
    assert pr(tracking, *UNDER) == []


def test_a_tracked_policy_keeps_its_threshold_and_no_approval_is_replayed(tracking):
    tracking.append(GOV, TWO + "\n")
    strict = tracking.read(GOV)
    tracking.sign_policy("olga", *UNDER)
    tracking.sign("bo", "review", *UNDER)
    assert pr(tracking, *UNDER) == []
    merge(tracking)
    tracking.branch()
    tracking.write(GOV, strict.replace(TWO + "\n", ""))
    tracking.git("add", "--all")
    assert "omar can run" in tracking.sign_policy("olga", *UNDER).out
    tracking.git("add", "--all")
    assert tracking.errors("--staged", *UNDER) == ["policy-change"]
    tracking.sign_policy("omar", *UNDER)
    assert pr(tracking, *UNDER) == []
    merge(tracking)
    tracking.branch()
    tracking.write(GOV, strict)
    assert pr(tracking, *UNDER) == ["policy-change"]


def test_both_policies_change_in_one_go(tracking):
    for path in (GOV, POLICY):
        tracking.append(path, "# A comment\n")
    tracking.sign_policy("ana", *UNDER)
    assert pr(tracking, *UNDER) == ["policy-change"]
    stored = json.loads(tracking.sign_policy("olga", *UNDER, "--format", "json").out)
    assert (len(stored["attestations"]), pr(tracking, *UNDER)) == (2, [])


def test_an_organisations_signer_adds_a_revocation_freely(tracking):
    governance = tracking.at(tracking.root.parent / "governance")
    governance.revoke("cd" * 32, "omar")
    shutil.copytree(governance.root / ".wfgov", tracking.root / "gov/.wfgov", dirs_exist_ok=True)
    assert pr(tracking, *UNDER) == []


@pytest.mark.parametrize("path", [GOV, "gov/.wfgov/attestations/x.json"])
def test_a_tracked_policy_must_stay_readable(tracking, path):
    tracking.write(path, "broken")
    assert pr(tracking, *UNDER) == ["invalid-policy"]


def test_with_no_admin_in_the_organisation_the_projects_admins_sign(governed):
    governed.write("org.toml", "version = 1\nproject_signers = true\n")
    governed.commit()
    governed.branch()
    governed.append("org.toml", "# A comment\n")
    assert pr(governed, "--policy", "org.toml") == ["policy-change"]
    governed.sign_policy("ana", "--policy", "org.toml")
    assert pr(governed, "--policy", "org.toml") == []


def test_a_first_policy_excuses_no_gain_of_the_setup(ungoverned):
    ungoverned.write(POLICY, ADVISORY)
    ungoverned.write(".claude/settings.json", '{"permissions": {"allow": ["Bash"]}}')
    assert pr(ungoverned) == ["setup-expansion"]
