import numpy as np
import pandas as pd

from tests.plain import close, interacting
from tests.plot.looking import assert_readable, curves_of, legend_of


def test_a_heat_map_masks_empty_cells(frame):
    ds = frame.explain.joint_profile(lambda d: d.x - d.z, ["x", "z"], grid=9)
    figure = ds.explain.plot()
    cells = figure.axes[0].collections[0].get_array()
    is_blank = cells.mask.T
    assert is_blank[0, -1]  # the least x with the greatest z, which are correlated
    assert not is_blank[ds.n > 0].any()
    close(cells.filled(np.nan).T, (ds.grid_1 - ds.grid_2).where(~is_blank))
    assert_readable(figure)


def test_a_category_gives_lines(frame):
    ds = frame.explain.joint_profile(interacting, ["level", "count"])
    figure = ds.explain.plot()
    assert legend_of(figure)[:4] == [f"level: {name}" for name in "abcd"]
    close([line.get_ydata() for line in curves_of(figure.axes[0]) if line.get_alpha() is None], ds.yhat.where(ds.n > 0))


def test_cells_that_are_empty_by_chance_do_not_shred_a_surface():
    df = pd.DataFrame(np.random.default_rng(0).uniform(size=(300, 2)), columns=["a", "b"]).query("a < 0.5 or b < 0.5")
    ds = df.explain.joint_profile(lambda d: d.a * d.b, ["a", "b"])
    is_blank = ds.explain.plot().axes[0].collections[0].get_array().mask.T
    among_rows = ((ds.grid_1 < 0.5) | (ds.grid_2 < 0.5)).values
    assert (ds.n.values[among_rows] == 0).mean() > 0.3
    assert is_blank[among_rows].mean() < 0.02
    assert is_blank[((ds.grid_1 > 0.7) & (ds.grid_2 > 0.7)).values].all()


def test_the_whole_surface_of_one_case_is_coloured(frame):
    grid = {"x": np.linspace(5, 6, 6), "z": np.linspace(1, 2, 6)}
    figure = frame.head(1).explain.joint_profile(lambda d: d.x * d.z, ["x", "z"], grid=grid).explain.plot()
    close(figure.axes[0].collections[0].get_array().filled(np.nan), np.outer(grid["z"], grid["x"]))
    close(figure.axes[-1].get_ylim(), [5, 12])
    assert "no rows nearby" in legend_of(figure)
