"""A repository in memory, with real keys and signatures, for tables of trust cases.

A case is a list of steps. Each function below gives one step, which edits a `Project`.
"""

import json
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import count

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.scenario import POLICY, script
from wfgov.actions.approval import approval_of
from wfgov.attest.bundles import FOLDER
from wfgov.attest.keys import public_key
from wfgov.attest.signing import SigningKey
from wfgov.attest.statements import PolicyChange, Revocation, encode
from wfgov.model.digests import File
from wfgov.policy.check import check
from wfgov.policy.model import NO_POLICY, Policy
from wfgov.policy.situation import Organisation, Situation, pins_of, trust_of
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Record
from wfgov.policy.verify import state_of
from wfgov.tree import UnreadableError
from wfgov.tree.stored import ListedTree

TODAY = date(2030, 1, 1)
_serials = count()


class MemoryTree(ListedTree):
    def __init__(self, files):
        super().__init__()
        self.files = files

    @property
    def paths(self):
        return self.files

    def kind(self, path):
        return "file" if path in self.files else "folder" if self._has_folder(path) else None

    def read(self, path):
        if path not in self.files:
            raise UnreadableError("is absent")
        return self.files[path]

    def link_target(self, path):
        raise AssertionError(path)

    def is_executable(self, path):
        return False


def snapshot(files):
    return Snapshot(MemoryTree(dict(files)))


class Project:
    """The commits of a base, and the files of a change to it. It is the base's `History` too."""

    def __init__(self, *steps):
        self.commits, self.files = [{}], {}
        self.governance, self.is_shallow = None, False
        self.do(*steps)

    def do(self, *steps):
        for step in steps:
            step(self)
        return self

    def former_credentials(self):
        if self.is_shallow:
            return None
        policies = (snapshot(files).policy for files in self.commits)
        return [x for each in policies if isinstance(each, Policy) for x in each.credentials]

    def is_waiting(self, attestation, files):
        arrival = next(at for at, held in enumerate(self.commits) if attestation in held)
        since = self.commits[arrival - 1 :]
        return not self.is_shallow and all(len({x.get(path) for x in since}) == 1 for path in files)

    def setups_since(self, attestation):
        arrival = next(at for at, held in enumerate(self.commits) if attestation in held)
        return None if self.is_shallow else [snapshot(x).setup for x in self.commits[arrival - 1 :]]

    def situation(self, **more):
        organisation = None
        if self.governance:
            held = snapshot(self.governance.files)
            organisation = Organisation(held.policy, Record(held.bundles, self.governance))
        sides = snapshot(self.commits[-1]), snapshot(self.files)
        return Situation(*sides, self, TODAY, organisation, **more)

    def findings(self, **more):
        """What `check` finds in the change."""
        return check(self.situation(**more)).findings

    def clearance(self, name="review"):
        """What `verify` says of a workflow in the change."""
        situation = self.situation()
        trust = trust_of(situation, situation.base.policy)
        return state_of(self.revision(name), trust, situation.head.digest_of)

    def revision(self, name):
        head = snapshot(self.files)
        pins = pins_of([head.policy]) if isinstance(head.policy, Policy) else ()
        return next(x for x in head.revisions(pins)[0].values() if x.name == name)

    def attest(self, kind, who, subjects, predicate, edit=None):
        """Its file is called KIND-WHO-N. `edit` may alter the statement before it is signed."""
        serial = next(_serials)
        predicate = replace(predicate, signed_at=f"2029-01-01T00:00:00.{serial:06}Z")
        statement = json.loads(encode(subjects, predicate))
        if edit:
            edit(statement)
        content = key(who).bundle(json.dumps(statement).encode())
        self.files[f"{FOLDER}/{kind}-{who}-{serial}.json"] = content

    def attestations(self, start):
        found = [path for path in self.files if path.startswith(f"{FOLDER}/{start}")]
        assert found, start
        return found


@cache
def key(name):
    private = Ed25519PrivateKey.generate()
    return SigningKey(public_key(private.public_key()), name, private.sign)


def signer(name, *keys, admin=False, retired=()):
    """A signer's table in a policy. Keys go by names, and a person's own is the default."""
    current = [key(x).public.openssh for x in keys or [name] if x not in retired]
    former = [key(x).public.openssh for x in retired]
    table = f"keys = {current}\nretired_keys = {former}\nadmin = {json.dumps(admin)}"
    return f"\n[signers.{name}]\n{table}\n"


ANA, BO = signer("ana", admin=True), signer("bo")


def merge(project):
    """The change so far becomes the base."""
    project.commits.append(dict(project.files))


def shallow(project):
    project.is_shallow = True


def write(path, content):
    data = content if isinstance(content, bytes) else content.encode()
    return lambda project: project.files.update({path: data})


def append(path, text):
    return lambda project: project.do(write(path, project.files[path] + text.encode()))


def remove(start):
    """Every file whose path starts so."""

    def step(project):
        kept = {path: x for path, x in project.files.items() if not path.startswith(start)}
        assert kept != project.files, start
        project.files = kept

    return step


def workflow(body, name="review"):
    return write(f".grok/workflows/{name}.rhai", script(body, name))


def policy(more="", top="", signers=ANA + BO, name="acme/app"):
    return write(POLICY, f'version = 1\nproject = "{name}"\n{top}\n{signers}\n{more}\n')


def organisation(top="", more="", steps=()):
    """Olu is its admin."""
    rules = policy(more, top, signer("olu", admin=True), "acme/governance")
    return lambda project: setattr(project, "governance", Project(rules, *steps, merge))


def sign(who="ana", name="review", edit=None, **fields):
    """An approval of the workflow as it is now. Any key may make one, with any fields."""

    def step(project):
        subjects, approval = approval_of("acme/app", project.revision(name))
        project.attest("approval", who, subjects, replace(approval, **fields), edit)

    return step


def sign_policy(who="ana", previous=None, **fields):
    """An approval of the step from the base's policy, or from the one that `previous` writes."""

    def step(project):
        old = snapshot(Project(previous).files if previous else project.commits[-1]).policy
        new = snapshot(project.files).policy
        change = PolicyChange("acme/app", old.digest if old else NO_POLICY, new.digest, "")
        project.attest("policy", who, new.files, replace(change, **fields))

    return step


def _revocation(project, who, subjects, /, **fields):
    blank = Revocation("acme/app", "revision", "It leaks", "")
    project.attest("revocation", who, subjects, replace(blank, **fields))


def revoke(who="ana", name="review", **fields):
    """A revocation of the workflow as it is now, or with `target="name"` of every revision."""

    def step(project):
        found = project.revision(name)
        about = {"host": found.host, "name": name, "revision": found.digest}
        _revocation(project, who, found.files, **about | fields)

    return step


def revoke_key(whose, who="ana"):
    about = {"target": "key", "key": key(whose).public.id}
    return lambda project: _revocation(project, who, [File("key", "0" * 64)], **about)


def alter(start, change):
    """Rewrites the attestations whose names start so, from their bytes."""

    def step(project):
        for path in project.attestations(start):
            project.files[path] = change(project.files[path])

    return step


def copy(start):
    """Adds those attestations again, under other names and in another layout."""

    def step(project):
        for path in project.attestations(start):
            project.files[f"{FOLDER}/copy-{next(_serials)}.json"] = project.files[path] + b"\n"

    return step
