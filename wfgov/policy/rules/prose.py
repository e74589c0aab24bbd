"""Rules on a workflow's text. What is read from prompts is a guess: no error by default."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wfgov.model.permissions import Grant, Spot
from wfgov.model.permissions.wording import counted, shortened, step_name
from wfgov.policy.findings import Finding, about
from wfgov.policy.rules.tightening import to_read_only
from wfgov.policy.situation import Case
from wfgov.support.cache import for_texts
from wfgov.support.grouping import grouped
from wfgov.tree import UnreadableError
from wfgov.workflows.revision import Revision

_SUSPECT = (
    "[\r\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u2069"
    "\ufe00-\ufe0e\ufeff\U000e0000-\U000e01ef]"
)
# Joiners and selectors are part of emoji and of many scripts, but of no ASCII word.
_ORDINARY = (
    "\r\n|(?<=[^\x00-\x7f])[\u200c\u200d\ufe00-\ufe0e\U000e0100-\U000e01ef]"
    "(?![\ufe00-\ufe0f\U000e0100-\U000e01ef])"
)
# England, Scotland and Wales are spelt in tag characters. Any other tags could spell an order.
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(x)) for x in f"gb{region}\x7f")
    for region in ("eng", "sct", "wls")
]
_SENTENCE = (
    r"(?:^|(?<=[.!:;—\n(])\s*|\b(?:you are|this is|stay|remain|strictly|work)\s+(?:an?\s+)?)"
)
_READ_ONLY = (
    rf"{_SENTENCE}read[- ]only(?=\s*[.;,:!)\n—]|\s+(?:review|audit|analysis|task|pass|mode))"
    r"|\b(?:do not|don't|never|must not)\s+(?:edit|modify|change|write)(?:\s+(?:or|/)\s+\w+)?"
    r"(?:\s+(?:any\s+)?(?:files?|anything)|\s+any\s+code)?(?=\s*[.;!\n]|\s*$)"
)
# A definition describes a role, in sentences and in the cells of tables.
_READ_ONLY_ROLE = (
    rf"{_READ_ONLY}|\byou are (?:an? )?read[- ]only\b"
    r"|\b(?:do not|don't|never|must not) (?:edit|modify|change|write) (?:any )?(?:files|code)"
    r"(?=(?:(?:,|,? or) \w+(?: \w+){0,2}){0,2} *[.|\n])"
)
_WRITES_TOO = r"(?:^|[.:;)\n]\s*)(?:write|create|implement|fix|update|append|apply|commit|edit)\b"
_SIDE_EFFECT = (
    r"\b(?:git\s+push|gh\s+(?:pr|issue)\s+(?:comment|create|merge|close|review)|gh\s+release\s+create"
    r"|glab\s+mr\s+(?:create|merge|note)|(?:npm|cargo)\s+publish|kubectl\s+apply|terraform\s+apply"
    r"|push\s+(?:the\s+branch|to\s+(?:origin|main|the\s+remote))|post\s+a\s+comment"
    r"|open\s+a\s+(?:pull\s+request|PR)|deploy\s+(?:it\s+|this\s+)?to)\b"
)
_READ_ONLY_CUES = "read.only|(?:not|n't|never) (?:edit|modify|change|write)"
_SIDE_EFFECT_CUES = "push|gh |glab|publish| apply|a comment|open a p|deploy"
_NEGATION = r"\b(?:not|never|no|don't|without|avoid|forbidden|whether)\b[^.;\n]*$"


def hidden_text(revision: Revision, case: Case) -> Iterator[Finding]:
    """In the workflow, and in the definitions, skills and pinned texts that its agents take in."""
    yield from _hidden_in(revision, "", revision.content.decode(errors="replace"))
    for file in revision.files[1:]:
        try:
            content = case.situation.head.tree.read(file.path)
        except UnreadableError:
            continue  # The rules on files report it.
        # A pin may take in an image.
        if file.path.lower().endswith(".md") or b"\0" not in content:
            yield from _hidden_in(revision, file.path, content.decode(errors="replace"))


def _hidden_in(revision: Revision, path: str, text: str) -> Iterator[Finding]:
    # A byte-order mark before a text hides nothing.
    text = re.sub(r"\A\ufeff", " ", text)
    for flag in _FLAGS:
        text = text.replace(flag, " " * len(flag))
    first: dict[str, int] = {}
    for match in re.finditer(_SUSPECT, text):
        if not re.compile(_ORDINARY).match(text, match.start()):
            first.setdefault(match[0], match.start())
    for character, pos in list(first.items())[:8]:
        # 0.3 ms that a passing hook does not need.
        import unicodedata

        spot = Spot(text.count("\n", 0, pos) + 1, pos - text.rfind("\n", 0, pos), path)
        name = unicodedata.name(character, "a control character").lower()
        message = f"U+{ord(character):04X} ({name}) makes this text read otherwise than it looks"
        if character == "\r" and not path:
            message = "a lone carriage return ends a comment, so code can hide behind it"
        yield about(revision, "hidden-text", message, spot)


def unenforced_read_only(revision: Revision, case: Case) -> Iterator[Finding]:
    # A helper that many steps go through is one place to fix.
    writers = [x for x in revision.permissions.grants if "write" in x.capabilities]
    prompts = for_texts(_ban_in_prompt, (x.instructions for x in writers), revision.path)
    roles = for_texts(
        _ban_in_definition, (x.briefing for x in writers if x.briefing), revision.path
    )
    found = [
        (finding, x)
        for x in writers
        for finding in _unenforced(revision, x, prompts[x.instructions], roles.get(x.briefing))
    ]
    for alike in grouped(found, lambda x: (x[0].path, x[0].line, x[0].column)).values():
        grants = list({grant.id: grant for _, grant in alike}.values())
        yield alike[0][0]._replace(notes=tuple(to_read_only(revision, case, grants)))


def repeatable_side_effect(revision: Revision, case: Case) -> Iterator[Finding]:
    acting = [x for x in revision.permissions.grants if x.capabilities & {"execute", "mcp"}]
    told = for_texts(_side_effect, (x.instructions for x in acting), revision.path)
    if effects := [(grant, words) for grant in acting if (words := told[grant.instructions])]:
        (grant, words), *others = effects
        message = f'{step_name(grant)} is told to "{words}", which a resume can repeat'
        also = [f"{counted(len(others), 'other step')} too"] if others else []
        yield about(revision, "repeatable-side-effect", message, grant.spot, *also)


def _near(text: str, pattern: str, cues: str) -> Iterator[re.Match[str]]:
    """Matches of a slow pattern, looked for only on the lines where a quick one is."""
    end = 0
    for cue in re.finditer(cues, text.encode("ascii", "replace").decode().lower()):
        if cue.start() >= end:
            end = text.find("\n", cue.start() + 60) % (len(text) + 1)
            yield from re.compile(pattern, re.I).finditer(text, max(0, cue.start() - 20), end)


def _ban_in_prompt(text: str) -> str | None:
    return _ban(text, _READ_ONLY)


def _ban_in_definition(text: str) -> str | None:
    """Markdown wraps its sentences, and "(read-only)" in it labels a file or a tool."""
    unwrapped = re.sub(r"(?<=\w)\n *(?=[a-z`])", " ", text)
    return _ban(re.sub(r"(?i)\(read.only\)", "", unwrapped), _READ_ONLY_ROLE)


def _ban(text: str, pattern: str) -> str | None:
    """The words with which a text forbids every edit."""
    match = next(_near(text, pattern, _READ_ONLY_CUES), None)
    # A text that also asks for a file to be written bans only some edits.
    return shortened(match[0], 40) if match and not re.search(_WRITES_TOO, text, re.I) else None


def _unenforced(
    revision: Revision, grant: Grant, in_prompt: str | None, in_definition: str | None
) -> Iterator[Finding]:
    if in_definition:
        yield from _unenforced_by_definition(revision, grant, in_definition)
    if in_prompt:
        message = f'{step_name(grant)} is told "{in_prompt}", but can change files'
        spot = next((x.spot for x in grant.settings if x.key == "mode"), grant.spot)
        yield about(revision, "unenforced-read-only", message, spot)


def _unenforced_by_definition(revision: Revision, grant: Grant, words: str) -> Iterator[Finding]:
    spots = [x.spot for x in grant.settings if x.key == "definition"]
    # With a choice of types, the one that is told so need not be the one that can write.
    if not spots or len(grant.agent_types) != 1 or not grant.agent_types[0]:
        return
    if not re.search(_WRITES_TOO, grant.instructions, re.I):
        message = f'the type "{grant.agent_types[0]}" is told "{words}", but can change files'
        yield about(revision, "unenforced-read-only", message, spots[0])


def _side_effect(text: str) -> str | None:
    for match in _near(text, _SIDE_EFFECT, _SIDE_EFFECT_CUES):
        if not re.search(_NEGATION, text[max(0, match.start() - 80) : match.start()], re.I):
            return shortened(match[0], 40)
    return None
