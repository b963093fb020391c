"""What goes with the rows besides a model's inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


@dataclass(frozen=True, kw_only=True)
class Roles(Generic[T_co]):
    """Each as the user gave it, as a column's label, or as a Series. A field is named after its argument."""

    weights: T_co | None = None
    exposure: T_co | None = None
    target: T_co | None = None
    cluster: T_co | None = None
    var: T_co | None = None  # what a score is shown along
    position: T_co | None = None  # of each row in the user's table, for a model that knows its rows
    by: tuple[T_co | None, ...] = ()
    pred: tuple[T_co | None, ...] = ()  # None in the place of a model
    changed: tuple[T_co | None, ...] = ()  # what a user's function made of some columns

    @staticmethod
    def given(*, by: object = None, **single: object) -> "Roles[object]":
        """From a call's arguments. Only the table can tell whether a list in `by` is of columns or of values."""
        return Roles(by=() if by is None else (by,), pred=(), changed=(), **single)

    def map(self, convert: Callable[[str, T_co], U | None]) -> "Roles[U]":
        """`convert` takes the argument's name and a value."""

        def one(argument: str, value: T_co | None) -> U | None:
            return None if value is None else convert(argument, value)

        return Roles(
            **{argument: one(argument, getattr(self, argument)) for argument in _SINGLE},
            by=tuple(one("by", value) for value in self.by),
            pred=tuple(one("pred", value) for value in self.pred),
            changed=tuple(one("change", value) for value in self.changed),
        )

    def __iter__(self) -> Iterator[T_co]:
        """In the order in which `map` visits them."""
        values = [*(getattr(self, argument) for argument in _SINGLE), *self.by, *self.pred, *self.changed]
        return (value for value in values if value is not None)


_SINGLE = ("weights", "exposure", "target", "cluster", "var", "position")
