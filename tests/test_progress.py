import re
import sys
import threading
import time

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from pdprof import _progress
from tests.plain import ROOT

FRAME = pd.DataFrame({"x": np.arange(4000.0), "z": 1.0})


@pytest.fixture
def hurried(monkeypatch):
    """Everything a hundred times sooner."""
    for name in ("_DELAY_SECONDS", "_TICK_SECONDS", "_LONG_SECONDS", "_BATCH_SECONDS"):
        monkeypatch.setattr(f"pdprof._progress.{name}", getattr(_progress, name) / 100)


def slow(d):
    time.sleep(len(d) * 2e-5)
    return d.x


def test_the_bar_moves_within_one_variable_and_names_tolerance(hurried, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    FRAME.explain.profile(slow, "x", grid=10)
    shown = capsys.readouterr().err
    assert len({share for share in map(int, re.findall(r"(\d+)%", shown)) if 0 < share < 100}) >= 3
    assert "tolerance=" in shown


def test_a_log_gets_a_line_each_time_that_the_call_has_run_ten_times_as_long(capsys, monkeypatch):
    now = [1.0]
    monkeypatch.setattr("pdprof._progress.time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))
    log = _progress._Log(since=1.0)
    for second in range(1, 1000):
        now[0] = 1.0 + second
        for text in ("", f"\rWork: {second} s  ", "\r      ", "\r"):
            log.write(text)
    assert capsys.readouterr().err == "Work: 2 s\nWork: 20 s\nWork: 200 s\n"


def test_a_log_gets_one_last_line_for_bars_of_one_title(capsys, monkeypatch):
    monkeypatch.setattr("pdprof._progress._DELAY_SECONDS", 1e6)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 40))).add_prefix("x")
    wide.explain.diagnose(lambda d: d.sum(axis=1) ** 2, progress=True)
    lines = capsys.readouterr().err.split("\n")[:-1]
    assert [line.partition("|")[0] for line in lines] == ["Profiles: 100%", "Individual curves: 100%"]
    assert all(line.isprintable() for line in lines)


def test_a_process_without_stderr_gets_no_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    FRAME.explain.profile(lambda d: d.x, "x", progress=True)
    assert not capsys.readouterr().out


@pytest.mark.slow
def test_a_notebook_sees_the_bar_move_and_saves_one_output_for_a_call():
    setup = """
import time, numpy as np, pandas as pd, pdprof
pdprof._progress._DELAY_SECONDS = pdprof._progress._TICK_SECONDS = 0.01
df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "z"])
model = lambda d: time.sleep(0.05) or d.x * d.z
"""
    sources = [setup, "_ = df.explain.diagnose(model)", "_ = df.explain.diagnose(model, progress=True)"]
    notebook, live = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources]), []

    class Watched(NotebookClient):
        def process_message(self, message, cell, index):
            if index == 1 and message["msg_type"] == "update_display_data":
                live.append(message["content"]["data"]["text/plain"])
            return super().process_message(message, cell, index)

    Watched(notebook, timeout=300, resources={"metadata": {"path": ROOT}}).execute()
    (wiped,), (kept,) = (cell.outputs for cell in notebook.cells[1:])
    assert wiped.data == {"text/plain": ""}
    assert "100%" in kept.data["text/plain"]
    assert len(set(live)) > 3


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
