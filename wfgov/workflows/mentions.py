"""The files that prompts name, and which of them agents follow rather than work on.

This rests on prose, so it decides only a warning.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from wfgov.hosts.instructions import is_prose, may_instruct
from wfgov.support.cache import for_texts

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


def mentioned(prompts: Iterable[str], workflow: str) -> dict[str, bool]:
    """What looks like a path in a workflow's prompts, and whether agents must follow or run it."""
    each = for_texts(_mentioned_in, prompts, workflow).values()
    # Sorted, a mention that is followed comes last, and wins.
    return dict(sorted(mention for found in each for mention in found.items()))


def _mentioned_in(prompt: str) -> dict[str, bool]:
    found: dict[str, bool] = {}
    words = prompt.split()
    for at, word in enumerate(words):
        if "/" in word or ("." in word and "." in word[:-1]):
            for path, is_followed in _in_context(*words[max(0, at - 8) : at + 1]):
                found[path] = is_followed or found.get(path, False)
    return found


@lru_cache(4096)  # Steps share most of their text.
def _in_context(*words: str) -> list[tuple[str, bool]]:
    """The mentions in the last of some words."""
    *before, word = words
    found = []
    for match in re.finditer(_PATH_LIKE, word):
        start = word[max(0, match.start() - _LEAD) : match.start()]
        lead = " ".join([*before, start])[-_LEAD:]
        found.append((match[0].removeprefix("./"), _is_followed(match[0], lead)))
    return found


def _is_followed(path: str, lead: str) -> bool:
    if re.search(_OBEYED, lead):
        return True
    if is_prose(path):
        return may_instruct(path) and not re.search(_WRITTEN, lead)
    is_command = path.startswith("./") and (path.endswith(".sh") or "." not in path[2:])
    return is_command or bool(re.search(_RUN, lead))
