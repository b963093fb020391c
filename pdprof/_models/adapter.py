"""What pdprof asks of a model, with the answers for any object that has `predict`."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import listing, suggestion
from pdprof._inputs.dtypes import floats, is_numeric
from pdprof._inputs.frame import Label, as_labels, misread_hint, positions
from pdprof._stats.arrays import Array


class NoProbabilitiesError(ValueError):
    """A classifier has only labels or margins."""


class Adapter:
    """`threads` caps the model's own threads, where a Dask worker shares the cores."""

    #: Whether `link` differs from `response`.
    has_link = False

    def __init__(self, model: Any, threads: int | None = None) -> None:
        self.model = model
        self.threads = threads
        self.renamed: list[Any] | None = None

    @property
    def names(self) -> list[Any] | None:
        """The columns that the model was fitted on, in order."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else np.asarray(names).tolist()

    @property
    def width(self) -> int | None:
        """How many columns it takes, for a model that records no names."""
        return getattr(self.model, "n_features_in_", None)

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.model, "classes_", None)
        return None if classes is None else np.asarray(classes).tolist()

    @property
    def response_name(self) -> Any:
        return None

    def response(self, rows: Any) -> Any:
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(rows)
        if self.classes is not None:
            remedy = 'Pass scale="link" for its decision function' if self.has_link else "Pass a callable"
            raise NoProbabilitiesError(
                f"{type(self.model).__name__} gives class labels and no probabilities, and labels cannot be "
                f"averaged. {remedy}, or fit a model that has predict_proba."
            )
        return self.model.predict(rows)

    def link(self, rows: Any) -> Any:
        return self.response(rows)

    @property
    def is_identity(self) -> bool:
        """Whether the response is known to be its own link."""
        return False

    def prepare(self, frame: pd.DataFrame) -> Any:
        """The bound columns, in the form that the model takes."""
        if self.renamed is not None:
            return frame.set_axis(self.renamed, axis=1)
        return as_matrix(frame) if self.names is None and self.width is not None else frame

    def bind(self, schema: pd.DataFrame, features: Any, set_aside: Collection[Label]) -> list[Label]:
        """The frame's columns that the model takes, in its order. Those `set_aside` are never guessed."""
        offered = list(schema.columns) if features is None else as_labels(features, schema, "features")
        if self.names is not None:
            columns = self._by_name(self.names, offered, features is not None, schema)
        elif self.width is not None:
            columns = self._by_position(self.width, offered, features is not None, set_aside)
        else:
            columns = offered
        positions(schema, columns, "features")
        return columns

    def _by_name(self, names: list[Any], offered: list[Label], given: bool, schema: pd.DataFrame) -> list[Label]:
        # Libraries store labels as text, and LightGBM turns spaces into underscores.
        spelled = {str(label).replace(" ", "_"): label for label in offered}
        spelled |= {str(label): label for label in offered}
        absent = [name for name in names if str(name) not in spelled]
        if not absent:
            return [spelled[str(name)] for name in names]
        if given and len(offered) == len(names):
            pairs = zip(names, offered, strict=True)
            self.renamed = [label if spelled.get(str(name)) == label else name for name, label in pairs]
            return offered
        raise KeyError(
            f"The model was fitted on {listing(absent)}, which {'features' if given else 'the frame'} lacks. "
            f"{suggestion(absent[0], offered)}{misread_hint(schema)} If the columns were renamed, list all "
            f"{len(names)} in the model's order with features=."
        )

    def _by_position(self, width: int, offered: list[Label], given: bool, set_aside: Collection[Label]) -> list[Label]:
        if not given:
            offered = [label for label in offered if label not in set_aside]
            numbered = [label for label in offered if label in range(width)]
            if len(numbered) == width:
                # Out of order, 0..n-1 may be the order of fitting or a later shuffle.
                offered = numbered if numbered == list(range(width)) else []
        if len(offered) != width:
            raise ValueError(
                f"The model was fitted on {width} columns without names, and it is not clear which these are. "
                f"List all {width} in the order of fitting with features=, or pass a callable that selects them."
            )
        return offered


def as_matrix(frame: pd.DataFrame) -> Array:
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        mixed = any(dtype.kind == "b" for dtype in frame.dtypes) and all(d.kind in "biuf" for d in frame.dtypes)
        return frame.to_numpy(dtype=float if mixed else None, copy=True)
    if all(is_numeric(values) for _, values in frame.items()):
        return np.column_stack([floats(values) for _, values in frame.items()])
    return frame.to_numpy(dtype=object, copy=True)


def not_fitted(model: Any) -> ValueError:
    return ValueError(f"The {type(model).__name__} is not fitted. Call its fit() first, and pass the fitted result.")
