"""What a profile's band takes from the models: the range of their response, and their rare levels."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from pdprof._explain.profile.compute import ModelProfiles
from pdprof._explain.profile.plan import NEARBY
from pdprof._inputs.grid import Grid
from pdprof._models.links import is_logarithmic
from pdprof._models.model import Predictor
from pdprof._result.layout import with_fields
from pdprof._run.members import Members
from pdprof._stats.arrays import Array
from pdprof._stats.draws import Uncertain
from pdprof._stats.ranges import ends_on_scale
from pdprof._stats.skew import link_skew

_FAR_MARGINS = np.array([[-40.0], [40.0]])


def level_dof(fits: list[Members], grid: Grid) -> Array | None:
    """By (model, point): a rare level's degrees of freedom, 0 if it has too few rows, and NaN at other points.

    None if no level is rare.
    """
    points = grid.points.astype(object).where(grid.points.notna(), None)
    dof = np.nan_to_num([members.variance.dof_at(grid.label, points) for members in fits], nan=0.0, posinf=np.inf)
    is_rare = dof < np.array([[members.variance.dof] for members in fits])
    return np.where(is_rare, dof, np.nan) if is_rare.any() else None


def band_skew(computed: list[ModelProfiles], models: list[Predictor], index: int, kinds: Sequence[str]) -> Array | None:
    """By (kind, model, group, output, point), for the variable at `index`. None if no model's response has a range."""
    scales = [_band_scale(model) for model in models]
    if not any(scales):
        return None

    def skew(profiles: ModelProfiles, model: Predictor, scale: str, kind: str) -> Array:
        # An accumulated effect is no probability or rate, but its steps are between those of nearby rows.
        of = NEARBY if kind == "accumulated" else kind
        curve = Uncertain(profiles.curves[index].by_kind[of].value, profiles.errors[index][of])
        if not scale:
            return np.zeros(curve.value.shape)
        return link_skew(curve.value, curve.se, profiles.baseline[:, None], scale, saturates=model.facts.has_link)

    by_kind = [[skew(*each, kind) for each in zip(computed, models, scales, strict=True)] for kind in kinds]
    return np.array(by_kind).swapaxes(-1, -2)


def within_range(ds: xr.Dataset, models: list[Predictor]) -> xr.Dataset:
    """With the bands of partial and local dependence formed on the scale that keeps them in the response's range."""
    by_model = xr.Variable("model", [_band_scale(model) for model in models])
    scales = by_model if "model" in ds.dims else by_model[0]
    is_bounded = (scales != "") & (ds["kind"].variable != "accumulated")
    if not is_bounded.any():
        return ds
    yhat, lower, upper = (ds[name].variable for name in ("yhat", "lower", "upper"))
    margin = ((upper - lower) / 2).where(is_bounded)
    for scale in set(by_model.values) - {""}:
        ends = xr.apply_ufunc(ends_on_scale, yhat, margin, kwargs={"scale": scale}, output_core_dims=[[], []])
        is_other = ~is_bounded | (scales != scale)
        lower, upper = lower.where(is_other, ends[0]), upper.where(is_other, ends[1])
    return with_fields(ds, {"lower": lower, "upper": upper, "band_margin": margin})


def _band_scale(model: Predictor) -> str:
    """Either "logit" for a probability, "log" under a log link, or nothing."""
    facts = model.facts
    if model.scale == "link":
        return ""
    if facts.classes is not None or facts.has_times:
        return "logit"
    if facts.inverse_link is None:
        return ""
    try:
        with np.errstate(all="ignore"):
            if is_logarithmic(facts.inverse_link):
                return "log"
            limits = np.sort(np.ravel(facts.inverse_link(_FAR_MARGINS)))
    except ValueError:  # a user's `inverse` that takes only its own range or width is neither of the two links
        return ""
    return "logit" if np.allclose(limits, [0, 1], atol=0.01) else ""
