import numpy as np
import pandas as pd
import pytest

import pdprof
from tests.plain import close
from tests.plot.looking import assert_readable, legend_of

PRICE = r"$\nosuch$ price"


@pytest.fixture
def df():
    rng, rows = np.random.default_rng(0), 2000
    df = pd.DataFrame({PRICE: rng.integers(0, 10, rows), "town": rng.choice(list("abcde"), rows), "pred": 0.0})
    return df.assign(y=3 * (df[PRICE] > 7) - 2 * (df.town == "b") + rng.normal(size=rows))


@pytest.mark.filterwarnings("ignore:DataFrame.query in pandas 2")  # which cannot spell these names
def test_each_spot_shows_its_actual_and_expected_values(df):
    spots = df.explain.weak_spots({"glm": "pred"}, "y")[:2]
    figure = spots.explain.plot(labels={("town", "b"): "Bergen", "glm": "Tariff", "y": "rent"})
    figure.canvas.draw()  # which fails if the column's name is read as a formula
    (ax,) = figure.axes
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        f"{PRICE} > 7\n(Tariff, {(df[PRICE] > 7).mean():.0%} of rows)",
        f"town = Bergen\n(Tariff, {(df.town == 'b').mean():.0%} of rows)",
    ]
    assert ax.get_xlabel() == "mean rent"
    assert legend_of(figure)[0].startswith("actual, estimated on the held-out half")
    assert_readable(figure)
    close([line.get_xdata() for line in ax.lines], [spots.actual, spots.expected])
    close(np.array(ax.collections[1].get_segments())[..., 0], spots[["lower", "upper"]])


def test_an_empty_table_says_whether_there_was_a_search(df):
    assert df.explain.weak_spots("y", df.y).explain.plot().axes[0].texts[0].get_text() == "No weak spot was found."
    with pytest.warns(pdprof.PdprofWarning, match="No search"):
        spots = df[:10].explain.weak_spots("pred", "y")
    assert spots.explain.plot().axes[0].texts[0].get_text().startswith("No search for weak spots could be made")
