"""`wfgov audit` of real clones, against the least that an audit must do."""

import hashlib
import io
import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from measure import WFGOV, Cost, Project, Row, skipped

_FLOORS, _MEMORY = 3, 300
_CHANGED = re.compile(r":\d+ \d+ \w+ (\w+) [AMT]\0([^\0]*)\0")


def found(options: Namespace) -> dict[str, Path]:
    """The clones by name. Each is a folder in `--clones`, or lies right inside one."""
    clones = {}
    for folder in sorted(options.clones.resolve().iterdir()) if options.clones else ():
        inside = [x for x in (folder, *folder.glob("*")) if _is_repository(x)]
        if inside and re.search(options.named, folder.name):
            clones[folder.name] = inside[0]
    return clones


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or all((folder / x).exists() for x in ("HEAD", "objects"))


def _scripts(project: Project, clone: Path, workflows: list[dict]) -> list[str]:
    """Write out each distinct script that the audit has a revision of, and give their paths."""
    revisions = [x for workflow in workflows for x in workflow["revisions"]]
    wanted = {x["script_sha256"] for x in revisions}
    endings = tuple({PurePosixPath(x["path"]).suffix for x in workflows})
    commits = "".join({f"{x['commit']}\n" for x in revisions}).encode()
    diff = "diff-tree", "--stdin", "-r", "-m", "-z", "--root", "--no-renames"
    changed = dict(_CHANGED.findall(project.run("git", "-C", clone, *diff, feed=commits)))
    objects = {blob: path for blob, path in changed.items() if path.endswith(endings)}
    # A commit can also make a revision of a script that it leaves alone.
    for workflow in workflows:
        path = workflow["path"]
        objects |= {f"{x['commit']}:{path}": path for x in workflow["revisions"]}
    written = {}
    for path, content in zip(objects.values(), _blobs(project, clone, objects), strict=True):
        digest = hashlib.sha256(content).hexdigest()
        if digest in wanted and digest not in written:
            written[digest] = f"../scripts/{digest}/{PurePosixPath(path).name}"
            project.write(written[digest], content)
    if lacking := len(wanted) - len(written):
        print(f"{clone}: the floor leaves out {lacking} of {len(wanted)} scripts", file=sys.stderr)
    return [*written.values()]


def _blobs(project: Project, clone: Path, objects: Iterable[str]) -> Iterator[bytes]:
    """One that the clone lacks is empty."""
    feed = "".join(f"{x}\n" for x in objects).encode()
    stream = io.BytesIO(project.run_raw("git", "-C", clone, "cat-file", "--batch", feed=feed))
    while header := stream.readline().split():
        yield b"" if header[-1] == b"missing" else stream.read(int(header[-1]) + 1)[:-1]


def _costs(clone: Path) -> tuple[Cost, float, int]:
    """The audit's cost, the floor's CPU time, and the number of distinct scripts."""
    project = Project()
    audit = project.cold([WFGOV, "audit", "--format", "json", clone])
    scripts = _scripts(project, clone, json.loads(project.output)["workflows"])
    # Finding renames needs blobs, which a clone may lack, and would raise the floor.
    log = project.cold(["git", "-C", clone, "log", "--all", "--raw", "--no-renames"])
    show = project.cold([WFGOV, "show", "--format", "json", *scripts], statuses=(0, 2))
    return audit, log.cpu + show.cpu, len(scripts)


def audit(options: Namespace) -> Iterator[Row]:
    if not (clones := found(options)):
        yield skipped("`audit`", "no --clones")
    for name, clone in clones.items():
        cost, floor, scripts = _costs(clone)
        ratio, limit = cost.cpu / floor, f"{_FLOORS}x, {_MEMORY} MiB"
        missed = ratio > _FLOORS or cost.memory > _MEMORY
        work = f"`audit` of {name.replace('+', '/')}, {scripts} scripts"
        yield Row(work, cost, f"{ratio:.1f}x its floor", limit, missed)


def audit_now(options: Namespace) -> Iterator[Row]:
    if not (clones := found(options)):
        yield skipped("`audit --now`", "no --clones")
        return
    project, command = Project(), [WFGOV, "audit", "--now", "--format", "json", *clones.values()]
    cold = project.cold(command)
    totals = json.loads(project.output)["front"]["totals"]
    what = f"{totals['workflows']:,} workflows and {totals['powers']:,} powers"
    yield Row(f"`audit --now` of {len(clones)} repositories with {what}", cold)
    yield Row("The same, warm", project.time(command, runs=1, is_warm=True))
