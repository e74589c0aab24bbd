"""The repository that a command runs in, and the trees and policies that it can look at."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import click

from wfgov import cache
from wfgov.attest.bundles import BadBundle
from wfgov.errors import WfgovError
from wfgov.history import GitHistory
from wfgov.hosts import HOSTS
from wfgov.hosts.base import Machine
from wfgov.policy.check import Organisation, Situation, pins_of, policies_of, trust_of
from wfgov.policy.model import POLICY_PATH, Policy, PolicyError
from wfgov.policy.trust import Record, Trust
from wfgov.snapshot import Snapshot, read_policy
from wfgov.tree import Tree, steps
from wfgov.tree.disk import DiskTree, WorkTree
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

_DEFAULT_BRANCHES = ("HEAD", "main", "master")
_MAX_LINKS = 40
_OUTSIDE = "Give --policy a clone of the governance repository that this one does not track."


def valid(policy: Policy | PolicyError | None, where: str = "") -> Policy | None:
    if isinstance(policy, PolicyError):
        message = f"{policy.path}:{policy.line}{where}: {policy.message}"
        raise WfgovError(message, "Fix the policy there: nothing can be judged by a broken one.")
    return policy


class Workspace:
    def __init__(self, organisation: str | None = None) -> None:
        self.cwd = Path.cwd().resolve()
        self.git = Git.discover(self.cwd)
        self.root = self.git.root.resolve() if self.git else self.cwd
        self._organisation_path = Path(organisation) if organisation else None
        self._commits: dict[str | None, Snapshot] = {}
        if self.git:
            cache.keep_out_of(self.root)
            click.get_current_context().call_on_close(self.git.close)

    def require_git(self, purpose: str) -> Git:
        if self.git is None:
            raise WfgovError(f"{purpose} needs a git repository", "Run it in one, or run: git init")
        return self.git

    @cached_property
    def head(self) -> str | None:
        return self.git.commit("HEAD") if self.git else None

    def at(self, commit: str | None) -> Snapshot:
        if commit not in self._commits:
            self._commits[commit] = Snapshot(
                StoredTree.of_commit(self.require_git("a commit"), commit)
            )
        return self._commits[commit]

    def _watched(self, start: str = "") -> list[str]:
        folders = ["", *steps(start)] if start else [""]
        inside = [name for host in HOSTS.values() for name in host.folders]
        return [".wfgov", *(posixpath.join(folder, name) for folder in folders for name in inside)]

    @cached_property
    def work(self) -> Snapshot:
        """The repository as anyone would get it: tracked and unignored files."""
        return Snapshot(WorkTree(self.git) if self.git else DiskTree(self.root, self._watched()))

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
        machine = Machine(
            cwd, self.root, main_root, self.git is not None, Path.home().resolve(), os.environ
        )
        watched = self._watched(machine.start)
        tree: Tree = WorkTree(self.git, watched) if self.git else DiskTree(self.root, watched)
        return Snapshot(tree, machine)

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
        from wfgov.tree.merged import merge
        from wfgov.tree.scratch import scratch

        assert head_commit
        room = click.get_current_context().with_resource(scratch(git))
        return Snapshot(merge(git, room, ancestor, base, head_commit, head.tree))

    def default_branch(self) -> str | None:
        """The tip of the remote's default branch, as it was last fetched."""
        if self.git is None:
            return None
        remotes = self.git.output("remote").split()
        remote = "origin" if "origin" in remotes else next(iter(remotes), "origin")
        tips = (self.git.commit(f"refs/remotes/{remote}/{branch}") for branch in _DEFAULT_BRANCHES)
        return next(filter(None, tips), None)

    @cached_property
    def trusted_commit(self) -> str | None:
        """Where the rules come from, so that checking out a stranger's branch changes none."""
        default = self.default_branch()
        if default and self._organisation_path:
            return default
        commits = (commit for commit in (default, self.head) if commit)
        return next((commit for commit in commits if self.at(commit).policy is not None), None)

    def situation(self, base: str | None, head: Snapshot) -> Situation:
        """Without git there is nothing to compare with, so the head is its own base."""
        snapshot = self.at(base) if self.git else head
        if self.git:
            valid(snapshot.policy, f" in {(base or '')[:12]}")
        else:
            valid(head.policy)
        today = datetime.now(UTC).date()
        return Situation(
            snapshot, head, GitHistory(self.git, base), today, self.organisation(snapshot, head)
        )

    def trust(self, head: Snapshot) -> Trust | None:
        """For running a workflow. Revocations at HEAD and on disk count too."""
        situation = self.situation(self.trusted_commit, head)
        # An organisation rules a default branch that has no policy, whatever HEAD brings.
        ruled = situation.organisation and self.trusted_commit
        own = valid(situation.base.policy or (None if ruled else head.policy))
        return trust_of(situation, own, self.at(self.head).bundles if self.git else [])

    def trusts_for_signing(self) -> list[Trust]:
        """By the policy that will judge a new attestation, then by the work tree's own."""
        own, trust = valid(self.work.policy), self.trust(self.work)
        if trust is None:
            raise WfgovError("this repository has no policy", "Run: wfgov init")
        local = own and trust_of(self.situation(self.trusted_commit, self.work), own)
        return [trust, local] if local else [trust]

    @cached_property
    def pins(self) -> tuple[str, ...]:
        """Of every policy that may judge the work tree, so that one approval satisfies them all."""
        snapshots = [self.at(self.trusted_commit), self.at(self.head)] if self.git else []
        own = [x.policy for x in (*snapshots, self.work) if isinstance(x.policy, Policy)]
        return pins_of([*own, *policies_of(None, self.organisation(self.work))])

    def relative(self, path: Path) -> str | None:
        """A file's path in the repository. A link at its end is not followed."""
        for full in (Path(os.path.abspath(path)), path.parent.resolve() / path.name):
            if full.is_relative_to(self.root):
                return full.relative_to(self.root).as_posix()
        return None

    def _tracked(self, given: Path, *trees: Tree) -> str | None:
        """A path's place in the repository, if a commit has a say in what is found there.

        Links are followed one at a time, so that none which a change made is followed at all.
        """
        tracked: StoredTree | None = None
        at, rest, links = Path(), list((self.cwd / given).parts), 0
        while rest and links <= _MAX_LINKS:
            step = rest.pop(0)
            at = at.parent if step == ".." else at / step
            if at.is_dir() and not at.is_symlink() and at.samefile(self.root):
                at = self.root
            if at.is_relative_to(self.root):
                tracked = tracked or self._everything_tracked(trees)
                inside = at.relative_to(self.root).as_posix()
                kind = "folder" if at == self.root else tracked.kind(inside.casefold())
                if kind == "file" or (kind and not rest):
                    return posixpath.normpath(posixpath.join(inside, *rest))
            if at.is_symlink():
                at, rest, links = at.parent, [*at.readlink().parts, *rest], links + 1
        if tracked and at.is_relative_to(self.root) and not at.is_dir():
            # A policy takes in its trust root, and in .wfgov the revocations too.
            beside = at.parent if at.parent.name == ".wfgov" else at.with_name("trusted_root.json")
            if tracked.kind(beside.relative_to(self.root).as_posix().casefold()):
                return at.relative_to(self.root).as_posix()
        return None

    def _everything_tracked(self, trees: Iterable[Tree]) -> StoredTree:
        """Only names: links and submodules count as files, and case is folded as some disks do."""
        git = self.require_git("--policy")
        paths = git.output("ls-files", "-z").split("\0")[:-1]
        paths += (path for tree in trees if isinstance(tree, StoredTree) for path in tree.paths)
        return StoredTree(git, {path.casefold(): "100644" for path in paths})

    def organisation(self, base: Snapshot, head: Snapshot | None = None) -> Organisation | None:
        given = self._organisation_path
        if given is None:
            return None
        if self.git and not isinstance(base.tree, StoredTree):
            base = self.at(self.trusted_commit or self.head)
        head = head or base
        inside = self._tracked(given, base.tree, head.tree) if self.git else None
        if self.git and inside is None and given.is_dir():
            # An untracked folder may still hold a link to tracked files.
            inside = self._tracked(_policy_file(given), base.tree, head.tree)
        # The change could have written a tracked path, so the base's copy counts.
        tree, path, folder = _on_disk(given) if inside is None else _in_base(base.tree, inside)
        in_clone = path.startswith(".wfgov/")
        policy = valid(
            _located(
                read_policy(
                    tree, path, posixpath.join(posixpath.dirname(path), "trusted_root.json")
                ),
                given,
            )
        )
        if policy is None:
            raise WfgovError(
                f"there is no organisation's policy at {given}"
                + ("" if inside is None else " in the base, from which a tracked path is read"),
                "Check --policy and WFGOV_POLICY.",
            )
        clone = None
        if in_clone and inside is None and (folder / ".git").exists():
            # A hook's variables name the other repository.
            local = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR")
            clone = Git(folder, {k: v for k, v in os.environ.items() if k not in local})
        history = GitHistory(clone, clone.commit("HEAD") if clone else None)
        snapshot = Snapshot(tree)
        if in_clone and (bad := [x for x in snapshot.all_bundles if isinstance(x, BadBundle)]):
            raise WfgovError(
                f"{folder / bad[0].path} cannot be read, and may be a revocation",
                "Restore or remove it.",
            )
        return Organisation(policy, Record(snapshot.bundles if in_clone else [], history))


def _policy_file(given: Path) -> Path:
    file = given / POLICY_PATH if (given / POLICY_PATH).exists() else given
    return file / "policy.toml" if file.is_dir() else file


def _on_disk(given: Path) -> tuple[Tree, str, Path]:
    """A tree, the policy's path in it, and the folder that the tree stands for."""
    file = Path(os.path.realpath(_policy_file(given)))
    in_clone = file.parent.name == ".wfgov"
    folder = file.parent.parent if in_clone else file.parent
    tree = DiskTree(folder, [".wfgov"] if in_clone else [])
    return tree, file.relative_to(folder).as_posix(), folder


def _in_base(base: Tree, inside: str) -> tuple[Tree, str, Path]:
    assert isinstance(base, StoredTree)
    for name in (POLICY_PATH, "policy.toml", ""):
        real = base.resolve(posixpath.normpath(posixpath.join(inside, name)))
        if real is None:
            raise WfgovError(
                f"in the base, {inside} is a link that leaves the repository", _OUTSIDE
            )
        if obstacle := base.obstacle(real):
            raise WfgovError(
                f"{obstacle.path} is a submodule, which a change can point anywhere", _OUTSIDE
            )
        if base.kind(real) == "file":
            break
    file = Path(real or inside)
    folder = file.parent.parent if file.parent.name == ".wfgov" else file.parent
    prefix = "".join(f"{part}/" for part in folder.parts)
    entries = {x.removeprefix(prefix): y for x, y in base.entries.items() if x.startswith(prefix)}
    return StoredTree(base.git, entries), file.relative_to(folder).as_posix(), folder


def _located(policy: Policy | PolicyError | None, given: Path) -> Policy | PolicyError | None:
    return policy._replace(path=str(given)) if isinstance(policy, PolicyError) else policy
