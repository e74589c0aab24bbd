"""CODEOWNERS, as each forge's manual says that it is read."""

import pytest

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
