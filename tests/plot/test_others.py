import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from tests.plain import INPUTS, close, interacting
from tests.plot.looking import assert_readable, curves_of, label_of, legend_of


def test_a_heat_map_masks_empty_cells(frame):
    ds = frame.explain.joint_profile(lambda d: d.x - d.z, ["x", "z"], grid=9)
    figure = ds.explain.plot()
    cells = figure.axes[0].collections[0].get_array()
    assert cells.mask.any()
    close(cells.filled(np.nan).T, (ds.grid_1 - ds.grid_2).where(ds.n > 0))
    assert_readable(figure)


def test_a_category_gives_lines(frame):
    ds = frame.explain.joint_profile(interacting, ["level", "count"])
    figure = ds.explain.plot()
    assert legend_of(figure)[:4] == [f"level: {name}" for name in "abcd"]
    close([line.get_ydata() for line in curves_of(figure.axes[0]) if line.get_alpha() is None], ds.yhat.where(ds.n > 0))


def test_interaction_strengths_come_strongest_first(frame):
    ds = frame[INPUTS].explain.interactions(interacting, sample=40)
    figure = ds.explain.plot()
    ranked = ds.h2_overall.to_series().sort_values(ascending=False)
    close([bar.get_width() for bar in figure.axes[0].patches], ranked)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == list(ranked.index)
    assert_readable(figure)


def test_clusters_are_named_with_their_sizes(frame):
    ds = frame.explain.profile(lambda d: d.x * (d.g == "u"), "x", "ice").explain.cluster(2)
    assert sum(f"({size} rows)" in " ".join(legend_of(ds.explain.plot())) for size in set(frame.g.value_counts())) == 2


def test_correlations(frame):
    figure = frame.explain.plot_corr()
    close(figure.axes[0].collections[0].get_array(), frame.corr(numeric_only=True))
    assert_readable(figure)


def test_the_fit_shows_why_r_and_r2_differ():
    y = np.arange(1, 6)
    figure = pd.DataFrame({"y": y}).explain.plot_fit(10 * y, "y")
    (ax,) = figure.axes
    assert ax.get_title() == "r = 1, R² = -444.5"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("predicted y", "observed y")
    close([line.get_xydata() for line in ax.lines], [[[10, 10], [50, 50]], [[10, 1], [50, 5]]])
    close(ax.collections[0].get_offsets(), np.column_stack([10 * y, y]))
    assert_readable(figure)


def test_a_calibrated_model_gets_the_identity_line(frame):
    fitted = np.polyval(np.polyfit(frame.x, frame.z, 1, w=np.sqrt(frame.w)), frame.x)
    identity, line = frame.explain.plot_fit(fitted, "z", weights="w").axes[0].lines
    close(line.get_xydata(), identity.get_xydata())


@pytest.mark.parametrize("draw", ["binomial", "poisson", "amounts"])
def test_classes_and_counts_are_shown_as_binned_means(draw):
    rng = np.random.default_rng(0)
    p = np.repeat([0.1, 0.2, 0.4, 0.9], [300, 300, 298, 2])
    y = rng.poisson(p) if draw == "poisson" else rng.binomial(1, p) * (rng.random(900) if draw == "amounts" else 1)
    df = pd.DataFrame({"p": p, "y": y, "w": rng.random(900)})
    means = [np.average(rows[["p", "y"]], 0, rows.w) for _, rows in df.groupby(np.minimum(p, 0.4))]
    close(df.explain.plot_fit("p", "y", weights="w").axes[0].collections[0].get_offsets(), means)


def test_the_fit_of_rates_by_group():
    df = pd.DataFrame({"claims": [0, 0, 1, 3] * 5, "years": [0.5, 1, 1, 2] * 5, "sex": ["f"] * 10 + ["m"] * 10})
    figure = df.explain.plot_fit(np.where(df.sex == "f", 0.6, 1), "claims", exposure="years", by="sex")
    assert [ax.get_title().split("\n")[0] for ax in figure.axes] == ["sex: f", "sex: m"]
    close([ax.collections[0].get_offsets() for ax in figure.axes], [[0.6, 8 / 10.5], [1, 12 / 12]])
    assert label_of(figure.axes[0].yaxis) == "mean observed claims per unit of years"


@pytest.mark.parametrize(("inches", "numbers"), [(6, 16), (1.2, 0)])
def test_correlations_on_the_users_axes_are_written_out_where_they_fit(frame, inches, numbers):
    _, ax = plt.subplots(figsize=(inches, inches))
    frame.explain.plot_corr(ax=ax)
    assert len(ax.texts) == numbers


def test_amounts_with_an_exposure_are_drawn_as_points(frame):
    figure = frame.explain.plot_fit("x", "z", exposure="w")
    assert len(figure.axes[0].collections[0].get_offsets()) == 240
