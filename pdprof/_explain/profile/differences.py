"""`versus=`: each curve less that of the first group or model."""

from dataclasses import replace

import numpy as np
import xarray as xr

from pdprof._explain.profile.compute import ModelProfiles
from pdprof._explain.versus import on_shared_draws, warn_of_empty_first_group
from pdprof._result.band import band_around
from pdprof._result.inference import dominant_skew
from pdprof._result.labels import as_text
from pdprof._result.layout import with_fields
from pdprof._run.members import Members
from pdprof._stats.draws import Uncertain
from pdprof._uncertainty.variance import shared_draws

#: How a field of a difference follows from its two sides. The rest, such as `n`, stay those of the later side.
_COMBINED = {
    "yhat": np.subtract,
    "yhat_error": np.subtract,
    "yhat_missing": np.subtract,
    "baseline": np.subtract,
    "band_skew": np.subtract,
    "support": np.minimum,
    "freedom": np.minimum,
    "level_freedom": np.fmin,
}


def with_shared_draws(computed: list[ModelProfiles], fits: list[Members]) -> tuple[list[ModelProfiles], list[Members]]:
    """Paired models, with only the draws that none of them has lost."""
    variances = [members.variance for members in fits]
    shared = [replace(model, errors=[{} for _ in model.errors]) for model in computed]
    for index, by_kind in enumerate(computed[0].errors):
        for kind in by_kind:
            curves = [
                Uncertain(model.curves[index].by_kind[kind].value, model.errors[index][kind]) for model in computed
            ]
            for model, curve in zip(shared, shared_draws(variances, curves), strict=True):
                model.errors[index][kind] = curve.errors
    paired = zip(fits, on_shared_draws(variances), strict=True)
    return shared, [members._replace(variance=variance) for members, variance in paired]


def less_first(ds: xr.Dataset, dim: str) -> xr.Dataset:
    """The differences along `dim`, which loses its first label."""
    first, others = ds.isel({dim: 0}), ds.isel({dim: slice(1, None)})
    if dim == "group" and not first["weight"].any() and first["yhat"].isnull().all():
        warn_of_empty_first_group(first[dim].item())
    fields = {
        name: xr.apply_ufunc(combine, others[name].variable, first[name].variable)
        for name, combine in _COMBINED.items()
        if name in ds and dim in ds[name].dims
    }
    if "band_skew" in fields:
        fields["band_skew"] = dominant_skew(fields["band_skew"], fields["yhat_error"])
    if "se" in ds:
        fields |= _band_from_rows(fields["yhat"], others, first)
    return with_fields(others, fields).assign_attrs(versus=dim, versus_label=str(as_text(ds[dim].values[:1])[0]))


def _band_from_rows(difference: xr.Variable, others: xr.Dataset, first: xr.Dataset) -> dict[str, xr.Variable]:
    """Groups share no rows, so their variances add. The side with fewer degrees of freedom sets the multiplier."""
    se = (others["se"].variable ** 2 + first["se"].variable ** 2) ** 0.5
    multipliers = [((side["upper"] - side["yhat"]) / side["se"].where(side["se"] > 0)) for side in (others, first)]
    multiplier = xr.apply_ufunc(np.fmax, *(values.variable for values in multipliers))
    return band_around(difference, se, multiplier.fillna(0))
