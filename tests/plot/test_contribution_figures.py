"""The waterfall, the beeswarm, and a contribution against its value."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import pdprof
from tests.plot.looking import assert_readable, label_of, note_of, ticks_of
from tests.result.saving import through_netcdf

# Every mean is 1, so the first case's contributions are 8, -6, 2 and 1, from a baseline of 3.5.
FRAME = pd.DataFrame(
    {"a": [5, 0, 0, 0, 0, 1], "b": [3, 3, 0, 0, 0, 0], "c": [2, 0, 1, 1, 1, 1], "d": [3, 0, 0, 1, 1, 1]}
)
SLOPES = np.array([2, -3, 2, 0.5])
LINEAR = LinearRegression().fit(FRAME, 2 + FRAME @ SLOPES)


@pytest.fixture(scope="module")
def ds():
    return FRAME.explain.contributions(LINEAR)


def numbers_of(ax):
    return [label.get_text().replace("\N{MINUS SIGN}", "-") for label in ax.get_yticklabels(minor=True)]


def test_a_waterfall_steps_from_the_baseline_to_the_prediction(ds):
    figure = ds.sel(row=0).explain.plot(top=2, labels={"a": "$area$", ("row", 0): "the first loan"})
    (ax,) = figure.axes
    assert ticks_of(ax.yaxis) == ["baseline", "$area$ = 5", "b = 3", "2 others", "prediction"]
    assert not any(label.get_parse_math() for label in ax.get_yticklabels())
    assert numbers_of(ax) == ["3.50", "+8.00", "-6.00", "+3.00", "8.50"]
    assert_allclose([bar.get_xy()[[0, 2], 0] for bar in ax.patches], [[3.5, 11.5], [11.5, 5.5], [5.5, 8.5]])
    assert ax.get_title() == "the first loan"
    assert "Baseline: mean prediction of 6 reference rows." in note_of(figure)


def test_variables_that_were_selected_away_still_add_up(ds, tmp_path):
    (ax,) = through_netcdf(ds, tmp_path / "saved").sel(row=0, variable="b").explain.plot().axes
    assert ticks_of(ax.yaxis)[1:3] == ["b = 3", "all others"]
    assert numbers_of(ax) == ["3.5", "-6.0", "+11.0", "8.5"]
    (ax,) = ds.sel(row=0).explain.plot(order=["d", "a"]).axes
    assert ticks_of(ax.yaxis)[1:4] == ["d = 3", "a = 5", "all others"]


def test_a_log_link_gives_factors_and_responses_until_arithmetic():
    model = PoissonRegressor().fit(FRAME, FRAME.a)
    model.coef_, model.intercept_ = np.log([2, 1, 1, 1]), np.log(100)
    case = FRAME.explain.contributions(model, rows=[0])
    (ax,) = case.explain.plot().axes
    assert ticks_of(ax.yaxis)[::5] == ["baseline: 200", "prediction: 3,200"]
    assert numbers_of(ax)[1] == "+2.77  ×16.00"
    (ax,) = (100 * case).explain.plot().axes
    assert (ticks_of(ax.yaxis)[0], numbers_of(ax)[1]) == ("baseline", "+277")


def test_sampling_error_is_shown_only_where_there_is_some(ds):
    sampled = ds.assign(se=ds.se + 0.1)
    assert numbers_of(sampled.sel(row=0).explain.plot().axes[0])[1] == "+8.00 ± 0.20"
    assert "Sampling error (95%): up to ±0.2." in note_of(sampled.explain.plot())
    assert "Sampling" not in note_of(ds.explain.plot())


def test_a_beeswarm_is_darker_where_the_value_is_higher(ds):
    (ax,) = ds.explain.plot(top=2).axes
    assert ticks_of(ax.yaxis) == ["b", "a", "2 others"]
    assert numbers_of(ax) == ["4.00", "2.67", ""]
    dots = ax.collections[1]
    order = np.argsort(dots.get_offsets()[:, 0])
    assert_allclose(dots.get_offsets()[order, 0], np.sort(2 * (FRAME.a - 1)), atol=1e-12)
    grey = dots.get_facecolors()[order, :3] @ [0.3, 0.59, 0.11]
    assert grey[0] > grey[-2] > grey[-1]
    assert grey[0] - grey[-1] > 0.5


def test_many_cases_are_thinned_alike_each_time_and_the_figure_says_so():
    many = pd.concat([FRAME] * 500, ignore_index=True).explain.contributions(LINEAR)
    first, second = (many.explain.plot() for _ in range(2))
    dots = first.axes[0].collections[0].get_offsets()
    assert len(dots) == 2000
    assert_allclose(dots, second.axes[0].collections[0].get_offsets())
    assert "Dots: a random 2,000 of 3,000 cases." in note_of(first)
    assert numbers_of(first.axes[0])[:2] == ["4.00", "2.67"]


def test_one_variable_is_drawn_against_its_values_in_its_units():
    data = xr.Dataset.from_dataframe(FRAME)
    data.a.attrs = {"long_name": "Area", "units": "m²"}
    described = data.explain.contributions(LINEAR)
    (ax,) = described.explain["a"].explain.plot().axes
    x, y = ax.collections[0].get_offsets().T
    assert sorted(x) == sorted(FRAME.a)
    assert_allclose(y, 2 * (x - 1), atol=1e-12)
    assert label_of(ax.xaxis) == "Area (m²)"
    assert ticks_of(described.isel(row=0).explain.plot().axes[0].yaxis)[1] == "Area = 5 m²"


@pytest.mark.parametrize(
    "values",
    [["x", "y", None] * 2, pd.to_datetime(["2020", "2021", None] * 2), pd.to_timedelta([1, 9, None] * 2, "D")],
)
def test_gaps_stand_apart_from_levels_and_times(values):
    result = FRAME.assign(v=values).explain.contributions(lambda d: 3.0 * d.v.isna(), features=["a", "v"])
    (ax,) = result.explain["v"].explain.plot().axes
    x, y = ax.collections[0].get_offsets().T
    assert x[y > 0].min() > x[y < 0].max()
    assert [label.get_text() for label in ax.get_xticklabels(minor=True)] == ["missing"]
    assert ticks_of(result.isel(row=2).explain.plot().axes[0].yaxis)[1] == "v = (missing)"
    assert_readable(result.explain.plot())


@pytest.mark.parametrize("rows", [1, 30])
def test_three_classes_and_seventy_long_names_fit_a_narrow_column(rows):
    names = [f"mean concentration of substance {index} at the nearest station" for index in range(70)]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 70)), columns=names)
    model = LogisticRegression().fit(frame, ["x", "y", "z"] * 10)
    figure = frame.explain.contributions(model, rows=rows).explain.plot(width=85, top=3)
    assert len(figure.axes) == 3
    assert all("67 others" in ticks_of(ax.yaxis) for ax in figure.axes)
    assert_allclose(figure.get_size_inches()[0], 85 / 25.4)
    assert_readable(figure)


def test_joined_results_get_a_panel_each_also_on_your_own_axes(ds):
    joined = pdprof.compare({"old": ds, "new": ds}).isel(row=[0])
    axes = plt.subplots(1, 2, figsize=(10, 3))[1]
    joined.explain.plot(ax=axes)
    assert [ax.get_title() for ax in axes] == ["row 0, model: old", "row 0, model: new"]
    with pytest.raises(ValueError, match="sharey=False"):
        ds.isel(row=[0, 1]).explain.plot(ax=plt.subplots(1, 2, sharey=True)[1])


def test_options_that_would_be_ignored_are_refused(ds):
    for options, message in [({"hue": "a"}, "hue"), ({"xscale": "log"}, "xscale= does not"), ({"top": 0}, "top")]:
        with pytest.raises(ValueError, match=message):
            ds.explain.plot(**options)
    with pytest.raises(ValueError, match="top= does not apply"):
        FRAME.explain.profile(LINEAR, "a").explain.plot(top=3)


def test_a_baseline_in_percent_is_said_to_be_converted(frame):
    rows = frame[["x", "z"]]
    model = LogisticRegression().fit(rows, frame.w > frame.w.median())
    note = note_of(rows.explain.contributions(model, rows=[0], scale="link").explain.plot())
    assert "Baseline: mean log odds of 240 reference rows." in note
    assert "converted: it is not the mean probability" in note
