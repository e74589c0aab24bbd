"""What Claude Code refuses in a script that it lists all the same."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from wfgov.hosts.scripts.events import Refused
from wfgov.lang.javascript.mentions import live_globals
from wfgov.lang.javascript.syntax import Sightings, name_of, part, parts, string_of

_FROM_ARGS = {"Date": "pass the time in args", "Math": "pass a seed in args, or use an index"}


def clock_and_dice(root: Node) -> Iterator[Refused]:
    """The calls that throw because a resumed run could not repeat their answer."""
    found = list(_unguarded(root))
    live = live_globals(root, _FROM_ARGS) if found else set()
    for name, shown in sorted(found, key=lambda x: x[0].start_byte):
        if name.start_byte in live:
            message = f"{shown} throws in Claude Code; {_FROM_ARGS[name_of(name)]}"
            yield Refused(name.start_byte, message)


def _unguarded(root: Node) -> Iterator[tuple[Node, str]]:
    """Each such call outside a `try` that catches: the name of its global, and how it reads."""
    waiting, sightings = [root], Sightings(root, ("Date", "random"))
    while waiting:
        node = waiting.pop()
        catches = node.type == "try_statement" and node.child_by_field_name("handler")
        waiting += filter(sightings.may_be_in, parts(node)[1:] if catches else parts(node))
        if found := _unrepeatable(node):
            yield found


def _unrepeatable(node: Node) -> tuple[Node, str] | None:
    if node.type == "new_expression":
        made, given = part(node, "constructor"), node.child_by_field_name("arguments")
        if _dotted(made) == "Date" and not (given and parts(given)):
            return made, "new Date()"
    elif node.type == "call_expression":
        callee = part(node, "function")
        if (name := _dotted(callee)) in ("Date", "Date.now", "Math.random"):
            return callee.child_by_field_name("object") or callee, f"{name}()"
    return None


def _dotted(node: Node) -> str | None:
    """`a` or `a.b`, for a name or a fixed property of one."""
    if node.type == "identifier":
        return name_of(node)
    owner = node.child_by_field_name("object")
    if owner is None or owner.type != "identifier":
        return None
    if node.type == "member_expression":
        return f"{name_of(owner)}.{name_of(part(node, 'property'))}"
    index = part(node, "index")
    return f"{name_of(owner)}.{string_of(index)}" if index.type == "string" else None
