"""The workflows of one tree, each analysed when it is first needed."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cache, cached_property
from typing import Self

from wfgov.hosts.base import Computer, Fault, View
from wfgov.hosts.instructions import with_imports
from wfgov.hosts.known import HOSTS
from wfgov.model.setup import Setup
from wfgov.support.cache import remembered
from wfgov.support.grouping import grouped
from wfgov.support.patterns import folder_of, matching
from wfgov.tree import Tree, UnreadableError
from wfgov.tree.attributes import Attributes
from wfgov.workflows import registry
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision, build, file_digest, titles

Key = tuple[str, str, str]
"""Host, name and place."""
Revisions = tuple[dict[Key, Revision], list[Candidate]]


class _Listing:
    """All that depends on which files are taken for workflows."""

    def __init__(self, view: View, include: Callable[[], tuple[str, ...]]) -> None:
        self._view, self.include = view, include
        self.revisions: dict[tuple[str, ...], Revisions] = {}

    @cached_property
    def candidates(self) -> list[Candidate]:
        return registry.resolve(self._view, self.include())

    @cached_property
    def by_name(self) -> dict[str, list[Candidate]]:
        return grouped(self.candidates, lambda x: x.name)

    @cached_property
    def by_path(self) -> dict[str | None, list[Candidate]]:
        return grouped(self.candidates, lambda x: x.path)

    @cached_property
    def names(self) -> dict[tuple[str, str | None], str]:
        """The project's workflows, by host and path."""
        return {(x.host, x.path): x.name for x in self._own}

    @cached_property
    def titles(self) -> dict[str, str]:
        return titles((x.host, x.name, x.path or "") for x in self._own)

    @property
    def _own(self) -> list[Candidate]:
        return [x for x in self.candidates if x.tree is self._view.tree and not x.is_stray]


class Inventory:
    def __init__(
        self, tree: Tree, computer: Computer | None = None, seen_as: Tree | None = None
    ) -> None:
        """`seen_as` is the same tree as the hosts are to be given it."""
        self.tree = tree
        self.view = View(seen_as or tree, computer)
        self.attributes = Attributes(tree)
        self._listing = _Listing(self.view, include=tuple)
        self._including: dict[tuple[str, ...], Self] = {}
        self._digests: dict[str, str | None] = {}
        self._pinned: dict[tuple[str, ...], list[str]] = {}
        # Workflows that run each other would be analysed once for every pair.
        self._built = cache(self._build)
        self._matched = cache(self._match)

    @property
    def candidates(self) -> list[Candidate]:
        return self._listing.candidates

    @property
    def included(self) -> tuple[str, ...]:
        """The patterns of further workflow files."""
        return self._listing.include()

    def include(self, patterns: Callable[[], tuple[str, ...]]) -> None:
        """Take further files for workflows. The patterns are asked for only when needed."""
        self._listing = _Listing(self.view, patterns)

    def including(self, patterns: tuple[str, ...]) -> Self:
        """A copy with other such patterns, which shares what has been read and analysed."""
        if patterns not in self._including:
            self._including[patterns] = copy(self)
            self._including[patterns].include(lambda: patterns)
        return self._including[patterns]

    @cached_property
    def setup(self) -> Setup:
        return self._setup_in(self.tree)

    @staticmethod
    def _setup_in(tree: Tree) -> Setup:
        # A hook usually finds the set-up in the cache, and then loads none of its readers.
        from wfgov.hosts.setup.reading import read_setup

        return read_setup(tree)

    def called(self, name: str) -> list[Candidate]:
        return self._listing.by_name.get(name, [])

    def at(self, path: str | None) -> list[Candidate]:
        return self._listing.by_path.get(path, []) if path else []

    @property
    def titles(self) -> dict[str, str]:
        """What to call each of the project's workflows, by its path."""
        return self._listing.titles

    def title(self, revision: Revision) -> str:
        return self.titles.get(revision.path, revision.name)

    def owns(self, candidate: Candidate) -> bool:
        """Whether a file is the repository's own, as a project's or a plugin's workflow."""
        return candidate.tree is self.view.tree

    def is_installed(self, candidate: Candidate) -> bool:
        return candidate.scope == "plugin" and not self.owns(candidate)

    def digest_of(self, path: str) -> str | None:
        if path not in self._digests:
            inside = (
                not path.startswith("/") and ".." not in path.split("/") and self.tree.kind(path)
            )
            self._digests[path] = file_digest(self.tree, path) if inside else None
        return self._digests[path]

    def matching(self, patterns: tuple[str, ...]) -> list[str]:
        """The files that match, and those that instructions among them import."""
        if patterns not in self._pinned:
            found = with_imports(self.view.tree, self._matched(patterns))
            # Attestations cannot be subjects of attestations.
            self._pinned[patterns] = [
                x for x in found if self.tree.kind(x) and not x.startswith(".wfgov/")
            ]
        return self._pinned[patterns]

    def _match(self, patterns: tuple[str, ...]) -> list[str]:
        """The paths that match any of the patterns.

        Signing asks for each workflow's own files, so a folder is searched for only once.
        """
        folders = set(map(folder_of, patterns))
        if "" in folders:
            listed = "\0".join(sorted(self.tree.paths)).encode(errors="surrogatepass")
            key = repr(patterns).encode() + listed
            return remembered("matching", key, lambda: matching(self.tree.paths, patterns))
        return matching({path for x in folders for path in self._matched((x,))}, patterns)

    def _build(
        self, host: str, name: str | None, path: str, content: bytes, pins: tuple[str, ...]
    ) -> Revision | Fault:
        return build(host, name, path, content, self.view, self.matching(pins))

    def revision(
        self, host: str, name: str | None, path: str, content: bytes, pins: tuple[str, ...]
    ) -> Revision | Fault:
        unnamed = next((x for x in self.at(path) if x.has_no_name and x.host == host), None)
        built = self._built(host, unnamed.name if unnamed else name, path, content, pins)
        if isinstance(built, Fault):
            return built
        if plugin := next((x for x in self.at(path) if self.is_installed(x)), None):
            # Only what looks at this machine meets one, and the hook does not.
            from wfgov.workflows.installed import as_installed

            return as_installed(built, plugin, self.view)
        reached = (x.path for x in built.files[1:] if x.path not in built.pinned)
        names = self._listing.names
        children = (
            self._built(host, names[host, x], x, self.view.tree.read(x), pins)
            for x in reached
            if (host, x) in names
        )
        return built._replace(
            remarks=tuple(x for x in built.remarks if not (unnamed and x.rule == "name-differs")),
            children=tuple(x for x in children if isinstance(x, Revision)),
        )

    def revision_of(self, candidate: Candidate, pins: tuple[str, ...]) -> Revision | Fault:
        if not (candidate.tree and candidate.file and candidate.path):
            return Fault(None, "is part of the host, so there is no file to read")
        try:
            content = (self.tree if self.owns(candidate) else candidate.tree).read(candidate.file)
        except UnreadableError as error:
            return Fault("unloadable-workflow", str(error), may_load=True)
        return self.revision(candidate.host, candidate.name, candidate.path, content, pins)

    def counterpart(self, revision: Revision, pins: tuple[str, ...]) -> Revision | None:
        """This tree's revision of the same file, if it would run."""
        listed = (x for x in self.at(revision.path) if x.host == revision.host)
        found = (self.revision_of(x, pins) for x in listed if x.fault is None or x.may_run)
        return next((x for x in found if isinstance(x, Revision)), None)

    def has_revision(self, revision: Revision, pins: tuple[str, ...]) -> bool:
        own = self.counterpart(revision, pins)
        return own is not None and (own.key, own.digest) == (revision.key, revision.digest)

    def _revisions_of(
        self, candidates: list[Candidate], pins: tuple[str, ...]
    ) -> list[Revision | Fault]:
        return [self.revision_of(candidate, pins) for candidate in candidates]

    def revisions(self, pins: tuple[str, ...] = ()) -> Revisions:
        """The project's workflows that would run, and the files that something is wrong with."""
        known = self._listing.revisions
        if pins not in known:
            known[pins] = self._sorted_out(pins)
        found, faulty = known[pins]
        return found.copy(), faulty.copy()

    def _sorted_out(self, pins: tuple[str, ...]) -> Revisions:
        found: dict[Key, Revision] = {}
        faulty: list[Candidate] = []
        own = [x for x in self.candidates if self.owns(x)]
        running = [x for x in own if x.fault is None or x.may_run]
        results = dict(zip(running, self._revisions_of(running, pins), strict=True))
        for candidate in own:
            result = results.get(candidate)
            if isinstance(result, Revision):
                # Of two files that may run under one name, neither goes unjudged.
                taken = (*result.key, candidate.place) in found
                found[*result.key, result.path if taken else candidate.place] = result
            fault = result if isinstance(result, Fault) else candidate.fault
            if fault and fault.rule:
                faulty.append(candidate._replace(fault=fault))
        return found, faulty

    def uncovered(self, revision: Revision, judged: Inventory | None = None) -> list[str]:
        """Files that the agents take in or are told of, and that no approval covers.

        `judged` holds the set-up that a check sees, if this one also holds ignored files.
        """
        if (mentions := revision.mentions.value) is None:
            return []
        files = {*self.matching(HOSTS[revision.host].setup), *mentions}
        files -= {file.path for file in revision.files}
        return sorted(filter(self.holds, files - (judged or self)._covered_as_setup))

    @cached_property
    def _covered_as_setup(self) -> set[str]:
        return self.setup.covered

    def holds(self, path: str) -> bool:
        return path in self.tree.paths and self.tree.kind(path) is not None
