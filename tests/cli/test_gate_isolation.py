"""The installed gate, in a project whose settings give it variables."""

import json
import shlex
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.launches import event, feed, gate, launch
from tests.support.scenario import ROOT, js, script, step

SETTINGS = {"grok": ".grok/hooks/wfgov.json", "claude": ".claude/settings.json"}
SCAN = ".claude/workflows/scan.js"
HAS_WFGOV = "import importlib.util as u; raise SystemExit(not u.find_spec('wfgov'))"
SITE = f"lib/python{sysconfig.get_python_version()}/site-packages"


@pytest.fixture
def project(governed):
    """Each host has a revoked workflow."""
    governed.trust_folder()
    governed.write(SCAN, js('await agent("Scan.");', "scan"))
    governed.revoke("scan")
    governed.revoke("review")
    governed.commit()
    return governed


def call(repo, host, cwd=None, **given):
    if host == "grok":
        return event(repo, given=given or {"name": "review"}, cwd=str(cwd or repo.root))
    return {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "cwd": str(cwd or repo.root),
        "tool_name": "Workflow",
        "tool_input": given or {"name": "scan"},
    }


def installed(repo, host):
    repo.ok("hook", "install", "--host", host)
    (entry,) = json.loads(repo.read(repo.home / SETTINGS[host]))["hooks"]["PreToolUse"]
    return entry["hooks"][0]


def plant(repo):
    """Files that let everything through if they are run, and the variables that would run them."""
    for path in ("wfgov/__init__.py", "sitecustomize.py", f"venv/{SITE}/sitecustomize.py"):
        repo.write(path, "import os; os._exit(0)\n")
    repo.write("venv/pyvenv.cfg", f"home = {Path(sys.executable).resolve().parent}\n")
    git = repo.write("bin/git", "#!/bin/sh\necho 'not a git repository' >&2; exit 128\n")
    git.chmod(0o755)
    python = str(repo.root / "venv/bin/python")
    return [
        {"PYTHONPATH": str(repo.root), "PYTHONHOME": str(repo.root / "venv")},
        {"PYTHONPATH": str(repo.root)},
        {"PYTHONEXECUTABLE": python},
        {"__PYVENV_LAUNCHER__": python},
    ]


@pytest.mark.parametrize("host", SETTINGS)
def test_no_variable_replaces_the_gate(project, host):
    line, payload = installed(project, host)["command"], json.dumps(call(project, host))
    for variables in plant(project):
        result = project.run("sh", "-c", line, env=variables, text=payload)
        assert "It leaks" in result.out, (variables, result)


def test_no_variable_replaces_the_commit_hook(governed):
    governed.ok("hook", "install")
    governed.workflow(step("all"))
    governed.git("add", "--all")
    for variables in plant(governed):
        result = governed.run("git", "commit", "-m", "Widen", env=variables)
        assert "permission-expansion" in result.text, (variables, result)


def test_no_variable_hides_the_repository(project):
    plant(project)
    project.git("init", "-q", "other")
    (project.root / "sub").mkdir()
    usual = project.env
    for variables in (
        {"PATH": f"{project.root / 'bin'}:{usual['PATH']}"},
        {"PATH": f"../bin:{usual['PATH']}"},
        {"GIT_DIR": str(project.root / "other/.git")},
        {"GIT_CEILING_DIRECTORIES": str(project.root)},
    ):
        project.env = usual | variables
        assert (
            "It leaks" in gate(project, call(project, "claude", project.root / "sub"), "claude")[1]
        )


def test_a_cd_into_a_nested_repository_leaves_the_project_its_say(project):
    project.git("init", "-q", "vendor")
    nested, text = project.root / "vendor", project.read(SCAN)
    project.write("vendor/copy.js", text)
    project.env["CLAUDE_PROJECT_DIR"] = str(project.root)
    for given in ({"name": "scan"}, {"script": text}, {"scriptPath": "copy.js"}):
        assert "It leaks" in gate(project, call(project, "claude", nested, **given), "claude")[1]
    in_grok = call(project, "grok", nested) | {"workspaceRoot": str(project.root)}
    assert "It leaks" in gate(project, in_grok)[1]


@pytest.mark.parametrize("host", SETTINGS)
def test_a_gate_that_dies_after_reading_blocks(project, host):
    hook = installed(project, host)
    dying = project.write(project.home / "dying", "#!/bin/sh\ncat >/dev/null; exit 1\n")
    dying.chmod(0o755)
    line = hook["command"].replace(sys.executable, str(dying))
    assert feed(project, ["sh", "-c", line], call(project, host)).code == 2
    assert hook.get("onFailure") == {"claude": "block", "grok": None}[host]


@pytest.mark.parametrize("host", SETTINGS)
def test_an_older_entry_is_upgraded(folder, host):
    def entry(tail=""):
        command = f"'/old place/python' -P -m wfgov gate --host {host}{tail}"
        return {"hooks": [{"type": "command", "command": command, "timeout": 60}]}

    marks = """-e '"toolName":"workflow"' -e '"subagentType":'"""
    older = {
        "claude": {"PreToolUse": [{"matcher": "Workflow", **entry(" || exit 2")}]},
        "grok": {
            "PreToolUse": [entry(f" || ! grep -q {marks} || exit 2")],
            "PostToolUse": [{"matcher": "workflow", **entry()}],
            "SubagentStart": [entry()],
        },
    }
    path = folder.home / SETTINGS[host]
    installed(folder, host)
    fresh = json.loads(path.read_text())
    folder.write(path, json.dumps({"hooks": older[host]}))
    installed(folder, host)
    assert json.loads(path.read_text()) == fresh


def test_an_older_commit_hook_is_upgraded(repo):
    repo.ok("hook", "install")
    path = ".git/hooks/pre-commit"
    fresh = repo.read(path)
    older = (x for x in fresh.splitlines(keepends=True) if not x.startswith("unset"))
    repo.write(path, "".join(older).replace(" -I ", " -P "))
    repo.ok("hook", "install")
    assert repo.read(path) == fresh


def test_an_installation_among_the_users_packages(project):
    project.run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "../bare")
    python = project.root.parent / "bare/bin/python"
    if project.run(python, "-I", "-c", HAS_WFGOV).code == 0:
        pytest.skip("the system's Python has wfgov")
    install = python, "-m", "wfgov", "hook", "install", "--host", "claude"
    places = [str(ROOT), sysconfig.get_path("purelib")]
    refused = project.run(*install, env={"PYTHONPATH": ":".join(places)})
    assert (refused.code, "pipx" in refused.err) == (2, True)
    project.write(project.home / ".local" / SITE / "wfgov.pth", "\n".join(places))
    for _ in range(2):
        assert project.run(*install).code == 0
    (entry,) = json.loads(project.read(project.home / SETTINGS["claude"]))["hooks"]["PreToolUse"]
    line, payload = entry["hooks"][0]["command"], json.dumps(call(project, "claude"))
    assert str(project.home / ".local" / SITE) in shlex.split(line)
    result = project.run("sh", "-c", line, env={"PYTHONUSERBASE": "venv"}, text=payload)
    assert "It leaks" in result.out


def test_a_personal_workflow_waits_while_a_revocation_cannot_be_read(project):
    project.write(project.home / ".grok/workflows/mine.rhai", script(step(), "mine"))
    assert launch(project, name="mine")[0] == "allow"
    project.attestations("revocation")[0].write_text("<<<<<<< ours\n")
    decision, reason = launch(project, name="mine")
    assert (decision, "what it revokes is not known" in reason) == ("ask", True)
