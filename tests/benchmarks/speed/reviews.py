"""A tolerance on a black box, intervals, and a whole report."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor

import pdprof
from tests.benchmarks.speed import benchmark, boosted, diamonds, profile, show, timed


@benchmark
def tolerance():
    X, model = boosted()
    exact, asked = profile(X, model).yhat, []

    def black_box(rows):
        asked.append(len(rows))
        return model.predict(rows)

    found = profile(X, black_box, tolerance=0.01)
    errors = abs(found.yhat - exact).values[exact.notnull()]
    inside, fewer = (errors <= 0.01 * model.predict(X).std()).mean(), len(X) * exact.count().item() / sum(asked)
    print(f"tolerance=0.01: {fewer:.1f}x fewer predictions, {inside:.1%} of values inside; targets 15 and 93%")
    print("  rows used:", found.rows_used.to_series().to_dict())


@benchmark
def review():
    (X, model), y = boosted(), diamonds()[1]
    models = {"scikit-learn": model, "LightGBM": LGBMRegressor(n_estimators=300, verbose=-1).fit(X, y)}
    seconds, _ = timed(lambda: pdprof.report(X, models, target=y, progress=False), 2)
    both, _ = timed(lambda: [member.predict(X) for member in models.values()], 3)
    show("A report on two boosted models", seconds, both, "predict of both", "9", faster=False)


@benchmark
def refits():
    X, y = diamonds()
    once, model = timed(lambda: LGBMRegressor(verbose=-1).fit(X, y), 3)
    ours, _ = timed(lambda: pdprof.refit(X, model, y, n=20, progress=False), 2)
    show("20 refits of LightGBM", ours, once, "fit", "16", faster=False)


@benchmark
def delta():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"a": rng.normal(size=5_000), "c": [f"L{row % 300}" for row in range(5_000)]})
    model = smf.ols("y ~ a + c", df.assign(y=df.a + rng.normal(size=len(df)))).fit()
    ours, without = (
        timed(partial(pdprof.effects, df, model, ["a", "c"], ci=ci, progress=False))[0] for ci in (0.95, None)
    )
    show("effects(ci=) of least squares with 300 levels", ours, without, "no ci", "5", faster=False)
