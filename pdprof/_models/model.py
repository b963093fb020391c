"""A model in two steps: bound to a frame's columns, and then probed, which tells its outputs."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdprof._errors import check_choice, listing
from pdprof._inputs.dtypes import describe, looks_like_numbers
from pdprof._inputs.frame import Label, select
from pdprof._models.adapter import Adapter
from pdprof._models.outputs import Outputs
from pdprof._models.registry import adapt
from pdprof._models.returned import Returned, read_predictions
from pdprof._stats.arrays import Array
from pdprof._types import Columns, Output

OWN_ROWS = "its rows as they are"


@dataclass(frozen=True)
class BoundModel:
    adapter: Adapter
    columns: list[Label]  # what it is given
    inputs: list[Label]  # those of them that are not the target or the like
    scale: str
    output: Output

    @classmethod
    def bind(
        cls,
        model: object,
        schema: pd.DataFrame,
        *,
        features: Columns | None = None,
        set_aside: Collection[Label] = (),
        scale: str | None = "response",
        output: Output = None,
        threads: int | None = None,
    ) -> Self:
        """A `scale` of None means the link where the model has one."""
        adapter = adapt(model, threads)
        if scale is None:
            scale = "link" if adapter.has_link else "response"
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

    @cached_property
    def classes(self) -> list[Hashable] | None:
        return self.adapter.classes

    def on_scale(self, scale: str) -> Self:
        return replace(self, scale=scale)

    def ask(self, batch: pd.DataFrame, purpose: str) -> Returned:
        """All outputs, for a frame of exactly `columns` that the model is free to overwrite."""
        # With labels 0..n-1, a returned Series can be put back in order whatever the user's index is.
        batch.index = pd.RangeIndex(len(batch))
        length = len(batch)
        with explaining(batch, purpose):
            return read_predictions(self.call(self.adapter, self.adapter.prepare(batch)), length)

    def call(self, adapter: Adapter, rows: object) -> object:
        return adapter.link(rows) if self.scale == "link" else adapter.response(rows)

    def probed(self, returned: Returned) -> "Predictor":
        """The model with its outputs settled by one of its answers."""
        total, classes = self._with_first_class(returned.values).shape[1], self.classes
        if classes is not None and len(classes) != total:
            raise ValueError(f"The model has {len(classes)} classes but returned {total} columns. Pass a callable.")
        offered = classes or returned.labels or list[Hashable](range(total))
        bound = {field.name: getattr(self, field.name) for field in fields(BoundModel)}
        return Predictor(**bound, outputs=Outputs.choose(self.output, offered, classes is not None))

    def _with_first_class(self, values: Array) -> Array:
        """A binary model may give its second class alone; a multinomial one, margins against its first."""
        if self.classes is None or values.shape[1] != len(self.classes) - 1:
            return values
        margin = -values if len(self.classes) == 2 else np.zeros_like(values)
        first = 1 - values if self.scale == "response" else margin
        return np.hstack([first[:, :1], values])


@dataclass(frozen=True)
class Predictor(BoundModel):
    """Its predictions are floats by (row, output)."""

    outputs: Outputs

    @property
    def width(self) -> int:
        return len(self.outputs.picked)

    def predict(self, frame: pd.DataFrame) -> Array:
        """For a frame of the user's."""
        return self.predict_batch(select(frame, self.columns).copy(), OWN_ROWS)

    def predict_batch(self, batch: pd.DataFrame, purpose: str) -> Array:
        return self.select(self.ask(batch, purpose).values)

    def select(self, values: Array) -> Array:
        """The chosen outputs, from all that the model's library gives."""
        if values.shape[1] == 1 and self.outputs.picked == [1] and len(self.classes or []) == 2:
            return values
        return self.outputs.pick(self._with_first_class(values))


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
