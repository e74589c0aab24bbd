"""Which files may be quoted, and how, so that an approver sees the code and none of the secrets."""

import json
import re
from pathlib import PurePosixPath

from wfgov.model.permissions.masking import fills_secret, masked_briefing
from wfgov.support.secrets import MASK, may_hold_secret, redacted

_SETTINGS = re.compile(
    r"(?i).*\.(json[c5]?|toml|ya?ml|ini|cfg|conf|properties|xml|pem|key|env)"
    r"|\.env.*|\.\w+rc|id_\w+|\.?(secrets?|credentials)"
)
_NOT_SHELL = (".js", ".mjs", ".cjs", ".ts", ".mts", ".rhai", ".py", ".md")
_ASSIGNMENT = re.compile(r"(?<![\w./?&-])([A-Za-z_]\w*+)=")
_SWITCH = re.compile(r"""(?i)["']?(\d{1,3}|true|false|yes|no)[.:]?(?![^\s"',;)])""")
_TELLING = re.compile(r"""["'`](?:[^\s"'`]++ ){3}|["']?(?:\w+://|\$\{?\w+\}?/|\.{1,2}/)""")
"""The start of a sentence, a path, or a URL, which has masks of its own."""
_OPENS_SENTENCE = re.compile(r"""(?<=["'])(?=\w++=(?:[^\s"']++ ){3})""")
_ROW_KEY = re.compile(r"""(?<=\bkey)(?=: ["'][a-z][a-z_ -]*+["'])""")
"""In a script's table, `key: "security"` names a row."""
_CREDENTIAL = re.compile(
    r"(?<![A-Za-z\d])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z\d]{12,}"
    r"|(?i:token|passw(?:or)?d|passphrase|secret|(?:api|access|secret|private)[_-]?key|bearer)"
    r"""["'=: \t]++[^\s"'`$<({]{4,}"""
    r"|://[^\s/:@]*+:[^\s/@$]++@"
)
"""A long word of letters and digits, a fixed value under a secret's name, or a URL's password."""
_EQUALS, _GAP = "\ud800", "\ud801"
"""Stand-ins that no decoded file holds, and that keep `redacted` from seeing a variable."""
_FRONT_MATTER = re.compile(r"(?ms)\A\s*---.*?^---")
_NESTED_VALUE = re.compile(r"""(?m)^([ \t]+(?:- )?["']?[\w-]+["']?:[ \t]+)\S.*""")


def is_shell(path: str) -> bool:
    """Whether a script may be the shell's, where any variable may reach the environment."""
    return not path.lower().endswith(_NOT_SHELL)


def masked_line(line: str, shell: bool = False) -> str:
    """A line of code or prose without its secrets.

    `redacted` hides whatever is assigned. Here that would hide code and instructions too.
    """

    def spared(found: re.Match[str]) -> str:
        name, end = found[1], found.end()
        is_code = _TELLING.match(line, end) or not (shell or name.isupper())
        is_code = is_code or (not shell and _is_computed(found))
        is_secret = any(may_hold_secret(f"{word}:") for word in name.split("_"))
        is_plain = _SWITCH.match(line, end) or (is_code and not is_secret)
        return name + _EQUALS if is_plain else found[0]

    marked = _OPENS_SENTENCE.sub(_GAP, _ASSIGNMENT.sub(spared, line))
    marked = marked if shell else _ROW_KEY.sub(_GAP, marked)
    return redacted(marked).replace(_EQUALS, "=").replace(_GAP, "")


def holds_credential(line: str) -> bool:
    """Whether `masked_line` hides what looks like a real secret. It also hides `LIMIT=5000`."""
    masked = masked_line(line)
    return masked != line and any(x[0] not in masked for x in _CREDENTIAL.finditer(line))


def _is_computed(assignment: re.Match[str]) -> bool:
    """Whether code gives the value, as in `const N=args.n` and `"N=" + n`."""
    line, (start, end) = assignment.string, assignment.span()
    is_declared = line.endswith(("const ", "let ", "var "), 0, start)
    return line.startswith(('" +', "' +"), end) or (is_declared and line[end : end + 1].isalpha())


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")


def quotable(path: str, text: str, is_workflow: bool) -> str | None:
    """A file without the secrets that only its structure tells. None for a file of settings."""
    name = PurePosixPath(path).name
    if is_workflow and name.lower().endswith(".json"):
        return _flow(text)
    if _SETTINGS.fullmatch(name):
        return None
    if name.lower().endswith(".md"):
        text = masked_briefing(text)
        return _FRONT_MATTER.sub(lambda x: _NESTED_VALUE.sub(rf"\1{MASK}", x[0]), text)
    return text


def _flow(text: str) -> str | None:
    """A workflow that is written as data, laid out with a value on each line."""
    try:
        compact = json.dumps(json.loads(text), ensure_ascii=False)
        laid_out = json.dumps(json.loads(redacted(compact)), indent=1, ensure_ascii=False)
    except (ValueError, RecursionError):
        return None if text else ""
    return None if fills_secret(compact) else laid_out
