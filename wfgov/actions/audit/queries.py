"""Narrows results, and finds in them what a scheduled job should fail on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wfgov.actions.audit import Json


class Filter(NamedTuple):
    names: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    """Both are days in UTC, as YYYY-MM-DD, and both are included."""
    digest: str | None = None

    def _overlaps(self, start: str, end: str | None) -> bool:
        return (self.since is None or end is None or end[:10] >= self.since) and (
            self.until is None or start[:10] <= self.until
        )

    def _dated(self, rows: list[Json]) -> list[Json]:
        return [x for x in rows if self._overlaps(x["date"], x["date"])]

    def _keeps(self, revision: Json) -> bool:
        digests = revision["digest"], revision["script_sha256"]
        # An old revision that stood unapproved in these days belongs to them.
        spans = [(x["from"], x["until"]) for x in revision["unapproved_periods"]]
        return any(x.startswith(self.digest or "") for x in digests) and any(
            self._overlaps(*span) for span in [(revision["date"], revision["date"]), *spans]
        )

    def _workflows(self, workflows: list[Json]) -> Iterator[Json]:
        for workflow in workflows:
            names = workflow["name"], f"{workflow['host']}:{workflow['name']}"
            if self.names and not any(fnmatchcase(x, y) for x in names for y in self.names):
                continue
            revisions = list(filter(self._keeps, workflow["revisions"]))
            events = [] if self.digest else self._dated(workflow["events"])
            if revisions or events:
                yield workflow | {"revisions": revisions, "events": events}

    def applied(self, result: Json) -> Json:
        return result | {
            "policy_changes": self._dated(result["policy_changes"]),
            "workflows": list(self._workflows(result["workflows"])),
        }


def _revisions(result: Json) -> Iterator[Json]:
    return (x for workflow in result["workflows"] for x in workflow["revisions"])


def is_unsigned(change: Json) -> bool:
    """A first policy has no admins before it who could sign."""
    return not change["signed"] and change["kind"] != "adopted"


def is_ungoverned(result: Json) -> bool:
    return not result["has_policy"] and any(x["current"] for x in result["workflows"])


CONDITIONS: dict[str, Callable[[Json], bool]] = {
    "unapproved": lambda r: any(x["state"] == "not approved" for x in r["workflows"]),
    "was-unapproved": lambda r: any(x["unapproved_periods"] for x in _revisions(r)),
    "revoked": lambda r: any(x["state"] == "revoked" for x in r["workflows"]),
    "expanded": lambda r: any(x["on_main"] and x["verdict"] == "expanded" for x in _revisions(r)),
    "self-approved": lambda r: any(x["on_main"] and x["self_approved"] for x in _revisions(r)),
    "unsigned-policy": lambda r: any(map(is_unsigned, r["policy_changes"])),
    "no-policy": is_ungoverned,
    "incomplete": lambda r: bool(r["incomplete"]),
}


def failures(results: list[Json], conditions: Iterable[str]) -> dict[str, list[str]]:
    """For each condition that holds anywhere, the repositories in which it does."""
    found = {x: [r["repository"] for r in results if CONDITIONS[x](r)] for x in conditions}
    return {condition: where for condition, where in found.items() if where}
