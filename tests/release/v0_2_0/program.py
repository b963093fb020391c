"""A user's program for what pdprof 0.2.0 adds. Every later release must give it the same results."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
import xarray as xr
from sklearn.linear_model import LinearRegression

import pdprof
from tests.release.v0_1_0.program import INPUTS, NUMBERS, rent, rough
from tests.release.v0_1_0.program import flats as all_columns

SHARED = {"weights": "w", "exposure": "years", "features": INPUTS, "output": None, "seed": 1, "progress": False}
MOVING = {**SHARED, "categorical": "rooms", "scale": "response", "sample": 60, "engine": "predict"}
DRAWING = {"labels": {"area": "Area"}, "ylabel": "Rent", "legend": False, "width": 85}


def flats():
    df = all_columns()[[*INPUTS, "owner", "w", "paid"]]
    return df.assign(years=1 + df.index % 3, site=df.index % 15)


def line(df):
    return LinearRegression().fit(df[NUMBERS], df.paid)


def three_folds(df):
    held_out = [np.arange(len(df)) % 3 == fold for fold in range(3)]
    return pdprof.folds([line(df[~rows]) for rows in held_out], held_out)


def effects():
    df, models = flats(), {"rent": rent, "rough": rough}
    formula = smf.ols("paid ~ area * owner + town", df).fit()
    options = {"compare": "ratio", "reference": {"town": "Lund"}, "by": ["owner"], "versus": "model", "ci": 0.9}
    table = df.explain.effects(formula, ci=0.95)
    look = {"hue": None, "col_wrap": 1, "sharex": True, "palette": "deep", "height": 3, "order": None, "xlabel": "x"}
    return {
        "defaults": df[INPUTS].explain.effects(rent),
        "options": pdprof.effects(df, models, ["area", "town"], {"area": 1}, uncertainty="rows", **options, **MOVING),
        "delta": table,
        "slopes": df.explain.effects(formula, "area", "elasticity", by="owner", versus="group", ci=0.95),
        "function": df.explain.effects(rent, "age", lambda age: age / 2),
        "figure": pdprof.plot_effects(table, ax=None, **look, **DRAWING),
        "method": table.explain.plot_effects(),
    }


def uncertainty():
    df = flats()
    options = {**SHARED, "weights": None, "exposure": None, "features": NUMBERS}
    fits = pdprof.refit(df, line(df), "paid", 6, cluster="site", fit=None, n_jobs=1, keep_incomplete=False, **options)
    folds = three_folds(df)
    return {
        "refits": [isinstance(fits, pdprof.Refits), len(fits.draws), fits.clusters, len(fits.failures)],
        "their model": fits.model.coef_.tolist(),
        "effects": df.explain.effects(fits, "area", ci=0.95),
        "by function": df.explain.effects(df.explain.refit(line(df), n=3, fit=line), "area", ci=0.95),
        "folds": [isinstance(folds, pdprof.Folds), len(folds.models), folds.held_out[0].tolist()],
        "jackknife": df.explain.effects(folds, "age", ci=0.95),
        "out of fold": df.explain.predict(folds),
    }


def models():
    df = flats()

    def prepare(d):
        return pd.get_dummies(d[["area", "town"]], drop_first=True)

    fitted = LinearRegression().fit(prepare(df), np.log(df.paid))
    options = {"features": ["area", "town"], "exposure": "years", "offset": None, "times": None}
    model = pdprof.wrap(fitted, prepare=prepare, inverse=np.exp, **options)
    return {
        "predict": model.predict(df),
        "per year": pdprof.predict(df, {"a": model, "b": rough}, scale="response", **{**SHARED, "features": None}),
        "profile": df.explain.profile(rent, "age", spacing="filled", tolerance=0.1, exposure="years", target="paid"),
        "joint": df.explain.joint_profile(rent, ["area", "town"], grid=3, exposure="years"),
        "r2": df.explain.r2(rough, "paid", exposure="years", output=None, progress=False, by=["owner", "town"]),
        "score": df.explain.score(rough, "paid", exposure="years", output=None, progress=False),
    }


def validation():
    df, models = flats(), {"rent": rent, "rough": rough}
    options = {"loss": "gamma", "by": "owner"}
    shuffling = {**MOVING, "repeats": 2, **options}
    return {
        "defaults": df.explain.validate(rent, "paid"),
        "options": pdprof.validate(df, models, "paid", ci=0.9, versus="model", cluster="site", **options, **SHARED),
        "by prediction": df.explain.calibration(rent, "paid"),
        "importance": pdprof.permutation_importance(df, rent, "paid", {"size": ["area", "rooms"]}, **shuffling),
        "of each": df[[*INPUTS, "paid"]].explain.permutation_importance(rent, "paid"),
    }


def diagnosis():
    df = flats()
    limits = {"split_on": ["age", "town"], "max_regions": 2, "min_share": 0.1, "min_gap": 0.01, "grid": 5}
    page = df.explain.report(
        {"rent": rent, "rough": rough}, target="paid", var=["area"], by="owner", exposure="years", loss="squared",
        cluster="site", tolerance=0.1, features=INPUTS,
    )  # fmt: skip
    return {
        "regions": pdprof.regions(df, rent, "area", "partial", **limits, **MOVING),
        "diagnose": df.explain.diagnose(rent, features=INPUTS, exposure="years", tolerance=0.1),
        "interactions": df.explain.interactions(rent, features=INPUTS, exposure="years", sample="auto"),
        **{name: page.tables[name] for name in ("validation", "comparison", "importance", "effects")},
    }


def figures():
    df = flats()
    return {
        "profiles": df.explain.profile(rent, ["area", "town"]).explain.plot(order=["town", "area"], **DRAWING),
        "fit": df.explain.plot_fit(rough, "paid", by="owner", exposure="years", output=None, **DRAWING),
        "correlations": df[NUMBERS].explain.plot_corr(labels={"area": "Area"}, width=85),
    }


def datasets():
    df = flats()[[*NUMBERS, "paid"]]
    cells = xr.Dataset.from_dataframe(df)
    ex, model = cells.explain, line(df)
    fits = ex.refit(model, "paid", 2)
    return {
        "corr_r": ex.corr_r("area", "age"),
        "corr_test": ex.corr_test("area", "age"),
        "r2": ex.r2(model, "paid"),
        "score": ex.score(model, "paid"),
        "predict": ex.predict(model),
        "validate": ex.validate(model, "paid"),
        "calibration": ex.calibration(model, "paid", bins=2),
        "permutation_importance": ex.permutation_importance(model, "paid"),
        "profile": ex.profile(model, "area", grid=3),
        "joint_profile": ex.joint_profile(model, ["area", "age"], grid=2),
        "effects": ex.effects(fits, "area", ci=0.9),
        "regions": ex.regions(model, "area", grid=3),
        "interactions": ex.interactions(model).h2_total,
        "diagnose": ex.diagnose(model).verdict,
        "plot_corr": ex.plot_corr(),
        "plot_fit": ex.plot_fit(model, "paid"),
        "report": ex.report(model, var="area").diagnosis.verdict,
    }


def saved():
    df = flats()
    binning = {"bins": 3, "by": "owner", "ci": 0.9, "min_rows": 2, "categorical": "rooms"}
    return {
        "band": df.explain.profile(three_folds(df), "area", grid=4, by=["owner", "town"], ci=0.9, uncertainty="model"),
        "regions": df.explain.regions(rent, "area", features=INPUTS, min_gap=0.01, grid=4),
        "calibration": pdprof.calibration(df, rent, "paid", "area", **binning, **SHARED),
    }


def reopened(name, ds):
    """What the program does with a result of `saved` that it reads from a file."""
    results = {"plot": ds.explain.plot(), "frame": ds.explain.to_frame()}
    return results if name == "calibration" else results | {"center": ds.explain.center("first")}


STEPS = [effects, uncertainty, models, validation, diagnosis, figures, datasets, saved]
