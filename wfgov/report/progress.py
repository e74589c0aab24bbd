"""Bars on stderr for long work. Off a terminal they are silent, and they leave no trace on one."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Self

from wfgov.report.terminal import clean, echo

if TYPE_CHECKING:
    import rich.progress


_turn = threading.Lock()
"""Threads share the one display."""
_shown: dict[Progress, rich.progress.TaskID] = {}


class Progress:
    """One bar, shown from its first `update` until it is cleared or its `with` block ends.

    Several may be open at once, also in several threads. Print nothing but through `say` meanwhile.
    """

    def __init__(self, label: str) -> None:
        self._label = label

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def update(self, done: float = 0, total: float | None = None, detail: str = "") -> None:
        """Show `done` of `total`. With no total, the bar only says that work goes on."""
        if not is_visible():
            return
        count = f"{done:.0f} of {total:.0f}" if total else ""
        label, detail = clean(self._label), clean(f"{count}  {detail}".strip())
        with _turn:
            display = _display()
            if self not in _shown:
                _shown[self] = display.add_task(label, total=None, detail=detail)
            display.update(_shown[self], completed=done, total=total or None, detail=detail)
            if not display.live.is_started:
                display.start()
                # A program that is killed could not give the cursor back.
                display.console.show_cursor()

    def count(self, done: int, total: int) -> None:
        """Update the bar, and clear it after the last item, so that results can be printed."""
        if done < total:
            self.update(done, total)
        else:
            self.clear()

    def clear(self) -> None:
        """Take the bar off the screen. A later `update` brings it back."""
        with _turn:
            if self in _shown:
                _display().remove_task(_shown.pop(self))
                if not _shown:
                    _display().stop()
                    _display.cache_clear()


@contextmanager
def transfer(label: str) -> Iterator[Callable[[str, int, int], None] | None]:
    """A bar for a clone or a fetch. Off a terminal there is none, and git is left quiet."""

    def show(stage: str, done: int, total: int) -> None:
        # A stage is shown until it ends, so that no bar hides git's next prompt for a password.
        if total and done >= total:
            bar.clear()
        else:
            bar.update(done, total, stage)

    with Progress(label) as bar:
        yield show if is_visible() else None


def is_visible() -> bool:
    """Whether stderr is a terminal that can redraw a line."""
    return bool(sys.stderr and sys.stderr.isatty()) and os.environ.get("TERM") != "dumb"


def say(line: str) -> None:
    """Print a line that stays on stderr, terminal or not, above any bars."""
    with _turn:
        if _shown:
            _display().console.out(clean(line), highlight=False)
        else:
            echo(clean(line), err=True)


@cache
def _display() -> rich.progress.Progress:
    # rich is heavy, and most runs end before they have any progress to show.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, Task, TextColumn
    from rich.table import Column
    from rich.text import Text

    class Field(TextColumn):
        """Unlike its base, it folds nothing and is cut short where the terminal is narrow."""

        def render(self, task: Task) -> Text:
            words = self.text_format.format(task=task)
            return Text(words, self.style, no_wrap=True, overflow="ellipsis")

    return Progress(
        Field("{task.description}", table_column=Column()),
        BarColumn(24),
        Field("{task.fields[detail]}", "dim", table_column=Column()),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
