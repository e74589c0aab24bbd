"""Reads an organisation's policy from where the change that it judges cannot have written it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from wfgov.attest.bundles import BadBundle
from wfgov.policy.model import POLICY_PATH, Policy, PolicyError, valid
from wfgov.policy.situation import Organisation
from wfgov.policy.snapshot import Snapshot, read_policy
from wfgov.policy.trust import Record
from wfgov.project.history import GitHistory
from wfgov.support.errors import WfgovError
from wfgov.support.shell import word
from wfgov.tree import MAX_LINKS, Tree
from wfgov.tree.disk import DiskTree
from wfgov.tree.git import Git, elsewhere
from wfgov.tree.stored import StoredTree


def read_organisation(given: Path, git: Git | None, base: Tree, head: Tree) -> Organisation:
    inside = _tracked(given, git, base, head) if git else None
    if git and inside is None and given.is_dir():
        # An untracked folder may still hold a link to tracked files.
        inside = _tracked(_policy_file(given), git, base, head)
    # The change could have written a tracked path, so the base's copy counts.
    tree, path, folder = _on_disk(given) if inside is None else _in_base(base, inside)
    in_clone = path.startswith(".wfgov/")
    policy = valid(
        _located(
            read_policy(tree, path, posixpath.join(posixpath.dirname(path), "trusted_root.json")),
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
        clone = Git(folder, elsewhere())
    history = GitHistory(clone, clone.commit("HEAD") if clone else None)
    snapshot = Snapshot(tree)
    if in_clone and (bad := [x for x in snapshot.all_bundles if isinstance(x, BadBundle)]):
        raise WfgovError(
            f"{folder / bad[0].path} cannot be read, and may be a revocation",
            "Restore or remove it.",
        )
    record = Record(snapshot.bundles if in_clone else [], history, policy)
    if git is None or inside is None:
        return Organisation(policy, record)
    # The given path may be a CI's own, and the command is for an admin's clone.
    place = Path(os.path.relpath(git.root / inside)).as_posix()
    return Organisation(policy, record, inside, f"--policy {word(place, 'PATH')}")


def _tracked(given: Path, git: Git, *trees: Tree) -> str | None:
    """A path's place in the repository, if a commit has a say in what is found there.

    Links are followed one at a time, so that none which a change made is followed at all.
    """
    root = git.root.resolve()
    tracked: StoredTree | None = None
    at, rest, links = Path(), list(given.absolute().parts), 0
    while rest and links <= MAX_LINKS:
        step = rest.pop(0)
        at = at.parent if step == ".." else at / step
        if at.is_dir() and not at.is_symlink() and at.samefile(root):
            at = root
        if at.is_relative_to(root):
            tracked = tracked or _everything_tracked(git, trees)
            inside = at.relative_to(root).as_posix()
            kind = "folder" if at == root else tracked.kind(inside.casefold())
            if kind == "file" or (kind and not rest):
                return posixpath.normpath(posixpath.join(inside, *rest))
        if at.is_symlink():
            at, rest, links = at.parent, [*at.readlink().parts, *rest], links + 1
    if tracked and at.is_relative_to(root) and not at.is_dir():
        # A policy takes in its trust root, and in .wfgov the revocations too.
        beside = at.parent if at.parent.name == ".wfgov" else at.with_name("trusted_root.json")
        if tracked.kind(beside.relative_to(root).as_posix().casefold()):
            return at.relative_to(root).as_posix()
    return None


def _everything_tracked(git: Git, trees: Iterable[Tree]) -> StoredTree:
    """A tree of every tracked name. Links and submodules count as files, and case is folded."""
    paths = git.output("ls-files", "-z").split("\0")[:-1]
    paths += (path for tree in trees if isinstance(tree, StoredTree) for path in tree.paths)
    return StoredTree(git, {path.casefold(): "100644" for path in paths})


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
    # Few repositories track one, and the hook need not load this for the others.
    from wfgov.policy.tracked import policy_file

    assert isinstance(base, StoredTree)
    file = Path(policy_file(base, inside))
    folder = file.parent.parent if file.parent.name == ".wfgov" else file.parent
    prefix = "".join(f"{part}/" for part in folder.parts)
    entries = {x.removeprefix(prefix): y for x, y in base.entries.items() if x.startswith(prefix)}
    return StoredTree(base.git, entries), file.relative_to(folder).as_posix(), folder


def _located(policy: Policy | PolicyError | None, given: Path) -> Policy | PolicyError | None:
    return policy._replace(path=str(given)) if isinstance(policy, PolicyError) else policy
