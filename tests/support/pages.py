"""The pages of the manual, and their fenced blocks."""

import re

from tests.support.scenario import ROOT

PAGES = {
    x.relative_to(ROOT).as_posix(): x.read_text("utf-8")
    for x in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(PAGES[page]) if language in languages]
