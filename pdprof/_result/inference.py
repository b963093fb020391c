"""What follows from a profile's `yhat_error`: its band, and the tests of whole curves."""

from typing import cast

import numpy as np
import scipy
import xarray as xr

from pdprof._result.band import band_around, meaning, standard_error
from pdprof._result.curvewise import centring_weight, curve_levels
from pdprof._result.layout import with_fields
from pdprof._result.reading import grid_dim
from pdprof._stats.arrays import Array
from pdprof._stats.simultaneous import pointwise_confidence, whole_curve_p
from pdprof._stats.skew import MATCHED_ERRORS, without_skew

_ROUNDING = 1e-12  # of the predictions


def point_dof(ds: xr.Dataset, reference: xr.DataArray | None = None) -> xr.Variable:
    """The degrees of freedom at each point, or of its distance from a mean with the weights `reference`.

    They are 0 where too few rows have the level.
    """
    along = grid_dim(ds)
    dof: xr.Variable = ds["freedom"].variable + xr.Variable(along, np.zeros(ds.sizes[along]))
    if "level_freedom" not in ds:
        return dof
    dof = cast(xr.Variable, xr.apply_ufunc(np.fmin, dof, ds["level_freedom"].variable))
    if reference is None:
        return dof
    of_contrast: xr.Variable = xr.apply_ufunc(
        _contrast_dof, dof, reference.variable > 0, input_core_dims=[[along], [along]], output_core_dims=[[along]]
    )
    return of_contrast


def _contrast_dof(dof: Array, is_in_reference: Array) -> Array:
    """A point is set against the other points of the reference, which are known as well as the best of them."""
    absent = -1.0
    candidates = np.where(is_in_reference, dof, absent)
    ranked = np.sort(np.insert(candidates, 0, absent, axis=-1), axis=-1)
    best, second = ranked[..., -1:], ranked[..., -2:-1]
    of_others = np.where(candidates == best, second, best)
    return np.where(of_others == absent, dof, np.minimum(dof, of_others))


def band_multiplier(ds: xr.Dataset, errors: xr.Variable, dof: xr.Variable) -> xr.Variable:
    """How many standard errors the band reaches to each side, for the kind and confidence that `ds` records."""
    confidence, is_simultaneous = meaning(ds, "ci"), meaning(ds, "band_kind") == "simultaneous"
    if is_simultaneous.any():
        along = grid_dim(ds)
        raised = xr.apply_ufunc(
            pointwise_confidence,
            errors,
            dof.where(is_simultaneous),
            confidence,
            input_core_dims=[["draw", along], [along], []],
            vectorize=True,
        )
        confidence = raised.where(is_simultaneous, confidence)
    multiplier: xr.Variable = xr.apply_ufunc(scipy.stats.t.ppf, (1 + confidence) / 2, dof)
    return multiplier


def centred_skew(ds: xr.Dataset, reference: xr.DataArray | None = None) -> xr.Variable | None:
    """That of each curve's distance from its own mean, or from one with the weights `reference`.

    None unless the response is a probability or has a log link.
    """
    if "band_skew" not in ds:
        return None
    skew = ds["band_skew"]
    weight = centring_weight(ds, skew) if reference is None else reference
    centred: xr.Variable = skew.variable - curve_levels(ds, skew, weight).variable
    return centred.copy(data=np.where(np.isfinite(centred.values), centred.values, 0))


def dominant_skew(skew: xr.Variable, errors: xr.Variable) -> xr.Variable:
    """The skew where it doubles a band's reach, and 0 elsewhere: a contrast then has the interval of `effects`."""
    dominant: xr.Variable = skew.where(MATCHED_ERRORS * abs(skew) > standard_error(errors), 0)
    return dominant


def with_model_band(ds: xr.Dataset) -> xr.Dataset:
    """With `se`, `lower` and `upper`. Accumulated effects, which are centred already, and differences are skewed."""
    errors, dof = ds["yhat_error"].variable, point_dof(ds)
    se = standard_error(errors).where(dof > 0)
    if (skew := centred_skew(ds)) is not None:
        skew = skew.where(ds["kind"].variable == "accumulated", ds["band_skew"].variable * ("versus" in ds.attrs))
    return with_fields(ds, band_around(ds["yhat"].variable, se, band_multiplier(ds, errors, dof), skew))


def rounding_of(ds: xr.Dataset) -> xr.Variable:
    """For each curve, the size below which a change in it is only arithmetic."""
    curves, baseline = (abs(ds[name].variable.where(np.isfinite(ds[name])).fillna(0)) for name in ("yhat", "baseline"))
    rounding: xr.Variable = _ROUNDING * (curves.max(grid_dim(ds)) + baseline)
    return rounding


def with_tests(ds: xr.Dataset, rounding: xr.Variable) -> xr.Dataset:
    """With `p_flat`, and for differences `p_zero`."""
    curves, errors = ds["yhat"], ds["yhat_error"]
    weight = centring_weight(ds, curves)
    shape, shape_errors = (values.variable - curve_levels(ds, values, weight).variable for values in (curves, errors))
    if (skew := centred_skew(ds)) is not None:
        shape = xr.apply_ufunc(without_skew, shape, standard_error(shape_errors), skew)
    tests = {"p_flat": _p_values(ds, shape, shape_errors, point_dof(ds, weight), rounding)}
    if "versus" in ds.attrs:
        level = curves.variable
        if skew is not None:
            level = xr.apply_ufunc(without_skew, level, standard_error(errors.variable), ds["band_skew"].variable)
        p_zero = _p_values(ds, level, errors.variable, point_dof(ds), rounding)
        # An accumulated effect has no level of its own, so only its shape can differ.
        tests["p_zero"] = p_zero.where(ds["kind"].variable != "accumulated", tests["p_flat"])
    return with_fields(ds, tests | {"tested_points": curves.variable.count(grid_dim(ds))})


def _p_values(
    ds: xr.Dataset, curves: xr.Variable, errors: xr.Variable, dof: xr.Variable, rounding: xr.Variable
) -> xr.Variable:
    along = grid_dim(ds)
    core = [[along], ["draw", along], [along], []]
    p: xr.Variable = xr.apply_ufunc(whole_curve_p, curves, errors, dof, rounding, input_core_dims=core, vectorize=True)
    return p
