"""How kernels are compiled. Importing this imports numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., object])


def compiled(*arguments: object, any_order: bool = False) -> Callable[[Kernel], Kernel]:
    """Compile on import, for these types alone. `any_order` lets sums be reordered.

    A kernel may allocate nothing: without numba's counting of references, it compiles much sooner.
    """
    options = {"fastmath": {"reassoc"} if any_order else False, "_nrt": False, "no_cfunc_wrapper": True}
    decorator = numba.njit([arguments], cache=True, nogil=True, error_model="numpy", **options)
    return cast(Callable[[Kernel], Kernel], decorator)


def given(dtype: str, dimensions: int = 1) -> object:
    """The type of an array that a kernel only reads."""
    return numba.types.Array(getattr(numba, dtype), dimensions, "C", readonly=True)


def filled(dtype: str, dimensions: int = 1) -> object:
    return numba.types.Array(getattr(numba, dtype), dimensions, "C")
