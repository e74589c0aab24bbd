"""The presets and the rules' pages: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path


def shipped_text(path: str) -> str:
    package = Path(__file__).parents[1]
    return (package / path if (package / path).exists() else package.parent / path).read_text(
        "utf-8"
    )
