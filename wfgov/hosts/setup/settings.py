"""Reads `.claude/settings.json` and its local twin, which Claude Code and Grok both heed."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from wfgov.hosts.setup import claims, handlers, sources
from wfgov.hosts.setup.claims import Claim, digest_of, one_line, risk, unknown
from wfgov.hosts.setup.harmless import HARMLESS_SETTINGS
from wfgov.hosts.setup.nodes import Node, is_comment
from wfgov.model.setup import PowerKind, Risk
from wfgov.support.secrets import redacted

Reader = Callable[[str, Node], Iterator[Claim]]
"""Takes a key's dotted name and its value."""


def _said(key: str, node: Node) -> str:
    if isinstance(node.value, dict | list):
        return key
    return f"{key}: {one_line(redacted(node.text or json.dumps(node.value, default=str)))}"


def switch(kind: PowerKind, *harmless: object, risks: frozenset[Risk] = frozenset()) -> Reader:
    """A key with one value, which is a power unless it is one of the harmless ones."""

    def read(key: str, node: Node) -> Iterator[Claim]:
        if not any(node.value == x and type(node.value) is type(x) for x in harmless):
            digest = digest_of(key, node.value)
            yield Claim(kind, _said(key, node), node.line, digest, key, risks=risks, slot=(key,))

    return read


def each(kind: PowerKind, bare: bool = False) -> Reader:
    """A list with a power for each entry. The value of a `bare` one leaves the key out."""

    def read(key: str, node: Node) -> Iterator[Claim]:
        if not isinstance(node.value, list):
            yield unknown(key, node)
            return
        for entry in node.entries():
            value = redacted(entry.text) if bare and entry.text else _said(key, entry)
            yield Claim(kind, value, entry.line, digest_of(key, entry.value))

    return read


def _single(reader: Reader) -> Reader:
    return lambda key, node: (claim._replace(slot=(key,)) for claim in reader(key, node))


def _allow_list(key: str, node: Node) -> Iterator[Claim]:
    """A list outside which nothing is allowed. So it restricts, and each entry widens it."""
    yield Claim("restriction", f"{key} is set", node.line, digest_of(key), key)
    yield from each("setting")(key, node)


def _restricts(key: str, node: Node) -> Iterator[Claim]:
    """A switch that restricts when it is on."""
    is_word = key.endswith("Mode")
    if node.value == "disable" if is_word else isinstance(node.value, bool):
        yield from switch("restriction", False)(key, node)
    else:
        yield unknown(key, node)


def _on_by_default(key: str, node: Node) -> Iterator[Claim]:
    return switch("restriction" if node.value is False else "setting", True)(key, node)


def _skill_overrides(key: str, node: Node) -> Iterator[Claim]:
    """It hides skills, whose powers are counted whether they are hidden or not."""
    if not node.is_table or not all(value.text for _, value in node.fields()):
        yield unknown(key, node)


def _sandbox_switch(key: str, node: Node) -> Iterator[Claim]:
    """Off is a power too, since it beats a person's own setting."""
    return switch("restriction" if node.value is True else "sandbox")(key, node)


def _sandbox_hole(key: str, node: Node) -> Iterator[Claim]:
    """It is open unless it is false."""
    return switch("restriction" if node.value is False else "sandbox")(key, node)


def _top_mode(key: str, node: Node) -> Iterator[Claim]:
    """Only Grok reads a mode at the top, so one that narrows cannot be relied on."""
    return (claim for claim in claims.mode(key, node) if claim.grants)


def _keys(names: str, reader: Reader, under: str = "") -> dict[str, Reader]:
    return {under + name: reader for name in names.split()}


_SETTINGS: dict[str, Reader] = {
    "hooks": handlers.hooks,
    "env": claims.variables,
    "mcpServers": partial(handlers.servers, "server"),
    "enabledPlugins": sources.enabled_plugins,
    "extraKnownMarketplaces": sources.marketplaces,
    "defaultMode": _single(_top_mode),
    "permissions.defaultMode": _single(claims.mode),
    "permissions.allow": partial(claims.rules, "allow"),
    "permissions.deny": partial(claims.rules, "deny"),
    "permissions.ask": partial(claims.rules, "ask"),
    "permissions.additionalDirectories": each("folder", bare=True),
    "disableAllHooks": switch("setting", False, risks=risk("gate-off")),
    "sandbox.enabled": _sandbox_switch,
    **_keys("allowUnsandboxedCommands autoAllowBashIfSandboxed", _sandbox_hole, "sandbox."),
    **_keys(
        """apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper
        proxyAuthHelper statusLine subagentStatusLine fileSuggestion""",
        _single(handlers.helper),
    ),
    **_keys(
        """enableAllProjectMcpServers skipDangerousModePermissionPrompt skipAutoPermissionPrompt
        skipWorkflowUsageWarning skipWebFetchPreflight enableWorkflows remoteControlAtStartup agent
        autoMemoryDirectory defaultShell ultracode autoUploadSessions""",
        switch("setting", False),
    ),
    "outputStyle": switch("setting", "default", "Default", "Explanatory", "Learning", "Concise"),
    **_keys(
        "enabledMcpjsonServers worktree.symlinkDirectories permissions.blockReadsExemptPaths",
        each("setting"),
    ),
    **_keys("allowedHttpHookUrls httpHookAllowedEnvVars allowedMcpServers", _allow_list),
    **_keys(
        """disableSkillShellExecution disableWorkflows disableAutoMode disableRemoteControl
        disableClaudeAiConnectors disableArtifact disableBundledSkills disableAgentView
        permissions.disableBypassPermissionsMode permissions.disableAutoMode
        permissions.blockReadsOutsideWorkingDirectories sandbox.failIfUnavailable
        permissions.blockWritesOutsideWorkingDirectories permissions.denyInsteadOfPrompting
        sandbox.network.strictAllowlist isolatePeerMachines disableCommandPluginSources""",
        _restricts,
    ),
    **_keys("enableArtifact syncClaudeAiSkills syncClaudeAiPlugins", _on_by_default),
    "skillOverrides": _skill_overrides,
    **_keys(
        """disabledMcpjsonServers deniedMcpServers sandbox.filesystem.denyRead
        sandbox.filesystem.denyWrite sandbox.network.deniedDomains sandbox.credentials.files
        sandbox.credentials.envVars""",
        each("restriction"),
    ),
    **_keys(
        """excludedCommands filesystem.allowWrite filesystem.allowRead network.allowedDomains
        network.allowUnixSockets network.allowMachLookup network.allowLocalPorts""",
        each("sandbox"),
        "sandbox.",
    ),
    **_keys(
        """enableWeakerNestedSandbox enableWeakerNetworkIsolation allowAppleEvents
        filesystem.disabled network.allowAllUnixSockets network.allowLocalBinding
        network.httpProxyPort network.socksProxyPort network.trustGitOverSsh
        allowNestedUserNamespaces allowNewRepositories""",
        switch("sandbox", False),
        "sandbox.",
    ),
}
_SPELLINGS = {"additionalMarketplaces": "extraKnownMarketplaces"}
_OF_PLUGINS = ("agent", "subagentStatusLine")


def read_keys(
    table: Node,
    readers: Mapping[str, Reader],
    harmless: frozenset[str],
    under: str = "",
    nulls: bool = False,
) -> Iterator[Claim]:
    """Give each key of a table to its reader. One with none is unknown, unless it is harmless.

    With `nulls`, a null is a value like any other, and does not stand for an absent key.
    """
    for own, node in table.fields():
        key = under + own
        if "." in own and not is_comment(own):
            # A host does not take `"permissions.deny"` for a key in a table.
            yield unknown(key, node)
        elif key in harmless or is_comment(own) or (node.value is None and not nulls):
            continue
        elif key in readers:
            yield from readers[key](key, node)
        elif node.is_table and any(x.startswith(f"{key}.") for x in (*readers, *harmless)):
            yield from read_keys(node, readers, harmless, f"{key}.", nulls)
        else:
            yield unknown(key, node)._replace(slot=(key,))


def _typed(key: str, node: Node) -> Iterator[Claim]:
    """Claude Code may skip a whole file, its deny rules too, for one value of the wrong type."""
    if not isinstance(node.value, HARMLESS_SETTINGS[key]):
        yield unknown(key, node)._replace(value=f"{key}, whose value has the wrong type")


_READERS = (
    dict.fromkeys(HARMLESS_SETTINGS, _typed)
    | _SETTINGS
    | {other: _SETTINGS[key] for other, key in _SPELLINGS.items()}
)


def settings(root: Node) -> Iterator[Claim]:
    return read_keys(root, _READERS, frozenset(), nulls=True)


def plugin_settings(root: Node) -> Iterator[Claim]:
    """A plugin's `settings.json`, of whose known keys the host takes only a few."""
    ignored = {key.partition(".")[0] for key in (*_SETTINGS, *_SPELLINGS)}.difference(_OF_PLUGINS)
    return read_keys(root, _SETTINGS, frozenset({*HARMLESS_SETTINGS, *ignored}))


def overridden(shared: list[Claim], local: Node) -> tuple[list[Claim], list[Claim]]:
    """The claims of the shared file that stand, and what the local file holds back.

    A restriction that the local file replaces is void. A grant that it replaces still counts,
    and comes into force if the local value goes, so that value is a restriction.
    """
    standing, held_back = [], []
    same = {claim.digest for claim in settings(local)}
    for claim in shared:
        node = local
        for key in (*claim.slot[0].split("."), *claim.slot[1:]) if claim.slot else ():
            node = node.get(key)
        is_replaced = bool(claim.slot) and node.value is not None and claim.digest not in same
        if claim.grants or not is_replaced:
            standing.append(claim)
        if claim.grants and is_replaced:
            name = ".".join(claim.slot)
            digest = digest_of("overrides", name)
            value = f"{name} overrides the shared settings"
            held_back.append(Claim("restriction", value, node.line, digest, name))
    return standing, held_back
