"""The Python API, called in this process and held against the command line."""

import dataclasses
import json
import os
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.examples import WIDENINGS, approve_example
from tests.support.scenario import FIXTURES, POLICY, script, step
from wfgov import api
from wfgov.hosts.known import HOSTS


@pytest.fixture(autouse=True)
def same_machine(folder, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in folder.env.items():
        monkeypatch.setenv(name, value)


def assert_same(result, output):
    """A result and the JSON output have the same fields, with the same values."""
    if dataclasses.is_dataclass(result):
        assert type(result) is getattr(api, type(result).__name__)
        assert [x.name for x in dataclasses.fields(result)] == list(output)
        for name, value in output.items():
            assert_same(getattr(result, name), value)
    elif isinstance(result, tuple):
        for pair in zip(result, output, strict=True):
            assert_same(*pair)
    else:
        assert not isinstance(result, list | dict), "a result is made of tuples and records"
        assert (type(result), result) == (type(output), output)


def printed(repo, *args, **options):
    return repo.wfgov(*args, "--format", "json", **options).json


def modes(analysis):
    return {x.name: "execute" in x.permissions.capabilities for x in analysis.workflows}


def errors(report):
    return [x.rule for x in report.findings if x.severity == "error"]


@pytest.mark.parametrize("host", HOSTS)
def test_it_answers_as_the_commands_do(repo, host):
    name, path, narrow, wide = WIDENINGS[host]
    approve_example(repo, host, name)
    assert api.analyse(repo.root, name).workflows[0].approval.approved_by == ("ana",)
    assert api.check(repo.root).passed
    assert api.verify(repo.root, name).passed

    repo.write(path, repo.read(path).replace(narrow, wide))
    assert_same(api.resolve(repo.root), printed(repo, "list"))
    assert_same(api.analyse(repo.root), printed(repo, "show"))
    assert_same(comparison := api.diff(repo.root), printed(repo, "diff"))
    assert_same(report := api.check(repo.root), printed(repo, "check"))
    assert_same(verification := api.verify(repo.root, name), printed(repo, "verify", name))
    assert (verification.passed, verification.workflows[0].state) == (False, "not approved")
    assert [x.verdict for x in comparison.workflows] == ["expanded"]
    assert (report.passed, {*errors(report)}) == (False, {"permission-expansion"})


def test_a_file_that_is_no_workflow_is_not_verified(governed):
    helper = ".claude/workflows/helper.js"
    governed.write(helper, "const x = 1")
    assert governed.wfgov("verify", helper).code == 2
    with pytest.raises(api.WfgovError, match="exports no meta"):
        api.verify(governed.root, helper)


def test_each_way_to_name_a_change(governed):
    root = governed.root
    governed.branch()
    governed.workflow(step("execute"))
    assert api.check(root, staged=True).passed
    governed.git("add", "--all")
    assert not api.check(root, staged=True).passed
    governed.commit()
    assert errors(api.check(root)) == ["unapproved-revision"]
    assert errors(api.check(root, base="main")) == ["permission-expansion"]
    governed.git("switch", "--quiet", "main")
    assert errors(api.check(root, base="main", head="change")) == ["permission-expansion"]
    assert api.diff(root, "change", "main").workflows[0].verdict == "narrowed"


def test_the_author_cannot_approve(repo):
    repo.adopt("[approval]\nnot_author = true").workflow(step("execute"))
    repo.sign("bo")
    assert [api.check(repo.root, author=x).passed for x in ("ana", "bo")] == [True, False]


def test_paths_start_at_the_folder(governed, monkeypatch):
    governed.write("sub/old.rhai", script(step()))
    governed.write("sub/new.rhai", script(step("execute")))
    governed.policy('[limits]\nforbid = ["web"]', path="../org.toml")
    monkeypatch.chdir(governed.home)
    folder = "../project/sub"
    assert_same(api.analyse(folder, "new.rhai"), printed(governed, "show", "new.rhai", cwd="sub"))
    assert api.diff(folder, "old.rhai", "new.rhai").workflows[0].verdict == "expanded"
    assert errors(api.check(folder, policy="../../org.toml")) == ["forbidden-capability"]
    monkeypatch.setenv("WFGOV_POLICY", "../../org.toml")
    assert errors(api.check(folder)) == ["forbidden-capability"]


def test_ci_variables_count_only_when_given(governed, monkeypatch):
    governed.branch()
    governed.workflow(step("execute"))
    governed.commit()
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert errors(api.check(governed.root)) == ["unapproved-revision"]
    assert errors(api.check(governed.root, ci=os.environ)) == ["permission-expansion"]


def test_answers_are_fresh(governed):
    root = governed.root
    assert modes(api.analyse(root)) == {"review": False}
    governed.workflow(step("execute"))
    governed.workflow(step(), "second")
    assert modes(api.analyse(root)) == {"review": True, "second": False}
    assert not api.check(root).passed
    governed.sign("ana", "--all")
    governed.commit()
    assert api.check(root).passed
    governed.revoke()
    governed.commit()
    assert errors(api.check(root)) == ["revoked-revision"]
    assert api.analyse(root, "review").workflows[0].approval.revoked


def test_two_repositories_from_several_threads(governed):
    other = governed.clone("other")
    other.workflow(step("execute"))
    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(api.check, [governed.root, other.root] * 4))
    assert [x.passed for x in reports] == [True, False] * 4
    assert sys.getrecursionlimit() == limit


_WATCHER = """
import gc, logging, os, signal, sys, threading
from wfgov import api
def state():
    handlers = [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)]
    return (os.getcwd(), dict(os.environ), sys.getrecursionlimit(), gc.get_threshold(), handlers,
            sys.stdout.encoding, threading.active_count(), os.listdir("/dev/fd"), sys.path[:],
            logging.root.handlers[:], gc.isenabled())
before = state()
for call in api.resolve, api.analyse, api.diff, api.check:
    call(sys.argv[1])
try:
    api.check(sys.argv[1], base="missing")
except api.WfgovError:
    assert state() == before
    assert not any(x.startswith("wfgov.cli") for x in sys.modules)
    print("end")
"""


def test_it_prints_nothing_and_leaves_the_process_as_it_was(governed, tmp_path):
    governed.workflow(step("execute"))
    governed.workflow("let = ;", "broken")
    shutil.copytree(FIXTURES / "examples/claude", governed.root, dirs_exist_ok=True)
    cold = {"XDG_CACHE_HOME": str(tmp_path / "cold")}
    command = sys.executable, "-X", "dev", "-c", _WATCHER, governed.root
    assert governed.run(*command, cwd="..", env=cold).text == "end\n"


def test_importing_the_package_loads_nothing_else(folder):
    code = "import sys; old = {*sys.modules}; import wfgov; print(*{*sys.modules} - old)"
    assert folder.run(sys.executable, "-c", code).out == "wfgov\n"


def test_results_are_frozen_values_and_no_booleans(governed):
    governed.workflow(step("execute"))
    results = [call(governed.root) for call in (api.resolve, api.analyse, api.diff, api.check)]
    for result in [*results, results[1].workflows[0].approval]:
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(result)
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.workflows = ()
        assert {pickle.loads(pickle.dumps(result))} == {result}
        assert json.loads(json.dumps(dataclasses.asdict(result)))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda root: api.resolve(root / "missing"), "is not a folder"),
        (lambda root: api.resolve(root / POLICY), "is not a folder"),
        (lambda root: api.resolve(root / ("x" * 999)), "xxx"),
        (lambda root: api.analyse(root, "review", "reveiw"), "no workflow called reveiw"),
        (lambda root: api.analyse(root, "missing.rhai"), "cannot be read"),
        (lambda root: api.analyse(root, "broken"), "broken.rhai:2"),
        (lambda root: api.diff(root, "a\0b"), "old cannot be"),
        (lambda root: api.diff(root, ".grok/workflows/review.rhai"), "one file"),
        (lambda root: api.check(root, base=""), "base cannot be"),
        (lambda root: api.check(root, base="missing"), "not a commit"),
        (lambda root: api.check(root, policy="missing.toml"), "no organisation's policy"),
        (lambda root: api.check(root, staged=True, base="main"), "against HEAD"),
    ],
)
def test_every_failure_is_one_exception(repo, call, expected):
    repo.workflow(step())
    repo.workflow("let = ;", "broken")
    repo.commit()
    with pytest.raises(api.WfgovError, match=expected) as raised:
        call(repo.root)
    assert raised.value.next_step


def test_what_cannot_be_analysed_is_listed_as_the_command_lists_it(repo):
    repo.workflow("let = ;", "broken")
    repo.write(os.fsdecode(b".claude/workflows/caf\xe9.js"), "let = ;")
    assert_same(analysis := api.analyse(repo.root), printed(repo, "show"))
    assert_same(api.resolve(repo.root), printed(repo, "list"))
    assert_same(api.check(repo.root), printed(repo, "check"))
    assert any("broken.rhai" in x for x in analysis.errors)


@pytest.mark.parametrize(
    ("host", "theirs", "personal"),
    [
        ("grok", ".grok/workflows", ".grok/workflows"),
        ("claude", ".claude/workflows", ".claude/workflows"),
        ("taskflow", ".pi/taskflows", ".pi/agent/taskflows"),
    ],
)
def test_personal_files_are_read_afresh(repo, host, theirs, personal):
    def scopes():
        return [x.scope for x in api.resolve(repo.root).workflows if x.path]

    assert scopes() == []
    shutil.copytree(FIXTURES / "examples" / host / theirs, repo.home / personal)
    assert scopes() == ["personal"]


def test_a_damaged_repository_prints_nothing(governed, capfd):
    blob = governed.git("rev-parse", "HEAD:.grok/workflows/review.rhai")
    (governed.root / f".git/objects/{blob[:2]}/{blob[2:]}").unlink()
    governed.write(f".git/objects/{blob[:2]}/{blob[2:]}", "damaged")
    with pytest.raises(api.WfgovError, match="missing from this clone"):
        api.check(governed.root, staged=True)
    assert capfd.readouterr() == ("", "")
