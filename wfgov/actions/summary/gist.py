"""Tells a file's changes of code from those of comments and prose, for a diff that is folded."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from wfgov.actions.summary.aligning import opcodes
from wfgov.actions.summary.quoting import is_shell, masked_line
from wfgov.model.permissions.wording import counted, shortened

_PROSE = '"…"'
_ONLY_PROSE = re.compile(r'(?:(?:let |const )?\w+ ?\+?=)?(?:"…"|[ +,;])*')
_DECIDES = re.compile(
    r"\b(if|elif|while|for|case|return|throw|raise|exit|break|continue|complete|pause|await_user)\b"
)
_MAX_LEXED = 1 << 19
_MAX_EDITS = 3
_WIDTH = 70


def code_changes(path: str, old: str, new: str) -> tuple[str, tuple[str, ...]]:
    """How much code changed, and the edits that tell the most: conditions that went come first."""
    if path.lower().endswith((".md", ".txt")):
        return "", ()
    pairs = list(_pairs(_code(path, old), _code(path, new)))
    if not pairs:
        return "seemingly all in comments, prose or layout", ()
    pairs.sort(key=lambda x: (not _DECIDES.search(x[0]), not all(x), not _DECIDES.search(x[1])))
    edits = dict.fromkeys(_edit(*pair, is_shell(path)) for pair in pairs[:_MAX_EDITS])
    return f"{counted(len(pairs), 'change')} of code", tuple(edits)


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


def _code(path: str, text: str) -> list[str]:
    """A file's lines without comments, layout, and the prose in its strings."""
    if len(text) <= _MAX_LEXED:
        text = "".join(_code_parts(_lexer(path), text, keeps_strings=is_shell(path)))
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return [x for x in lines if not (_ONLY_PROSE.fullmatch(x) and (_PROSE in x or not x))]


def _lexer(path: str) -> Lexer:
    if path.lower().endswith(".py"):
        return get_lexer_by_name("python")
    # Rhai's strings and comments are written as JavaScript's, and so are JSON's.
    is_script = is_shell(path) and not path.lower().endswith(".json")
    return get_lexer_by_name("bash" if is_script else "javascript")


def _code_parts(lexer: Lexer, text: str, keeps_strings: bool) -> Iterator[str]:
    tokens = lexer.get_tokens(text)
    for is_string, run in groupby(tokens, lambda x: x[0] in String and x[0] not in String.Interpol):
        if is_string:
            words = "".join(value for _, value in run)
            yield words if keeps_strings or len(words.split()) < 4 else _PROSE
            continue
        for kind, value in run:
            # Rhai's comments nest, so code may follow the end of one within what looks like a line's.
            is_remark = kind in Comment.Multiline or (kind in Comment.Single and "*/" not in value)
            yield "\n" * value.count("\n") if is_remark else value
