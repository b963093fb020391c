import inspect
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pdprof
from tests.plain import Counting, additive, close, curves, interacting


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"var": "cuont"}, KeyError, "Did you mean 'count'"),
        ({"var": 0}, KeyError, "no column 0"),
        ({"var": []}, ValueError, "var is empty"),
        ({"kind": "shap"}, ValueError, "kind='shap'"),
        ({"grid": 1}, ValueError, "at least 2"),
        ({"grid": 2.5}, TypeError, "whole number"),
        ({"grid": [0, np.nan]}, ValueError, "missing"),
        ({"grid": ["1", "2"]}, TypeError, "text"),
        ({"grid": {"xx": 3}}, KeyError, "grid.*'x'"),
        ({"grid": 100_001}, ValueError, "100,000"),
        ({"grid": range(10**12)}, ValueError, "100,000"),
        ({"spacing": "log"}, ValueError, "spacing"),
        ({"bandwidth": -1}, ValueError, "bandwidth"),
        ({"bandwidth": 1, "span": 0.2}, ValueError, "only one"),
        ({"span": 0}, ValueError, "span"),
        ({"ci": 95}, ValueError, "0.95"),
        ({"weights": "x"}, ValueError, "negative"),
        ({"weights": [np.nan] * 240}, ValueError, "missing"),
        ({"weights": [0] * 240}, ValueError, "all zero"),
        ({"weights": [1, 2]}, ValueError, "length"),
        ({"weights": "level"}, TypeError, "text"),
        ({"by": "gg"}, KeyError, "by.*'g'"),
        ({"rows": 3}, ValueError, "individual"),
        ({"rows": [True] * 240, "kind": "ice"}, TypeError, "mask"),
        ({"sample": 0}, ValueError, "sample"),
        ({"sample": 0.5}, TypeError, "sample"),
        ({"engine": "gpu"}, ValueError, "engine"),
        ({"scale": "link"}, ValueError, "margin"),
    ],
)
def test_bad_options_are_refused_before_the_model_is_called(frame, options, error, message):
    model = Counting(additive)
    with pytest.raises(error, match=message):
        frame.explain.profile(model, **{"var": "x", **options})
    assert not model.batches


def test_bad_frames(frame):
    with pytest.raises(ValueError, match="empty"):
        frame.iloc[:0].explain.profile(additive, "x")
    doubled = pd.concat([frame, frame[["w"]]], axis=1)
    with pytest.raises(ValueError, match="'w' is a duplicate"):
        doubled.explain.profile(additive, "x")
    assert doubled.explain.profile(lambda d: d.x, "x", features=["x"]).yhat.notnull().all()
    with pytest.raises(TypeError, match="DataFrame"):
        pdprof.profile(frame.to_dict(), additive, "x")


def test_an_oversized_result_is_refused_before_memory_is_spent():
    df, model = pd.DataFrame({"x": np.arange(100_000.0)}), Counting(lambda d: d.x)
    tracemalloc.start()
    with pytest.raises(ValueError, match="500 million"):
        df.explain.profile(model, "x", "ice", grid=10_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert not model.batches


def test_rows_by_label_number_and_new_cases(frame):
    frame.index = [f"r{i}" for i in range(240)]
    ds = frame.explain.profile(interacting, "x", ["pd", "ice"], rows=["r7", "r2", "r7"])
    assert ds.row.values.tolist() == ["r7", "r2"]
    close(ds.ice, curves(interacting, frame.iloc[[7, 2]], "x", ds.grid.values))
    close(ds.row_value, frame.x.iloc[[7, 2]])
    close(ds.yhat, curves(interacting, frame, "x", ds.grid.values).mean(axis=0))
    drawn = [
        frame.explain.profile(interacting, "x", "ice", rows=5, seed=seed).row.values.tolist() for seed in (0, 0, 1)
    ]
    assert drawn[0] == drawn[1] != drawn[2]
    new = pd.DataFrame({"level": ["d"], "count": [9], "z": [1], "x": [0]}, index=["new"])
    ds = frame.explain.profile(interacting, "x", "ice", rows=new, features=list(new))
    close(ds.ice, np.sin(ds.grid) + 9 * ds.grid**2 + 4)
    with pytest.raises(KeyError, match="no label 3"):
        frame.explain.profile(interacting, "x", "ice", rows=["r1", 3])


def test_sample_keeps_the_whole_grid(frame):
    ds = frame.explain.profile(interacting, "x", ["pd", "ice"], sample=30, seed=4)
    assert ds.n.sum() == 30
    assert ds.grid[[0, -1]].values.tolist() == [frame.x.min(), frame.x.max()]
    close(ds.yhat, curves(interacting, frame.loc[ds.row.values], "x", ds.grid.values).mean(axis=0))


def test_rows_without_a_group_form_their_own(frame):
    by = frame.g.mask(frame.index < 10).iloc[::-1]
    ds = frame.explain.profile(additive, "x", by=by)
    assert ds.group.values.tolist() == ["u", "v", "(missing)"]
    close(ds.baseline.sel(group="(missing)"), additive(frame[:10]).mean())


def test_a_column_the_model_ignores_is_flat_with_a_warning(frame):
    with pytest.warns(pdprof.PdprofWarning, match="does not take 'z'"):
        ds = frame.explain.profile(lambda d: d.x, "z", features=["x"])
    close(ds.yhat, [frame.x.mean()] * ds.sizes["grid"])


def test_progress_shows_only_when_asked_or_slow(frame, capsys, monkeypatch):
    frame.explain.profile(additive, "x")
    assert not capsys.readouterr().err
    frame.explain.profile(additive, "x", progress=True)
    assert "100%" in capsys.readouterr().err
    monkeypatch.setattr("pdprof._progress._DELAY_SECONDS", 0.0)
    frame.explain.profile(additive, "x")
    assert "Profiles" in capsys.readouterr().err


def test_the_accessor_is_the_function(frame):
    parameters = list(inspect.signature(pdprof.profile).parameters.values())
    assert list(inspect.signature(frame.explain.profile).parameters.values()) == parameters[1:]
    xr.testing.assert_identical(frame.pipe(pdprof.profile, additive, "x"), frame.explain.profile(additive, "x"))


def test_a_sample_larger_than_a_dask_frame_gives_every_row_a_curve(frame):
    ds = pdprof.profile(dd.from_pandas(frame, 3), interacting, "x", "ice", grid=[0.0, 1.0], sample=len(frame) + 1)
    close(ds.ice, curves(interacting, frame, "x", [0.0, 1.0]))
