"""Designs whose truth is known. The suite runs them briefly, and `tests.benchmarks.accuracy` at length."""

import numpy as np
import pandas as pd

import pdprof

POINTS = np.linspace(0, 1, 6)
RHO = 0.6


def coverage(samples, rows, weighted, bandwidth=None):
    """The share of 95% bands that hold the value for the whole population, by kind and variable.

    Samples are drawn with replacement from a finite population, and run as groups of one call. The truth is
    worked out on the population by plain sums.
    """
    from tests import plain

    rng = np.random.default_rng(0)
    x = rng.random(4000)
    population = pd.DataFrame({"x": x, "z": 2 * RHO * x + rng.normal(size=len(x)) / 2, "k": rng.integers(0, 3, len(x))})
    population["w"] = rng.uniform(0.2, 2, len(x)) * (1 + x) if weighted else 1.0

    def model(d):
        return (d.x + 1) * d.z + d.k * d.z

    w, levels = population.w.to_numpy(), np.arange(3)
    F, G = plain.curves(model, population, "x", POINTS), plain.curves(model, population, "k", levels)
    k, width = population.k.to_numpy(), bandwidth or 0.1
    truth = {
        ("partial", "x"): np.average(F, axis=0, weights=w),
        ("partial", "k"): np.average(G, axis=0, weights=w),
        ("local", "k"): plain.binned_local(G, k, levels, w),
        ("accumulated", "k"): plain.accumulated(G, k, levels, w, lambda j: (k == j) | (k == j - 1)),
    }
    if bandwidth:
        truth["local", "x"] = plain.smooth_local(F, x, POINTS, w, width)
        truth["accumulated", "x"] = plain.accumulated(F, x, POINTS, w, lambda j: plain.gaussian(x, POINTS[j], width))
    else:
        truth["local", "x"] = plain.binned_local(F, x, POINTS, w)
        truth["accumulated", "x"] = plain.binned_accumulated(F, x, POINTS, w)
    drawn = population.sample(samples * rows, replace=True, random_state=1).assign(run=np.arange(samples).repeat(rows))
    options = {"grid": {"x": POINTS}, "bandwidth": {"x": bandwidth or 0}, "features": ["x", "z", "k"]}
    ds = pdprof.profile(drawn, model, ["x", "k"], "all", by="run", weights="w", ci=0.95, progress=False, **options)
    found = {}
    for (kind, name), want in truth.items():
        one = ds.explain[name].sel(kind=kind)
        found[kind, name] = float(((one.lower.values <= want) & (want <= one.upper.values)).mean())
    return found


def _normal_pair(rng, rows, r):
    a, noise = rng.normal(size=(2, rows))
    return a, r * a + np.sqrt(1 - r**2) * noise


def _curved_pair(rng, rows):
    a, noise = rng.normal(size=(2, rows))
    return a, (a**2 - 1) / 2 + noise / 2


def _category_pair(rng, rows):
    a, latent = _normal_pair(rng, rows, 0.8)
    return a, np.array(["mid", "low", "top"])[np.digitize(latent, [-0.5, 0.5])]


#: By name: how to draw a and b, and whether they depend on each other.
DESIGNS = {
    "independent": (lambda rng, rows: _normal_pair(rng, rows, 0.0), False),
    "correlated": (lambda rng, rows: _normal_pair(rng, rows, 0.8), True),
    "non-monotone": (_curved_pair, True),
    "category": (_category_pair, True),
}


def is_diagnosed(design, interacts, rows, seed):
    """Whether both verdicts are right for a and b, and the unrelated c has neither."""
    rng = np.random.default_rng(seed)
    draw, is_dependent = DESIGNS[design]
    a, b = draw(rng, rows)
    df = pd.DataFrame({"a": a, "b": b, "c": rng.normal(size=rows)})

    def model(d):
        b = d.b if design != "category" else 1.0 * (d.b == "top") - (d.b == "mid")
        return d.a + np.sin(d.a) + b + d.c / 2 + interacts * d.a * b

    found = pdprof.diagnose(df, model, progress=False).loc[["a", "b", "c"]]
    verdict = "varies" if interacts else "agree"
    pair = [[is_dependent, interacts, verdict, other if interacts else None] for other in "ba"]
    columns = ["correlated", "interacting", "verdict", "interacts_with"]
    return found[columns].to_numpy().tolist() == [*pair, [False, False, "agree", None]]


def wrong_verdicts(rows, seed):
    """On a table with a variable for each verdict. The result holds what was said of those that were misjudged."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.uniform(-1, 1, (rows, 5)), columns=["switch", "faint", "part", "rest", "angle"])
    df["x"], df["twin"] = _normal_pair(rng, rows, 0.9)
    df = df.assign(total=df.part + df.rest, sin=np.sin(3 * df.angle), cos=np.cos(3 * df.angle)).drop(columns="angle")

    def model(d):
        return d.x * np.sign(d.switch) + d.twin + d.faint / 100 + d.part + d.total - d.rest / 2 + d.sin + d.cos

    truth = {
        "x": ("varies", "switch", ()),
        "switch": ("varies", "x", ()),
        "twin": ("agree", None, ()),
        "faint": ("negligible", None, ()),
        "total": ("linked", None, ("part", "rest")),
        "part": ("linked", None, ("rest", "total")),
        "sin": ("linked", None, ("cos",)),
    }
    found = pdprof.diagnose(df, model, list(truth), progress=False)[["verdict", "interacts_with", "linked_to"]]
    return {label: tuple(row) for label, row in found.iterrows() if tuple(row) != truth[label]}


def mean_support(r, unrelated, rows=2000):
    rng = np.random.default_rng(0)
    a, b = _normal_pair(rng, rows, r)
    df = pd.DataFrame(rng.normal(size=(rows, unrelated))).assign(a=a, b=b)
    return float(pdprof.profile(df, lambda d: d.a + d.b, "a", support=True).support.mean())
