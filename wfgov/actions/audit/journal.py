"""The jsonl file of a fleet: it grows by a line for each repository, and can be resumed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from wfgov.actions.audit.records import AuditedRepository
from wfgov.actions.audit.stored import result_of
from wfgov.model.permissions.wording import counted, some_of
from wfgov.project.remotes import label_of
from wfgov.support.errors import WfgovError
from wfgov.support.files import is_stream, write_atomically

_START = b'{"repository": '


def mark_of(file: Path) -> Path:
    """It stands beside a file while that is unfinished, and holds what the file held before."""
    return file.parent / f"{file.name}.unfinished"


def unfinished(file: Path) -> WfgovError | None:
    """The error for taking a file for a whole audit, or replacing it, while it is not finished."""
    if not (os.path.lexists(mark_of(file)) and file.exists()):
        return None
    return WfgovError(
        f"{file} holds an audit that has not finished",
        f"To go on, run that audit again with --resume. To give it up, delete {mark_of(file)}.",
    )


def finished_in(file: Path, options: str) -> dict[str, AuditedRepository]:
    """The results that an audit with these options can take over, with those that failed."""
    if is_stream(file):
        raise WfgovError(f"{file} is no file to resume from", "Give --output a plain file.")
    if not file.exists():
        return {}
    found = {}
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                result = result_of(line, f"{file}:{number}")
            except WfgovError:
                if _is_torn(line):
                    break
                raise
            if result.options != options:
                raise WfgovError(
                    f"{file}:{number} was made with other options, another organisation's policy "
                    "or another version of wfgov",
                    "Give the options of that audit, or another --output.",
                )
            found[result.repository] = result
    return found


def taken_over(held: Mapping[str, AuditedRepository], repositories: list[str]) -> Iterator[str]:
    """Says what stays in the file as it is, since it may be stale."""
    named = set(map(label_of, repositories))
    if done := [x for name, x in held.items() if name in named and not x.error]:
        oldest = min(x.audited_on or "an unknown day" for x in done)
        yield f"Keeping {counted(len(done), 'result')}, the oldest from {oldest}."
    if others := sorted(held.keys() - named):
        yield f"Also keeping what you did not name: {some_of(others)}."


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of a result. A power cut can leave zeros for the rest."""
    return not line.endswith(b"\n") and _START.startswith(line.rstrip(b"\0")[: len(_START)])


@contextmanager
def appending(file: Path, kept: list[str] | None) -> Iterator[Callable[[str], None]]:
    """Gives what adds a line. `kept` has the lines to resume from, or is None to start anew."""
    is_file, mark = not is_stream(file), mark_of(file)
    if is_file:
        if kept is None and os.path.lexists(file):
            os.replace(file, mark)
        elif not os.path.lexists(mark):
            write_atomically(mark, b"")
        write_atomically(file, "".join(f"{x}\n" for x in kept or ()).encode())
    with file.open("ab") as stream:

        def add(line: str) -> None:
            stream.write(f"{line}\n".encode())
            stream.flush()

        yield add
    if is_file:
        mark.unlink(missing_ok=True)
