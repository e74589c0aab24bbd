"""Reads the plain rules of a Makefile or a justfile."""

import re
from collections.abc import Sequence

_RULE = re.compile(r"^@?([\w./-][^:=\n]*)::?(?!=)(.*)((?:\n(?:[ \t].*)?(?=\n|\Z))*)", re.M)
_INCLUDE = re.compile(r"^(?:-?include|import)[ \t]+(.+)", re.M)
_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", re.M)


def needed(text: str, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files that it includes, and the lines of shell that the targets run."""
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    variables = {"MAKE": "make", "CURDIR": ".", **dict(_VARIABLE.findall(text))}
    rules: dict[str, list[tuple[str, str]]] = {}
    for targets, needs, body in _RULE.findall(text):
        for target in targets.split():
            rules.setdefault(target, []).append((needs, body))
    wanted = [x for x in arguments if x in rules] or [x for x in rules if x[0] != "."][:1]
    seen, lines = set(wanted), []
    while wanted:
        for needs, body in rules.pop(wanted.pop(), ()):
            wanted += [x for x in needs.split() if x not in seen]
            seen.update(needs.split())
            lines += [x.lstrip(" \t@+-") for x in body.split("\n") if x.strip()]

    def filled(line: str) -> str:
        line = re.sub(r"(?<!\$)\$\((\w+)\)", lambda x: variables.get(x[1], f"${x[1]}")[:300], line)
        return line.replace("$$", "$")

    included = [x.strip("'\"") for each in _INCLUDE.findall(text) for x in filled(each).split()]
    return included, [filled(line) for line in dict.fromkeys(lines)]
