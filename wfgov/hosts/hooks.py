"""What a host's hook tells the gate, and what it is told back."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol, cast

HOOKED = ("grok", "claude")
"""The hosts that have a `hook.py`."""
Json = dict[str, Any]
Decision = Literal["allow", "ask", "refuse"]


class Call(NamedTuple):
    """A tool call that launches a workflow, or that one of a workflow's agents makes."""

    cwd: str
    session: str
    by: Literal["name", "path", "text", "resume", "agent", "unknown"]
    source: str
    """The name, the text, or the file that holds the script; if unknown, the reason."""
    run: str | None = None
    content: bytes | None = None
    """In place of the text, since a file need not be UTF-8."""
    project: str | None = None
    """The folder that the session belongs to, which `cwd` may have left."""


class Answer(NamedTuple):
    decision: Decision
    reason: str


class Hook(Protocol):
    """A host's `hook.py`."""

    def read(self, payload: Json) -> Call | None:
        """The call that an event is about; None for an event that needs no judging."""

    def reply(self, answer: Answer) -> Json:
        """What to tell the host for a question or a refusal.

        Allowing is silence, so the host's own rules still apply.
        """

    def settings_file(self) -> str: ...

    def entries(self, command: str, timeout: int) -> dict[str, Json]:
        """For each event, the entry in the settings that runs this shell command."""


def hook_of(host: str) -> Hook:
    return cast(Hook, import_module(f"wfgov.hosts.{host}.hook"))
