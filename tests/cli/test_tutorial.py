"""Types the tutorial on a terminal, as someone who has no key and no git settings yet."""

import itertools
import re

from tests.support.pages import FENCED, PAGES
from tests.support.screen import Screen


def fits(shown, printed):
    """Whether the page's output is what was printed, where a line with … stands for any lines."""
    pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^…\n", shown)))
    return bool(re.fullmatch(pattern, printed))


def test_wrong_output_would_be_noticed():
    assert fits("…\nb\n…\n", "a\nb\n")
    assert not any(fits(x, "a\nb\n") for x in ("a\n", "b\n…\n", "…\nb\n…\na\n", "…\nc\n"))


def test_the_tutorial_prints_what_it_shows(folder):
    blocks = FENCED.findall(PAGES["docs/tutorial.md"])
    assert {language for language, _ in blocks} == {"sh", "text"}
    for (language, commands), (following, shown) in itertools.pairwise([*blocks, ("", "")]):
        if language == "text":
            assert following != "text", "output that no command prints"
            continue
        folder.env = {x: y for x, y in folder.env.items() if not x.endswith(("_NAME", "_EMAIL"))}
        # `sh -e` overlooks a failure before `&&`.
        script = commands.replace(" && ", "\n")
        with Screen(folder, "sh", "-ec", script, env={"NO_COLOR": "1", "PAGER": "cat"}) as screen:
            status, printed = screen.finish(), screen.text.replace("\r\n", "\n")
        assert status == (1 if "# fails" in commands else 0), printed
        assert following != "text" or fits(shown, printed), printed
        if entered := re.search(r"^cd (.*)", commands, re.M):
            folder = folder.at(folder.root / entered[1])
    assert folder.git("status", "--porcelain") == ""
    assert "write" not in folder.permissions()["grants"][1]["capabilities"]
