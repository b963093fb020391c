import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pdprof._plot.text import wrapped
from tests.plot.looking import assert_readable, curves_of, label_of, legend_of, note_of

MODELS = {"line": lambda d: d.x + d.z, "bend": lambda d: d.x**2 + d.z}


@pytest.fixture
def df():
    """Group u has x from 0 to 1, and v from 0 to 2."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.random(400) * np.tile([1, 2], 200), "z": rng.random(400), "g": ["u", "v"] * 200})


@pytest.fixture
def ds(df):
    return df.explain.profile(MODELS, ["x", "z"], by="g", ci=0.95, uncertainty="rows")


def test_the_bands_of_models_and_groups_do_not_share_a_panel(ds):
    figure = ds.explain.plot(width=85)
    assert [ax.get_title() for ax in figure.axes] == ["model: line", "model: bend"] * 2
    assert legend_of(figure) == ["g: u", "g: v"]
    assert_readable(figure)
    assert [ax.get_title() for ax in ds.explain.plot(hue="model").axes] == ["g: u", "g: v"] * 2
    assert len(ds.drop_vars(["lower", "upper"]).explain.plot().axes) == 2
    assert len(legend_of(ds.explain.plot(ax=plt.subplots(1, 2)[1]))) == 4


def test_a_curve_is_faded_outside_its_groups_rows(df):
    figure = df.explain.profile(MODELS["line"], "x", by="g", grid=[0, 0.5, 1, 1.5, 2]).explain.plot()
    solid = [line.get_xydata() for line in curves_of(figure.axes[0]) if line.get_alpha() is None]
    assert [points[~np.isnan(points[:, 1]), 0].max() for points in solid] == [1, 2]
    assert "Faded: outside the group's data." in note_of(figure)


def test_two_calls_fill_the_rows_of_one_figure(ds):
    figure, axes = plt.subplots(2, 2, figsize=(3.4, 6), layout="constrained", sharey=True)
    for row, model in zip(axes, MODELS, strict=True):
        ds.sel(model=model).explain.plot(ax=row, letters=True)
    figure.canvas.draw()
    assert [ax.get_title("left") for ax in figure.axes] == ["(a)", "(b)", "(c)", "(d)"]
    for ax in axes[:, 0]:
        box = ax.texts[-1].get_window_extent()
        assert ax.bbox.width < box.width
        assert box.x1 < figure.bbox.x1
        assert not any(box.overlaps(other.bbox) for other in figure.axes)


def test_odds_ratios_name_the_event(df):
    fit = smf.logit("dead ~ x", df.assign(dead=(df.x > df.z).astype(int))).fit(disp=0)
    odds = df.explain.profile(fit, "x", scale="link").explain.center(at=1).explain.transform(np.exp)
    (ax,) = odds.explain.plot().axes
    assert (ax.get_yscale(), label_of(ax.yaxis)) == ("log", "odds ratio for dead = 1")


def test_a_label_is_not_broken_at_an_equals_sign():
    for inches in np.linspace(1, 3, 21):
        assert "dead = 1," in wrapped("ratio of probability of dead = 1, after / before", inches)


def test_a_curve_outside_its_groups_rows_sets_no_axis(df):
    def model(d):
        return d.x + 1000 * ((d.g == "u") & (d.x == df.x.max()))

    figure = df.explain.profile(model, "x", by="g").explain.plot()
    assert figure.axes[0].get_ylim()[1] < 3
    assert "Cut off: curves outside their group's data." in note_of(figure)
    assert df.explain.profile(model, "x", by="g", grid=[0, 1, 2, 50]).explain.plot().axes[0].get_ylim()[1] > 50
