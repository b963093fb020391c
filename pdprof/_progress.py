"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_DELAY_SECONDS = 2.0
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(progress: bool | None, title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that reports a further share of the work as done."""
    if progress is False:
        yield lambda share: None
        return
    delay = 0.0 if progress else _DELAY_SECONDS
    with tqdm(total=1.0, desc=title, delay=delay, leave=bool(progress), bar_format=_FORMAT) as bar:

        def advance(share: float) -> None:
            bar.update(min(share, 1.0 - bar.n))

        yield advance
