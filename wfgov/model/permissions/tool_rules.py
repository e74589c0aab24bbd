"""Whether one rule about tools covers another, as `Bash(git:*)` covers `Bash(git diff:*)`.

A rule is a tool's name, perhaps with a pattern in brackets. The answer is yes only where every
call that the narrow rule matches is sure to match the wide one. So it serves both ways: a new
allow rule gains nothing if an old one covers it, and an old deny rule is kept if a new one does.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wfgov.model.permissions import CAPABILITIES, EVERY_TOOL

_MCP = "mcp__"
_SHELLS = frozenset({"Bash", "PowerShell", "Monitor"})
_EDITS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_PATHS = _EDITS | {"Read", "Glob", "Grep", "NotebookRead", "LS", "LSP"}
_JOINS_COMMANDS = re.compile(r"[;&|<>`$()\n\\]")
_WILDCARDS = re.compile(r"[*?\[\]{}!\\]")
_DENIABLE = re.compile(r"[^*]*|mcp__\*|mcp__(?:(?!__)[^*])+__\*")


class Rule(NamedTuple):
    tool: str
    pattern: str | None
    """None for every use of the tool."""


def parse(rule: str) -> Rule:
    tool, bracket, rest = rule.partition("(")
    if tool.startswith(_MCP) and "__" not in tool[len(_MCP) :] and "*" not in tool:
        tool += "__*"
    # Whether an empty pattern matches everything or nothing is not known, so it is kept.
    is_open = not bracket or (tool in _SHELLS and rest == "*)")
    return Rule(tool, None if is_open else rest.removesuffix(")"))


def capabilities(rule: str) -> tuple[str, ...]:
    """The most that the calls which a rule matches can do."""
    tool = parse(rule).tool
    if tool in _PATHS:
        return ("read", "write") if tool in _EDITS else ("read",)
    if tool in ("WebFetch", "WebSearch"):
        return ("web",)
    if tool.startswith(_MCP):
        return "mcp", "mcp-by-name"
    return tuple(x for x in CAPABILITIES if x != "host-process")


def covers(wide: str, narrow: str) -> bool:
    outer, inner = parse(wide), parse(narrow)
    if not _names(outer.tool, inner.tool):
        return False
    if outer.pattern is None or outer == inner:
        return True
    if inner.pattern is None or outer.tool != inner.tool:
        return False
    if outer.tool in _SHELLS:
        return _covers_command(outer.pattern, inner.pattern)
    if outer.tool in _PATHS:
        return _covers_path(outer.pattern, inner.pattern)
    return False


def is_covered(rule: str, rules: Iterable[str]) -> bool:
    return any(covers(wide, rule) for wide in rules)


def is_denied(rule: str, denials: Iterable[str]) -> bool:
    """Whether the denials are known to cover a rule.

    In a deny list, a star is only known to stand for all servers, or all tools of one.
    """
    return is_covered(rule, (x for x in denials if _DENIABLE.fullmatch(parse(x).tool)))


def may_overlap(one: str, other: str) -> bool:
    """Whether some call could match both. Patterns are not looked into."""
    a, b = parse(one).tool, parse(other).tool
    # A rule for one file tool is applied to its fellows too.
    return _names(a, b) or _names(b, a) or {a, b} <= _PATHS


def may_restrict(denial: str, rule: str) -> bool:
    """Whether a denial could refuse a call that the rule allows. One of edits stops no reading."""
    only_reads = parse(denial).tool in _EDITS and parse(rule).tool in _PATHS - _EDITS
    return may_overlap(denial, rule) and not only_reads


def _names(wide: str, narrow: str) -> bool:
    if wide in (EVERY_TOOL, narrow):
        return True
    return wide.startswith(_MCP) and wide.endswith("*") and narrow.startswith(wide[:-1])


def _covers_command(wide: str, narrow: str) -> bool:
    """Whether one pattern of commands matches all that another does.

    `git:*` and `git *` match `git` with any arguments, and `git*` also matches `gitk`.
    """
    wide, narrow = (re.sub(r":\*\Z", " *", x) for x in (wide, narrow))
    if wide == narrow:
        return True
    start = wide.removesuffix("*")
    # Each part of a compound command is matched alone.
    if start == wide or "*" in start or _JOINS_COMMANDS.search(narrow):
        return False
    return narrow.startswith(start) or f"{narrow} " == start


def _covers_path(wide: str, narrow: str) -> bool:
    """Whether one pattern of paths matches all that another does.

    `src/**` covers whatever is spelt as being under `src/`.
    """
    folder = wide.removesuffix("**")
    return (
        wide.endswith("/**")
        and not _WILDCARDS.search(folder)
        and narrow.startswith(folder)
        and not narrow[len(folder) :].startswith("/")
        and ".." not in narrow[len(folder) :]
    )
