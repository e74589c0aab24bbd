"""Decides which file wins each name, from the scopes that the hosts declare."""

from collections.abc import Iterator
from typing import NamedTuple

from wfgov.hosts.base import Fault, Host, View
from wfgov.hosts.known import HOSTS
from wfgov.model.choices import ScopeName, Status
from wfgov.tree import Tree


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
    def path(self) -> str | None:
        return self.tree.prefix + self.file if self.tree and self.file else None


def resolve(view: View) -> list[Candidate]:
    """Every candidate file, in the order in which each host considers them."""
    return [candidate for host in HOSTS.values() for candidate in _resolve(host, view)]


def _resolve(host: Host, view: View) -> Iterator[Candidate]:
    winners: dict[tuple[str, str | None], Candidate] = {}
    for scope in host.scopes(view):
        for name, path, fault, doubt, place, may_run in scope.found:
            found = Candidate(host.name, name, scope.name, "active", "", scope.tree, path)
            found = found._replace(place=place, may_run=may_run, local=scope.local)
            if fault:
                yield found._replace(status="rejected", reason=fault.reason, fault=fault)
            elif scope.untrusted:
                yield found._replace(status="untrusted", reason=scope.untrusted)
            elif winner := winners.get((name, None)) or winners.get((name, place)):
                fault = _clash(found, winner)
                yield found._replace(status="shadowed", reason=fault.reason, fault=fault)
            else:
                winners[name, place if path else None] = found
                yield found._replace(
                    reason=doubt or f"is what {host.title} runs under this name",
                    in_doubt=bool(doubt),
                )


def _clash(loser: Candidate, winner: Candidate) -> Fault:
    if winner.scope == loser.scope:
        return Fault("duplicate-name", f"has the same name as {winner.path}")
    where = winner.path or "the host's own workflow of that name"
    if loser.may_run and winner.path is None:
        return Fault(
            "shadowed-workflow", "is named like the host's own workflow, and either may run"
        )
    return Fault("shadowed-workflow", f"never runs: {where} ({winner.scope}) wins")
