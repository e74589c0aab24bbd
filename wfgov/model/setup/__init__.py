"""Set-up: what a repository commits that gives power to every agent, in terms that no host owns."""

from typing import Literal, NamedTuple, get_args

GrantingKind = Literal[
    "mode",
    "hook",
    "command",
    "server",
    "language-server",
    "plugin",
    "marketplace",
    "file",
    "allow",
    "folder",
    "sandbox",
    "env",
    "setting",
    "unknown",
]
PowerKind = Literal[GrantingKind, "deny", "ask", "restriction"]
"""The gravest first. Approvals and policies store these words, so they must not change."""
KINDS: tuple[PowerKind, ...] = get_args(PowerKind)
RESTRICTING: frozenset[PowerKind] = frozenset({"deny", "ask", "restriction"})
"""The kinds whose loss, not whose arrival, lets agents do more."""

Risk = Literal["bypass", "gate-off", "any-command", "floating"]
"""It skips prompts, switches the gate off, amounts to any command, or names no fixed version."""
RISKS: tuple[Risk, ...] = get_args(Risk)


class SetupPower(NamedTuple):
    """One thing that the set-up grants or restricts. No field holds a secret."""

    host: str
    kind: PowerKind
    value: str
    """One line for people. For a rule, it is the rule; for a file, its path."""
    path: str
    line: int
    digest: str
    """SHA-256 of all that it means, its secrets too, and not of its layout or place.

    For a file, it is the digest of the content.
    """
    scope: str = ""
    """The folder or the plugin in which it applies. Powers of two scopes never cover each other."""
    holder: str = ""
    """The skill, definition or plugin that it belongs to, as a path."""
    name: str = ""
    """What stays the same when it is edited, such as a server's name or a file's path."""
    guards: bool = False
    """It is a hook that can refuse a call, or a file that one needs. So its loss is a gain too."""
    risks: frozenset[Risk] = frozenset()
    """For a restriction or a guard, "gate-off" is what its loss does."""
    source: str = ""
    """A server's command or URL, or where a plugin or marketplace comes from. A policy lists it."""
    unfollowed: tuple[str, ...] = ()
    """The parts of its command that may name a file, and that could not be followed."""
    needed_by: frozenset[tuple[str, str]] = frozenset()
    """For a file or its executable bit, the holder and the digest of each guard that needs it."""

    @property
    def grants(self) -> bool:
        return self.kind not in RESTRICTING

    @property
    def restricts(self) -> bool:
        return self.guards or self.kind in RESTRICTING

    @property
    def held_risks(self) -> frozenset[Risk]:
        """The risks of having it, rather than of losing it."""
        return self.risks - {"gate-off"} if self.restricts else self.risks


class Unread(NamedTuple):
    """A file of the set-up that does not parse. An "unknown" power stands for its content."""

    host: str
    path: str
    line: int
    reason: str
    """Completes "This file ...", and quotes nothing from it."""


class Setup(NamedTuple):
    powers: tuple[SetupPower, ...] = ()
    holders: frozenset[str] = frozenset()
    """Every skill, definition and plugin. One that is deleted needs its restrictions no more."""
    loaded: frozenset[str] = frozenset()
    """Where hosts get it: the files, and the links and submodules that stand where they look."""
    unread: tuple[Unread, ...] = ()
    doubts: tuple[tuple[str, str], ...] = ()
    """Each file whose restrictions a host may skip, with what completes "This file ..."."""
    plugins: tuple[tuple[str, str], ...] = ()
    """Each plugin's folder, with each name that it may go by."""

    @property
    def covered(self) -> set[str]:
        """The files that are judged as set-up. Of a skill or a definition, the prose is not."""
        run = {x.path for x in self.powers if x.kind == "file"}
        return run | {x for x in self.loaded if x[-3:].lower() != ".md"}
