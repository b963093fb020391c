"""Any function of a frame is a model, so this needs no model library and none of pdprof's extras."""

import numpy as np
import pandas as pd

import pdprof


def rent(flats: pd.DataFrame) -> pd.Series:
    return 12 * flats["area"] + 40 * flats["rooms"]


rng = np.random.default_rng(0)
area = rng.uniform(25, 140, 500)
df = pd.DataFrame({"area": area, "rooms": (area / 25 + rng.normal(0, 0.5, 500)).round().clip(1)})
df["paid"] = rent(df) + rng.normal(0, 100, 500)

print(df.explain.score(rent, target="paid").round(3))
df.explain.report(rent, "report.html", target="paid")
print("Saved report.html")
