"""Each size limit from both sides, in a process whose memory is capped at three times the result plus a fixed amount.

python -m tests.benchmarks.memory [SHARE_OF_THE_LIMIT] [NAME ...]
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import pdprof

FIXED = 600e6
RESULT = 500e6  # values


def table(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.random(int(rows)), "z": rng.random(int(rows))})


def model(d):
    return d.x * d.z


def individual(share):
    return pdprof.profile(table(share * RESULT / 5000 - 4), model, "x", "individual", grid=np.linspace(0, 1, 5000))


def individual_of_two(share):
    return pdprof.profile(table(share * RESULT / 10_000 - 5), model, None, ["pd", "ice"], grid=np.linspace(0, 1, 5000))


def groups(share, kind="partial", arrays=4, **options):
    count = int(share * RESULT / 2000 / arrays)
    rows = table(2 * count)
    return pdprof.profile(rows, model, "x", kind, grid=np.linspace(0, 1, 2000), by=rows.index // 2, **options)


def groups_of_all_kinds(share):
    return groups(share, "all", arrays=6)


def groups_with_bands(share):
    return groups(share, arrays=8, ci=0.95)


def joint(share):
    rows, grid = table(share * RESULT / 90_000 / 2), np.linspace(0, 1, 300)
    return pdprof.joint_profile(rows, model, ["x", "z"], grid=grid, by=rows.index)


def covariances(share):
    return pdprof.profile(table(20_000), model, "x", "accumulated", grid=int(np.sqrt(share * 50e6) / 3), ci=0.95)


def grid(share):
    return pdprof.profile(table(1000), model, "x", "all", grid=np.linspace(0, 1, int(share * 100_000)))


def correlations(share):
    return pdprof.corr_r(pd.DataFrame(np.random.default_rng(0).random((20, int(np.sqrt(share * RESULT))))))


CASES = [
    individual,
    individual_of_two,
    groups,
    groups_of_all_kinds,
    groups_with_bands,
    joint,
    covariances,
    grid,
    correlations,
]


def measure(case, share):
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, time.perf_counter()
    try:
        result = case(share)
    except ValueError as error:
        return f"refused in {time.perf_counter() - start:.1f} s: {str(error)[:70]}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    size = result.to_numpy().nbytes if isinstance(result, pd.DataFrame) else result.nbytes
    verdict = "within" if peak <= 3 * size + FIXED else "OVER"
    return f"result {size / 1e6:,.0f} MB, peak {peak / 1e6:,.0f} MB, {verdict}, {time.perf_counter() - start:.0f} s"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        resource.setrlimit(resource.RLIMIT_DATA, (int(3 * 8 * RESULT + 2 * FIXED),) * 2)
        print(measure(globals()[sys.argv[2]], float(sys.argv[3])))
    else:
        for name in sys.argv[2:] or [case.__name__ for case in CASES]:
            for share in (float(sys.argv[1]) if sys.argv[1:] else 0.99, 1.01):
                command = [sys.executable, "-m", "tests.benchmarks.memory", "--one", name, str(share)]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                print(
                    f"{name} at {share:.0%}: {done.stdout.strip() or done.stderr.strip().splitlines()[-1]}", flush=True
                )
