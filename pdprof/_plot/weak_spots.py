"""`plot`, under the name by which a frame's accessor imports it."""

from pdprof._plot import plot

__all__ = ["plot"]
