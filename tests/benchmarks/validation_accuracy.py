"""Run the simulations behind the intervals of `validate` and `calibration` at full length.

python -m tests.benchmarks.validation_accuracy [SAMPLES]
"""

import sys
import warnings

from tests.scores.simulations import DESIGNS, bin_coverage, clustered_bin_coverage, false_verdicts, metric_coverage

ROWS, BINNED_ROWS = 1_000, 2_000


def spread(shares):
    return f"{100 * min(shares):.1f} to {100 * max(shares):.1f}"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Do not rely on the intervals")  # such samples count like any other
    samples = int(sys.argv[1]) if sys.argv[1:] else 1_000
    print(f"{samples} samples of {ROWS} rows, or {BINNED_ROWS} for bins; percentages, from lowest to highest")
    for name, design in DESIGNS.items():
        bins = bin_coverage(design, samples, BINNED_ROWS)
        clustered = clustered_bin_coverage(design, samples, BINNED_ROWS, 40)
        found = {
            "metrics covered": spread(metric_coverage(design, samples, ROWS, 500_000)),
            "differences covered": spread(metric_coverage(design, samples, ROWS, 500_000, paired=True)),
            "bins covered": f"{100 * bins.mean():.1f} ({spread(bins)})",
            "bins covered on 40 clusters": f"{100 * clustered.mean():.1f} ({spread(clustered)})",
            "false verdicts": spread(false_verdicts(design, samples, ROWS)),
            "on 40 clusters": spread(false_verdicts(design, samples, ROWS, 40)),
            "on 10 clusters": spread(false_verdicts(design, samples, ROWS, 10)),
        }
        print(f"{name}:", "; ".join(f"{key} {value}" for key, value in found.items()), flush=True)
    ignored = false_verdicts(DESIGNS["amounts"], samples, ROWS, 40, resample_clusters=False)
    print(f"amounts, 40 clusters but no cluster=: false verdicts {spread(ignored)}")
