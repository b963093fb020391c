"""How each call's time and memory grow with ten times the rows, columns, levels, groups, classes or refits.

    python -m tests.benchmarks.growth [CALL ...] [DIMENSION ...]

A cell holds the ratio of the processor times, the larger case's time, and the memory that this case added at its peak.
A ratio of 10 is linear and 100 is quadratic; `*` marks a job that is itself more than linear. The model is a cheap
black box, so most of the time is pdprof's own. Each case runs in a forked process, under caps on address space and on
time, which takes Linux.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax

import pdprof

MOST_BYTES, MOST_SECONDS = 4 * 2**30, 60
FACTOR = 10


class Regressor:
    """Every input matters, and the first three interact."""

    def __init__(self, inputs, rows):
        self.feature_names_in_ = np.array(inputs, object)
        self.slope = 1 + rows.x0.corr(rows.y) / 10

    def predict(self, rows):
        numbers = rows.drop(columns="level").to_numpy()
        first, second, third = numbers[:, :3].T
        level = np.sin(rows.level.cat.codes.to_numpy(float))
        return first * (self.slope + (second > 0) + level) + np.abs(third) + numbers.mean(axis=1)


class Classifier(Regressor):
    def __init__(self, inputs, rows, classes):
        super().__init__(inputs, rows)
        self.classes_ = np.arange(classes)
        self.loadings = np.random.default_rng(0).normal(size=classes) / 2

    def predict_proba(self, rows):
        return softmax(np.outer(super().predict(rows), self.loadings), axis=1)

    def predict(self, rows):
        return self.predict_proba(rows).argmax(axis=1)


@dataclass(frozen=True)
class Case:
    rows: int = 2000
    columns: int = 4
    levels: int = 4
    groups: int = 0
    classes: int = 0
    refits: int = 20
    var: str | None = "x0"  # for a call that may take one variable or all

    @property
    def inputs(self):
        return [*(f"x{index}" for index in range(self.columns - 1)), "level"]

    @property
    def grid(self):
        """Every level, where the default is the 50 most frequent."""
        return {"level": self.levels} if self.var == "level" else None

    @property
    def by(self):
        return "group" if self.groups else None

    @cached_property
    def frame(self):
        rng = np.random.default_rng(0)
        numbers = rng.normal(size=(self.rows, self.columns - 1)) + rng.normal(size=(self.rows, 1)) / 2
        frame = pd.DataFrame(numbers, columns=self.inputs[:-1]).assign(
            level=pd.Categorical([f"L{code}" for code in rng.permutation(self.rows) % self.levels]),
            group=rng.permutation(self.rows) % max(self.groups, 1),
            y=rng.normal(size=self.rows),
        )
        if self.classes:
            chances = self.fit(frame).predict_proba(frame[self.inputs])
            return frame.assign(y=(np.log(chances) + rng.gumbel(size=chances.shape)).argmax(axis=1))
        return frame.assign(y=frame.y + self.fit(frame).predict(frame[self.inputs]) + (frame.x1 > 1))

    def fit(self, rows):
        return Classifier(self.inputs, rows, self.classes) if self.classes else Regressor(self.inputs, rows)

    @cached_property
    def model(self):
        return self.fit(self.frame)

    @cached_property
    def refitted(self):
        return self.call(pdprof.refit, n=self.refits, fit=self.fit)()

    @cached_property
    def curves(self):
        """Of 500 rows, or of a twentieth of a larger table."""
        shown = self.frame.index[: max(500, self.rows // 20)]
        return self.call(pdprof.profile, self.var, ["partial", "individual"], rows=shown, grid=self.grid, by=self.by)()

    @cached_property
    def bands(self):
        return self.with_refits(pdprof.profile, self.var, by=self.by)()

    def call(self, function, *arguments, **options):
        return partial(function, self.frame, self.model, *arguments, progress=False, **options)

    def with_refits(self, function, *arguments, **options):
        return partial(function, self.frame, self.refitted, *arguments, ci=0.95, progress=False, **options)


# The smaller case of each dimension.
BASES = {
    "rows": Case(rows=20_000),
    "columns": Case(rows=500, columns=12, var=None),
    "levels": Case(rows=2000, levels=100, var="level"),
    "groups": Case(rows=10_000, groups=50),
    "classes": Case(classes=8),
    "refits": Case(rows=1000, refits=20),
}


def plotted(result):
    result.explain.plot()
    plt.gcf().canvas.draw()
    plt.close("all")


def one_switch(function, case):
    """2,500 rows of two inputs, where the sign of one switches the other's effect on every class."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(2500, 2)), columns=["dose", "switch"])
    always, if_on = rng.normal(size=(2, case.classes))

    def model(rows):
        odds = np.exp(rows.dose.to_numpy()[:, None] * np.where(rows.switch.to_numpy()[:, None] > 0, if_on, always))
        return odds / odds.sum(axis=1, keepdims=True)

    return partial(function, frame, model, "dose", progress=False)


class Call(NamedTuple):
    prepare: object  # from a case to what is timed
    dimensions: str


TABLE = "rows columns levels classes"
GROUPED = f"{TABLE} groups"
ALL = f"{GROUPED} refits"
CALLS = {
    "corr_r": Call(lambda c: partial(pdprof.corr_r, c.frame.drop(columns="level"), by=c.by), "rows columns groups"),
    "r2": Call(lambda c: c.call(pdprof.r2, "y", by=c.by), "rows columns levels groups"),
    "score": Call(lambda c: c.call(pdprof.score, "y", by=c.by), "rows columns levels groups"),
    "predict": Call(lambda c: c.call(pdprof.predict), TABLE),
    "validate": Call(lambda c: c.call(pdprof.validate, "y", by=c.by), GROUPED),
    "validate_ci": Call(lambda c: c.call(pdprof.validate, "y", by=c.by, ci=0.95), GROUPED),
    "validate_refits": Call(lambda c: c.with_refits(pdprof.validate, "y"), "refits"),
    "calibration": Call(lambda c: c.call(pdprof.calibration, "y", c.var, by=c.by), GROUPED),
    "weak_spots": Call(lambda c: c.call(pdprof.weak_spots, "y"), TABLE),
    "permutation_importance": Call(lambda c: c.call(pdprof.permutation_importance, "y", by=c.by), GROUPED),
    "profile": Call(lambda c: c.call(pdprof.profile, c.var, "all", grid=c.grid, by=c.by), GROUPED),
    "profile_support": Call(lambda c: c.call(pdprof.profile, c.var, support=True, grid=c.grid, by=c.by), GROUPED),
    "profile_ci": Call(
        lambda c: c.call(pdprof.profile, c.var, "all", ci=0.95, uncertainty="rows", grid=c.grid, by=c.by), GROUPED
    ),
    "profile_simultaneous": Call(
        lambda c: c.with_refits(pdprof.profile, c.var, "accumulated", band="simultaneous", grid=c.grid, by=c.by), ALL
    ),
    "joint_profile": Call(
        lambda c: c.call(pdprof.joint_profile, [c.var or "x0", "x1"], grid={"x1": 8} | (c.grid or {"x0": 8}), by=c.by),
        GROUPED,
    ),
    "effects": Call(lambda c: c.call(pdprof.effects, c.var, by=c.by), GROUPED),
    "effects_ci": Call(lambda c: c.with_refits(pdprof.effects, c.var, by=c.by), ALL),
    "contributions": Call(lambda c: c.call(pdprof.contributions, rows=c.frame.index[:5]), TABLE),
    "interactions": Call(lambda c: c.call(pdprof.interactions, sample=100), TABLE),
    "diagnose": Call(lambda c: c.call(pdprof.diagnose, c.var), TABLE),
    "diagnose_switch": Call(partial(one_switch, pdprof.diagnose), "classes"),
    "regions": Call(lambda c: c.call(pdprof.regions, c.var or "x0", grid=c.grid), TABLE),
    "regions_switch": Call(partial(one_switch, pdprof.regions), "classes"),
    "refit": Call(lambda c: c.call(pdprof.refit, n=c.refits, fit=c.fit, cluster=c.by), ALL),
    "report": Call(lambda c: c.call(pdprof.report, target="y", by=c.by, sample=1000), GROUPED),
    "center": Call(lambda c: c.curves.explain.center, GROUPED),
    "center_bands": Call(lambda c: c.bands.explain.center, "refits"),
    "to_frame": Call(lambda c: c.curves.explain.to_frame, GROUPED),
    "cluster": Call(lambda c: partial(c.curves.explain[c.var or "x0"].explain.cluster, 3), TABLE),
    "plot": Call(lambda c: partial(plotted, c.curves), GROUPED),
}

MORE_THAN_LINEAR = {
    "corr_r gives all pairs of columns": {("corr_r", "columns")},
    "an accumulated profile orders the levels by all their distances, and its band has all their covariances": {
        (name, "levels") for name in ("profile", "profile_ci", "profile_simultaneous")
    },
    "cluster compares all pairs of curves, up to 4,000 curves": {("cluster", "rows")},
    "with more columns, more variables are moved, and each in wider rows": {
        (name, "columns")
        for name in CALLS
        if name.startswith(("profile", "effects", "permutation", "contributions", "interactions", "diagnose", "report"))
    },
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _send_cost(work, pipe):
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    try:
        work()
    except (ValueError, MemoryError) as error:
        pipe.send(error)
    else:
        pipe.send(
            Cost(time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)
        )


def cost_of(work):
    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_send_cost, args=(work, writer))
    process.start()
    process.join()
    outcome = reader.recv() if reader.poll() else TimeoutError(f"ended with code {process.exitcode}")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def cell(name, dimension, cases):
    """With the reason, if the call did not finish."""
    try:
        small, large = (cost_of(CALLS[name].prepare(case)) for case in cases)
    except (ValueError, MemoryError, TimeoutError) as error:
        return "refused" if isinstance(error, ValueError) else "FAILED", f"{name}, {dimension}: {error}"
    mark = "*" * any((name, dimension) in cells for cells in MORE_THAN_LINEAR.values())
    return f"{large.seconds / small.seconds:.1f}{mark} ({large.seconds:.2f} s, {large.megabytes:.0f} MB)", None


def main(words):
    if unknown := set(words) - {*CALLS, *BASES}:
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join([*CALLS, *BASES])}.")
    names, dimensions = ([word for word in known if word in words] or list(known) for known in (CALLS, BASES))
    cases = {key: (base, replace(base, **{key: FACTOR * getattr(base, key)})) for key, base in BASES.items()}
    headings = [f"{key}, from {getattr(BASES[key], key):,}" for key in dimensions]
    print("| call |", " | ".join(headings), "|\n|" + "---|" * (len(dimensions) + 1))
    notes = [f"* {reason}" for reason in MORE_THAN_LINEAR]
    for name in names:
        wanted = [key for key in dimensions if key in CALLS[name].dimensions.split()]
        if not wanted:
            continue
        CALLS[name].prepare(Case(rows=600, classes=3 * (CALLS[name].dimensions == "classes")))()  # loads its imports
        texts = dict.fromkeys(dimensions, "")
        for key in wanted:
            texts[key], note = cell(name, key, cases[key])
            if note:
                notes.append(note)
        print(f"| {name} |", " | ".join(texts.values()), "|", flush=True)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.simplefilter("ignore", pdprof.PdprofWarning)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    main(sys.argv[1:])
