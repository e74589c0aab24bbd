"""Text that is saved in wider units than bytes, as some editors on Windows do."""

import codecs
import re

_STARTS = (
    (re.compile(codecs.BOM_UTF32_LE + rb"|[^\0]\0\0\0"), "UTF-32LE"),
    (re.compile(codecs.BOM_UTF32_BE + rb"|\0\0\0[^\0]"), "UTF-32BE"),
    (re.compile(codecs.BOM_UTF16_LE + rb"|[^\0]\0[^\0]\0"), "UTF-16LE"),
    (re.compile(codecs.BOM_UTF16_BE + rb"|\0[^\0]\0[^\0]"), "UTF-16BE"),
)


def wide_encoding(content: bytes) -> str | None:
    """The name of a text's encoding, if it is UTF-16 or UTF-32."""
    return next((name for start, name in _STARTS if start.match(content)), None)


def as_utf8(content: bytes) -> bytes:
    """The text that an editor shows."""
    encoding = wide_encoding(content)
    return content.decode(encoding, "replace").encode() if encoding else content


def why_unread(content: bytes) -> str | None:
    """Completes "This file ...", if a host that reads UTF-8 would not get the text."""
    encoding = wide_encoding(content)
    return encoding and f"is saved as {encoding}, which hosts do not read; save it as UTF-8"
