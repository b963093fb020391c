"""How inputs depend on each other: the walk through categories, and the verdict `correlated`."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy


def distance(first, second):
    """The largest gap between the distribution functions of a number, plus the total variation of a category."""
    gap = max(abs((first.number <= value).mean() - (second.number <= value).mean()) for value in range(4))
    return gap + sum(abs((first.text == value).mean() - (second.text == value).mean()) for value in "uvw") / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_walk_weighs_numbers_and_categories_alike(seed):
    rng = np.random.default_rng(seed)
    levels = [
        pd.DataFrame({"level": level, "number": rng.binomial(3, p, 40), "text": rng.choice(list("uvw"), 40, p=shares)})
        for level, p, shares in zip("abcdefgh", rng.random(8), rng.dirichlet([2, 2, 2], 8), strict=True)
    ]
    squares = np.array([[distance(first, second) ** 2 for first in levels] for second in levels])
    centring = np.eye(8) - 1 / 8
    order = np.argsort(np.linalg.eigh(-centring @ squares @ centring / 2).eigenvectors[:, -1]).tolist()
    ds = pd.concat(levels, ignore_index=True).explain.profile(lambda d: d.number, "level", "accumulated")
    assert np.argsort(ds.walk.values[0]).tolist() in (order, order[::-1])


@pytest.mark.parametrize(("alike", "unlike", "is_correlated"), [(35, 17, False), (40, 16, True)])
def test_association_is_judged_less_what_chance_gives(alike, unlike, is_correlated):
    table = np.where(np.eye(6), alike, unlike)
    test = scipy.stats.chi2_contingency(table, lambda_="log-likelihood")
    raw, corrected = (np.sqrt(1 - np.exp(-g / table.sum())) for g in (test.statistic, test.statistic - test.dof))
    assert test.pvalue < 0.001
    assert raw > 0.3
    assert (corrected > 0.3) == is_correlated
    cells = pd.DataFrame(product("abcdef", repeat=2), columns=["first", "second"])
    df = cells.loc[cells.index.repeat(table.ravel())].reset_index(drop=True)
    found = df.explain.diagnose(lambda d: 1.0 * (d["first"] == "a") + (d["second"] == "b"))
    assert found.correlated.tolist() == [is_correlated] * 2
