"""All of the sweep of estimators, of which the suite runs a part: python -m tests.benchmarks.estimators"""

import sys
import warnings
from collections import Counter

import sklearn

from tests.models import sweep

warnings.simplefilter("ignore", FutureWarning)  # of estimators that are on their way out
counts, names = Counter(), set()
for case in sweep.cases():
    try:
        outcomes = sweep.run(case)
    except Exception as error:
        outcomes = {"either": "FAILED"}
        print(case[:3], type(error).__name__, " ".join(str(error).split())[:300], flush=True)
    counts.update(outcomes.items())
    names.update([case.name] if outcomes else [])
print(f"scikit-learn {sklearn.__version__}: {len(names)} estimators")
for (scale, outcome), count in sorted(counts.items()):
    print(f"{scale:>9} {outcome:<8} {count:>5}")
sys.exit(counts["either", "FAILED"] > 0)
