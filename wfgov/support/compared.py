"""A base for dataclasses that every hook defines.

A dataclass compiles each of its methods whenever it is imported. With this base, give it
`eq=False, repr=False`, which halves that cost.
"""


class Compared:
    """Compares, hashes and shows an object by its fields."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"
