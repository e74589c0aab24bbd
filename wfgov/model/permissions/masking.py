"""Commands, hooks and servers as they may be shown. They are compared with their secrets."""

import re

from wfgov.support.secrets import MASK, redacted

# Every hook loads this module, so no pattern is compiled before it is needed.
_CONTENT = r"(?s)\A(runs the file: .*) \(SHA-256 \w{64}\)\Z"
_UNPARSED = r'(?s)\A(starts hooks or servers: )(?!\[[{["]|\{"|").+'
_ARGUMENT = r"\{args\.[\w-]+"
_VALUES = r", where (?=[\w-]+ = )"
_FRONT_MATTER = r"(?sm)(?:\A|^)---[^\S\n]*\n.*?^---"
_STARTING = r"""(?m)^(['"]?(?:hooks|mcpServers)['"]?[ \t]*:).*(?:\n(?!\w|---).*)*"""
_INLINE = r"(?s)```!.*?(?:```|\Z)|!`[^`]+"


def with_content(path: str, digest: str) -> str:
    """The target of an action that runs a file, which changes when the file does."""
    return f"{path} (SHA-256 {digest})"


def masked(text: str) -> str:
    """An action's text, a guard, a rule, or what a definition brings."""
    text = re.sub(
        _UNPARSED, r"\1those of front matter that is in doubt", re.sub(_CONTENT, r"\1", text)
    )
    command, *given = re.split(_VALUES, text, maxsplit=1) if re.search(_ARGUMENT, text) else [text]
    values = (MASK if fills_secret(command) else redacted(x) for x in given)
    return ", where ".join([redacted(command), *values])


def fills_secret(text: str) -> bool:
    """Whether an argument fills in a secret, and so is one too."""
    return len(re.findall(_ARGUMENT, redacted(text))) < len(re.findall(_ARGUMENT, text))


def masked_target(kind: str, target: str) -> str:
    return masked(f"{kind}: {target}").removeprefix(f"{kind}: ")


def masked_briefing(text: str) -> str:
    """The text of definitions and skills. Their hooks and servers are reported as actions."""
    text = re.sub(_FRONT_MATTER, lambda x: redacted(re.sub(_STARTING, rf"\1 {MASK}", x[0])), text)
    return re.sub(_INLINE, lambda x: redacted(x[0]), text)
