"""The page claims what was found, and no more."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pdprof._report.words import aligned, rule_name
from pdprof._result.rules import Clause, Rule
from pdprof._result.user_labels import NO_LABELS
from tests.report.pages import findings, statuses, text_of, true

pytestmark = pytest.mark.usefixtures("drawn")


def test_curves_that_agree_need_no_attention(table):
    report = table.assign(b=table.a + table.b / 3).explain.report(lambda d: d.a + d.b, features=["a", "b"], top=1)
    assert report.diagnosis.extrapolation.min() > 0.25
    assert set(report.diagnosis.verdict) == {"agree"}
    assert statuses(report)["Curves that mislead"] == "No issue found"


def test_the_front_counts_events_ranks_and_gives_the_direction(table):
    data = table.assign(y=np.where(table.y > 12, "bad", "good"))
    text = findings(data, LogisticRegression().fit(data[["a"]], data.y), output="bad")
    is_bad = data.y == "bad"
    auc = roc_auc_score(is_bad, data.a)
    assert f"{is_bad.sum()} ({is_bad.mean():.1%}) have that outcome" in text
    assert f"AUC {auc:.3f}, Gini {2 * auc - 1:.3f}." in text
    assert "only rise with a. Whether they should is for you to judge." in text
    assert "found none. It uses half the rows, and can easily miss a faint one." in text


def test_a_spot_is_called_an_estimate(table):
    text = findings(table.assign(y=table.y + 3 * (table.a > 1)), true)
    assert "against an estimated actual" in text
    assert "Actual is the expected value plus the error measured in that other half" in text


def test_a_reversal_is_sized_by_the_average_curve(table):
    data = table.assign(a=table.index % 4)
    report = data.explain.report(lambda d: np.interp(d.a, [0, 1, 2, 3], [9, 4, 4.5, 0]), features=["a"])
    assert "a curve of a turns most: it falls overall, but rises by 0.5 on the way" in text_of(report.html)


@pytest.mark.parametrize(
    ("values", "error", "texts"),
    [
        ([0.4, 0.254, -0.0715, np.nan], 0, ["0.400", "0.254", "−0.071", "–"]),
        ([0.4, 0.0002], 0, ["0.400", "0.0002"]),
        ([0.0649, -0.0002], 0.005, ["0.06", "0.00"]),
        ([12_345, 678], 120, ["12,300", "700"]),
    ],
)
def test_a_column_has_the_same_decimals_and_only_known_ones(values, error, texts):
    assert aligned(values, error) == texts


def test_a_rule_reads_one_way():
    rule = Rule((Clause("income", "within", ("", "99"), or_missing=True), Clause("assets", "within", ("", "3800"))))
    assert rule_name(rule, NO_LABELS) == "(income ≤ 99 or missing) and assets ≤ 3800"


def test_a_categorys_largest_effects_are_shown_though_their_levels_are_not_the_commonest():
    codes = np.repeat(np.arange(10), np.arange(30, 10, -2))
    df = pd.DataFrame({"grade": [f"g{code}" for code in codes]})
    report = df.explain.report(lambda d: d.grade.str[1].astype(float))
    assert report.tables["effects"].estimate["grade"].to_dict() == {f"g{code} vs g0": code for code in range(5, 10)}
