"""The rules of the package as a whole: its imports, and its public functions."""

import ast
import graphlib
import subprocess
import sys
from functools import cache

import pandas as pd
import pytest

import pdprof
from tests.plain import ROOT

#: Imports point down this list only, or stay within one entry.
LAYERS = [
    "__init__", "_accessors", "_overview", "_report", "_plot", "_explain", "_scores", "_result", "_run", "_partitions",
    "_engines", "_models", "_uncertainty", "_inputs", "_stats", "_limits", "_progress", "_docstrings", "_types",
    "_errors",
]  # fmt: skip
OPTIONAL = ["catboost", "dask", "distributed", "lightgbm", "numba", "sklearn", "statsmodels", "xgboost"]


def imported_names(path):
    """The dotted name of all that a file imports, inside functions and by `import_module` too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield from (argument.value for argument in node.args[:1] if isinstance(argument, ast.Constant))


@cache
def imports_by_module(folder):
    """For each module in the folder, by its dotted name, the names that it imports."""
    return {
        ".".join(path.relative_to(folder.parent).with_suffix("").parts): list(imported_names(path))
        for path in folder.rglob("*.py")
    }


def imports():
    """(layer, module, parts of the name imported) for the whole package."""
    for module, names in imports_by_module(ROOT / "pdprof").items():
        yield from ((module.split(".")[1], module, name.split(".")) for name in names)


def circle_in(folder):
    """Modules that import each other in a circle; empty if none do."""
    by_module = imports_by_module(folder)

    def source_of(name):
        parent = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        return next((module for module in candidates if module in by_module), None)

    graph = {module: {source_of(name) for name in names} - {None} for module, names in by_module.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_imports_point_down():
    inner = [(layer, name, parts[1]) for layer, name, parts in imports() if parts[0] == "pdprof"]
    assert len(inner) > 100
    assert [entry for entry in inner if LAYERS.index(entry[2]) < LAYERS.index(entry[0])] == []


def test_no_modules_import_each_other_in_a_circle():
    assert circle_in(ROOT / "pdprof") == []


def test_a_circle_through_a_function_and_a_subpackage_is_found(tmp_path):
    package = tmp_path / "package"
    (package / "inner").mkdir(parents=True)
    (package / "first.py").write_text("from package import second")
    (package / "second.py").write_text("def late():\n    from package.inner import value")
    (package / "inner" / "__init__.py").write_text("import package.first\nvalue = 1")
    assert set(circle_in(package)) == {"package.first", "package.second", "package.inner.__init__"}


def test_tests_share_helpers_only_through_modules_that_are_neither_tests_nor_benchmarks():
    by_module = imports_by_module(ROOT / "tests")
    inner = [(module, name) for module, names in by_module.items() for name in names if name.startswith("tests.")]
    assert len(inner) > 50
    assert [(module, name) for module, name in inner if ".test_" in name] == []
    outside_benchmarks = [(module, name) for module, name in inner if not module.startswith("tests.benchmarks")]
    assert [(module, name) for module, name in outside_benchmarks if name.startswith("tests.benchmarks")] == []


def test_estimators_know_only_arrays():
    used = {parts[0] for layer, _, parts in imports() if layer == "_stats"}
    assert used - sys.stdlib_module_names == {"numpy", "scipy", "pdprof"}


def run(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_nothing_heavy():
    loaded = run("import sys, pdprof; print(*sys.modules)").split()
    assert set(loaded) & {*OPTIONAL, "jinja2", "matplotlib", "seaborn"} == set()


@pytest.mark.slow
def test_without_numba_trees_fall_back_and_name_the_extra():
    shown = run(
        "import sys; sys.modules['numba'] = None\n"
        "import pandas as pd, pdprof; from sklearn.tree import DecisionTreeRegressor\n"
        "df = pd.DataFrame({'x': [1, 2]}); model = DecisionTreeRegressor().fit(df, [5, 7])\n"
        "ds = df.explain.profile(model, 'x'); print(ds.yhat.values, ds.attrs['engine'], ds.attrs['engine_reason'])"
    )
    assert shown.startswith("[[5. 7.]] predict numba is not installed")
    assert 'pip install ".[fast]"' in shown


def test_a_call_gives_each_warning_once_and_at_the_callers_line():
    df = pd.DataFrame({"a": [1.0, 2, 4, None], "b": [1.0, 3, 2, None], "p": [1.0, 2, 3, None]})
    for _ in range(2):
        with pytest.warns(pdprof.LeftOutWarning) as seen:
            df.explain.score(df[["p", "p"]].to_numpy(), ["a", "b"])
        assert [warning.filename for warning in seen] == [__file__]
