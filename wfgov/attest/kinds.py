"""Every kind of statement. Defining a receipt takes time, so the hook does without this."""

from wfgov.attest.receipts import Receipt
from wfgov.attest.statements import Approval, Evaluation, PolicyChange, Revocation, kind_name

KINDS: dict[type, str] = {
    x: kind_name(x) for x in (Approval, Revocation, PolicyChange, Receipt, Evaluation)
}
