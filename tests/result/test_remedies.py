"""The advice of each refusal works, and ordinary selections keep their bands."""

import numpy as np
import pandas as pd
import pytest

import pdprof
from tests.plain import additive


def profile(df, var="x", **options):
    return df.explain.profile(additive, var, **{"grid": 5} | options)


def calibrations(df, **options):
    halves = {"a": df[:120], "b": df[120:]}
    return pdprof.compare({name: rows.explain.calibration("x", "z", "x", **options) for name, rows in halves.items()})


ADVICE = {
    "dim=": (
        lambda df: pdprof.compare({"a": profile(df, by="g")}, "group"),
        lambda df: pdprof.compare({"a": profile(df, by="g")}, dim="run"),
    ),
    "Centre first": (
        lambda df: profile(df).explain.transform(np.exp).explain.center(),
        lambda df: profile(df).explain.center().explain.transform(np.exp),
    ),
    'on="zero"': (
        lambda df: profile(df).drop_vars("baseline").explain.center("prediction"),
        lambda df: profile(df).drop_vars("baseline").explain.center(on="zero"),
    ),
    "every variable": (
        lambda df: profile(df, ["x", "z"]).explain.center(at={"x": 0}),
        lambda df: profile(df, ["x", "z"]).explain.center(at={"x": 0, "z": 0}),
    ),
    'kind="individual"': (
        lambda df: profile(df).explain.cluster(2),
        lambda df: profile(df, kind="individual").explain.cluster(2),
    ),
    "bins=": (
        lambda df: calibrations(df).explain.plot(),
        lambda df: calibrations(df, bins=[-9, 0, 9]).explain.plot(),
    ),
    "points that are positive": (
        lambda df: profile(df).explain.plot(xscale="log"),
        lambda df: profile(df).sel(grid=slice(0.1, None)).explain.plot(xscale="log"),
    ),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_following_the_advice(frame, advice):
    refused, mended = ADVICE[advice]
    with pytest.raises((ValueError, KeyError), match=advice):
        refused(frame)
    assert mended(frame) is not None


@pytest.mark.parametrize(
    "keep",
    [
        lambda ds: ds.squeeze(),
        lambda ds: ds.isel(point=1),
        lambda ds: ds.explain["level"],
        lambda ds: ds.where(ds.n > 20),
        lambda ds: ds.astype("float32"),
        lambda ds: ds.explain.center("first").explain.transform(np.exp),
        lambda ds: pdprof.compare({"a": ds, "b": ds.drop_vars(["se", "lower", "upper", "band_check", "p_flat"])}),
    ],
)
def test_selections_keep_their_bands_in_a_table(frame, keep):
    smf = pytest.importorskip("statsmodels.formula.api")
    ds = frame.explain.profile(smf.ols("z ~ x + level", frame).fit(), grid={"x": 5}, ci=0.9)
    assert keep(ds).explain.to_frame().lower.notna().any()


@pytest.mark.parametrize("weights", [None, "w"])
def test_bins_without_events_keep_their_intervals(frame, weights):
    df = frame.assign(p=1 / (1 + np.exp(-3 * frame.x)), y=(frame.x > 0).astype(int))
    assert df.explain.calibration("p", "y", weights=weights).explain.to_frame().actual_upper.notna().any()


@pytest.mark.parametrize("call", [pdprof.center, pdprof.importance, pdprof.to_frame, pdprof.transform, pdprof.cluster])
def test_a_table_in_place_of_a_profile_is_refused_by_name(call):
    further = {pdprof.transform: [abs], pdprof.cluster: [2]}.get(call, [])
    with pytest.raises(TypeError, match="not a DataFrame"):
        call(pd.DataFrame({"estimate": [1.0]}), *further)
