"""How a host is asked to edit a workflow, so that its steps hold less."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from wfgov.hosts.base import View
from wfgov.model.permissions import Grant, Spot


class Wanted(NamedTuple):
    """What one step is to be left with."""

    grant: Grant
    keep: frozenset[str]
    """The capabilities that it may keep. It gains none of them that it lacks."""
    tools: frozenset[str] | None = None
    """The tools that it used, by the host's names, where that is what the request rests on."""


class Refusal(NamedTuple):
    """Why no edit is made."""

    reason: str
    spot: Spot
    is_whole: bool = False
    """It is about the whole workflow, so it does not help to choose other steps."""


class Narrower(Protocol):
    def narrow(
        self,
        view: View,
        path: str,
        content: bytes,
        grants: Sequence[Grant],
        wanted: Sequence[Wanted],
    ) -> dict[str, bytes] | Refusal:
        """The new content of each changed or new file, by its path in the view.

        `grants` are all the workflow's steps. Those that are not wanted must stay as they are.
        The caller analyses the result, and writes nothing unless it is what was asked for.
        """


@runtime_checkable
class Narrowable(Protocol):
    """A host that enforces less when a workflow asks for less."""

    enforcement: str
    """Tells the user what the host does about such an edit, and what it still allows."""
    read_only_keeps_web: bool

    def narrower(self) -> Narrower:
        """Imports the editor, which no hook may load. A module with a `narrow` will do."""
