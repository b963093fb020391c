import re
import threading
import time

import numpy as np
import pandas as pd
import pytest

from pdprof import _progress

FRAME = pd.DataFrame({"x": np.arange(4000.0), "z": 1.0})


@pytest.fixture
def hurried(monkeypatch):
    """Everything a hundred times sooner."""
    for name in ("_DELAY_SECONDS", "_TICK_SECONDS", "_LONG_SECONDS", "_BATCH_SECONDS"):
        monkeypatch.setattr(f"pdprof._progress.{name}", getattr(_progress, name) / 100)


def slow(d):
    time.sleep(len(d) * 2e-5)
    return d.x


def test_the_bar_moves_within_one_variable_and_names_tolerance(hurried, capsys):
    FRAME.explain.profile(slow, "x", grid=10)
    shown = capsys.readouterr().err
    assert len({share for share in map(int, re.findall(r"(\d+)%", shown)) if 0 < share < 100}) >= 3
    assert "tolerance=" in shown


def test_a_model_that_is_slow_for_each_call_gets_large_batches(hurried, monkeypatch):
    clock, sizes = iter(range(10**6)), []
    monkeypatch.setattr("pdprof._progress._TICK_SECONDS", 100)
    monkeypatch.setattr("pdprof._progress.time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    FRAME.explain.profile(lambda d: sizes.append(len(d)) or d.x, "x", grid=40)
    assert max(sizes) == 2**15
    assert len(sizes) < 15


def test_an_interrupt_leaves_nothing_behind(hurried):
    calls, before = [], set(threading.enumerate())

    def interrupted(d):
        calls.append(len(d))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return slow(d)

    with pytest.raises(KeyboardInterrupt):
        FRAME.explain.profile(interrupted, "x")
    assert len(calls) == 5
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(("call", "options"), [("r2", {"target": "x"}), ("score", {"target": "x"}), ("predict", {})])
@pytest.mark.parametrize("progress", [True, False])
def test_scores_and_predictions_show_a_bar_when_asked(call, options, progress, capsys):
    getattr(FRAME.assign(z=FRAME.x + 1).explain, call)(lambda d: d.z, **options, progress=progress)
    assert ("%" in capsys.readouterr().err) == progress
