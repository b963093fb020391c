"""A user's script. It must pass `mypy --strict`, and each result must have the stated type when it runs."""

from datetime import timedelta
from typing import TypeVar, assert_type, cast

import numpy as np
import numpy.typing as npt
import pandas as pd
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import xarray as xr
from matplotlib.figure import Figure

import pdprof

T = TypeVar("T")
Floats = npt.NDArray[np.float64]


def check(value: T, kind: type) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"A type checker expects {kind.__name__}, and the value is a {type(value).__name__}.")
    return value


class Line:
    def __init__(self, slope: float) -> None:
        self.slope = slope

    def predict(self, rows: pd.DataFrame) -> Floats:
        return np.asarray(self.slope * rows["x"], dtype=np.float64)


def fit(rows: pd.DataFrame) -> Line:
    return Line(float((rows["x"] * rows["y"]).sum() / (rows["x"] ** 2).sum()))


def on_polars(rows: pl.DataFrame) -> pl.Series:
    return 2 * rows["x"]


def on_array(rows: Floats) -> Floats:
    return 2 * rows[:, 0]


def two_outputs(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"y": 2 * rows["x"], "z": rows["x"]})


x, z, noise = np.random.default_rng(0).normal(size=(3, 60))
df = pd.DataFrame({"x": x, "z": z, "y": 2 * x + noise, "g": ["u", "v"] * 30})
model = fit(df)
models = {"fitted": model, "steep": Line(3)}

# Correlations
check(assert_type(pdprof.corr_r(df, "x", "y", method="spearman"), float), float)
check(assert_type(pdprof.corr_r(df, "x", "y", by="g"), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.corr_r(df, "x"), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.corr_r(df, "x", ["y"], by="g"), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.corr_r(df), pd.DataFrame), pd.DataFrame)
check(assert_type(pdprof.corr_r(df, ["x"], df.columns[:3]), pd.DataFrame), pd.DataFrame)

# Fit
check(assert_type(pdprof.r2(df, model, "y", weights=np.ones(60)), float), float)
check(assert_type(pdprof.r2(df, "x", df["y"].astype(float)), float), float)
check(assert_type(pdprof.r2(df, model.predict(df), "y"), float), float)
check(assert_type(pdprof.r2(df, models, "y"), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.r2(df, model, "y", by=["g"]), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.r2(df, models, "y", by="g"), pd.DataFrame), pd.DataFrame)
pdprof.r2(df, df["x"], df["y"], by=["g", df["x"] > 0])

# Where the arguments' types do not settle the result's, the checker must not name one.
check(assert_type(pdprof.r2(df, cast(object, models), "y"), "float | pd.Series[float] | pd.DataFrame"), pd.Series)
check(assert_type(pdprof.r2(df, two_outputs, ["y", "z"]), "float | pd.Series[float] | pd.DataFrame"), pd.Series)
check(assert_type(pdprof.predict(df, two_outputs), "pd.Series[float] | pd.DataFrame"), pd.DataFrame)


def by_group_or_not(by: str | None) -> None:
    assert_type(pdprof.corr_r(df, "x", "y", by=by), "float | pd.Series[float]")


# Predictions
check(assert_type(pdprof.predict(df, two_outputs, output="y"), "pd.Series[float]"), pd.Series)
check(assert_type(pdprof.predict(df, models), pd.DataFrame), pd.DataFrame)
check(assert_type(pdprof.predict(xr.Dataset({"x": ("time", x)}), model), xr.DataArray), xr.DataArray)

# Models
refits = pdprof.refit(df, model, "y", n=5, fit=fit)
folds = pdprof.folds([fit(df[30:]), fit(df[:30])], [range(30), range(30, 60)], data=df)
wrapped = check(assert_type(pdprof.wrap(model, inverse=np.exp), pdprof.Wrapped), pdprof.Wrapped)
check(assert_type(pdprof.wrap(two_outputs, features=["x"]), pdprof.Wrapped), pdprof.Wrapped)
check(assert_type(pdprof.wrap(refits, inverse=np.exp), pdprof.Refits), pdprof.Refits)
check(assert_type(pdprof.wrap(folds, inverse=np.exp), pdprof.Folds), pdprof.Folds)
check(assert_type(pdprof.r2(df, folds, "y"), float), float)
wrapped.predict(df)

# Other tables
polars = pl.DataFrame({"x": x, "y": 2 * x + noise})
check(assert_type(pdprof.r2(polars, on_polars, "y", weights=polars["x"].abs()), float), float)
check(assert_type(pdprof.predict(polars.lazy(), on_polars), "pd.Series[float] | pd.DataFrame"), pd.Series)
pdprof.profile(polars, on_polars, "x", "individual", rows=polars.head(2))
pdprof.profile(np.column_stack([x, z]), on_array, 0, grid=np.linspace(-1, 1, 5))
pdprof.corr_r(pa.table({"x": x, "z": z}))

# Results
curves = pdprof.profile(df, model, "x", ["partial", "individual"], rows=df.head(5), grid={"x": 5})
check(assert_type(pdprof.transform(pdprof.center(curves, at=0), np.exp), xr.Dataset), xr.Dataset)
check(assert_type(pdprof.importance(pdprof.cluster(curves, 2)), xr.DataArray), xr.DataArray)
check(assert_type(pdprof.to_frame(pdprof.compare({"a": curves, "b": curves})), pd.DataFrame), pd.DataFrame)
check(assert_type(pdprof.plot(curves), Figure), Figure)
pdprof.contributions(df, model, {"inputs": ["x", "z"]}, rows=df.head(1))
pdprof.effects(df, refits, "x", lambda values: values + 0.1, ci=0.95)
pdprof.validate(df, models, "y", loss=("quantile", 0.5), versus="model")


def a_week_later(dated: pd.DataFrame) -> pd.DataFrame:
    return pdprof.effects(dated, model, "day", timedelta(days=7))


def mistakes(by: str | None) -> float:
    """Strict mode reports an ignore that is not needed, so the checker must object to each of these."""
    pdprof.profile("rows.csv", model)  # type: ignore[arg-type]
    pdprof.profile(df, model, scale="logit")  # type: ignore[arg-type]
    pdprof.r2(df, model, "y", wieghts="z")  # type: ignore[call-overload]
    return pdprof.r2(df, model, "y", by=by)  # type: ignore[return-value]
