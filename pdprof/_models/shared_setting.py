"""A setting that a process has only one of, and that several threads need changed at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class SharedSetting:
    """The first thread to start changes it, and the last to finish puts it back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._users = 0
        self._restoring = ExitStack()

    @contextmanager
    def changed_by(self, change: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        with self.lock:
            if not self._users:
                self._restoring.enter_context(change())
            self._users += 1
        try:
            yield
        finally:
            with self.lock:
                self._users -= 1
                if not self._users:
                    self._restoring.close()
