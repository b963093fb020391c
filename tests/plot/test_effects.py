import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pdprof
from tests.plain import close
from tests.plot.looking import assert_readable, curves_of, label_of, legend_of, note_of, ticks_of

CONTRASTS = [("temp", "72 → 85"), ("town", "Lund vs Oslo"), ("town", "$Bergen_$ vs Oslo")]
ROWS = [": ".join(row) for row in CONTRASTS]


def table_of(compare="difference", **levels):
    keys = list(pd.MultiIndex.from_product(levels.values())) if levels else [()]
    index = pd.MultiIndex.from_tuples([(*key, *row) for key in keys for row in CONTRASTS])
    after = 11.0 + np.arange(len(index))
    estimate = after / 10 if compare == "ratio" else after - 10
    columns = {"before": 10.0, "after": after, "estimate": estimate, "lower": estimate - 0.5, "upper": estimate + 0.7}
    table = pd.DataFrame(columns, index.set_names([*levels, "variable", "contrast"]))
    table.attrs = {"compare": compare, "ci": 0.9, "uncertainty": "model", "uncertainty_source": "5 folds"}
    table.attrs |= {"response": "ozone", "response_units": "ppb", "exposure": None}
    return table


def drawn(ax):
    """Each series' estimates by the name of their row."""
    names = ticks_of(ax.yaxis)
    return [{names[round(y)]: x for x, y in line.get_xydata() if not np.isnan(x)} for line in curves_of(ax)]


def test_models_get_colours_and_groups_get_panels():
    table = table_of(sex=["f", "m"], model=["glm", "gbm"])
    figure = table.explain.plot_effects(width=175)
    assert [ax.get_title() for ax in figure.axes] == ["sex: f", "sex: m"]
    assert (legend_of(figure), note_of(figure)) == (["glm", "gbm"], "Lines: 90%, 5 folds.")
    assert drawn(figure.axes[0]) == [dict(zip(ROWS, values, strict=True)) for values in ([1, 2, 3], [4, 5, 6])]
    ends = [segment[:, 0] for segment in figure.axes[1].collections[1].get_segments()]
    close(ends, table[["lower", "upper"]].tail(3))
    assert label_of(figure.axes[0].xaxis) == "change in predicted ozone (ppb)"
    assert_readable(figure)
    assert legend_of(table.explain.plot_effects(hue="sex"))[:2] == ["sex: f", "sex: m"]


def test_ratios_have_a_log_axis_with_a_line_at_one():
    table = table_of("ratio", sex=["m"])
    table.attrs |= {"versus": "group", "versus_label": "f", "uncertainty": "rows"}
    figure = pdprof.plot_effects(table, width=85)
    (ax,) = figure.axes
    assert (ax.get_xscale(), ax.lines[0].get_xdata()[0]) == ("log", 1)
    assert label_of(ax.xaxis) == "ratio of predicted ozone, after / before, over that for f"
    assert (legend_of(figure), note_of(figure)) == (["sex: m"], "Lines: 90%, rows only, model fixed.")
    assert_readable(figure)


def test_a_filtered_sorted_or_flattened_table():
    table = table_of(model=["glm", "gbm"]).query("estimate != 5").sort_values("estimate", ascending=False)
    want = [{ROWS[2]: 6, ROWS[0]: 4}, dict(zip(ROWS, [1, 2, 3], strict=True))]
    for form in (table, table.reset_index(), table.reset_index("variable"), table.swaplevel(0, 2)):
        ax = form.explain.plot_effects().axes[0]
        assert (drawn(ax), ticks_of(ax.yaxis)) == (want, [ROWS[2], ROWS[0], ROWS[1]])
    assert drawn(table.xs("temp", level="variable").loc["glm"].explain.plot_effects().axes[0]) == [{"72 → 85": 1}]


@pytest.mark.parametrize(("compare", "scale"), [("difference", "linear"), ("ratio", "log")])
def test_a_table_from_a_csv_file(compare, scale):
    table = pd.read_csv(io.StringIO(table_of(compare, sex=["f", "m"]).to_csv()))
    figure = table.explain.plot_effects()
    assert figure.axes[0].get_xscale() == scale
    assert (legend_of(figure), note_of(figure)) == (["sex: f", "sex: m"], "Lines: interval, source not recorded.")
    with pytest.raises(ValueError, match="differences or ratios"):
        table.drop(columns="after").explain.plot_effects()


def test_many_groups_get_rows():
    table = table_of(state=list("abcdefgh")).query("variable == 'temp'")
    ax = table.explain.plot_effects().axes[0]
    assert ax.get_title() == ROWS[0]
    assert drawn(ax) == [{f"state: {name}": 1 + 3 * index for index, name in enumerate("abcdefgh")}]
    with pytest.raises(ValueError, match="900 rows"):
        table_of(cell=range(300)).explain.plot_effects()


def test_order_labels_and_a_second_table():
    _, ax = plt.subplots()
    labels = {"temp": "Heat", "Oslo": "capital"}
    table_of().explain.plot_effects(ax=ax, order=["town", "temp"], labels=labels, xlabel="ppb")
    table_of().head(1).assign(estimate=1.5).explain.plot_effects(ax=ax, labels=labels)
    rows = ["town: Lund vs capital", "town: $Bergen_$ vs capital", "Heat: 72 → 85"]
    assert drawn(ax) == [dict(zip(rows, [2, 3, 1], strict=True)), {rows[2]: 1.5}]
    assert ax.get_xlim()[1] > 3.7


def test_tables_that_cannot_be_drawn_as_they_are():
    table = table_of()
    with pytest.warns(pdprof.PdprofWarning, match="intervals are left out"):
        assert not table.assign(estimate=100 * table.estimate).explain.plot_effects().axes[0].collections
    for bad, message in ((table[:0], "no rows"), (pd.concat([table, table]), "same labels"), (table.T, "estimate")):
        with pytest.raises(ValueError, match=message):
            bad.explain.plot_effects()


def test_each_model_names_the_source_of_its_interval():
    table = table_of(model=["glm", "gbm"])
    table.attrs["uncertainty_sources"] = {"glm": "delta method", "gbm": "5 folds"}
    assert note_of(table[::-1].explain.plot_effects()) == "Lines of gbm: 90%, 5 folds. Lines of glm: 90%, delta method."


def test_a_regressions_slope_and_band_from_the_data_to_the_figure(frame):
    fit = smf.ols("z ~ x", frame).fit()
    ax = frame.explain.effects(fit, "x", "slope", ci=0.95).explain.plot_effects().axes[0]
    close(ax.collections[0].get_segments()[0][:, 0], fit.conf_int().loc["x"], 1e-5)
    assert label_of(ax.xaxis) == "slope of predicted z"
    ds = frame.explain.profile(fit, "x", grid=[0, 1], ci=0.95, uncertainty="model").explain.center("first")
    figure = ds.explain.plot()
    corners = figure.axes[0].collections[0].get_paths()[0].vertices
    close(np.unique(corners[:, 1]), [0, *fit.conf_int().loc["x"]], 1e-5)
    assert "95% pointwise, delta method" in note_of(figure)


def test_ratios_of_levels_are_relativities_and_titles_take_no_room_from_the_rows():
    table = table_of("ratio", sex=["f", "m"], model=["glm", "gbm"]).query("variable == 'town'")
    table.attrs |= {"response": None, "exposure": "years"}
    titled, plain = table.explain.plot(), table.loc["f"].explain.plot()
    assert label_of(titled.axes[0].xaxis) == "relativity"
    for figure in (titled, plain):
        figure.canvas.draw()
    assert titled.axes[0].bbox.height >= plain.axes[0].bbox.height
