"""The files that prompts name, and which of them agents follow rather than work on.

This rests on prose, so it decides only a warning.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from wfgov.hosts.instructions import is_prose, may_instruct

_PATH_LIKE = r"(?<![\w./-])[\w./-]*[./][\w-]+"
_OBEYED = (
    r"(?i)(?<![\w./-])(follow|obey|apply|carry out|comply with|adhere to|according to|do what"
    r"|instructions|rules|steps|checklist|rubric|playbook|procedure|prompt)"
    r"( (the|all|of|in|at|from|are|is|file|exactly|strictly))*:? [`'\"(@]*$"
)
_RUN = (
    r"(?i)(?<![\w.-])(run|execute|source|bash|sh|zsh|pwsh|node|deno|bun|tsx|python[\d.]*|ruby|perl)"
    r"( (the|script|-[\w-]+))*:? [`'\"]*$"
)
_WRITTEN = (
    r"(?i)(?<![\w./-])(write|create|update|edit|overwrite"
    r"|(write|append|save|add)( [\w-]+){0,4} (to|into))"
    r":? [`'\"]*$"
)
_LEAD = 60
"""How many characters before a path may say what to do with it."""


def mentioned(prompts: Iterable[str]) -> dict[str, bool]:
    """What looks like a path in some prompts, and whether agents are to follow or run it."""
    found: dict[str, bool] = {}
    for *before, word in _in_context(prompts):
        for match in re.finditer(_PATH_LIKE, word):
            if not found.get(path := match[0].removeprefix("./")):
                start = word[max(0, match.start() - _LEAD) : match.start()]
                found[path] = _is_followed(match[0], " ".join([*before, start])[-_LEAD:])
    return dict(sorted(found.items()))


def _in_context(prompts: Iterable[str]) -> set[tuple[str, ...]]:
    """Each word that may hold a path, after those before it. Steps share most of their text."""
    return {
        tuple(words[max(0, at - 8) : at + 1])
        for words in map(str.split, prompts)
        for at, word in enumerate(words)
        if "/" in word or ("." in word and "." in word[:-1])
    }


def _is_followed(path: str, lead: str) -> bool:
    if re.search(_OBEYED, lead):
        return True
    if is_prose(path):
        return may_instruct(path) and not re.search(_WRITTEN, lead)
    is_command = path.startswith("./") and (path.endswith(".sh") or "." not in path[2:])
    return is_command or bool(re.search(_RUN, lead))
