"""Time pdprof beside its peers, and compare their values too.

    pip install ".[benchmark]"
    python -m tests.benchmarks.speed [NAME ...]

Each figure is the best of several warm runs of the whole call. On a busy machine, set CPU_TIME=1 to count the
process's own time instead.
"""

import os
import time

import numpy as np
from sklearn import ensemble

import pdprof
from tests.plain import r_table

TEXT = ["cut", "color", "clarity"]
BENCHMARKS = {}
CLOCK = time.process_time if os.environ.get("CPU_TIME") else time.perf_counter


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def timed(call, repeats=5):
    best = np.inf
    for _ in range(repeats):
        start = CLOCK()
        result = call()
        best = min(best, CLOCK() - start)
    return best, result


def gap(got, want):
    """The largest difference, over the largest value."""
    return np.nanmax(np.abs(np.asarray(got) - np.asarray(want))) / np.nanmax(np.abs(want))


def show(work, ours, peer, peer_name, target, difference=None, faster=True):
    ratio = f"{peer / ours:.1f}x faster than" if faster else f"{ours / peer:.2f} x"
    values = "" if difference is None else f"; values differ by {difference:.0e}"
    print(f"{work}: {ours:.3f} s = {ratio} {peer_name} ({peer:.3f} s); target {target}{values}", flush=True)


def diamonds(rows=None, coded=True):
    df = r_table("ggplot2", "diamonds").drop(columns="rownames")
    df = df.sample(rows, random_state=0, replace=rows > len(df), ignore_index=True) if rows else df
    if coded:
        df[TEXT] = df[TEXT].apply(lambda values: values.astype("category").cat.codes.astype(float))
    return df.drop(columns="price"), df.price


def boosted():
    X, y = diamonds()
    return X, ensemble.HistGradientBoostingRegressor(max_iter=300, early_stopping=False, random_state=0).fit(X, y)


def profile(X, model, kind="partial", var=None, **options):
    return pdprof.profile(X, model, var, kind, progress=False, **options)


def against_plain(X, model, kind):
    """On a sample, which has the same grid."""
    return gap(*(profile(X, model, kind, sample=2000, engine=engine).yhat for engine in ("trees", "predict")))
