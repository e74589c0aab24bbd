"""Finds every command that a message in the source suggests."""

import ast
import re
import shlex

from tests.support.scenario import ROOT
from wfgov.cli.root import cli

_GIT = (
    "add|checkout|clone|commit|config|fetch|fsck|init|lfs|log|merge|pull|push|rebase|reset|restore|"
    "revert|rm|switch"
)
_COMMAND = re.compile(
    rf"(?<![\w.-])(?:wfgov (?:{'|'.join(cli.list_commands(None))})|git (?:{_GIT})"
    r"|ssh-keygen -\w|ssh-add|grok --trust)"
    r"(?![\w-])(?: (?:--[a-z-]+|add-signer|remove-signer|trust-root|sign|show|install|allow)\b)?"
)
_NO_MESSAGES = {"cli/examples.py"}
"""The examples of `--help` have their own test."""


def _found_in(tree):
    docstrings = {id(x.value) for x in ast.walk(tree) if isinstance(x, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if id(node) not in docstrings:
                yield from _COMMAND.findall(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "suggested":
            yield f"wfgov {ast.unparse(node.args[0]).strip(chr(39))}"


def paste(repo, text, start, then="", cwd="", env=None, code=0, **placeholders):
    """Run in a shell the command of a message that starts so, with its placeholders filled in."""
    found = re.search(rf"{re.escape(start)}.*?(?=`|\)|\. |\.$|, | \(|; |$)", text, re.M)
    assert found, text
    command = found[0]
    for name, value in placeholders.items():
        command = re.sub(rf"\b{name}\b(\.pub)?", shlex.quote(str(value)), command)
    env = {"WFGOV_KEY": str(repo.key("ana")), "GIT_EDITOR": "echo Message >"} | (env or {})
    result = repo.run("sh", "-c", f"{command} {then}", cwd=cwd, env=env)
    assert result.code == code, (command, result)
    return result


def written_in(place):
    """The texts of a source file, for a message that no test can provoke."""
    source = (ROOT / "wfgov" / place.partition(":")[0]).read_text(encoding="utf-8")
    texts = (x.value for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Constant))
    return "\n".join(x for x in texts if isinstance(x, str))


def in_source():
    """As `file: command`, once for each place, with the command's first words."""
    package = ROOT / "wfgov"
    files = {x.relative_to(package).as_posix(): x for x in package.rglob("*.py")}
    return sorted(
        f"{name}: {command}"
        for name, file in files.items()
        if name not in _NO_MESSAGES
        for command in _found_in(ast.parse(file.read_text(encoding="utf-8")))
    )
