"""Reads the results that `audit --format jsonl` wrote."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wfgov.actions.audit.records import AuditedRepository
from wfgov.support.errors import WfgovError

_SURROGATE = re.compile(rb"\\u(?i:d[89a-f][0-9a-f]{2})")


def merged(files: Iterable[str]) -> list[AuditedRepository]:
    """The results by name. Of two for one repository the later stands, as from a repeated job."""
    found: dict[str, AuditedRepository] = {}
    for file in files:
        with Path(file).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    result = result_of(line, f"{file}:{number}")
                    found[result.repository] = _completed(result)
    return [found[name] for name in sorted(found)]


def _completed(result: AuditedRepository) -> AuditedRepository:
    """wfgov 0.2.0 gave some facts of a workflow only with its revisions."""
    workflows = (x if x.script_sha256 else x.with_latest() for x in result.workflows)
    return replace(result, workflows=tuple(workflows))


def result_of(line: bytes, place: str) -> AuditedRepository:
    # pydantic is heavy, and only a merge needs it.
    from pydantic import ValidationError

    from wfgov.support.validation import adapter

    validator = adapter(AuditedRepository)
    line = line.removeprefix(b"\xef\xbb\xbf")
    # A name that is not UTF-8 is stored with lone surrogates, which pydantic's parser refuses.
    # Such a line is validated without them, and then read again with them.
    plain, surrogates = _SURROGATE.subn(rb"\\ufffd", line)
    try:
        result: AuditedRepository = validator.validate_json(plain, strict=True)
        return validator.validate_python(json.loads(line)) if surrogates else result
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        fault = f"{where}: {first['msg']}" if where else first["msg"]
        raise WfgovError(
            f"{place} is not a repository's result ({fault})",
            "Write it again with: wfgov audit --format jsonl",
        ) from None
