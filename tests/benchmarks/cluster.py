"""Profiles, effects and validation of Parquet files on two workers of 1 GB each, at two sizes.

python -m tests.benchmarks.cluster [ROWS ...]
"""

import resource
import sys
import tempfile
import warnings
from functools import partial

import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from lightgbm import LGBMRegressor

import pdprof
from tests.benchmarks.speed import diamonds, gap, timed

FILE_ROWS = 250_000


def write(folder, X, rows):
    """Diamonds drawn with replacement, with noise so that the measurements are all distinct."""
    for index in range(rows // FILE_ROWS):
        part = X.sample(FILE_ROWS, replace=True, random_state=index, ignore_index=True)
        measured = ["carat", "depth", "table", "x", "y", "z"]
        part[measured] += np.random.default_rng(index).normal(0, 0.003, (FILE_ROWS, len(measured)))
        part.to_parquet(f"{folder}/{index:04}.parquet")
    return dd.read_parquet(folder)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main(sizes):
    X, y = diamonds()
    model = LGBMRegressor(verbose=-1).fit(X, y)
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:

        def profile(data, **more):
            return pdprof.profile(data, model, kind=["all", "ice"], rows=200, progress=False, **more)

        with tempfile.TemporaryDirectory() as folder:  # this also warms the workers
            small = write(folder, X, 4 * FILE_ROWS)
            ds = profile(small)
            in_memory = profile(small.compute(), grid={name: ds.explain[name].grid.values for name in X})
            print(f"1,000,000 rows: values differ from pandas' by {gap(ds.yhat, in_memory.yhat):.0e}", flush=True)
            del in_memory
        calls = {
            "profile": profile,
            "effects": partial(pdprof.effects, model=model, progress=False),
            "validate": partial(pdprof.validate, pred=model, target="price", progress=False),
        }
        workers = set(client.scheduler_info()["workers"])
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                data = write(folder, X.assign(price=y), rows)
                seconds = {name: timed(partial(call, data), 1)[0] for name, call in calls.items()}
            survived = set(client.scheduler_info()["workers"]) == workers
            peak = max(client.run(peak_megabytes).values())
            times = ", ".join(f"{name} {spent:.1f} s" for name, spent in seconds.items())
            print(f"{rows:,} rows: {times}; worker peak {peak} MB, {survived=}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", pdprof.PdprofWarning)
    main([int(rows) for rows in sys.argv[1:]] or [3_000_000, 30_000_000])
