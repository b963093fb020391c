import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from pdprof._plot import plot
from tests.plain import close
from tests.plot.looking import assert_readable, curves_of, label_of, legend_of, note_of, ticks_of

MODELS = {"near": lambda d: 3 * d.x + d.z, "far": lambda d: d.x + 2 * d.z}


@pytest.fixture
def df(frame):
    return frame[["x", "z", "g"]].assign(y=3 * frame.x + frame.z + frame.w)


def bars_of(ax):
    return [[bar.get_width() for bar in bars] for bars in ax.containers]


def from_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv()))


def test_each_metric_gets_a_panel_and_each_model_a_row(df):
    table = df.explain.validate(MODELS, "y", ci=0.9)
    figure = plot(table, order=["d2", "loss"])
    assert [label_of(ax.xaxis) for ax in figure.axes] == ["D²", "squared loss"]
    assert ticks_of(figure.axes[0].yaxis) == ["near", "far"]
    errors = [np.mean((df.y - model(df)) ** 2) for model in MODELS.values()]
    ax = figure.axes[1]
    close(curves_of(ax)[0].get_xdata(), errors)
    close(np.array(ax.collections[0].get_segments())[..., 0], table.xs("loss", level="metric")[["lower", "upper"]])
    assert [text.get_text() for text in ax.texts] == [f"{error:.3g}" for error in errors]
    assert figure.axes[0].get_xlim()[1] < 2 < ax.get_xlim()[0]
    assert_readable(figure)


def test_groups_get_rows_and_models_colours_in_any_form_of_the_table(df):
    table = df.explain.validate(MODELS, "y", by="g").query("metric == 'loss'")
    errors = [((df.y - model(df)) ** 2).groupby(df.g).mean() for model in MODELS.values()]
    for form in (table, table.estimate, table.reset_index(), table.droplevel("metric"), from_csv(table)):
        figure = plot(form)
        (ax,) = figure.axes
        assert (ticks_of(ax.yaxis), legend_of(figure)) == (["g: u", "g: v"], ["near", "far"])
        close([line.get_xdata() for line in curves_of(ax)], errors)


def test_differences_are_drawn_against_zero(df):
    figure = plot(df.explain.validate(MODELS, "y", versus="model").head(1))
    assert list(figure.axes[0].lines[0].get_xdata()) == [0, 0]
    assert note_of(figure) == "Values are differences from near."


def test_metrics_that_cannot_be_compared_are_drawn_only_if_chosen(df):
    def panels(table, **options):
        return [label_of(ax.xaxis) for ax in plot(table, **options).axes]

    table, chosen = df.explain.validate(MODELS, "y"), ["d2", "miscalibration"]
    assert panels(table) == ["squared loss", "loss of a constant", "D²", "actual / expected"]
    assert "loss of a constant" not in panels(df.explain.validate(MODELS, "y", versus="model"))
    assert "loss of a constant" in panels(df.explain.validate(MODELS, "y", by="g", versus="group"))
    assert panels(table, order=chosen) == panels(table.query("metric in @chosen")) == ["D²", "miscalibration"]
    assert plot(table, order=["discrimination"]).axes[0].get_xlim()[0] <= 0


def test_a_deviance_is_called_one(df):
    table = df.explain.validate(df.x.abs() + 1, df.y.abs(), loss="poisson")
    assert label_of(plot(table).axes[0].xaxis) == "Poisson deviance"


def test_scores(df):
    table = df.explain.score(MODELS, "y")
    names = [label_of(ax.xaxis) for ax in plot(table).axes]
    assert names == ["r", "R²", "RMSE", "R² lost to bias", "R² lost to scale"]
    for form in (table.sort_values("r2")[["r2"]], table.r2[::-1], df.explain.r2(MODELS, "y")[::-1]):
        (ax,) = plot(form).axes
        assert ticks_of(ax.yaxis) == ["far", "near"]
        close(curves_of(ax)[0].get_xdata(), table.r2[::-1])
    assert len(plot(df.explain.score(MODELS["near"], "y")).axes) == 5


def test_permutation_importance(df):
    table = df.explain.permutation_importance(MODELS, "y", ["x", "z"])
    figure = plot(table)
    (ax,) = figure.axes
    assert (ticks_of(ax.yaxis), label_of(ax.xaxis)) == (["x", "z"], "rise in squared loss when shuffled")
    close(bars_of(ax), table.importance.unstack().loc[["near", "far"], ["x", "z"]])
    close(np.ptp(np.array(ax.collections[0].get_segments())[..., 0], axis=1), 4 * table.se["near"])
    assert legend_of(figure)[:2] == ["near", "far"]
    least = table.loc["near"].sort_values("importance").head(1)
    for form in (least, least.importance, from_csv(least)):
        (ax,) = plot(form).axes
        assert ticks_of(ax.yaxis) == ["z"]
        close(bars_of(ax), [[table.importance["near", "z"]]])


def test_the_importance_of_profiles(df):
    (ax,) = plot(df.explain.profile(MODELS["near"], ["z", "x"]).explain.importance()).axes
    assert ticks_of(ax.yaxis) == ["x", "z"]
    close(bars_of(ax), [[3 * df.x.std(ddof=0), df.z.std(ddof=0)]], 1e-6)


def test_a_diagnosis_gives_each_bar_its_verdict():
    a, b, c = np.random.default_rng(0).normal(size=(3, 400))
    df = pd.DataFrame({"a": a, r"$\b$": b, "c": c})
    table = df.explain.diagnose(lambda d: d.a * (3 + d[r"$\b$"]) + d.c)
    figure = plot(table.head(2), width=85)
    (ax,) = figure.axes
    assert ticks_of(ax.yaxis) == ["a", "c"]
    assert [text.get_text() for text in ax.texts] == [r"varies with $\b$", "agree"]
    close(bars_of(ax), [table.importance[:2]])
    assert_readable(figure)
    with pytest.raises(ValueError, match="column 'importance'"):
        plot(table[["verdict"]])


def test_effects_need_no_call_of_their_own(df):
    table = df.explain.effects(MODELS["near"], ["x", "z"], "slope")
    for form in (table, table.estimate, from_csv(table)):
        close(curves_of(plot(form).axes[0])[0].get_xdata(), [3, 1], 1e-6)


def test_anything_else_is_told_what_can_be_drawn(df):
    for other in (df, df.x, df.to_xarray(), df.to_xarray().x, [1, 2], df.explain.corr_r(["x", "z"])):
        with pytest.raises((TypeError, ValueError), match=r"draws the Datasets of profile.*tables of effects"):
            plot(other)
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (lambda df: df.explain.validate(MODELS, "y"), {"sharey": False}),
        (lambda df: df.explain.effects(MODELS, "x"), {"xscale": "log"}),
        (lambda df: df.explain.profile(MODELS, "x"), {"ratio": True}),
        (lambda df: df.explain.profile(MODELS, "x"), {"xlabel": "x"}),
        (lambda df: df.explain.calibration(MODELS, "y"), {"max_curves": 3}),
        (lambda df: df.explain.interactions(MODELS["near"], ["x", "z"]), {"ylabel": ""}),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(df, make, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}= does not apply"):
        plot(make(df), **option)
    assert not plt.get_fignums()
