"""Real scripts, beside the tools that someone might use instead."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from measure import WFGOV, Cost, Project, Row, faster, in_starts, in_turns, lacking, skipped

from wfgov.attest.bundles import FOLDER, read_bundle

_HOSTS = {
    "grok": ("Grok", ".grok/workflows", "*.rhai"),
    "claude": ("Claude Code", ".claude/workflows", "*.js"),
}
_APPROVED, _ANALYSED = 50, 100
_SKILLS, _HOOKS = 200, 50
_PATTERNS = (
    "agent(...)",
    "agent($P, {..., agentType: $T, ...})",
    "agent($P, {..., isolation: $T, ...})",
    "workflow(...)",
)


def _evenly(files: list[Path], count: int) -> list[Path]:
    count = min(count, len(files))
    return [files[index * len(files) // count] for index in range(count)]


def _scripts(folder: Path, host: str) -> list[Path]:
    return sorted(folder.resolve().rglob(_HOSTS[host][2]))


def _in_place(folder: Path, host: str) -> list[Path]:
    return [x for x in _scripts(folder, host) if x.parent.match(_HOSTS[host][1])]


@cache
def _approved(folder: Path, host: str) -> tuple[Project, list[Path]]:
    """A project with 50 of the scripts that the host would load, and their files."""
    project, place = Project(), _HOSTS[host][1]
    for script in _in_place(folder, host):
        project.write(f"{place}/{script.name}", script.read_bytes())
    listed = json.loads(project.run(WFGOV, "list", "--format", "json"))["workflows"]
    active = [project.root / x["path"] for x in listed if x["status"] == "active" and x["path"]]
    files = _evenly(active, _APPROVED)
    for file in {*(project.root / place).iterdir()} - {*files}:
        file.unlink()
    project.adopt()
    return project, files


def _each(options: Namespace, part: str, rows: Callable[..., Iterator[Row]]) -> Iterator[Row]:
    for host, (title, place, _) in _HOSTS.items():
        if (folder := getattr(options, host)) and _in_place(folder, host):
            project, files = _approved(folder, host)
            yield from rows(project, files, f"{len(files)} approved {title} workflows")
        else:
            yield skipped(f"{part}, {title}", f"no --{host} folder with a {place}")


def _hook(project: Project, files: list[Path], what: str) -> Iterator[Row]:
    time = partial(project.time, [WFGOV, "check", "--staged"], runs=21)
    yield in_starts(f"The hook, warm, {what}, none changed", time(), 10)
    edited = sorted(files, key=lambda x: x.stat().st_size)[len(files) // 2]

    def edit() -> None:
        edited.write_bytes(edited.read_bytes() + b"\n// Again\n")
        project.run("git", "add", "--all")

    yield in_starts("The same, the one of median size edited", time(before=edit), 15)
    project.run("git", "reset", "--quiet", "--hard")
    yield from _hook_with_setup(project)


def _hook_with_setup(project: Project) -> Iterator[Row]:
    """The hook beside a large set-up, which is taken away again afterwards."""
    hooks = []
    for number in range(_SKILLS):
        matter = f"name: s{number}\ndescription: d\nallowed-tools: Read, Bash(make t{number}:*)"
        text = "Follow the team's conventions.\n" * 100
        project.write(f".claude/skills/s{number}/SKILL.md", f"---\n{matter}\n---\n{text}")
    for number in range(_HOOKS):
        script = f".claude/hooks/h{number}.sh"
        project.write(script, f"echo {number}\n")
        command = {"type": "command", "command": f'sh "$CLAUDE_PROJECT_DIR/{script}"'}
        hooks.append({"matcher": "Bash", "hooks": [command]})
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": hooks}}, indent=2))
    project.commit()
    time = partial(project.time, [WFGOV, "check", "--staged"], runs=21)

    def edit(path: str) -> None:
        with (project.root / path).open("a") as file:
            file.write("Again.\n")
        project.run("git", "add", "--all")

    work = f"Beside {_SKILLS} skills and {_HOOKS} hooks, an ordinary file edited"
    yield in_starts(work, time(before=partial(edit, "notes.txt")), 10)
    skill = partial(edit, ".claude/skills/s1/SKILL.md")
    yield in_starts("The same, a skill's text edited", time(before=skill), 15)
    project.run("git", "reset", "--quiet", "--hard", "HEAD^")


def _verify(project: Project, files: list[Path], what: str) -> Iterator[Row]:
    verify, work = partial(project.time, [WFGOV, "verify"], runs=7), f"`verify`, warm, {what}"
    peer = "A loop of `cosign verify-blob-attestation` over them"
    if why := lacking("cosign"):
        yield from (in_starts(work, verify()), skipped(peer, why))
        return
    public = project.private.public_key()
    project.write(
        "../key.pem", public.public_bytes(form.Encoding.PEM, form.PublicFormat.SubjectPublicKeyInfo)
    )
    loop = []
    for file in (project.root / FOLDER).iterdir():
        statement = json.loads(read_bundle("", file.read_bytes()).payload)
        command = ["cosign", "verify-blob-attestation", "--bundle", file, "--key", "../key.pem"]
        command += ["--insecure-ignore-tlog", "--type", statement["predicateType"]]
        loop.append([*command, statement["subject"][0]["name"]])
    ours, theirs = in_turns(verify, partial(project.peer, *loop))
    yield from (faster(work, ours, theirs, "cosign"), Row(peer, theirs))


def _cold_check(project: Project, files: list[Path], what: str) -> Iterator[Row]:
    """As in CI: the edit is committed, and the cache is empty."""
    by_size = sorted(files, key=lambda x: x.stat().st_size)
    median = by_size[len(files) // 2]
    for work, edited, most in (
        (f"`check --base`, empty cache, {what}, the one of median size edited", median, 40),
        ("The same, the largest edited", by_size[-1], None),
    ):
        edited.write_bytes(edited.read_bytes() + b"\n// Again\n")
        project.commit()
        check = [WFGOV, "check", "--base", "HEAD^"]
        cost = project.time(check, runs=5 if most else 1, before=project.forget, statuses=(0, 1))
        yield in_starts(work, cost, most)
        project.run("git", "reset", "--quiet", "--hard", "HEAD^")


hook = partial(_each, part="hook", rows=_hook)
verify = partial(_each, part="verify", rows=_verify)
cold_check = partial(_each, part="check", rows=_cold_check)


def analysis(options: Namespace) -> Iterator[Row]:
    for host, (title, *_) in _HOSTS.items():
        if not (folder := getattr(options, host)):
            yield skipped(f"`show`, {title}", f"no --{host} folder")
            continue
        project, files = Project(), _evenly(_scripts(folder, host), _ANALYSED)
        show = partial(_show, project, files)
        size = sum(file.stat().st_size for file in files) / 1e6
        work = f"`show`, empty cache, {len(files)} {title} scripts of {size:.1f} MB in all"
        if host == "claude":
            yield from _against_semgrep(project, files, work, show)
        else:
            yield Row(work, *in_turns(show))


def _show(project: Project, files: list[Path]) -> Cost:
    # A script that its host would not load gives status 2, and the rest are shown.
    cost = project.cold([WFGOV, "show", "--format", "json", *files], statuses=(0, 2))
    shown = json.loads(project.output)
    assert len(shown["workflows"]) + len(shown["errors"]) == len(files)
    return cost


def _against_semgrep(
    project: Project, files: list[Path], work: str, show: Callable[[], Cost]
) -> Iterator[Row]:
    peer = "Semgrep with four patterns, on the same scripts"
    if why := lacking("semgrep"):
        yield from (Row(work, *in_turns(show)), skipped(peer, why))
        return
    common = {"languages": ["javascript"], "severity": "INFO", "message": "A call"}
    rules = [common | {"id": f"call-{at}", "pattern": x} for at, x in enumerate(_PATTERNS)]
    project.write("../rules.yml", json.dumps({"rules": rules}))
    for index, file in enumerate(files):
        project.write(f"../copies/{index}.js", file.read_bytes())
    scan = ["semgrep", "scan", "--config", "../rules.yml", "--json", "--no-git-ignore"]
    scan += ["--metrics", "off", "--disable-version-check", "../copies"]
    ours, theirs = in_turns(show, partial(project.peer, scan))
    assert len(json.loads(project.output)["paths"]["scanned"]) == len(files)
    yield from (faster(work, ours, theirs, "Semgrep", 3), Row(peer, theirs))
