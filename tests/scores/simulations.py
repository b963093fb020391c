"""Portfolios whose truth is known. The suite runs them briefly, and `tests.benchmarks.validation_accuracy` at length.

Each sample is one group of a single call.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn import metrics

import pdprof

MISS = 1.2  # the true mean over the prediction, in the simulations of calibration


def lognormal(rng, spread, size):
    """With a mean of 1."""
    return np.exp(spread * rng.normal(size=size) - spread**2 / 2)


@dataclass(frozen=True)
class Design:
    loss: object
    spread: float = 0.0  # of the log of a claim's size

    @property
    def options(self):
        return {"exposure": "years"} if self.loss in ("poisson", ("tweedie", 1.5)) else {}

    def draw(self, rng, rows, shift=0.0):
        """`shift` moves each row's true mean, on the log scale, where no prediction sees it."""
        x, years = rng.normal(size=rows), rng.uniform(0.1, 1, rows) if self.options else np.ones(rows)
        if self.loss == "log":
            mean, y = expit(x - 4.35), rng.random(rows) < expit(x - 4.35 + shift)
        elif self.options:
            mean = 0.15 * np.exp(0.6 * x)
            y = rng.poisson(mean * np.exp(shift) * years) * lognormal(rng, self.spread, rows)
        else:
            mean = 1000 * np.exp(0.5 * x)
            y = mean * np.exp(shift) * lognormal(rng, self.spread, rows)
        return pd.DataFrame({"y": y.astype(float), "mean": mean, "years": years})

    def blurred(self, mean, noise):
        moved = mean * np.exp(0.3 * noise)
        return moved / (1 - mean + moved) if self.loss == "log" else moved

    def mean_loss(self, y, z, w):
        if self.loss == "log":
            return metrics.log_loss(y, z, sample_weight=w)
        power = {"squared": 0, "poisson": 1, "gamma": 2}.get(self.loss, 1.5)
        return metrics.mean_tweedie_deviance(y, z, sample_weight=w, power=power)


DESIGNS = {
    "counts": Design("poisson"),
    "amounts": Design("gamma", 1.0),
    "heavy amounts": Design("gamma", 1.5),
    "amounts, squared": Design("squared", 1.0),
    "claim costs": Design(("tweedie", 1.5), 1.0),
    "rare events": Design("log"),
}


def lorenz_gini(y, z, w):
    tied = pd.DataFrame({"w": w, "amount": w * y}).groupby(np.asarray(z)).sum()
    across, up = (np.append(0, values.cumsum() / values.sum()) for values in (tied.w, tied.amount))
    return 1 - 2 * np.trapezoid(up, across)


def true_metrics(design, population, name):
    y, z, w = population.y / population.years, population[name], population.years
    loss, null = design.mean_loss(y, z, w), design.mean_loss(y, np.full(len(y), np.average(y, weights=w)), w)
    gini = lorenz_gini(y, z, w) / lorenz_gini(y, y, w)
    ratio = (w * y).sum() / (w * z).sum()
    return pd.Series(
        {"loss": loss, "null_loss": null, "d2": 1 - loss / null, "gini": gini, "actual_over_expected": ratio}
    )


def _runs(samples, rows):
    return np.arange(samples).repeat(rows)


def metric_coverage(design, samples, rows, population=200_000, paired=False):
    """By metric: the share of 95% intervals that hold the value for the population that the samples come from."""
    rng = np.random.default_rng(0)
    everyone = design.draw(rng, population)
    everyone["z"] = design.blurred(everyone["mean"], rng.normal(size=population))
    drawn = everyone.iloc[rng.integers(population, size=samples * rows)].assign(run=_runs(samples, rows))
    truth, pred, versus = true_metrics(design, everyone, "z"), "z", None
    if paired:
        truth = (truth - true_metrics(design, everyone, "mean")).drop("null_loss")
        pred, versus = {"best": "mean", "blurred": "z"}, "model"
    options = {"loss": design.loss, "ci": 0.95, "versus": versus, "progress": False, **design.options}
    table = pdprof.validate(drawn, pred, "y", by="run", **options)
    ends = {name: table.xs(name, level="metric") for name in truth.index}
    return pd.Series(
        {name: ((one.lower <= truth[name]) & (truth[name] <= one.upper)).mean() for name, one in ends.items()}
    )


def false_verdicts(design, samples, rows, clusters=None, resample_clusters=True):
    """By metric: how often one of two equally good models is called better, at 5%.

    A cluster shares a shift of the truth, and of each model's error.
    """
    rng, size = np.random.default_rng(0), samples * rows
    unit = np.arange(size) // (1 if clusters is None else rows // clusters)
    shift, first, second = rng.normal(size=(3, unit[-1] + 1))[:, unit]
    drawn = design.draw(rng, size, 0.0 if clusters is None else 0.5 * shift).assign(run=_runs(samples, rows), unit=unit)
    pred = {"a": design.blurred(drawn["mean"], first), "b": design.blurred(drawn["mean"], second)}
    options = {"loss": design.loss, "ci": 0.95, "versus": "model", "progress": False, **design.options}
    cluster = "unit" if clusters and resample_clusters else None
    table = pdprof.validate(drawn, pred, "y", by="run", cluster=cluster, **options)
    return (table.p < 0.05).groupby("metric").mean()[["loss", "d2", "gini", "actual_over_expected"]]


def bin_coverage(design, samples, rows):
    """By bin: the share of 95% intervals that hold the true ratio of actual to expected."""
    drawn = design.draw(np.random.default_rng(0), samples * rows).assign(run=_runs(samples, rows))
    ds = pdprof.calibration(drawn, drawn["mean"] / MISS, "y", by="run", progress=False, **design.options)
    return ((ds.lower <= MISS) & (ds.upper >= MISS)).mean("group").values


def clustered_bin_coverage(design, samples, rows, clusters):
    """By bin, where the rows of a cluster share a level that no prediction sees, and half of their prediction's."""
    rng = np.random.default_rng(0)
    cluster = np.arange(samples * rows) // (rows // clusters)
    level, place = rng.normal(size=(2, cluster[-1] + 1))[:, cluster]
    drawn = design.draw(rng, samples * rows, 0.5 * (level + place) - 0.125).assign(run=_runs(samples, rows))
    expected = drawn["mean"] * np.exp(0.5 * place)
    if design.loss == "log":
        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        expected = expit((logit(drawn["mean"].to_numpy()) + 0.5 * place - 0.125)[:, None] + 0.5 * nodes) @ weights
        expected /= weights.sum()
    ds = pdprof.calibration(drawn, expected, "y", by="run", cluster=cluster, progress=False, **design.options)
    return ((ds.lower <= 1) & (ds.upper >= 1)).mean("group").values
