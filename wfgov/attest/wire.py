"""SSH's binary encoding, in which a string follows its length."""

import base64


def pack(*strings: bytes) -> bytes:
    return b"".join(len(x).to_bytes(4) + x for x in strings)


def take(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """So many strings, and what follows them. Raises ValueError if the data is cut short."""
    found, at = [], 0
    for _ in range(count):
        start = at + 4
        at = start + int.from_bytes(data[at:start])
        if at > len(data):
            raise ValueError("it is cut short")
        found.append(data[start:at])
    return found, data[at:]


def unpack(data: bytes, count: int) -> list[bytes]:
    """Exactly so many strings, or ValueError."""
    found, rest = take(data, count)
    if rest:
        raise ValueError("it is too long")
    return found


def key_line(blob: bytes) -> str:
    """A public key as a .pub file spells it."""
    (kind,), _ = take(blob, 1)
    return f"{kind.decode()} {base64.b64encode(blob).decode()}"


def unarmoured(text: bytes, label: bytes) -> bytes:
    """What stands between `-----BEGIN label-----` and its end. Raises ValueError."""
    begin, end = b"-----BEGIN %b-----" % label, b"-----END %b-----" % label
    text = text.strip()
    if not (text.startswith(begin) and text.endswith(end)):
        raise ValueError(f"it is no {label.decode()}")
    return base64.b64decode(b"".join(text[len(begin) : -len(end)].split()), validate=True)
