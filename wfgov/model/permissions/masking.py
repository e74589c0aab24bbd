"""Commands, hooks and servers as they may be shown. They are compared with their secrets."""

import re

from wfgov.support.secrets import MASK, redacted

_CONTENT = re.compile(r"\A(runs the file: .*) \(SHA-256 \w{64}\)\Z", re.S)
_UNPARSED = re.compile(r'\A(starts hooks or servers: )(?!\[[{["]|\{"|").+', re.S)
_ARGUMENT = re.compile(r"\{args\.[\w-]+")
_VALUES = re.compile(r", where (?=[\w-]+ = )")
_FRONT_MATTER = re.compile(r"(?:\A|^)---[^\S\n]*\n.*?^---", re.S | re.M)
_STARTING = re.compile(r"""^(['"]?(?:hooks|mcpServers)['"]?[ \t]*:).*(?:\n(?!\w|---).*)*""", re.M)
_INLINE = re.compile(r"```!.*?(?:```|\Z)|!`[^`]+", re.S)


def with_content(path: str, digest: str) -> str:
    """The target of an action that runs a file, which changes when the file does."""
    return f"{path} (SHA-256 {digest})"


def masked(text: str) -> str:
    """An action's text, a guard, a rule, or what a definition brings."""
    text = _UNPARSED.sub(r"\1those of front matter that is in doubt", _CONTENT.sub(r"\1", text))
    command, *given = _VALUES.split(text, 1) if _ARGUMENT.search(text) else [text]
    shown = redacted(command)
    # An argument that fills in a secret is one too.
    fills_secret = len(_ARGUMENT.findall(shown)) < len(_ARGUMENT.findall(command))
    return ", where ".join([shown, *(MASK if fills_secret else redacted(x) for x in given)])


def masked_target(kind: str, target: str) -> str:
    return masked(f"{kind}: {target}").removeprefix(f"{kind}: ")


def masked_briefing(text: str) -> str:
    """The text of definitions and skills. Their hooks and servers are reported as actions."""
    text = _FRONT_MATTER.sub(lambda x: redacted(_STARTING.sub(rf"\1 {MASK}", x[0])), text)
    return _INLINE.sub(lambda x: redacted(x[0]), text)
