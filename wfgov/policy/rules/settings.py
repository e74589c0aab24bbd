"""Settings of a policy that apply to nothing, which a misspelling would leave unseen."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from wfgov.policy.findings import Finding
from wfgov.policy.model import POLICY_PATH, Policy
from wfgov.policy.snapshot import Snapshot
from wfgov.support.patterns import matching


def unused(policy: Policy, head: Snapshot) -> Iterator[Finding]:
    for pin in policy.written_pins:
        if not matching(head.tree.paths, (pin,)):
            yield Finding("unused-setting", f"the pin {pin} matches no file", POLICY_PATH)
    names = {x.name for x in head.candidates if head.owns(x) and not x.is_stray}
    for pattern in policy.limits.workflow:
        if not any(fnmatchcase(name, pattern) for name in names):
            message = f"the limits for {pattern} match no workflow"
            yield Finding("unused-setting", message, POLICY_PATH)
