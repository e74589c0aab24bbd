"""Ordinary work gets short answers, which still name what matters."""

import json
import re

import pytest

from tests.support.scenario import js, step

SETTINGS = ".claude/settings.json"
NO_MODE = 'agent("Do it.");'


def hook(repo):
    repo.git("add", "--all")
    (line,) = repo.ok("check", "--staged", env={"COLUMNS": "60"}).out.splitlines()
    return line


def test_show_counts_what_is_not_covered_and_lists_it_on_request(repo):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "sh tools/stop.sh"}]}]}
    repo.write(SETTINGS, json.dumps({"hooks": hooks}))
    for path in ("AGENTS.md", "src/a.py", "tools/stop.sh"):
        repo.write(path, "text")
    repo.workflow(step(prompt="Compare src/a.py with tools/stop.sh."))
    shown = repo.ok("show").out
    assert "2 files. See: wfgov show --not-covered\n" in shown
    assert "AGENTS.md" not in shown
    assert re.search(r"covered +AGENTS.md\n +src/a.py\n", repo.ok("show", "--not-covered").out)
    (found,) = repo.ok("show", "--format", "json").json["workflows"]
    assert found["not_covered"] == ["AGENTS.md", "src/a.py"]


def test_an_ignored_script_of_a_hook_is_not_covered(repo):
    mine, ours = ".claude/workflows/mine.sh", ".claude/workflows/ours.sh"
    repo.write(".gitignore", "mine.sh\n")
    for script in (mine, ours):
        repo.write(script, "true")
    hooks = [{"type": "command", "command": f"sh {x}"} for x in (mine, ours)]
    repo.write(SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}))
    repo.write(".claude/workflows/review.js", js(f'await agent("Run {mine} and {ours}");'))
    (found,) = repo.ok("show", "--format", "json").json["workflows"]
    assert found["not_covered"] == [mine]


def test_only_files_that_agents_follow_are_uncovered_changes(repo):
    prompt = (
        "Read README.md, docs/Readme.zh.md, CHANGELOG.md, LICENSE.txt, requirements-dev.txt, "
        "dev.sh package.json and src/a.py. Write a summary to out/report.md. Read docs/style.md. "
        "Run `python3 -u tools/x.py`, then ./check.sh. Follow the steps in ops/README.md. "
        "Apply rubric.yaml. Read docs/changelog-style.md and prompts/changelog.md."
    )
    spared = "README.md docs/Readme.zh.md CHANGELOG.md LICENSE.txt requirements-dev.txt"
    spared += " package.json src/a.py out/report.md .grok/hooks/README.md"
    followed = "docs/style.md tools/x.py check.sh ops/README.md rubric.yaml"
    followed += " docs/imported.md .grok/rules/README.md"
    followed += " docs/changelog-style.md prompts/changelog.md"
    repo.write("AGENTS.md", "See @README.md, @package.json and @docs/imported.md")
    for path in f"{spared} {followed}".split():
        repo.write(path, "old")
    repo.adopt(body=step(prompt=prompt))
    for path in spared.split():
        repo.write(path, "new")
    assert repo.check().rules(None) == []
    assert hook(repo) == "Passed: 1 workflow checked; no findings."
    for path in followed.split():
        repo.write(path, "new")
        assert f"warning[uncovered-change]: agents follow {path}," in hook(repo)
        repo.commit()


def test_a_passing_hook_names_new_warnings_and_counts_old_ones(repo):
    repo.write(".grok/workflows/broken.rhai", "let = ;")
    repo.commit()
    repo.adopt(body=NO_MODE)
    repo.write("notes.txt", "new")
    assert hook(repo).endswith("not loadable; 1 warning from before. See: wfgov check")
    repo.workflow(f"// Moved down.\n{NO_MODE}")
    line = hook(repo)
    assert "warning[unapproved-revision] review: " in line
    assert "wfgov sign review; 2 warnings from before" in line
    assert "no-mode" not in line
    repo.workflow(f"{NO_MODE}\n// \u202e")
    assert "warning[hidden-text] .grok/workflows/review.rhai:" in hook(repo)
    assert "warning[no-mode]" in repo.wfgov("check").out


@pytest.mark.parametrize("committed", [True, False])
def test_init_is_short_and_starts_with_the_gravest(repo, committed):
    for number in range(20):
        repo.workflow(step("all" if number == 7 else "read-only"), f"flow-{number}")
        repo.write(f".grok/workflows/broken-{number}.rhai", "let = ;")
    allowed = [*(f"Bash(tool{x} status)" for x in range(200)), "Bash(python:*)"]
    permissions = {"allow": allowed, "defaultMode": "bypassPermissions"}
    repo.write(SETTINGS, json.dumps({"permissions": permissions, "env": {"A": "b"}}))
    if committed:
        repo.commit()
    out = repo.ok("init", "--yes", "--key", repo.key("ana")).out
    assert sum(len(x) // 80 + 1 for x in out.splitlines()) <= 60
    assert re.search(r"flow-7 +1 step +execute", out)
    assert len(re.findall(r"flow-\d+ +1 step +web, mcp-by-name, read", out)) == 19
    assert re.search(r"--setup\n.*bypasses.*\n +201 allow rules, such as Bash\(python:\*\)", out)
    assert ("wfgov diff" in out) != committed
    assert out.endswith("git add .wfgov\n")
    assert "tool199" in repo.ok(*(["show", "--setup"] if committed else ["diff"])).out


def test_the_hook_says_once_how_to_commit_for_review(governed):
    governed.workflow(step("execute"))
    governed.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    governed.git("add", "--all")
    out = governed.wfgov("check", "--staged").out
    assert (out.count("error["), out.count("--no-verify")) == (2, 1)


def test_a_guards_script_has_no_heading_of_its_own_and_is_named_once_in_a_diff(repo):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "./guard.sh"}]}]}
    repo.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    repo.write("guard.sh", "exit 2\n")
    (repo.root / "guard.sh").chmod(0o755)
    repo.commit()
    out = repo.ok("show", "--setup").out
    assert re.findall(r"(?m)^\S.*", out) == [".claude/settings.json", "Files that the set-up runs"]
    assert "guard.sh is executable" in out
    repo.write("guard.sh", "exit 0\n")
    assert repo.ok("diff").out.count("guard.sh") == 1
