"""What a repository's history says of its workflows. A result is plain JSON data."""

from __future__ import annotations

from typing import Any, NamedTuple

from wfgov.policy.situation import Organisation

Json = dict[str, Any]


class Settings(NamedTuple):
    main: str | None = None
    include: tuple[str, ...] = ()
    """Patterns for workflows that are kept where no host looks."""
    organisation: Organisation | None = None


def blank(repository: str, error: str | None = None, next_step: str | None = None) -> Json:
    return {
        "repository": repository,
        "error": error,
        "next_step": next_step,
        "incomplete": False,
        "incomplete_because": [],
        "main": None,
        "has_policy": False,
        "policy_changes": [],
        "workflows": [],
    }
