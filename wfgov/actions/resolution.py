"""Which file this machine's hosts would run under each name."""

from wfgov.model.results.resolution import Candidate, Resolution
from wfgov.project.workspace import Workspace


def resolution(workspace: Workspace) -> Resolution:
    """Every candidate by host and name, and then in the order in which its host considers it."""
    candidates = (
        Candidate(
            host=x.host,
            name=x.name,
            scope=x.scope,
            path=x.path,
            status=x.status,
            reason=x.reason,
            line=x.fault.spot.line if x.fault else None,
            in_doubt=x.in_doubt,
        )
        for x in workspace.here.candidates
    )
    return Resolution(workflows=tuple(sorted(candidates, key=lambda x: (x.host, x.name))))
