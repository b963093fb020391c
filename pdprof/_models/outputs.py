"""Which of a model's columns of predictions are kept, and what they are called."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from pdprof._errors import listing, suggestion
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
    def choose(cls, wanted: Output, offered: list[Hashable], are_classes: bool) -> Self:
        total = len(offered)
        if wanted is None:
            if total == 1:
                return cls([0], None, False, total)
            picked = [1] if are_classes and total == 2 else list(range(total))
            return cls(picked, [offered[index] for index in picked], len(picked) > 1, total)
        several = pd.api.types.is_list_like(wanted) and not isinstance(wanted, tuple)
        labels: list[Label] = list(dict.fromkeys(wanted)) if several else [wanted]  # type: ignore[arg-type]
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
