"""What the agent definitions of Claude Code and of Grok have in common."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from wfgov.formats.frontmatter import Field
from wfgov.model.permissions import DOUBTFUL_DEFINITION, Decider, Spot

SKIPPING_PROMPTS = frozenset({"bypassPermissions", "acceptEdits", "auto"})
_PROSE = frozenset({"description", "color", "model", "effort", "initialPrompt"})
GUARDING = re.compile(r"pre_?tool_?use|permission_?request|before.*", re.I)
_MEANT_AS_TOOLS = re.compile(r"(allow(ed)?|available|enabled)?[-_ ]?tools?([-_ ]?list)?", re.I)
_MEANT_AS_DENIAL = re.compile(r"(disallow(ed)?|denied|deny|disabled)[-_ ]?tools?", re.I)
_PLAIN_DESCRIPTION = re.compile(r"^description:[ \t]+\w.*:(?:[ \t].*)?$", re.M)


class Flaw(NamedTuple):
    """Why a definition that seems to restrict an agent is read as giving it every tool."""

    fault: str
    fix: str
    line: int

    def reason(self, path: str) -> str:
        """Why a step that rests on the definition at this path is inexact."""
        return f"{DOUBTFUL_DEFINITION}: {self.fault}" + (f" ({path}:{self.line})" if path else "")

    @property
    def remark(self) -> tuple[str, str, int]:
        message = f"{self.fault}, so the agent may have every tool; {self.fix}"
        return "void-tool-list", message, self.line


def deciding_digest(values: Mapping[str, Any], *more: object) -> str:
    """A digest that is the same for definitions that differ only in their prose and layout."""
    deciding = {key: value for key, value in values.items() if key not in _PROSE}
    return Decider.of([deciding, *more], Spot(1)).digest


def misnamed_key(keys: Iterable[str]) -> tuple[str, str] | None:
    """A key that was probably meant as `tools` or `disallowedTools`, and which of them."""
    for pattern, meant in ((_MEANT_AS_TOOLS, "tools"), (_MEANT_AS_DENIAL, "disallowedTools")):
        for key in keys:
            if key != meant and pattern.fullmatch(key):
                return key, meant
    return None


def list_flaw(fields: Mapping[str, Field], listed: list[str]) -> Flaw | None:
    """The flaw of a list of tools that is empty, or is under another key."""
    if listed:
        return None
    if "tools" in fields:
        fix = "list its tools, indented under the key, or remove the key"
        return Flaw("the list of tools is empty", fix, fields["tools"].line)
    if found := misnamed_key(fields):
        key, meant = found
        return Flaw(f"{key} is no key of a definition", f"spell it {meant}", fields[key].line)
    return None


def spelling_fix(unknown: str, known: Iterable[str]) -> str:
    spellings = {name.casefold(): name for name in sorted(known, reverse=True)}
    close = get_close_matches(unknown.partition("(")[0][:80].casefold(), spellings, 1, 0.7)
    is_misspelt = close and spellings[close[0]] != unknown
    return f"write {spellings[close[0]]}, or remove it" if is_misspelt else "correct or remove it"


def seems_to_restrict(text: str) -> bool:
    """Whether front matter that was not parsed has a key that is meant to restrict an agent."""
    keys = re.findall(r"^['\"]?([\w-]+)['\"]?[ \t]*:", text, re.M)
    restricting = {"tools", "disallowedTools", "capabilityMode", "isolation"}
    return not restricting.isdisjoint(keys) or misnamed_key(keys) is not None


def mended_description(header: str, first_line: int) -> tuple[str, Flaw] | None:
    """The front matter without a description that YAML refuses for its colon."""
    match = _PLAIN_DESCRIPTION.search(header)
    if match is None:
        return None
    line = first_line + header.count("\n", 0, match.start()) + 1
    flaw = Flaw("the description has a colon and no quotes", "put it in quotes", line)
    return f"{header[: match.start()]}description: text{header[match.end() :]}", flaw


def mark_flaw(content: bytes) -> Flaw | None:
    if content.startswith(b"\xef\xbb\xbf"):
        return Flaw("the file starts with a byte-order mark", "save it without one", 1)
    return None


def guards(hooks: object) -> frozenset[str]:
    """The hooks that can refuse a call of a tool, each as one text."""
    events = hooks.items() if isinstance(hooks, dict) else ()
    return frozenset(
        f"{event} {json.dumps(hook, sort_keys=True)}"
        for event, groups in events
        if GUARDING.fullmatch(event)
        for hook in _single_hooks(groups)
    )


def permission_mode(values: Mapping[str, Any]) -> str:
    return str(values.get("permissionMode") or "")


def _single_hooks(groups: object) -> Iterator[object]:
    for group in groups if isinstance(groups, list) else [groups]:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield from (group | {"hooks": [hook]} for hook in group["hooks"])
        elif group:
            yield group


def names_in(value: object) -> tuple[str, ...]:
    """The names under a key such as `skills`, in whatever shape they are given."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return tuple(dict.fromkeys(name for item in value for name in names_in(item)))
    parts = value.split(",") if isinstance(value, str) else []
    return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))
