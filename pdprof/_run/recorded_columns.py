"""Go by what the models record of their columns: categories, their levels, ranges, and codes for missing values."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from pdprof._errors import ExtrapolationWarning, listing, warn
from pdprof._inputs.dtypes import floats, is_numeric
from pdprof._inputs.frame import Label, column
from pdprof._inputs.levels import factorise
from pdprof._inputs.rows import Rows
from pdprof._inputs.unstructured import holds_collections
from pdprof._models.averaged import BoundMean
from pdprof._models.model import BoundModel
from pdprof._models.readings import Reading, joined, with_gaps
from pdprof._models.wrappers.exposure import PerExposure
from pdprof._partitions import Table
from pdprof._progress import Advance, ignore

if TYPE_CHECKING:
    from pdprof._partitions.dask import DaskTable

Codes = dict[Label, Hashable]  # what stands for a gap, by column
_MOST_OUTSIDE, _LEAST_OUTSIDE = 0.05, 10  # a share of the weight, and rows: held-out rows have a few by chance


def readings_of(models: Sequence[BoundModel]) -> dict[Label, Reading]:
    """What the models agree on, for each column that any of them takes."""
    members = [member for model in models for member in (model.members if isinstance(model, BoundMean) else [model])]
    return joined(dict.fromkeys(member.columns, Reading()) | member.readings for member in members)


def warn_of_unseen_levels(table: Table, models: dict[Label, BoundModel], *, by_name: bool) -> None:
    """Name the levels in the table that a model predicts for without having seen them."""
    readings = {name: readings_of([model]) for name, model in models.items()}
    labels = [label for known in readings.values() for label, reading in known.items() if reading.levels is not None]
    present = _levels_in(table, list(dict.fromkeys(labels)))
    for label, levels in present.items():
        models_by_unseen: dict[tuple[Hashable, ...], list[Label]] = {}
        for name, known in readings.items():
            if unseen := known.get(label, Reading()).unseen(levels):
                models_by_unseen.setdefault(tuple(unseen), []).append(name)
        for new, names in models_by_unseen.items():
            subject = f"The model {listing(names)}" if by_name else "The model"
            warn(
                f"{subject} never saw {listing(new)} of {label!r} in fitting, and predicts there as for any level "
                "that it does not know.",
                ExtrapolationWarning,
            )


def warn_of_rows_beyond_fit(table: Table, models: Sequence[BoundModel]) -> None:
    """Name the inputs in which many rows lie outside the range that a model was fitted on."""
    if not table.has_rows:
        return
    for model in models:
        adapter = model.adapter.inner if isinstance(model.adapter, PerExposure) else model.adapter
        for label, fitted in adapter.fitted_numbers().items():
            values = column(table.frame, label)
            if not is_numeric(values):
                continue
            numbers, (low, high) = floats(values), (np.fmin.reduce(fitted), np.fmax.reduce(fitted))
            is_outside = ((numbers < low) | (numbers > high)) & (table.rows.weights > 0)
            if (
                is_outside.sum() >= _LEAST_OUTSIDE
                and table.rows.weights @ is_outside > _MOST_OUTSIDE * table.rows.weights.sum()
            ):
                warn(
                    f"The model was fitted on {label!r} from {low:g} to {high:g}, and {is_outside.sum():,} rows lie "
                    "outside that, where it has no data to go by. To describe the rows of fitting, pass only those: "
                    "a formula also drops the rows that lack its response.",
                    ExtrapolationWarning,
                )


def with_missing_codes_as_gaps(table: Table, models: Sequence[BoundModel]) -> Table:
    """The table with gaps for the values that its models take as missing. Adapters put the codes back."""
    named = table.named
    amounts = {named.target, named.weights, named.exposure, named.cluster, *named.pred}
    codes = {
        label: reading.missing_code
        for label, reading in readings_of(models).items()
        if reading.missing_code is not None and label not in amounts and column(table.frame, label).dtype.kind != "b"
    }
    codes = _codes_in(table, codes)
    if not codes:
        return table

    def gapped(role: str, values: pd.Series) -> pd.Series:
        is_coded = role in ("by", "var") and values.name in codes
        return with_gaps(values, codes[values.name]) if is_coded else values

    table = replace(table, frame=_with_gaps(codes, table.frame), roles=table.roles.map(gapped))
    if table.has_rows:
        return table
    lazy = cast("DaskTable", table)
    gapping = partial(_with_gaps, codes)
    return replace(lazy, dask_frame=lazy.dask_frame.map_partitions(gapping, meta=gapping(lazy.dask_frame._meta)))


def _with_gaps(codes: Codes, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for label, code in codes.items():
        frame[label] = with_gaps(column(frame, label), code)
    return frame


def _codes_in(table: Table, codes: Codes) -> Codes:
    """Those that occur. Any other column keeps its dtype."""

    def count(rows: Rows, _: Advance) -> list[dict[Label, int]]:
        return [{label: int(column(rows.frame, label).isin([code]).sum()) for label, code in codes.items()}]

    if not codes:
        return {}
    (counts,), _ = table.keeping(list(codes), None).scan(count, ignore)
    return {label: codes[label] for label, number in cast(dict[Label, int], counts).items() if number}


def _levels_in(table: Table, labels: list[Label]) -> dict[Label, dict[Hashable, int]]:
    """How many rows that have any weight hold each level."""

    def count(rows: Rows, _: Advance) -> list[dict[Label, dict[Hashable, int]]]:
        return [{label: _counts(column(rows.frame, label)[rows.weights > 0]) for label in labels}]

    if not labels:
        return {}
    (counts,), _ = table.keeping(labels, None).scan(count, ignore)
    return cast(dict[Label, dict[Hashable, int]], counts)


def _counts(values: pd.Series) -> dict[Hashable, int]:
    if holds_collections(values):
        return {}
    codes, levels = factorise(values)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
    return {level: count for level, count in zip(levels, counts, strict=True) if count}
