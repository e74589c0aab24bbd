"""Many repositories: sharing them out, auditing them side by side, and joining the results."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from wfgov.actions.audit import Json, Settings, blank
from wfgov.actions.audit.repository import audit
from wfgov.project.remotes import label_of
from wfgov.support.errors import WfgovError
from wfgov.support.parallel import away_from_repository

_NULL = type(None)
_COMMIT = {"commit": str, "date": str, "author": str}
_REVISION = _COMMIT | {
    **dict.fromkeys(("digest", "script_sha256", "verdict"), str),
    **{key: [str] for key in ("capabilities", "approved_by", "self_approved_by", "expansions")},
    **dict.fromkeys(("self_approved", "revoked", "on_main"), bool),
    **dict.fromkeys(("previous", "authoring_model", "authoring_model_source"), (str, _NULL)),
    "unapproved_seconds": (int, _NULL),
    "unapproved_periods": [{"from": str, "until": (str, _NULL)}],
}
_WORKFLOW = {
    **dict.fromkeys(("host", "name", "path", "state"), str),
    **{key: [dict] for key in ("steps", "evaluations", "receipts")},
    "deleted": bool,
    "current": (str, _NULL),
    "tokens_per_accepted": (int, float, _NULL),
    "answers": [{"question": str, "answer": str}],
    "events": [_COMMIT | {"kind": str, "reason": (str, _NULL)}],
    "revisions": [_REVISION],
}
_RESULT = {
    "repository": str,
    **dict.fromkeys(("error", "next_step"), (str, _NULL)),
    **dict.fromkeys(("incomplete", "has_policy"), bool),
    "incomplete_because": [str],
    "policy_changes": [
        _COMMIT | {"kind": str, "signed": bool, "signed_by": [str], "signed_late": bool}
    ],
    "workflows": [_WORKFLOW],
}


def shard(repositories: Iterable[str], index: int, count: int) -> list[str]:
    """Jobs agree whatever the order of their lists, and whatever credentials each was given."""
    return sorted(repositories, key=label_of)[index - 1 :: count]


def _apart(folder: str, given: str, settings: Settings) -> Json:
    """A process for each repository, so that a crash or a large one costs the others nothing."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        with ProcessPoolExecutor(1, get_context("spawn"), os.chdir, (folder,)) as pool:
            return pool.submit(audit, given, settings).result()
    except Exception as error:
        message = f"its audit stopped with {type(error).__name__}"
        return blank(label_of(given), message, "Audit it alone to see why.")


def audit_all(
    repositories: list[str], settings: Settings, jobs: int, done: Callable[[int, Json], None]
) -> list[Json]:
    """In the order given. `done` hears of each as it ends."""
    if len(repositories) == 1:
        return [audit(repositories[0], settings)]
    from concurrent.futures import ThreadPoolExecutor, as_completed

    pool = ThreadPoolExecutor(jobs)
    with away_from_repository() as folder:
        try:
            futures = [pool.submit(_apart, folder, given, settings) for given in repositories]
            for count, future in enumerate(as_completed(futures), 1):
                done(count, future.result())
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)


def _fits(value: object, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            key in value and _fits(value[key], part) for key, part in shape.items()
        )
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    return isinstance(value, shape)


def merge(files: Iterable[str]) -> list[Json]:
    """Of two results for one repository the later stands, as when a failed job is run again."""
    found: dict[str, Json] = {}
    for file in files:
        with Path(file).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    result = json.loads(line)
                except (ValueError, RecursionError):
                    result = None
                if not _fits(result, _RESULT):
                    raise WfgovError(
                        f"{file}:{number} is not a repository's result",
                        "Write it again with: wfgov audit --format jsonl",
                    )
                found[result["repository"]] = result
    return [found[name] for name in sorted(found)]
