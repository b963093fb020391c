import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from tests.plain import INPUTS, additive, close, interacting
from tests.plot.looking import assert_readable, curves_of, legend_of, note_of


def test_panels_come_most_important_first_on_one_y_axis(frame):
    figure = frame.explain.profile(lambda d: d.x + 9 * d.z + 3 * d["count"], INPUTS, "all").explain.plot(col_wrap=4)
    assert [ax.get_xlabel() for ax in figure.axes] == ["z", "count", "x", "level"]
    assert len({ax.get_ylim() for ax in figure.axes}) == 1
    assert [label.get_text() for label in figure.axes[3].get_xticklabels()] == list("abcd")
    assert_readable(figure)


def test_accumulated_effects_are_lifted_only_beside_predictions(frame):
    ds = frame.explain.profile(lambda d: 2 * d.x + 100, "x", ["pd", "al"])
    figure = ds.explain.plot()
    for line in curves_of(figure.axes[0]):
        close(line.get_xydata().T, [ds.grid, 2 * ds.grid + 100])
    assert "accumulated local effect + mean prediction" in legend_of(figure)
    (alone,) = curves_of(ds.sel(kind="accumulated").explain.plot().axes[0])
    close(alone.get_ydata(), 2 * (ds.grid - frame.x.mean()))


def test_individual_curves_are_capped_with_a_dot_at_each_row(frame):
    ax = frame.explain.profile(interacting, "x", "ice").explain.plot(max_curves=20).axes[0]
    thin, dots = ax.collections
    assert len(thin.get_segments()) == 20
    own = pd.Series(interacting(frame).values, frame.x)
    close(dots.get_offsets()[:, 1], own[dots.get_offsets()[:, 0].data])
    assert curves_of(ax)[0].get_zorder() > thin.get_zorder()


def test_missing_bands_support_and_target_are_drawn(frame):
    df = frame.assign(x=frame.x.mask(frame.index < 9), near=frame.x * 1.01, y=frame.z)
    ds = df.explain.profile(lambda d: d.x.fillna(7) + d.z, "x", ci=0.9, support=True, target="y", weights="w")
    figure = ds.explain.plot()
    *lines, gap = curves_of(figure.axes[0])
    assert gap.get_xdata()[0] > df.x.max()
    close(gap.get_ydata(), 7 + np.average(df.z, weights=df.w))
    assert lines[0].get_alpha() < 0.5
    assert legend_of(figure) == ["partial dependence", "mean observed", "mean predicted"]
    assert note_of(figure) == (
        "Band: 90% pointwise, rows only, model fixed. Hairline: no grid points. Faded: far from real rows. "
        "Area of marks: w. Bars: w."
    )
    assert_readable(figure)


def test_every_curve_can_be_told_apart(frame):
    def classes(d):
        return pd.DataFrame({"p": d.x, "q": d.z, "r": d.x * d.z})

    ds = frame.explain.profile({"old": classes, "new": classes}, "x", "all")
    for hue in (None, "model", "kind"):
        figure = ds.explain.plot(hue=hue)
        looks = [
            (ax, line.get_color(), str(line._unscaled_dash_pattern)) for ax in figure.axes for line in curves_of(ax)
        ]
        assert len(set(looks)) == len(looks) == 18
        assert len({colour for _, colour, _ in looks}) == (2 if hue == "model" else 3)
    assert_readable(figure)


def test_text_stays_as_typed():
    name, levels = r"$\cost_{$ <b>", ["_first", r"$\nosuch$", "a<b", "5 $ to 6 $"]
    df = pd.DataFrame({name: levels * 2, "$x^$": np.arange(8.0), "$g$": np.repeat(levels, 2)})
    ds = df.explain.profile({"_m": lambda d: d["$x^$"], "$^$": lambda d: -d["$x^$"]}, [name, "$x^$"], by="$g$")
    figures = [
        ds.explain.plot(),
        df.explain.joint_profile(lambda d: d["$x^$"], [name, "$g$"]).explain.plot(),
        df.explain.joint_profile(lambda d: d["$x^$"], [name, "$x^$"]).explain.plot(),
        df.explain.interactions(lambda d: d["$x^$"]).explain.plot(),
        df.assign(**{r"$\b$": df["$x^$"] ** 2}).explain.plot_corr(),
        df.explain.plot_fit({r"$\p$": np.arange(8)}, "$x^$"),
    ]
    for figure in figures:
        figure.canvas.draw()  # as markup, these names would not parse
        typed = [text for text in figure.findobj(mpl.text.Text) if "$" in text.get_text() and text.get_visible()]
        assert typed
        assert not any(text.get_parse_math() for text in typed)
    assert {"_m", "$g$: _first"} <= set(legend_of(figures[0]))


def test_long_names_heavy_tails_and_dates_are_readable():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(
        {
            "district": [f"Residential district number {n % 30}" for n in range(600)],
            "assets": rng.lognormal(8, 2.5, 600),
            "day": pd.date_range("2020-01-01", periods=600),
        }
    )
    figure = df.explain.profile(lambda d: np.log(d.assets) + d.day.dt.month, kind="all").explain.plot()
    axes = {ax.get_xlabel(): ax for ax in figure.axes}
    assert set(axes) == {"district", "assets (log scale)", "day"}
    assert mpl.dates.num2date(curves_of(axes["day"])[0].get_xdata()[0]).date() == df.day[0].date()
    assert_readable(figure)


def test_a_vast_band_does_not_flatten_the_curve(frame):
    ds = frame.explain.profile(additive, "x", ci=0.9)
    ds.upper[0, 3] = 1e6
    assert ds.explain.plot().axes[0].get_ylim()[1] < 10


def test_the_users_axes_and_theme_are_followed_and_left_alone(frame):
    ds = frame.explain.profile(additive, ["x", "z"])
    with mpl.rc_context():
        sns.set_theme(palette=["#123456", "#654321"])
        before = dict(mpl.rcParams)
        figure, (left, right) = plt.subplots(1, 2)
        assert ds.explain["x"].explain.plot(ax=right) is figure
        assert dict(mpl.rcParams) == before
    assert mpl.colors.to_hex(curves_of(right)[0].get_color()) == "#123456"
    assert not left.has_data()
    assert plt.get_fignums() == [figure.number]
    with pytest.raises(ValueError, match="one panel"):
        ds.explain.plot(ax=left)


def test_any_selection_still_plots(frame):
    ds = frame.explain.profile({"a": additive, "b": interacting}, ["x", "level"], ["pd", "al", "ice"], by="g", rows=4)
    first = dict.fromkeys(("kind", "model", "group", "row", "variable"), 0)
    for dims in [*itertools.combinations(first, 1), ("row", "variable"), tuple(first)]:
        figure = ds.isel(dict.fromkeys(dims, 0)).explain.plot()
        assert all(curves_of(ax) for ax in figure.axes)


def test_the_legend_fits_over_the_users_own_axes(frame):
    figure, (left, _) = plt.subplots(1, 2, figsize=(10, 4))
    frame.explain.profile(additive, "x", "all", ci=0.9).explain.plot(ax=left)
    assert_readable(figure)


def test_clusters_are_named_with_their_sizes(frame):
    ds = frame.explain.profile(lambda d: d.x * (d.g == "u"), "x", "ice").explain.cluster(2)
    assert sum(f"({size} rows)" in " ".join(legend_of(ds.explain.plot())) for size in set(frame.g.value_counts())) == 2
