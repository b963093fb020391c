"""What `help` and `.explain` on its own tell a user."""

import doctest
import inspect
import re
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
import xarray as xr

import pdprof
from pdprof._docstrings import PARAMETERS, REFERENCES
from tests.plain import ROOT

OBJECTS = [pd.DataFrame(), pd.Series(), xr.Dataset(), xr.DataArray()]
FUNCTIONS = {name: getattr(pdprof, name) for name in pdprof.__all__ if name.islower()}
CLASSES = {name: getattr(pdprof, name) for name in pdprof.__all__ if not name.islower()}


def methods_of(owner):
    return {name: getattr(owner.explain, name) for name in dir(owner.explain) if not name.startswith("_")}


METHODS = {f"{type(owner).__name__}.{name}": call for owner in OBJECTS for name, call in methods_of(owner).items()}
CALLS = FUNCTIONS | METHODS
OTHER_METHODS = {
    "Dataset[]": xr.Dataset().explain.__getitem__,
    "Report.save": pdprof.Report("", pd.DataFrame()).save,
    "Wrapped.predict": pdprof.wrap(len).predict,
}


def sections(documented):
    """The text under each heading of a docstring, and its opening under "Summary"."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(documented), flags=re.M)
    return {"Summary": summary} | dict(zip(rest[::2], rest[1::2], strict=True))


def descriptions(section):
    """Each entry's description, by its name. Entries without a type or a description are left out."""
    entries = re.findall(r"^(\w[\w, ]*) : .+\n((?:(?:    .*)?\n)*)", section, flags=re.M)
    return {name: text.strip() for names, text in entries for name in names.split(", ") if text.strip()}


@pytest.mark.parametrize("name", CALLS | OTHER_METHODS)
def test_each_parameter_is_described_in_order_and_no_other(name):
    call = (CALLS | OTHER_METHODS)[name]
    described = descriptions(sections(call).get("Parameters", ""))
    assert list(described) == list(inspect.signature(call).parameters)
    assert [parameter for parameter, text in described.items() if len(text.split()) < 3] == []


@pytest.mark.parametrize("name", CALLS)
def test_a_default_that_the_help_states_is_the_real_one(name):
    parameters = inspect.signature(CALLS[name]).parameters
    stated = re.findall(r"^(\w+) : .*, default (.+)$", sections(CALLS[name]).get("Parameters", ""), flags=re.M)
    assert dict(stated) == {key: repr(parameters[key].default).replace("'", '"') for key, _ in stated}


@pytest.mark.parametrize("name", CALLS | CLASSES)
def test_the_help_has_its_sections_and_points_to_calls_that_exist(name):
    documented = (CALLS | CLASSES)[name]
    text = sections(documented)
    assert text["Summary"].partition("\n")[0].endswith(".")
    assert {"See Also", "Examples"} <= set(text)
    if name in CALLS:
        assert "Returns" in text
        assert "plot" in name or "Notes" in text
    related = re.findall(r"^(?:pdprof\.)?([\w.]+)", text["See Also"], flags=re.M)
    assert related
    assert set(related) <= set(pdprof.__all__)
    assert not re.search(r"^\s*\{\w+\}$", documented.__doc__, flags=re.M)


@pytest.mark.parametrize("name", CALLS | CLASSES)
def test_an_example_imports_what_it_uses(name):
    """A doctest also sees the names of its module, which a user does not."""
    examples = doctest.DocTestParser().get_examples(sections((CALLS | CLASSES)[name])["Examples"])
    source = "".join(example.source for example in examples)
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"^import .*", source, flags=re.M))))
    assert {"pdprof", *re.findall(r"\b(np|pd|xr|plt|warnings)\.", source)} <= imported


def test_every_shared_text_is_used():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "pdprof").rglob("*.py"))
    assert set(PARAMETERS | REFERENCES) <= set(re.findall(r"^ +\{(\w+)\}$", source, flags=re.M))


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"compare", "folds", "wrap"}))
def test_each_function_is_a_method_with_the_same_help_less_its_first_parameter(name):
    function, method = FUNCTIONS[name], METHODS.get(f"Dataset.{name}") or METHODS[f"DataFrame.{name}"]
    _, *parameters = inspect.signature(function).parameters.values()
    assert list(inspect.signature(method).parameters.values()) == parameters
    assert sections(method) | {"Parameters": ""} == sections(function) | {"Parameters": ""}


@pytest.mark.slow
def test_the_package_works_without_docstrings():
    script = "import pandas as pd, pdprof; y = pd.Series([1, 2]); print(y.explain.r2(y), pdprof.r2.__doc__, y.explain)"
    done = subprocess.run([sys.executable, "-OO", "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.startswith("1.0 None pdprof"), done.stderr


def listed(owner):
    """The parameters that `.explain` shows for each call that it lists; "[]" stands for selecting."""
    calls = re.findall(r"^  (?:\.(\w+)\(|\[)([\w, ]*)", repr(owner.explain), flags=re.M)
    return {name or "[]": re.findall(r"\w+", parameters) for name, parameters in calls}


@pytest.mark.parametrize("owner", OBJECTS, ids=lambda owner: type(owner).__name__)
def test_explain_lists_each_call_on_data_with_its_first_parameters(owner):
    methods = methods_of(owner)
    on_results = {"plot", "plot_effects", "center", "transform", "importance", "cluster", "to_frame"}
    assert set(listed(owner)) == set(methods) - on_results
    for name, shown in listed(owner).items():
        assert list(inspect.signature(methods[name]).parameters)[: len(shown)] == shown


def model(d):
    return d.x * d.z


ON_CURVES = {"plot", "to_frame", "[]", "importance", "center", "transform"}


@pytest.mark.parametrize(
    ("call", "options", "expected"),
    [
        ("profile", {}, ON_CURVES),
        ("profile", {"kind": "ice"}, ON_CURVES | {"cluster"}),
        ("regions", {"var": "x"}, ON_CURVES),
        ("contributions", {"rows": 2}, {"plot", "to_frame", "[]", "importance"}),
        ("joint_profile", {"var": ["x", "z"]}, {"plot", "to_frame"}),
        ("interactions", {}, {"plot", "to_frame"}),
        ("calibration", {"target": "count"}, {"plot", "to_frame"}),
    ],
)
def test_explain_lists_what_works_on_a_result(frame, call, options, expected):
    ds = FUNCTIONS[call](frame, model, features=["x", "z"], **options)
    assert f"result of {call}()" in repr(ds.explain)
    assert set(listed(ds)) == expected
    arguments = {"[]": ["x"], "transform": [lambda values: 2 * values], "cluster": [2]}
    for name in expected - {"plot"}:
        assert getattr(ds.explain, name.replace("[]", "__getitem__"))(*arguments.get(name, [])) is not None


def test_explain_offers_the_figure_of_a_table_of_results(frame):
    rows = frame[["x", "z", "count"]].assign(y=model(frame) + 3 * (frame.x > 1) + frame.w)
    scored = {name: FUNCTIONS[name](rows, model, "y") for name in ("score", "validate", "weak_spots")}
    results = [
        *scored.values(),
        scored["validate"].estimate,
        rows.explain.r2({"a": "x", "b": "z"}, "y"),
        rows.explain.permutation_importance(model, "y"),
        rows.explain.effects(model, "count"),
        rows.explain.diagnose(model, "x"),
        rows.explain.profile(model).explain.importance(),
    ]
    for result in results:
        assert set(listed(result)) == {"plot"}
        assert result.explain.plot().axes
    assert "profile" in listed(rows.assign(r2=1, importance=2, estimate=3))


def test_a_profile_without_its_attributes_is_still_a_result(frame):
    assert set(listed(frame.explain.profile(model, "x").drop_attrs())) == ON_CURVES


def test_a_notebook_shows_the_same_words():
    accessor = pd.DataFrame().explain
    assert " ".join(ElementTree.fromstring(accessor._repr_html_()).itertext()).split() == repr(accessor).split()
