"""Long frames, wide frames, the first call, and interrupts."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.linear_model import Ridge

import pdprof
from tests.benchmarks.speed import benchmark, boosted, diamonds, profile, show, timed


@benchmark
def scaling():
    X, trees = boosted()
    for name, model in (("trees", trees), ("Ridge", Ridge().fit(X, trees.predict(X)))):
        small, large = (diamonds(rows)[0] for rows in (100_000, 1_000_000))
        short, long = (timed(lambda df=df, model=model: profile(df, model, "all"), 2)[0] for df in (small, large))
        tracemalloc.start()
        profile(large, model, "all")
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        show(f"{name}, 1,000,000 rows, peak {peak:.0f} MB", long, short, "100,000 rows", "12, 500 MB", faster=False)


@benchmark
def wide():
    from lightgbm import LGBMRegressor

    rng, jobs = np.random.default_rng(0), []
    for width in (200, 2_000):
        X = pd.DataFrame(rng.normal(size=(1_000, width))).add_prefix("x")
        y = X.iloc[:, :20].sum(axis=1) + X.x0 * X.x1 + rng.normal(size=len(X))
        jobs.append((X, LGBMRegressor(verbose=-1).fit(X, y)))
    calls = {"partial": profile, "all": partial(profile, kind="all"), "interactions": pdprof.interactions}
    for name, call in calls.items():
        narrow, broad = (timed(partial(call, *job, engine="trees"), 2)[0] for job in jobs)
        show(f"LightGBM, 2,000 columns, {name}", broad, narrow, "200 columns", "15", faster=False)


@benchmark
def cold():
    """Each call is the first of its process."""
    for call in ("profile(X, model)", "profile(X, model, 'all')", "pdprof.interactions(X, model, progress=False)"):
        script = f"from tests.benchmarks.speed import *; X, model = boosted(); print(timed(lambda: {call}, 1)[0])"
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            first, later = (
                float(subprocess.check_output([sys.executable, "-c", script], env=environment)) for _ in range(2)
            )
        print(f"{call}: {first:.1f} s after installing, {later:.1f} s in a new process", flush=True)


@benchmark
def interrupt():
    """The longest wait for an interrupt, sent at several moments."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts out ignoring it
    (X, trees), (few, y) = boosted(), diamonds(10_000)
    deep, many = ensemble.RandomForestRegressor(200, random_state=0).fit(few, y), diamonds(1_000_000)[0]
    profile(X, trees, "all"), pdprof.interactions(X, trees, progress=False)
    calls = {
        "deep forest, all": lambda: profile(many, deep, "all"),
        "boosted trees, partial": lambda: profile(many, trees, weights=many.carat),
        "boosted trees, interactions": lambda: pdprof.interactions(many, trees, progress=False),
    }
    for name, call in calls.items():
        waits = [wait_for_interrupt(call, delay) for delay in (0.5, 1, 2, 4, 7)]
        print(f"Interrupt, {name}: {max(waits):.2f} s at most; target 1; {threading.active_count()} threads left")


def wait_for_interrupt(call, delay):
    timer = threading.Timer(delay, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
    due = time.perf_counter() + delay
    timer.start()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            call()
    timer.join()
    return time.perf_counter() - due
