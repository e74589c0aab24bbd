"""Gives a flow's phases a list of `tools` that only read.

On Grok, Taskflow has two classes of step: one that only reads, and one with every tool.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from wfgov.formats import jsonc
from wfgov.formats.source import Lines
from wfgov.hosts.base import View
from wfgov.hosts.narrowing import Refusal, Wanted
from wfgov.hosts.taskflow.agents import mutates
from wfgov.model.permissions import Grant, Spot
from wfgov.model.permissions.wording import step_name

_READING = ("read", "grep", "ls")
_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_GAP = rf"(?:\s|{_COMMENT})*+"
_LIST = re.compile(rf"\[(?:{_GAP}{_STRING}{_GAP},?)*+{_GAP}\]|null", re.S)
_ITEM = re.compile(rf"{_COMMENT}|({_STRING})", re.S)

Splice = tuple[int, int, str]


def narrow(
    view: View, path: str, content: bytes, grants: Sequence[Grant], wanted: Sequence[Wanted]
) -> dict[str, bytes] | Refusal:
    flow = jsonc.parse(content, comments=True)
    assert isinstance(flow, jsonc.Object)
    source = content.decode(errors="replace")
    if source.encode() != content:
        return Refusal("the file is not UTF-8", Spot(1), is_whole=True)
    lines = Lines(source)
    owners = {lines.locate(pos): phase for phase, pos in _places(flow, None) if phase is not None}
    splices: set[Splice] = set()
    for grant, keep, _ in wanted:
        phase = owners.get(grant.spot[:2])
        if "write" in keep:
            why = "cannot be read-write: Taskflow gives every tool to a step that may write"
        elif grant.spot.path:
            why = "belongs to another flow, which the edit would change too"
        elif grant.inexact or phase is None:
            why = f"has no tools to list: {grant.inexact or 'it is not a phase'}"
        elif splice := _with_tools(source, phase):
            splices.add(splice)
            continue
        else:
            why = "has tools that are not a list of names"
        return Refusal(f"{step_name(grant)} {why}", grant.spot)
    for start, end, text in sorted(splices, reverse=True):
        source = source[:start] + text + source[end:]
    return {path: source.encode()}


def _places(
    value: object, phase: jsonc.Object | None, is_phase: bool = False
) -> Iterator[tuple[jsonc.Object | None, int]]:
    """The offset of each object and of each value in one, with the nearest phase around it."""
    if isinstance(value, list):
        for item in value:
            yield from _places(item, phase, is_phase)
    elif isinstance(value, jsonc.Object):
        phase = value if is_phase else phase
        yield from ((phase, pos) for pos in (value.start, *value.offsets.values()))
        for key, inner in value.items():
            yield from _places(inner, phase, key in ("phases", "def") and isinstance(inner, list))


def _with_tools(source: str, phase: jsonc.Object) -> Splice | None:
    if "tools" not in phase:
        return _added(source, phase)
    written = _LIST.match(source, phase.offsets["tools"])
    if written is None:
        return None
    if written[0] == "null":
        return *written.span(), json.dumps(_READING)
    text = written[0]
    for item in reversed([x for x in _ITEM.finditer(text) if x[1]]):
        if mutates((json.loads(item[1]).strip(),)):
            text = _without(text, item)
    if not any(x[1] for x in _ITEM.finditer(text)):
        # Taskflow reads an empty list as every tool.
        text = json.dumps(_READING)[:-1] + text[1:]
    return *written.span(), text


def _without(text: str, item: re.Match[str]) -> str:
    """A list without one item and one comma. Comments stay."""
    before, after = text[: item.start()], text[item.end() :]
    if comma := re.match(rf"({_GAP}),", after, re.S):
        after = comma[1] + after[comma.end() :]
    elif earlier := [x for x in _ITEM.finditer(before) if x[1]]:
        end = earlier[-1].end()
        before = before[:end] + re.sub(rf"\A({_GAP}),", r"\1", before[end:], flags=re.S)
    if re.match(r"[ \t]*\r?\n", after):
        return re.sub(r"(?:\r?\n)?[ \t]*\Z", "", before) + after.lstrip(" \t")
    return before.rstrip(" ") + after if after[:1] == "]" else before + after.lstrip(" ")


def _added(source: str, phase: jsonc.Object) -> Splice | None:
    """The key, put after the phase's id."""
    name = re.compile(_STRING).match(source, phase.offsets.get("id", phase.start))
    if name is None:
        return None
    pair, end = f'"tools": {json.dumps(_READING)}', name.end()
    start = re.match(r'([ \t]*)"id"', source[source.rfind("\n", 0, end) + 1 : end])
    rest = re.compile(r"[ \t]*,[ \t]*(?://[^\r\n]*)?(\r?\n)").match(source, end)
    if start and rest:
        return rest.end(), rest.end(), f"{start[1]}{pair},{rest[1]}"
    return end, end, f", {pair}"
