"""The laws that the interpreter relies on, checked against what abstract values mean."""

import itertools
import math
import operator
import random
import sys

import pytest

from tests.support.abstract import NUMBERS, SCALARS, Made, covers, kind, real, sample
from wfgov.lang import values as v
from wfgov.lang.conditions import equality, if_equal, if_ordered, if_unequal, ordering
from wfgov.lang.containers import merged, of_length, with_field, within
from wfgov.lang.lattice import Widening, blurred, join, widened
from wfgov.lang.origins import origins_of, relabelled

ROUNDS = 1000
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def cases(count, source=real):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        yield rng, *(sample(rng, source) for _ in range(count))


def scalar(rng):
    return rng.choice(rng.choice([NUMBERS, NUMBERS, SCALARS]))


def meaning(value, probes):
    return [covers(value, x) for x in probes]


def test_the_check_tells_values_apart():
    assert covers(v.integer(1, 3), 3)
    assert not any(covers(v.integer(1, 3), x) for x in (0, 4, 2.0, "a", [2]))
    assert not covers(v.array_of((1,)), [1, 1])
    assert not covers(v.Map({"a": 1}, v.ABSENT, None), Made(a=1, b=1))


def test_a_join_covers_both_sides():
    for _, (a, xs), (b, ys) in cases(2):
        assert all(covers(a, x) for x in xs)
        assert all(covers(join(a, b), x) for x in xs + ys), (a, b)


def test_a_join_with_what_is_covered_is_the_same_object():
    """Loops end by this test of identity."""
    for _, (a, _), (b, _) in cases(2):
        both = join(a, b)
        assert join(a, a) is a
        assert join(both, a) is both, (a, b)
        assert join(both, b) is both, (a, b)


def test_the_order_of_joins_changes_no_meaning():
    for rng, (a, _), (b, _), (c, _) in cases(3):
        probes = SCALARS + [real(rng) for _ in range(10)]
        assert meaning(join(a, b), probes) == meaning(join(b, a), probes), (a, b)
        left, right = join(join(a, b), c), join(a, join(b, c))
        assert meaning(left, probes) == meaning(right, probes), (a, b, c)


def test_widening_covers_both_sides():
    for rng, (a, xs), (b, ys) in cases(2):
        wide = widened(a, b, Widening(rng.randrange(12), rng.choice([2, v.INF])))
        assert all(covers(wide, x) for x in xs + ys), (a, b)


@pytest.mark.parametrize(
    "grow",
    [
        lambda old, n: n,
        lambda old, n: -n,
        lambda old, n: str(n),
        lambda old, n: v.Char(chr(n + 65)),
        lambda old, n: v.array_of((0,) * n),
        lambda old, n: v.array_of((old,)),
        lambda old, n: v.Map({"a": old}, v.ABSENT, (1,)),
        lambda old, n: v.Map({str(n): 1}, v.ABSENT, (1,)),
        lambda old, n: v.Map({}, v.Union((1, v.ABSENT)), (1,), n),
        lambda old, n: v.Map({}, v.ABSENT, (n,)),
        lambda old, n: v.Func("f", (), (old,)),
        lambda old, n: v.Range((0, 0), (n, n)),
    ],
)
def test_widening_ends(grow):
    for seed in range(30):
        value, _ = sample(random.Random(seed))
        changes = 0
        for round_ in range(30):
            wider = widened(value, grow(value, round_), Widening(round_, 1000))
            value, changes = wider, changes + (wider is not value)
        assert changes < 12, value


def test_narrowing_keeps_what_passes_the_test():
    for rng, (value, xs) in cases(1):
        wanted, (lo, hi) = rng.getrandbits(12), sorted(rng.choices([0, 1, 2, 3, v.INF], k=2))
        for x in xs:
            if kind(x) & wanted:
                assert covers(v.only(value, wanted), x), (value, wanted)
            if not kind(x) & v.NUMBER or lo <= x <= hi:
                assert covers(within(value, lo, hi), x), (value, lo, hi)
            if not kind(x) & v.SIZED or lo <= len(x) <= hi:
                assert covers(of_length(value, lo, hi), x), (value, lo, hi)
            if kind(x) & v.SIZED:
                assert v.lengths(value)[0] <= len(x) <= v.lengths(value)[1]
            assert any(covers(part, x) for part in v.opened(value)), value


def test_a_write_to_any_key_covers_the_real_write():
    for rng, (value, xs) in cases(1):
        key = rng.choice(["a", v.Union(("a", "b")), v.Unknown(v.STR, "a test")])
        maps = [part for part in v.opened(value) if isinstance(part, v.Map)]
        for x in (x for x in xs if isinstance(x, Made)):
            x["a"] = 7
            assert any(covers(with_field(map_, key, 7), x) for map_ in maps), (value, key)


def marked(count):
    """Values in which each unknown part has an origin of its own."""
    for rng, *samples in cases(count):
        fresh = itertools.count()
        yield rng, *(relabelled(x, lambda _, n=fresh: frozenset({next(n)})) for x, _ in samples)


def test_a_join_has_the_origins_of_both_sides():
    for rng, a, b in marked(2):
        both, expected = join(a, b), origins_of(a) | origins_of(b)
        assert origins_of(both) == expected, (a, b)
        assert join(both, a) is both, (a, b)
        assert join(both, b) is both, (a, b)
        assert origins_of(widened(a, b, Widening(rng.randrange(12)))) == expected, (a, b)


def test_no_other_form_of_a_value_loses_its_origins():
    key = v.Unknown(v.STR, "a test", origins=frozenset({"key"}))
    for rng, value in marked(1):
        assert origins_of(*v.opened(value)) == origins_of(blurred(value)) == origins_of(value)
        for map_ in (x for x in v.opened(value) if isinstance(x, v.Map)):
            written = merged(v.Map({}, v.ABSENT, None), with_field(map_, key, 7))
            assert origins_of(written) == origins_of(map_, key), map_
        for atom in (x for x in v.atoms(value) if isinstance(x, v.Unknown)):
            parts = v.only(atom, rng.getrandbits(12)), within(atom, 0, 9), of_length(atom, 0, 1)
            unknown = (x for part in parts for x in v.atoms(part) if isinstance(x, v.Unknown))
            assert all(x.origins == atom.origins for x in unknown), atom


def _gap(x, y):
    """How far Rhai takes x to be above y, in tolerances."""
    x, y = float(x), float(y)
    return (x - y) / (1 if x * y == 0 else max(abs(x), abs(y))) / sys.float_info.epsilon


def _holds(x, op, y, tolerant):
    if (kind(x) | kind(y)) & v.NAN:
        return False
    if not (kind(x) & v.NUMBER and kind(y) & v.NUMBER):
        x, y = (z.text if isinstance(z, v.Char) else z for z in (x, y))
        if op == "==":
            return x == y
        return isinstance(x, str) and isinstance(y, str) and ORDERS[op](x, y)
    if not tolerant or kind(x) == v.INT == kind(y):
        return x == y if op == "==" else ORDERS[op](x, y)
    gap = _gap(x, y) if op in (">", ">=") else _gap(y, x)
    return abs(gap) <= 1 if op == "==" else gap > (1 if op in "<>" else -1)


@pytest.mark.parametrize("tolerant", [False, True])
def test_a_comparison_keeps_what_gives_its_outcome(tolerant):
    assert _holds(math.nextafter(1, 0), "==", 1, tolerant) == tolerant
    for _, (a, xs), (b, ys) in cases(2, scalar):
        for x, y in ((x, y) for x in xs for y in ys):
            same = _holds(x, "==", y, tolerant)
            assert equality(a, b)[not same], (a, b, x, y)
            kept = if_equal(a, b, tolerant) if same else if_unequal(a, b)
            assert covers(kept, x), (a, b, x, y)
            for op in ORDERS:
                holds = _holds(x, op, y, tolerant)
                assert ordering(op, a, b)[not holds], (a, op, b, x, y)
                assert covers(if_ordered(a, op, b, holds, tolerant), x), (a, op, b, x, y)
