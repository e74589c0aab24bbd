"""How grants are put into words, the same in every report."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

from wfgov.model.permissions import OR, UNKNOWN_TEXT, Grant, Scope, gravest
from wfgov.model.permissions.masking import masked

VERDICTS = {"expanded": "expanded", "narrowed": "narrowed", "unchanged": "unchanged permissions"}
_MAX_GIST = 200
_HEAD = 64


def some_of(names: list[str]) -> str:
    """All of a few, or the first of many and a count of the rest."""
    return listed(names if len(names) < 6 else [*names[:4], f"{len(names) - 4} more"])


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    if len(items) < 2:
        return "".join(items) or "nothing"
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def beyond(held: Iterable[str], common: frozenset[str], separator: str) -> str:
    """What sets a step apart from the others. It is "read only" only if it holds nothing else."""
    names = gravest(held)
    if names == ["read"]:
        return "read only"
    return separator.join([x for x in names if x not in common] or names) or "no tools"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def alternatives(values: Iterable[str | None], missing: str) -> str:
    return listed([missing if value is None else value for value in values], "or")


def shortened(text: str, width: int) -> str:
    text = " ".join(text[: width * 4].split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def is_telling(text: str) -> bool:
    """Whether any of a label or a prompt is known."""
    return bool(text.strip(f"{UNKNOWN_TEXT} |"))


def tidied(text: str) -> str:
    """A prompt without the white space and the final full stop that do not make it another."""
    return " ".join(text.split()).rstrip(". ") or text


@lru_cache(maxsize=256)  # Each prompt is asked about several times in a row.
def gist(prompt: str) -> str:
    """A short text that is the same only for prompts that are the same once tidied."""
    return OR.join(_abridged(tidied(x)) for x in prompt.split(OR))


def _abridged(text: str) -> str:
    """A text, or its start and a digest if it is long. It still shows whether any is unknown."""
    if len(text) <= _MAX_GIST:
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    return text[:_HEAD] + digest + UNKNOWN_TEXT * (UNKNOWN_TEXT in text)


def wordings(prompt: str) -> list[str]:
    """A prompt, and then each of its known alternatives."""
    return [prompt, *filter(is_telling, prompt.split(OR))]


def may_be_any(prompt: str) -> bool:
    """Whether nothing is known of it, or of its first alternative."""
    return not is_telling(prompt.partition(OR)[0])


def gists(prompt: str) -> set[str]:
    """The gists of a prompt and of each alternative."""
    return {*map(gist, wordings(prompt)), *[UNKNOWN_TEXT] * may_be_any(prompt)}


def vague_gists(prompt: str, whole_gists: Iterable[str]) -> set[str]:
    """The gists by which a prompt with unknown text may be taken for another."""
    own = (x for x in (gist(prompt), *whole_gists) if UNKNOWN_TEXT in x)
    return {*own, *[UNKNOWN_TEXT] * may_be_any(prompt)}


def label_pattern(labels: set[str]) -> str:
    """One title for a step's labels, such as `fix-…` for `fix-1` and `fix-2`."""
    texts = sorted({part for label in labels for part in label.split(" | ") if part})
    if len(texts) < 2:
        return "".join(texts)
    shared = "".join(
        a
        for a, _ in takewhile(
            lambda pair: pair[0] == pair[1], zip(texts[0], texts[-1], strict=False)
        )
    )
    stem = re.sub(rf"[^\W_]+$|{UNKNOWN_TEXT}$", "", shared) or shared.rstrip("0123456789")
    return stem + UNKNOWN_TEXT if len(stem) > 1 else " | ".join(texts)


def step_name(grant: Grant) -> str:
    if grant.title:
        noun = "command" if grant.capabilities == {"host-process"} else "agent"
        return f'{noun} "{shortened(grant.title, 48)}"'
    return f"the agent on line {grant.spot.line}"


def calls(bound: int | None) -> str:
    if bound is None:
        return "as often as the host allows"
    return "once a run" if bound == 1 else f"up to {bound:,} times a run"


def limits(scope: Scope) -> list[str]:
    """What a scope says beyond the capabilities."""
    is_limited = any("(" in rule or rule.startswith("mcp__") for rule in scope.tools)
    guards = [shortened(masked(guard), 120) for guard in sorted(scope.guards)]
    parts = (
        ("only", sorted(map(masked, scope.tools)) if is_limited else []),
        ("not", sorted(map(masked, scope.denied))),
        ("guarded by", guards),
    )
    return [f"{word} {', '.join(rules)}" for word, rules in parts if rules]


def where(grant: Grant) -> str:
    return "in a worktree of its own" if grant.isolated else "in the main work tree"
