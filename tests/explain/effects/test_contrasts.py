import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import pdprof
from pdprof import PdprofWarning
from tests.plain import INPUTS, close, interacting, with_value


def mean_at(frame, var, value, weights=None):
    return np.average(interacting(with_value(frame, var, value)), weights=weights)


def test_a_number_goes_from_quartile_to_quartile(frame):
    table = frame.explain.effects(interacting, "x", weights="w")
    low, high = np.quantile(np.repeat(frame.x, frame.w), [0.25, 0.75], method="inverted_cdf")
    rise = interacting(frame.assign(x=high)) - interacting(frame.assign(x=low))
    before, after = (mean_at(frame, "x", value, frame.w) for value in (low, high))
    shares = [np.average(mask, weights=frame.w) for mask in (rise > 0, rise < 0)]
    assert list(table.columns) == ["before", "after", "estimate", "share_up", "share_down", "n"]
    assert table.index.tolist() == [("x", f"{low:.4g} → {high:.4g}")]
    close(table, [before, after, after - before, *shares, 240])


@pytest.mark.parametrize(
    ("others", "expected"), [([7], {"0 → 7": 14}), ([-1, 1, 2, 2, 13], {"0 → 2": 4}), ([-9, -3, -3, 1], {"-3 → 0": 6})]
)
def test_tied_quartiles_give_way_to_a_typical_other_value(others, expected):
    table = pd.DataFrame({"x": [0] * 30 + others}).explain.effects(lambda d: 2 * d.x)
    assert table.estimate["x"].to_dict() == expected


@pytest.mark.parametrize("reference", [None, "b", {"level": "d"}])
def test_each_level_meets_the_reference(frame, reference):
    table = frame.explain.effects(interacting, "level", reference=reference, weights="w", compare="ratio")
    first = frame.groupby("level").w.sum().idxmax() if reference is None else "b" if reference == "b" else "d"
    others = [level for level in "abcd" if level != first]
    assert table.index.get_level_values("contrast").tolist() == [f"{level} vs {first}" for level in others]
    close(
        table.estimate, [mean_at(frame, "level", k, frame.w) / mean_at(frame, "level", first, frame.w) for k in others]
    )


def test_changes_by_variable_and_group(frame):
    change = {"x": 0.01, "z": lambda z: 0.9 * z, "count": (4, 0.5), "level": ("d", "a")}
    table = frame.explain.effects(interacting, INPUTS, change, by="g")
    assert table.index.names == ["g", "variable", "contrast"]
    assert table.loc["u"].index.get_level_values(1).tolist() == ["+0.01", "×0.9", "4 → 0.5", "a vs d"]
    for group, d in frame.groupby("g"):
        pairs = [
            (d, d.assign(x=d.x + 0.01)),
            (d, d.assign(z=0.9 * d.z)),
            (d.assign(count=4), d.assign(count=0.5)),
            (d.assign(level="d"), d.assign(level="a")),
        ]
        close(table.loc[group].estimate, [(interacting(b) - interacting(a)).mean() for a, b in pairs])


def test_a_function_sees_the_whole_column(frame, monkeypatch):
    monkeypatch.setattr("pdprof._engines.base.MOST_CHUNK_ROWS", 7)
    table = frame.explain.effects(lambda d: d.x**2, "x", lambda x: x - x.mean())
    close(table.estimate, -(frame.x.mean() ** 2))
    with pytest.raises(ValueError, match="depends on other rows"):
        pdprof.effects(dd.from_pandas(frame, 3), interacting, "x", lambda x: x - x.mean())


def test_slopes_and_elasticities_leave_out_gaps():
    x = pd.Series([1.0, 2.0, np.nan, 4.0, 7.0])
    for change, want in (("slope", (3 * x**2).mean()), ("elasticity", 3)):
        table = x.to_frame("x").explain.effects(lambda d: d.x.fillna(0) ** 3, "x", change)
        close(table[["estimate", "n"]], [want, 4], 1e-4)


def test_small_integers_do_not_wrap_around():
    frame = pd.DataFrame({"x": np.array([100, 120], np.int8)})
    with pytest.warns(PdprofWarning, match="100% of the rows outside"):
        assert frame.explain.effects(lambda d: d.x, "x", 100).after.item() == 210


def test_dates_take_a_duration():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=101)})
    assert frame.explain.effects(lambda d: d.day.dt.day_of_year, "day", pd.Timedelta(days=2)).estimate.item() == 2
    assert frame.explain.effects(lambda d: d.day.dt.day_of_year).estimate.to_dict() == {
        ("day", "2024-01-26 → 2024-03-16"): 50
    }


def test_a_spline_past_its_knots_shows_the_clip(frame):
    with pytest.raises(ValueError, match=r"lambda x: \(x \+ 1\).clip\(-3.1"):
        frame.explain.effects(smf.ols("z ~ bs(x, 4)", frame).fit(), "x", 1)


def test_at_most_two_predictions_for_each_contrast_and_row():
    frame, asked = pd.DataFrame({"x": np.arange(5000.0), "k": np.arange(5000) % 3}), []
    for change in (None, 1, "slope", "elasticity"):
        asked.clear()
        frame.explain.effects(lambda d: asked.append(len(d)) or 1 + d.x * d.k, "x", change)
        assert sum(asked) < 2 * 5000 + 200


def test_errors_from_rows_are_paired(frame):
    models = {"one": interacting, "other": lambda d: d.x * d.z}
    rises = {name: f(frame.assign(x=1)) - f(frame.assign(x=0)) for name, f in models.items()}
    options = {"var": "x", "change": (0, 1), "ci": 0.9, "uncertainty": "rows"}
    table = frame.explain.effects(models, **options)
    assert "p" not in table
    close(table.se, [rise.sem() for rise in rises.values()])
    close(frame.explain.effects(models, **options, versus="model").se, (rises["other"] - rises["one"]).sem())
    between = frame.explain.effects(interacting, **options, by="g", versus="group")
    close(between.se, np.hypot(*rises["one"].groupby(frame.g).sem()))
    assert between.index.tolist() == [("v", "x", "0 → 1")]


def test_the_row_error_of_a_ratio(frame):
    before, after = np.exp(frame.z * 0), np.exp(frame.z)
    table = frame.explain.effects(
        lambda d: np.exp(d.x * d.z) + d.w, "x", (0, 1), compare="ratio", ci=0.9, uncertainty="rows"
    )
    before, after = before + frame.w, after + frame.w
    close(table.se / table.estimate, (after / after.mean() - before / before.mean()).sem(), 1e-7)


def test_models_and_classes_get_index_levels(frame):
    model = LogisticRegression().fit(frame[["x", "z"]], frame.level)
    table = frame.explain.effects({"m": model}, "x", (0, 1), by=["g", "w"])
    assert table.index.names == ["g", "w", "model", "output", "variable", "contrast"]
    rows = frame.query("g == 'v' and w == 2")[["x", "z"]]
    close(table.loc[("v", 2)].after, model.predict_proba(rows.assign(x=1)).mean(axis=0))


def test_dask_gives_the_same_table(frame):
    options = {
        "var": INPUTS,
        "change": {"z": lambda z: z / 2},
        "by": "g",
        "weights": "w",
        "ci": 0.9,
        "uncertainty": "rows",
    }
    want = frame.explain.effects(interacting, **options)
    pd.testing.assert_frame_equal(
        pdprof.effects(dd.from_pandas(frame, 5), interacting, **options), want, check_index_type=False
    )


def test_a_map_from_a_dataset():
    heat = xr.DataArray(np.arange(24.0).reshape(2, 3, 4), {"lat": [1, 2], "lon": [5, 6, 7]}, ["lat", "lon", "time"])
    table = xr.Dataset({"heat": heat}).explain.effects(
        lambda d: d.heat * d.lat * d.lon, "heat", (0, 1), by=["lat", "lon"]
    )
    close(table.to_xarray().estimate, np.outer([1, 2], [5, 6, 7]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"var": "level", "change": 1}, "is a category"),
        ({"var": "x", "change": "slop"}, "not known"),
        ({"var": "x", "change": (1, 2, 3)}, "two values"),
        ({"var": "x", "change": "slope", "compare": "ratio"}, "rate of change"),
        ({"var": "x", "reference": 1}, "does not apply"),
        ({"var": "level", "reference": "e"}, "no level"),
        ({"var": "x", "versus": "group"}, "by="),
        ({"var": "x", "versus": "model"}, "dict"),
        ({"var": "x", "ci": 0.95}, 'refit.*uncertainty="rows"'),
    ],
)
def test_bad_requests(frame, options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        frame.explain.effects(interacting, **options)


@pytest.mark.parametrize("ends", [(2020.25, 2020.75), (1999.6, 2010.4)])
def test_a_label_does_not_round_the_change_away(frame, ends):
    years = frame.assign(x=np.linspace(1990, 2030, len(frame)))
    assert years.explain.effects(lambda d: d.x, "x", ends).index[0][1] == "{} → {}".format(*ends)


def test_groups_are_named_apart_from_the_table(frame, tmp_path):
    data = frame.assign(variable=pd.cut(frame.z, 2), n=frame.g)
    table = data.explain.effects(interacting, "x", by=["variable", "n"], versus="group")
    assert table.reset_index().columns[:4].tolist() == ["group_variable", "group_n", "variable", "contrast"]
    table.reset_index(drop=True).to_parquet(tmp_path / "effects.parquet")


def test_a_first_group_without_weight_is_named(frame):
    with pytest.warns(PdprofWarning, match="The first group, 'u', has no rows"):
        frame.explain.effects(interacting, "x", by="g", weights=1.0 * (frame.g == "v"), versus="group")


def test_a_difference_of_two_tables_is_drawn_without_intervals(frame):
    wide, narrow = (
        frame.explain.effects(lambda d, k=k: k * d.x * d.z, "x", ci=0.9, uncertainty="rows") for k in (2, 1)
    )
    with pytest.warns(PdprofWarning, match="intervals are left out"):
        (wide - narrow).explain.plot_effects()


@pytest.mark.parametrize("ci", [{}, {"ci": 0.95, "uncertainty": "rows"}])
def test_rows_that_do_not_change_move_neither_way_under_single_precision(frame, ci):
    inputs = frame[["x", "z"]]
    model = XGBRegressor(n_estimators=30, max_depth=3).fit(inputs, frame.w)
    step = model.predict(inputs.assign(x=inputs.x + 0.01)) - model.predict(inputs)
    found = inputs.explain.effects(model, "x", 0.01, engine="trees", **ci)
    close(found[["share_up", "share_down"]].iloc[0], [(step > 0).mean(), (step < 0).mean()])


CODED = {
    "formula": lambda x, y: smf.ols("y ~ x + C(k)", x.assign(y=y)).fit(),
    "histogram": lambda x, y: HistGradientBoostingRegressor(max_iter=2, categorical_features=["k"]).fit(x, y),
    "lightgbm": lambda x, y: LGBMRegressor(n_estimators=2, verbose=-1).fit(x, y, categorical_feature=["k"]),
    "catboost": lambda x, y: CatBoostRegressor(2, cat_features=["k"], silent=True, allow_writing_files=False).fit(x, y),
    "pipeline": lambda x, y: make_pipeline(
        make_column_transformer((OneHotEncoder(), ["k"]), remainder="passthrough"), Ridge()
    ).fit(x, y),
}


@pytest.mark.parametrize("name", CODED)
def test_codes_that_the_model_declares_are_not_silently_a_quantity(frame, name):
    inputs = frame[["x"]].assign(k=frame.index % 5)
    model = CODED[name](inputs, frame.z)
    assert len(inputs.explain.effects(model)) == 5
    assert len(inputs.explain.effects(model, categorical="k")) == 5
    assert len(inputs.explain.effects(model, change={"k": (0, 3)})) == 2
    for change in (1, "slope", lambda k: 1.1 * k):
        with pytest.raises(ValueError, match=r"change=\(from, to\)"):
            inputs.explain.effects(model, "k", change)
    want = (model.predict(inputs.assign(k=inputs.k // 2)) - model.predict(inputs)).mean()
    close(inputs.explain.effects(model, "k", lambda k: k // 2).estimate, want, 1e-6)


def test_a_category_of_many_levels_gets_them_all_where_it_is_named():
    df = pd.DataFrame({"code": [f"P{row % 80:02}" for row in range(160)]})

    def number(d):
        return d.code.str[1:].astype(float)

    with pytest.warns(pdprof.LeftOutWarning, match="Name it in var="):
        assert len(df.explain.effects(number)) == 49
    close(df.explain.effects(number, "code", reference="P00").estimate, np.arange(1, 80))
    with pytest.raises(ValueError, match="2,001 levels"):
        pd.DataFrame({"code": [f"P{row}" for row in range(2001)]}).explain.effects(number, "code")


def test_several_pairs_are_refused_with_the_call_that_compares_more_values(frame):
    with pytest.raises(ValueError, match=r"two values.*profile\(grid="):
        frame.explain.effects(lambda d: d.x, "x", [(0, 1), (0, 2)])
