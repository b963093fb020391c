"""Which of a model's columns of predictions are kept, and what they are called."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from pdprof._errors import is_real, listing, suggestion
from pdprof._inputs.frame import Label
from pdprof._stats.arrays import Array
from pdprof._types import Output


@dataclass(frozen=True)
class Outputs:
    picked: list[int]
    labels: list[Hashable] | None  # None for a single output without a name
    is_dimension: bool
    total: int

    @classmethod
    def choose(cls, wanted: Output, offered: list[Hashable], are_classes: bool, by_position: bool = False) -> Self:
        """With `by_position`, a whole number picks by position, unless the labels are whole numbers themselves."""
        total = len(offered)
        if wanted is None:
            if total == 1:
                return cls([0], None, False, total)
            picked = [1] if are_classes and total == 2 else list(range(total))
            return cls(picked, [offered[index] for index in picked], len(picked) > 1, total)
        several = pd.api.types.is_list_like(wanted) and not isinstance(wanted, tuple)
        labels: list[Label] = list(dict.fromkeys(wanted)) if several else [wanted]  # type: ignore[arg-type]
        aliases: dict[Hashable, Hashable] = {}
        if by_position and not any(is_real(label) and float(str(label)).is_integer() for label in offered):
            aliases = dict(enumerate(offered))
        labels = [aliases.get(label, as_offered(label, offered)) for label in labels]
        unknown = [label for label in labels if label not in offered]
        if unknown or not labels:
            raise KeyError(
                f"output={wanted!r} is not among the model's outputs ({listing(offered)}). "
                + suggestion((unknown or [""])[0], offered)
            )
        picked = [offered.index(label) for label in labels]
        return cls(picked, [offered[index] for index in picked], several, total)

    def pick(self, values: Array) -> Array:
        if values.shape[1] != self.total:
            raise ValueError(
                f"The model returned {values.shape[1]} outputs, having returned {self.total} before. "
                "It must return the same columns for any rows."
            )
        return values if self.picked == list(range(self.total)) else values[:, self.picked]


def as_offered(label: Hashable, offered: list[Hashable]) -> Hashable:
    """statsmodels keeps the levels of a multinomial model as text, numbers too."""
    if label in offered or isinstance(label, str):
        return label
    forms = [str(label), *([f"{label:.0f}"] if isinstance(label, float) and label.is_integer() else [])]
    return next((form for form in forms if form in offered), label)


def plainest(spellings: Iterable[list[Hashable]]) -> list[Hashable]:
    """Of several models' labels, the first that are not text, which `as_offered` can match with the others."""
    return min(spellings, key=lambda labels: any(isinstance(label, str) for label in labels))
