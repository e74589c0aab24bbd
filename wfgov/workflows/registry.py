"""Decides which file wins each name, from the scopes that the hosts declare."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from wfgov.hosts.base import Fault, Host, View
from wfgov.hosts.known import HOSTS
from wfgov.model.choices import ScopeName, Status
from wfgov.support.grouping import grouped
from wfgov.support.patterns import matching
from wfgov.tree import Tree, UnreadableError

_INCLUDED = Fault(None, "is included by the policy, and runs only by its path")


class Candidate(NamedTuple):
    host: str
    name: str
    scope: ScopeName
    status: Status
    reason: str
    tree: Tree | None
    file: str | None
    """Its path in the tree; None for a workflow inside the host."""
    fault: Fault | None = None
    """What `check` holds against it."""
    in_doubt: bool = False
    place: str = ""
    may_run: bool = False
    local: bool = False

    @property
    def is_stray(self) -> bool:
        """Whether it is only near the host's workflows, and not meant to run as one."""
        skipped = self.fault is not None and self.fault.rule in (None, "misplaced-workflow")
        return skipped and not self.may_run

    @property
    def has_no_name(self) -> bool:
        """Whether it lies where no host looks for names, so that wfgov named it by its path."""
        return self.place == self.path

    @property
    def path(self) -> str | None:
        return self.tree.prefix + self.file if self.tree and self.file else None


def resolve(view: View, include: tuple[str, ...] = ()) -> list[Candidate]:
    """Every candidate file, in the order in which each host considers them.

    The files that match a pattern of `include` come last.
    """
    found = [candidate for host in HOSTS.values() for candidate in _resolve(host, view)]
    if not include:
        return found
    listed = {x.path for x in found if x.tree is view.tree and not x.is_stray}
    paths = [x for x in matching(view.tree.paths, include) if x not in listed]
    more = {x.path: x for x in _included(view.tree, paths)}
    return [*(x for x in found if x.path not in more), *more.values()]


def host_of_file(path: str) -> str | None:
    return next((name for name, host in HOSTS.items() if host.claims(path)), None)


def _included(tree: Tree, paths: list[str]) -> Iterator[Candidate]:
    """The workflows among some files. No host finds one by its name."""
    for host, files in grouped(paths, host_of_file).items():
        if host is None:
            continue
        for path, read in zip(files, tree.summaries(HOSTS[host].fault_in, files), strict=True):
            if tree.kind(path) is None:
                continue
            if isinstance(read, UnreadableError):
                read = Fault("unloadable-workflow", str(read), may_load=True)
            fault, name = read or _INCLUDED, PurePosixPath(path).stem
            status = _status(fault, may_run=read is None)
            found = Candidate(host, name, "project", status, fault.reason, tree, path, fault)
            yield found._replace(place=path, may_run=read is None)


def _resolve(host: Host, view: View) -> Iterator[Candidate]:
    winners: dict[tuple[str, str | None], Candidate] = {}
    for scope in host.scopes(view):
        for name, path, fault, doubt, place, may_run in scope.found:
            reason = doubt or f"is what {host.title} runs under this name"
            found = Candidate(
                host.name,
                name,
                scope.name,
                "active",
                reason,
                scope.tree,
                path,
                place=place,
                may_run=may_run,
                local=scope.local,
            )
            if fault:
                yield found._replace(
                    status=_status(fault, may_run), reason=fault.reason, fault=fault
                )
            elif scope.untrusted:
                yield found._replace(status="untrusted", reason=scope.untrusted)
            elif winner := winners.get((name, None)) or winners.get((name, place)):
                fault = _clash(found, winner)
                yield found._replace(status="shadowed", reason=fault.reason, fault=fault)
            else:
                winners[name, place if path else None] = found
                yield found._replace(in_doubt=True) if doubt else found


def _status(fault: Fault, may_run: bool) -> Status:
    """Of a file that wins no name."""
    return "may-run" if may_run and fault.rule is None else "rejected"


def _clash(loser: Candidate, winner: Candidate) -> Fault:
    if winner.scope == loser.scope:
        return Fault("duplicate-name", f"has the same name as {winner.path}")
    where = winner.path or "the host's own workflow of that name"
    if loser.may_run and winner.path is None:
        return Fault(
            "shadowed-workflow", "is named like the host's own workflow, and either may run"
        )
    return Fault("shadowed-workflow", f"never runs: {where} ({winner.scope}) wins")
