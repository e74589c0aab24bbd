"""Files that look like workflows, and lie where no host looks."""

from collections.abc import Iterable

from wfgov.hosts.known import HOSTS
from wfgov.support.grouping import grouped
from wfgov.tree import Tree
from wfgov.workflows.registry import host_of_file

_MOST_OPENED = 300


def lookalikes(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Those of some files that would load as workflows. Of many, the likeliest are opened."""
    claimed = [x for x in paths if host_of_file(x) and "/node_modules/" not in f"/{x}"]
    claimed.sort(key=lambda x: ("flow" not in x.lower(), x.endswith(".json"), x.count("/"), x))
    files = [x for x in claimed[:_MOST_OPENED] if tree.kind(x) == "file"]
    return sorted(
        path
        for host, own in grouped(files, host_of_file).items()
        for path, fault in zip(own, tree.summaries(HOSTS[host or ""].fault_in, own), strict=True)
        if fault is None
    )
