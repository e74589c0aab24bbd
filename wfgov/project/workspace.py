"""The repository that a command runs in, and the trees and policies that it can look at."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wfgov.hosts.base import Computer
from wfgov.hosts.known import HOSTS
from wfgov.policy.model import Policy, valid
from wfgov.policy.situation import (
    Organisation,
    Situation,
    included_by,
    pins_of,
    policies_of,
    trust_of,
)
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project.history import GitHistory
from wfgov.project.organisation import read_organisation
from wfgov.project.recalled import RecalledSnapshot, StoredSnapshot, is_warm
from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.support.home import in_home
from wfgov.tree import Tree, steps
from wfgov.tree.disk import DiskTree, Listing, WorkTree
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree
from wfgov.workflows.revision import Revision

_DEFAULT_BRANCHES = ("HEAD", "main", "master")


class Workspace:
    """The project that a command runs in, with its trees and its policies.

    Each tree is read once, so it shows no later edit. Use it in a `with`: it keeps git open.
    """

    def __init__(self, organisation: str | None = None, folder: Path = Path()) -> None:
        self.cwd = folder.resolve()
        self.git = Git.discover(self.cwd)
        self.root = self.git.root.resolve() if self.git else self.cwd
        self.head = self.git.head if self.git else None
        self._organisation_path = Path(organisation) if organisation else None
        self._commits: dict[str | None, Snapshot] = {}
        self._shared: dict[bytes, Any] = {}
        self._open = ExitStack()
        if self.git:
            cache.current().keep_out_of(self.root)
            self._open.callback(self.git.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def require_git(self, purpose: str) -> Git:
        if self.git is None:
            raise WfgovError(f"{purpose} needs a git repository", "Run it in one, or run: git init")
        return self.git

    def at(self, commit: str | None) -> Snapshot:
        if commit not in self._commits:
            tree = StoredTree.of_commit(self.require_git("a commit"), commit)
            self._commits[commit] = self._governed(StoredSnapshot(tree, self._shared))
        return self._commits[commit]

    @cached_property
    def index(self) -> Snapshot:
        """What is about to be committed."""
        return StoredSnapshot(StoredTree.of_index(self.require_git("--staged")), self._shared)

    def _governed(self, snapshot: Snapshot) -> Snapshot:
        snapshot.include(lambda: included_by(self._policies))
        return snapshot

    def _watched(self, start: str = "") -> list[str]:
        folders = ["", *steps(start)] if start else [""]
        inside = [name for host in HOSTS.values() for name in host.folders]
        return [".wfgov", *(posixpath.join(folder, name) for folder in folders for name in inside)]

    @cached_property
    def _listing(self) -> Listing:
        return Listing.of(self.require_git("a work tree"))

    @cached_property
    def work(self) -> Snapshot:
        """The repository as anyone would get it: tracked and unignored files."""
        if self.git is None:
            return self._governed(Snapshot(DiskTree(self.root, self._watched())))
        return self._governed(RecalledSnapshot(WorkTree(self._listing), self._shared))

    @cached_property
    def change(self) -> Snapshot:
        """The work tree as one side of a change. What only a checkout rewrote is as committed."""
        if not (self.git and self.work.attributes.may_rewrite):
            return self.work
        # The hook never reads the work tree.
        from wfgov.tree.checkout import RestoredTree

        tree = RestoredTree(self._listing, self.at(self.head).tree, self.work.attributes)
        return self._governed(RecalledSnapshot(tree, self._shared))

    @cached_property
    def here(self) -> Snapshot:
        """What this machine's hosts see from the current folder."""
        main_root = self.root
        if self.git and (self.root / ".git").is_file():
            common = (
                self.root / (self.git.answer("rev-parse", "--git-common-dir") or "")
            ).resolve()
            main_root = common.parent if common.name == ".git" else self.root
        cwd = self.cwd if self.cwd.is_relative_to(self.root) else self.root
        try:
            home = Path(in_home()).resolve()
        except WfgovError:
            # A user with no home has no files of their own, and nothing lies under this path.
            home = Path(os.devnull)
        computer = Computer(cwd, self.root, main_root, self.git is not None, home, os.environ)
        watched = self._watched(computer.start)
        tree: Tree = WorkTree(self._listing, watched) if self.git else DiskTree(self.root, watched)
        return self._governed(Snapshot(tree, computer))

    def merged(self, base: str, head: Snapshot, head_commit: str | None) -> Snapshot | None:
        """What merging would give. None if the clone does not hold a common ancestor."""
        git = self.require_git("a base")
        ancestor = (
            base
            if head_commit == base
            else head_commit and git.answer("merge-base", base, head_commit)
        )
        if ancestor is None or ancestor == base:
            return head if ancestor else None
        # They load tempfile, and the hook never merges.
        from wfgov.tree.merged import merge
        from wfgov.tree.scratch import scratch

        assert head_commit
        room = self._open.enter_context(scratch(git))
        return self._governed(Snapshot(merge(git, room, ancestor, base, head_commit, head.tree)))

    def default_branch(self) -> str | None:
        """The tip of the remote's default branch, as it was last fetched."""
        found = self.named_default_branch()
        return found[1] if found else None

    def named_default_branch(self) -> tuple[str, str] | None:
        """Its name, such as origin/main, and its tip."""
        if self.git is None:
            return None
        listing = self.git.output(
            "for-each-ref",
            "--format=%(refname) %(objectname) %(objecttype) %(symref)",
            *(f"refs/remotes/**/{x}" for x in _DEFAULT_BRANCHES),
        )
        refs = {name: rest for name, *rest in (x.split(" ") for x in listing.split("\n"))}
        remotes = self.git.output("remote").split() if listing else []
        remote = "origin" if "origin" in remotes else next(iter(remotes), "origin")
        for name in (f"refs/remotes/{remote}/{x}" for x in _DEFAULT_BRANCHES):
            if name in refs:
                oid, kind, target = refs[name]
                if commit := oid if kind == "commit" else self.git.commit(oid):
                    return (target or name).removeprefix("refs/remotes/"), commit
        return None

    @cached_property
    def usual_base(self) -> str | None:
        """What a branch is most likely to be merged into. No trust rests on this guess."""
        git = self.git
        local = (git.commit(f"refs/heads/{x}") for x in _DEFAULT_BRANCHES[1:] if git)
        return self.default_branch() or next(filter(None, local), None)

    @cached_property
    def trusted_commit(self) -> str | None:
        """Where the rules come from, so that checking out a stranger's branch changes none."""
        default = self.default_branch()
        if default and self._organisation_path:
            return default
        commits = (commit for commit in (default, self.head) if commit)
        return next((commit for commit in commits if self.at(commit).policy is not None), None)

    def situation(self, base: str | None, head: Snapshot) -> Situation:
        """What a check judges: a head against a base.

        Without git there is nothing to compare with, so the head is its own base.
        """
        snapshot = self.at(base) if self.git else head
        if self.git:
            valid(snapshot.policy, f" in {(base or '')[:12]}")
        else:
            valid(head.policy)
        today = datetime.now(UTC).date()
        history, organisation = GitHistory(self.git, base), self.organisation(snapshot, head)
        return Situation(snapshot, head, history, today, organisation, base_commit=base)

    def spared(
        self, before: Snapshot, after: Snapshot, trust: Callable[[], Trust | None]
    ) -> tuple[Snapshot, Snapshot]:
        """Two sides that give the same answers, and sooner while the cache is empty."""
        if self.git is None or is_warm(self.git) or (found := trust()) is None:
            return before, after
        # A warm hook loads none of this.
        from wfgov.project.vouched import sparing

        return sparing(found, before, after)

    def trust(self, head: Snapshot) -> Trust | None:
        """The trust for running a workflow. Revocations at HEAD and on disk count too."""
        situation = self.situation(self.trusted_commit, head)
        # An organisation rules a default branch that has no policy, whatever HEAD brings.
        ruled = situation.organisation and self.trusted_commit
        own = valid(situation.base.policy or (None if ruled else head.policy))
        trust = trust_of(situation, own, self.at(self.head).bundles if self.git else [])
        if trust:
            trust.is_merged = self._is_merged
        return trust

    def _is_merged(self, revision: Revision) -> bool:
        return any(x.has_revision(revision, self.pins) for x in self._merged_states)

    @cached_property
    def _merged_states(self) -> list[Snapshot]:
        """The remote's default branch, and the last commit of its main line that HEAD holds.

        A commit inside a merged branch is neither: no check ever passed it.
        """
        tip = self.default_branch()
        if self.git is None or tip is None:
            return []
        ahead = self.git.log("--first-parent", tip, f"^{self.head}") if self.head else []
        shared = self.git.commit(f"{ahead[-1]}^") if ahead else None
        is_governed = shared and (self._organisation_path or self.at(shared).policy)
        return [self.at(tip), self.at(shared)] if is_governed else [self.at(tip)]

    def trusts_for_signing(self) -> list[Trust]:
        """The trust by the policy that will judge a new attestation, then by the work tree's."""
        own, trust = valid(self.work.policy), self.trust(self.work)
        if trust is None:
            raise WfgovError("this repository has no policy", "Run: wfgov init")
        local = own and trust_of(self.situation(self.trusted_commit, self.work), own)
        return [trust, local] if local else [trust]

    @cached_property
    def pins(self) -> tuple[str, ...]:
        """The pins of every policy that may judge the work tree, so one approval satisfies all."""
        return pins_of(self._policies)

    @cached_property
    def _policies(self) -> list[Policy]:
        snapshots = [self.at(self.trusted_commit), self.at(self.head)] if self.git else []
        own = [x.policy for x in (*snapshots, self.work) if isinstance(x.policy, Policy)]
        return [*own, *policies_of(None, self.organisation(self.work))]

    def relative(self, path: Path) -> str | None:
        """A file's path in the repository. A link at its end is not followed."""
        for full in (Path(os.path.abspath(path)), path.parent.resolve() / path.name):
            if full.is_relative_to(self.root):
                return full.relative_to(self.root).as_posix()
        return None

    def organisation(self, base: Snapshot, head: Snapshot | None = None) -> Organisation | None:
        given = self._organisation_path
        if given is None:
            return None
        if self.git and not isinstance(base.tree, StoredTree):
            base = self.at(self.trusted_commit or self.head)
        return read_organisation(given, self.git, base.tree, (head or base).tree)
