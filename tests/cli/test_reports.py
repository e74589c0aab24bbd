import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support.scenario import offline, peer, step
from tests.support.summaries import outside_code

HOSTILE = r"x\x1b[31m\u202e\n::error::y ##[group] `z` <img src=a> [l](http://a) @all {0} | %0A"
TREE = """\
phase("Scan");
parallel(["api", "ui"].map(|x| #{ prompt: x, label: `scan-${x}`, capability_mode: "read-only" }));
phase("Fix");
agent("Fix", #{ label: "fixer", capability_mode: "all", isolation_worktree: true, model: "big" });
for x in args.more { agent(x, #{ label: "extra", capability_mode: args.mode }); }
"""


@pytest.fixture
def widened(governed):
    governed.workflow(step("execute", f"{HOSTILE} git push", HOSTILE, " cwd: 1,"))
    governed.write(".grok/workflows/a b,:%\n\x1b.rhai", "no")
    return governed


def test_show_draws_phases_and_steps(repo):
    repo.workflow(TREE)
    assert repo.ok("show", "review").out.partition("\n\n")[2] == (
        "  steps\n"
        "  ├── Scan\n"
        "  │   └── scan-…  web mcp-by-name read              ×2 in parallel  line 3\n"
        "  └── Fix\n"
        "      ├── fixer   execute write mcp, in a worktree  ×1              line 5\n"
        "      │   · model big\n"
        "      └── extra   execute write mcp                 ×∞              line 6\n"
        "          · fed by the arguments\n"
        "          · not exact: its mode depends on args\n"
        "  Every step also has read, web and mcp-by-name.\n"
    )


def test_a_narrow_terminal_and_colour(repo):
    repo.workflow(TREE)
    for command in ("show", "list", "check", "diff"):
        assert max(map(len, repo.wfgov(command, env={"COLUMNS": "44"}).out.split("\n"))) <= 44
    assert "\x1b[" in repo.ok("show", env={"FORCE_COLOR": "1"}).out
    assert "\x1b[" not in repo.ok("show", env={"FORCE_COLOR": "0"}).out
    assert "\x1b[" not in repo.ok("show", env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).out


@pytest.mark.parametrize("columns", ["30", "200"])
def test_a_workflows_text_stays_text_in_a_terminal(widened, columns):
    for command in ("show", "list", "check", "diff", "verify"):
        text = widened.wfgov(command, env={"COLUMNS": columns}).text
        assert not re.search(r"[\x1b\u202e]|##\[|^\s*::", text, re.M), text


def test_a_link_does_not_get_a_file_of_this_machine_into_the_report(governed):
    secret = governed.home / "secret"
    secret.write_text("---\nname: s3cret\ndescription: s3cret\ntools: s3cret\n---\ns3cret")
    (governed.root / ".grok/agents").mkdir()
    (governed.root / ".grok/agents/general-purpose.md").symlink_to(secret)
    for kind in ("text", "markdown", "json"):
        result = governed.wfgov("check", "--format", kind)
        assert (result.code, "s3cret" in result.text) == (1, False)


def test_several_formats_in_one_run_and_one_exit_status(widened, tmp_path):
    files = {kind: tmp_path / kind for kind in ("json", "sarif", "markdown", "gitlab")}
    result = widened.wfgov(
        "check", "--format=github", *(f"--format={k}={v}" for k, v in files.items())
    )
    findings = json.loads(files["json"].read_text())["findings"]
    assert result.code == widened.wfgov("check", "--format", "sarif").code == 1
    assert widened.wfgov("check", "--exit-zero").code == 0

    annotations = result.out.splitlines()
    assert len(annotations) == len(findings) > 2
    assert all(
        re.fullmatch(
            r"::(error|warning|notice) file=[^:,]+,line=\d+(,col=\d+)?,title=[^:,]+::.+", x
        )
        for x in annotations
    )
    assert "%250A" in result.out

    quality = json.loads(files["gitlab"].read_text())
    assert len({x["fingerprint"] for x in quality}) == len(findings)
    assert [(x["check_name"], x["location"]["lines"]["begin"]) for x in quality] == [
        (x["rule"], x["line"]) for x in findings
    ]

    summary = files["markdown"].read_text()
    assert all(x in summary for x in ("can now run commands", "review.rhai:4", "ana or bo can run"))
    assert not re.search(r"[<@\[|]", outside_code(summary))


def test_sarif_is_valid_and_github_can_ingest_it(widened, tmp_path):
    multitool, report = Path(peer("Sarif.Multitool")).resolve(), tmp_path / "report.sarif"
    widened.wfgov("check", f"--format=sarif={report}")
    schema = json.loads(multitool.with_name("sarif-2.1.0.json").read_text("utf-8-sig"))
    jsonschema.validate(json.loads(report.read_text()), schema)

    def complaints():
        command = [*offline(), multitool, "validate", report, "--rule-kind", "Sarif;Gh"]
        text = widened.run(*command, env={"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}).text
        return [line for line in text.splitlines() if ": error " in line]

    assert complaints() == []
    report.write_text(report.read_text().replace('"locations"', '"relatedLocations"'))
    assert complaints()


def test_a_closed_pipe_is_no_traceback(governed):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "wfgov", "show"],
        cwd=governed.root,
        env=governed.env,
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")
