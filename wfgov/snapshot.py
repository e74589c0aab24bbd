"""Everything that wfgov reads from one tree, each part when it is first needed."""

from __future__ import annotations

from functools import cache, cached_property

from wfgov import registry
from wfgov.attest.bundles import BadBundle, Bundle, read_bundles
from wfgov.cache import remembered
from wfgov.hosts import HOSTS
from wfgov.hosts.base import Fault, Machine, View
from wfgov.patterns import matching
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError
from wfgov.registry import Candidate
from wfgov.revision import (
    File,
    Revision,
    build,
    content_digest,
    file_digest,
    mentioned_paths,
    titles,
)
from wfgov.tree import Obstacle, Tree, UnreadableError
from wfgov.tree.attributes import Attributes

Key = tuple[str, str, str]
"""Host, name and place."""
_LOADED = (".md", ".json", ".toml", ".rhai")


def read_policy(
    tree: Tree, path: str = POLICY_PATH, root_path: str = TRUSTED_ROOT_PATH
) -> Policy | PolicyError | None:
    """None if there is no policy. Its trust root is a part of it."""
    contents: dict[str, bytes] = {}
    for file in (path, root_path):
        if obstacle := tree.obstacle(file):
            return PolicyError(
                f"{obstacle.path} is a {obstacle.kind}; it must be a plain file", 1, file
            )
        try:
            if tree.kind(file):
                contents[file] = tree.read(file)
        except UnreadableError as error:
            return PolicyError(f"it {error}", 1, file)
    if path not in contents:
        return None
    files = tuple(File(file, content_digest(content)) for file, content in contents.items())

    def parse() -> Policy | PolicyError:
        from wfgov.policy.parse import parse_policy

        return parse_policy(contents[path], contents.get(root_path), files)

    return remembered("policy", repr(files).encode(), parse)


class Snapshot:
    def __init__(self, tree: Tree, machine: Machine | None = None) -> None:
        self.tree = tree
        self.view = View(tree, machine)
        # A machine's hosts read the disk, where git has already done its rewriting.
        self._attributes = None if machine else Attributes(tree)
        self._digests: dict[str, str | None] = {}
        self._pinned: dict[tuple[str, ...], list[str]] = {}
        # Workflows that run each other would be analysed once for every pair.
        self._built = cache(self._build)

    @cached_property
    def candidates(self) -> list[Candidate]:
        return registry.resolve(self.view)

    @cached_property
    def policy(self) -> Policy | PolicyError | None:
        policy = read_policy(self.tree)
        if isinstance(policy, Policy) and policy.project is None:
            return PolicyError('project: it is required, such as project = "acme/payments"')
        return policy

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return read_bundles(self.tree)

    @property
    def bundles(self) -> list[Bundle]:
        return [bundle for bundle in self.all_bundles if isinstance(bundle, Bundle)]

    @cached_property
    def titles(self) -> dict[str, str]:
        """What to call each of the project's workflows, by its path."""
        own = (x for x in self.candidates if self.owns(x) and not x.is_stray)
        return titles((x.host, x.name, x.path or "") for x in own)

    def title(self, revision: Revision) -> str:
        return self.titles.get(revision.path, revision.name)

    def owns(self, candidate: Candidate) -> bool:
        """Whether a file is the repository's own, as a project's or a plugin's workflow."""
        return candidate.tree is self.tree

    def digest_of(self, path: str) -> str | None:
        if path not in self._digests:
            inside = (
                not path.startswith("/") and ".." not in path.split("/") and self.tree.kind(path)
            )
            self._digests[path] = file_digest(self.tree, path) if inside else None
        return self._digests[path]

    def _matching(self, patterns: tuple[str, ...]) -> list[str]:
        if patterns not in self._pinned:
            found = matching(self.tree.paths, patterns)
            # Attestations cannot be subjects of attestations.
            self._pinned[patterns] = [
                x for x in found if self.tree.kind(x) and not x.startswith(".wfgov/")
            ]
        return self._pinned[patterns]

    def _build(
        self, host: str, name: str | None, path: str, content: bytes, pins: tuple[str, ...]
    ) -> Revision | Fault:
        return build(host, name, path, content, self.view, self._matching(pins))

    def revision(
        self, host: str, name: str | None, path: str, content: bytes, pins: tuple[str, ...]
    ) -> Revision | Fault:
        built = self._built(host, name, path, content, pins)
        if isinstance(built, Fault):
            return built
        reached = (x.path for x in built.files[1:] if x.path not in built.pinned)
        children = (
            self._built(host, self._names[host, x], x, self.tree.read(x), pins)
            for x in reached
            if (host, x) in self._names
        )
        return built._replace(
            obstacles=(*built.obstacles, *self._rewritten(built)),
            children=tuple(x for x in children if isinstance(x, Revision)),
        )

    @cached_property
    def _names(self) -> dict[tuple[str, str | None], str]:
        """The project's workflows, by host and path."""
        return {
            (x.host, x.path): x.name for x in self.candidates if self.owns(x) and not x.is_stray
        }

    def _rewritten(self, revision: Revision) -> list[Obstacle]:
        """Its own files, and those that another encoding could turn into definitions."""
        own = {file.path for file in revision.files}
        found = self._attributes.rewriting(own) if self._attributes else {}
        folders = [f"/{folder}/" for folder in HOSTS[revision.host].folders]
        return [
            Obstacle(path, "rewritten")
            for path, names in sorted(found.items())
            if path in own
            or (
                names & {"working-tree-encoding", "ident"}
                and path.lower().endswith(_LOADED)
                and any(folder in f"/{path.lower()}/" for folder in folders)
            )
        ]

    def revision_of(self, candidate: Candidate, pins: tuple[str, ...]) -> Revision | Fault:
        if not (candidate.tree and candidate.file and candidate.path):
            return Fault(None, "is part of the host, so there is no file to read")
        try:
            content = candidate.tree.read(candidate.file)
        except UnreadableError as error:
            return Fault("unloadable-workflow", str(error))
        return self.revision(candidate.host, candidate.name, candidate.path, content, pins)

    def revisions(self, pins: tuple[str, ...] = ()) -> tuple[dict[Key, Revision], list[Candidate]]:
        """The project's workflows that would run, and the files that something is wrong with."""
        found: dict[Key, Revision] = {}
        faulty: list[Candidate] = []
        for candidate in self.candidates:
            if not self.owns(candidate):
                continue
            runs = candidate.fault is None or candidate.may_run
            result = self.revision_of(candidate, pins) if runs else None
            if isinstance(result, Revision):
                # Of two files that may run under one name, neither goes unjudged.
                taken = (*result.key, candidate.place) in found
                found[*result.key, result.path if taken else candidate.place] = result
            fault = result if isinstance(result, Fault) else candidate.fault
            if fault and fault.rule:
                faulty.append(candidate._replace(fault=fault))
        return found, faulty

    def uncovered(self, revision: Revision, among: set[str] | None = None) -> list[str]:
        """Files that the agents take in or are told of, and that no approval covers."""
        grants, setup = revision.permissions.grants, HOSTS[revision.host].setup
        if not grants:
            return []
        files = set(self._matching(setup) if among is None else matching(among, setup))
        if (
            among is None
            or len(among) > 50
            or any(x in g.instructions or x in g.briefing for g in grants for x in among)
        ):
            files |= mentioned_paths(revision)
        files -= {file.path for file in revision.files}
        return sorted(x for x in files if x in self.tree.paths and self.tree.kind(x))
