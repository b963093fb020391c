"""A result for one class says which, and advice on a wrong argument works."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from pdprof import PdprofWarning
from tests.plain import close


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    debt = rng.normal(size=200)
    return pd.DataFrame({"debt": debt, "status": np.where(debt + rng.normal(size=200) > 0, "bad", "good")})


@pytest.fixture
def model(loans):
    return LogisticRegression().fit(loans[["debt"]], loans.status)


@pytest.mark.parametrize(("output", "named", "direction"), [(None, "good", "falling"), ("bad", "bad", "rising")])
def test_results_name_their_class(loans, model, output, named, direction):
    diagnosis = loans.explain.diagnose(model, output=output)
    assert diagnosis.monotone["debt"] == direction
    assert f"the prediction for class '{named}' by" in diagnosis.advice["debt"]
    for table in (diagnosis, loans.explain.weak_spots(model, "status", output=output)):
        assert (table.attrs["output"], table.columns.name) == (named, f"class '{named}'")
    predictions = loans.explain.predict(model, output=output)
    assert (predictions.name, predictions.attrs) == ("prediction", {"output": named})


def test_a_regression_has_no_class(loans):
    assert loans.explain.predict(lambda d: d.debt, features=["debt"]).attrs == {}
    assert loans.explain.diagnose(lambda d: d.debt, features=["debt"]).columns.name is None


def test_a_case_from_another_frame_is_asked_for_as_a_frame(loans, model):
    reference = loans[:100]
    with pytest.raises(KeyError, match=r"rows=other\.loc\[\["):
        reference.explain.contributions(model, rows=[150])
    with pytest.raises(TypeError, match=r"holds one case.*df\.loc\[\[label\]\]"):
        reference.explain.contributions(model, rows=loans.loc[150])
    ds = reference.explain.contributions(model, rows=loans.loc[[150]])
    close(ds.contribution.item(), model.coef_.item() * (loans.debt[150] - reference.debt.mean()))


def test_a_warning_calls_the_missing_group_missing(loans, model):
    with pytest.warns(PdprofWarning, match=r"in group \(missing\)"):
        loans.explain.validate(model, "status", by=np.where(loans.index < 1, None, "rent"))
