"""A model bound to a frame's columns, a scale and a choice of outputs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pdprof._errors import check_choice, listing, suggestion
from pdprof._inputs.dtypes import describe, looks_like_numbers
from pdprof._inputs.frame import Label, select
from pdprof._models.adapter import Adapter
from pdprof._models.registry import adapt
from pdprof._models.returned import read_predictions
from pdprof._stats.arrays import Array


@dataclass(frozen=True)
class Outputs:
    """Which of the model's columns of predictions are kept."""

    picked: list[int]
    labels: list[Any] | None  # None for a single output without a name
    is_dimension: bool
    total: int


@dataclass
class Model:
    adapter: Adapter
    columns: list[Label]  # what it is given
    inputs: list[Label]  # those of them that are not the target or the like
    scale: str
    output: Any = None
    outputs: Outputs | None = None  # known after the first prediction

    @classmethod
    def bind(
        cls,
        model: Any,
        schema: pd.DataFrame,
        *,
        features: Any = None,
        set_aside: Collection[Label] = (),
        scale: str | None = "response",
        output: Any = None,
        threads: int | None = None,
    ) -> Self:
        """A `scale` of None means the link where the model has one."""
        adapter = adapt(model, threads)
        scale = ("link" if adapter.has_link else "response") if scale is None else scale
        check_choice("scale", scale, ("response", "link"))
        if scale == "link" and not adapter.has_link and not adapter.is_identity:
            raise ValueError(
                f'scale="link" needs a raw margin, and this {type(model).__name__} has none that pdprof knows. '
                'Use scale="response", or pass a callable that returns the margin.'
            )
        columns = adapter.bind(schema, features, set_aside)
        takes_all = features is None and adapter.names is None and adapter.width is None
        inputs = [label for label in columns if not (takes_all and label in set_aside)]
        return cls(adapter, columns, inputs, scale, output)

    @property
    def settled(self) -> Outputs:
        if self.outputs is None:
            raise RuntimeError("The model's outputs are not known before its first prediction.")
        return self.outputs

    def predict(self, frame: pd.DataFrame) -> Array:
        """By (row, output), for a frame of the user's."""
        return self.predict_batch(select(frame, self.columns).copy(), "its rows as they are")

    def predict_batch(self, batch: pd.DataFrame, purpose: str) -> Array:
        """For a frame of exactly `columns` that the model is free to overwrite."""
        # With labels 0..n-1, a returned Series can be put back in order whatever the user's index is.
        batch.index = pd.RangeIndex(len(batch))
        length = len(batch)
        with explaining(batch, purpose):
            return self.read(self.call(self.adapter, self.adapter.prepare(batch)), length)

    def call(self, adapter: Adapter, rows: Any) -> Any:
        return adapter.link(rows) if self.scale == "link" else adapter.response(rows)

    def read(self, returned: Any, length: int) -> Array:
        return self.select(*read_predictions(returned, length))

    @cached_property
    def classes(self) -> list[Any] | None:
        return self.adapter.classes

    def select(self, values: Array, labels: list[Any] | None = None) -> Array:
        """The chosen outputs, from all that the model's library gives."""
        classes = self.classes
        if self.outputs and values.shape[1] == 1 and self.outputs.picked == [1] and len(classes or []) == 2:
            return values
        if classes is not None and values.shape[1] == len(classes) - 1:
            # A binary model gives its second class alone; a multinomial one, margins against its first.
            first = 1 - values if self.scale == "response" else -values * (len(classes) == 2)
            values = np.hstack([first[:, :1], values])
        if self.outputs is None:
            self.outputs = self._choose(values.shape[1], labels)
        if values.shape[1] != self.outputs.total:
            raise ValueError(
                f"The model returned {values.shape[1]} outputs, having returned {self.outputs.total} before. "
                "It must return the same columns for any rows."
            )
        return values if self.outputs.picked == list(range(self.outputs.total)) else values[:, self.outputs.picked]

    def _choose(self, total: int, labels: list[Any] | None) -> Outputs:
        classes = self.classes
        if classes is not None and len(classes) != total:
            raise ValueError(f"The model has {len(classes)} classes but returned {total} columns. Pass a callable.")
        labels = classes or labels or list(range(total))
        if self.output is None:
            if total == 1:
                return Outputs([0], None, False, total)
            picked = [1] if classes is not None and total == 2 else list(range(total))
            return Outputs(picked, [labels[index] for index in picked], len(picked) > 1, total)
        several = pd.api.types.is_list_like(self.output) and not isinstance(self.output, tuple)
        wanted = list(dict.fromkeys(self.output)) if several else [self.output]
        unknown = [label for label in wanted if label not in labels]
        if unknown or not wanted:
            raise KeyError(
                f"output={self.output!r} is not among the model's outputs ({listing(labels)}). "
                + suggestion((unknown or [""])[0], labels)
            )
        picked = [labels.index(label) for label in wanted]
        return Outputs(picked, [labels[index] for index in picked], several, total)


@contextmanager
def explaining(batch: pd.DataFrame, purpose: str, length: int | None = None) -> Iterator[None]:
    """Let the model's own exception through, with a note on what it was asked."""
    length, labels = length or len(batch), list(batch.columns)
    try:
        yield
    except Exception as error:
        error.add_note(f"pdprof asked the model to predict {length:,} rows of {listing(labels)}, for {purpose}.")
        for label, values in batch.items():
            if looks_like_numbers(values):
                error.add_note(f"Column {label!r} may be the cause: {describe(values)}")
        raise
