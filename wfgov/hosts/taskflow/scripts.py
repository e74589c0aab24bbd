"""The repository's files that a flow's commands run."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from wfgov.hosts.setup.commands import digester, follow
from wfgov.hosts.taskflow import effects, graph
from wfgov.model.digests import content_digest
from wfgov.model.permissions import Action, Spot
from wfgov.model.permissions.masking import with_content
from wfgov.tree import Tree, UnreadableError


class Command(NamedTuple):
    label: str
    run: Any
    """As it is written: a line for the shell, or a program with its arguments."""
    input: str
    arguments: dict[str, str]
    """The texts that the files give to the flow's arguments."""
    folder: str
    """From the folder in which Taskflow is started."""
    spot: Spot
    beside_flow: bool = False


class Scripts(NamedTuple):
    files: set[str]
    actions: list[Action]
    """One for each file, so that an edit to it is an expansion."""
    notes: list[str]


def scripts(tree: Tree, commands: Iterable[Command], place: str, path: str) -> Scripts:
    """What the commands of the flow at `path` run, when Taskflow is started in `place`."""
    found = Scripts(set(), [], [])
    for command in commands:
        starts = [place, *[posixpath.dirname(command.spot.path or path)] * command.beside_flow]
        each = [
            follow(tree, line, folder=effects.joined(start, command.folder))
            for start in starts
            for line in _lines(command)
        ]
        for file in sorted({file for followed in each for file in followed.files}):
            try:
                if tree.kind(file) == "symlink":
                    digest = content_digest(tree.link_target(file).encode(errors="replace"))
                else:
                    digest = digester(file)(tree.read(file))
                    found.files.add(file)
            except UnreadableError:
                found.files.add(file)  # The revision then says what stands in the way.
                continue
            found.actions.append(Action("runs the file", with_content(file, digest), command.spot))
        if unfollowed := min((followed.unfollowed for followed in each), key=len, default=()):
            found.notes.append(f'not followed in "{command.label}": {"; ".join(unfollowed)}')
    return found


def _lines(command: Command) -> Iterator[str | list[str]]:
    def filled(text: str) -> str:
        for name, value in command.arguments.items():
            text = text.replace(f"{{args.{name}}}", value)
        return graph.PLACEHOLDER.sub("${TASKFLOW_PLACEHOLDER}", text)

    run = command.run
    words = [filled(x) for x in run if isinstance(x, str)] if isinstance(run, list) else None
    if words is None and not isinstance(run, str):
        return
    yield run if words is None else words
    if command.input:
        # For `sh` or `node`, standard input is the program.
        line = run if words is None else shlex.join(words)
        yield f"{line} <<< {shlex.quote(filled(command.input))}"
