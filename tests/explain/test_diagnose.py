import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import pdprof
from tests.plain import close, curves, one_hot, r_table
from tests.simulations import DESIGNS, is_diagnosed


@pytest.mark.parametrize("interacts", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
def test_verdicts_on_simulated_designs(design, interacts):
    assert sum(is_diagnosed(design, interacts, 300, seed) for seed in range(20)) >= 19
    assert is_diagnosed(design, interacts, 3_000, 0)
    assert is_diagnosed(design, interacts, 30_000, 0)


def test_the_figures_on_the_eight_points():
    x = np.array([-1, -0.71, -0.43, -0.14, 0.14, 0.43, 0.71, 1])
    df = pd.DataFrame({"x1": x, "x2": x})

    def model(d):
        return (d.x1 + 1) * d.x2

    row, sd = df.explain.diagnose(model).loc["x1"], model(df).std(ddof=0)
    F = curves(model, df, "x1", x)
    close(row.importance, np.std(x**2 / 2))
    close([row.ld_gap, row.al_gap], [np.std(x * (x + 1)) / sd, np.std(x**2 / 2) / sd])
    close(row.heterogeneity, np.sqrt((F - F.mean(axis=1, keepdims=True)).var(axis=0).mean()) / sd)


def test_a_plain_logistic_regression_does_not_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    model = LogisticRegression().fit(X, 3 * X.a + 2 * X.b + rng.logistic(size=2000) > 0)
    table = X.explain.diagnose(model)
    assert table.index.tolist() == list("abc")
    assert (table.attrs["scale"], table.interacting.any()) == ("link", False)
    assert X.explain.diagnose(model, scale="response").interacting["a"]


def test_living_area_and_rooms_are_correlated_in_ames():
    ames = r_table("modeldata", "ames").assign(noise=lambda d: np.random.default_rng(0).random(len(d)))
    inputs = ames.drop(columns=["rownames", "Sale_Price"])
    model = one_hot(inputs, RandomForestRegressor(8, max_depth=8, random_state=0)).fit(inputs, ames.Sale_Price)
    table = ames.explain.diagnose(model, ["TotRms_AbvGrd", "Gr_Liv_Area", "noise"])
    assert table.correlated.to_dict() == {"Gr_Liv_Area": True, "TotRms_AbvGrd": True, "noise": False}
    assert table.partner[["TotRms_AbvGrd", "Gr_Liv_Area"]].tolist() == ["Gr_Liv_Area", "TotRms_AbvGrd"]
    assert "accumulated" in table.advice["Gr_Liv_Area"]


def test_constants_and_failed_predictions_are_named(frame):
    df = frame[["x", "z"]].assign(one=1)
    assert "constant" in df.explain.diagnose(lambda d: d.x).advice["one"]
    assert not df.explain.diagnose(lambda d: d.x * 0 + 0.1).interacting.any()
    with pytest.warns(pdprof.PdprofWarning, match="NaN"):
        assert "Trust no profile" in df.explain.diagnose(lambda d: d.x.where(d.z < 2)).advice["x"]
