"""Bars on stderr for long work. Off a terminal they are silent, and they leave no trace on one."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Self

from wfgov.report.terminal import clean, echo
from wfgov.support import screen

if TYPE_CHECKING:
    from rich.live import Live

_PATIENCE = 1.5
"""The seconds of silence after which any command shows that it is working."""
_TICK = 0.1
_shown: dict[Progress, tuple[str, float, float | None, str]] = {}
_display: Live | None = None


class Progress:
    """One bar, shown from its first `update` until it is cleared or its `with` block ends.

    Several may be open at once, also in several threads.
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
        with screen.turn:
            is_new = self not in _shown
            _shown[self] = label, done, total or None, detail
            if is_new and _display:
                _display.refresh()
            _draw()

    def count(self, done: int, total: int) -> None:
        """Update the bar, and clear it after the last item."""
        if done < total:
            self.update(done, total)
        else:
            self.clear()

    def clear(self) -> None:
        """Take the bar off the screen. A later `update` brings it back."""
        with screen.turn:
            if _shown.keys() == {self}:
                _erase()
            _shown.pop(self, None)


@contextmanager
def watched() -> Iterator[None]:
    """Run a command, with a bar whenever it has been silent for long and has none of its own."""
    if not is_visible():
        yield
        return
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(ended,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(ended: threading.Event) -> None:
    start = time.monotonic()
    with suppress(OSError), Progress("Working") as bar:
        while not ended.wait(_TICK):
            with screen.turn:
                if _shown.keys() - {bar}:
                    bar.clear()
                    if screen.silence():
                        _draw()  # A printed line may have erased them.
                elif min(screen.silence(), time.monotonic() - start) > _PATIENCE:
                    bar.update(detail=f"{time.monotonic() - start:.0f} s")
                else:
                    bar.clear()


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
    """Print a line that stays on stderr, terminal or not."""
    echo(clean(line), err=True)


def _draw() -> None:
    global _display
    if _display is None:
        # Beside a busy thread, an import would wait 5 ms after each call of the system.
        interval = sys.getswitchinterval()
        sys.setswitchinterval(interval / 100)
        try:
            _display, screen.erase = _new_display(), _erase
        finally:
            sys.setswitchinterval(interval)
        _display.start(refresh=True)
        # A program that is killed could not give the cursor back.
        _display.console.show_cursor()


def _erase() -> None:
    global _display
    if _display:
        display, _display = _display, None
        display.stop()


def _new_display() -> Live:
    # rich is heavy, and most runs end before they have any progress to show.
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def field(words: str, style: str = "") -> Text:
        return Text(words, style, no_wrap=True, overflow="ellipsis")

    def bars() -> Table:
        table = Table.grid(padding=(0, 1))
        for label, done, total, detail in _shown.copy().values():
            table.add_row(field(label), ProgressBar(total, done, 24), field(detail, "dim"))
        return table

    return Live(
        get_renderable=bars,
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        refresh_per_second=1 / _TICK,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
