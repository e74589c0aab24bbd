"""The layout of the tests themselves."""

import ast

from tests.support.scenario import ROOT

TESTS = ROOT / "tests"


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (x.name for x in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module or ''}.{x.name}" for x in node.names)


def test_nothing_imports_a_test_file():
    """What two files share belongs in tests/support."""
    files = [
        x for folder in ("tests", "scripts", "benchmarks") for x in (ROOT / folder).rglob("*.py")
    ]
    found = [
        (path.name, name)
        for path in files
        for name in imported(path)
        if any(part.startswith("test_") for part in name.split("."))
    ]
    assert found == []


def test_every_test_file_is_in_a_tier():
    assert {x.parent for x in TESTS.rglob("test_*.py")} == {
        TESTS / x for x in ("unit", "cli", "oracle")
    }
