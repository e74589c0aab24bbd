import gc

import pytest

from tests.support import processes
from tests.support.differences import editor
from tests.support.scenario import ROOT, Repo


def pytest_collection_modifyitems(items):
    """Tracing would double the time of the slow tests, so coverage is reached without them."""
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.no_cover)


def pytest_collection_finish():
    """Collects garbage as seldom as the command line does, since an analysis makes many objects."""
    gc.freeze()
    gc.set_threshold(200_000, 20)


def pytest_sessionfinish():
    processes.stop()


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def measure_commands(request, monkeypatch):
    """With --cov, what a test's commands run counts as what it runs itself does."""
    if request.config.getoption("--cov") and not request.node.get_closest_marker("no_cover"):
        settings = {
            "COVERAGE_PROCESS_START": str(ROOT / "pyproject.toml"),
            "COVERAGE_FILE": str(ROOT / ".coverage"),
        }
        monkeypatch.setattr(processes, "measuring", settings)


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
