"""How well a model fits a DataFrame, and what each variable does to its predictions.

Importing pdprof adds ``.explain`` to pandas' DataFrame and Series, and to xarray's Dataset and DataArray.
"""

from pdprof import _accessors  # noqa: F401
from pdprof._analysis.compare import compare
from pdprof._errors import PdprofWarning
from pdprof._profile import profile
from pdprof._scores.correlation import corr_r, corr_test
from pdprof._scores.fit import r2, score

__version__ = "0.1.0"
__all__ = ["PdprofWarning", "compare", "corr_r", "corr_test", "profile", "r2", "score"]
