"""Decides which file wins each name, from the scopes that the hosts declare."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wfgov.hosts import HOSTS
from wfgov.hosts.base import Fault, Host, ScopeName, View
from wfgov.tree import Tree

Status = Literal["active", "shadowed", "rejected", "untrusted"]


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

    @property
    def is_stray(self) -> bool:
        """Whether it is only near the host's workflows, and not meant to run as one."""
        return self.fault is not None and self.fault.rule in (None, "misplaced-workflow")

    @property
    def path(self) -> str | None:
        return self.tree.prefix + self.file if self.tree and self.file else None


def resolve(view: View) -> list[Candidate]:
    """Every candidate file, in the order in which each host considers them."""
    return [candidate for host in HOSTS.values() for candidate in _resolve(host, view)]


def _resolve(host: Host, view: View) -> Iterator[Candidate]:
    winners: dict[str, Candidate] = {}
    for scope in host.scopes(view):
        for name, path, fault, doubt in scope.found:
            found = Candidate(host.name, name, scope.name, "active", "", scope.tree, path)
            if fault:
                yield found._replace(status="rejected", reason=fault.reason, fault=fault)
            elif scope.untrusted:
                yield found._replace(status="untrusted", reason=scope.untrusted)
            elif winner := winners.get(name):
                fault = _clash(found, winner)
                yield found._replace(status="shadowed", reason=fault.reason, fault=fault)
            else:
                winners[name] = found
                yield found._replace(
                    reason=doubt or f"is what {host.title} runs under this name",
                    in_doubt=bool(doubt),
                )


def _clash(loser: Candidate, winner: Candidate) -> Fault:
    if winner.scope == loser.scope:
        return Fault("duplicate-name", f"has the same name as {winner.path}")
    where = winner.path or "the host's own workflow of that name"
    return Fault("shadowed-workflow", f"never runs: {where} ({winner.scope}) wins")
