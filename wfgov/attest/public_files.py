"""Public keys as people hand them over: a line, a .pub file, or a forge's file of several."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from wfgov.attest.keys import PublicKey, UnusableKeyError, parse_public_key
from wfgov.support.errors import WfgovError

_ENTRY = re.compile(r"-----BEGIN[^\n]*\n[\w+/=\s]*-----END[^\n]*|\S[^\n]*")
_KEY_START = re.compile(r"[ \t]AAAA")
_KIND = re.compile(r"(?:ssh|ecdsa|sk)-[\w@.-]{1,50}(?=\s)")


class Entry(NamedTuple):
    title: str
    """Such as `line 2 (ssh-dss)`. The text itself could be a secret, and is not repeated."""
    key: PublicKey | None
    problem: str = ""


def why(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8; save it as UTF-8"
    return str(error.strerror if isinstance(error, OSError) else error)


def _refused(reason: str) -> WfgovError:
    return WfgovError(f"cannot use that public key: {reason}", "Give a .pub file, or its one line.")


def read_entries(given: str) -> list[Entry]:
    """Each key in a text or in the file that it names. At least one of them can be used."""
    try:
        is_text = " " in given.strip() and not os.path.exists(given)
        text = given if is_text else Path(given).read_text("utf-8-sig")
        if "PRIVATE KEY" in text:
            # It is refused whole, so that its owner learns of the mistake.
            parse_public_key(text)
    except (OSError, ValueError) as error:
        raise _refused(why(error)) from None
    entries, line, at = [], 1, 0
    for match in _ENTRY.finditer(text):
        line, at = line + text.count("\n", at, match.start()), match.start()
        if not match[0].startswith("#"):
            entries.append(_entry(line, match[0]))
    if not any(x.key for x in entries):
        problems = dict.fromkeys(x.problem for x in entries)
        raise _refused("; ".join(problems) or "there is no key in it")
    return entries


def _entry(line: int, text: str) -> Entry:
    kind = _KIND.match(text)
    title = f"line {line} ({kind[0]})" if kind else f"line {line}"
    # The library would read the first and pass over the rest.
    if kind and len(_KEY_START.findall(text)) > 1:
        return Entry(title, None, "there are several keys on one line")
    try:
        return Entry(title, parse_public_key(text))
    except UnusableKeyError as error:
        return Entry(title, None, str(error))


def read_public_key(given: str) -> PublicKey:
    """One public key, from its own text or from a file that holds it."""
    first, *others = read_entries(given)
    if others or first.key is None:
        raise _refused("there are several keys in it; give them one by one")
    return first.key
