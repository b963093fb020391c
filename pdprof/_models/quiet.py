"""Keep a learner's warnings from being repeated for each refit, without touching those of other threads."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial

from pdprof._models.shared_setting import SharedSetting

_FILTERS = SharedSetting()
_IS_QUIET = ContextVar("is_quiet", default=False)


class _MatchesIfQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _IS_QUIET.get()


class _AnyWarningIfQuiet(Warning, metaclass=_MatchesIfQuiet):
    """As the category of a filter, it matches every warning of a quiet thread, and none of any other."""


def filters_restored() -> AbstractContextManager[None]:
    """Leave the filters as they were, though libraries that are run in threads change them for each other."""
    return _FILTERS.changed_by(partial(warnings.catch_warnings, action="ignore", category=_AnyWarningIfQuiet))


@contextmanager
def quiet() -> Iterator[None]:
    """No warning of this thread is shown or raised."""
    token = _IS_QUIET.set(True)
    try:
        with filters_restored():
            yield
    finally:
        _IS_QUIET.reset(token)
