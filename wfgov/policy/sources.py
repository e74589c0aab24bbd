"""Whether a pattern of `setup.servers` or `setup.marketplaces` lists a command, URL or source."""

import re
from fnmatch import fnmatchcase

from wfgov.support.secrets import MASK, MASKED_CODE

_DETOUR = re.compile(
    rf"[;&|`<>]|\$\(|{re.escape(MASKED_CODE)}"  # Another command.
    r"|(?i:(?:\.|%2e){2}(?![\w.]))"  # A step up.
    r"|(?<=\w)@(?=[^\s@]*[:/])"  # Another package or host, as in `docs@npm:other`.
)
_URL = re.compile(r"(.*?://)([^/?#\\]*)(.*)")


def is_listed(source: str, pattern: str) -> bool:
    """A wildcard stays within its word, and a last `*` of its own stands for any more words."""
    if pattern in ("*", source):
        return True
    # No wildcard stands for what leads somewhere else.
    if _DETOUR.findall(source) != _DETOUR.findall(pattern):
        return False
    words, wanted = source.split(), pattern.split()
    if wanted[-1:] == ["*"]:
        wanted.pop()
        del words[len(wanted) :]
    return len(words) == len(wanted) and all(map(_word_fits, words, wanted))


def _word_fits(word: str, pattern: str) -> bool:
    url, wanted = _URL.fullmatch(word), _URL.fullmatch(pattern)
    if url and wanted:
        # A wildcard in the host must not reach into the path.
        return all(map(_fits, url.groups(), wanted.groups()))
    return _fits(word, pattern) and (not url or pattern == "*")


def _fits(text: str, pattern: str) -> bool:
    """A mask that was copied from a finding stands only for a mask."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace(MASK, "[*]" * len(MASK)))
