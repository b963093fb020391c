"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_DELAY_SECONDS = 2.0
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


#: Reports a further share of the work, or so many further steps, as done.
Advance = Callable[[float], None]


def ignore(done: float) -> None:
    pass


@contextmanager
def progress_bar(progress: bool | None, title: str, steps: float = 1.0) -> Iterator[Advance]:
    if progress is False:
        yield ignore
        return
    delay = 0.0 if progress else _DELAY_SECONDS
    with tqdm(total=1.0, desc=title, delay=delay, leave=bool(progress), bar_format=_FORMAT) as bar:

        def advance(done: float) -> None:
            bar.update(min(done / steps, 1.0 - bar.n))

        yield advance
