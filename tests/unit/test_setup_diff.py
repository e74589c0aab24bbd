"""The comparison of set-ups, held against what random rules really let through."""

import json
import random

import pytest

from tests.support.memory import snapshot
from wfgov.model.permissions.change import verdict
from wfgov.model.setup.diff import compare_setups

COMMANDS = ["git", "git diff", "git diff x", "git push", "gitk", "npm", "npm test", "npm test x"]
RULES = ["Bash", *(f"Bash({x}{end})" for x in COMMANDS for end in ("", ":*", " *"))]
SKILL = "---\nname: n\ndescription: d\n{}\n---\n{}\n"


def matches(rule, command):
    pattern = rule[5:-1] or "*"
    start = pattern.removesuffix("*").rstrip(": ")
    is_open = pattern.endswith("*")
    return pattern == "*" or command == start or (is_open and command.startswith(f"{start} "))


def freedom(permissions, command):
    """0 is refused, 1 always asks, 2 is left to the mode, and 3 is allowed."""
    levels = ("deny", 0), ("ask", 1), ("allow", 3)
    return next((n for key, n in levels if any(matches(x, command) for x in permissions[key])), 2)


def compared(old, new):
    sides = (snapshot({x: y.encode() for x, y in files.items()}).setup for files in (old, new))
    return verdict(compare_setups(*sides))


@pytest.mark.parametrize("seed", range(3))
def test_no_edit_of_rules_frees_a_command_unnoticed(seed):
    rng, verdicts = random.Random(seed), set()
    for _ in range(300):
        old = {key: rng.sample(RULES, rng.randrange(3)) for key in ("allow", "ask", "deny")}
        new = old | {rng.choice(list(old)): rng.sample(RULES, rng.randrange(3))}
        files = [{".claude/settings.json": json.dumps({"permissions": x})} for x in (old, new)]
        verdicts.add(found := compared(*files))
        if any(freedom(new, x) > freedom(old, x) for x in COMMANDS):
            assert found == "expanded", (old, new)
    assert verdicts == {"expanded", "narrowed", "unchanged"}


def skill(name, keys, text="Text."):
    return {f".claude/skills/{name}/SKILL.md": SKILL.format(keys, text)}


WIDE, HELD_BACK = "allowed-tools: Bash", "disallowed-tools: Bash"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (skill("a", WIDE), skill("b", WIDE, "Other."), "unchanged"),
        (skill("a", WIDE), skill("a", WIDE) | skill("b", WIDE), "expanded"),
        (skill("a", WIDE), skill("b", WIDE) | skill("c", WIDE), "expanded"),
        (skill("a", WIDE) | skill("b", ""), skill("b", WIDE), "expanded"),
        (skill("a", HELD_BACK), skill("a", ""), "expanded"),
        (skill("a", HELD_BACK), {}, "unchanged"),
        (skill("a", WIDE), {}, "narrowed"),
    ],
)
def test_a_skills_powers_are_its_own(old, new, expected):
    assert compared(old, new) == expected
