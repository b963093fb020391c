import numpy as np
import pandas as pd
import pytest

from tests.plain import close
from tests.plot.looking import assert_readable, label_of, note_of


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
    assert label_of(figure.axes[0].yaxis) == "mean observed claims per year"


def test_amounts_with_an_exposure_are_drawn_as_points(frame):
    figure = frame.explain.plot_fit("x", "z", exposure="w")
    assert len(figure.axes[0].collections[0].get_offsets()) == 240


@pytest.mark.parametrize("column", ["p", "y"])
def test_a_wild_row_counts_in_the_line_but_sets_no_axis(column):
    df = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), columns=["p", "y"])
    df.loc[0, column] = 1e5
    figure = df.explain.plot_fit("p", "y")
    (ax,) = figure.axes
    assert (max(*ax.get_xlim(), *ax.get_ylim()) < 1.2, note_of(figure)) == (True, "Cut off: 1 far point.")
    x, y = ax.lines[1].get_data()
    close(y, np.polyval(np.polyfit(df.p, df.y, 1), x), 1e-6)
    assert df.explain.plot_fit("p", "y", limits="all").axes[0].viewLim.contains(*df.loc[0])
