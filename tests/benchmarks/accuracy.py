"""Run the simulations behind the bands, `support` and `diagnose` at full length.

python -m tests.benchmarks.accuracy
"""

from itertools import product

from tests.simulations import DESIGNS, coverage, is_diagnosed, mean_support

SEEDS = {300: 100, 3_000: 40, 30_000: 20}

if __name__ == "__main__":
    for weighted, bandwidth in product((False, True), (None, 0.1)):
        shares = coverage(500, 200, weighted, bandwidth)
        print(f"Coverage, {weighted=}, {bandwidth=}:", {key: round(share, 3) for key, share in shares.items()})
    for r, unrelated in product((0.0, 0.8, 0.98), (0, 20)):
        print(f"Support, {r=}, {unrelated=}: {mean_support(r, unrelated):.3f}")
    for (rows, seeds), design, interacts in product(SEEDS.items(), DESIGNS, (False, True)):
        right = sum(is_diagnosed(design, interacts, rows, seed) for seed in range(seeds))
        print(f"Verdicts, {rows=}, {design}, {interacts=}: {right} of {seeds}", flush=True)
