"""What a forge says of a pull or merge request, in terms that no forge owns."""

from datetime import datetime
from typing import NamedTuple, Protocol


class Request(NamedTuple):
    number: int
    author: str
    """An account. Accounts are in small letters."""
    head: str
    """The commit that it last had."""
    target: str
    """The branch that it is merged into."""


class Review(NamedTuple):
    """Someone's approval, which no later verdict of theirs has replaced."""

    account: str
    commit: str | None
    """What the forge says was reviewed. None if it cannot show that."""
    given_at: datetime | None
    can_write: bool
    start: str | None = None
    """The commit that the reviewed diff began at, where the forge tells."""
    had_other_target: bool = False
    """Whether the request's target has changed since, and the forge does not tell the old diff."""


class Forge(Protocol):
    """Each method raises a WfgovError, with the next step, if the forge does not answer it."""

    def request(self, number: int) -> Request: ...

    def requests_behind(self, commit: str) -> list[Request]:
        """The merged requests that brought a commit. None did for a direct push."""

    def approvals(self, request: Request) -> list[Review]: ...

    def is_member(self, team: str, account: str) -> bool:
        """`team` is written as `@acme/security`. One that the token cannot see is an error."""
