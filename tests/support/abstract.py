"""Random abstract values, and what they mean: a second, plain reading of `wfgov.lang.values`."""

import math
from collections import Counter

from wfgov.lang import values as v
from wfgov.lang.containers import members
from wfgov.lang.lattice import join_all, loosened
from wfgov.lang.values import Array, Char, Map, Unknown

KEYS = "abc"
FLOATS = [0.0, 1e-17, 2.0**-52, -0.5, 0.5, 2.5, 1e16]
FLOATS += [math.nextafter(x, side) for x in (-1, 1, 2, 3) for side in (-9, x, 9)]
NUMBERS = [-2, -1, 0, 1, 2, 3, 4, 10**16 + 1, *FLOATS]
SCALARS = [v.NULL, v.TRUE, v.FALSE, math.nan, "", "a", "ab", "all", "a" * 90, Char("a"), *NUMBERS]


class Made(dict):
    """A real map, which knows where it was made."""

    site = None


def real(rng, depth=2):
    roll = rng.random()
    if not depth or roll < 0.55:
        return rng.choice(SCALARS)
    if roll < 0.8:
        return [real(rng, depth - 1) for _ in range(rng.randrange(4))]
    made = Made((key, real(rng, depth - 1)) for key in rng.sample(KEYS, rng.randrange(4)))
    made.site = (rng.randrange(1, 3),)
    return made


def kind(x):
    if isinstance(x, float):
        return v.NAN if math.isnan(x) else v.FLOAT
    return {list: v.ARRAY, Made: v.MAP}.get(type(x)) or v.kinds(x)


def _inside(x):
    return list(x.values()) if isinstance(x, Made) else x if isinstance(x, list) else []


def _is_json(x):
    return bool(kind(x) & v.JSON) and all(map(_is_json, _inside(x)))


def _unknown_for(rng, x):
    found = kind(x) | rng.choice([0, 0, 0, v.INT, v.NUMBER, v.STR | v.NIL, v.JSON, v.ANY])
    found |= 0 if all(map(_is_json, _inside(x))) else v.OTHER
    lo, hi = sorted(rng.choices([-v.INF, -1, 0, 1, 2.5, 3, v.INF], k=2))
    if kind(x) & v.NUMBER:
        lo, hi = rng.choice([(x, x), (min(lo, x), max(hi, x))])
    size = rng.choice([0, 2, v.INF]) + (len(x) if kind(x) & v.SIZED else 0)
    if found == v.ANY or lo == v.INF or hi == -v.INF:
        return Unknown(found, "a test")
    return Unknown(found, "a test", lo, hi, size)


def abstraction(rng, x):
    """Some abstract value that stands for this real one."""
    if isinstance(x, float) or rng.random() < 0.25:
        return _unknown_for(rng, x)
    if isinstance(x, list):
        array = v.array_of(tuple(abstraction(rng, item) for item in x))
        if not x or rng.random() < 0.5:
            return array
        keep = rng.randrange(len(x))
        lo, hi = rng.randint(keep, len(x)), len(x) + rng.choice([0, 2, v.INF])
        return loosened(array, keep)._replace(lo=lo, hi=hi)
    if isinstance(x, Made):
        fields = {key: abstraction(rng, item) for key, item in x.items()}
        unnamed = [fields.pop(key) for key in x if rng.random() < 0.3]
        others = len(unnamed) + rng.choice([0, v.INF])
        return Map(fields, join_all([v.ABSENT, *unnamed]), x.site, others)
    return x


def sample(rng, source=real):
    """An abstract value, and some real ones that it stands for."""
    reals = [source(rng) for _ in range(rng.choice([1, 1, 2, 3]))]
    return join_all(abstraction(rng, x) for x in reals), reals


def covers(value, x):
    return any(_atom_covers(atom, x) for atom in v.atoms(value))


def _atom_covers(atom, x):
    if x is v.ABSENT:
        return atom is x
    if isinstance(atom, Unknown):
        return (
            bool(atom.kinds & kind(x))
            and (not kind(x) & v.NUMBER or atom.lo <= x <= atom.hi)
            and (not kind(x) & v.SIZED or len(x) <= atom.size)
            and all(covers(v.contents(atom), item) for item in _inside(x))
        )
    if isinstance(atom, Array):
        return isinstance(x, list) and _array_covers(atom, x)
    if isinstance(atom, Map):
        return (
            isinstance(x, Made)
            and atom.site in (None, x.site)
            and len(x.keys() - atom.fields.keys()) <= atom.others
            and all(covers(atom.fields.get(k, atom.rest), x.get(k, v.ABSENT)) for k in KEYS)
        )
    return type(atom) is type(x) and atom == x


def _array_covers(array, items):
    if not max(array.lo, len(array.head)) <= len(items) <= array.hi:
        return False
    places = [*array.head, *[array.tail] * (len(items) - len(array.head))]
    made = Counter(item.site for item in items if isinstance(item, Made))

    def room(site):
        return sum(
            most
            for atom, most in members(array)
            if v.kinds(atom) & v.MAP and getattr(atom, "site", None) in (None, site)
        )

    return all(map(covers, places, items)) and all(n <= room(site) for site, n in made.items())
