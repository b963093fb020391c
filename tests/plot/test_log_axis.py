import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from tests.plot.looking import assert_readable, label_of, ticks_of

DATA = pd.DataFrame(
    {"dose": np.linspace(1, 200, 60), "heat": np.random.default_rng(0).normal(size=60), "site": ["a", "b"] * 30}
)


def profile(var):
    return DATA.explain.profile(lambda d: np.log(d.dose) + d.heat + (d.site == "a"), var)


def test_both_ways_to_a_log_axis_fill_the_panel():
    asked, switched = (profile("dose").explain.plot(xscale=xscale).axes[0] for xscale in ("log", "linear"))
    switched.set_xscale("log")
    for ax in (asked, switched):
        assert ax.get_xscale() == "log"
        low, high = ax.get_xlim()
        assert 0.4 < low < 1 < 200 < high < 300
    assert_readable(asked.figure)


@pytest.mark.parametrize(("var", "message"), [("heat", "positive"), ("site", "only levels")])
def test_a_log_axis_needs_positive_numbers(var, message):
    with pytest.raises(ValueError, match=message):
        profile(var).explain.plot(xscale="log")


def test_relativities_get_a_log_axis_with_a_line_at_one():
    book = DATA.assign(claims=np.random.default_rng(0).poisson(np.exp(DATA.heat)), years=1.0)
    glm = smf.glm("claims ~ heat", book, family=sm.families.Poisson(), exposure=book.years).fit()
    on_link = book.explain.profile(glm, "heat", scale="link", exposure="years")
    ds = on_link.explain.center(at=0).explain.transform(np.exp)
    (ax,) = ds.explain.plot().axes
    assert (ax.get_yscale(), label_of(ax.yaxis)) == ("log", "relativity of predicted claims")
    assert [1, 1] in [list(line.get_ydata()) for line in ax.lines]
    assert "1" in ticks_of(ax.yaxis)
    low, high = np.exp(glm.params["heat"] * book.heat.agg(["min", "max"]))
    assert low / 2 < ax.get_ylim()[0] < low < high < ax.get_ylim()[1] < 2 * high
    assert on_link.explain.transform(np.exp).explain.plot().axes[0].get_yscale() == "linear"
    _, own = plt.subplots()
    own.set_ylim(0, 3)
    assert ds.explain.plot(ax=own).axes[0].get_yscale() == "linear"
