"""Every command and call of the API, on real repositories and at ten times their size."""

import json
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

import clones
import enlarged
from generated import RECORDED_RUN
from measure import WFGOV, Command, Cost, Project, Row, grown, skipped

_AS_IT_IS = (
    "list",
    "show",
    "show --format json",
    "show {name} --format mermaid",
    "show --setup",
    "hash",
    "audit --now",
    "audit --now --format html",
    "tighten {name} --to read-only",
    "explain hidden-text",
    "api.resolve('.')",
    "api.analyse('.')",
    "api.analyse_setup('.')",
    "init --yes",
)
_APPROVED = (
    "verify",
    "verify {name}",
    "api.verify('.')",
    "gate",
    "hook install",
    "receipt",
    "eval {name} --defects ../defects.json --findings ../defects.json",
    "revoke {name} --reason Leaks --yes",
    "policy show",
    "policy add-signer bo ../bo.pub",
)
_EDITED = (
    "diff",
    "api.diff('.')",
    *(f"check --format {x}" for x in ("text", "json", "markdown", "sarif", "github", "gitlab")),
    "api.check('.')",
    "sign {name} --yes",
    "sign --setup --yes",
    "sign --all --yes",
)
_WITH_A_NEW_SIGNER = "policy sign --yes", "policy remove-signer bo", "policy retire-key ../bo.pub"


def _command(line: str, workflow: dict) -> Command:
    if line.startswith("api."):
        return sys.executable, "-P", "-c", f"from wfgov import api; {line}"
    if line == "gate":
        return WFGOV, "gate", "--host", workflow["host"]
    return WFGOV, *shlex.split(line.format(name=shlex.quote(workflow["path"])))


def _launch(project: Project, workflow: dict) -> bytes:
    """What either host tells the gate."""
    call = {"hook_event_name": "PreToolUse", "cwd": str(project.root)}
    given = {"name": workflow["name"]}
    if workflow["host"] == "grok":
        call |= {"sessionId": "s", "toolName": "workflow", "toolInput": given}
    else:
        call |= {"session_id": "s", "tool_name": "Workflow", "tool_input": given}
    return json.dumps(call).encode()


def _edit(project: Project, workflows: list[dict]) -> None:
    """Edit a tenth of the workflows, and add a hook."""
    for workflow in workflows[len(workflows) // 2 % 10 :: 10]:
        with (project.root / workflow["path"]).open("a") as file:
            file.write("\n")
    hooks = [{"hooks": [{"type": "command", "command": "make lint"}]}]
    project.write(".grok/hooks/added.json", json.dumps({"hooks": {"Stop": hooks}}))


def _costs(project: Project, is_cold: bool) -> Iterator[tuple[str, Cost]]:
    workflows = enlarged.workflows(project)
    median = workflows[len(workflows) // 2]
    project.write("../defects.json", json.dumps([{"path": median["path"], "line": 1}]))
    project.write("../bo.pub", Project().public)
    sessions = project.home / ".grok/sessions" / quote(str(project.root), safe="")
    shutil.copytree(RECORDED_RUN, sessions)

    def restore() -> None:
        project.run("git", "clean", "--quiet", "--force", "-d", "--", ".wfgov")
        project.run("git", "checkout", "--quiet", "--", ".wfgov", statuses=(0, 1))
        if is_cold:
            project.forget()

    def timed(lines: tuple[str, ...]) -> Iterator[tuple[str, Cost]]:
        for line in lines:
            # A workflow that cannot be tightened is refused only after the work is done.
            statuses = (0, 2) if line.startswith("tighten") else (0, 1)
            command, feed = _command(line, median), _launch(project, median)
            time = partial(project.time, command, runs=1, before=restore, feed=feed)
            if not is_cold:
                time(statuses=statuses)
            yield line.replace("{name}", "FILE").replace("../", ""), time(statuses=statuses)

    yield from timed(_AS_IT_IS)
    project.commit()
    yield from timed(_APPROVED)
    project.run("git", "add", "--all")
    yield from timed(_WITH_A_NEW_SIGNER)
    project.run("git", "reset", "--quiet", "--hard")
    _edit(project, workflows)
    yield from timed(_EDITED)


def _rows(options: Namespace, is_cold: bool) -> Iterator[Row]:
    if not (found := clones.found(options)):
        yield skipped("Every command", "no --clones")
    for name, clone in found.items():
        title, own = name.replace("+", "/"), enlarged.project_of(clone, 1)
        if not enlarged.workflows(own):
            yield skipped(f"Every command, {title}", "no workflow at its tip would run")
            continue
        projects = own, enlarged.project_of(clone, 10)
        for (line, small), (_, large) in zip(*(_costs(x, is_cold) for x in projects), strict=True):
            work = f"`{line}`{'' if is_cold else ', warm'}, {title}"
            yield Row(work, small)
            yield grown("The same, at ten times its size", small, large)


warm = partial(_rows, is_cold=False)
cold = partial(_rows, is_cold=True)
