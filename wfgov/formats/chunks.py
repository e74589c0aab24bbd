"""Feeds tree-sitter in pieces, so that a parse which takes too long can be ended."""


def ending_at(source: bytes, offset: int) -> bytes:
    """What a reader gives at this offset to end the input early.

    If a piece ends inside a character, tree-sitter asks again, and crashes if it then gets nothing.
    """
    return b"" if source[offset : offset + 1].isascii() else b" "
