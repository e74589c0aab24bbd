"""Who owns a file, by the CODEOWNERS of a tree, as each forge reads it."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from codeowners import path_to_regex

from wfgov.project.ci import is_gitlab
from wfgov.support.errors import WfgovError
from wfgov.tree import Tree, UnreadableError

_GITHUB_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_GITLAB_PLACES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_GITHUB_LARGEST = 3_000_000
_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@\w[\w.-]*(/[\w.-]+)*")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_HEADING = re.compile(r"\^?\[([^\]]+)\](?:\[\s*\d*\s*\])?(\s.*)?")
_IN_NAME, _FOLDERS = "[^/]*", "(?:.*/)?"
"""What the library makes of `*` and `**/`."""


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    owners: list[str]


@dataclass
class _Section:
    """The last rule that matches decides. On GitHub the whole file is one section."""

    rules: list[_Rule] = field(default_factory=list)
    excluded: list[re.Pattern[str]] = field(default_factory=list)

    def owners(self, path: str) -> list[str]:
        if any(pattern.search(path) for pattern in self.excluded):
            return []
        return next((x.owners for x in reversed(self.rules) if x.pattern.search(path)), [])


def owners_of(tree: Tree, path: str, environment: Mapping[str, str]) -> list[str]:
    """Accounts as `@bo` and teams as `@acme/security`, in small letters.

    An e-mail address or a role names no account, and is left out.
    """
    places, read = (
        (_GITLAB_PLACES, _gitlab) if is_gitlab(environment) else (_GITHUB_PLACES, _github)
    )
    if read not in tree.derived:
        # Python warns of a pattern such as `[[]`, which it reads rightly.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            tree.derived[read] = read(_first_text(tree, places))
    words = (word for section in tree.derived[read] for word in section.owners(path))
    return list(dict.fromkeys(word.lower() for word in words if _OWNER.fullmatch(word)))


def _first_text(tree: Tree, places: tuple[str, ...]) -> str:
    place = next((x for x in places if tree.kind(x) in ("file", "symlink")), None)
    # What a link leads to is not guarded as a CODEOWNERS file is.
    if place is None or tree.obstacle(place):
        return ""
    try:
        return tree.read(place).decode("utf-8-sig", "replace")
    except UnreadableError as error:
        raise WfgovError(f"{place} {error}", "Mend it on the target branch.") from None


def _github(text: str) -> list[_Section]:
    section = _Section()
    if len(text.encode()) > _GITHUB_LARGEST:
        return []
    for line in text.split("\n"):
        words = _WORD.findall(re.split(r"(?:^|\s)#", line)[0])
        if not words:
            continue
        pattern, *owners = words
        # GitHub skips a line that it cannot read, and knows neither `!` nor `[a-z]`.
        is_valid = all(_OWNER.fullmatch(x) or _EMAIL.fullmatch(x) for x in owners)
        if is_valid and not re.search(r"^!|(?<!\\)[\[\]]", pattern):
            with suppress(ValueError, re.error):
                section.rules.append(_Rule(_compiled(pattern), owners))
    return [section]


def _gitlab(text: str) -> list[_Section]:
    section = _Section()
    sections = {"": section}
    defaults: list[str] = []
    for line in map(str.strip, text.split("\n")):
        if heading := _HEADING.fullmatch(line):
            section = sections.setdefault(heading[1].lower(), _Section())
            defaults = (heading[2] or "").split()
        elif line and not line.startswith("#"):
            pattern, *owners = _WORD.findall(line)
            try:
                if pattern.startswith("!"):
                    section.excluded.append(_gitlab_pattern(pattern[1:]))
                else:
                    section.rules.append(_Rule(_gitlab_pattern(pattern), owners or defaults))
            except (ValueError, re.error):
                continue  # An unclosed `[` matches nothing.
    return list(sections.values())


def _gitlab_pattern(pattern: str) -> re.Pattern[str]:
    """Unlike git's: it may start at any depth, and only a last `/` takes in a folder's files."""
    if not pattern.startswith("/"):
        pattern = f"/**/{pattern}"
    if pattern.endswith("/"):
        pattern += "**/*"
    pattern = re.sub(r"\*\*$", "*", pattern)
    return _compiled(pattern, r"(?<!/)\Z")


def _compiled(pattern: str, end: str = "") -> re.Pattern[str]:
    """The library's expression, rewritten so that its time does not multiply with each wildcard."""
    stretches = path_to_regex(pattern).pattern.split(_FOLDERS)
    regex = _FOLDERS.join(_earliest(x, _IN_NAME, "[^/]*?") for x in stretches)
    return re.compile(_earliest(regex, _FOLDERS, "(?:.*?/)??") + end, re.S)


def _earliest(regex: str, wildcard: str, shortest: str) -> str:
    """What lies between two wildcards is best matched as early as it can be, and nowhere else."""
    first, *rest = regex.split(wildcard)
    if not rest:
        return regex
    *between, last = rest
    return first + "".join(f"(?>{shortest}{x})" for x in between) + wildcard + last
