"""Whether what was signed still describes a revision: its files, and what it may do."""

from collections.abc import Callable, Iterable

from wfgov.model.digests import File
from wfgov.model.permissions import Grant, Permissions

DigestOf = Callable[[str], str | None]
"""The digest of the file at a path, in the tree that is being judged."""


def covers(subjects: tuple[File, ...], files: Iterable[File], digest_of: DigestOf) -> bool:
    """Whether every file that matters is a subject, and no subject has changed."""
    required = set(files)
    return required <= set(subjects) and all(
        digest_of(subject.path) == subject.sha256 for subject in subjects if subject not in required
    )


def is_within(now: Permissions, shown: Permissions) -> bool:
    """Whether each step's capabilities and isolation are within what a signer was shown."""

    def keys(grant: Grant) -> list[object]:
        """The keys by which a grant is matched, the closest first.

        Lines move in a file that also records progress.
        """
        line, label = grant.spot.line, grant.label
        return [*([(line, label), label] if label else []), line, None]

    alike: dict[object, set[tuple[frozenset[str], bool]]] = {None: set()}
    for grant in shown.grants:
        for key in keys(grant):
            alike.setdefault(key, set()).add((grant.capabilities, grant.isolated))
    return all(
        any(
            grant.capabilities <= capabilities and (grant.isolated or not isolated)
            for capabilities, isolated in next(alike[x] for x in keys(grant) if x in alike)
        )
        for grant in now.grants
    )
