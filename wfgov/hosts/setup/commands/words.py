"""Expands a shell's words, as far as the repository tells their values."""

from __future__ import annotations

import posixpath
import re
from itertools import islice, product

from wfgov.formats.shell import Command, Output, Step, Subshell, Variable, Word
from wfgov.hosts.setup.commands import programs
from wfgov.hosts.setup.commands.files import ROOT, UNKNOWN, Files

CONTENT = "\x03"
"""Before a path, with UNKNOWN after it: the text of that file, or what that URL gives."""
_MAX_VALUES = 64
_MAX_LENGTH = 20_000


class Words:
    """A variable has every value that it was ever given, since branches are not told apart."""

    def __init__(self, files: Files, variables: dict[str, list[str]], folders: list[str]) -> None:
        self.files, self.variables, self.folders = files, variables, folders

    def bounded(self, values: list[str]) -> list[str]:
        values = list(dict.fromkeys(x if len(x) < _MAX_LENGTH else UNKNOWN for x in values))
        return values if len(values) <= _MAX_VALUES else [*values[: _MAX_VALUES - 1], UNKNOWN]

    def assign(self, name: str, values: list[str]) -> None:
        self.variables[name] = self.bounded([*values, *self.variables.get(name, ())])

    def values(self, word: Word) -> list[str]:
        choices = product(*map(self._part, word))
        return self.bounded(["".join(x) for x in islice(choices, _MAX_VALUES + 1)])

    def _part(self, part: str | Variable | Output) -> list[str]:
        if isinstance(part, str):
            return [part]
        if isinstance(part, Output):
            return self._printed(part.steps)
        known = self.folders if part.name == "PWD" else self.variables.get(part.name, [])
        if part.name == "HOME":
            return ["~"]
        if part.trim:
            return [posixpath.dirname(x) if part.trim == "%/*" else UNKNOWN for x in known or [""]]
        if part.fallback is not None:
            return [*known, *self.values(part.fallback)]
        return known or [UNKNOWN]

    def _printed(self, steps: tuple[Step, ...]) -> list[str]:
        """What commands print, if they are among those by which scripts find their way."""
        folders, printed = self.folders, []
        for step in steps:
            if isinstance(step, Subshell):
                printed += self._printed(step.steps)
            elif step.words and len(step.words[0]) == 1:
                last = self.values(step.words[-1]) if step.words[1:] else []
                if step.words[0] == ("cd",):
                    folders = self.bounded(joined(folders, last))
                else:
                    printed += self._output(step, last, folders)
        return self.bounded(printed) or [UNKNOWN]

    def _output(self, command: Command, last: list[str], folders: list[str]) -> list[str]:
        match command.words[0][0]:
            case "git" if "--show-toplevel" in command.text:
                return [ROOT]
            case "pwd":
                return folders
            case "dirname":
                return [x if x.endswith(UNKNOWN) else posixpath.dirname(x) or "." for x in last]
            case "realpath" | "readlink":
                return joined(folders, last)
            case "echo" | "printf" | "which" | "command" if not command.piped_from:
                return last
            case "cat":
                return [f"{CONTENT}{x}{UNKNOWN}" for x in last]
            case "curl" | "wget":
                return [f"{CONTENT}://{UNKNOWN}"]
            case "true" | "exit":
                return []
        return [UNKNOWN]

    def argument_lists(self, words: tuple[Word, ...]) -> list[list[str]]:
        """Lists of arguments in which each value of each word comes up at least once."""
        values = [self.values(word) for word in words]
        count = max(map(len, values), default=0)
        lists = [[x[min(at, len(x) - 1)] for x in values] for at in range(count)]
        for each in lists:
            # A variable may hold a program with its arguments.
            if isinstance(words[0][0], Variable) and not programs.ASSIGNMENT.match(each[0]):
                each[:1] = each[0].split() or [""]
        return lists


def joined(folders: list[str], paths: list[str]) -> list[str]:
    return [
        path if re.match(f"[~{UNKNOWN}]", path) else posixpath.normpath(posixpath.join(x, path))
        for path in paths
        for x in folders
    ]
