"""The markers that git leaves in a file which it could not merge."""

import re

REASON = "holds merge-conflict markers"


def conflict_line(text: str) -> int | None:
    marker = re.search(r"^<{7} ", text, re.M)
    return text.count("\n", 0, marker.start()) + 1 if marker else None
