"""Programs written for a release, and files saved by it, keep working."""

from functools import cache

import pandas as pd
import pytest
import xarray as xr

import pdprof
from tests.release.record import HERE, program_of, read, run_file, run_step
from tests.release.snapshot import describe, differences
from tests.release.surface import signatures, unused, watching

pytestmark = [
    # Release 0.1.0 gave the same numbers without this warning.
    pytest.mark.filterwarnings("ignore:The band was only moved with its curve"),
    # The flats' "years" are made up, and the rents do not grow with them.
    pytest.mark.filterwarnings("ignore:pred.* adds up to the target as it is"),
]

RECORDS = {path.parent.name: read(path.parent.name) for path in sorted(HERE.glob("*/program.py"))}
STEPS = [(release, step.__name__) for release in RECORDS for step in program_of(release).STEPS]
FILES = [(release, name[:-3]) for release, record in RECORDS.items() for name in record if name.endswith(".nc")]


@cache
def outcome(release, part):
    """The results of a step or a file, and the calls and arguments that it used."""
    used = set()
    with watching(used):
        is_file = part.endswith(".nc")
        results = run_file(release, part[:-3]) if is_file else run_step(getattr(program_of(release), part))
    return results, used


def check(release, part):
    results, recorded = outcome(release, part)[0], RECORDS[release][part]
    assert set(results) == set(recorded)
    changes = list(differences(recorded, results))
    assert not changes, "\n".join(changes)


def all_used():
    parts = STEPS + [(release, f"{name}.nc") for release, name in FILES]
    return set().union(*(outcome(*part)[1] for part in parts))


@pytest.mark.parametrize(("release", "step"), STEPS)
def test_a_program_gives_what_it_gave(release, step):
    check(release, step)


@pytest.mark.parametrize(("release", "name"), FILES)
def test_a_saved_result_opens_whole_and_keeps_its_methods(release, name):
    check(release, f"{name}.nc")
    assert not list(differences(RECORDS[release]["saved"][name], outcome(release, f"{name}.nc")[0]["contents"]))


@pytest.mark.parametrize("release", RECORDS)
def test_parameters_keep_their_names_and_positions(release):
    today = signatures()
    for call, then in RECORDS[release]["signatures"].items():
        now = today[call]
        assert now["positional"][: len(then["positional"])] == then["positional"], call
        assert set(then["keyword"]) <= {*now["positional"], *now["keyword"]}, call


@pytest.mark.parametrize("release", RECORDS)
def test_the_programs_use_every_released_call_and_parameter(release):
    assert unused(RECORDS[release]["signatures"], all_used()) == []


def test_a_new_version_has_a_program_for_what_it_adds():
    is_recorded = any(record["release"]["version"] == pdprof.__version__ for record in RECORDS.values())
    assert is_recorded or unused(signatures(), all_used()) == [], "See tests/release/README.md."


def test_an_unused_call_parameter_or_position_is_noticed():
    used = set()
    with watching(used):
        pd.DataFrame({"a": [1, 2, 4], "b": [1, 3, 2]}).explain.corr_r("a", y="b", method="spearman")
    missing = set(unused(signatures(), used))
    assert {"corr_r", "corr_r(y by position)", "corr_r(weights=)", "Series.explain.corr_r"} <= missing
    assert not {"DataFrame.explain.corr_r", "corr_r(x by position)", "corr_r(method=)"} & missing


def test_additions_pass_and_changes_do_not():
    ds = xr.Dataset({"yhat": ("grid", [1.0, 2.0])}, {"grid": [3, 4]}, {"scale": "link"})
    table = pd.DataFrame({"a": [1.0], "b": [2]})

    def differs(then, now):
        return any(differences(describe(then), describe(now)))

    assert not differs(ds, ds.assign(se=ds.yhat).assign_coords(kind="partial").assign_attrs(seed=0))
    assert not differs(table, table.assign(c=1)[["a", "c", "b"]])
    for changed in (ds * 1.000001, ds.rename(grid="x"), ds.drop_attrs(), ds.where(ds.grid > 3), ds.expand_dims("m")):
        assert differs(ds, changed)
    for changed in (table[["b", "a"]], table[["a"]], table.astype(float), table.set_axis([1])):
        assert differs(table, changed)
