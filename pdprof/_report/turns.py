"""How far the curves on the page turn back. They are averages, whereas a diagnosis's reversal is one row's own."""

from typing import NamedTuple

import numpy as np

from pdprof._inputs.frame import Label
from pdprof._report.findings import ROUNDING, Findings
from pdprof._result.reading import one_variable
from pdprof._stats.arrays import Array


class Turn(NamedTuple):
    variable: Label
    is_rising: bool  # from the curve's first point to its last
    size: float  # of the largest move the other way


def largest_turn(findings: Findings, model: Label, inputs: list[Label]) -> Turn | None:
    """Among this model's accumulated profiles of these inputs; None if none is drawn for a single output."""
    turns = []
    for profiles in findings.profiles:
        if profiles.sizes.get("output", 1) > 1:
            continue
        for label in inputs:
            if str(label) in profiles["variable"].values:
                curves = one_variable(profiles, label)["yhat"]
                curves = curves.isel(model=findings.names.index(model), missing_dims="ignore")
                if "kind" in curves.dims:
                    curves = curves.sel(kind="accumulated")
                by_group = curves.transpose(..., "grid").values.reshape(-1, curves.sizes["grid"])
                turns += [_turn(label, curve[np.isfinite(curve)]) for curve in by_group if np.isfinite(curve).any()]
    return max(turns, key=lambda turn: turn.size, default=None)


def _turn(label: Label, curve: Array) -> Turn:
    is_rising = bool(curve[-1] >= curve[0])
    upward = curve if is_rising else -curve
    size = float((np.maximum.accumulate(upward) - upward).max())
    return Turn(label, is_rising, size if size > ROUNDING * np.abs(curve).max() else 0.0)
