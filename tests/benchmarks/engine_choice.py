"""Whether engine="auto" picks the quicker engine, where each call is the first of its process.

    python -m tests.benchmarks.engine_choice [MODEL ...]

The job is all three kinds of profile, for four variables of the diamonds. numba's cache is warm.
"""

import pickle
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from sklearn import ensemble

from tests.benchmarks.speed import diamonds, profile, timed

ROWS = (400, 1_600, 6_500, 26_000)
VARIABLES = ["carat", "depth", "table", "x"]


def learners():
    from catboost import CatBoostRegressor
    from lightgbm import LGBMClassifier, LGBMRegressor
    from xgboost import XGBRegressor

    return {
        "forest": ensemble.RandomForestRegressor(random_state=0),
        "forest-classifier": ensemble.RandomForestClassifier(random_state=0),
        "GradientBoosting": ensemble.GradientBoostingRegressor(random_state=0),
        "HistGradientBoosting": ensemble.HistGradientBoostingRegressor(max_iter=300, early_stopping=False),
        "LightGBM": LGBMRegressor(verbose=-1),
        "LightGBM-classifier": LGBMClassifier(verbose=-1),
        "XGBoost": XGBRegressor(n_estimators=300),
        "CatBoost": CatBoostRegressor(500, verbose=0, allow_writing_files=False),
    }


def first_call(path, engine):
    """Its seconds, and the engine that ran."""
    command = [sys.executable, "-m", __spec__.name, "--time", path, engine]
    seconds, chosen = subprocess.check_output(command, text=True).split()
    return float(seconds), chosen


def compare(name, learner, path):
    X, y = diamonds(6_500)
    model = learner.fit(X, y.rank(pct=True).mul(3.999).astype(int) if name.endswith("classifier") else y)
    for rows in ROWS:
        path.write_bytes(pickle.dumps((diamonds(rows)[0], model)))
        auto, chosen = first_call(path, "auto")
        other, its_name = first_call(path, "predict" if chosen == "trees" else "trees")
        ratio = auto / min(auto, other)
        print(f"{name}, {rows:,} rows: {chosen} {auto:.2f} s, {its_name} {other:.2f} s; {ratio:.2f}", flush=True)
        yield ratio if auto > 0.5 else 1
        if chosen == "trees" and other > 2.5 * auto:
            return  # more rows only widen the gap


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--time"]:
        frame, fitted = pickle.loads(Path(sys.argv[2]).read_bytes())
        spent, result = timed(lambda: profile(frame, fitted, "all", VARIABLES, engine=sys.argv[3]), 1)
        print(spent, result.attrs["engine"])
    else:
        import pdprof._engines.trees.traversal  # noqa: F401  (to fill the cache)

        with tempfile.TemporaryDirectory() as directory:
            every = learners()
            job = Path(directory, "job.pickle")
            worst = max(max(compare(name, every[name], job)) for name in sys.argv[1:] or every)
        print(f"Past half a second, the choice took at most {worst:.2f} times the better engine's time; target 1.5")
