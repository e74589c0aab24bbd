"""One tree's workflows, with the policy and the attestations that govern them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from wfgov.attest.bundles import BadBundle, Bundle, read_bundles
from wfgov.model.digests import File, content_digest
from wfgov.policy.findings import Finding
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError
from wfgov.support.cache import remembered
from wfgov.tree import Tree, UnreadableError
from wfgov.workflows.inventory import Inventory
from wfgov.workflows.revision import Revision


def read_policy(
    tree: Tree, path: str = POLICY_PATH, root_path: str = TRUSTED_ROOT_PATH
) -> Policy | PolicyError | None:
    """A tree's policy, of which its trust root is a part. None if there is none."""
    contents: dict[str, bytes] = {}
    for file in (path, root_path):
        if obstacle := tree.obstacle(file):
            return PolicyError(
                f"{obstacle.path} is a {obstacle.kind}; it must be a plain file", 1, file
            )
        try:
            if tree.kind(file):
                contents[file] = tree.read(file)
        except UnreadableError as error:
            return PolicyError(f"it {error}", 1, file)
    if path not in contents:
        return None
    files = tuple(File(file, content_digest(content)) for file, content in contents.items())

    def parse() -> Policy | PolicyError:
        # It loads pydantic, which only a miss of the cache needs.
        from wfgov.policy.parse import parse_policy

        return parse_policy(contents[path], contents.get(root_path), files)

    return remembered("policy", repr(files).encode(), parse)


class Snapshot(Inventory):
    @cached_property
    def policy(self) -> Policy | PolicyError | None:
        policy = read_policy(self.tree)
        if isinstance(policy, Policy) and policy.project is None:
            return PolicyError('project: it is required, such as project = "acme/payments"')
        return policy

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return read_bundles(self.tree)

    @cached_property
    def bundles(self) -> list[Bundle]:
        return [bundle for bundle in self.all_bundles if isinstance(bundle, Bundle)]

    def advice(
        self, revision: Revision, find: Callable[[], tuple[Finding, ...]]
    ) -> tuple[Finding, ...]:
        """What the rules on a revision find. `find` runs them, which a subclass may be spared."""
        return find()
