import ast
import re
import zipfile

from tests.scenario import ROOT, peer, step
from wfgov.hosts import HOSTS


def test_the_wheel_works_outside_the_checkout(repo, tmp_path):
    built = repo.at(ROOT).run(
        peer("hatchling"), "build", "--target", "wheel", "--directory", tmp_path
    )
    assert built.code == 0, built
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    repo.env["PYTHONPATH"] = str(tmp_path / "site")
    assert str(tmp_path) in repo.run("python", "-c", "import wfgov; print(wfgov.__file__)").out
    entry = "from importlib.metadata import distribution as d; d('wfgov').entry_points['wfgov']"
    gate = repo.run(
        "python", "-X", "importtime", "-c", f"{entry}.load()()", "gate", "--host", "grok"
    )
    assert (gate.json["decision"], "click" in gate.err) == ("deny", False)
    repo.adopt(top='extends = "read-only"').workflow(step("all"))
    assert "forbidden-capability" in repo.errors()
    assert "limits.forbid" in repo.ok("explain", "forbidden-capability").out


def test_the_demo_prints_what_the_readme_shows(folder):
    result = folder.run(ROOT / "scripts/demo")
    finding = re.search(r"```\n(error\[.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    assert (result.code, finding in result.out) == (0, True), result


def test_only_the_hosts_package_knows_a_host():
    for file in (ROOT / "wfgov").rglob("*.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        imported = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
        if "hosts" not in file.relative_to(ROOT).parts:
            assert {x for x in imported if x.startswith("wfgov.hosts.")} <= {"wfgov.hosts.base"}, (
                file
            )
        if "lang" in file.relative_to(ROOT).parts:
            assert all(x.startswith("wfgov.lang") for x in imported if x.startswith("wfgov")), file


def test_the_core_names_no_host():
    named = re.compile("|".join(HOSTS), re.I)
    for file in (ROOT / "wfgov").rglob("*.py"):
        if "hosts" not in file.relative_to(ROOT).parts and file.name != "catalogue.py":
            nodes = list(ast.walk(ast.parse(file.read_text())))
            prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = [x.value for x in nodes if isinstance(x, ast.Constant) and x not in prose]
            assert [x for x in texts if named.search(str(x))] == [], file
