"""Edited files, as a patch and on disk."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, write_atomically
from wfgov.tree import steps
from wfgov.tree.disk import DiskTree

_BY_HAND = "Nothing was written. Make the edit by hand."


class Edit(NamedTuple):
    path: str
    old: bytes | None
    new: bytes


def require_inside(root: Path, path: str) -> None:
    """An error unless plain folders of the repository lead to a plain file, or to nothing."""
    if os.path.isabs(path) or {"", ".", "..", ".git"} & set(re.split(r"[/\\]", path.lower())):
        raise WfgovError(
            f"{path} is outside the repository",
            "Copy it into the repository, or run this in the folder that holds it.",
        )
    if obstacle := DiskTree(root).obstacle(path):
        what = "a link" if obstacle.kind == "symlink" else "not a plain file"
        raise WfgovError(f"{obstacle.path} is {what}, and nothing is written through one", _BY_HAND)


def on_disk(root: Path, path: str) -> bytes | None:
    require_inside(root, path)
    return (root / path).read_bytes() if (root / path).exists() else None


def patch(edits: Sequence[Edit]) -> str:
    """What `git apply` takes. Bytes that are not UTF-8 are kept as surrogates."""
    return "".join(line for edit in edits for line in _patch_of(edit))


def _patch_of(edit: Edit) -> Iterator[str]:
    a, b = _quoted(f"a/{edit.path}"), _quoted(f"b/{edit.path}")
    yield f"diff --git {a} {b}\n"
    if edit.old is None:
        yield "new file mode 100644\n"
    # Only a line feed ends a line for git.
    old, new = (
        re.findall(r"[^\n]*\n|[^\n]+", x.decode(errors="surrogateescape"))
        for x in (edit.old or b"", edit.new)
    )
    for line in unified_diff(old, new, "/dev/null" if edit.old is None else a, b):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(path: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\#]', lambda x: b"\\%03o" % x[0][0], os.fsencode(path)).decode()
    return path if escaped == path and " " not in path else f'"{escaped}"'


def write(root: Path, edits: Sequence[Edit]) -> None:
    """Write all the files, or none."""
    with locked(root), ExitStack() as undo:
        for edit in edits:
            if on_disk(root, edit.path) != edit.old:
                raise WfgovError(f"{edit.path} changed in the meantime", "Run it again.")
        # New files come first, so that no kill leaves a workflow that names a missing one.
        for path, old, new in sorted(edits, key=lambda x: x.old is not None):
            file = root / path
            if old is None:
                for folder in (root / x for x in list(steps(path))[:-1]):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                write_atomically(file, new)
                undo.callback(file.unlink)
            else:
                _replace(file, new)
                undo.callback(_replace, file, old)
        undo.pop_all()


def _replace(file: Path, content: bytes) -> None:
    mode = stat.S_IMODE(file.stat().st_mode)
    write_atomically(file, content, mode)
    # The umask applies to a new file.
    if stat.S_IMODE(file.stat().st_mode) != mode:
        file.chmod(mode)
