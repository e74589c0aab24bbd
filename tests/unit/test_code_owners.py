"""CODEOWNERS, as each forge's manual says that it is read."""

import random

import pytest
from codeowners import path_to_regex

from tests.support.memory import MemoryTree
from wfgov.project.forges.owners import owners_of
from wfgov.tree.disk import DiskTree

PATH = "app/.claude/workflows/fix it.js"
GITHUB, GITLAB = {}, {"GITLAB_CI": "true"}


def owners(folder, files, environment):
    for path, text in files.items():
        folder.write(path, text)
    return " ".join(owners_of(DiskTree(folder.root, []), PATH, environment))


@pytest.mark.parametrize(
    ("text", "on_github", "on_gitlab"),
    [
        ("* @a\n*.js @Bo @Acme/Security", "@bo @acme/security", "@bo @acme/security"),
        ("\ufeff* @a\r\n# * @b\r\n", "@a", "@a"),
        ("* @a\n/app/", "", ""),
        ("* @a # not @b", "@a", "@a @b"),
        ("* @a bo@example.com", "@a", "@a"),
        ("* @a\n* @b @@maintainer", "@a", "@b"),
        ("* @a\n/app/* @b\n/app/*.js @b", "@a", "@a"),
        ("* @a\n/app @b", "@b", "@a"),
        ("* @a\n/app/** @b", "@b", "@a"),
        ("* @a\n.claude/workflows/ @b", "@a", "@b"),
        ("* @a\n/app/**/*.js @b", "@b", "@b"),
        ("* @a\n/App/ @b", "@a", "@a"),
        ("* @a\nfix\\ it.js @b", "@b", "@b"),
        ("* @a\n*.[jt]s @b", "@a", "@b"),
        ("* @a\n*.[js @b", "@a", "@a"),
        ("!*.js\n* @a", "@a", ""),
        ("* @a\n[Agents][2] @b\n.claude/\n^[Other]\n*.js @c", "@c", "@a @b @c"),
        ("[One]\n* @a\n[Two]\n*.md @b\n[ONE]\n*.js @c", "@c", "@c"),
    ],
)
def test_syntax(folder, text, on_github, on_gitlab):
    assert owners(folder, {"CODEOWNERS": text}, GITHUB) == on_github
    assert owners(folder, {}, GITLAB) == on_gitlab


@pytest.mark.parametrize(
    ("environment", "places"),
    [(GITHUB, ["docs/", "", ".github/"]), (GITLAB, [".gitlab/", "docs/", ""])],
)
def test_only_the_first_place_counts(folder, environment, places):
    foreign = ".github/" if environment else ".gitlab/"
    assert owners(folder, {f"{foreign}CODEOWNERS": "* @no"}, environment) == ""
    for at, place in enumerate(places):
        assert owners(folder, {f"{place}CODEOWNERS": f"* @a{at}"}, environment) == f"@a{at}"


@pytest.mark.parametrize("environment", [GITHUB, GITLAB])
@pytest.mark.parametrize("wildcard", ["*", "*a", "*?", "**/", "**/a*/"])
def test_many_wildcards_do_not_multiply_the_work(wildcard, environment):
    tree = MemoryTree({"CODEOWNERS": f"* @a\n{wildcard * 30}b @b".encode()})
    path = f"{'a' * 60}/" * 60 + "a" * 60
    assert owners_of(tree, path, environment) == ["@a"]
    found = owners_of(tree, path + ("/b" if "/" in wildcard else "b"), environment)
    assert found == ["@b"]


def test_a_pattern_matches_what_the_library_says():
    chance, matches = random.Random(1), 0
    for _ in range(3000):
        pattern = "".join(chance.choices(["a", "b", "*", "*", "?", "/", "**/"], k=6))
        path = "/".join("".join(chance.choices("ab", k=chance.randint(1, 4))) for _ in range(4))
        tree = MemoryTree({"CODEOWNERS": f"{pattern} @a".encode()})
        expected = bool(path_to_regex(pattern).search(path))
        assert bool(owners_of(tree, path, GITHUB)) == expected, (pattern, path)
        matches += expected
    assert matches > 500
