import numpy as np
import pandas as pd
import pytest

from tests.plain import close
from tests.plot.looking import arrows_of, assert_readable, curves_of, legend_of, note_of


def model(d):
    return d.x.fillna(0) ** 2 + d.z + 50 * (d.level == "rare")


@pytest.fixture
def df():
    """x lies between 0 and 1, but for the first row."""
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"x": rng.uniform(size=400), "z": rng.uniform(size=400), "level": "usual"})
    df.loc[0, "x"] = 30
    return df


def own_values(ax):
    (dots,) = [marks for marks in ax.collections if marks.get_zorder() == 4]
    return dots.get_offsets().data


def test_a_far_row_sets_no_axis_and_an_arrow_says_that_the_curve_goes_on(df):
    ds = df.explain.profile(model, ["x", "z"])
    figure = ds.explain.plot(order=["x", "z"])
    ax, other = figure.axes
    assert (ax.get_xscale(), ax.get_xlim()[0] < df.x.min(), 1 < ax.get_xlim()[1] < 1.2) == ("linear", True, True)
    assert ax.get_ylim()[1] < 4
    ((x, y),) = arrows_of(ax)
    curve = ds.explain["x"].yhat.squeeze()
    close(y, np.interp(x, curve.grid, curve))
    assert y == pytest.approx(ax.get_ylim()[1]) or x == pytest.approx(ax.get_xlim()[1])
    assert not arrows_of(other)
    assert "Arrow: the curve goes on" in note_of(figure)
    assert_readable(figure)

    figure = ds.explain.plot(order=["x", "z"], limits="all")
    ax = figure.axes[0]
    assert (ax.get_xlim()[1] > 30, ax.get_ylim()[1] > 900, arrows_of(ax)) == (True, True, [])
    assert "Arrow" not in note_of(figure)


@pytest.mark.parametrize("draw", ["normal", "uniform", "logistic"])
def test_a_plain_sample_is_shown_whole(draw):
    x = pd.DataFrame({"x": getattr(np.random.default_rng(1), draw)(size=500)})
    low, high = x.explain.profile(lambda d: d.x, "x").explain.plot().axes[0].get_xlim()
    assert low < x.x.min() < x.x.max() < high


def test_what_was_asked_for_stays_in_view(df):
    df.loc[1, "level"] = "rare"
    assert df.explain.profile(model, "level").explain.plot().axes[0].get_ylim()[1] > 50
    beyond = df[1:].explain.profile(model, "x", grid=[*np.linspace(0, 1, 11), 9])
    assert beyond.explain.plot().axes[0].get_xlim()[1] > 9
    for cases in ([0], list(range(40)), df.head(1).assign(x=45.0)):
        ax = df.explain.profile(model, "x", "ice", rows=cases).explain.plot().axes[0]
        x = cases.x[0] if isinstance(cases, pd.DataFrame) else 30
        assert ax.viewLim.contains(x, x**2 + df.z[0])
    small_group = df.assign(x=df.x.mask(df.index < 8, 5 + df.z), g=df.index < 8).explain.profile(model, "x", by="g")
    assert small_group.explain.plot().axes[0].get_xlim()[1] > 5 + df.z[:8].max()


def test_the_far_rows_own_curve_does_not_flatten_a_sample_of_curves(df):
    figure = df.explain.profile(model, "z", ["pd", "ice"]).explain.plot(max_curves=399)
    assert figure.axes[0].get_ylim()[1] < 5
    assert "Cut off: some individual curves." in note_of(figure)


def test_a_curve_that_goes_on_keeps_out_of_the_place_of_missing_values(df):
    ax = df.assign(x=df.x.mask(df.index > 380)).explain.profile(model, "x").explain.plot().axes[0]
    *curves, at_missing = curves_of(ax)
    assert 1 < at_missing.get_xdata()[0] < ax.get_xlim()[1] < 2
    ax.figure.canvas.draw()
    place = ax.transData.transform(at_missing.get_xydata())[0, 0]
    assert all(line.get_clip_path().get_fully_transformed_path().get_extents().x1 < place for line in curves)
    assert at_missing.get_clip_path() is None


def test_a_far_row_sets_neither_the_axis_nor_the_colours_of_a_surface(df):
    ds = df.explain.joint_profile(model, ["x", "z"])
    figure = ds.explain.plot()
    surface, bar = figure.axes
    assert (surface.get_xlim()[1] < 1.2, bar.get_ylim()[1] <= 2) == (True, True)
    assert [line.get_marker() for line in surface.lines] == [">"]
    surface, bar = ds.explain.plot(limits="all").axes
    assert (surface.get_xlim()[1] == pytest.approx(30), bar.get_ylim()[1] > 900) == (True, True)


def test_a_far_row_does_not_flatten_a_joint_profiles_lines(df):
    df.loc[::2, "level"] = "other"
    (ax,) = df.explain.joint_profile(model, ["x", "level"]).explain.plot().axes
    assert (ax.get_ylim()[1] < 2, len(arrows_of(ax))) == (True, 2)


def test_a_cases_own_value_stands_out_on_numbers_levels_and_gaps(df):
    df.loc[5, ["level", "x"]] = "rare", np.nan
    figure = df.explain.profile(model, ["z", "level", "x"], "ice", rows=[5]).explain.plot(order=["z", "level", "x"])
    number, level, gap = figure.axes
    own = df.z[5] + 50
    close([own_values(ax)[0] for ax in figure.axes], [[df.z[5], own], [0, own], [gap.get_xticks(minor=True)[0], own]])
    assert level.get_xticklabels()[0].get_text() == "rare"
    assert np.sqrt(level.collections[-1].get_sizes()[0]) > 1.5 * curves_of(level)[0].get_markersize()
    assert number.collections[-1].get_zorder() > curves_of(number)[0].get_zorder()
    assert legend_of(figure) == ["individual curve", "the case's own value"]


def test_a_far_duration_does_not_choose_the_unit(df):
    waits = pd.DataFrame({"wait": pd.to_timedelta(5 * df.x, unit="h")})
    (ax,) = waits.explain.profile(lambda d: d.wait.dt.total_seconds(), "wait").explain.plot().axes
    assert (ax.get_xlabel(), 4.5 < ax.get_xlim()[1] < 6) == ("wait (hours)", True)


def test_a_far_case_sets_no_axis_of_a_scatter_of_contributions(df):
    ds = df[["x", "z"]].explain.contributions(lambda d: d.x + d.z, rows=list(range(100))).sel(variable=["x"])
    figure = ds.explain.plot()
    assert (figure.axes[0].get_xlim()[1] < 1.2, np.ptp(figure.axes[0].get_ylim()) < 1.2) == (True, True)
    assert "Cut off: 1 far point." in note_of(figure)
    assert ds.explain.plot(limits="all").axes[0].get_xlim()[1] > 30


def test_a_tiny_levels_ratio_lies_off_the_panel():
    counts = np.random.default_rng(0).poisson(0.2, 3000)
    book = pd.DataFrame({"claims": [*counts, 1, 1, *[0] * 18], "town": [*"abc" * 1000, *"d" * 20]})
    ds = book.explain.calibration(np.where(book.town == "d", 0.01, 0.2), "claims", "town")
    figure = ds.explain.plot(ratio=True)
    (ax,) = figure.axes
    assert ds.lower[3] < ax.get_ylim()[1] < 10 == pytest.approx(ds.ratio[3].item())
    assert [list(line.get_xdata()) for line in ax.lines if line.get_marker() == "^"] == [[3]]
    assert (legend_of(figure)[0].startswith("actual / expected"), "Arrowheads" in note_of(figure)) == (True, True)
    assert ds.explain.plot(ratio=True, limits="all").axes[0].get_ylim()[1] > 10


def test_an_axis_beside_missing_values_keeps_two_ticks():
    income = pd.DataFrame({"income": [*np.linspace(6, 380, 50), np.nan]})
    for height in (1.6, 2, 2.4):
        (ax,) = income.explain.profile(lambda d: d.income.fillna(0), "income").explain.plot(height=height).axes
        assert ((ax.get_xticks() >= ax.get_xlim()[0]) & (ax.get_xticks() <= 380)).sum() >= 2


def test_the_note_says_when_the_bars_are_of_a_sample(df):
    assert "observations, in the sample only." in note_of(df.explain.profile(model, "z", sample=50).explain.plot())
