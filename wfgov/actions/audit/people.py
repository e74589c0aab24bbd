"""What a commit claims of who, or which model, wrote it. None of it is signed."""

from __future__ import annotations

import re
from unicodedata import normalize

from wfgov.actions.audit.walk import Node
from wfgov.hosts.known import HOSTS
from wfgov.policy.trust import Trust

_NAMING = ("authoring-model", "assisted-by", "generated-by", "ai-model")
_TRAILER = re.compile(r"^([\w-]+): *([^<\n]*)(?:<([^>\n]*)>)?", re.MULTILINE)
_MACHINE = re.compile(r"(?:no-?reply|\w*agent)@", re.I)


def claimed_model(node: Node) -> str | None:
    """A co-author is taken for a model by a machine's address, or a host's name and a number."""
    named, helpers = [], []
    for key, value, address in _TRAILER.findall(node.trailers):
        versioned = value.lower().partition(" ")[0] in HOSTS and re.search(r"\d", value)
        if key.lower() in _NAMING:
            named.append(value.strip())
        elif key.lower() == "co-authored-by" and (versioned or _MACHINE.match(address)):
            helpers.append(value.strip())
    return ", ".join(dict.fromkeys(filter(None, named or helpers))) or None


def signers_behind(node: Node, trust: Trust) -> set[str]:
    """The signers whose name or account is the author's name, address or mailbox."""
    mailbox = re.sub(r"^\d+\+", "", node.email.partition("@")[0])
    claimed = node.author, node.email, mailbox
    names = {normalize(form, x.casefold()) for x in claimed for form in ("NFC", "NFD")}
    by_name = {x.signer for x in trust.credentials if x.signer.casefold() in names}
    return by_name.union(*map(trust.named, names))
