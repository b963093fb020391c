"""Models that the tree engines serve."""

import contextlib
import io
from functools import partial

from sklearn import ensemble

import pdprof
from tests.benchmarks.speed import TEXT, against_plain, benchmark, boosted, diamonds, gap, profile, show, timed
from tests.plain import one_hot


@benchmark
def histogram():
    X, model = boosted()
    once, _ = timed(lambda: model.predict(X))
    for kind, target in (("all", "6"), ("partial", "0.35")):
        ours, _ = timed(lambda kind=kind: profile(X, model, kind))
        show(f"HistGradientBoosting, {kind}", ours, once, "predict", target, against_plain(X, model, kind), False)
    ours, _ = timed(lambda: pdprof.diagnose(X, model, progress=False), 3)
    show("HistGradientBoosting, diagnose", ours, once, "predict", "15", faster=False)


@benchmark
def woodelf():
    from woodelf.pdp import woodelf_fast_pdp

    X, model = boosted()
    ours, ds = timed(lambda: profile(X, model))
    points = ds.grid.to_pandas().T.ffill()[list(X)]
    options = {"centered": False, "avg_prediction": float(ds.baseline), "verbose": False}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        peer, values = timed(lambda: woodelf_fast_pdp(model, points, X, **options), 2)
    show("HistGradientBoosting, partial", ours, peer, "woodelf", "20x", gap(ds.yhat, [values[name] for name in X]))


@benchmark
def boosters():
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    X, y = diamonds()
    for model, target in (
        (LGBMRegressor(n_estimators=300, verbose=-1), "50x"),
        (XGBRegressor(n_estimators=300), "20x"),
    ):
        model.fit(X, y)
        ours, fast = timed(lambda model=model: profile(X, model, "all"), 3)
        peer, plain = timed(lambda model=model: profile(X, model, "all", engine="predict"), 1)
        show(f"{type(model).__name__}, all", ours, peer, "plain prediction", target, gap(fast.yhat, plain.yhat))


@benchmark
def categories():
    from lightgbm import LGBMRegressor

    X, y = diamonds(coded=False)
    X = X.astype(dict.fromkeys(TEXT, "category"))
    model = LGBMRegressor(n_estimators=300, verbose=-1).fit(X, y)
    ours, once = timed(lambda: profile(X, model, "all"), 3)[0], timed(lambda: model.predict(X), 3)[0]
    show("LightGBM with categories, all", ours, once, "predict", "none", against_plain(X, model, "all"), False)


@benchmark
def forest():
    X, y = diamonds(10_000)
    model = ensemble.RandomForestRegressor(50, random_state=0).fit(X, y)
    ours, once = timed(lambda: profile(X, model, "all"))[0], timed(lambda: model.predict(X))[0]
    show("Deep forest, all", ours, once, "predict", "5", against_plain(X, model, "all"), False)


@benchmark
def classifier():
    X, y = diamonds(20_000, coded=False)
    final = ensemble.HistGradientBoostingClassifier(max_iter=200, early_stopping=False, random_state=0)
    model = one_hot(X, final).fit(X, y > y.median())
    ours, once = timed(lambda: profile(X, model))[0], timed(lambda: model.predict_proba(X))[0]
    show("One-hot classifier, partial", ours, once, "predict_proba", "10", against_plain(X, model, "pd"), False)


@benchmark
def catboost():
    from catboost import CatBoostRegressor

    for name, categories, target in (("numbers", [], "20x"), ("its own categories", TEXT, "5x")):
        X, y = diamonds(coded=not categories)
        model = CatBoostRegressor(300, cat_features=categories, verbose=0, allow_writing_files=False).fit(X, y)
        ours, fast = timed(lambda X=X, model=model: profile(X, model), 3)
        peer, plain = timed(lambda X=X, model=model: profile(X, model, engine="predict"), 1)
        show(f"CatBoost with {name}, partial", ours, peer, "plain prediction", target, gap(fast.yhat, plain.yhat))


@benchmark
def interactions():
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    (X, histogram), y = boosted(), diamonds()[1]
    others = (LGBMRegressor(n_estimators=300, verbose=-1), XGBRegressor(n_estimators=300))
    for model in (histogram, *(one.fit(X, y) for one in others)):
        run = partial(pdprof.interactions, X, model, leaders=None, progress=False)
        once, _ = timed(lambda model=model: model.predict(X))
        for name, weights in (("", None), (", weighted", X.carat)):
            ours, ds = timed(partial(run, weights=weights), 3)
            few = [run(weights=weights, sample=60, engine=engine).h_pairwise for engine in ("trees", "predict")]
            work = f"{type(model).__name__}, every H on {ds.attrs['rows']:,} rows{name}"
            show(work, ours, once, "predict", "8", gap(*few), faster=False)
