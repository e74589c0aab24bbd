"""`wfgov audit` on a generated history, against `git log --raw` over the same paths."""

import json
import random
from argparse import Namespace
from collections.abc import Iterator

from generated import committed, written
from measure import WFGOV, Cost, Project, Row, grown

from wfgov.attest.signing import load_key
from wfgov.attest.statements import Approval, encode, shown_grants
from wfgov.hosts.base import View
from wfgov.hosts.known import HOSTS
from wfgov.tree.disk import DiskTree
from wfgov.workflows.revision import Revision, build

WORKFLOWS, EVERY = 25, 100
_PATHS = ".wfgov", *(f":(glob,icase)**/{x}/**" for host in HOSTS.values() for x in host.folders)


def _commits(project: Project, commits: int) -> Iterator[bytes]:
    """For git fast-import: 2,000 source files, and a signed approval with every revision."""
    key, chance = load_key(project.key, input), random.Random(1)
    policy = b'version = 1\nproject = "p"\n[signers.ana]\nadmin = true\nkeys = ["%b"]\n'
    policy %= project.public
    for number in range(commits):
        when = 1_600_000_000 + number * 600
        yield committed(when)
        file = f"src/{chance.randrange(40)}/{chance.randrange(50)}.txt"
        yield written(file, b"%d" % number)
        if number == 0:
            # So that a longer history is not also a larger tree.
            yield from (written(f"src/{x // 50}/{x % 50}.txt", b"") for x in range(2000))
            yield written(".wfgov/policy.toml", policy)
        if number % EVERY == 0:
            name, mode = f"w{number // EVERY % WORKFLOWS}", chance.choice(["read-only", "execute"])
            calls = (
                f'agent("Task {number}.{x}", #{{ label: "s{x}", capability_mode: "{mode}" }});\n'
                for x in range(6)
            )
            text = f'let meta = #{{ name: "{name}", description: "d" }};\n{"".join(calls)}'.encode()
            path = f".grok/workflows/{name}.rhai"
            made = build("grok", name, path, text, View(DiskTree(project.root)))
            assert isinstance(made, Revision)
            grants = shown_grants(made.permissions)
            approval = Approval("p", "grok", name, made.digest, grants, (), 6, str(when))
            bundle = key.bundle(encode(made.files, approval))
            yield written(path, text)
            yield written(f".wfgov/attestations/{number}.sigstore.json", bundle)


def _costs(commits: int) -> tuple[Cost, Cost, Cost]:
    """Of the log, of a first audit, and of one that is repeated after a new commit."""
    project, audit = Project(), [WFGOV, "audit", "--format", "json"]

    def load(stream: bytes = committed(1_700_000_000) + b"from refs/heads/main^0\n") -> None:
        project.run("git", "fast-import", "--quiet", feed=stream)

    load(b"".join(_commits(project, commits)))
    log = project.time(["git", "log", "--raw", "--", *_PATHS], runs=1)
    first = project.time(audit, runs=1, before=project.forget)
    repeated = project.time(audit, runs=1, before=load)
    found = [x for each in json.loads(project.output)["workflows"] for x in each["revisions"]]
    assert [x["approved_by"] for x in found] == [["ana"]] * (commits // EVERY)
    return log, first, repeated


def history(_options: Namespace) -> Iterator[Row]:
    small, (log, first, repeated) = _costs(5_000)[1], _costs(50_000)
    yield Row("`git log --raw`, 50,000 commits with 500 revisions", log)
    yield grown("`audit` of them, empty cache", small, first)
    ratio = repeated.cpu / log.cpu
    missed = ratio > 5 or repeated.memory > 300
    work = "The same, repeated after a new commit"
    yield Row(work, repeated, f"{ratio:.1f}x `git log`", "5x, 300 MiB", missed)
