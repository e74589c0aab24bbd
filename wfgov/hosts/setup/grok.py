"""Reads Grok's own files: `config.toml` and `sandbox.toml`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from wfgov.hosts.setup import claims, handlers
from wfgov.hosts.setup.claims import Claim, digest_of, risk, unknown, unsure
from wfgov.hosts.setup.harmless import HARMLESS_IN_GROK
from wfgov.hosts.setup.nodes import Node
from wfgov.hosts.setup.settings import Reader, each, read_keys, switch
from wfgov.model.permissions import EVERY_TOOL
from wfgov.model.setup import PowerKind

_ACTIONS: dict[str, PowerKind] = {"allow": "allow", "deny": "deny", "ask": "ask"}
_TOOLS = {
    "any": EVERY_TOOL,
    "bash": "Bash",
    "read": "Read",
    "edit": "Edit",
    "grep": "Grep",
    "mcp": "MCPTool",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
}


def _rule_tables(key: str, tables: Node) -> Iterator[Claim]:
    for table in tables.entries():
        kind = _ACTIONS.get(table.get("action").text)
        tool = _TOOLS.get(table.get("tool").text or "any")
        pattern = table.get("pattern")
        is_plain = not table.without("action", "tool", "pattern") and pattern.value != ""
        line = (pattern if pattern.text else table.get("tool")).line
        if kind and tool and is_plain and (pattern.text or pattern.value is None):
            yield claims.rule(kind, f"{tool}({pattern.text})" if pattern.text else tool, line)
        else:
            # It may be a restriction, whose loss matters too.
            yield unknown(key, table)._replace(guards=kind != "allow")


def _permission(key: str, table: Node) -> Iterator[Claim]:
    readers: dict[str, Reader] = {
        f"{key}.{name}": partial(claims.rules, kind) for name, kind in _ACTIONS.items()
    }
    # Beside one of the short lists, Grok does not read the tables.
    has_lists = any(table.get(name).value is not None for name in _ACTIONS)
    readers[f"{key}.rules"] = _unsure(_rule_tables) if has_lists else _rule_tables
    if not table.is_table:
        yield unknown(key, table)
    yield from read_keys(table, readers, frozenset(), f"{key}.")


def _servers(key: str, table: Node) -> Iterator[Claim]:
    off = {name for name, node in table.fields() if node.get("enabled").value is False}
    return (claim for claim in handlers.servers("server", key, table) if claim.name not in off)


def _mode(key: str, node: Node) -> Iterator[Claim]:
    if node.value not in ("ask", "default", False):
        name = node.text or key
        risks = risk("bypass", node.value in ("always-approve", "bypassPermissions", True))
        yield Claim("mode", name, node.line, digest_of(name), "mode", risks=risks)


def _plugins(key: str, node: Node) -> Iterator[Claim]:
    for claim in each("plugin", bare=True)(key, node):
        yield claim._replace(name=claim.value, source=claim.value)


def _unsure(reader: Reader) -> Reader:
    return lambda key, node: unsure(reader(key, node), f"has {key}, which may be ignored there")


_CONFIG: dict[str, Reader] = {
    "mcp_servers": _servers,
    "permission": _permission,
    "plugins.paths": _plugins,
    "plugins.enabled": _plugins,
    "plugins.disabled": each("restriction"),
    # Grok's guide says both that a project can set these, and that it cannot.
    "hooks": _unsure(handlers.hooks),
    "ui.permission_mode": _mode,
    "ui.yolo": _mode,
}
_PROFILE: dict[str, Reader] = {
    "extends": switch("sandbox"),
    "read_only": each("sandbox"),
    "read_write": each("sandbox"),
    "deny": each("restriction"),
    "restrict_network": lambda key, node: switch(
        "restriction" if node.value is True else "sandbox"
    )(key, node),
}


def config(root: Node) -> Iterator[Claim]:
    # The rest of `[ui]` is a person's own, and is not taken from a project.
    own = {f"ui.{key}" for key, _ in root.get("ui").fields()}.difference(_CONFIG)
    return read_keys(root, _CONFIG, HARMLESS_IN_GROK | own)


def sandbox(root: Node) -> Iterator[Claim]:
    return read_keys(root, {"profiles": _profiles}, frozenset())


def _profiles(key: str, table: Node) -> Iterator[Claim]:
    for name, profile in table.fields():
        under = f"{key}.{name}."
        readers = {under + own: reader for own, reader in _PROFILE.items()}
        yield from read_keys(profile, readers, frozenset(), under)
