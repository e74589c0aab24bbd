"""Cuts Rhai text into tokens.

A token is its own text, so that the parser compares plain strings. Where the text would not
do, the token is a marker character followed by what was decoded.
"""

import re

from wfgov.formats.source import ParseError
from wfgov.lang.values import COMPUTED, FLOAT, INF, NAN, STR, Char, Unknown, Value

END = ""
TEXT = "`"
"""Marks a whole back-quoted string, or the last piece of one."""
PIECE = "\x01"
"""Marks a piece of a back-quoted string that `${` follows."""
RAW = "\x02"
ERROR = "\x03"

_TOKEN = re.compile(
    r"""
    (?: [ \t\n\r\f]++ | //[^\r\n]*+ | /\*(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/ )*+
    (?:
      ( [A-Za-z_]\w*+
      | "(?:[^"\\\n]++|\\\r\n|\\.|"")*+"
      | [,;)\[\]] | \(\) | \((?!\*) | \#\{ | [{}]
      | 0_*+(?:[xX][0-9a-fA-F_]*+|[oO][0-7_]*+|[bB][01_]*+)
      | \d[\d_]*+ (?:\.(?:\d[\d_]*+|(?=[^_.a-zA-Z])))? (?:[eE][\d+-][\d_]*+)?
      | '(?!')(?:[^'\\\n]|\\.|'')*+'
      | (?!===|!==|->|<-|:=|:;|::<|\*\)|\+\+|--|\.\.\.|<\||\|>|!\.|/\*)
        (?: \.\.=? | \*\*=? | <<=? | >>=? | => | && | \|\| | :: | \?[.?\[] | !in(?!\w)
          | [-+*/%<>=!&|^]=? | [.:] )
      )
    | (===|!==|->|<-|:=|:;|::<|\(\*|\*\)|\+\+|--|\.\.\.|<\||\|>|!\.|/\*|\#+"|.|\Z)
    )
    """,
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_PIECE = re.compile(r"((?:[^`$\\]++|``|\\\$\{|\\|\$(?!\{))*+)(`|\$\{)")
_PIECE_ESCAPES = re.compile(r"``|\\\$\{|\r\n")
_FIRST_NEWLINE = re.compile(r"\r\n?|\n|")
_ESCAPE = re.compile(
    r"""\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\r?\n([^\S\n]*)|.)|""|''""", re.DOTALL
)
_SIMPLE = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "\\\\": "\\"}
_HINTS = {
    "===": "Rhai writes it ==",
    "!==": "Rhai writes it !=",
    "<-": "put a space between < and -",
    "++": "write += 1",
    "--": "write -= 1",
    "?": "write if … { … } else { … }",
    "\ufeff": "it is a byte-order mark; save the file as UTF-8 without one",
    "\xa0": "it is a no-break space",
}


def tokenise(text: str) -> tuple[list[str], list[int]]:
    """The tokens and their offsets. Lexing stops at the first error, which is a token too."""
    tokens: list[str] = []
    offsets: list[int] = []
    add_token, add_offset = tokens.append, offsets.append
    depths: list[int] = []  # Open braces inside each `${`.
    pos = 0
    while True:
        for match in _TOKEN.finditer(text, pos):
            token = match[1]
            if token is None:
                break
            add_token(token)
            add_offset(match.start(1))
            if depths and token in ("{", "#{", "}"):
                depths[-1] += -1 if token == "}" else 1
                if not depths[-1]:
                    break
        pos = start = match.end()
        if token is not None:
            depths.pop()
            token, pos = _piece(text, pos, depths)
        else:
            start = match.start(2)
            if match[2] == "/*":
                pos = _skip_comment(text, pos)
                continue
            token, pos = _unusual(text, match[2], pos, depths)
        add_token(token)
        add_offset(start)
        if token == END or token[0] == ERROR:
            return [*tokens, END, END], [*offsets, start, start]


def _skip_comment(text: str, pos: int) -> int:
    level = 1
    for edge in _COMMENT_EDGE.finditer(text, pos):
        level += 1 if edge[0] == "/*" else -1
        if not level:
            return edge.end()
    return len(text)


def _piece(text: str, pos: int, depths: list[int]) -> tuple[str, int]:
    match = _PIECE.match(text, pos)
    if match is None:
        return f"{ERROR}this string is not closed", pos
    piece = _PIECE_ESCAPES.sub(lambda escape: escape[0][1:], match[1])
    if match[2] == "`":
        return TEXT + piece, match.end()
    depths.append(0)
    return PIECE + piece, match.end() - 1


def _unusual(text: str, found: str, pos: int, depths: list[int]) -> tuple[str, int]:
    if not found:
        return END, pos
    if found == "`":
        newline = _FIRST_NEWLINE.match(text, pos)
        return _piece(text, newline.end() if newline else pos, depths)
    if found[0] == "#" and found[-1] == '"' and (end := text.find(found[::-1], pos)) >= 0:
        return RAW + text[pos:end], end + len(found)
    if found[-1] in "\"'":
        return f"{ERROR}this string is not closed", pos
    hint = f": {_HINTS[found]}" if found in _HINTS else ""
    return f"{ERROR}unexpected {found!a}{hint}", pos


def quoted(token: str, text: str, pos: int) -> str:
    """The value of a token in single or double quotes."""
    quote, inner = token[0], token[1:-1]
    if "\\" not in inner and quote not in inner:
        return inner
    column = pos - text.rfind("\n", 0, pos) if "\n" in inner else 0

    def decode(match: re.Match[str]) -> str:
        escape = match[0]
        if escape in _SIMPLE:
            return _SIMPLE[escape]
        if escape[0] != "\\":
            return quote if escape[0] == quote else escape
        if escape[1] == quote:
            return quote
        if match[1] is not None and quote == '"':
            # A continued line loses its indent, up to the column of the opening quote.
            return match[1][column:]
        if escape[1] in "xuU" and len(escape) > 2:
            code = int(escape[2:], 16)
            if code < 0xD800 or 0xDFFF < code <= 0x10FFFF:
                return chr(code)
        raise ParseError(f"{escape!a} is not an escape that Rhai knows", pos + 1 + match.start())

    return _ESCAPE.sub(decode, inner)


def string(token: str, text: str, pos: int) -> Value:
    """The value of a string token. It is unknown where it depends on how the file is stored."""
    if token[0] == '"':
        value = quoted(token, text, pos)
        # The engine's count of columns goes astray after these.
        certain = "\n" not in token or not re.search(
            "[\r#`]", text[text.rfind("\n", 0, pos) + 1 : pos]
        )
    else:
        value = token[1:]
        # A raw string keeps the CR of a CRLF checkout, which a digest ignores.
        certain = token[0] != RAW or "\n" not in value
    return value if certain else Unknown(STR, "the file's line ends", text=value.replace("\r", ""))


def character(token: str, text: str, pos: int) -> Char:
    value = quoted(token, text, pos)
    if len(value) != 1:
        raise ParseError("single quotes hold one character; a string takes double quotes", pos)
    return Char(value)


def number(token: str, pos: int) -> Value:
    digits = token.replace("_", "")
    try:
        if digits[1:2] in ("x", "X", "o", "O", "b", "B"):
            value = int(digits, 0)
            if value >= 1 << 64:
                raise ValueError
            return value - (1 << 64) if value >= 1 << 63 else value
        if len(digits) < 64 and digits.lstrip("-").isdigit() and -(2**63) <= int(digits) < 2**63:
            return int(digits)
        if abs(real := float(digits)) == INF:
            return Unknown(FLOAT | NAN, COMPUTED)  # See `floats` on infinities.
        return Unknown(FLOAT, COMPUTED, real, real)
    except ValueError:
        raise ParseError(f"{token[:40]} is not a number", pos) from None
