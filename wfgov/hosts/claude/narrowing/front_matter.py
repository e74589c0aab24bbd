"""Sets a key in a definition's front matter, and leaves every other byte as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import yaml

_MATTER = re.compile(r"(---[^\n]*\n)(.*?)(^---.*)", re.S | re.M)
_PLAIN = re.compile(r"\w[\w ,*-]*")


def _split(content: bytes) -> tuple[str, str, str]:
    match = _MATTER.match(content.decode(errors="surrogateescape"))
    assert match, "a definition that is sure to load starts with its front matter"
    return match[1], match[2], match[3]


def _joined(*parts: str) -> bytes:
    return "".join(parts).encode(errors="surrogateescape")


def _fields(header: str) -> dict[str, yaml.Node]:
    root = yaml.compose(header, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    assert root
    return {key.value: value for key, value in root.value}


def _scalar(text: str, like: yaml.Node | None = None) -> str:
    style = getattr(like, "style", None)
    if style == "'":
        return "'" + text.replace("'", "''") + "'"
    return text if style != '"' and _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _replaced(header: str, node: yaml.Node, text: str) -> str:
    start = node.start_mark.index
    # A block of text ends after its last line break.
    end = start + len(header[start : node.end_mark.index].rstrip())
    return header[:start] + text + header[end:]


def with_name(content: bytes, name: str) -> bytes:
    top, header, rest = _split(content)
    node = _fields(header)["name"]
    return _joined(top, _replaced(header, node, _scalar(name, node)), rest)


def with_tools(content: bytes, tools: Sequence[str]) -> bytes:
    top, header, rest = _split(content)
    node, newline = _fields(header).get("tools"), "\r\n" if top.endswith("\r\n") else "\n"
    if node is None:
        header += f"tools: {_scalar(', '.join(tools))}{newline}"
    elif not isinstance(node, yaml.SequenceNode):
        header = _replaced(header, node, _scalar(", ".join(tools), node))
    elif node.flow_style:
        items = (_scalar(x, node.value[0]) for x in tools)
        header = _replaced(header, node, f"[{', '.join(items)}]")
    else:
        header = _with_rows(header, node.value, tools, newline)
    return _joined(top, header, rest)


def _with_rows(header: str, rows: list[yaml.Node], tools: Sequence[str], newline: str) -> str:
    """Edits a list with one tool on each line. A line that stays keeps its comment."""
    had = {x.value for x in rows}
    dash = header[header.rfind("\n", 0, rows[0].start_mark.index) + 1 :].partition("-")[0] + "- "
    added = "".join(f"{dash}{_scalar(x, rows[0])}{newline}" for x in tools if x not in had)
    for row in reversed(rows):
        start = header.rfind("\n", 0, row.start_mark.index) + 1
        end = header.index("\n", row.end_mark.index - 1) + 1
        kept = header[start:end] if row.value in tools else ""
        header, added = header[:start] + kept + added + header[end:], ""
    return header
