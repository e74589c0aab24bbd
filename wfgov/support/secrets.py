"""Masks what may be a secret in a command, a rule or a URL, so that it can be shown or stored."""

import json
import re
from typing import Any

MASK = "***"
MASKED_CODE = f"{MASK}[code?]"
"""Stands for text that may be a secret, and that a shell might also run."""
_SECRET = (
    r"(?:token|passw(?:or)?d|passphrase|pass|secret|key|auth|authorization|credentials?|cookie"
    r"|headers?|bearer|dsn|(?<![a-z])pat)"
)
_SECRET_KEY = rf"(?i)env|environment|.*{_SECRET}"
_SECRET_OPTION = rf"-H|--(?:proxy-)?user|(?i:--?[\w-]{{0,40}}{_SECRET})"
_SUBSTITUTION = r"""(?:[$<>]\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`)"""
_VALUE = (
    rf"""(?:{_SUBSTITUTION}|"(?:{_SUBSTITUTION}|[^"\\]|\\.)*+"?|'[^']*+'?|\\.|\$\{{[^{{}}]*+\}}"""
    r"""|[^\s"'\\;&|)>])++"""
)
_LIKE_CODE = rf"[;|`\n(>]|&[&\s]|{re.escape(MASKED_CODE)}"
_NOT_A_SCRIPT = r"(?<!-c .)(?<!-[a-z]c .)(?<!eval .)"
_HEADER = rf"(?i:(?<![\w-])[\w-]{{0,40}}{_SECRET}):[ \t]*+(?!\*)"
_PLACES = (
    # What comes before a secret, and the secret.
    (rf"(?<![\w-])(?:(?:{_SECRET_OPTION})(?:=|[ \t]++(?!-))|-H(?=['\"]))", _VALUE),
    (r"(?<![\w-])-u[ \t]*+(?=['\"]?[^\s:]*+:[^*])", _VALUE),
    (r"\b(?:mysql\w*|sshpass|login|redis-cli)\b[^\n;|&]{0,200}?[ \t]-[pa][ \t]*+", _VALUE),
    (rf"(?<=['\"]){_NOT_A_SCRIPT}[A-Za-z_]\w*+=(?!['\"])", r"""[^'"\n]++"""),
    (r"(?<![\w./?-])(?:\$env:\w++ *= *|[A-Za-z_]\w*+=(?!=))", _VALUE),
    (rf"\$\{{(?i:\w{{0,40}}{_SECRET}):?[-=]", r"[^{}]++"),
    (rf"(?i:{_SECRET})['\"]?[ \t]*+[:=][ \t]*+(?=['\"][^\s'\"])", _VALUE),
    (rf"(?<=['\"]){_HEADER}", r"""[^'"\n]++"""),
    (r"(?i:\b(?:bearer|authorization:[ \t]*+\w++))[ \t]++", r"""[^\s'"\\)]++"""),
)
_NO_SECRET = r"""["']?(?:\$\w+|\$\{\w+\}|\*|\*\*\*)?["']?(?::\*)?"""
_URL = rf"""(?i)(?<![a-z0-9+])[a-z][a-z0-9+]*+://(?:(?!{_SUBSTITUTION})[^\s"'`<>])++"""
_URL_PARTS = r"(?s)([^:/?#]*://)?([^/?#]*)([^?#]*)(?:([?#]).*)?"
_WEBHOOK = r"(?i)^(/services/|.*?/(?:web)?hooks?\w*/|/bot(?=\d)).+"
_FORGE = r"(?i)(?:.*[.@])?(?:github|githubusercontent|gitlab|bitbucket)\.(?:com|org)"
_MAX_TRIES = 20


def redacted_url(url: str) -> str:
    """A URL without its credentials, query and fragment, and the parts of its path like a key."""
    # A password may hold characters that should have been escaped. Where the start reads as a
    # host, though, that is where a client goes, and it has to be seen.
    url = re.sub(r"^([^:/]*://)[^/?#:@\[\\]*:(?!\d*[/?#\\])[^/?#@]*[/?#][^@]*@", rf"\1{MASK}@", url)
    parts = re.fullmatch(_URL_PARTS, url)
    scheme, host, path, mark = parts.groups("") if parts else ("", MASK, "", "")
    if "@" in host and not host.startswith("git@"):
        # Some clients end the host at a backslash.
        early = re.match(r"[\w.-]+(:\d*)?\\|", host)
        host = f"{early[0] if early else ''}{MASK}@{host.rpartition('@')[2]}"
    if not re.fullmatch(_FORGE, host):
        path = re.sub(_WEBHOOK, rf"\1{MASK}", path)
        path = f"/{MASK}" if host.startswith(("hook", "webhook", "ntfy")) and path[1:] else path
        path = "/".join(MASK if _is_like_a_key(x) else x for x in path.split("/"))
    return scheme + host + path + (mark and mark + MASK)


def _is_like_a_key(step: str) -> bool:
    is_mixed = re.search(r"\d|[a-z][A-Z]", step) or step.isupper()
    return len(step) >= 16 and bool(is_mixed) and not re.search(r"\.[a-z]{2,4}$", step)


def redacted(text: str) -> str:
    """A command or a rule without its secrets. JSON in it is masked by its structure."""
    parts, done, failures = [], 0, 0
    for start in re.finditer(r'\{\s*"|\[\s*["{[]', text):
        if start.start() < done:
            continue
        # JSON in quotes may be a variable's value, which is masked whole.
        if re.search(r"""=['"]$""", text[max(0, start.start() - 2) : start.start()]):
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            masked = _masked_data(value)
        except (ValueError, RecursionError):
            failures += 1
            if failures > _MAX_TRIES:
                break
            continue
        written = text[start.start() : end]
        written = written if masked == value else json.dumps(masked, ensure_ascii=False)
        parts += [_masked_line(text[done : start.start()]), written]
        done = end
    return "".join(parts) + _masked_line(text[done:])


def _masked_line(text: str) -> str:
    text = re.sub(_URL, _masked_url, text)
    for before, secret in _PLACES:
        text = re.sub(f"({before})({secret})", _masked_value, text)
    return text


def _masked_url(found: re.Match[str]) -> str:
    url = found[0].removesuffix(")").removesuffix(":*").rstrip(",;")
    shown = redacted_url(url)
    if _count_code(shown) < _count_code(url):
        shown = MASKED_CODE.join(shown.rsplit(MASK, 1))
    return shown + found[0][len(url) :]


def _count_code(text: str) -> int:
    return len(re.findall(_LIKE_CODE, text))


def _masked_value(found: re.Match[str]) -> str:
    before, value = found.groups()
    if re.fullmatch(_NO_SECRET, value):
        return found[0]
    # A command that gives a part of the value is code, which a reviewer has to see.
    parts = [value] if value.startswith("'") else re.split(f"({_SUBSTITUTION})", value)
    if len(parts) == 1:
        return before + _mask_for(value)
    parts[::2] = (re.sub(r'[^"]+', lambda x: _mask_for(x[0]), text) for text in parts[::2])
    # This pass goes on after the value, so it would miss a secret of its own kind in there.
    parts[1::2] = (
        found.re.sub(lambda x: x[1] + _mask_for(x[2]), code[:-1]) + code[-1] for code in parts[1::2]
    )
    return before + "".join(parts)


def _mask_for(text: str) -> str:
    return MASKED_CODE if re.search(_LIKE_CODE, text) else MASK


def _masked_data(value: Any, is_secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: _masked_data(item, is_secret or bool(re.fullmatch(_SECRET_KEY, key)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [
            _masked_argument(item, str(before), is_secret)
            for before, item in zip(["", *value], value, strict=False)
        ]
    if is_secret:
        return _mask_for(str(value))
    return redacted(value) if isinstance(value, str) else value


def _masked_argument(item: Any, before: str, is_secret: bool) -> Any:
    if not isinstance(item, str) or re.fullmatch(_NO_SECRET, item):
        return _masked_data(item, is_secret)
    if re.fullmatch(_SECRET_OPTION, before) or (before == "-u" and ":" in item):
        return _mask_for(item)
    named = re.match(rf"[A-Za-z_]\w*=|(?:{_SECRET_OPTION})=|{_HEADER}", item)
    is_code = re.fullmatch(r"-\w*c", before)
    return named[0] + _mask_for(item) if named and not is_code else _masked_data(item, is_secret)


def may_hold_secret(line: str) -> bool:
    """Whether one line of a file of settings, in any format, should not be quoted."""
    key = rf"""(?i)(?:\benv|{_SECRET})['"]?[ \t]*[:=]"""
    return bool(re.search(key, line)) or redacted(line) != line
