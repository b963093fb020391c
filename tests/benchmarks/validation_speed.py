"""Time `validate`, `calibration` and `permutation_importance` beside their peers, and compare their values too.

    pip install ".[benchmark]"
    python -m tests.benchmarks.validation_speed [ROWS]

Figures are processor time, the best of a few warm runs. Each call is also timed on a tenth of the rows.
"""

import sys
import time

import numpy as np
import pandas as pd
from model_diagnostics import scoring
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingRegressor

import pdprof

INPUTS = list("abcdefgh")


def timed(call, repeats):
    best = np.inf
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        best = min(best, time.process_time() - start)
    return best, result


def portfolio(rows):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(rows, len(INPUTS))), columns=INPUTS)
    margin = df.a * df.b / 2 + np.sin(df.c) + df.d / 2 + np.abs(df.e) / 2 + df.f / 4 + df.g / 8
    mean = np.exp(margin / 2)
    blurred = mean * np.exp(rng.normal(size=rows) / 5)
    return df.assign(y=mean * rng.gamma(2, 0.5, rows), z=blurred, w=rng.uniform(0.1, 1, rows))


def ours(work, call, df, repeats=3):
    tenth = df[: len(df) // 10]
    call(tenth)
    small, (large, result) = timed(lambda: call(tenth), repeats)[0], timed(lambda: call(df), repeats)
    print(f"{work}: {large:.2f} s, {large / small:.1f} times a tenth of the rows (target: at most 13)", flush=True)
    return large, result


def decomposition(df):
    for loss, score in {"squared": scoring.SquaredError(), "gamma": scoring.GammaDeviance()}.items():
        own, table = ours(
            f"validate, {loss}", lambda d, loss=loss: pdprof.validate(d, "z", "y", loss=loss, weights="w"), df, 5
        )
        y, z, w = df[["y", "z", "w"]].to_numpy().T.copy()
        peer, want = timed(lambda y=y, z=z, w=w, score=score: scoring.decompose(y, z, w, scoring_function=score), 3)
        gap = max(abs(table.estimate[name] / want[name][0] - 1) for name in ("miscalibration", "discrimination"))
        print(f"  {peer / own:.1f}x faster than model-diagnostics ({peer:.2f} s; target 1); values differ by {gap:.0e}")


def shuffling(df):
    model = HistGradientBoostingRegressor(early_stopping=False, random_state=0).fit(df[INPUTS][:50_000], df.y[:50_000])
    own, table = ours(
        "permutation_importance", lambda d: pdprof.permutation_importance(d, model, "y", progress=False), df, 1
    )
    options = {"scoring": "neg_mean_squared_error", "n_repeats": 5, "random_state": 0}
    peer, want = timed(lambda: inspection.permutation_importance(model, df[INPUTS], df.y, **options), 1)
    gap = np.abs(table.importance[INPUTS] - want.importances_mean).max() / table.importance.max()
    print(f"  {peer / own:.1f}x faster than scikit-learn ({peer:.1f} s; target 3); other shuffles differ by {gap:.0e}")


if __name__ == "__main__":
    frame = portfolio(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    print(f"{len(frame):,} rows")
    decomposition(frame)
    ours("validate with ci", lambda d: pdprof.validate(d, "z", "y", weights="w", ci=0.95, progress=False), frame, 1)
    ours("calibration", lambda d: pdprof.calibration(d, "z", "y", weights="w"), frame, 5)
    shuffling(frame)
