"""Turns a policy's text into a Policy, or into an error that gives the line and the fix."""

from __future__ import annotations

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields, is_dataclass, replace
from difflib import get_close_matches
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import ValidationError

from wfgov.attest.keys import UnusableKeyError, parse_public_key
from wfgov.formats import conflicts, toml
from wfgov.hosts.known import HOSTS
from wfgov.model.digests import File, content_digest
from wfgov.policy.catalogue import DEFAULT_LEVELS, RULES
from wfgov.policy.file import ApprovalTable, PolicyFile
from wfgov.policy.model import TRUSTED_ROOT_PATH, Credential, Policy, PolicyError
from wfgov.policy.schema import Level, LimitsTable, Preset, ReviewsTable, SetupTable
from wfgov.support.resources import shipped_text
from wfgov.support.validation import adapter

Location = tuple[str | int, ...]
T = TypeVar("T", ApprovalTable, LimitsTable, SetupTable)
_KEY = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_LINE = re.compile(rf"[ \t]*(\[\[?)?[ \t]*({_KEY}(?:[ \t]*\.[ \t]*{_KEY})*)[ \t]*[\]=]")
_APPROVER = re.compile(r"@?\w[\w.-]*(?:\[bot\]|(?:/\w[\w.-]*)*)")


class _InvalidError(Exception):
    def __init__(self, location: Location, message: str) -> None:
        self.location, self.message = location, message


def parse_policy(
    content: bytes, trusted_root: bytes | None, digests: tuple[File, ...]
) -> Policy | PolicyError:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        return PolicyError(
            "it is not UTF-8; save it as UTF-8", content.count(b"\n", 0, error.start) + 1
        )
    if digests and content.startswith(BOM_UTF8):
        # An editor adds the mark unasked, and it changes nothing that the policy says.
        digests = (File(digests[0].path, content_digest(text.encode())), *digests[1:])
    if line := conflicts.conflict_line(text):
        return PolicyError(f"it {conflicts.REASON}", line)
    try:
        return _effective(_validated(text), trusted_root, digests)
    except toml.UnparsedError as error:
        return PolicyError(f"it {error.reason}", error.line)
    except RecursionError:
        return PolicyError("it nests too deeply")
    except _InvalidError as error:
        return PolicyError(
            f"{_dotted(error.location)}: {error.message}", _line(text, error.location)
        )


def _dotted(location: Location) -> str:
    return ".".join(part for part in location if isinstance(part, str)) or "the policy"


def _line(text: str, location: Location) -> int:
    """The line that defines the longest part of a location."""
    table: Location = ()
    seen: dict[Location, int] = {}
    best = 0, 1
    for number, line in enumerate(text.split("\n"), 1):
        if not (match := _LINE.match(line)):
            continue
        path: Location = tuple(key.strip("\"'") for key in re.findall(_KEY, match[2]))
        if match[1] == "[[":
            seen[path] = seen.get(path, -1) + 1
            path = (*path, seen[path])
        table, path = (path, path) if match[1] else (table, table + path)
        shared = min(len(path), len(location))
        if path[:shared] == location[:shared] and shared > best[0]:
            best = shared, number
    return best[1]


def suggestion(word: str, known: Iterable[str]) -> str:
    options = sorted(known)
    close = get_close_matches(word.strip().lower()[:60], options, 1)
    if close:
        return f"did you mean {close[0]}?"
    return f"it must be one of {', '.join(options)}" if len(options) < 16 else "see `wfgov explain`"


def _keys_at(location: Location) -> list[str]:
    kind: Any = PolicyFile
    for part in location:
        if is_dataclass(kind):
            kind = get_type_hints(kind)[str(part)]
            kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
        else:
            kind = get_args(kind)[get_origin(kind) is dict]
    return [field.name for field in fields(kind)]


def _validated(text: str) -> PolicyFile:
    data = toml.parse(text)
    if isinstance(data.get("version"), str):
        raise _InvalidError(("version",), "it must be a number, without quotes")
    if data.get("version", 1) != 1 or data.get("version") is True:
        raise _InvalidError(
            ("version",), "this wfgov reads version = 1; upgrade it for a later one"
        )
    try:
        parsed: PolicyFile = adapter(PolicyFile).validate_json(
            json.dumps(data, default=str), strict=True
        )
    except ValidationError as error:
        # A misspelt key also shows as a missing one.
        first = min(error.errors(), key=lambda found: found["type"] == "missing")
        location = tuple(part for part in first["loc"] if part != "[key]")
        message = first["msg"].replace("Input should", "it must").replace("an object", "a table")
        if first["type"] == "unexpected_keyword_argument":
            message = f"unknown key; {suggestion(str(location[-1]), _keys_at(location[:-1]))}"
        elif first["type"] == "literal_error":
            known = re.findall(r"'([^']+)'", first["ctx"]["expected"])
            message = f"{first['input']!r} is not allowed; {suggestion(str(first['input']), known)}"
        elif first["type"] == "missing":
            message = "it is required"
        elif first["type"].startswith("date"):
            message = "it must be a date such as 2027-06-30"
        raise _InvalidError(location, message) from None
    return parsed


def _over(own: T, preset: T) -> T:
    values = {field.name: getattr(own, field.name) for field in fields(own)}
    merged = {
        key: getattr(preset, key) | value if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None
    }
    return replace(preset, **merged)


def preset_severities(name: Preset) -> dict[str, Level]:
    preset = _validated(shipped_text(f"policies/{name}.toml"))
    return DEFAULT_LEVELS | preset.rules


def _effective(own: PolicyFile, trusted_root: bytes | None, digests: tuple[File, ...]) -> Policy:
    _check(own)
    preset = _validated(shipped_text(f"policies/{own.extends}.toml"))
    approval = _over(own.approval, preset.approval)
    pin_setup = preset.pin_setup if own.pin_setup is None else own.pin_setup
    setup = [pattern for host in HOSTS.values() for pattern in host.setup] if pin_setup else []
    return Policy(
        project=own.project,
        extends=own.extends,
        credentials=tuple(_credentials(own, trusted_root)),
        accounts={
            name: frozenset(map(str.casefold, (name, *signer.accounts)))
            for name, signer in own.signers.items()
        },
        require=approval.require or "every-revision",
        threshold=approval.threshold or 1,
        capability_thresholds={str(key): count for key, count in approval.capability.items()},
        not_author=bool(approval.not_author),
        limits=_over(own.limits, preset.limits),
        severities={**preset_severities(own.extends), **own.rules},
        waivers=own.exceptions,
        pins=tuple(dict.fromkeys((*setup, *preset.pin, *own.pin))),
        project_signers=own.project_signers,
        files=digests,
        written_pins=own.pin,
        setup=_over(own.setup, preset.setup),
        include=own.include,
        reviews=own.reviews,
        gate=own.gate,
        runs=own.runs,
        evaluation=own.evaluation,
    )


def _check_rule(location: Location, rule: str) -> None:
    if rule not in RULES:
        raise _InvalidError(location, f"there is no rule {rule}; {suggestion(rule, RULES)}")
    if RULES[rule].fixed:
        raise _InvalidError(location, f"{rule} cannot be set aside or given another severity")


def _check_reviews(table: ReviewsTable) -> None:
    if not (table.approvers or table.code_owners):
        raise _InvalidError(("reviews",), "it needs approvers, or code_owners = true")
    for name in table.approvers:
        if not _APPROVER.fullmatch(name):
            message = (
                f'{name!r} must be an account such as "bo", or a team such as "@acme/security"'
            )
            raise _InvalidError(("reviews", "approvers"), message)


def _check(own: PolicyFile) -> None:
    counts: dict[Location, int | None] = {("approval", "threshold"): own.approval.threshold}
    counts |= {("approval", "capability", key): n for key, n in own.approval.capability.items()}
    for location, count in counts.items():
        if count is not None and count < 1:
            raise _InvalidError(
                location, 'it must be at least 1; for none, set require = "nothing"'
            )
    for pattern, share in own.evaluation.min_recall.items():
        if not 0 <= share <= 1:
            raise _InvalidError(("evaluation", "min_recall", pattern), "it must be between 0 and 1")
    caps: dict[Location, int | None] = {("limits", "max_calls"): own.limits.max_calls}
    for pattern, limits in own.limits.workflow.items():
        caps["limits", "workflow", pattern, "max_calls"] = limits.max_calls
    caps |= {("runs", key): most for key, most in asdict(own.runs).items()}
    for location, most in caps.items():
        if most is not None and most < 0:
            raise _InvalidError(location, "it must not be negative; for no limit, leave it out")
    if own.reviews:
        _check_reviews(own.reviews)
    for rule in own.rules:
        _check_rule(("rules", rule), rule)
    for index, waiver in enumerate(own.exceptions):
        _check_rule(("exceptions", index, "rule"), waiver.rule)
        if not waiver.reason.strip():
            raise _InvalidError(("exceptions", index, "reason"), "it must say why")
    for key, pattern in [*(("pin", x) for x in own.pin), *(("include", x) for x in own.include)]:
        if not pattern.strip("./ ") or "\\" in pattern or ".." in pattern.split("/"):
            raise _InvalidError((key,), f"{pattern!r} must be a path from the root, with /")
    if own.project is not None and not own.project.strip():
        raise _InvalidError(("project",), "it must not be blank")


def _credentials(own: PolicyFile, trusted_root: bytes | None) -> Iterator[Credential]:
    holders: dict[str, str] = {}
    for name, signer in own.signers.items():
        found: list[tuple[Location, Credential]] = []
        for field, retired in (("keys", False), ("retired_keys", True)):
            for text in getattr(signer, field):
                try:
                    key = parse_public_key(text)
                except UnusableKeyError as error:
                    raise _InvalidError(("signers", name, field), str(error)) from None
                found.append(
                    (("signers", name, field), Credential(key.id, name, signer.admin, retired, key))
                )
        for identity in signer.identities:
            at, pair = ("signers", name, "identities"), (identity.issuer, identity.subject)
            if not all(part.strip() for part in pair):
                raise _InvalidError(at, "an identity needs both an issuer and a subject")
            if trusted_root is None:
                raise _InvalidError(
                    at, f"it needs {TRUSTED_ROOT_PATH}; run: wfgov policy trust-root"
                )
            credential = Credential(
                " ".join(pair), name, signer.admin, identity.retired, None, pair, trusted_root
            )
            found.append((at, credential))
        if not found:
            raise _InvalidError(("signers", name), "a signer needs a key or an identity")
        if holders.setdefault(f"name {name.strip().casefold()}", name) != name:
            raise _InvalidError(("signers", name), "another signer has this name in other letters")
        for at_, credential in found:
            if credential.secret_id in holders:
                raise _InvalidError(
                    at_, f"{credential.title} is already listed for {holders[credential.secret_id]}"
                )
            holders[credential.secret_id] = name
            yield credential
