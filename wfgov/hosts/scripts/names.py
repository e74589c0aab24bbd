"""What listing a script takes, which most edits leave as it is."""

from wfgov.hosts.base import Fault
from wfgov.hosts.scripts.facts import Facts, Meta


def name_only(facts: Facts | Fault) -> Meta | Fault:
    meta = facts if isinstance(facts, Fault) else facts.meta
    return meta if isinstance(meta, Fault) else Meta(meta.name, "")
