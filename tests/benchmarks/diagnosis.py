"""Time `regions`, `diagnose` and the check for linked inputs, and count how often their answers are right.

    pip install ".[benchmark-regions]"
    python -m tests.benchmarks.diagnosis [NAME ...]

Times are of the processor, and the best of several warm runs of the whole call.
"""

import importlib.metadata
import sys
import time
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import pdprof
from pdprof._explain.profile import run
from tests.plain import curves, r_table
from tests.simulations import wrong_verdicts


def timed(call, repeats=3):
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times[1:]), result


def coded(df):
    text = [label for label in df if df[label].dtype.kind not in "fi"]
    return df.assign(**{label: pd.factorize(df[label])[0] for label in text}).astype(float)


def bikeshare():
    """Both libraries' regions are scored by one formula. "auto" runs once "trees" has loaded the compiled code."""
    import effector

    df = pd.read_csv(importlib.metadata.distribution("ISLP").locate_file("ISLP/data/Bikeshare.csv"))
    X = coded(df.loc[:, "season":"windspeed"])
    model = HistGradientBoostingRegressor(random_state=0).fit(X.to_numpy(), df.bikers)
    F = curves(lambda d: model.predict(d.to_numpy()), X, "hr", range(24))
    F -= F.mean(axis=1, keepdims=True)

    def explained(masks):
        return 1 - sum(mask.sum() * F[mask].var(axis=0).sum() for mask in masks) / (len(F) * F.var(axis=0).sum())

    def peer():
        return effector.PDP(X.to_numpy(), model.predict, schema={"feature_names": list(X)}).find_regions("hr")

    theirs, partition = timed(peer)
    leaves = [leaf.idx for leaf in partition.leaves]
    print(
        f"effector: {theirs:.3f} s, {explained(map(partition.mask, leaves)):.1%}",
        *map(partition.label, leaves),
        sep="\n  ",
    )
    for engine in ("trees", "auto", "predict"):
        ours, ds = timed(lambda engine=engine: pdprof.regions(X, model, "hr", engine=engine, progress=False))
        share = explained(X.eval(condition).to_numpy() for condition in ds.condition.values)
        print(
            f"{engine=}: {ours:.3f} s, {share:.1%}; {theirs / ours:.1f}x faster, target 5", *ds.group.values, sep="\n  "
        )


def uniform(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, 6)), columns=list("xuvabc"))


def rows():
    def model(d):
        return np.sin(2 * d.x) * np.sign(d.u - 0.33) + d.x**2 * (d.v > 0) + d.a

    for kind in ("partial", "accumulated"):
        tables = map(uniform, (20_000, 200_000))
        few, many = (
            timed(lambda df=df, k=kind: pdprof.regions(df, model, "x", k, progress=False), 2)[0] for df in tables
        )
        print(f"regions, {kind}: {few:.2f} s on 20,000 rows, {many / few:.1f} times that on 200,000; target 13")


def columns():
    times = []
    for width in (200, 2_000):
        rng = np.random.default_rng(0)
        X = pd.DataFrame(rng.normal(size=(1_000, width))).add_prefix("x")
        model = HistGradientBoostingRegressor(max_iter=50, max_features=0.2, random_state=0)
        model.fit(X, X.x0 * X.x1 + X.iloc[:, :10].sum(axis=1) + rng.normal(size=len(X)))
        times.append(timed(lambda X=X, model=model: pdprof.diagnose(X, model, progress=False), 1)[0])
    print(f"diagnose: {times[0]:.2f} s on 200 columns, {times[1] / times[0]:.1f} times that on 2,000; target 20")


def links():
    diamonds = r_table("ggplot2", "diamonds").drop(columns="rownames").sample(1_000, random_state=0)
    ames = r_table("modeldata", "ames").drop(columns=["rownames", "Gr_Liv_Area"])
    for df, target, var in ((diamonds, "price", "carat"), (diamonds, "price", None), (ames, "Sale_Price", "Lot_Area")):
        X = coded(df.drop(columns=target))
        for learner in (Ridge(), HistGradientBoostingRegressor(random_state=0)):
            model = learner.fit(X, df[target])
            with mock.patch.object(run, "warn_of_links", wraps=run.warn_of_links) as check:
                whole, _ = timed(lambda X=X, model=model, var=var: pdprof.profile(X, model, var, progress=False), 3)
            own, _ = timed(lambda check=check: run.warn_of_links(*check.call_args.args), 30)
            print(f"{X.shape}, {type(model).__name__}, {var=}: {own * 1e3:.1f} ms, {own / whole:.1%} of the profile")


def boosted_regions():
    for flips in (False, True):
        counts = []
        for seed in range(20):
            df = uniform(2_000, seed).assign(a=lambda d: d.x + d.a / 2)
            noise = np.random.default_rng(seed + 100).normal(size=len(df)) / 4
            y = df.x * (np.sign(df.u) if flips else 1) + np.sin(3 * df.v) + df.a**2 / 2 + noise
            model = HistGradientBoostingRegressor(random_state=0).fit(df, y)
            counts.append(
                [pdprof.regions(df, model, "x", k, progress=False).sizes["group"] for k in ("partial", "accumulated")]
            )
        print(f"Right number of regions, {flips=}, by kind: {(np.array(counts) == 1 + flips).sum(axis=0)} of 20")


def verdicts():
    for length, seeds in ((300, 100), (30_000, 10)):
        wrong = [wrong_verdicts(length, seed) for seed in range(seeds)]
        print(f"All verdicts right, {length} rows: {wrong.count({})} of {seeds}", *filter(None, wrong))


if __name__ == "__main__":
    benchmarks = {one.__name__: one for one in (bikeshare, rows, columns, links, boosted_regions, verdicts)}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
