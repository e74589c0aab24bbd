"""Gathers the claims of files into one set-up, together with the files that their commands name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from wfgov.formats import jsonc
from wfgov.hosts.claude.places import files_under
from wfgov.hosts.setup.claims import Claim, Command, digest_of, risk
from wfgov.hosts.setup.commands import Followed, follow
from wfgov.hosts.setup.nodes import Node
from wfgov.model.digests import content_digest
from wfgov.model.setup import Setup, SetupPower, Unread
from wfgov.tree import Tree, UnreadableError

_PROSE = re.compile(
    r"(?!requirements|constraints).*\.(md|mdx|markdown|rst|txt|adoc|png|jpe?g|gif)"
    r"|readme|licen[cs]e|notice|changelog|\.git(keep|ignore)|\.keep|\.ds_store",
    re.I | re.S,
)


class Place(NamedTuple):
    """Where the claims of a file apply."""

    host: str
    folder: str
    """Where its commands start."""
    scope: str
    holder: str = ""
    plugin_root: str | None = None
    own_folder: str | None = None
    """A skill's own."""


class Gathering:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.holders: set[str] = set()
        self.loaded: set[str] = set()
        self._powers: dict[tuple[str, ...], SetupPower] = {}
        self._unread: dict[str, Unread] = {}
        self._files: dict[str, str] = {}
        """The files that are powers, each with its host."""
        self._needed_by: dict[str, set[str]] = {}
        self._followed: dict[tuple[object, ...], Followed] = {}
        self._doubtful: set[str] = set()
        """The files that only a lenient parser reads."""

    def find(self, path: str, under: str) -> list[str]:
        """The spellings of a path. Links and submodules on the way to it are noted."""
        found = [under]
        for step in path.split("/"):
            found = [x for folder in found for x in self.tree.spellings(step, folder)]
            for each in found:
                self.note_obstacle(each)
        return found

    def note_obstacle(self, path: str) -> None:
        if obstacle := self.tree.obstacle(path):
            self.loaded.add(obstacle.path)
            real = self.tree.resolve(path)
            if real and (behind := self.tree.obstacle(real)):
                self.loaded.add(behind.path)

    def is_file(self, path: str) -> bool:
        real = self.tree.resolve(path)
        return real is not None and self.tree.kind(real) == "file"

    def files_in(self, folder: str) -> Iterator[str]:
        """The files at any depth of a folder. What stands in the way of others is noted."""
        for path in files_under(self.tree, folder):
            if self.is_file(path):
                yield path
            else:
                self.note_obstacle(path)

    def note_loaded(self, path: str) -> None:
        self.loaded.update((path, self.tree.resolve(path) or path))
        self.note_obstacle(path)

    def content(self, place: Place, path: str) -> bytes | None:
        """The bytes of a file that a host loads, or None after saying why there are none."""
        real = self.tree.resolve(path)
        if real is not None and self.tree.kind(real) in (None, "folder"):
            return None
        self.note_loaded(path)
        try:
            return self.tree.read(path)
        except UnreadableError as error:
            self.unread(place, path, str(error))
            return None

    def unread(
        self, place: Place, path: str, reason: str, line: int = 1, content: bytes = b""
    ) -> None:
        self._unread[path] = Unread(place.host, path, line, reason)
        digest = digest_of(content_digest(content), "" if content else reason)
        self.add(place, path, [Claim("unknown", f"all of {path}", line, digest, path)])

    def json(self, place: Place, path: str) -> Node:
        """A file's table, which is None if there is none."""
        content = self.content(place, path)
        if content is None or not content.strip():
            return Node(None)
        parsed = jsonc.parse(content)
        if isinstance(parsed, jsonc.Object):
            return Node(parsed)
        lenient = jsonc.parse(content.removeprefix(b"\xef\xbb\xbf"), comments=True)
        if isinstance(lenient, jsonc.Object):
            self._doubtful.add(path)
            return Node(lenient)
        self.unread(place, path, parsed.reason, parsed.spot.line, content)
        return Node(None)

    def read_json(self, place: Place, path: str, read: Callable[[Node], Iterable[Claim]]) -> None:
        self.add(place, path, read(self.json(place, path)))

    def add(self, place: Place, path: str, claims: Iterable[Claim]) -> None:
        for claim in unsure(claims) if path in self._doubtful else claims:
            followed = [(x, self._follow(place, x)) for x in claim.commands]
            power = SetupPower(
                place.host,
                claim.kind,
                claim.value,
                path,
                claim.line,
                claim.digest,
                place.scope,
                place.holder,
                claim.name,
                claim.guards,
                claim.risks | risk("floating", any(found.floats for _, found in followed)),
                claim.source,
                tuple(x for each, found in followed if not each.secret for x in found.unfollowed),
            )
            self._keep(power)
            for _, found in followed:
                self._add_named(power, found)

    def _keep(self, power: SetupPower) -> None:
        key = power.scope, power.holder, power.kind, power.digest, power.name
        if key not in self._powers or power.guards > self._powers[key].guards:
            self._powers[key] = power

    def _follow(self, place: Place, command: Command) -> Followed:
        folder = place.folder
        if command.folder:
            folder = _working_folder(place, command.folder)
        key = command.line, folder, place.plugin_root, place.own_folder
        if key not in self._followed:
            self._followed[key] = follow(
                self.tree,
                command.line,
                folder=folder,
                plugin_root=place.plugin_root,
                own_folder=place.own_folder,
            )
        return self._followed[key]

    def _add_named(self, power: SetupPower, found: Followed) -> None:
        for path in found.files:
            self._files.setdefault(path, power.host)
            if power.guards:
                self._needed_by.setdefault(path, set()).add(power.digest)
        # A guard that cannot start lets every call through.
        for path in found.run_directly if power.guards else ():
            if self.tree.is_executable(path):
                value, digest = f"{path} is executable", digest_of("executable", path)
                self._keep(SetupPower(power.host, "restriction", value, path, 1, digest, name=path))

    def add_file(self, host: str, path: str) -> None:
        self._files.setdefault(path, host)

    def add_code_in(self, host: str, folder: str) -> None:
        """Make a power of each file in a folder that is neither prose nor already read."""
        for path in self.files_in(folder):
            if path not in self.loaded and not _PROSE.fullmatch(posixpath.basename(path)):
                self.add_file(host, path)

    def _obstacle_digest(self, path: str) -> str | UnreadableError:
        """A link to a folder is a power by where it leads."""
        try:
            if self.tree.kind(path) == "symlink":
                return digest_of("link", self.tree.link_target(path))
            return content_digest(self.tree.read(path))
        except UnreadableError as error:
            return error

    def setup(self) -> Setup:
        plain = [path for path in self._files if self.is_file(path)]
        digests = dict(zip(plain, self.tree.summaries(content_digest, plain), strict=True))
        for path, host in self._files.items():
            self.note_loaded(path)
            digest = digests.get(path) or self._obstacle_digest(path)
            if isinstance(digest, UnreadableError):
                self.unread(Place(host, "", ""), path, str(digest))
            else:
                guards = path in self._needed_by
                self._keep(
                    SetupPower(host, "file", path, path, 1, digest, name=path, guards=guards)
                )
        powers = (
            power._replace(needed_by=frozenset(self._needed_by.get(power.path, ())))
            if power.name == power.path
            else power
            for power in self._powers.values()
        )
        return Setup(
            tuple(sorted(powers, key=lambda x: (x.path, x.line, x.kind, x.value, x.digest))),
            frozenset(self.holders),
            frozenset(self.loaded),
            tuple(sorted(self._unread.values())),
        )


def unsure(claims: Iterable[Claim]) -> Iterator[Claim]:
    """The claims of a file that the host may skip: it may grant, and is not sure to restrict."""
    for claim in claims:
        if claim.guards:
            yield claim._replace(guards=False, digest=digest_of("unsure", claim.digest))
        elif claim.grants:
            yield claim


def _working_folder(place: Place, given: str) -> str:
    starts = {"CLAUDE_PLUGIN_ROOT": place.plugin_root, "GROK_PLUGIN_ROOT": place.plugin_root}
    variable = re.match(r"\$\{?(\w+)[^/]*/?", given)
    start = starts.get(variable[1]) if variable else None
    rest = given[variable.end() :] if variable else given
    folder = posixpath.normpath(posixpath.join(place.folder if start is None else start, rest))
    return place.folder if folder.startswith(("/", "..")) else "" if folder == "." else folder
