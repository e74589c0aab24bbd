"""Masks what may be a secret in a command, a rule or a URL, so that it can be shown or stored."""

import re

MASK = "***"
_VALUE = r"""(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\.|[^\s"'\\;&|)])+"""
_ASSIGNED = re.compile(rf"(?<![\w./-])([A-Za-z_]\w*=){_VALUE}")
_OPTION = re.compile(
    r"(?<![\w-])((?:-H|-u|--?[\w-]{0,30}(?:header|token|pass|secret|key|auth)\w*)[= ] *)" + _VALUE,
    re.I,
)
_URL = re.compile(r"""(?<![a-z])[a-z]+://[^\s"']+""", re.I)


def redacted_url(url: str) -> str:
    return re.sub(r"([?#]).*", rf"\1{MASK}", re.sub(r"//.*@", f"//{MASK}@", url))


def redacted(text: str) -> str:
    text = _URL.sub(lambda url: redacted_url(url[0]), text)
    return _ASSIGNED.sub(rf"\1{MASK}", _OPTION.sub(rf"\1{MASK}", text))
