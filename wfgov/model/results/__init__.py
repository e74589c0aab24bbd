"""What the commands find, as records. The JSON, `wfgov.api` and the text all come from them.

Each field is the JSON's field of the same name: one may be added, but none is removed or changes
its meaning. A dataclass takes time to define, so each command imports only its own module.
"""

from typing import NoReturn

from wfgov.support.compared import Compared


class Record(Compared):
    """The base of every result. Each is a frozen dataclass, with tuples for lists."""

    def __bool__(self) -> NoReturn:
        # `if check(...)` would otherwise pass every change.
        raise TypeError(f"{type(self).__name__} is neither true nor false; test one of its fields")
