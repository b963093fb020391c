"""Which text is taken for levels, and which levels a grid keeps."""

import pandas as pd
import pytest

import pdprof
from pdprof._inputs.dtypes import looks_like_numbers


@pytest.mark.parametrize(
    "levels",
    [
        ["1. Yes", "2. No"],
        ["1. Yes"],
        ["1 Low", "2 Mid", "3 Top"],
        ["1) No", "2) Yes"],
        ["0 - No", "1 - Yes"],
        ["0=no", "1=yes"],
        ["1st", "4th", "5th", "6th"],
        ["18-24", "25-34", "35-44"],
        ["0", "1", "2", "3+"],
        ["1a", "1b", "2a", "2b"],
    ],
    ids=str,
)
def test_numbered_levels_are_no_numbers(levels):
    assert not looks_like_numbers(pd.Series(levels))


@pytest.mark.parametrize(
    "texts",
    [["1,5", "2,5"], ["12 %", "7 %"], ["3 kg", "4 kg"], ["$3", "($4)"], ["2024-01", "2024-02"], ["1", "2", "?"]],
    ids=str,
)
def test_typed_numbers_are_noticed(texts):
    assert looks_like_numbers(pd.Series(texts))


@pytest.mark.parametrize("argument", ["weights", "exposure"])
def test_the_heaviest_of_many_levels_is_the_reference(argument):
    frame = pd.DataFrame({"make": [*map("m{}".format, range(70))] * 2 + ["z"], "years": [1] * 140 + [9]})
    model = pdprof.wrap(lambda d: 5.0 * (d.make == "z"), features=["make"])
    with pytest.warns(pdprof.PdprofWarning, match="71 levels"):
        effects = pdprof.effects(frame, model, **{argument: "years"})
    assert effects.estimate.tolist() == [-5] * 49
