"""Whose turn it is on the terminal, so that no bar of progress covers a result or a question."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

turn = threading.RLock()
"""Held while bars change, and while a line is printed."""
erase: Callable[[], None] | None = None
"""Set by whatever draws bars."""
_borrowers, _returned = 0, time.monotonic()


@contextmanager
def lent() -> Iterator[None]:
    """Erase the bars for what prints or asks, or runs a program that may ask."""
    global _borrowers, _returned
    with turn:
        if erase:
            erase()
        _borrowers += 1
    try:
        yield
    finally:
        with turn:
            _borrowers, _returned = _borrowers - 1, time.monotonic()


def silence() -> float:
    """The seconds for which nothing has been printed or asked."""
    return 0 if _borrowers else time.monotonic() - _returned
