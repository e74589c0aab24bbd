"""The time that a statement carries."""

from datetime import UTC, datetime


def signing_time() -> str:
    """Now, to the microsecond, so that signing a revision again makes a different statement."""
    return datetime.now(UTC).isoformat(timespec="microseconds")
