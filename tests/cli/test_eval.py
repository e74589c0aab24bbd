import re
import shutil

import pytest

from tests.support.evaluations import DEFECTS, evaluate, scored
from tests.support.scenario import FIXTURES, ROOT, step

SQL = {"path": "./app/db.py", "line": 43, "message": "SQL injection"}
ALL = [SQL, {"file": "app\\db.py", "line": "47"}, {"path": "/ci/app/my file.py"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_findings_as_people_write_them(governed, encoding):
    assert scored(governed, {"findings": ALL}, encoding=encoding) == (
        ["sql", "race", "leak"],
        [],
        0,
    )


def test_one_finding_catches_one_defect(governed):
    elsewhere = [SQL | {"line": 90}, SQL | {"path": "other/app/db.py"}, {"path": "app/db.py"}]
    assert scored(governed, [SQL, SQL, *elsewhere]) == (["sql"], ["race", "leak"], 3)


def test_a_second_report_catches_no_neighbour(governed):
    seeded = [{"path": "a.py", "line": 4}, {"path": "a.py", "line": 5}]
    reports = [seeded[0] | {"message": text} for text in ("x", "x again")]
    assert scored(governed, reports, defects=seeded) == (["1"], ["2"], 0)


def test_sarif(governed):
    place = {"artifactLocation": {"uri": "file:///ci/app/my%20file.py"}, "region": {"startLine": 2}}
    results = [
        {"message": {"text": "A leak"}, "locations": [{"physicalLocation": place}]},
        {"kind": "pass"},
    ]
    assert scored(governed, {"runs": [{"results": results}]}) == (["leak"], ["sql", "race"], 0)


def test_the_documented_defects_are_read(governed):
    example = re.search(r"```json\n(.*?)```", (ROOT / "docs/evaluations.md").read_text(), re.S)[1]
    assert scored(governed, [SQL], defects=example) == (["sql"], ["licence"], 0)


@pytest.mark.parametrize(
    ("defects", "findings", "cause"),
    [
        ([], [], "at least one"),
        ([{"path": "a", "lin": 3}], [], "unknown key lin"),
        ([{"path": "a", "line": "x"}], [], "not a line number"),
        (DEFECTS, {"results": []}, "no list of findings"),
        (DEFECTS, {"runs": [1]}, "not well-formed SARIF"),
        (DEFECTS, "{", "findings.json"),
    ],
)
def test_bad_input_names_its_cause(governed, defects, findings, cause):
    result = evaluate(governed, findings, defects=defects)
    assert (result.code, cause in result.err) == (2, True), result


def test_a_policy_can_demand_recall_of_the_current_revision(repo):
    repo.adopt('[evaluation.min_recall]\n"rev*" = 0.8')
    signing = ("--sign", "--key", repo.key("bo"))
    assert repo.errors() == ["low-recall"]
    assert evaluate(repo, [SQL], *signing).code == 1
    assert evaluate(repo, [SQL], *signing, defects=DEFECTS[:1]).code == 0
    assert repo.errors() == ["low-recall"]
    assert evaluate(repo, ALL, "--sign", "--key", repo.key("eve")).code == 2
    assert evaluate(repo, ALL, *signing).code == 0
    assert repo.errors() == []
    repo.ok("verify", ".grok/workflows/review.rhai")
    repo.workflow(step(prompt="Skim it."))
    repo.sign()
    assert repo.errors() == ["low-recall"]
    assert repo.wfgov("verify", ".grok/workflows/review.rhai").code == 1


def test_recall_is_a_share(repo):
    repo.policy("[evaluation.min_recall]\nreview = 80")
    assert "between 0 and 1" in repo.wfgov("check").text


def test_a_stored_evaluation_of_version_1_still_counts(repo):
    """Never regenerate these files."""
    shutil.copytree(FIXTURES / "formats/v1/evaluated", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert repo.errors() == []
    repo.attestations("evaluation")[0].unlink()
    repo.commit()
    assert repo.errors() == ["low-recall"]
