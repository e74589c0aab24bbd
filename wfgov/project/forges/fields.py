"""Values of a forge's answers that go on to git, into URLs and into reports."""

from typing import Annotated

from pydantic import StringConstraints

Commit = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Account = Annotated[str, StringConstraints(pattern=r"^\w[\w.\[\]-]*$", to_lower=True)]
