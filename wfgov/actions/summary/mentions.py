"""Finds the commands and URLs that prompts name. It goes by how they look, and decides nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from wfgov.actions.summary.records import Mention, Use
from wfgov.model.permissions import UNKNOWN_TEXT, Grant
from wfgov.model.permissions.masking import masked_briefing
from wfgov.model.quoting import masked_line

_PROGRAMS = (
    "git|gh|glab|npm|npx|pnpm|yarn|bun|bunx|deno|pip3?|pipx|uv|uvx|poetry|pytest|python3?|cargo"
    "|rustup|dotnet|mvn|gradle|flutter|dart|docker|podman|kubectl|helm|terraform|pulumi|aws|gcloud"
    "|az|vercel|wrangler|curl|wget|ssh|scp|rsync|nc|sudo|rm|chmod|chown|dd|pkill|killall|psql|mysql"
    "|redis-cli|systemctl|launchctl|crontab|brew|apt|apt-get|bash|zsh|pwsh|powershell|twine|mkdir"
)
_ALSO_WORDS = "make|just|go|node|sh|kill|find|cat|sed|mv|cp|tar|eval|env|export|source|open"
"""Programs that count only in backticks, or before an option or a path."""
_RUNS_A_SCRIPT = r"(?:node|sh|tsx|ts-node|ruby|perl|php)(?= [\w./-]+\.\w{2,3}\b)"
_SKIPS_A_CHECK = re.compile(r"(?<![\w-])--(?:no-verify|force|admin|yolo|dangerously)[\w-]*")
"""Options that matter even where a prompt names no program."""
_URL = re.compile(r"""(?i)(?<![a-z0-9+])(?:[a-z][a-z0-9+]*+://|git@)[^\s"'`<>()\[\]\\]+""")
_QUOTED = re.compile(r"`([^`\n]+)`")
_LIKE_A_COMMAND = re.compile(
    rf"(?:\w+=\S* )*(?:(?:{_PROGRAMS}|{_ALSO_WORDS}) "
    r"|\.{1,2}/\S|[a-z][\w./-]*(?: \S+){0,3} --?\w)"
)
_START = re.compile(
    rf"(?<![\w./-])(?:(?:{_PROGRAMS})(?= \S)|(?:{_ALSO_WORDS})(?= (?:--?\w|[.~]?/))"
    r"|\./[\w./-]+\.(?:sh|py|js|mjs)\b|(?<=[Rr]un )(?:make|just|go|node)(?= )"
    rf"|(?<=[Rr]un: )(?:make|just|go|node)(?= )|{_RUNS_A_SCRIPT})"
)
_PROSE = re.compile(
    "(?i)a|an|the|and|or|then|to|in|on|of|for|from|with|if|is|are|was|as|at|by|that|this|it|its"
    "|not|no|must|may|can|when|after|before|until|unless|only|but|so|you|your|into|via|commands?"
)
_ARGUMENT = re.compile(rf"""[-/.=:$~<>|&@*"'{UNKNOWN_TEXT}\d]""")
_CLAUSE_END = re.compile(r"(?<=[.;!?])\s+|\n")
_NEGATION = re.compile(r"(?i)(?<![\w-])(?:never|not|no|don't|forbidden|avoid|without)(?![\w-])")
_ASIDE = re.compile(r"(?i)\([^()]*\)|\b(?:if|when|unless)\b[^,:]{0,200}[,:]")
"""A "not" in brackets or in a condition says nothing of what follows them."""
_TURN = re.compile(r"(?i)\b(?:then|but|instead)\b|—")
_REACH = 300
_GRAVE = re.compile(
    r"://|git@|\b(?:push|merge|publish|deploy|release|delete|destroy|apply|force|reset|rm|sudo"
    r"|curl|wget|ssh|scp|nc|install|npx|uvx|eval|p?kill|chmod|secret|token|upload|no-verify)\b"
)
_MAX_WORDS = 12
_ORDER: tuple[Use, ...] = "named", "runnable", "freed", "forbidden"


def newly_named(pairs: Iterable[tuple[Iterable[Grant], Iterable[Grant]]]) -> tuple[Mention, ...]:
    """From each workflow's steps before and after: what its prompts newly name, gravest first."""
    found: dict[str, Use] = {}
    for old, new in pairs:
        before, after = _mentions(old), _mentions(new)
        for (text, is_negated), can_run in after.items():
            # A command is news again once a step that can run it is told of it.
            if (text, is_negated) not in before or can_run > before[text, is_negated]:
                use: Use = "runnable" if (text, is_negated) in before else "named"
                use = "forbidden" if is_negated else use
                found[text] = min(found.get(text, use), use, key=_ORDER.index)
        for text, is_negated in before:
            if is_negated and after.keys().isdisjoint({(text, True), (text, False)}):
                found.setdefault(text, "freed")
    shown = dict.fromkeys(
        Mention(masked_line(text, shell=True), use) for text, use in found.items()
    )
    return tuple(sorted(shown, key=lambda x: (_ORDER.index(x.use), not _GRAVE.search(x.text))))


def _mentions(grants: Iterable[Grant]) -> dict[tuple[str, bool], bool]:
    """By each mention and whether it is negated: whether a step that runs commands has it."""
    texts: dict[str, bool] = {}
    for grant in grants:
        for text in (grant.instructions, masked_briefing(grant.briefing)):
            texts[text] = texts.get(text, False) or "execute" in grant.capabilities
    found: dict[tuple[str, bool], bool] = {}
    for text, can_run in texts.items():
        for clause in _CLAUSE_END.split(text):
            for at, named in _named_in(clause):
                key = named, _is_negated(clause[max(0, at - _REACH) : at])
                found[key] = found.get(key, False) or can_run
    return found


def _is_negated(lead: str) -> bool:
    """Whether the words before a command warn against it."""
    return bool(_NEGATION.search(_TURN.split(_ASIDE.sub(" ", lead))[-1]))


def _named_in(clause: str) -> Iterator[tuple[int, str]]:
    """Each command and URL, with where it starts. One within another is not given again."""
    quoted = [x for x in _QUOTED.finditer(clause) if _LIKE_A_COMMAND.match(x[1])]
    spans = [x.span(1) for x in quoted]
    spans += ((x.start(), _end_of_command(clause, x)) for x in _START.finditer(clause))
    spans += (x.span() for pattern in (_URL, _SKIPS_A_CHECK) for x in pattern.finditer(clause))
    done = 0
    for start, end in sorted(spans, key=lambda x: (x[0], -x[1])):
        text = clause[start:end].rstrip(".,;:!? ")
        if end > done and (" " in text or "/" in text or text.startswith("--")):
            yield start, text
            done = end


def _end_of_command(clause: str, program: re.Match[str]) -> int:
    """Where prose takes over again: at a word of English, a comma, or a fourth plain word."""
    end, plain, is_value = program.end(), 0, False
    for _ in range(_MAX_WORDS):
        word = re.compile(r" +([^\s`(),—]+)").match(clause, end)
        if word is None or _PROSE.fullmatch(word[1]) or word[1] in ("/", "-", "+"):
            break
        plain += not (is_value or _ARGUMENT.search(word[1].rstrip(".:")))
        if plain > 3:
            break
        end, is_value = word.end(), word[1].startswith(("-", "|", "&"))
    return end
