import ast
import re
import shutil
import zipfile

import pytest

from tests.support.pages import blocks
from tests.support.scenario import ROOT, peer, step
from wfgov.actions.explain import explanation
from wfgov.hosts.known import HOSTS
from wfgov.policy.catalogue import RULES

OF_THE_CHECKOUT = "docs", "policies", "recipes", "scripts", "benchmarks", "fixtures"


@pytest.fixture
def installed(repo, tmp_path):
    """The wheel, built from the source archive as pip would, ahead of the checkout."""
    build = peer("hatchling"), "build", "--directory", tmp_path, "--target"
    built = repo.at(ROOT).run(*build, "sdist")
    assert built.code == 0, built
    shutil.unpack_archive(next(tmp_path.glob("*.tar.gz")), tmp_path / "source")
    built = repo.at(next((tmp_path / "source").iterdir())).run(*build, "wheel")
    assert built.code == 0, built
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    repo.env["PYTHONPATH"] = str(tmp_path / "site")
    return tmp_path / "site"


def test_a_users_program_passes_mypy(repo, installed):
    assert (installed / "wfgov/py.typed").is_file()
    for number, program in enumerate(blocks("docs/api.md", "python")):
        repo.write(f"right{number}.py", program)
    mistakes = [
        'api.check(".").pased',
        'api.check(".").passed = True',
        'api.check(".", "main")',
        'api.diff(".").workflows[0].verdict == "widened"',
        "api.Workspace",
    ]
    repo.write("wrong.py", "\n".join(["from wfgov import api", *mistakes]))
    result = repo.run(peer("mypy"), "--strict", "--disallow-any-expr", ".")
    found = re.findall(r"^(.*):(\d+): error", result.out, re.M)
    assert sorted({*found}) == [("wrong.py", str(2 + x)) for x in range(len(mistakes))], result


def test_the_wheel_works_outside_the_checkout(repo, tmp_path, installed):
    assert str(tmp_path) in repo.run("python", "-c", "import wfgov; print(wfgov.__file__)").out
    entry = "from importlib.metadata import distribution as d; d('wfgov').entry_points['wfgov']"
    gate = repo.run(
        "python", "-X", "importtime", "-c", f"{entry}.load()()", "gate", "--host", "grok"
    )
    assert (gate.json["decision"], "click" in gate.err) == ("deny", False)
    repo.adopt(top='extends = "read-only"').workflow(step("all"))
    assert "forbidden-capability" in repo.errors()
    assert "limits.forbid" in repo.ok("explain", "forbidden-capability").out
    assert "<summary>review" in repo.ok("audit", "--format", "html").out
    repo.ok("init", "--reviews", "--forge", "gitlab")
    assert "--reviews" in repo.read(".gitlab/wfgov.yml")


def test_nothing_that_is_printed_points_at_a_file_of_the_checkout(installed):
    """Messages, help, templates, the files that `init` writes, and each rule's explanation."""
    package = installed / "wfgov"
    texts = {f"explain {rule}": explanation(rule).markdown for rule in RULES}
    for file in (x for x in package.rglob("*") if x.is_file() and x.name != "rules.md"):
        name = file.relative_to(package).as_posix()
        texts[name] = "\n".join(printable(file)) if file.suffix == ".py" else file.read_text()
    paths = [x for top in OF_THE_CHECKOUT for x in (ROOT / top).iterdir()]
    names = {x.relative_to(ROOT).as_posix() for x in paths} | {"README.md", "CHANGELOG.md"}
    names |= {x.name for x in ROOT.glob("docs/*.md")}
    pointer = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))}|the README)(?![\w-])")
    assert pointer.search("See docs/teams.md.") and pointer.search("[limits](setup.md#limits)")
    assert {name: found for name, x in texts.items() if (found := pointer.findall(x))} == {}


def printable(file):
    """A module's strings and its commands' help, without the names of the files that it loads."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    silent = {x.value for x in nodes if isinstance(x, ast.Expr)}
    if file.parent.name == "cli":
        silent -= {x.body[0].value for x in nodes if is_command(x)}
    calls = (x for x in nodes if isinstance(x, ast.Call))
    silent |= {x.args[0] for x in calls if getattr(x.func, "id", "") == "shipped_text"}
    return [str(x.value) for x in nodes if isinstance(x, ast.Constant) and x not in silent]


def is_command(node):
    return isinstance(node, ast.FunctionDef) and node.decorator_list and ast.get_docstring(node)


def test_the_demo_prints_what_the_readme_shows(folder):
    result = folder.run(ROOT / "scripts/demo")
    finding = blocks("README.md", "")[0]
    assert finding.startswith("error[")
    assert (result.code, finding in result.out) == (0, True), result
    assert "error[setup-expansion]" in result.out and "review-pr  narrowed" in result.out


def test_only_the_hosts_package_knows_a_host():
    for file in (ROOT / "wfgov").rglob("*.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        imported = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
        if "hosts" not in file.relative_to(ROOT).parts:
            own = tuple(f"wfgov.hosts.{host}" for host in HOSTS)
            assert [x for x in imported if x.startswith(own)] == [], file


def test_the_core_names_no_host():
    named = re.compile("|".join(HOSTS), re.I)
    for file in (ROOT / "wfgov").rglob("*.py"):
        if "hosts" not in file.relative_to(ROOT).parts and file.name != "catalogue.py":
            nodes = list(ast.walk(ast.parse(file.read_text())))
            prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = [x.value for x in nodes if isinstance(x, ast.Constant) and x not in prose]
            assert [x for x in texts if named.search(str(x))] == [], file
