"""The pass that calls the model: every estimator's summary of one partition."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdprof._engines.base import Batch, Engine, SharedCurves
from pdprof._engines.predict import predict_rows
from pdprof._inputs.grid import Grid
from pdprof._inputs.levels import Groups
from pdprof._inputs.rows import Rows
from pdprof._models.observed import observed_values
from pdprof._stats.arrays import Array
from pdprof._stats.estimator import Chunk, Estimator
from pdprof._stats.means import Means
from pdprof._stats.merging import merge


@dataclass(frozen=True)
class Averaging:
    """A job whose summary is keyed by (model, variable, name), with None for a whole model's entries."""

    engines: list[Engine]
    grids: list[Grid]
    estimators: list[list[dict[str, Estimator]]]  # by model and variable
    groups: Groups
    keep_curves: bool = False
    with_bands: bool = False
    own_power: int = 0

    def __call__(self, rows: Rows) -> dict[Any, Any]:
        summary: dict[Any, Any] = {}
        for model, engine in enumerate(self.engines):
            size = engine.chunk_rows(self._points_per_row(model))
            for start, chunk in zip(range(0, len(rows), size), rows.chunks(size), strict=True):
                share = len(chunk) / len(rows) / len(self.engines)
                chunk = replace(chunk, advance=lambda part, share=share: rows.advance(part * share))  # type: ignore[misc]
                summary = merge(summary, self._chunk(model, chunk, rows.start + start))
        return summary

    def _points_per_row(self, model: int) -> int:
        # Bands for accumulated profiles spread each row over three vectors as long as the grid.
        return max(
            len(grid) * (1 + 2 * self.with_bands)
            if self.with_bands or self._is_dense(chosen)
            else sum(estimator.points_per_row or 0 for estimator in chosen.values()) * 4
            for grid, chosen in zip(self.grids, self.estimators[model], strict=True)
        )

    def _is_dense(self, chosen: dict[str, Estimator]) -> bool:
        return self.keep_curves or any(estimator.points_per_row is None for estimator in chosen.values())

    def _chunk(self, model: int, rows: Rows, start: int) -> dict[Any, Any]:
        counted = rows.weights > 0
        if counted.all():
            return self._summarise(model, rows, start + np.arange(len(rows)), average=True)
        # A row without weight is a row repeated no times: not even its NaN may enter an average.
        summary: dict[Any, Any] = {}
        for average, chosen in ((True, np.flatnonzero(counted)), (False, np.flatnonzero(~counted))):
            if len(chosen) and (average or self.keep_curves):
                summary = merge(summary, self._summarise(model, rows.take(chosen), start + chosen, average))
        rows.advance(1.0)
        return summary

    def _summarise(self, model: int, rows: Rows, positions: Array, average: bool) -> dict[Any, Any]:
        batch = self.engines[model].load(rows.frame)
        groups = self.groups.of(rows.side.get("by"), len(rows))
        summary: dict[Any, Any] = {}
        if average:
            summary[model, None, "baseline"] = batch.own_means(rows.weights, groups, self.own_power)
        if self.keep_curves:
            summary[model, None, "row_prediction"] = [(positions, batch.own)]
        compared = self._compared(rows, batch) if average and "target" in rows.side else {}
        for index, grid in enumerate(self.grids):
            chosen = self.estimators[model][index] if average else {}
            chunk = Chunk(rows.weights, groups, partial(grid.place, rows.frame))
            needs = None if self._is_dense(chosen) else [estimator.needs(chunk) for estimator in chosen.values()]
            curves = SharedCurves(batch, index, needs)
            found = {kind: estimator.summarise(chunk, curves) for kind, estimator in chosen.items()}
            if self.keep_curves:
                found["ice"] = [(positions, curves.dense()[:, : len(grid)])]
            if "local" in chosen and grid.gap is not None:
                gaps = chunk.placement.missing
                found["missing"] = Means.of(batch.own[gaps, None], rows.weights[gaps, None], groups.take(gaps))
            for name, values in compared.items():
                used = (chunk.placement.nearest >= 0) & ~np.isnan(compared["observed"][:, 0])
                points = chunk.placement.nearest[used]
                found[name] = Means.at_points(values[used], rows.weights[used], groups.take(used), points, len(grid))
            summary |= {(model, index, name): value for name, value in found.items()}
            rows.advance(1 / len(self.grids))
        return summary

    def _compared(self, rows: Rows, batch: Batch) -> dict[str, Array]:
        """The observed and predicted response. A link cannot be applied to observed 0s and 1s."""
        models = [engine.model for engine in self.engines]
        judge = next((one for one in models if one.adapter.classes is not None), models[0])
        observed = observed_values(rows.side["target"], judge.adapter.classes, judge.settled.labels)
        on_link = batch.model.scale == "link" and batch.model.adapter.has_link
        predicted = predict_rows(replace(batch.model, scale="response"), rows.frame) if on_link else batch.own
        return {"observed": np.column_stack([one.value for one in observed]), "predicted": predicted}
