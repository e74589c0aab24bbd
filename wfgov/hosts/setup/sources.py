"""Reads where a plugin or a marketplace comes from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from wfgov.hosts.setup.claims import Claim, digest_of, one_line, risk, unknown
from wfgov.hosts.setup.nodes import Node
from wfgov.model.setup import PowerKind
from wfgov.support.secrets import redacted, redacted_url

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}", re.I)
_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+(-[\w.]+)?")
_LOCAL = ("file", "directory", "settings", "local")


def local_path(source: Node) -> str | None:
    """The path of an entry's source, if it is in the marketplace's own repository."""
    if "local" in (source.get("type").text, source.get("source").text):
        return source.get("path").text
    return source.value if isinstance(source.value, str) and ":" not in source.text else None


def sourced(kind: PowerKind, name: str, source: Node, *more: object) -> Claim:
    """A plugin or marketplace with its `source`. `more` is whatever else decides what it does."""
    meaning: object
    if source.is_table:
        keys = ("repo", "url", "package", "path", "command", "source")
        where = next(filter(None, (source.get(key).text for key in keys)), "")
        pin = next(filter(None, (source.get(x).text for x in ("sha", "ref", "version"))), "")
        fixed = _COMMIT.fullmatch(pin) or _EXACT_VERSION.fullmatch(source.get("version").text)
        is_local = (source.get("source").text or source.get("type").text) in _LOCAL
        floats = not (fixed or is_local or source.get("sha256").text)
        meaning = source.without()
    else:
        floats = ":" in source.text
        where, pin = source.text, ""
        meaning = posixpath.normpath(where) if where and not floats else source.value
    where = one_line(redacted_url(where) if "://" in where else redacted(where))
    return Claim(
        kind,
        one_line(f"{name}: {where or 'no source'}" + (f" at {pin}" if pin else "")),
        source.line,
        digest_of(name, meaning, *more),
        name,
        risks=risk("floating", floats),
        source=where,
    )


def marketplaces(key: str, table: Node) -> Iterator[Claim]:
    if not table.is_table:
        yield unknown(key, table)
    for name, node in table.fields():
        if not node.is_table:
            yield unknown(f"{key}.{name}", node)
            continue
        more = {k: v for k, v in node.without("source", "description").items() if v is not False}
        yield sourced("marketplace", name, node.get("source"), more)._replace(slot=(key, name))


def enabled_plugins(key: str, table: Node) -> Iterator[Claim]:
    if not table.is_table:
        yield unknown(key, table)
    for name, node in table.fields():
        if node.value is not False:
            digest = digest_of(name, node.value)
            yield Claim("plugin", name, node.line, digest, name, source=name, slot=(key, name))
