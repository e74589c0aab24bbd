"""A change as an approver reads it. No field holds a secret."""

from typing import Literal, NamedTuple

_SHORT = 1000
"""The most characters of a diff, or of prompts, that are never folded."""


class Point(NamedTuple):
    """One edit, with all the steps and workflows that share it."""

    workflows: tuple[str, ...]
    """Empty for the set-up."""
    message: str
    place: str = ""
    details: tuple[str, ...] = ()


Use = Literal["named", "runnable", "freed", "forbidden"]
"""Prompts newly name it; named it before, and now to a step that runs commands; no longer forbid
it; or newly name it after a word such as "never"."""


class Mention(NamedTuple):
    """A command or a URL in prompts."""

    text: str
    use: Use


class Source(NamedTuple):
    """How one file changed."""

    path: str
    gist: str
    """How much changed, and whether in code; or why nothing is quoted."""
    edits: tuple[str, ...] = ()
    """The changes of code that tell the most."""
    lines: tuple[str, ...] = ()
    """A unified diff."""
    was: str = ""
    """The path that a renamed file had."""

    @property
    def is_long(self) -> bool:
        return sum(map(len, self.lines)) > _SHORT


class Prompts(NamedTuple):
    """What a new workflow tells its agents."""

    workflow: str
    steps: tuple[tuple[str, tuple[str, ...]], ...]
    """Each step's name, and the lines of its prompt."""
    script: tuple[str, ...] = ()
    """The code that decides when each step runs, without the text that the prompts give."""

    @property
    def is_long(self) -> bool:
        return sum(len(x) for name, lines in self.steps for x in (name, *lines)) > _SHORT


class Summary(NamedTuple):
    """The fields are in the order in which they are read."""

    gains: tuple[Point, ...] = ()
    flows: tuple[Point, ...] = ()
    """New flows into steps that can change files or run commands."""
    mentions: tuple[Mention, ...] = ()
    """The gravest first."""
    sources: tuple[Source, ...] = ()
    prompts: tuple[Prompts, ...] = ()
    rest: tuple[Point, ...] = ()
    outcomes: tuple[tuple[str, str], ...] = ()
    """Each changed workflow, and in a word or two what became of it."""
