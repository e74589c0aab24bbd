"""Joins the flows of a script with those of the workflows that it runs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from wfgov.hosts.scripts.facts import ARGS, Facts, Nested, Step, Takes, left_by, result_of
from wfgov.model.permissions import EVERY_STEP


class Family:
    """What the keys of a script's calls of other workflows stand for."""

    def __init__(self) -> None:
        self._meanings: dict[str, set[str]] = {}
        self.resolved = cache(self._resolved)

    def _add(self, key: str, meaning: Iterable[str]) -> None:
        self._meanings.setdefault(key, set()).update(meaning)

    def add_call(self, call: Nested) -> None:
        self._add(_args_of(call), call.takes)
        self._add(call.key, [_args_of(call)])
        self._add(result_of(call.key), ())
        self._add(left_by(call.key), ())

    def add_child(self, call: Nested, path: str, child: Facts) -> list[Step]:
        """The child's steps, with keys that hold in the whole family."""

        def own(key: str) -> str:
            if key == EVERY_STEP:
                return key
            return _args_of(call) if key == ARGS else f"{key} of {path} in {call.key}"

        steps = [
            x._replace(key=own(x.key), takes=frozenset(map(own, x.takes))) for x in child.steps
        ]
        self._add(call.key, (step.key for step in steps))
        self._add(result_of(call.key), map(own, child.returns))
        self._add(left_by(call.key), map(own, child.leaves))
        return steps

    def add_unseen(self, call: Nested) -> str:
        """The key of the step that stands for a child which is not in sight."""
        key = f"what {call.key} runs"
        self._add(call.key, [key])
        self._add(result_of(call.key), [call.key])
        self._add(left_by(call.key), [call.key])
        return key

    def _resolved(self, takes: Takes) -> Takes:
        """The same, in steps and the parent's arguments alone. Ask once all are added."""
        found, waiting = set(takes), list(takes)
        for key in waiting:  # It grows meanwhile.
            more = self._meanings.get(key, set()) - found
            found |= more
            waiting += more
        return frozenset(key for key in found if key not in self._meanings)


def _args_of(call: Nested) -> str:
    return f"the arguments of {call.key}"
