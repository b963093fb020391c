import io
import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_pdf import PdfPages

from pdprof._result.describing import described
from tests.plain import additive, close, interacting
from tests.plot.looking import assert_readable, curves_of, label_of, legend_of, note_of, ticks_of
from tests.result.built import with_errors


@pytest.fixture
def ds(frame):
    return frame.explain.profile({"a": additive, "b": interacting}, ["x", "count", "level"], ci=0.95)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_an_array_of_axes(ds, layout):
    figure, axes = plt.subplots(1, 3, figsize=(11, 3), layout=layout)
    assert ds.explain.plot(ax=axes, order=["level", "x", "count"]) is figure
    assert [ax.get_xlabel() for ax in axes] == ["level", "x", "count"]
    assert [ax.get_ylabel() for ax in axes] == ["prediction", "", ""]
    assert len({ax.get_ylim() for ax in axes}) == 1
    assert legend_of(figure)[:2] == ["a", "b"]
    assert all(figure.bbox.contains(*ax.get_tightbbox().p0) for ax in axes if figure.canvas.draw() is None)


def test_order_and_labels(ds):
    labels = {"level": "Grade", "b": "Boosted", ("level", "b"): "good", "d": "best", "unused": "?"}
    order = {"variable": ["level"], "model": ["b", "a"], "level": ["d", "b", "a"]}
    figure = ds.explain.plot(order=order, labels=labels, ylabel="Price")
    (ax,) = figure.axes
    assert (ax.get_xlabel(), ax.get_ylabel(), ticks_of(ax.xaxis)) == ("Grade", "Price", ["best", "good", "a"])
    assert legend_of(figure)[:2] == ["Boosted", "a"]
    close(curves_of(ax)[0].get_ydata(), ds.explain["level"].yhat.sel(model="b", grid=["d", "b", "a"]))
    figure = ds.explain["level"].explain.plot(order=list("dcba"), legend=False)
    assert (ticks_of(figure.axes[0].xaxis), legend_of(figure)) == (list("dcba"), [])


def test_units_reach_the_axes(frame):
    attrs = {"x": {"long_name": "Air temperature", "units": "K"}, "z": {"units": "m/s"}}
    ds = described(frame.explain.profile(additive, ["x", "z"]), attrs)
    assert [ax.get_xlabel() for ax in ds.explain.plot(order=["x", "z"]).axes] == ["Air temperature (K)", "z (m/s)"]
    joint = described(frame.explain.joint_profile(additive, ["x", "z"], grid=4), attrs)
    panel, bar = joint.explain.plot(labels=pd.Series({"z": "Wind"}), ylabel="Ozone").axes
    assert (panel.get_xlabel(), panel.get_ylabel(), label_of(bar.yaxis)) == ("Air temperature (K)", "Wind", "Ozone")


def test_groups_of_several_columns():
    groups = pd.MultiIndex.from_product([["f", "m"], [0, 1]], names=["sex", "smokes"])[:3]
    ds = with_errors(groups=groups, by="sex, smokes").explain["x"]
    assert legend_of(ds.explain.plot(labels={0: "no"}))[:2] == ["sex: f, smokes: no", "sex: f, smokes: 1"]
    figure = ds.explain.plot(hue="sex")
    assert legend_of(figure)[:4] == ["sex: f", "sex: m", "smokes: 0", "smokes: 1"]
    assert len({line.get_color() for line in curves_of(figure.axes[0])}) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ["x", "cuont"]}, "Did you mean 'count'"),
        ({"order": {"modle": ["a"]}}, "Did you mean 'model'"),
        ({"order": "x"}, "must be a list"),
        ({"labels": ["a"]}, "must be a dict"),
        ({"width": 7}, "millimetres"),
        ({"legend": "left"}, "True or False"),
        ({"ax": [1, 2, 3]}, "matplotlib Axes"),
    ],
)
def test_bad_options_leave_no_figure_behind(ds, options, message):
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        ds.explain.plot(**options)
    assert not plt.get_fignums()


@pytest.mark.parametrize(("width", "col_wrap"), [(85, None), (85, 3), (175, None)])
def test_a_figure_for_a_journal(ds, width, col_wrap):
    before = dict(mpl.rcParams)
    figure = ds.explain.plot(width=width, col_wrap=col_wrap)
    svg, pdf = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg")
    figure.savefig(pdf, format="pdf")
    assert dict(mpl.rcParams) == before
    close(float(re.search(r'width="([\d.]+)pt"', svg.getvalue())[1]), width / 25.4 * 72, 1e-6)
    assert ">count</text>" in svg.getvalue()
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()
    sizes = [float(size) for size in re.findall(r"font(?:-size)?: ([\d.]+)px", svg.getvalue())]
    assert 6.99 < min(sizes) < max(sizes) < 8.5
    dark, light = (np.dot(mpl.colors.to_rgb(line.get_color()), [0.3, 0.6, 0.1]) for line in curves_of(figure.axes[0]))
    assert light - dark > 0.3
    assert_readable(figure)


def test_a_file_of_several_pages_keeps_one_kind_of_font(ds):
    file = io.BytesIO()
    with PdfPages(file) as pages:
        pages.savefig(ds.explain["x"].explain.plot())
        assert pages.get_pagecount() == 1
    assert b"/Identity-H" not in file.getvalue()


def test_axes_that_can_be_read_only_once(ds):
    _, axes = plt.subplots(2, 2)
    ds.explain.plot(ax=(ax for ax in axes.flat), order=["x", "count"])
    assert [ax.get_xlabel() for ax in axes.flat] == ["x", "count", "", ""]


def test_the_order_of_a_calibrations_levels(frame):
    ax = frame.explain.calibration("x", "z", "level").explain.plot(order=["d", "a"]).axes[0]
    assert ticks_of(ax.xaxis) == ["d", "a"]
    close(ax.lines[-1].get_ydata(), frame.groupby("level").z.mean()[["d", "a"]])


def test_labels_rename_the_words_of_a_regions_rule(frame):
    ds = frame[["x", "g"]].explain.regions(lambda d: d.x * (d.g == "u"), "x")
    shares = frame.g.value_counts(normalize=True)
    assert legend_of(ds.explain.plot(labels={"g": "Sex", "u": "female"}))[:2] == [
        f"Sex = female ({shares['u']:.0%} of rows)",
        f"Sex = v ({shares['v']:.0%} of rows)",
    ]


def test_a_level_named_for_one_variable_is_renamed_in_a_regions_rule(frame):
    data = frame[["x", "g"]].assign(sex=frame.index % 2)
    ds = data.explain.regions(lambda d: d.x * (d.g == "u") * (1 + 2 * d.sex), "x")
    labels = {("g", "u"): "urban", ("other", "v"): "?", ("sex", 0): "female", ("sex", 1): "male", "sex": "Sex"}
    names = {text.split(" (")[0] for text in legend_of(ds.explain.plot(labels=labels))[:3]}
    assert names == {"g = urban, Sex = female", "g = urban, Sex = male", "g = v"}


def test_letters_stand_clear_of_titles(frame):
    figure = frame.explain.calibration("x", "z", by="level").explain.plot(letters=True, width=85)
    assert [ax.get_title("left") for ax in figure.axes] == ["(a)", "(b)", "(c)", "(d)"]
    assert_readable(figure)
    titles = [text for text in figure.axes[0].get_children() if isinstance(text, mpl.text.Text) and text.get_text()]
    letter, title = (text.get_window_extent() for text in titles)
    assert not letter.overlaps(title)


def test_each_model_has_one_entry_that_shows_its_band(ds):
    figure = ds.explain.plot()
    assert legend_of(figure) == ["a", "b"]
    bands = [patch.get_facecolor()[:3] for patch in figure.legends[0].findobj(mpl.patches.Rectangle)]
    assert bands == [line.get_color() for line in curves_of(figure.axes[0])]
    assert note_of(figure).startswith("Curves: partial dependence. Band: 95% pointwise, rows only, model fixed.")
    assert note_of(ds.explain.plot(legend=False)) == ""


def test_the_note_leaves_the_users_own_label_alone(ds):
    figure, axes = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
    figure.supxlabel("mine")
    ds.explain.plot(ax=axes, labels={"bars: number of observations": r"pH and $\b$"})
    figure.canvas.draw()
    assert figure.get_supxlabel() == "mine"
    assert r" pH and $\b$." in note_of(figure)


def test_axes_cannot_be_laid_out_again(ds):
    with pytest.raises(ValueError, match="height lays out a new figure"):
        ds.explain.plot(ax=plt.subplots(3)[1], height=2)
