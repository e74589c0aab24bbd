"""Makes two answers of a command comparable."""

import re


def timeless(result):
    """An audit counts the seconds until now."""
    return result.code, re.sub(r'_seconds": \d+', "", result.out), result.err
