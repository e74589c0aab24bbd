"""What changed from one revision of a workflow to the next."""

from typing import NamedTuple

from wfgov.model.permissions import Permissions, Spot
from wfgov.model.permissions.change import Change, ChangeKind, Verdict, verdict
from wfgov.workflows.inventory import Key
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class Difference(NamedTuple):
    host: str
    name: str
    old: Revision | None
    new: Revision | None
    changes: list[Change]

    @property
    def verdict(self) -> Verdict:
        return verdict(self.changes)

    @property
    def path(self) -> str:
        revision = self.new or self.old
        return revision.path if revision else self.name


def difference(
    key: tuple[str, str], old: Revision | None, new: Revision | None, broken: str | None = None
) -> Difference:
    """What changed between two revisions of a workflow, either of which may be absent.

    `broken` says why there is no new revision although there is a file.
    """
    if old and new and _are_same(old, new):
        return Difference(*key, old, new, [])
    # Most commits edit no workflow, and the diff takes 3 ms to load.
    from wfgov.model.permissions.diff import compare

    if old and new:
        changes = compare(old.decided.value, new.decided.value)
    else:
        changes = compare(*(x.permissions if x else Permissions() for x in (old, new)))
    if broken:
        changes.insert(0, Change("unchanged", "unloadable", f"the file {broken}", None))
    elif old is None or new is None:
        what = "added" if new else "removed"
        kind: ChangeKind = "workflow-added" if new else "workflow-removed"
        changes.insert(0, Change("unchanged", kind, f"the workflow is {what}", None))
    else:
        if not new.permissions.complete:
            message = "the workflow changed, and its steps cannot be told apart"
            changes.append(Change("expanded", "exactness-lost", message, Spot(1)))
        if old.files[0].sha256 != new.files[0].sha256 and not changes:
            message = "the script changed, with the same steps and instructions"
            changes.append(Change("unchanged", "source", message, None))
        before, after = dict(old.files[1:]), dict(new.files[1:])
        for path in sorted(before | after):
            if before.get(path) != after.get(path):
                what = (
                    "is added"
                    if path not in before
                    else "changed"
                    if path in after
                    else "no longer applies"
                )
                changes.append(Change("unchanged", "file", f"{path} {what}", None))
    return Difference(*key, old, new, changes)


def _are_same(old: Revision, new: Revision) -> bool:
    has_one_memo = old.shown is not None and old.shown is new.shown
    return old.digest == new.digest and (
        old is new or has_one_memo or old.permissions == new.permissions
    )


def differences(
    before: dict[Key, Revision],
    after: dict[Key, Revision],
    faulty: list[Candidate],
) -> list[Difference]:
    broken = {
        (x.host, x.name, x.place): x.fault.reason for x in faulty if x.fault and not x.is_stray
    }
    return [
        difference(
            key[:2], before.get(key), after.get(key), None if key in after else broken.get(key)
        )
        for key in sorted(before | after | broken)
    ]
