"""Columns as plain arrays, for measuring how the inputs are distributed together."""

import pickle
import zlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdprof._inputs.dtypes import has_levels
from pdprof._inputs.frame import Label, column
from pdprof._inputs.line import Line
from pdprof._inputs.unstructured import holds_collections
from pdprof._stats.arrays import Array


@dataclass(frozen=True)
class Encoded:
    """Keys on a line; or codes of levels, with 0 for "missing"."""

    values: Array
    usable: Array
    ordered: bool


def encode(frame: pd.DataFrame, label: Label, categorical: Collection[Label]) -> Encoded:
    values = column(frame, label)
    if label not in categorical and not has_levels(values):
        return Encoded(*Line.of(values).read(values), ordered=True)
    codes = pd.factorize(hashable(values))[0] + 1
    return Encoded(codes, np.ones(len(values), bool), ordered=False)


def hashable(values: pd.Series) -> pd.Series:
    """Python objects as their text, since cells may be lists."""
    if values.dtype == np.dtype(object) and pd.api.types.infer_dtype(values, skipna=False) == "string":
        return values
    if holds_collections(values):
        # The text of a long array is slow to make, and leaves out its middle.
        return values.map(lambda cell: f"{zlib.crc32(pickle.dumps(cell)):x}", na_action="ignore").astype(object)
    return values.astype(str).where(values.notna()) if values.dtype == np.dtype(object) else values


def distinct_rows(frame: pd.DataFrame, labels: Collection[Label]) -> tuple[Array, Array]:
    """The first row with each combination of values in these columns, and each row's combination."""
    codes = [pd.factorize(hashable(column(frame, label)))[0] for label in labels]
    _, first, combination = np.unique(np.column_stack(codes), axis=0, return_index=True, return_inverse=True)
    return first, combination.ravel()
