"""Time pdprof beside its peers, and compare their values too.

    pip install ".[benchmark]"
    python -m tests.benchmarks.speed [NAME ...]

Each figure is the best of several warm runs of the whole call.
"""

import contextlib
import io
import logging
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

import pdprof
from tests.plain import one_hot, r_table

TEXT = ["cut", "color", "clarity"]
BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def timed(call, repeats=5):
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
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


@benchmark
def histogram():
    X, model = boosted()
    once, _ = timed(lambda: model.predict(X))
    for kind, target in (("partial", "1"), ("all", "6")):
        ours, _ = timed(lambda kind=kind: profile(X, model, kind))
        show(f"HistGradientBoosting, {kind}", ours, once, "predict", target, against_plain(X, model, kind), False)
    ours, _ = timed(lambda: pdprof.diagnose(X, model, progress=False), 3)
    show("HistGradientBoosting, diagnose", ours, once, "predict", "15", faster=False)


@benchmark
def woodelf():
    from woodelf.pdp import woodelf_fast_pdp

    X, model = boosted()
    ours, ds = timed(lambda: profile(X, model))
    points = ds.grid.to_pandas().T.ffill()[list(X)]
    options = {"centered": False, "avg_prediction": float(ds.baseline), "verbose": False}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        peer, values = timed(lambda: woodelf_fast_pdp(model, points, X, **options), 2)
    show("HistGradientBoosting, partial", ours, peer, "woodelf", "20x", gap(ds.yhat, [values[name] for name in X]))


@benchmark
def boosters():
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    X, y = diamonds()
    for model, target in (
        (LGBMRegressor(n_estimators=300, verbose=-1), "50x"),
        (XGBRegressor(n_estimators=300), "20x"),
    ):
        model.fit(X, y)
        ours, fast = timed(lambda model=model: profile(X, model, "all"), 3)
        peer, plain = timed(lambda model=model: profile(X, model, "all", engine="predict"), 1)
        show(f"{type(model).__name__}, all", ours, peer, "plain prediction", target, gap(fast.yhat, plain.yhat))


@benchmark
def categories():
    from lightgbm import LGBMRegressor

    X, y = diamonds(coded=False)
    X = X.astype(dict.fromkeys(TEXT, "category"))
    model = LGBMRegressor(n_estimators=300, verbose=-1).fit(X, y)
    ours, once = timed(lambda: profile(X, model, "all"), 3)[0], timed(lambda: model.predict(X), 3)[0]
    show("LightGBM with categories, all", ours, once, "predict", "none", against_plain(X, model, "all"), False)


@benchmark
def report():
    X, y = diamonds(coded=False)
    model = one_hot(X, ensemble.HistGradientBoostingRegressor(max_iter=300, early_stopping=False)).fit(X, y)
    for state in ("first", "second"):
        print(f"Report, {state} call: {timed(lambda: pdprof.report(X, model, target=y, progress=False), 1)[0]:.1f} s")


@benchmark
def forest():
    X, y = diamonds(10_000)
    model = ensemble.RandomForestRegressor(50, random_state=0).fit(X, y)
    ours, once = timed(lambda: profile(X, model, "all"))[0], timed(lambda: model.predict(X))[0]
    show("Deep forest, all", ours, once, "predict", "15", against_plain(X, model, "all"), False)


@benchmark
def classifier():
    X, y = diamonds(20_000, coded=False)
    final = ensemble.HistGradientBoostingClassifier(max_iter=200, early_stopping=False, random_state=0)
    model = one_hot(X, final).fit(X, y > y.median())
    ours, once = timed(lambda: profile(X, model))[0], timed(lambda: model.predict_proba(X))[0]
    show("One-hot classifier, partial", ours, once, "predict_proba", "10", against_plain(X, model, "pd"), False)


@benchmark
def network():
    X, y = diamonds(5_000, coded=False)
    model = one_hot(X, MLPRegressor(max_iter=30, random_state=0), scale=True).fit(X, np.log(y))
    names = [name for name in X if name not in TEXT]
    for rows, target in ((X[:300], "10x"), (X, "5x")):
        grid = {name: np.linspace(rows[name].min(), rows[name].max(), 50) for name in names}

        def with_sklearn(rows=rows, grid=grid):
            return [partial_dependence(model, rows, [name], custom_values=grid)["average"][0] for name in names]

        ours, ds = timed(lambda rows=rows, grid=grid: profile(rows, model, var=names, grid=grid))
        peer, values = timed(with_sklearn, 3)
        show(f"MLP Pipeline, {len(rows)} rows", ours, peer, "scikit-learn", target, gap(ds.yhat, values))


@benchmark
def accumulated():
    from PyALE import ale
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    logging.disable(logging.INFO)
    X, y = diamonds()
    network = make_pipeline(StandardScaler(), MLPRegressor(max_iter=3, random_state=0)).fit(X, y)
    trees = boosted()[1]
    opaque = type("Opaque", (), {"predict": lambda self, d: trees.predict(d)})()
    for name, model in {
        "Ridge": Ridge().fit(X, y),
        "MLP": network,
        "boosted trees": trees,
        "black box": opaque,
    }.items():
        for names in (["carat"], [column for column in X if column not in TEXT]):

            def with_pyale(model=model, names=names):
                return [ale(X, model, [one], "continuous", 50, include_CI=False, plot=False).eff for one in names]

            peer, curves = timed(with_pyale, 3)
            ours, _ = timed(lambda model=model, names=names: profile(X, model, "al", names, bandwidth=0), 3)
            same = profile(X, model, "al", "carat", bandwidth=0, grid=curves[0].index).yhat[0]
            difference = gap(np.diff(same), np.diff(curves[0]))
            show(f"Binned AL, {name}, {len(names)} variables", ours, peer, "PyALE", "1x", difference)


@benchmark
def correlation():
    rng = np.random.default_rng(0)
    full = pd.DataFrame(rng.normal(size=(100_000, 100)) + rng.normal(size=(100_000, 1)))
    for name, df, target in (("complete", full, "15x"), ("5% gaps", full.mask(rng.random(full.shape) < 0.05), "8x")):
        (ours, got), (peer, want) = timed(df.explain.corr_r), timed(df.corr, 2)
        show(f"corr_r, {name}", ours, peer, "DataFrame.corr", target, gap(got, want))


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
def cold():
    script = (
        "from tests.benchmarks.speed import *; X, model = boosted()\n"
        "print(*(f'{timed(lambda: profile(X, model, kind), 1)[0]:.1f} s for {kind},' for kind in ('all', 'pd')))"
    )
    with tempfile.TemporaryDirectory() as cache:
        for state in ("compiling", "from numba's cache"):
            run = [sys.executable, "-c", script]
            output = subprocess.check_output(run, env={**os.environ, "NUMBA_CACHE_DIR": cache}, text=True)
            print(f"First calls in a process: {output.strip()} {state}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[chosen]()
