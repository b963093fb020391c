import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pdprof
from pdprof._result.band import with_checksum
from tests.plot.looking import assert_readable, curves_of, legend_of, note_of

BOTH = {"glm": "flat", "gbm": "rate"}


@pytest.fixture
def book():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(
        {"x": rng.normal(size=3000), "years": rng.uniform(0.1, 1, 3000), "g": rng.choice(["u", "v"], 3000)}
    )
    df["rate"], df["flat"] = 0.1 * np.exp(df.x / 2), 0.1 * np.exp(df.x / 4)
    df["claims"] = rng.poisson(df.rate * df.years)
    df["region"] = [f"$region_{level}$" for level in np.minimum(rng.geometric(0.12, 3000), 30)]
    return df.assign(x=df.x.mask(df.index < 100))


def points_of(ax):
    return [line for line in ax.lines if line.get_zorder() == 4]


def test_probabilities_get_a_reliability_chart(book):
    ds = book.assign(claimed=book.claims > 0).explain.calibration(BOTH, "claimed")
    figure = ds.explain.plot()
    (ax,) = figure.axes
    for line, name in zip(points_of(ax), BOTH, strict=True):
        np.testing.assert_allclose(line.get_data(), [ds.expected.sel(model=name), ds.actual.sel(model=name)])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mean predicted probability", "share of claimed")
    assert legend_of(figure) == ["glm", "gbm"]
    assert note_of(figure) == (
        "Dots: actual (95%, rows only, model fixed). Grey line: perfect calibration. Bars: number of observations."
    )
    assert_readable(figure)


def test_a_lift_chart_has_a_panel_for_each_group(book):
    ds = book.explain.calibration(BOTH, "claims", by="g", exposure="years")
    figure = ds.explain.plot()
    assert [ax.get_title() for ax in figure.axes] == ["g: u", "g: v"]
    ax, one = figure.axes[1], ds.sel(model="gbm", group="v")
    np.testing.assert_allclose([curves_of(ax)[1].get_ydata(), points_of(ax)[1].get_ydata()], [one.expected, one.actual])
    np.testing.assert_allclose(
        np.array(ax.collections[-1].get_segments())[..., 1].T, [one.actual_lower, one.actual_upper]
    )
    assert "Lines: expected. Bars: years." in note_of(figure)
    assert_readable(figure)
    assert [ax.get_title() for ax in ds.explain.plot(hue="group").axes] == ["model: glm", "model: gbm"]


def test_along_a_variable_actual_is_drawn_once_and_missing_stands_apart(book, tmp_path):
    book.explain.calibration(BOTH, "claims", "x", bins=4, exposure="years").to_netcdf(tmp_path / "saved.nc")
    ds = xr.load_dataset(tmp_path / "saved.nc")
    (ax,) = ds.explain.plot(labels={"x": "Score"}).axes
    assert (len(points_of(ax)), ax.get_xlabel(), ax.get_xticklabels()[-1].get_text()) == (1, "Score", "(missing)")
    np.testing.assert_allclose(curves_of(ax)[0].get_ydata(), [*ds.expected[0, :4], np.nan])


def test_rare_levels_do_not_flatten_the_rest(book):
    paid = book.claims * np.random.default_rng(1).lognormal(0, 1.5, len(book))
    ds = book.explain.calibration(3 * book.rate, paid, "region", exposure="years")
    figure = ds.explain.plot()
    (ax,) = figure.axes
    assert ds.actual.max() < ax.get_ylim()[1] < ds.actual_upper.max() / 2
    assert "Cut off: wide intervals." in note_of(figure)
    assert ds.explain.plot(limits="all").axes[0].get_ylim()[1] > ds.actual_upper.max()
    assert [label.get_text() for label in ax.get_xticklabels()] == sorted(book.region.unique())
    assert np.isnan(curves_of(ax)[0].get_ydata()).all()  # no line joins levels
    assert_readable(figure)


def test_selections_are_drawn_on_given_axes(book):
    ds = book.explain.calibration(BOTH, "claims", "region", by="g", ci=None).sel(model="gbm", group="u")
    ax = plt.subplots()[1]
    ds.where(ds.n >= 50).explain.plot(ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ds.label.values[ds.n >= 50].tolist()
    with pytest.raises(ValueError, match="with its bins"):
        ds.isel(bin=0).explain.plot()


@pytest.mark.parametrize("var", [None, "g"])
def test_a_second_result_on_the_same_axes_has_its_own_colour(book, var):
    figure, ax = plt.subplots()
    for name, rows in (("early", book[:1500]), ("late", book[1500:])):
        ds = rows.explain.calibration("rate", "claims", var, exposure="years")
        ds.explain.plot(ax=ax, labels={"actual": name})
    for marks in (points_of(ax), curves_of(ax)):
        assert len({str(line.get_color()) for line in marks}) == 2
    assert {text.split(" (")[0] for text in legend_of(figure)} == {"early", "late", "expected"}
    assert note_of(figure).count("Bars: years.") == 1


def test_other_bins_are_not_drawn_on_the_same_axis(book):
    _, ax = plt.subplots()
    book[:1500].explain.calibration("rate", "claims", "x").explain.plot(ax=ax)
    drawn = len(ax.lines)
    with pytest.raises(ValueError, match="same edges"):
        book[1500:].explain.calibration("rate", "claims", "x").explain.plot(ax=ax)
    assert len(ax.lines) == drawn


def test_a_mean_over_models_with_their_own_bins_is_drawn(book):
    ds = book.explain.calibration(BOTH, "claims", exposure="years", ci=None)
    (ax,) = ds.mean("model").explain.plot().axes
    np.testing.assert_allclose(curves_of(ax)[0].get_ydata(), ds.expected.values.mean(axis=0))


def test_models_that_share_their_actual_values_show_the_widest_interval(book):
    ds = book.explain.calibration(BOTH, "claims", "g", exposure="years")
    ds["actual_lower"] = ds.actual_lower * xr.DataArray([1, 0.5], dims="model")
    (ax,) = with_checksum(ds).explain.plot().axes
    upright = [one for lines in ax.collections for one in lines.get_paths() if np.ptp(one.vertices[:, 0]) == 0]
    np.testing.assert_allclose(
        [one.vertices[:, 1] for one in upright],
        np.transpose([ds.actual_lower.min("model"), ds.actual_upper.max("model")]),
    )


@pytest.mark.parametrize("dim", ["model", "period"])
def test_compared_calibrations_show_their_own_actual_values(book, dim):
    halves = {"early": book[:1500], "late": book[1500:]}
    parts = {name: rows.explain.calibration("rate", "claims", "g", exposure="years") for name, rows in halves.items()}
    (ax,) = pdprof.compare(parts, dim).explain.plot().axes
    np.testing.assert_allclose([line.get_ydata() for line in points_of(ax)], [part.actual for part in parts.values()])


@pytest.mark.parametrize("var", [None, "g"])
def test_actual_over_expected(book, var):
    ds = book.explain.calibration(BOTH, "claims", var, exposure="years")
    figure = ds.explain.plot(ratio=True)
    (ax,) = figure.axes
    np.testing.assert_allclose([line.get_ydata() for line in points_of(ax)], ds.actual / ds.expected)
    ends = [np.array(lines.get_segments())[:, 1, 1] for lines in ax.collections]
    np.testing.assert_allclose(ends, ds.actual_upper / ds.expected)
    assert (ax.get_ylabel(), list(ax.lines[0].get_ydata())) == ("actual / expected", [1, 1])
    assert ax.get_ylim()[0] < 1 < ax.get_ylim()[1] < 4
    assert legend_of(figure)[:2] == list(BOTH)
