"""The names of the kinds of statement. Defining the kinds is slow, and a hook often reads none."""

APPROVAL, REVOCATION = "approval", "revocation"


def kind_name(kind: type) -> str:
    return "policy" if kind.__name__ == "PolicyChange" else kind.__name__.lower()


def predicate_type(kind: type | str) -> str:
    return f"urn:wfgov:{kind if isinstance(kind, str) else kind_name(kind)}:v1"
