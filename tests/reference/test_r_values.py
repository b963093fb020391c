import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.plain import ROOT, close, reference_table

CASES = json.loads((ROOT / "tests" / "reference" / "cases.json").read_text())
MODELS = {
    "additive": lambda d: d.x1 + d.x2,
    "product": lambda d: (d.x1 + 1) * d.x2,
    "nonlinear": lambda d: np.sin(4 * d.x1) * d.x2**2 + np.exp(d.x1 * d.x2),
}


def cases(*kinds):
    chosen = [case for case in CASES if case["kind"] in kinds]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=[case["id"] for case in chosen])


def unpack(case):
    df = reference_table(case["data"].removesuffix(".csv"))
    return df, MODELS.get(case["model"]), xr.Dataset.from_dict(case["expected"])


def profile(case, kind, **options):
    df, model, want = unpack(case)
    return df.explain.profile(model, "x1", kind, grid=want.x.values, **options), want


@cases("cp")
def test_individual(case):
    ds, want = profile(case, "cp", rows=case["expected"]["coords"]["row"]["data"])
    close(ds.ice, want.value)
    close(ds.row_prediction, want.prediction)


@cases("pd", "ld")
def test_partial_and_local(case):
    ds, want = profile(case, case["kind"], span=case["params"].get("span"))
    close(ds.yhat, want.value)
    close(ds.baseline, want.mean_prediction)


@cases("al_kernel", "ale")
def test_accumulated_has_the_same_shape(case):
    ds, want = profile(case, "al", **({"bandwidth": 0} if case["kind"] == "ale" else {"span": case["params"]["span"]}))
    close(np.diff(ds.yhat), np.diff(want.value))


@cases("ale")
def test_quantile_grid(case):
    df, model, want = unpack(case)
    close(df.explain.profile(model, "x1", grid=case["params"]["K"] + 1).grid, want.x)


@cases("cor")
def test_correlation(case):
    df, _, want = unpack(case)
    test = df.explain.corr_test(*case["variables"], method=case["params"]["method"])
    close(test["r"], want.r)
    close(df.explain.corr_r(method=case["params"]["method"]).loc[tuple(case["variables"])], want.r)
    assert test["p"] == pytest.approx(float(want.p), rel=1e-8)
    if "ci_low" in want:
        close(test[["lower", "upper"]], [want.ci_low, want.ci_high])


@cases("r2")
def test_r2(case):
    df, model, want = unpack(case)
    close(df.explain.r2(model, "yx"), want.r2)


@pytest.mark.parametrize(
    ("rows", "table", "want", "digits"),
    [
        ("simulated", "table_y_mean_matrix", [0.6, 0.8, 1.0, 1.2, 1.4], 1),
        ("simulated_same_group", "table_same_group_y_mean_filled", [0.95] * 5, 2),
    ],
)
def test_partial_dependence_of_a_table_of_cell_means(rows, table, want, digits):
    means = reference_table(table, index_col=0).to_numpy()

    def model(d):
        return means[tuple(pd.cut(d[name], np.linspace(0, 1, 6), labels=False) for name in ("x1", "x2"))]

    ds = reference_table(rows).explain.profile(model, "x1", grid=[0.1, 0.3, 0.5, 0.7, 0.9])
    assert ds.yhat.values[0].round(digits).tolist() == want


@cases("pd_clustered")
def test_clusters(case):
    ds, want = profile(case, "cp")
    close(ds.explain.cluster(case["params"]["k"], case["params"]["center"]).yhat, want.value)


@cases("ale2")
def test_second_order_effects(case):
    df, model, want = unpack(case)
    ds = df.explain.joint_profile(model, case["variables"], "al", grid=case["params"]["K"] + 1)
    close(ds.grid_2, want.x2)
    close(ds.yhat, want.value)


@cases("h")
def test_h_statistics(case):
    df, model, want = unpack(case)
    ds = df.explain.interactions(model, case["variables"], sample=None)
    close(ds.h2_overall, want.h2_overall)
    close(ds.h2_pairwise.sel(variable="x1", other="x2"), want.h2_pairwise)
    close(ds.h_pairwise.sel(variable="x2", other="x1"), want.h_pairwise_unnormalised)
