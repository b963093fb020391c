"""What goes with the rows besides a model's inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


@dataclass(frozen=True)
class Roles(Generic[T_co]):
    """Each as the user gave it, as a column's label, or as a Series. A field is named after its argument."""

    weights: T_co | None = None
    by: T_co | None = None
    target: T_co | None = None
    pred: tuple[T_co | None, ...] = ()  # None in the place of a model

    def map(self, convert: Callable[[str, T_co], U | None]) -> "Roles[U]":
        """`convert` takes the argument's name and a value."""

        def one(argument: str, value: T_co | None) -> U | None:
            return None if value is None else convert(argument, value)

        pred = tuple(one("pred", value) for value in self.pred)
        return Roles(one("weights", self.weights), one("by", self.by), one("target", self.target), pred)

    def __iter__(self) -> Iterator[T_co]:
        """In the order in which `map` visits them."""
        values = [self.weights, self.by, self.target, *self.pred]
        return (value for value in values if value is not None)
