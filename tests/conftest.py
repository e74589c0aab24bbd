import pytest

from tests.support import processes
from tests.support.differences import editor
from tests.support.scenario import Repo


def pytest_sessionfinish():
    processes.stop()


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder


@pytest.fixture
def folder(tmp_path, cache):
    """A project that is not under git."""
    return Repo(tmp_path.resolve() / "project", tmp_path.resolve() / "home", cache)


@pytest.fixture
def repo(folder):
    folder.git("init", "--quiet", "--initial-branch=main")
    return folder


@pytest.fixture
def governed(repo):
    return repo.adopt()


@pytest.fixture
def edit(folder):
    return editor(folder)
