"""Tells a file's changes of code from those of comments and prose, for a diff that is folded."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from wfgov.actions.summary.aligning import opcodes
from wfgov.model.permissions.wording import counted, shortened
from wfgov.model.quoting import is_shell, masked_line

_PROSE = '"…"'
_ONLY_PROSE = re.compile(r'(?:(?:let |const )?\w+ ?\+?=)?(?:"…"|[ +,;])*')
_DECIDES = re.compile(
    r"\b(if|elif|while|for|case|return|throw|raise|exit|break|continue|complete|pause|await_user)\b"
)
_CONSTANT = re.compile(r"(?i)(?:\bif|&&|\|\|)[ (!]*+(?:true|false)\b")
"""A condition that always goes one way."""
_MAX_LEXED = 1 << 19
_MAX_SEARCHED = 1 << 34
_TOLD = "[prompt]"
_ONLY_TOLD = re.compile(r"""\s*(?:\w+ \+= )?["'`]?\[prompt\](?:\\n|["'` +;])*""")
_LIKE_CODE = re.compile(r"[{}=]|\w\(|\b(?:if|while) \(")
"""Such text is kept, in case the lexer took code for a string."""
_STRETCH = re.compile(r"""(?<!\\)[^\n\\"'`](?:[^\n\\"`]*[^\n\\"'`])?""")
"""A part of a string between quotes, escapes and line ends."""
_MAX_EDITS = 3
_WIDTH = 70


def code_changes(path: str, old: str, new: str) -> tuple[str, tuple[str, ...]]:
    """How much code changed, and the edits that tell the most: conditions come first."""
    if path.lower().endswith((".md", ".txt")):
        return "", ()
    (old_code, old_prose), (new_code, new_prose) = _parts(path, old), _parts(path, new)
    pairs = list(_pairs(old_code, new_code))
    said = [f"{counted(len(pairs), 'change')} of code"] if pairs else []
    said += ["prompts or other prose edited"] if old_prose != new_prose else []
    pairs.sort(key=_weight, reverse=True)
    edits = dict.fromkeys(_edit(*pair, is_shell(path)) for pair in pairs[:_MAX_EDITS])
    return ", ".join(reversed(said)) or "seemingly all in comments or layout", tuple(edits)


def _weight(pair: tuple[str, str]) -> tuple[bool, ...]:
    old, new = pair
    facts = _CONSTANT.search(new), _DECIDES.search(old), old and new, _DECIDES.search(new)
    return tuple(map(bool, facts))


def _pairs(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for tag, i, i_end, j, j_end in opcodes(old, new):
        if tag == "equal":
            continue
        # A condition is held against a condition, whatever else came or went around it.
        for decides in (True, False):
            sides = (
                [x for x in lines if bool(_DECIDES.search(x)) == decides and re.search(r"\w", x)]
                for lines in (old[i:i_end], new[j:j_end])
            )
            yield from zip_longest(*sides, fillvalue="")
        if not re.search(r"\w", "".join(changed := old[i:i_end] + new[j:j_end])) and changed:
            yield " ".join(old[i:i_end]), " ".join(new[j:j_end])


def _edit(old: str, new: str, shell: bool) -> str:
    old, new = masked_line(old, shell), masked_line(new, shell)
    shared = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    if shared > _WIDTH // 2:
        old, new = (f"…{x[shared - _WIDTH // 4 :]}" for x in (old, new))
    old, new = shortened(old, _WIDTH), shortened(new, _WIDTH)
    return f"{old} → {new}" if old and new else f"+ {new}" if new else f"- {old}"


def _parts(path: str, text: str) -> tuple[list[str], list[str]]:
    """A file's lines of code, without comments and layout; and the prose of its strings."""
    prose = []
    if len(text) <= _MAX_LEXED:
        pieces = []
        for is_string, piece in _without_comments(_lexer(path), text):
            # What the shell quotes is often a command.
            is_prose = is_string and not is_shell(path) and len(piece.split()) > 3
            pieces.append(_PROSE if is_prose else piece)
            prose += [piece] if is_prose else []
        text = "".join(pieces)
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return [x for x in lines if not (_ONLY_PROSE.fullmatch(x) and (_PROSE in x or not x))], prose


def without_prompts(path: str, text: str, told: str) -> str:
    """A script with a mark for each stretch of a string that `told` has too. Code is all kept."""

    def spared(found: re.Match[str]) -> str:
        words = found[0].strip()
        is_prose = len(words.split(maxsplit=3)) > 3 and not _LIKE_CODE.search(words)
        return _TOLD if is_prose and words in told else found[0]

    if len(text) > _MAX_LEXED or len(text) * len(told) > _MAX_SEARCHED:
        return text
    pieces = []
    for is_string, run in groupby(_lexer(path).get_tokens(text), lambda x: _is_string(x[0])):
        piece = "".join(value for _, value in run)
        pieces.append(_STRETCH.sub(spared, piece) if is_string else piece)
    kept: list[str] = []
    for line, repeats in groupby("".join(pieces).split("\n")):
        kept += [line] if _ONLY_TOLD.fullmatch(line) else repeats
    return "\n".join(kept)


def _lexer(path: str) -> Lexer:
    if path.lower().endswith(".py"):
        return get_lexer_by_name("python")
    # Rhai's strings and comments are written as JavaScript's, and so are JSON's.
    is_script = is_shell(path) and not path.lower().endswith(".json")
    return get_lexer_by_name("bash" if is_script else "javascript")


def _is_string(kind: tuple[str, ...]) -> bool:
    return kind[: len(String)] == String and kind != String.Interpol


def _without_comments(lexer: Lexer, text: str) -> Iterator[tuple[bool, str]]:
    """The pieces of a text, and whether each is a string."""
    tokens = lexer.get_tokens(text)
    for is_string, run in groupby(tokens, lambda x: _is_string(x[0])):
        if is_string:
            yield True, "".join(value for _, value in run)
            continue
        for kind, value in run:
            # Rhai's comments nest, so what follows a `*/` may be code.
            is_remark = kind is Comment.Multiline or (kind is Comment.Single and "*/" not in value)
            yield False, "\n" * value.count("\n") if is_remark else value
