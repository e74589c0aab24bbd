"""The diff of a script or a definition."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from wfgov.actions.summary.aligning import opcodes
from wfgov.actions.summary.gist import code_changes, without_prompts
from wfgov.actions.summary.records import Source
from wfgov.model.quoting import decoded, is_shell, masked_line, quotable
from wfgov.support.secrets import MASK
from wfgov.tree import Tree, UnreadableError
from wfgov.tree.disk import DiskTree

_CONTEXT = 2
_LONG_LINE = 160
_KEPT_WORDS = 6


def file_source(path: str, before: Tree | None, after: Tree, is_new: bool = False) -> Source:
    """How a file differs between two trees. One that `is_new` here but unedited is given whole."""
    if os.path.isabs(path):
        # A personal workflow's or an installed plugin's file lies in neither tree.
        folder, name = os.path.split(path)
        return file_source(name, None, DiskTree(Path(folder)))._replace(path=path)
    old, new = _read(before, path) or b"", _read(after, path)
    if new is None:
        return Source(path, "it cannot be read")
    # A link may give a file of settings the name of a script.
    names = {path, *(tree.resolve(path) or path for tree in (before, after) if tree)}
    if any(quotable(name, "", is_workflow=False) is None for name in names):
        return Source(path, "not quoted, since it may hold secrets")
    if is_new and old == new:
        whole = source(path, b"", new)
        return whole._replace(gist=f"not edited, but it newly applies: {whole.gist}")
    return source(path, old, new)


def script_lines(path: str, content: bytes, told: str) -> tuple[str, ...]:
    """A new workflow's script, for a reader who has read its prompts, `told`."""
    text = quotable(path, decoded(content), is_workflow=True) or ""
    # Secrets are masked first, while the words that give them away are still there.
    masked = "\n".join(masked_line(line, is_shell(path)) for line in _lines(text))
    return tuple(_lines(without_prompts(path, masked, told).expandtabs(4)))


def _read(tree: Tree | None, path: str) -> bytes | None:
    try:
        # A link that leaves the tree could lead to any file on this machine.
        return tree.read(tree.real_file(path)) if tree else None
    except UnreadableError:
        return None


def source(path: str, old: bytes, new: bytes, is_workflow: bool = False) -> Source:
    if b"\0" in new[:80].partition(b"\n")[0] and not is_workflow:
        return Source(path, "not quoted, since it is not text")
    before, after = (quotable(path, decoded(x), is_workflow) for x in (old, new))
    if before is None or after is None:
        return Source(path, "not quoted, since it may hold secrets")
    if before == after:
        return Source(path, "it differs in line ends, layout, or a value that may be secret")
    is_as_written = after.count("\n") == new.count(b"\n")
    lines = tuple(_diff(_lines(before), _lines(after), is_shell(path), is_as_written))
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    code, edits = code_changes(path, before, after)
    written = set(_lines(decoded(new)))
    is_masked = any(x[0] == "+" and MASK in x and x[1:] not in written for x in lines)
    said = f"lines +{added} -{removed}", f"values masked as {MASK}" * is_masked, code
    return Source(path, ", ".join(filter(None, said)), edits, lines)


def each_edit_once(sources: Iterable[Source]) -> Iterator[Source]:
    """The diffs, with a reference for each part that was given before, context and all."""
    first: dict[tuple[str, ...], str] = {}
    for found in sources:
        starts = [at for at, line in enumerate(found.lines) if line.startswith("@@")]
        lines: list[str] = []
        for start, end in pairwise([*starts, len(found.lines)]):
            heading, body = found.lines[start], found.lines[start + 1 : end]
            # What a mask hides may differ.
            is_known = body in first and not any(MASK in line for line in body)
            lines += (
                [f"{heading}: the same edit as in {first[body]}"] if is_known else [heading, *body]
            )
            first.setdefault(body, found.path)
        yield found._replace(lines=tuple(lines))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _diff(old: list[str], new: list[str], shell: bool, is_numbered: bool) -> Iterator[str]:
    """Lines are compared with their secrets, so that a changed secret shows as a changed line."""

    def shown(lines: list[str]) -> list[str]:
        return [masked_line(line, shell).expandtabs(4) for line in lines]

    def context(start: int, end: int) -> Iterator[str]:
        for line in shown(new[start:end]):
            yield f" {line[:_LONG_LINE]}{'…' * (len(line) > _LONG_LINE)}"

    done = None
    for tag, i, i_end, j, j_end in opcodes(old, new):
        if tag == "equal":
            continue
        if done is not None and j - done <= 2 * _CONTEXT:
            yield from context(done, j)
        else:
            yield from () if done is None else context(done, done + _CONTEXT)
            start = max(0, j - _CONTEXT)
            yield f"@@ line {start + 1}" if is_numbered else "@@"
            yield from context(start, j)
        gone, came = shown(old[i:i_end]), shown(new[j:j_end])
        if len(gone) == len(came):
            for at, pair in enumerate(zip(gone, came, strict=True)):
                gone[at], came[at] = _without_what_stays(*pair)
        yield from (f"-{line}" for line in gone)
        yield from (f"+{line}" for line in came)
        done = j_end
    yield from () if done is None else context(done, done + _CONTEXT)


def _without_what_stays(old: str, new: str) -> tuple[str, str]:
    """Two long lines, such as a prompt's, without the long stretches that they share."""
    if min(len(old), len(new)) <= _LONG_LINE:
        return old, new
    a, b = (re.findall(r"\S+\s*|\s+", line) for line in (old, new))
    for tag, i, i_end, j, j_end in reversed(opcodes(a, b)):
        if tag == "equal" and i_end - i > 3 * _KEPT_WORDS:
            a[i + _KEPT_WORDS : i_end - _KEPT_WORDS] = ["… "]
            b[j + _KEPT_WORDS : j_end - _KEPT_WORDS] = ["… "]
    return "".join(a), "".join(b)
