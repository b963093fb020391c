"""Models that are no trees."""

import logging
from functools import partial

import numpy as np
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPRegressor

from tests.benchmarks.speed import TEXT, benchmark, boosted, diamonds, gap, profile, show, timed
from tests.plain import one_hot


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
def linear():
    (X, y), text = diamonds(), diamonds(coded=False)[0]
    for name, df, model, target in (
        ("Ridge", X, Ridge().fit(X, y), "15x"),
        ("one-hot Ridge Pipeline", text, one_hot(text, Ridge(), scale=True).fit(text, y), "10x"),
        ("LogisticRegression", X, LogisticRegression().fit(X, y > y.median()), "4x"),
        ("one-hot Poisson Pipeline", text, one_hot(text, PoissonRegressor(), scale=True).fit(text, y), "4x"),
    ):
        for kind in ("partial", "all"):
            ours, fast = timed(partial(profile, df, model, kind), 3)
            peer, plain = timed(partial(profile, df, model, kind, engine="predict"), 1)
            show(f"{name}, {kind}", ours, peer, "plain prediction", target, gap(fast.yhat, plain.yhat))
            if df is text and kind == "all":  # plain prediction transforms a Pipeline's rows only once
                peer, _ = timed(partial(profile, df, lambda rows, model=model: model.predict(rows), kind), 1)
                show(f"{name}, {kind}", ours, peer, "the Pipeline as a black box", "none")


@benchmark
def formula():
    import statsmodels.api as sm

    X, y = diamonds(10_000, coded=False)
    for terms in ("bs(carat, df=5) + cut + color + clarity + depth", "bs(carat, df=5) * cut + color + clarity + depth"):
        model = sm.GLM.from_formula(
            f"price ~ {terms}", X.assign(price=y), family=sm.families.Gamma(sm.families.links.Log())
        )
        model = model.fit()
        (ours, fast), (once, _) = timed(partial(profile, X, model, "all")), timed(partial(model.predict, X))
        difference = gap(fast.yhat, profile(X, model, "all", engine="predict").yhat)
        show(f"GLM of {terms}, all", ours, once, "predict", "20", difference, faster=False)
