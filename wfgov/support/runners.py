"""Keeps text from becoming a command to a CI runner."""

import re

RUNNER_COMMAND = re.compile(r"#(?=#(?:vso)?\[)")
"""Some CI runners obey "##[command]" wherever it stands in a log."""


def inert_json(text: str) -> str:
    """The same JSON, spelt so that no runner finds a command in it."""
    return RUNNER_COMMAND.sub(r"\\u0023", text)
