import pytest
import xarray as xr
from matplotlib.patches import Rectangle

import pdprof
from tests.plain import ROOT, additive, close, interacting
from tests.plot.looking import note_of
from tests.result.built import with_errors

ROWS = "95% pointwise, rows only, model fixed"


def test_a_band_says_what_it_is():
    refits = with_errors(uncertainty_source="100 refits").explain["x"]
    assert "Band: 95% pointwise, 100 refits." in note_of(refits.explain.center("first").explain.plot())
    joined = pdprof.compare({"forest": refits, "glm": with_errors().explain["x"]})
    both = "Band of forest: 95% pointwise, 100 refits. Band of glm: 95% pointwise, delta method."
    assert both in note_of(joined.explain.plot())
    assert "Band: 95% pointwise, delta method." in note_of(joined.sel(model="glm").explain.plot())
    old = xr.load_dataset(ROOT / "tests" / "result" / "format_1.nc").explain["km/h"]
    assert f"{old.attrs['ci']:.0%} pointwise, rows only, model fixed" in note_of(old.explain.plot())


@pytest.mark.parametrize(
    "change", [lambda a, b: a - b, lambda a, b: a.mean("group"), lambda a, b: a.differentiate("grid")]
)
def test_a_band_is_left_out_after_arithmetic(frame, change):
    a, b = (frame.explain.profile(model, "x", by="g", ci=0.95, target="z") for model in (interacting, additive))
    with pytest.warns(pdprof.PdprofWarning, match="intervals are left out"):
        figure = change(a, b).explain.plot()
    assert not figure.axes[0].collections
    assert not figure.axes[0].patches
    assert "Band left out: the curve has changed since it was computed." in note_of(figure)
    assert "95%" not in note_of(figure)


def test_only_the_changed_curve_loses_its_band(frame):
    ds = frame.explain.profile(interacting, "count", ci=0.95)
    with pytest.warns(pdprof.PdprofWarning, match="intervals are left out"):
        figure = pdprof.compare({"kept": ds, "doubled": ds * 2}).explain.plot()
    (band,) = figure.axes[0].collections
    close(band.get_paths()[0].vertices[:, 1].max(), ds.upper.max())
    assert ROWS in note_of(figure)
    assert len(figure.legends[0].findobj(Rectangle)) == 1


def test_two_models_of_one_difference_differ_in_dashes_and_the_note_names_the_group(frame):
    models = {"near": lambda d: d.x * (d.g == "v"), "far": lambda d: 2 * d.x * (d.g == "v")}
    figure = frame.explain.profile(models, "x", by="g", versus="group").explain.plot()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["near", "far", "versus g: u"]
    assert [line.get_linestyle() for line in legend.get_lines()[:2]] == ["-", "--"]
    assert "g: v" in figure.get_supxlabel()
