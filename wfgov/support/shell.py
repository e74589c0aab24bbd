"""Commands that wfgov suggests. They are safe to paste into sh, fish, PowerShell and cmd."""

import os
import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[\w./:+=-]+")
_LIVE_IN_QUOTES = frozenset('"$`\\!%“”„')


def word(text: str, placeholder: str = "NAME") -> str:
    """A text as one word for a shell, or the placeholder if it cannot be quoted.

    Only double quotes work in every shell. What they cannot hold is left for the reader.
    """
    if _PLAIN.fullmatch(text) and not text.startswith("="):
        return text
    return f'"{text}"' if text.isprintable() and _LIVE_IN_QUOTES.isdisjoint(text) else placeholder


def staging(paths: Iterable[str] = (".wfgov",), force: bool = False) -> str:
    """The command that stages some paths of the repository, from the current folder."""
    root = "" if os.path.lexists(".git") else ":/"
    command = "git add --force " if force else "git add "
    return command + " ".join(word(root + path, "FILE") for path in paths)


def suggested(command: str, name: str, arguments: str = "", options: str = "") -> str:
    """A wfgov command for the reader to run.

    A name such as --all must not be taken for an option.
    """
    parts = (
        (options, "--", word(name), arguments)
        if name.startswith("-")
        else (word(name), arguments, options)
    )
    return " ".join(filter(None, ("wfgov", command, *parts)))
