"""Gathers the claims of files into one set-up, together with the files that their commands name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from wfgov.formats import jsonc
from wfgov.hosts.setup.claims import Claim, Command, digest_of, risk, unsure
from wfgov.hosts.setup.commands import Followed, digester, follow
from wfgov.hosts.setup.nodes import Node, Words
from wfgov.model.digests import content_digest
from wfgov.model.setup import Setup, SetupPower, Unread
from wfgov.model.setup.wording import being_executable
from wfgov.support.grouping import grouped
from wfgov.tree import Tree, UnreadableError, steps
from wfgov.tree.attributes import CRLF, Attributes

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
    also_from: str | None = None
    """Another folder at which a path in a command may start."""


class Gathering:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._crlf = Attributes(tree, CRLF)
        self.holders: set[str] = set()
        self.loaded: set[str] = set()
        self._powers: dict[tuple[str, ...], SetupPower] = {}
        self._unread: dict[str, Unread] = {}
        self._files: dict[str, str] = {}
        """The files that are powers, each with its host."""
        self._code: dict[str, str] = {}
        """The files in folders of hooks and programs, likewise."""
        self._parsed: set[str] = set()
        self._needed_by: dict[str, set[tuple[str, str]]] = {}
        self.search_paths: dict[str, tuple[tuple[str, str], ...]] = {}
        """For a folder, the search paths that its settings give to every command."""
        self._misspelt: set[str] = set()
        """The files that a host finds only where the letter case of a name is ignored."""
        self._doubtful: dict[str, str] = {}
        """The files that only a lenient parser reads, each with the reason."""
        self._doubts: dict[str, str] = {}
        self._started: set[str] = set()
        """The files that a guard starts as programs."""

    def find(self, path: str, under: str) -> list[str]:
        """The spellings of a path. Links and submodules on the way to it are noted."""
        found, obstacles, misspelt = self.tree.once(_found, path, under)
        for each in obstacles:
            self.note_obstacle(each)
        self._misspelt.update(misspelt)
        return [*found]

    def note_obstacle(self, path: str) -> None:
        """Note each link or submodule on the way to a path, under its own name."""
        if self.tree.obstacle(path) is None:
            return
        for step in steps(path):
            folder, name = posixpath.split(step)
            real = self.tree.resolve(folder)
            ends = (None if real is None else posixpath.join(real, name), self.tree.resolve(step))
            self.loaded.update(x.path for end in ends if end and (x := self.tree.obstacle(end)))

    def is_file(self, path: str) -> bool:
        real = self.tree.resolve(path)
        return real is not None and self.tree.kind(real) == "file"

    def walk(self, top: str) -> tuple[list[str], list[str]]:
        """The files at any depth of a folder, and the links and submodules in it."""
        return self.tree.once(_walked, top)

    def note_loaded(self, path: str) -> None:
        self.loaded.update((path, self.tree.resolve(path) or path))
        self.note_obstacle(path)

    def content(self, place: Place, path: str) -> bytes | None:
        """The bytes of a file that a host loads, or None after saying why there are none."""
        real = self.tree.resolve(path)
        if real is not None and self.tree.kind(real) in (None, "folder"):
            return None
        self.note_loaded(path)
        self._parsed.add(path)
        try:
            return self.tree.read(path)
        except UnreadableError as error:
            self.unread(place, path, str(error))
            return None

    def unread(
        self, place: Place, path: str, reason: str, line: int = 1, content: bytes = b""
    ) -> None:
        self._unread[path] = Unread(place.host, path, line, reason)
        self._doubts[path] = reason
        digest = digest_of(content_digest(content), "" if content else reason)
        self.add(place, path, [Claim("unknown", f"all of {path}", line, digest, path)])

    def json(self, place: Place, path: str, may_be_list: bool = False) -> Node:
        """A file's table, which is None if there is none."""
        content = self.content(place, path)
        if content is None or not content.strip():
            return Node(None)
        if may_be_list and content.lstrip().startswith(b"["):
            wrapped = jsonc.parse(b'{"items":' + content + b"}")
            if isinstance(wrapped, jsonc.Object) and len(wrapped) == 1:
                return Node(wrapped).get("items")
        parsed = jsonc.parse(content)
        if isinstance(parsed, jsonc.Object):
            return Node(parsed)
        lenient = jsonc.parse(content.removeprefix(b"\xef\xbb\xbf"), comments=True)
        if isinstance(lenient, jsonc.Object):
            self._doubtful[path] = (
                "starts with a byte-order mark; save it as UTF-8 without one"
                if content.startswith(b"\xef\xbb\xbf")
                else f"is not plain JSON at line {parsed.spot.line}; remove comments and end commas"
            )
            return Node(lenient)
        self.unread(place, path, parsed.reason, parsed.spot.line, content)
        return Node(None)

    def toml(self, place: Place, path: str) -> Node:
        # tomllib takes 4 ms to load, and few repositories have such a file.
        from wfgov.formats import toml

        content = self.content(place, path) or b""
        try:
            text = content.decode("utf-8-sig")
            return Node(toml.parse(text), 1, Words(text))
        except UnicodeDecodeError:
            self.unread(place, path, "is not UTF-8; save it as UTF-8", 1, content)
        except toml.UnparsedError as error:
            # The parser's own words may quote the file.
            self.unread(place, path, error.reason.partition(":")[0], error.line, content)
        return Node(None)

    def read_json(self, place: Place, path: str, read: Callable[[Node], Iterable[Claim]]) -> None:
        self.add(place, path, read(self.json(place, path)))

    def add(self, place: Place, path: str, claims: Iterable[Claim], shift: int = 0) -> None:
        """`shift` is added to the lines, for claims that come from a part of the file."""
        if path in self._misspelt and path != place.holder:
            place = place._replace(scope=path)
        for claim in unsure(claims, self._doubtful[path]) if path in self._doubtful else claims:
            if claim.doubt:
                self._doubts.setdefault(path, claim.doubt)
                if not claim.grants:
                    continue
            followed = [(x, self._follow(place, x)) for x in claim.commands]
            power = SetupPower(
                place.host,
                claim.kind,
                claim.value,
                path,
                claim.line + shift,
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
        """What a command names, from each of the folders in which it may start."""
        starts = [place.folder, place.also_from]
        if command.folder:
            bases = (place._replace(folder=x) for x in starts if x is not None)
            starts += [_working_folder(base, command.folder) for base in bases]
        each = [self._follow_from(place, command, x) for x in starts if x is not None]
        return Followed(
            tuple(sorted({path for found in each for path in found.files})),
            min((found.unfollowed for found in each), key=len),
            all(found.floats for found in each),
            frozenset().union(*(found.run_directly for found in each)),
        )

    def _follow_from(self, place: Place, command: Command, folder: str) -> Followed:
        paths = *self.search_paths.get(place.folder, ()), *command.search_paths
        return self.tree.once(
            _followed, command.line, paths, folder, place.plugin_root, place.own_folder
        )

    def _add_named(self, power: SetupPower, found: Followed) -> None:
        for path in found.files:
            self._files.setdefault(path, power.host)
            if power.guards:
                self._needed_by.setdefault(path, set()).add((power.holder, power.digest))
        # A guard that cannot start lets every call through.
        for path in found.run_directly if power.guards else ():
            self._started.add(path)
            if self.tree.is_executable(path):
                value, digest = being_executable(path), digest_of("executable", path)
                self._keep(SetupPower(power.host, "restriction", value, path, 1, digest, name=path))

    def add_file(self, host: str, path: str) -> None:
        self._files.setdefault(path, host)

    def add_code_in(self, host: str, folder: str) -> None:
        """Make a power of each file in a folder that is not prose, unless a reader takes it."""
        files, obstacles = self.walk(folder)
        for path in obstacles:
            self.note_obstacle(path)
        self._code |= {x: host for x in files if not _PROSE.fullmatch(posixpath.basename(x))}

    def guarding_scopes(self) -> set[str]:
        return {power.scope for power in self._powers.values() if power.guards}

    def _obstacle_digest(self, path: str) -> str | UnreadableError:
        """A link to a folder is a power by where it leads."""
        try:
            if self.tree.kind(path) == "symlink":
                return digest_of("link", self.tree.link_target(path))
            return content_digest(self.tree.read(path))
        except UnreadableError as error:
            return error

    def _breaks_on_crlf(self, path: str) -> bool:
        """A digest takes CRLF for LF. A shell does not, and nor does a `#!` line."""
        if not self.is_file(path):
            return False
        start = self.tree.read(path)[:200]
        is_shell = path.endswith((".sh", ".bash", ".zsh")) or re.match(rb"#!.*\b\w*sh\b", start)
        minds = is_shell or (path in self._started and start.startswith(b"#!"))
        return bool(minds) and (self.tree.has_crlf(path) or bool(self._crlf.rewriting([path])))

    def setup(self) -> Setup:
        for path in sorted(self._code.keys() - self._parsed):
            self.add_file(self._code[path], path)
        plain = [path for path in self._files if self.is_file(path)]
        digests: dict[str, str | UnreadableError] = {}
        for digest_file, paths in grouped(plain, digester).items():
            digests |= zip(paths, self.tree.summaries(digest_file, paths), strict=True)
        for path, host in self._files.items():
            self.note_loaded(path)
            digest = digests.get(path) or self._obstacle_digest(path)
            if isinstance(digest, UnreadableError):
                self.unread(Place(host, "", ""), path, str(digest))
            else:
                guards, value = path in self._needed_by, path
                if guards and self._breaks_on_crlf(path):
                    value += " (has CRLF line ends, with which a guard fails; keep it as LF)"
                    digest = digest_of("crlf", digest)
                self._keep(
                    SetupPower(host, "file", value, path, 1, digest, name=path, guards=guards)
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
            tuple(sorted(self._doubts.items())),
        )


def _found(tree: Tree, path: str, under: str) -> tuple[list[str], list[str], list[str]]:
    """A path's spellings; the steps to them that have an obstacle; those in other letters."""
    found, passed = [under], list[str]()
    for step in path.split("/"):
        found = [x for folder in found for x in tree.spellings(step, folder)]
        passed += filter(tree.obstacle, found)
    return found, passed, [x for x in found if x != posixpath.join(under, path)]


def _walked(tree: Tree, top: str) -> tuple[list[str], list[str]]:
    files, obstacles = [], []
    start = tree.resolve(top)
    waiting, entered = [] if start is None else [(top, start)], {start}
    while waiting:
        folder, real_folder = waiting.pop()
        for child in tree.children("" if real_folder == "." else real_folder):
            path = posixpath.join(folder, posixpath.basename(child))
            real, kind = child, tree.kind(child)
            if kind not in ("file", "folder"):
                obstacles.append(path)
                real = tree.resolve(child) or child
                kind = tree.kind(real)
            if kind == "file":
                files.append(path)
            elif kind == "folder" and real not in entered and not path.endswith("/.git"):
                entered.add(real)
                waiting.append((path, real))
    return sorted(files), obstacles


def _followed(
    tree: Tree,
    line: str | tuple[str, ...],
    given: tuple[tuple[str, str], ...],
    folder: str,
    plugin_root: str | None,
    own_folder: str | None,
) -> Followed:
    return follow(
        tree, line, folder=folder, plugin_root=plugin_root, own_folder=own_folder, given=given
    )


def inside(folder: str, path: str) -> str | None:
    """A path that starts at a folder, as a path of the tree. None if it leads out."""
    full = posixpath.normpath(posixpath.join(folder, path))
    return None if full.split("/")[0] in ("", "..", "~") else "" if full == "." else full


def _working_folder(place: Place, given: str) -> str | None:
    variable = re.match(r"\$\{?(\w+)[^/]*/?", given)
    if variable and variable[1].endswith("_PLUGIN_ROOT"):
        return inside(place.plugin_root or "", given[variable.end() :])
    return inside(place.folder, given[variable.end() :] if variable else given)
