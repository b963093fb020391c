"""Figures that could mislead."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pdprof
from tests.plain import ROOT, additive, close, interacting
from tests.plot.looking import curves_of, label_of, legend_of, ticks_of
from tests.result.built import with_errors

ROWS = "95%, rows only, model fixed"


def profile_of(x, model=lambda d: d.x, **options):
    return pd.DataFrame({"x": x}).explain.profile(model, "x", **options)


def test_a_band_says_what_it_is():
    refits = with_errors(uncertainty_source="100 refits").explain["x"]
    assert "95%, 100 refits" in legend_of(refits.explain.center("first").explain.plot())
    joined = pdprof.compare({"forest": refits, "glm": with_errors().explain["x"]})
    assert {"forest: 95%, 100 refits", "glm: 95%, delta method"} <= set(legend_of(joined.explain.plot()))
    assert "95%, delta method" in legend_of(joined.sel(model="glm").explain.plot())
    old = xr.load_dataset(ROOT / "tests" / "result" / "format_1.nc").explain["km/h"]
    assert f"{old.attrs['ci']:.0%}, rows only, model fixed" in legend_of(old.explain.plot())


@pytest.mark.parametrize(
    "change", [lambda a, b: a - b, lambda a, b: a.mean("group"), lambda a, b: a.differentiate("grid")]
)
def test_a_band_is_left_out_after_arithmetic(frame, change):
    a, b = (frame.explain.profile(model, "x", by="g", ci=0.95, target="z") for model in (interacting, additive))
    with pytest.warns(pdprof.PdprofWarning, match="band is left out"):
        figure = change(a, b).explain.plot()
    assert not figure.axes[0].collections
    assert not figure.axes[0].patches
    assert [text for text in legend_of(figure) if "95%" in text or "band" in text] == [
        "band left out: the curve has changed since it was computed"
    ]


def test_only_the_changed_curve_loses_its_band(frame):
    ds = frame.explain.profile(interacting, "count", ci=0.95)
    with pytest.warns(pdprof.PdprofWarning, match="band is left out"):
        figure = pdprof.compare({"kept": ds, "doubled": ds * 2}).explain.plot()
    (band,) = figure.axes[0].collections
    close(band.get_paths()[0].vertices[:, 1].max(), ds.upper.max())
    assert any(text.endswith(ROWS) for text in legend_of(figure))


@pytest.mark.parametrize("panel", [0, 1])
def test_limits_only_grow_on_the_users_axes(panel):
    figure, axes = plt.subplots(1, 2, sharex=True, sharey=True)
    profile_of(np.arange(11)).explain.plot(ax=axes[0])
    before = axes[0].viewLim.frozen()
    profile_of([2, 3], lambda d: d.x + 100).explain.plot(ax=axes[panel])
    figure.canvas.draw()
    after = axes[0].viewLim
    assert (after.x0 <= before.x0, after.x1 >= before.x1, after.y0 <= before.y0, after.y1 > 103) == (True,) * 4


def test_limits_and_scales_that_the_user_set_are_kept():
    _, ax = plt.subplots()
    ax.set(xscale="log", xlim=(0.01, 5), ylim=(50, -50))
    profile_of([1, 10, 100]).explain.plot(ax=ax)
    assert (ax.get_xscale(), ax.get_xlim()[0], ax.get_ylim()[1]) == ("log", 0.01, -50)
    assert min(ax.get_xlim()[1], ax.get_ylim()[0]) >= 100


def test_a_second_result_keeps_the_firsts_levels_colour_and_legend():
    figure, ax = plt.subplots()
    first, second = (profile_of(x, lambda d: d.x.notna() * 1.0) for x in (["a", "c", None], ["b", "c", "d"]))
    first.explain.plot(ax=ax, labels={"partial": "first"})
    second.explain.plot(ax=ax, labels={"partial": "second"})
    one, at_missing, other = curves_of(ax)
    assert ticks_of(ax.xaxis) == ["a", "c", "b", "d"]
    assert other.get_xdata().tolist() == [2, 1, 3]
    assert at_missing.get_xdata()[0] == ax.get_xticks(minor=True)[0] > 3.5
    assert one.get_color() != other.get_color()
    assert {"first", "second"} <= set(legend_of(figure))


def test_a_second_result_keeps_the_unit_of_durations():
    _, ax = plt.subplots()
    for hours in ([0, 240], [12, 24]):
        profile_of(pd.to_timedelta(hours, unit="h"), lambda d: d.x.dt.days).explain.plot(ax=ax)
    close([line.get_xdata() for line in curves_of(ax)], [[0, 10], [0.5, 1]])
    assert ax.get_xlabel() == "x (days)"


def test_no_solid_line_crosses_a_long_stretch():
    figure = profile_of([*np.linspace(0, 2, 9), 5]).explain.plot()
    hairline, solid = figure.axes[0].lines
    assert hairline.get_linewidth() < solid.get_linewidth() / 2
    close(solid.get_xdata()[-3:], [2, np.nan, 5])
    assert solid.get_markevery()[-3:] == [True, False, True]
    assert "hairline: no grid points" in legend_of(figure)
    assert len(profile_of([0, 1, 2]).explain.plot().axes[0].lines) == 1


@pytest.mark.parametrize(("least", "name"), [(0, "x (asinh scale)"), (-5, "x (asinh scale)"), (1, "x (log scale)")])
def test_an_axis_with_zero_is_no_log_scale(least, name):
    x = np.append(least, 2 + np.random.default_rng(0).lognormal(3, 2.5, 600))
    assert profile_of(x).explain.plot().axes[0].get_xlabel() == name


def test_the_strip_lies_outside_the_y_axis():
    figure = profile_of([1, 2, 2, 9]).explain.plot()
    figure.canvas.draw()
    ax = figure.axes[0]
    (strip,) = ax.patches
    assert ax.get_ylim()[0] > 0
    assert ax.get_xticklabels()[1].get_window_extent().y1 < strip.get_window_extent().y0
    assert strip.get_window_extent().y1 < ax.bbox.y0


def test_observed_means_are_as_large_as_their_weight():
    x = np.repeat([1, 2, 3], [100, 50, 1])
    ds = profile_of(x, target=x)
    observed = ds.assign(observed_weight=ds.n * 1.0).explain.plot().axes[0].collections[0]
    sizes, opacity = observed.get_sizes(), observed.get_edgecolor()[:, 3]
    assert sizes[0] == 2 * sizes[1] > 10 * sizes[2]
    assert opacity[0] > opacity[1] > opacity[2]


def test_a_region_is_drawn_only_where_it_has_rows():
    x = np.arange(21)
    df = pd.DataFrame({"x": np.r_[x, 2, 3, 5, 6, 15, 16], "rule": ["z ≤ 0"] * 21 + ["z > 0"] * 6})
    ds = df.explain.profile(lambda d: d.x, "x", by="rule", grid=x).assign(share=("group", [6 / 27, 21 / 27]))
    del ds.attrs["by"]
    figure = ds.explain.plot()
    part, everywhere = (line.get_ydata() for line in curves_of(figure.axes[0]))
    close(everywhere, x)
    assert part[~np.isnan(part)].tolist() == [2, 3, 4, 5, 6, 15, 16]
    assert legend_of(figure)[:2] == ["z > 0 (22% of rows)", "z ≤ 0 (78% of rows)"]


def test_many_ordered_outputs_get_a_colour_bar_by_value():
    times = [*range(1, 20), 100]
    figure = profile_of([1, 2], lambda d: pd.DataFrame({t: d.x / t for t in times})).explain.plot()
    panel, bar = figure.axes
    assert bar.get_ylim() == (1, 100)
    assert len(legend_of(figure)) == 2
    close([curves_of(panel)[i].get_color() for i in (18, 19)], mpl.colormaps["viridis"]([18 / 99, 1.0]), 0.03)


@pytest.mark.parametrize(
    ("attrs", "output", "name"),
    [
        ({}, None, "prediction"),
        ({"response": "ozone", "response_units": "ppb"}, None, "predicted ozone (ppb)"),
        ({"response": "claims", "exposure": "years"}, None, "predicted claims per unit of years"),
        ({"response": "y", "response_units": "kg", "scale": "link"}, None, "predicted y (link scale)"),
        ({"response": "y", "scale": "link", "link": "log"}, None, "predicted y (natural log)"),
        ({"response": "default", "output_type": "class"}, "yes", "probability of default = yes"),
        ({"output_type": "class", "scale": "link", "link": "logit"}, "yes", "prediction for yes (log odds)"),
        ({"response": "pay", "output_type": "quantile"}, 0.9, "predicted pay, 0.9 quantile"),
    ],
)
def test_the_y_axis_names_what_is_predicted(attrs, output, name):
    ds = profile_of([1, 2]).assign_attrs(attrs).assign_coords({} if output is None else {"output": output})
    assert label_of(ds.explain.plot().axes[0].yaxis) == name
