import re
import threading
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import cross_val_predict, cross_validate
from sklearn.tree import DecisionTreeClassifier

import pdprof
from pdprof import PdprofWarning
from tests.plain import close
from tests.report.test_report import text_of


def test_two_models_with_exposure_by_group(frame):
    data = frame.assign(claims=np.random.default_rng(0).poisson(frame.w * np.exp(frame.x / 2)))
    glm = smf.poisson("claims ~ x + z", data, exposure=data.w).fit(disp=False)
    weak = PoissonRegressor().fit(data[["z"]], data.claims / data.w, data.w)
    page = data.explain.report({"glm": glm, "weak": weak}, target="claims", exposure="w", by="g", top=1)
    want = mean_poisson_deviance(data.claims / data.w, weak.predict(data[["z"]]), sample_weight=data.w)
    close(page.tables["validation"].estimate["weak", "loss"], want)
    assert "weak fits these rows worse than glm: its Poisson deviance differs by" in text_of(page.html)
    assert page.tables["effects_by_group"].index.unique("g").tolist() == ["u", "v"]
    assert page.diagnosis.index.tolist() == [("glm", "x"), ("glm", "z"), ("weak", "z")]
    assert all(isinstance(table, pd.DataFrame) for table in page.tables.values())


def test_folds_are_scored_out_of_fold_and_have_intervals(frame):
    cv = cross_validate(LinearRegression(), frame[["x", "w"]], frame.z, return_estimator=True, return_indices=True)
    page = frame.explain.report(pdprof.folds(cv), target="z", var="x")
    want = r2_score(frame.z, cross_val_predict(LinearRegression(), frame[["x", "w"]], frame.z))
    assert f"{want:.1%} of the variance on rows that it was not fitted on" in text_of(page.html)
    assert (page.tables["effects"].lower > 0).all()
    assert page.diagnosis.index.tolist() == ["x"]


def test_nothing_rests_on_fewer_than_five_rows(frame):
    town = np.where(frame.index < 2, "Tiny", frame.g)
    data = pd.DataFrame({"id": [f"person{i}" for i in range(240)], "town": town, "x": frame.x, "y": frame.z})
    data["club"] = np.where(frame.index == 7, "Solo", frame.level)

    def model(d):
        return d.x + d.id.str[6:].astype(int) / 50 + (d.town == "u") + 9 * (d.town == "Tiny")

    with pytest.warns(PdprofWarning, match="240 levels"):
        page = data.explain.report(model, target="y", by="club", features=["id", "town", "x"])
    everything = page.html + "".join(table.to_csv() for table in page.tables.values())
    assert [name for name in ("person", "Tiny", "Solo") if name in text_of(everything.replace("base64,", "<"))] == []
    assert min(page.tables[name].n.min() for name in ("calibration", "effects", "profiles")) >= 5
    text = text_of(page.html)
    assert "No curve or effect is shown for 'id'" in text
    assert "smallest groups are pooled as (other)" in text


def test_a_loss_that_cannot_be_used_gives_way_to_one_that_can(frame):
    tree = DecisionTreeClassifier().fit(frame[["x"]][:100], frame.g[:100])
    page = frame.explain.report(tree, target="g", top=1)
    assert page.tables["validation"].attrs["loss"] == "brier"
    assert "the probability that g is v." in page.html
    assert "The brier loss stands in" in page.html


def test_a_logged_response_is_not_scored_against_its_raw_column(frame):
    import statsmodels.api as sm

    data = frame[["x"]].assign(price=np.exp(3 + frame.z))
    with pytest.warns(PdprofWarning, match="The fit is not shown"):
        page = data.explain.report(sm.OLS(np.log(data.price), sm.add_constant(data[["x"]])).fit())
    assert "validation" not in page.tables
    assert "The fit is not shown" in page.html


@pytest.mark.parametrize("kind", ["blank rows", "dask", "dataset"])
def test_other_tables_give_the_same_scores(frame, kind):
    data = frame[["x", "z", "g"]]
    padded = data.reindex(range(-3, 240))
    given = {"blank rows": padded, "dask": dd.from_pandas(padded, 2), "dataset": xr.Dataset.from_dataframe(padded)}
    with pytest.warns(PdprofWarning, match="no data"):
        page = pdprof.report(given[kind], lambda d: d.x, target="z", by="g", features=["x"], tolerance=0.1)
    close(
        page.tables["validation_by_group"].xs("d2", level="metric").estimate,
        [r2_score(d.z, d.x) for _, d in data.groupby("g")],
    )


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(UnicodeEncodeError):
        pdprof.Report("caf\udce9", pd.DataFrame()).save(path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_reports_in_two_threads_keep_their_own_warnings():
    both, pages = threading.Barrier(2), {}

    def run(name):
        waits = iter([both.wait])

        def model(d):
            next(waits, int)()
            return d[name].where(d[name] < 2)

        pages[name] = pd.DataFrame({name: [0.0, 1, 2]}).explain.report(model).html

    with warnings.catch_warnings(action="ignore"):
        threads = [threading.Thread(target=run, args=[name]) for name in ("first_secret", "second_secret")]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for name, other in (("first_secret", "second_secret"), ("second_secret", "first_secret")):
        assert f"in the profile of '{name}'" in text_of(pages[name])
        assert other not in pages[name]


def test_a_penalised_fit_has_effects_without_intervals(frame):
    data = frame.assign(won=1 * (frame.z > 0))
    page = data.explain.report(smf.logit("won ~ x + w", data).fit_regularized(alpha=20, disp=0), top=1)
    assert "se" not in page.tables["effects"]
    assert "Model report: Logit" in page.html


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600), "g": rng.choice(["p", "q"], 600)})
    return data.assign(y=10 + 3 * data.a + rng.normal(size=600))


def true(d):
    return 10 + 3 * d.a


def findings(data, model, **options):
    return text_of(data.explain.report(model, **{"target": "y", "features": ["a"], **options}).html)


def test_one_gross_miss_is_miscalibration(table):
    assert "shows no clear miscalibration" in findings(table, true)
    text = findings(table, lambda d: true(d) + 20 * (d.a > 1.5))
    assert "is miscalibrated: it misses the actual mean's interval in 2 of 10 bins" in text
    gap = (table.y - true(table) - 20 * (table.a > 1.5)).mean()
    assert f"In total, actual less expected is −{-gap:.2f}" in text  # one y is negative


def test_clusters_are_no_miscalibration(table):
    site = table.index // 20
    data = table.assign(site=site, a=table.a.to_numpy()[site])
    data["y"] = true(data) + table.b.to_numpy()[-site] + table.b / 5
    assert "is miscalibrated" in findings(data, true)
    assert "shows no clear miscalibration" in findings(data, true, cluster="site")


def test_a_target_of_both_signs_is_checked_by_differences(table):
    data = table.assign(y=table.y - 10 + np.where(table.g == "p", 2, -2))
    text = findings(data, lambda d: 3 * d.a, by="g")
    gap = (data.y - 3 * data.a)[data.g == "p"].mean()
    assert (
        f"less expected differs from 0 in 2 of 2 checks by group, where chance gives one in twenty: p, {gap:.2f}"
        in text
    )
    assert "Actual / expected" not in text
    for name, rows in data.groupby("g"):
        loss, r2 = ((rows.y - 3 * rows.a) ** 2).mean(), r2_score(rows.y, 3 * rows.a)
        shown = re.search(rf"{name} lambda (\S+) \(.*?\) (\S+) \(", text).groups()
        np.testing.assert_allclose(np.array(shown, float), [loss, r2], rtol=0.02)


def test_no_extreme_or_lone_row_can_be_read_off(table):
    data = table[["a", "y"]].assign(gain=np.where(table.index < 90, table.index + 1, 0), chief=1 * (table.index == 7))
    data.loc[3, "gain"] = 987_654
    page = data.explain.report(lambda d: true(d) + np.log1p(d.gain) + d.chief, target="y")
    assert "987654" not in text_of(page.html) + page.tables["effects"].to_csv()
    assert sorted(page.tables["correlations"]) == ["a", "gain"]
    assert "label" not in page.tables["calibration"]
    assert page.tables["calibration"][["left", "right"]].to_numpy().ravel()[[0, -1]].tolist() == [-np.inf, np.inf]


def test_what_gaps_do_is_ranked_and_said(table):
    data = table.assign(b=table.b.mask(table.index < 180))
    text = findings(data, lambda d: d.a + 5 * d.b.isna(), features=["a", "b"])
    assert "move most with b and a." in text
    assert "b, known → missing: the mean prediction changes by about 5." in text


@pytest.mark.parametrize("name", ["g", "model", "loss", "n"])
def test_the_column_of_the_groups_is_drawn_without_them(table, name):
    models = {("with", 1): lambda d: true(d) + 5 * (d[name] == "p"), "without": true}
    page = table.rename(columns={"g": name}).explain.report(models, target="y", by=name, features=["a", name])
    points = page.tables["profiles"].query("variable == @name and model == 'with, 1'")
    close(np.diff(points.yhat), -5)


def test_findings_speak_only_of_the_inputs_examined(table):
    text = findings(table, true, var="b", features=["a", "b"])
    assert "Not examined: a. No input examined moves the predictions." in text


def test_a_quantile_is_judged_by_its_coverage(table):
    text = findings(table, true, loss=("quantile", 0.9))
    assert f"at or below its predictions is {(table.y <= true(table)).mean():.3f}" in text


def test_findings_on_several_classes_give_no_direction_without_a_class(table):
    data = table.assign(b=table.b.mask(table.index < 200))
    data["y"] = np.where(data.b.isna(), "gap", np.where(data.a > 0, "high", "low"))
    tree = DecisionTreeClassifier(random_state=0).fit(data[["a", "b"]], data.y)
    text = findings(data.assign(y=data.y.replace("low", "high")), tree, features=None, loss="brier")
    assert "b, known → missing: a typical class's probability rises or falls by about 0.71." in text
    assert re.search("At worst it predicts (1 for low|0.[0-9]+ for high|0 for high)", text)


def test_an_interval_that_ignores_the_clusters_is_left_out(table):
    data = table.assign(site=table.index // 20)
    plain, robust = (
        smf.ols("y ~ a", data).fit(**errors)
        for errors in ({}, {"cov_type": "cluster", "cov_kwds": {"groups": data.site}})
    )
    models = {"plain": plain, "robust": robust, "rows": data.explain.refit(plain, "y", 20)}
    page = data.explain.report(models, target="y", cluster="site")
    assert page.tables["effects"].lower.notna().droplevel([1, 2]).to_dict() == {
        "plain": False,
        "robust": True,
        "rows": False,
    }
    assert re.findall(r"The effects of (\w+) get no interval", text_of(page.html)) == ["plain", "rows"]


def test_the_comparison_says_better_or_that_it_cannot_tell(table):
    text = findings(table, {"flat": lambda d: 10 + d.a, "right": true, "same": lambda d: 10 + d.a})
    assert "right fits these rows better than flat" in text
    assert "These rows cannot tell same from flat" in text


def test_what_holds_for_one_model_names_it(table):
    models = {"sum": lambda d: 3 * d.a + d.b, "product": lambda d: d.a * d.b + 3 * d.b + d.a}
    text = findings(table, models, features=["a", "b"])
    assert "move most with a and b in sum; b and a in product." in text
    assert re.search(r"The effect of [ab] \(in product\) and [ab] \(in product\) differs", text)


def test_a_leading_effect_on_made_up_rows_says_so(table):
    assert "leans on extrapolation" not in findings(table, true, features=["a", "b"])
    assert "leans on extrapolation" in findings(table.assign(b=table.a + table.b / 3), true, features=["a", "b"])
