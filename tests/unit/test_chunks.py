"""A parse that is ended early, in the middle of a character, must not crash tree-sitter."""

from wfgov.formats import shell
from wfgov.lang.javascript.parsing import parse


def test_a_script_with_an_error_before_bytes_that_are_no_characters():
    assert parse(b"f(a.b\x85 ?? [1]); let v" + b"\xff" * 300 + b";").doubt


def test_a_command_that_takes_too_many_passes_among_wide_characters(monkeypatch):
    monkeypatch.setattr(shell, "_MAX_PASSES", 0.2)
    for start in range(1, 5):
        assert not shell.parse("echo " + "a" * start + "€" * 1500).whole
