"""Generated repositories: for each workflow, 10 attestations and 100 other files."""

import hashlib
import json
import math
import os
import random
import shutil
from argparse import Namespace
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from measure import WFGOV, Cost, Project, Row, grown, in_starts

from wfgov.attest.bundles import store
from wfgov.attest.signing import load_key
from wfgov.attest.statements import Approval, Revocation, ShownGrant, encode
from wfgov.model.digests import File

_LARGE, _STEPS = 1000, 6
RECORDED_RUN = Path(__file__).parents[1] / "fixtures/runs/grok/schema-retry/project"
_READING = "list", "show", "hash", "check", "check --staged", "verify", "audit", "policy show"
_WORDS = "read the change and report each defect with its line then run tests for module".split()


def written(path: str, content: bytes) -> bytes:
    """For git fast-import."""
    return b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)


def committed(when: int) -> bytes:
    return b"commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 0\n" % when


def _place(number: int) -> tuple[str, str]:
    """Its host and path. The two script hosts take turns."""
    if number % 2:
        return "claude", f".claude/workflows/w{number}.js"
    return "grok", f".grok/workflows/w{number}.rhai"


def _script(number: int, turn: int = 0) -> str:
    """About 5 KB. Ten workflows share an agent type, and one in twenty runs another."""
    chance, kind = random.Random(f"{number} {turn}"), f"type{number // 10}"
    prompts = [
        f"In src/{number}/{x}.txt, {' '.join(chance.choices(_WORDS, k=140))}" for x in range(_STEPS)
    ]
    meta = f'{{ name: "w{number}", description: "Generated" }};\n'
    if _place(number)[0] == "grok":
        options = f'capability_mode: "read-only", agent_type: "{kind}"'
        calls = (
            f'agent("{x}", #{{ label: "s{at}", {options} }});\n' for at, x in enumerate(prompts)
        )
        return f"let meta = #{meta}{''.join(calls)}"
    calls = (
        f'await agent("{x}", {{ label: "s{at}", agentType: "{kind}" }});\n'
        for at, x in enumerate(prompts)
    )
    nested = f'await workflow("w{number - 2}");\n' if number % 20 == 19 else ""
    return f"export const meta = {meta}{''.join(calls)}{nested}"


def _definition(number: int) -> str:
    return f"---\nname: type{number}\ndescription: d\ntools: Read, Grep\n---\nReview.\n"


def _files(size: int) -> Iterator[bytes]:
    yield committed(1_600_000_000)
    yield written(".gitattributes", b"*.png filter=lfs diff=lfs merge=lfs -text\n")
    for number in range(size):
        yield written(_place(number)[1], _script(number).encode())
        yield from (written(f"src/{number}/{x}.txt", b"%d %d" % (number, x)) for x in range(100))
    for number in range(math.ceil(size / 10)):
        yield written(f".claude/agents/type{number}.md", _definition(number).encode())


def _sign_the_past(project: Project, size: int) -> None:
    """Nine earlier statements about each workflow. One in a hundred is a revocation."""
    key = load_key(project.key, input)
    grants = tuple(
        ShownGrant(x, f"s{x}", ("read",), "none", (), (), 1, True) for x in range(_STEPS)
    )
    for count in range(size * 9):
        (host, path), name = _place(count // 9), f"w{count // 9}"
        digest, when = (
            hashlib.sha256(b"%d" % count).hexdigest(),
            f"2020-01-0{count % 9 + 1}T00:00:00+00:00",
        )
        predicate = (
            Approval("project", host, name, digest, grants, (), _STEPS, when)
            if count % 100
            else Revocation("project", "revision", "It leaks", when, host, name, digest)
        )
        store(project.root, predicate, "ana", key.bundle(encode([File(path, digest)], predicate)))


@cache
def _project(size: int) -> tuple[Project, Cost]:
    """With what `init` cost."""
    project = Project()
    project.run("git", "fast-import", "--quiet", feed=b"".join(_files(size)))
    project.run("git", "reset", "--quiet", "--hard")
    init = project.time([WFGOV, "init", "--yes"], runs=1, before=project.forget)
    _sign_the_past(project, size)
    project.commit()
    project.run("git", "repack", "-adq")
    return project, init


def scale(_options: Namespace) -> Iterator[Row]:
    project = _project(_LARGE)[0]
    cost = project.time([WFGOV, "check", "--staged"], runs=7)
    work = "`check --staged`, 1,000 workflows, 10,000 attestations, 100,000 other files"
    row = in_starts(work, cost, 100)
    yield row._replace(limit=f"{row.limit}, 200 MiB", missed=row.missed or cost.memory > 200)
    turns = iter(range(1, 8))

    def edit() -> None:
        project.write(_place(1)[1], _script(1, next(turns)))
        project.write("src/0/0.txt", "Edited")
        project.run("git", "add", "--all")

    edited = project.time([WFGOV, "check", "--staged"], runs=7, before=edit)
    yield in_starts("The same, one workflow and one other file edited", edited)
    project.run("git", "reset", "--quiet", "--hard")

    def redefine() -> None:
        project.write(".claude/agents/type0.md", _definition(0) + os.urandom(4).hex())
        project.run("git", "add", "--all")

    redefined = project.time([WFGOV, "check", "--staged"], before=redefine)
    yield in_starts("The same, one agent definition edited", redefined)
    project.run("git", "reset", "--quiet", "--hard")


def _costs(size: int) -> Iterator[tuple[str, Cost]]:
    project, init = _project(size)
    time = partial(project.time, runs=1 if size == _LARGE else 3)
    yield "`init`, empty cache", init
    for command in _READING:
        yield f"`{command}`", time([WFGOV, *command.split()])
    defects = [{"path": f"src/{number}/0.txt", "line": 1} for number in range(size)]
    project.write("../defects.json", json.dumps(defects))
    given = "--defects", "../defects.json", "--findings", "../defects.json"
    yield "`eval`, a defect for each", time([WFGOV, "eval", "w0", *given])
    shutil.copytree(
        RECORDED_RUN, project.home / ".grok/sessions" / quote(str(project.root), safe="")
    )
    # The recorded run is of no approved revision, which gives status 1.
    yield "`receipt`", time([WFGOV, "receipt"], statuses=(0, 1))

    def withdraw() -> None:
        project.run("git", "clean", "--quiet", "--force", ".wfgov")

    revoke = [WFGOV, "revoke", "w0", "--reason", "It leaks", "--yes"]
    yield "`revoke`", time(revoke, before=withdraw)
    withdraw()
    for number in range(0, size, 10):
        project.write(_place(number)[1], _script(number, 1))
    yield "`diff`, a tenth edited", time([WFGOV, "diff"])
    yield "`sign --all`, a tenth edited", time([WFGOV, "sign", "--all", "--yes"], before=withdraw)
    withdraw()
    project.run("git", "reset", "--quiet", "--hard")


def growth(_options: Namespace) -> Iterator[Row]:
    for (work, small), (_, large) in zip(_costs(_LARGE // 10), _costs(_LARGE), strict=True):
        yield grown(f"{work}, 1,000 workflows", small, large)
