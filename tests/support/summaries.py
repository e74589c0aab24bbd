"""Reads a Markdown summary as a forge would."""

import re

from markdown_it import MarkdownIt


def outside_code(markdown):
    """All that is rendered as something other than code, but for the tags that fold."""
    html = MarkdownIt().render(markdown)
    html = re.sub(r"(?s)<code[^>]*>.*?</code>", "", html)
    return re.sub(r"</?(h[23]|p|ul|li|strong|pre|details|summary)>", "", html)


def unfolded(markdown):
    return re.sub(r"(?ms)^<details>.*?^</details>$", "", markdown)
