"""What a revision is made of: `wfgov hash`."""

from dataclasses import dataclass

from wfgov.model.results import Record


@dataclass(frozen=True, kw_only=True)
class File(Record):
    path: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Identity(Record):
    """What names a revision, in every result that is about one."""

    host: str
    name: str
    path: str
    digest: str
    files: tuple[File, ...]
    """The workflow's own file first."""


@dataclass(frozen=True, kw_only=True)
class Digest(Identity):
    title: str
    """The name, with as much more as tells it from the project's other workflows."""


@dataclass(frozen=True, kw_only=True)
class Digests(Record):
    workflows: tuple[Digest, ...]
