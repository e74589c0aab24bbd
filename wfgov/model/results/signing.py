"""What was signed: `wfgov sign`, `revoke`, `init` and `policy sign`."""

from dataclasses import dataclass

from wfgov.model.results import Record


@dataclass(frozen=True, kw_only=True)
class Stored(Record):
    signer: str | None = None
    """None also for a Sigstore identity that has signed nothing."""
    attestations: tuple[str, ...] = ()
    """The paths of the new files."""
