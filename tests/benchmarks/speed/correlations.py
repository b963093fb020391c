"""Correlation matrices."""

import numpy as np
import pandas as pd

from tests.benchmarks.speed import benchmark, gap, show, timed


@benchmark
def correlation():
    rng = np.random.default_rng(0)
    full = pd.DataFrame(rng.normal(size=(100_000, 100)) + rng.normal(size=(100_000, 1)))
    for name, df, target in (("complete", full, "15x"), ("5% gaps", full.mask(rng.random(full.shape) < 0.05), "8x")):
        (ours, got), (peer, want) = timed(df.explain.corr_r), timed(df.corr, 2)
        show(f"corr_r, {name}", ours, peer, "DataFrame.corr", target, gap(got, want))


@benchmark
def spearman():
    rng = np.random.default_rng(0)
    for shape in ((100_000, 20), (1_000, 100)):
        df = pd.DataFrame(rng.normal(size=shape) + rng.normal(size=(shape[0], 1))).mask(rng.random(shape) < 0.05)
        ours, got = timed(lambda df=df: df.explain.corr_r(method="spearman"), 3)
        peer, want = timed(lambda df=df: df.corr("spearman"), 2)
        show(f"Spearman, {shape}, 5% gaps", ours, peer, "DataFrame.corr", "0.5", gap(got, want), faster=False)
