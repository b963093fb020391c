import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pdprof
from pdprof import PdprofWarning
from tests.plain import close, curves, interacting

XZ = ["x", "z"]


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda d: pl.from_pandas(d).lazy(), pa.Table.from_pandas])
def test_other_libraries_tables(frame, convert):
    model = LinearRegression().fit(frame[XZ], frame.w)
    ds = pdprof.profile(convert(frame), model, "x", grid=[0, 1], weights=pl.Series(frame.w), by="g")
    for group, rows in frame.groupby("g"):
        close(ds.yhat.sel(group=group), np.average(curves(model.predict, rows[XZ], "x", [0, 1]), 0, rows.w))


def test_a_function_gets_the_users_kind_of_table():
    table = pl.DataFrame(
        {
            "n": [1, None, 3],
            "f": [np.nan, 1, 2],
            "e": pl.Series(list("aba"), dtype=pl.Enum(["b", "a"])),
            "d": [datetime.date(2024, 1, 1)] * 3,
        }
    )
    seen = []
    predicted = pdprof.predict(table, lambda d: seen.append(d) or d["n"].fill_null(0) + d["f"].fill_nan(10))
    assert predicted.tolist() == [11, 1, 5]
    assert all(one.schema == table.schema for one in seen)
    close(pdprof.profile(table, lambda d: d["n"].fill_null(0), "n", grid=[2.5]).yhat, 2.5)
    arrow = pa.table({"n": [1, None, 3], "k": [1, 1, 1]})
    assert pdprof.predict(arrow, lambda d: d.column("n").fill_null(7)).tolist() == [1, 7, 3]
    close(pdprof.profile(np.array([[1, 2], [3, 4]]), lambda a: a[:, 0] * a[:, 1], 1).yhat, [4, 8])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1]}, r"builtins.dict.*pd.DataFrame\(data\)"),
        (np.ones(3), "shape"),
        ("data.csv", "read_csv"),
        (pd.Series([1]), "to_frame"),
    ],
)
def test_what_cannot_be_taken_is_named(data, message):
    with pytest.raises(TypeError, match=message):
        pdprof.corr_r(data)


def test_by_a_list(frame):
    frame = frame.assign(g=frame.g.where(frame.x < 1), p=frame.x)
    scores = frame.explain.r2("p", "z", by=["g", "w"])
    want = frame.groupby(["g", "w"], dropna=False)[["z", "p"]].apply(lambda d: r2_score(d.z, d.p))
    assert scores.index.names == ["g", "w"]
    close(scores, want)
    ds = frame.explain.profile(lambda d: d.x * d.w, "x", grid=[1], by=["g", frame.w])
    assert ds.group.values.tolist()[:2] == ["u, 1", "u, 2"]
    close(ds.yhat, ds.w)
    assert frame[:2].explain.profile(interacting, "x", by=["g", "w"]).group.values.tolist() == ["g", "w"]


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    coords = {"time": pd.date_range("2020-01-01", periods=24, freq="MS"), "lat": [10, 20, 30]}
    fields = {name: (("time", "lat"), rng.normal(size=(24, 3)), {"units": "K"}) for name in "ab"}
    return xr.Dataset(fields, coords)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_dataset_with_a_land_mask(cells, chunked):
    sea = cells.where(cells.lat < 30).assign(area=1 + cells.lat)
    sea = sea.chunk(time=9) if chunked else sea
    model = LinearRegression().fit(cells.to_dataframe(), (cells.a + 2 * cells.b).values.ravel())
    with pytest.warns(PdprofWarning, match="24 cells"):
        ds = sea.explain.profile(model, "a", grid=[0], by="time.season", weights="area")
    close(
        ds.yhat,
        (2 * sea.b * sea.area).groupby("time.season").sum(...) / (sea.b * 0 + sea.area).groupby("time.season").sum(...),
    )
    assert ds.grid.attrs["units"] == "K"
    with pytest.warns(PdprofWarning, match="24 cells"):
        xr.testing.assert_allclose(sea.explain.predict(model), (sea.a + 2 * sea.b).compute())


@pytest.mark.parametrize("lazy", [False, True])
def test_blank_rows_are_left_out(frame, lazy):
    padded = frame[["x", "z", "w", "g"]].reindex(range(-7, 243))
    padded.loc[0, ["x", "z", "w"]] = [np.nan, np.nan, 0]
    model = LinearRegression().fit(frame[XZ], frame.w)
    with pytest.warns(PdprofWarning, match="^10 rows"):
        ds = pdprof.profile(dd.from_pandas(padded, 4) if lazy else padded, model, "x", grid=[0, 1], weights="w")
    close(ds.yhat, np.average(curves(model.predict, frame[XZ][1:], "x", [0, 1]), 0, frame.w[1:]))


@pytest.mark.parametrize("lazy", [False, True])
def test_rows_that_lack_only_the_inputs_stay(lazy):
    frame = pd.DataFrame({"a": [1, np.nan], "b": [2, np.nan], "note": [0.5, 0.5]})
    with pytest.warns(PdprofWarning, match="1 rows lack all of the model's inputs"):
        ds = pdprof.profile(
            dd.from_pandas(frame, 1) if lazy else frame, lambda d: d.b.fillna(10), "a", features=["a", "b"]
        )
    close(ds.yhat, 6)
    assert frame[["a"]].explain.profile(lambda d: d.a.fillna(5)).n_missing.item() == 1


def test_a_row_of_zero_weight_never_reaches_the_model(frame):
    def strict(d):
        assert not (d.z == -999).any()
        return d.x

    frame.loc[::2, ["z", "w"]] = [-999, 0]
    kept = frame[frame.w > 0]
    close(frame.explain.r2(strict, "z", weights="w"), r2_score(kept.z, kept.x, sample_weight=kept.w))
    close(frame.explain.profile(strict, "x", grid=[2], weights="w").yhat, 2)
    assert frame.explain.predict(strict, weights="w").isna().sum() == 120


def test_results_are_per_unit_of_exposure(frame):
    ds = frame.explain.profile(lambda d: d.w * d.x**2, "x", grid=5, exposure="w", target="count")
    close(ds.yhat, ds.grid**2)
    close((ds.observed * ds.observed_weight).sum(), frame["count"].sum())
    close((ds.predicted * ds.observed_weight).sum(), (frame.w * frame.x**2).sum())
    close(
        frame.explain.r2("x", "count", exposure="w"), r2_score(frame["count"] / frame.w, frame.x, sample_weight=frame.w)
    )
    with pytest.raises(ValueError, match="2 rows have zero exposure"):
        pd.DataFrame({"n": [1, 2, 0, 1], "e": [0, 0, 0, 1], "p": 1}).explain.r2("p", "n", exposure="e")


def test_predict_labels_outputs_and_models(frame):
    model = LogisticRegression().fit(frame[XZ], frame.level)
    frame.index = frame.index[::-1]
    want = pd.DataFrame(model.predict_proba(frame[XZ]), frame.index, pd.Index(list("abcd"), name="output"))
    pd.testing.assert_frame_equal(frame.explain.predict(model), want)
    pd.testing.assert_frame_equal(frame.explain.predict({"m": model})["m"], want)
    close(pdprof.predict(dd.from_pandas(frame, 3, sort=False), model, output="b").compute(), want.b)


def test_several_targets(frame):
    model = Ridge().fit(frame[["x"]], frame[["z", "w"]])
    want = r2_score(frame[["z", "w"]], model.predict(frame[["x"]]), multioutput="raw_values")
    for pred in (model, model.predict(frame[["x"]])):
        scores = frame.explain.r2(pred, ["z", "w"])
        assert scores.index.tolist() == ["z", "w"]
        close(scores, want)
    close(frame.explain.r2({"m": model}, ["z", "w"])["m"], want)


@pytest.mark.parametrize("spacing", ["quantile", "uniform"])
def test_periods_are_ordered_like_dates(spacing):
    frame = pd.DataFrame({"month": pd.period_range("2005-01", periods=200, freq="M")})
    ds = frame.explain.profile(lambda d: d.month.dt.year * 100 + d.month.dt.month, "month", spacing=spacing)
    close(ds.yhat, ds.grid.dt.year * 100 + ds.grid.dt.month)
    assert (ds.grid.dt.day == 1).all()
    close(frame.explain.profile(lambda d: d.month.dt.month, "month", grid=["2006-03"]).yhat, 3)


def test_labels_are_not_guessed_from_masks_or_datasets(cells):
    with pytest.raises(TypeError, match="mask"):
        pd.DataFrame(np.eye(3)).explain.profile(lambda d: d[0], [True, False, True])
    with pytest.raises(TypeError, match="second Dataset"):
        pdprof.corr_r(cells, cells)


def test_the_declared_target_is_no_variable(frame):
    frame = frame[["x", "z", "w"]]
    frame.attrs["target"] = "z"
    assert frame.explain.profile(lambda d: d.x)["variable"].values.tolist() == ["x", "w"]


def test_dask_keeps_missing_text_and_scikit_learns_settings(frame):
    frame = frame.assign(town=[np.nan, "Lund", "Oslo"] * 80)[["x", "town"]]
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, Ridge()).fit(frame, frame.x + 3 * frame.town.isna())
    lazy = dd.from_pandas(frame, 3)
    close(pdprof.profile(lazy, model, "x", grid=[0, 1]).yhat, curves(model.predict, frame, "x", [0, 1]).mean(axis=0))
    with sklearn.config_context(working_memory=77):
        close(pdprof.profile(lazy, lambda d: d.x * 0 + sklearn.get_config()["working_memory"], "x", grid=[0]).yhat, 77)


def test_embeddings_and_free_text_are_skipped(frame):
    rng = np.random.default_rng(0)
    text = [" ".join(rng.choice(["good", "bad", "fine", "poor", "odd", "new"], 6)) for _ in range(240)]
    frame = frame[["x", "level"]].assign(text=text, vector=list(rng.normal(size=(240, 4))))
    reader = make_pipeline(make_column_transformer((CountVectorizer(), "text"), ("passthrough", ["x"])), Ridge())
    reader.fit(frame, frame.x)

    def model(d):
        return reader.predict(d) + np.stack(d.vector)[:, 0]

    for call in (
        lambda: frame.explain.diagnose(model).index,
        lambda: frame.explain.interactions(model, sample=20)["variable"].values,
    ):
        with pytest.warns(PdprofWarning, match="left out") as seen:
            assert set(call()) == {"x", "level"}
        assert len(seen) == 2
