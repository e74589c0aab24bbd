"""Patterns of paths match what their plain translation does, without its backtracking."""

import random
import re

import pytest

from wfgov.support.patterns import folder_of, matching

PLAIN = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def plainly(pattern):
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").strip("/"))
    return re.compile("".join(PLAIN.get(x) or re.escape(x) for x in parts) + "(?:/.*)?", re.I)


def test_random_patterns_match_as_their_plain_translation():
    rng = random.Random(1)
    names = "a b aa ab ba aab abA . a.b".split()
    paths = sorted({"/".join(rng.choices(names, k=rng.randint(1, 5))) for _ in range(300)})
    for _ in range(1500):
        pattern = "".join(rng.choices([*"aab//*?.", "**", "**/"], k=rng.randint(1, 7)))
        expected = list(filter(plainly(pattern).fullmatch, paths))
        assert matching(paths, (pattern,)) == expected, pattern
        assert all(x.lower().startswith(folder_of(pattern)) for x in expected), pattern


@pytest.mark.parametrize("part", ["**/", "*a", "**a", "**/a/", "a**/", "*a*/**/", "?*"])
def test_many_wildcards_do_not_multiply(part):
    start = "a/" * 200 + "aaa/" * 50 + "a" * 100
    paths = [start, f"{start}z", f"{start}/z", "a" * 100 + "z", "a/" * 50 + "z"]
    found = matching(paths, (part * 40 + "z",))
    assert found
    assert start not in found
