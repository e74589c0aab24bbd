"""`check --base` of an edit to a real repository's set-up, beside `agents-shipgate diff`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import clones
import enlarged
from measure import (
    WFGOV,
    Cost,
    Project,
    Row,
    faster,
    guarded,
    in_starts,
    in_turns,
    lacking,
    skipped,
)

_SETTINGS, _PEER = ".claude/settings.json", "agents-shipgate"


def check(options: Namespace) -> Iterator[Row]:
    found = clones.found(options)
    if why := lacking(_PEER) if found else "no --clones":
        yield skipped("`check --base` of an edit to the set-up", why)
        return
    for name, clone in found.items():
        listed = Project().run("git", "-C", clone, "ls-tree", "HEAD", _SETTINGS)
        if listed.startswith("100"):
            title = name.replace("+", "/")
            yield from guarded(title, _rows(title, clone))


def _rows(name: str, clone: Path) -> Iterator[Row]:
    project, numbers = enlarged.project_of(clone, 1), count()
    project.adopt()
    base = project.run("git", "rev-parse", "HEAD").strip()
    check, diff = [WFGOV, "check", "--base", base], [_PEER, "diff", "--base", base, "--json"]

    def edit() -> str:
        """Commit an allow rule that no run has seen."""
        project.run("git", "reset", "--quiet", "--hard", base)
        settings = json.loads((project.root / _SETTINGS).read_bytes())
        rule = f"WebFetch(domain:host{next(numbers)}.example.com)"
        settings.setdefault("permissions", {}).setdefault("allow", []).append(rule)
        project.write(_SETTINGS, json.dumps(settings, indent=2))
        project.commit()
        return rule

    def ours() -> Cost:
        cost = project.time(check, before=edit, statuses=(1,))
        project.expect("setup-expansion")
        return cost

    def theirs() -> Cost:
        rule, cost = edit(), project.peer(diff)
        project.expect(rule)
        return cost

    # Both get a run to warm up.
    edit()
    project.run(*check, statuses=(1,))
    project.peer(diff)
    work = f"`check --base` of a new allow rule, warm, {name}"
    peer = f"`{_PEER} diff` of such an edit"
    # It gives up at a symlink, for example.
    if json.loads(project.output)["comparison_status"] == "incomparable":
        yield from (in_starts(work, ours()), skipped(peer, "it answers `incomparable`"))
        return
    own, other = in_turns(ours, theirs)
    yield from (faster(work, own, other, _PEER, 10), Row(peer, other))
