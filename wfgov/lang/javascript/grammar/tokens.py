"""Cuts JavaScript into tokens on demand, since only the grammar knows a `/` from a regex."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from wfgov.formats.source import ParseError
from wfgov.lang.values import quickly

# The kinds of token that are not their own text. No token is spelt like these.
NAME, NUMBER, STRING, PRIVATE, END = "a name", "a number", "a string", "a private name", "the end"
_RESERVED = frozenset(
    "break case catch class const continue debugger default delete do else export extends false "
    "finally for function if import in instanceof new null return super switch this throw true "
    "try typeof var void while with".split()
)

# Each character of the text is one byte of UTF-8, so that offsets are the file's.
_BREAK = r"[\n\r]|\xe2\x80[\xa8\xa9]"
_WIDE_SPACE = (
    r"\xc2\xa0|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80|\xef\xbb\xbf"
)
_REST_OF_LINE = r"(?:[^\n\r\xe2]++|\xe2(?!\x80[\xa8\xa9]))*+"
_WORD = rf"(?:[\w$]++|\\u\{{\w++\}}|\\u\w{{4}}|(?!{_WIDE_SPACE})[\x80-\xff])++"
_FLAGS = re.VERBOSE | re.ASCII | re.DOTALL
_TOKEN = re.compile(
    rf"""
    (?: [ \t\n\r\v\f]++ | {_WIDE_SPACE} | //{_REST_OF_LINE} | /\*(?:[^*]++|\*(?!/))*+\*/ )*+
    (?:
      (?P<number> 0[xX][\da-fA-F_]++n? | 0[oObB][\d_]++n? | 0[0-7]++(?!\d) | \d[\d_]*+n
                | (?: \d[\d_]*+(?:\.[\d_]*+)? | \.\d[\d_]*+ ) (?:[eE][+-]?\d[\d_]*+)? )
    | (?P<word> {_WORD} )
    | (?P<string> "(?:[^"\\\n\r]++|\\\r\n|\\.)*+" | '(?:[^'\\\n\r]++|\\\r\n|\\.)*+' )
    | (?P<private> \#{_WORD} )
    | (?P<sign> <!-- | --> | /\* | => | \.\.\. | \?\.(?!\d) | \+\+ | -- | [=!]==?
              | (?: >>> | >> | << | \*\* | && | \|\| | \?\? | [-+*/%&|^<>] ) =? | . | \Z )
    )
    """,
    _FLAGS,
)
_KINDS = {"number": NUMBER, "word": NAME, "string": STRING, "private": PRIVATE}
_LINE_BREAK = re.compile(_BREAK)
_LINE = re.compile(_REST_OF_LINE)
_REGEX = re.compile(
    r"/( (?: [^/\\\[\n\r]++ | \\[^\n\r] | \[(?:[^\]\\\n\r]++|\\[^\n\r])*+\] )++ )/\w*+", _FLAGS
)
_TEMPLATE_PIECE = re.compile(r"(?:[^`$\\]++|\\.|\$(?!\{))*+(`|\$\{)", _FLAGS)
_UNCLOSED = {"/*": "comment", '"': "string", "'": "string"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int
    after_break: bool


class Doubt(NamedTuple):
    """Syntax that an engine may run, and that wfgov does not follow."""

    pos: int
    what: str
    fix: str


class Tokens:
    def __init__(self, content: bytes) -> None:
        self._text = content.decode("latin-1")
        self.plain = bytearray(content)
        """The script with only spaces between its tokens, and the semicolons that it implies."""
        self.literals: list[tuple[int, int]] = []
        """Where the text of each string, template and regular expression starts and ends."""
        self.awaits: list[int] = []
        """Where each `await` that is an operator starts."""
        self.doubt: Doubt | None = None
        self.end = 0
        """Where the last token that was taken ends."""
        self.token = self._scan(self._line_end(0) if content.startswith(b"#!") else 0)
        self.plain[: self.token.start] = b" " * self.token.start

    def _line_end(self, pos: int) -> int:
        line = _LINE.match(self._text, pos)
        assert line
        return line.end()

    def _scan(self, pos: int) -> Token:
        after_break = False
        while True:
            match = _TOKEN.match(self._text, pos)
            assert match and match.lastgroup
            group = match.lastgroup
            text, (start, end) = match[group], match.span(group)
            if start > pos and _LINE_BREAK.search(self._text, pos, start):
                after_break = True
            if text == "<!--" or (text == "-->" and (after_break or pos == 0)):
                # A script takes these for comments, and a module for operators.
                self.doubt_at(start, "an HTML comment", "write it with //")
                pos = self._line_end(start)
                continue
            if text == "-->":
                text, end = "--", end - 1
            kind = text if text in _RESERVED else _KINDS.get(group, text or END)
            return quickly(Token, (kind, text, start, end, after_break))

    def peek(self, after: Token | None = None) -> Token:
        return self._scan((after or self.token).end)

    def take(self) -> Token:
        taken = self.token
        if taken.kind == STRING:
            self.literals.append((taken.start + 1, taken.end - 1))
        self._go_on(taken.end)
        return taken

    def _go_on(self, end: int) -> None:
        self.end, self.token = end, self._scan(end)
        if self.token.start > end:
            self.plain[end : self.token.start] = b" " * (self.token.start - end)

    def accept(self, text: str) -> bool:
        found = self.token.text == text
        if found:
            self.take()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(f"'{text}'")

    def take_regex(self) -> None:
        match = _REGEX.match(self._text, self.token.start)
        if match is None:
            raise ParseError("this regular expression is not closed", self.token.start)
        self.literals.append(match.span(1))
        self._go_on(match.end())

    def take_template_piece(self) -> bool:
        """Take the text after a back quote or a closing brace. True if `${` ends it."""
        match = _TEMPLATE_PIECE.match(self._text, self.token.start + 1)
        if match is None:
            raise ParseError("this template is not closed", self.token.start)
        self.literals.append((match.start(), match.start(1)))
        self._go_on(match.end())
        return match[1] == "${"

    def semicolon(self) -> None:
        """End a statement. A line break that ends it becomes a semicolon."""
        if self.accept(";") or self.token.kind in ("}", END):
            return
        if not self.token.after_break:
            self.unexpected("';'")
        self.plain[self.end] = ord(";")
        self.end += 1

    def doubt_at(self, pos: int, what: str, fix: str) -> None:
        self.doubt = self.doubt or Doubt(pos, what, fix)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.token
        if token.kind in _UNCLOSED:
            raise ParseError(f"this {_UNCLOSED[token.kind]} is not closed", token.start)
        pos = self.end if token.kind == END else token.start
        raise ParseError(f"this is not valid JavaScript: expected {wanted}", pos)
