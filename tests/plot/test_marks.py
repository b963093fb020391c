import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from tests.plain import close
from tests.plot.looking import curves_of, label_of, legend_of, note_of


def profile_of(x, model=lambda d: d.x, **options):
    return pd.DataFrame({"x": x}).explain.profile(model, "x", **options)


def test_no_solid_line_crosses_a_long_stretch():
    figure = profile_of([*np.linspace(0, 2, 9), 5]).explain.plot()
    hairline, solid = figure.axes[0].lines
    assert hairline.get_linewidth() < solid.get_linewidth() / 2
    close(solid.get_xdata()[-3:], [2, np.nan, 5])
    assert solid.get_markevery()[-3:] == [True, False, True]
    assert "Hairline: no grid points." in note_of(figure)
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
    ds.attrs = {"pdprof_result": "regions"}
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
    assert legend_of(figure) == []
    close([curves_of(panel)[i].get_color() for i in (18, 19)], mpl.colormaps["viridis"]([18 / 99, 1.0]), 0.03)


@pytest.mark.parametrize(
    ("attrs", "output", "name"),
    [
        ({}, None, "prediction"),
        ({"response": "ozone", "response_units": "ppb"}, None, "predicted ozone (ppb)"),
        ({"response": "claims", "exposure": "years"}, None, "predicted claims per year"),
        ({"response": "claims", "exposure": "payroll"}, None, "predicted claims per unit of payroll"),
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
