"""A user's program for pdprof 0.1.0 (aa2e692). Every later release must give it the same results.

Each function in `STEPS` returns results by name. Data and models owe nothing to any library's version.
"""

import random
import tempfile
import warnings
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import pdprof

NUMBERS = ["area", "age", "rooms"]
INPUTS = [*NUMBERS, "town"]


def rent(d):
    return 8 * d.area - d.age + d.area * d.age / 20 + 30 * d.rooms**1.5 + 90 * (d.town == "Oslo")


def rough(d):
    return 10 * d.area + 25 * d.rooms


def upkeep(d):
    return d.area * (1 + d.floor.fillna(9)) + d.sold.dt.month * 7 + 40 * d.lift + 11 * (d.grade == "high")


def flats(n=90):
    draw = random.Random(1).random  # Python promises this stream for all versions
    u = np.array([[draw() for _ in range(9)] for _ in range(n)]).T
    df = pd.DataFrame(
        {
            "area": (30 + 90 * u[0]).round(1),
            "age": (60 * u[1] ** 2).round(2),
            "rooms": (1 + 2.5 * u[0] + 1.5 * u[2]).astype(int),
            "town": np.array(["Oslo", "Lund", "Łódź"])[(1.2 * u[0] + 1.8 * u[3]).astype(int)],
            "owner": np.where(u[4] < 0.4, "firm", "person"),
            "w": 0.5 + (2 * u[5]).round(2),
        },
        index=pd.Index(range(100, 100 + n), name="flat"),
    )
    return df.assign(paid=rent(df) + 300 * (u[6] - 0.4), guess=rough(df) + 200 * u[7])


def awkward():
    """Gaps, zoned dates, durations, booleans and ordered categories."""
    df = flats(40)
    i = np.arange(40)
    return df[["area"]].assign(
        floor=np.where(i % 7 == 3, np.nan, i % 4),
        sold=(pd.Timestamp("2020-01-15", tz="Europe/Oslo") + pd.to_timedelta(i % 3 * 31, "D")).as_unit("ns"),
        wait=pd.to_timedelta(i * i % 11 % 3, "h").as_unit("ns"),
        lift=i * i % 13 < 5,
        grade=pd.Categorical.from_codes(i**3 % 17 % 3, ["low", "mid", "high"], ordered=True),
    )


def classifier(df, classes):
    """Its coefficients are set, since a solver's depend on its version."""
    model = LogisticRegression().fit(df[NUMBERS] / 100, np.resize(classes, len(df)))
    rows = len(model.coef_)
    model.coef_ = np.array([[0.03, -0.04, 0.3], [-0.01, 0.02, 0.1], [0.0, 0.01, -0.4]])[:rows]
    model.intercept_ = np.array([-2.0, 0.5, 1.0])[:rows]
    return model


def tree(df):
    """A full tree learns these steps exactly, whichever split it takes first."""
    corners = pd.MultiIndex.from_product([[50, 100], [10, 30], [2, 3]], names=NUMBERS).to_frame(index=False)
    steps = 5.0 * (corners.area > 75) * (1 + (corners.age > 20)) + 3 * (corners.rooms > 2)
    return DecisionTreeRegressor(random_state=0).fit(corners, steps)


def unnamed(centred):
    """Whether the grid keeps its long_name through arithmetic depends on xarray's version."""
    dim = "grid" if "grid" in centred.dims else "point"
    return centred.assign_coords({dim: centred[dim].values})


def correlations():
    df = flats()
    gaps = df.assign(age=df.age.mask(df.index % 9 == 0))
    return {
        "matrix": gaps[NUMBERS].explain.corr_r(),
        "text left out": df[INPUTS].explain.corr_r(),
        "one column": df[NUMBERS].explain.corr_r("area"),
        "two columns": pdprof.corr_r(df, "area", "paid"),
        "lists": df.explain.corr_r(x=["area", "age"], y=["paid", "guess"], method="kendall"),
        "weighted ranks": df.explain.corr_r("area", "rooms", method="spearman", weights="w"),
        "by group": df.explain.corr_r("area", "paid", weights=df.w, by="owner"),
        "matrix by group": df.explain.corr_r(NUMBERS, by="owner"),
        "test": pdprof.corr_test(gaps, "age", "paid"),
        "spearman test": df.explain.corr_test(x="age", y="paid", method="spearman", ci=0.9),
        "kendall test": df.explain.corr_test("age", "rooms", method="kendall"),
        "series": df.paid.explain.corr_r(df.area),
        "series by group": df.paid.explain.corr_r(other=df.age, method="spearman", weights=df.w, by=df.owner),
        "series test": df.paid.explain.corr_test(df.age.to_numpy(), method="spearman", ci=0.8),
    }


def scores():
    df = flats()
    declared = df.copy()
    declared.attrs["target"] = "paid"
    several = {"rent": rent, "guess": "guess", "array": rough(df).to_numpy()}
    return {
        "r2": pdprof.r2(df, "guess", "paid"),
        "r2 of a function": df.explain.r2(pred=rent, target="paid", weights="w", features=INPUTS),
        "r2 aligned by label": df.explain.r2(df.guess[::-1], df.paid),
        "r2 of several": df.explain.r2(several, "paid"),
        "r2 by group": df.explain.r2("guess", "paid", by="owner"),
        "r2 of several by group": df.explain.r2(several, "paid", by="owner"),
        "declared target": declared.explain.r2("guess"),
        "the only column left": df[["paid", "guess"]].explain.r2("guess"),
        "score": pdprof.score(df, "guess", "paid"),
        "score of several": df.explain.score(several, "paid", weights="w", by="owner", features=INPUTS),
        "series r2": df.paid.explain.r2(df.guess, weights=df.w, by=df.owner),
        "series score": df.paid.explain.score({"a": df.guess, "b": rent(df)}, weights=df.w, by=df.owner),
    }


def gridded():
    df = flats()
    coords = {"time": np.arange(30), "lat": [0, 30, 60]}
    paid, guess, area, rooms = (
        xr.DataArray(df[name].to_numpy().reshape(30, 3), coords) for name in ("paid", "guess", "area", "rooms")
    )
    weights = np.cos(np.radians(paid.lat))
    return {
        "r2": paid.explain.r2(guess),
        "r2 map": paid.explain.r2(guess, "time", weights),
        "lazy r2": paid.chunk(time=10).explain.r2(pred=guess, dim=["time", "lat"], weights=weights),
        "r": paid.explain.corr_r(guess, "lat", weights),
        "r map": paid.explain.corr_r(other=guess, dim="time"),
        "profile": pdprof.profile(xr.Dataset({"area": area, "rooms": rooms}), rough, "area", "all", grid=4),
    }


def saved():
    """Each of these is also kept as a file, as this release wrote it."""
    df = flats()
    common = {"features": INPUTS, "weights": "w"}
    everything = {"grid": 5, "target": "paid", "ci": 0.9, "support": True, **common}
    return {
        "one_variable": pdprof.profile(df, rent, "area", "all", **everything),
        "several": df.explain.profile({"rent": rent, "rough": rough}, None, "all", by="owner", **everything),
        "awkward": awkward().explain.profile(upkeep, kind=["all", "ice"], grid=4, rows=[100, 103, 111]),
        "individual": df.explain.profile(rent, "age", "individual", grid=4, rows=list(range(100, 112)), **common),
        "joint": pdprof.joint_profile(df, rent, ["area", "town"], "partial", grid=4, **common),
        "interactions": pdprof.interactions(df, rent, INPUTS, sample=None, **common),
    }


def profiles():
    df = flats()
    x = df[INPUTS]
    smooth = ["local", "accumulated"]
    return {
        "defaults": x.explain.profile(rent),
        "short names": x.explain.profile(model=rent, var="age", kind=["pd", "ld", "al", "cp"], grid=3, rows=[101]),
        "other names": x.explain.profile(rent, "age", ["pdp", "conditional", "ale", "ice"], grid=3, rows=[101]),
        "given grid": x.explain.profile(rent, "area", "all", grid=[40, 60, 100], ci=0.95),
        "grids by variable": x.explain.profile(rent, ["area", "age"], grid={"area": [50, 70], "age": 3}),
        "uniform": x.explain.profile(rent, "age", "all", grid=4, spacing="uniform"),
        "binned": x.explain.profile(rent, "area", smooth, grid=5, bandwidth=0, ci=0.95),
        "kernel": x.explain.profile(rent, ["area", "age"], smooth, grid=5, bandwidth={"area": 9, "age": "auto"}),
        "span": x.explain.profile(rent, "area", smooth, grid=5, span=0.2, ci=0.95),
        "codes": x.explain.profile(rent, "rooms", "all", categorical="rooms"),
        "series as roles": x.explain.profile(rent, "town", "all", by=df.owner, weights=df.w, target=df.paid),
        "unlabelled group": x.explain.profile(rent, "rooms", by=df.owner.mask(df.age > 40)),
        "grouped curves": x[:8].explain.profile(rent, "area", "ice", grid=3, by=df.owner[:8], weights=df.w[:8]),
        "sampled curves": x.explain.profile(rent, "area", "ice", grid=3, rows=4, seed=2),
        "new cases": x.explain.profile(rent, "area", "ice", grid=3, rows=x[:2].assign(age=5.0)),
        "sample": x.explain.profile(rent, "area", grid=3, sample=30, seed=1, engine="predict", progress=False),
    }


def models():
    df = flats()
    two, three = classifier(df, ["no", "yes"]), classifier(df, ["a", "b", "c"])
    plain = {"grid": 3, "engine": "predict"}
    labelled = df.assign(label=np.resize(["a", "b", "c", "a"], len(df)))
    return {
        "probability": df.explain.profile(two, "area", **plain),
        "link": df.explain.profile(
            two, "area", "all", scale="link", target=np.where(df.paid > 900, "yes", "no"), **plain
        ),
        "other class": df.explain.profile(two, "area", output="no", **plain),
        "classes": labelled.explain.profile(three, "age", target="label", **plain),
        "some classes": df.explain.profile(three, "age", output=["c", "a"], scale="response", **plain),
        "trees": df.explain.profile(tree(df), None, "all", grid=4, engine="trees"),
    }


def joint_profiles():
    df = flats()
    x, two = df[INPUTS], classifier(df, ["no", "yes"])
    return {
        "defaults": x.explain.joint_profile(rent, ["rooms", "town"]),
        "accumulated": x.explain.joint_profile(rent, ["area", "age"], "accumulated", grid=4, weights=df.w),
        "three": x.explain.joint_profile(model=rent, var=NUMBERS, grid=3, spacing="uniform", categorical="rooms"),
        "groups": x.explain.joint_profile(rent, ["area", "age"], grid={"area": [50, 90], "age": 3}, by=df.owner),
        "link": df.explain.joint_profile(
            two, ["area", "age"], grid=3, output="no", scale="link", sample=40, seed=3, engine="predict", progress=False
        ),
    }


def interactions_and_diagnosis():
    df = flats()
    x, two = df[INPUTS], classifier(df, ["no", "yes"])
    options = {"output": "no", "scale": "response", "sample": 60, "seed": 4, "engine": "predict", "progress": False}
    return {
        "leaders": x.explain.interactions(rent, leaders=2, sample=300),
        "interactions of a classifier": df.explain.interactions(model=two, var=["area", "age"], **options),
        "diagnosis": x.explain.diagnose(rent),
        "weighted": pdprof.diagnose(df, rent, ["area", "rooms"], features=INPUTS, categorical="rooms", weights="w"),
        "link by default": df.explain.diagnose(two, engine="predict"),
        "diagnosis of a classifier": df.explain.diagnose(model=two, var="area", **options),
    }


def operations():
    results = saved()
    one, several, curves = (results[name] for name in ("one_variable", "several", "individual"))
    other = flats().explain.profile(rough, "area", "all", grid=5, features=INPUTS, weights="w")
    return {
        "a category": several.explain["town"],
        **{f"awkward {name}": results["awkward"].explain[name] for name in ("floor", "sold", "wait", "lift", "grade")},
        "zero": unnamed(one.explain.center()),
        "prediction": unnamed(one.explain.center("prediction")),
        "first": unnamed(curves.explain.center(on="first")),
        "at": unnamed(one.explain.center(at=70)),
        "importance": several.explain.importance(),
        "clusters": curves.explain.cluster(3),
        "clusters of levels": curves.explain.cluster(2, False),
        "clusters by keyword": curves.explain.cluster(k=2, center=True),
        "compare": pdprof.compare({"old": other, "new": other + 1}),
        "compare along": pdprof.compare({"old": one, "new": one}, "version"),
    }


def dask_frames():
    ddf = dd.from_pandas(flats()[[*NUMBERS, "w", "paid"]], npartitions=3)
    grid = {"area": [40, 70, 110], "rooms": [1, 3]}
    return {
        "profile": pdprof.profile(ddf, rough, "area", ["pd", "ale"], grid=grid["area"], weights="w", ci=0.95),
        "joint": pdprof.joint_profile(ddf, rough, ["area", "rooms"], grid=grid),
        "r": pdprof.corr_r(ddf, "area", "paid"),
        "score": pdprof.score(ddf, rough, "paid", weights="w"),
    }


def figures():
    df = flats()
    ds = df[INPUTS].explain.profile(rent, ["area", "age"], ["pd", "ld"], grid=4)
    curves = df[INPUTS].explain.profile(rent, "age", "ice", grid=3)
    looks = {"col_wrap": 1, "sharey": False, "palette": "deep", "height": 2.5}
    axes = Figure().subplots(3)
    drawn = [
        curves.explain.plot(ax=axes[0], max_curves=5),
        df.explain.plot_corr(NUMBERS, ax=axes[1]),
        df.explain.plot_fit("guess", "paid", ax=axes[2]),
    ]
    return {
        "on the given axes": [figure is ax.figure and ax.has_data() for figure, ax in zip(drawn, axes, strict=True)],
        "profiles": ds.explain.plot(hue="kind", aspect=2, xscale="linear", **looks),
        "correlations": pdprof.plot_corr(df, NUMBERS, ["paid"], method="spearman", weights="w", palette="vlag"),
        "fit": pdprof.plot_fit(df, {"a": rent, "b": "guess"}, "paid", weights="w", features=INPUTS, **looks),
    }


def reports():
    df = flats()
    df = df.assign(dear=np.where(df.paid > 900, "yes", "no"))
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first.html"), Path(folder, "second.html")
        page = pdprof.report(
            df, classifier(df, ["no", "yes"]), first, target="dear", title="Dear flats", top=1, features=NUMBERS,
            categorical="rooms", weights="w", output="yes", scale="link", sample=60, seed=1, engine="predict",
            progress=False,
        )  # fmt: skip
        page.save(second)
        written = [path.read_text(encoding="utf-8") == page.html for path in (first, second)]
    return {
        "is a Report": isinstance(page, pdprof.Report),
        "written": written,
        "has its title": "Dear flats" in page.html,
        "shows in a notebook": "Dear flats" in page._repr_html_(),
        "diagnosis": page.diagnosis,
        "defaults": df[["area", "rooms"]].explain.report(rough).diagnosis,
    }


def raised(call, *args, **kwargs):
    try:
        call(*args, **kwargs)
    except (ValueError, KeyError, TypeError) as error:
        return next(kind.__name__ for kind in (ValueError, KeyError, TypeError) if isinstance(error, kind))
    return None


def mistakes():
    df = flats()
    short, long = (df[INPUTS].explain.profile(rent, "area", grid=points) for points in (3, 4))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        without_gaps = df.explain.r2(df.guess.mask(df.age > 40), "paid")
    return {
        "no such column": raised(df.explain.profile, rent, "aera"),
        "no such kind": raised(df.explain.profile, rent, "area", "partal"),
        "several models": raised(df.explain.diagnose, {"a": rent}),
        "constant": raised(df.assign(one=1).explain.corr_r, "one", "area"),
        "grids differ": raised(pdprof.compare, {"a": short, "b": long}),
        "r2 without gaps": without_gaps,
        "warned": any(issubclass(warning.category, pdprof.PdprofWarning) for warning in caught),
    }


def reopened(name, ds):
    """What the program does with a result of `saved` that it reads from a file."""
    results = {
        "plot": ds.explain.plot(),
        "frame": ds.explain.to_frame(),
        "compare": pdprof.compare({1: ds, 2: ds}, "run"),
    }
    if name not in ("joint", "interactions"):
        last = ds.explain[ds["variable"].values[-1]]
        results |= {
            "center": unnamed(ds.explain.center()),
            "last variable": last,
            "importance": ds.explain.importance(),
        }
    if name == "individual":
        results["cluster"] = ds.explain.cluster(2)
    return results


STEPS = [
    correlations, scores, gridded, saved, profiles, models, joint_profiles, interactions_and_diagnosis, operations,
    dask_frames, figures, reports, mistakes,
]  # fmt: skip
