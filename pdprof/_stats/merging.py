"""How the summaries of two chunks of rows become one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import reduce
from typing import Any, Self


class Summary(ABC):
    @abstractmethod
    def merge(self, other: Self) -> Self:
        """The summary of both chunks; `other` holds the later rows. It may use up the two, to spare a copy."""


class Fieldwise(Summary):
    """A dataclass whose fields each merge by themselves."""

    def merge(self, other: Self) -> Self:
        return type(self)(*merge(tuple(vars(self).values()), tuple(vars(other).values())))


def merge(first: Any, second: Any) -> Any:
    """Dicts merge key by key and tuples place by place, None is no rows, and counts, arrays and lists are added."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return {key: merge(first.get(key), second.get(key)) for key in {**first, **second}}
    if isinstance(first, tuple):
        return tuple(merge(*pair) for pair in zip(first, second, strict=True))
    if isinstance(first, Summary):
        return first.merge(second)
    return first + second


def merge_all(summaries: Iterable[Any]) -> Any:
    return reduce(merge, summaries, None)
