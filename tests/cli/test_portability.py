"""What differs on other systems, as far as Linux can stand in for them."""

import sys

from tests.support.scenario import step


def test_a_file_that_the_disk_spells_in_other_letters_than_git(governed):
    """On macOS and Windows git keeps its old spelling, and both open the file."""
    governed.workflow(step("all"))
    wrapper = (
        "import os; from wfgov.__main__ import main; listdir = os.listdir\n"
        "os.listdir = lambda x: [y.replace('review.rhai', 'Review.rhai') for y in listdir(x)]\n"
        "main()"
    )
    result = governed.run(sys.executable, "-c", wrapper, "check", "--format", "json")
    assert result.rules() == ["permission-expansion"]


def test_a_clone_in_a_folder_with_an_odd_name(governed):
    clone = governed.clone('a\nb "c" \\é')
    assert "1 workflow and 1 revision" in clone.ok("audit").out
