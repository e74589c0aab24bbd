"""The contracts on imports, where they list modules by name."""

import tomllib

from tests.support.scenario import ROOT
from wfgov.cli.root import cli


def test_every_command_is_held_apart_from_the_others():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    (contract,) = (x for x in settings["contracts"] if x["type"] == "independence")
    assert set(contract["modules"]) == {f"wfgov.cli.{x}" for x in cli.list_commands(None)}
