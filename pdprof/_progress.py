"""The progress bar, and the pace of predictions that keeps it moving."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from tqdm import tqdm

_DELAY_SECONDS = 1.5
_TICK_SECONDS = 0.25
_LONG_SECONDS = 60
_LOG_SPACING = 10  # a log gets its next line when the call has run so many times as long
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"

_FIRST_BATCH_ROWS = 256
_BATCH_SECONDS = 0.5

#: Reports a further share of the work, or so many further steps, as done.
Advance = Callable[[float], None]

if TYPE_CHECKING:
    _Tqdm = tqdm[NoReturn]
else:
    _Tqdm = tqdm


class _Bar(_Tqdm):
    monitor_interval = 0  # tqdm's own thread would outlive the call


@dataclass
class _Log:
    """Takes a call's bars for a file, where no line can be written over."""

    since: float
    _due: float = 0.0  # in seconds of the call
    _line: str = ""
    _finished: tuple[str, ...] = ()  # titles

    def write(self, text: str) -> None:
        elapsed, self._line = time.monotonic() - self.since, text.strip() or self._line
        title = self._line.partition(":")[0]
        if text == "\n" and title not in self._finished:  # tqdm ends a line only to leave its bar
            self._finished += (title,)
            print(self._line, file=sys.stderr, flush=True)
        elif text.strip() and elapsed >= max(self._due, _DELAY_SECONDS):
            self._due = _LOG_SPACING * elapsed
            print(self._line, file=sys.stderr, flush=True)


@dataclass
class _CellOutput:
    """Takes a call's bars for a notebook, which saves all that a stream is sent but only a display's last state."""

    encoding: str = "utf-8"
    _display: Any = None

    def write(self, text: str) -> None:
        if not text.startswith("\r"):  # with which tqdm begins to draw a bar, or to wipe it
            return
        content = {"text/plain": text.strip()}
        if self._display is None:
            self._display = import_module("IPython.display").display(content, raw=True, display_id=True)
        else:
            self._display.update(content, raw=True)


@lru_cache(maxsize=16)
def _shared_output(since: float, is_notebook: bool) -> _Log | _CellOutput:
    """The same for all bars of a call, which is known by when it began."""
    return _CellOutput() if is_notebook else _Log(since)


def _output(since: float) -> _Log | _CellOutput | None:
    """Where a call's bars go; None for a console, in which tqdm draws them itself."""
    # These editors' consoles write over a line, though they are not terminals.
    is_editor = "PYCHARM_HOSTED" in os.environ or "spyder_kernels" in sys.modules
    if is_editor or getattr(sys.stderr, "isatty", bool)():
        return None
    return _shared_output(since, is_notebook=type(sys.stderr).__module__.startswith("ipykernel"))


def ignore(done: float) -> None:
    pass


@contextmanager
def progress_bar(
    progress: bool | None, title: str, steps: float = 1.0, since: float | None = None, hint: str = ""
) -> Iterator[Advance]:
    """`since` is when the call began, by `time.monotonic`. The `hint` shows if the work will take over a minute."""
    if progress is False or sys.stderr is None:
        yield ignore
        return
    begun = time.monotonic()
    delay = 0.0 if progress else max(_DELAY_SECONDS - (begun - (since or begun)), min(_DELAY_SECONDS, _TICK_SECONDS))
    output = _output(since or begun)
    bar = _Bar(
        file=output,
        position=None if output is None else 0,  # a bar within another would send codes that move a cursor
        total=1.0,
        desc=title,
        delay=delay,
        leave=bool(progress),
        bar_format=_FORMAT,
        miniters=0,
        mininterval=2 * _TICK_SECONDS,
        smoothing=0,
    )
    lock, stop = threading.Lock(), threading.Event()

    def advance(done: float) -> None:
        with lock:
            elapsed, share = time.monotonic() - begun, min(done / steps, 1.0 - bar.n)
            is_long = elapsed > _LONG_SECONDS * (bar.n + share) > 0
            bar.set_postfix_str(hint if is_long else "", refresh=False)
            bar.update(share)

    def tick() -> None:
        """A model may take its time over a single batch."""
        while not stop.wait(_TICK_SECONDS):
            advance(0)

    ticker = threading.Thread(target=tick, daemon=True)
    with bar:
        ticker.start()
        try:
            yield advance
        finally:
            stop.set()
            ticker.join()


@dataclass
class Pace:
    """Batches start small and grow while they stay quick, so that a slow model's bar moves too."""

    advance: Advance
    batch_rows: int = _FIRST_BATCH_ROWS
    _seconds: float = 0.0  # that the last smaller batch took
    _per_prediction: float = 0.0
    _left: float = 0.0

    @contextmanager
    def step(self, share: float, predictions: int) -> Iterator[None]:
        """A part of the work, which is expected to predict so many rows."""
        self._per_prediction, self._left = share / max(predictions, 1), share
        token = _PACE.set(None if self.advance is ignore else self)
        try:
            yield
        finally:
            _PACE.reset(token)
        self.advance(self._left)

    def predicted(self, rows: int, seconds: float) -> None:
        share = min(rows * self._per_prediction, self._left)
        self._left -= share
        self.advance(share)
        if rows < self.batch_rows:
            return
        # A model that is slow for each call, and not for each row, is best given many rows at once.
        if 8 * seconds < _BATCH_SECONDS or seconds < 1.3 * self._seconds:
            self.batch_rows, self._seconds = 8 * rows, seconds
        elif seconds < _BATCH_SECONDS or not self._seconds:
            self.batch_rows, self._seconds = 2 * rows, seconds


_PACE: ContextVar[Pace | None] = ContextVar("pace", default=None)


def batches(length: int, most: int) -> Iterator[slice]:
    """Of rows to predict. Within a step of a `Pace`, each is timed and reported."""
    start, pace = 0, _PACE.get()
    while start < length:
        stop, begun = min(start + (min(most, pace.batch_rows) if pace else most), length), time.monotonic()
        yield slice(start, stop)
        if pace:
            pace.predicted(stop - start, time.monotonic() - begun)
        start = stop
