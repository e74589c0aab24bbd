import sys

import pytest

from scripts.fuzz_bytes import Finds
from scripts.fuzz_targets import TARGETS
from tests.support.scenario import ROOT


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_reads_its_seeds(folder, target):
    result = folder.run(sys.executable, ROOT / "scripts/fuzz_bytes.py", target, ".", "--seconds=0")
    assert (result.code, int(result.out.split()[0]) > 0) == (0, True), result


def test_a_run_goes_on_past_a_find_and_keeps_the_smallest(tmp_path):
    finds = Finds(int, tmp_path)
    for content in (b"long", b"1", b"a", b"longer"):
        finds.attempt(content)
    (name,) = finds.sizes
    assert (finds.inputs, (tmp_path / name).read_bytes()) == (4, b"a")
