"""Turn whatever a model returns into floats by (row, output)."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdprof._errors import listing
from pdprof._inputs.dtypes import floats, is_numeric
from pdprof._stats.arrays import Array


class Returned(NamedTuple):
    values: Array
    labels: list[Hashable] | None  # of the outputs, if they came with any


def read_predictions(returned: Any, length: int | None = None) -> Returned:
    """The model's rows were indexed 0..length-1. Without `length`, their number is not checked."""
    if hasattr(returned, "detach") and hasattr(returned, "cpu"):  # a tensor, perhaps with a gradient
        returned = returned.detach().cpu().double().numpy()
    labels: list[Hashable] | None = None
    if isinstance(returned, pd.Series | pd.DataFrame):
        labels = list(returned.columns) if isinstance(returned, pd.DataFrame) else None
        returned = in_given_order(returned, length or len(returned))
    elif isinstance(returned, list) and returned and np.ndim(returned[0]) == 2:
        returned = _positive_classes(returned)
    if not isinstance(returned, pd.Series | pd.DataFrame | np.ma.MaskedArray):
        returned = np.asarray(returned)
    if length is None:
        length = len(returned) if returned.ndim else 1
    if returned.ndim not in (1, 2) or len(returned) != length or not returned.size:
        raise ValueError(
            f"The model returned shape {returned.shape} for {length} rows. It must return one prediction for "
            f"each row: length {length}, or shape ({length}, outputs)."
        )
    dtypes = set(returned.dtypes) if isinstance(returned, pd.DataFrame) else {returned.dtype}
    if not np.ma.isMaskedArray(returned) and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in dtypes):
        return Returned(np.array(returned, dtype=float).reshape(length, -1), labels)
    table = pd.DataFrame(returned)
    for _, values in table.items():
        if not is_numeric(values):
            raise TypeError(
                f"The model returned labels, such as {listing(values.dropna().unique()[:3])}, which cannot be "
                "averaged. Return numbers, such as the probabilities from predict_proba."
            )
    return Returned(np.column_stack([floats(values) for _, values in table.items()]), labels)


def in_given_order(returned: Any, length: int) -> Any:
    """A model that sorts or groups its rows returns the given labels in another order."""
    index, given = returned.index, pd.RangeIndex(length)
    if len(index) != length or index.equals(given):
        return returned
    # groupby().apply() puts the group in front of the rows' own labels.
    labels = index.get_level_values(-1)
    if labels.dtype.kind in "iu" and labels.sort_values().equals(given):
        return returned.iloc[labels.argsort()]
    return returned


def _positive_classes(per_target: list[Any]) -> Array:
    if any(np.shape(probabilities)[1] != 2 for probabilities in per_target):
        raise ValueError(
            "The model has several targets, some with more than two classes. "
            "Pass a callable for one of them: lambda d: model.predict_proba(d)[0]."
        )
    return np.column_stack([probabilities[:, 1] for probabilities in per_target])
