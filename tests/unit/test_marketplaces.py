"""A marketplace that is read entry by entry means what it does when it is read whole."""

import json
import random

import pytest

from wfgov.formats.lists import ListReader
from wfgov.hosts.claude.places import published
from wfgov.hosts.setup.reading import read_setup
from wfgov.tree.disk import DiskTree

HERE = {"name": "p", "source": "./p"}
THERE = {"name": "r", "source": {"source": "github", "repo": "acme/r", "path": "q"}}
SERVER = {"mcpServers": {"s": {"command": "sh", "args": ["p/a.sh"]}}}


def marketplace(*entries, indent=2, **more):
    return json.dumps({"owner": {"name": "acme"}, "plugins": entries, **more}, indent=indent)


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


@pytest.fixture
def meaning(tmp_path):
    for path in ("p/a.sh", "q/workflows/a.js", ".claude-plugin/marketplace.json"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()

    def read(text):
        (tmp_path / ".claude-plugin/marketplace.json").write_bytes(text.encode())
        tree = DiskTree(tmp_path)
        setup = read_setup(tree)
        # The digest of a file that cannot be read is that of its text.
        return published(tree), setup.unread or setup

    return read


def respelt(text):
    """With its key spelt so, a file is read whole."""
    return text.replace("plugins", "\\u0070lugins")


ODD = {
    "a later list": marketplace(HERE, THERE, later=[HERE]),
    "a later key": marketplace(HERE, THERE, later=1),
    "a number": marketplace(HERE, 1, THERE),
    "an inner list": marketplace(HERE | {"plugins": [THERE, THERE]}),
    "an earlier list": json.dumps({"metadata": {"plugins": [HERE]}, "plugins": []}, indent=0),
    "no indentation": marketplace(HERE | {"more": [THERE, THERE]}, THERE, indent=0),
    "a separator in a name": marketplace(HERE | {"name": "},{"}, indent=None).replace(" ", ""),
    "the key again": marketplace(HERE)[:-1] + ', "plugins": []}',
    "the key again, filled": marketplace(HERE)[:-1] + ', "plugins": [0]}',
    "a broken entry": marketplace(HERE, THERE).replace('"r"', "r"),
    "a comment": marketplace(HERE, THERE).replace('"r",', '"r", // c'),
    "a byte-order mark": "\ufeff" + marketplace(HERE, THERE),
    "CRLF": marketplace(HERE, THERE | SERVER).replace("\n", "\r\n"),
    "deep": marketplace(HERE | {"more": nested(98)}),
    "too deep": marketplace(HERE | {"more": nested(99)}),
    "too many values": marketplace(*[HERE | {"more": [0] * 40_000}] * 3),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_file(meaning, name):
    assert meaning(ODD[name]) == meaning(respelt(ODD[name]))


def test_one_version_after_another(meaning):
    chance, entries = random.Random(0), []
    extras = [{}, SERVER, {"workflows": "x"}, {"strict": False}, {"odd": [1, 2]}, {"name": "p"}]
    for _ in range(100):
        entry = chance.choice([HERE, THERE]) | chance.choice(extras)
        at = chance.randint(0, len(entries))
        entries[at : at + chance.randint(0, 1)] = [entry] * chance.choice([0, 1, 1, 2])
        base = {"pluginRoot": chance.choice("aab")}
        text = marketplace(*entries, indent=chance.choice([2] * 9 + [1]), metadata=base)
        assert meaning(text) == meaning(respelt(text))


def test_an_item_that_ends_as_an_earlier_one_did_is_read_anew():
    read = []
    reader = ListReader("k", json.loads, lambda text: read.append(text) or json.loads(text))
    reader.cut(b'{"k":[ {"a":1}, {"b":2}, {"c":3 }]}')
    _, items, _ = reader.cut(b'{"k":[ {"a":1}, {"new":0,"b":2}, {"c":3 }]}')
    assert items == [{"a": 1}, {"new": 0, "b": 2}, {"c": 3}]
    assert read[3:] == [b' {"new":0,"b":2}']
