"""Reads what a host starts by itself: hooks, servers and helper commands."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from wfgov.hosts.scripts.definitions import GUARDING
from wfgov.hosts.setup.claims import (
    Claim,
    Command,
    digest_of,
    loaded_by,
    one_line,
    risk,
    search_paths,
    unknown,
)
from wfgov.hosts.setup.nodes import Node, is_comment
from wfgov.model.setup import PowerKind
from wfgov.support.secrets import redacted, redacted_url

_GATE = re.compile(r"\bwfgov(\.exe)?['\"]? +(\S+ +)*?gate\b")
_FOR_PEOPLE = ("description", "statusMessage")
_MAY_BE_EMPTY = ("env", "headers", "allowedEnvVars", "input")
_HARMLESS_IN_SERVER = (
    *("description", "timeout", "startup_timeout_sec", "tool_timeout_sec", "tool_timeouts"),
    *("startupTimeout", "shutdownTimeout", "restartOnCrash", "maxRestarts", "alwaysLoad"),
)
_HARMLESS_IN_HELPER = ("type", "padding", "refreshInterval", "hideVimModeIndicator")


def _command(node: Node) -> Command | None:
    """The `command` of a table. With `args` it needs no shell."""
    program, args = node.get("command"), node.get("args")
    if program.is_empty:
        return None
    folder = node.get("cwd").text
    if program.text and args.is_empty:
        return Command(program.text, folder)
    return Command(tuple(str(x.value) for x in (*program.entries(), *args.entries())), folder)


def _written(command: Command) -> str:
    if isinstance(command.line, str):
        return command.line
    return " ".join(
        shlex.quote(x) if re.search(r"[\s;&|<>()`]|\A\Z", x) else x for x in command.line
    )


def shown(command: Command) -> str:
    return one_line(redacted(_written(command)))


def may_hold_secret(command: Command) -> bool:
    is_private = command.secret or bool(command.search_paths)
    return is_private or redacted(_written(command)) != _written(command)


def _passed(node: Node) -> str:
    """The names of the variables and headers that it is given, to follow its command or URL."""
    lists = ((key, [name for name, _ in node.get(key).fields()]) for key in ("env", "headers"))
    said = "; ".join(f"{key} {', '.join(sorted(names))}" for key, names in lists if names)
    return f" ({said})" if said else ""


def _commands(node: Node) -> tuple[Command, ...]:
    helper = node.get("headersHelper").text
    found = [_command(node), Command(helper) if helper else None]
    found += (x for name, value in node.get("env").fields() for x in loaded_by(name, value.text))
    paths = search_paths(node.get("env"))
    return tuple(x._replace(search_paths=paths) for x in found if x)


def hooks(key: str, events: Node) -> Iterator[Claim]:
    """One claim for each handler of each event."""
    if not events.is_table and not events.is_empty:
        yield unknown(key, events)
    for event, groups in events.fields():
        if is_comment(event) or (event in _FOR_PEOPLE and groups.text):
            continue
        for group in groups.entries():
            if not group.is_table:
                yield unknown(f"{key}.{event}", group)
            elif "hooks" in group.value:
                listed = group.get("hooks")
                # A host skips what is not in lists, so such a hook must not pass for one that is.
                in_lists = isinstance(groups.value, list) and isinstance(listed.value, list)
                yield from (_hook(event, group, x, in_lists) for x in listed.entries())
            else:
                yield _hook(event, Node({"matcher": group.get("matcher").value}), group, False)


def _hook(event: str, group: Node, handler: Node, in_lists: bool) -> Claim:
    if not handler.is_table:
        return unknown(f"hooks.{event}", handler)
    matcher = group.get("matcher").value
    matcher = "" if matcher in (None, "*", ".*") else matcher
    # `Edit|Write` is `Write|Edit`.
    if isinstance(matcher, str) and re.fullmatch(r"[\w|]+", matcher):
        matcher = "|".join(sorted(set(matcher.split("|"))))
    action = _action(handler)
    is_gate = bool(_GATE.search(action))
    waits = handler.get("async").value not in (True, "true")
    guards = is_gate or (waits and bool(GUARDING.fullmatch(event)))
    # A guard that runs out of time lets the call through.
    # A host may skip a hook whose label is not text.
    labels = [key for key in _FOR_PEOPLE if handler.get(key).text]
    own = handler.without(*labels, *(() if guards else ("timeout",)))
    # An empty `args` takes the shell away, and a host may skip a hook for an empty `once`.
    empty = {key: node.value for key, node in handler.fields() if node.value in ([], {})}
    own |= {key: value for key, value in empty.items() if key not in _MAY_BE_EMPTY}
    around = group.without("hooks", "matcher", "id", "name", *_FOR_PEOPLE)
    when = f"{event}({group.get('matcher').value})" if matcher else event
    lines = (handler.get(key).line for key in ("command", "url", "prompt") if key in own)
    return Claim(
        "hook",
        one_line(f"{when}: {action}{_passed(handler)}"),
        next(lines, handler.line),
        digest_of(event, matcher, around, own, in_lists),
        f"{event} {matcher}".strip(),
        guards,
        risk("gate-off", is_gate),
        commands=_commands(handler),
    )


def _action(handler: Node) -> str:
    if command := _command(handler):
        return shown(command)
    if url := handler.get("url").text:
        return redacted_url(url)
    kind = handler.get("type").text
    if kind == "mcp_tool":
        return f"the tool {handler.get('tool').text} of {handler.get('server').text}"
    return {"prompt": "a prompt", "agent": "an agent"}.get(kind, "a handler of an unknown type")


def servers(kind: PowerKind, key: str, table: Node) -> Iterator[Claim]:
    """MCP or language servers, by name."""
    if not table.is_table and not table.is_empty:
        yield unknown(key, table)
    for name, node in table.fields():
        if node.is_table:
            yield server(kind, name, node)
        elif not is_comment(name):
            yield unknown(f"{key}.{name}", node)


def server(kind: PowerKind, name: str, node: Node) -> Claim:
    meaning = node.without(*_HARMLESS_IN_SERVER)
    if meaning.get("type") == "stdio":
        del meaning["type"]
    if meaning.get("enabled") is True:
        del meaning["enabled"]
    command, url = _command(node), node.get("url").text
    ways = [x for x in (command and shown(command), url and redacted_url(url)) if x]
    helper = shown(Command(node.get("headersHelper").text))
    value = f"{name}: {' or '.join(ways) or 'no command or URL'}{_passed(node)}"
    value += f", with headers from {helper}" if helper else ""
    # A list of allowed servers has to name all that may be started or called.
    source = " ; ".join(filter(None, (*ways, helper)))
    digest = digest_of(name, meaning)
    return Claim(
        kind, one_line(value), node.line, digest, name, source=source, commands=_commands(node)
    )


def helper(key: str, node: Node) -> Iterator[Claim]:
    """A key whose value is a command, or a table with one."""
    command = Command(node.text) if node.text else _command(node)
    if command is None:
        yield unknown(key, node)
        return
    meaning = node.without(*_HARMLESS_IN_HELPER, *_FOR_PEOPLE) or {"command": node.text}
    value = f"{key}: {shown(command)}"
    yield Claim("command", value, node.line, digest_of(key, meaning), key, commands=(command,))


def monitors(node: Node) -> Iterator[Claim]:
    """The commands that a plugin keeps running in the background."""
    for entry in node.entries():
        yield from helper(f"monitor {entry.get('name').text}".strip(), entry)


def server_file(kind: PowerKind, root: Node) -> Iterator[Claim]:
    """A file such as `.mcp.json`, whose servers are under one key or at its top."""
    wrapper = "mcpServers" if kind == "server" else "lspServers"
    for key, node in root.fields():
        if key == wrapper:
            yield from servers(kind, key, node)
        elif not node.get("command").is_empty or not node.get("url").is_empty:
            yield server(kind, key, node)
        elif not (is_comment(key) or node.is_empty or (key in _FOR_PEOPLE and node.text)):
            yield unknown(key, node)


def hook_file(root: Node) -> Iterator[Claim]:
    """A file such as a plugin's `hooks.json`."""
    for key, node in root.fields():
        if key == "hooks":
            yield from hooks(key, node)
        elif key == "modules":
            yield from modules(node)
        elif any(not group.get("hooks").is_empty for group in node.entries()):
            # Only a manifest is known to do without the outer key, so these may guard nothing.
            for claim in hooks("hooks", Node({key: node.value}, node.line)):
                yield claim._replace(digest=digest_of("bare", claim.digest))
        elif not (is_comment(key) or node.is_empty or key in ("description", "version", "name")):
            yield unknown(key, node)


def modules(node: Node) -> Iterator[Claim]:
    """Mods: a plugin's code that runs inside the host, and may refuse or allow any call."""
    for entry in node.entries():
        if not entry.text:
            yield unknown("modules", entry)
            continue
        # Its path starts at the file that lists it, or at the plugin.
        starts = ("${CLAUDE_PLUGIN_ROOT}/hooks", "${CLAUDE_PLUGIN_ROOT}")
        commands = tuple(Command(("node", f"{x}/{entry.text}"), secret=True) for x in starts)
        digest = digest_of("mod", entry.text)
        yield Claim("hook", f"mod: {entry.text}", entry.line, digest, "mod", commands=commands)
