"""One story, on the example project of every host."""

import pytest

from tests.support.examples import WIDENINGS, approve_example
from wfgov.hosts.known import HOSTS


@pytest.mark.parametrize("host", HOSTS)
def test_approve_widen_fail_sign_pass_revoke_fail(repo, host):
    name, path, narrow, wide = WIDENINGS[host]
    approve_example(repo, host, name)
    assert repo.errors() == []

    repo.branch()
    repo.write(path, repo.read(path).replace(narrow, wide))
    repo.commit()
    assert repo.errors("--base", "main") == ["permission-expansion"]
    assert repo.wfgov("verify", name).code == 1

    repo.sign("bo", name)
    repo.commit()
    assert repo.errors("--base", "main") == []
    repo.ok("verify", name)

    repo.revoke(name)
    repo.commit()
    assert repo.errors("--base", "main") == ["revoked-revision"]
    assert repo.wfgov("verify", name, "--format", "json").rules() == ["revoked-revision"]
