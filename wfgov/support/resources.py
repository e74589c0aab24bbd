"""The presets and the rules' pages: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def shipped(path: str) -> Path:
    return PACKAGE / path if (PACKAGE / path).exists() else PACKAGE.parent / path


def shipped_text(path: str) -> str:
    return shipped(path).read_text("utf-8")
