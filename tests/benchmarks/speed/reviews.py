"""A tolerance on a black box, and a whole report."""

from lightgbm import LGBMRegressor

import pdprof
from tests.benchmarks.speed import benchmark, boosted, diamonds, profile, timed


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
    print(f"A report on two boosted models: {seconds:.1f} s; target 30 s")
