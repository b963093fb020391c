"""Fit a model to scikit-learn's diabetes table, score it, and draw its profiles.

Total cholesterol (s1) and LDL cholesterol (s2) are strongly correlated, and the model lets them interact, so their
three profiles disagree.
"""

try:
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler
except ImportError as error:
    raise SystemExit('This example needs scikit-learn: run `pip install ".[examples]"` in a clone.') from error

import pdprof

df = load_diabetes(as_frame=True, scaled=False).frame
train, test = train_test_split(df, random_state=0)
model = make_pipeline(StandardScaler(), PolynomialFeatures(2), LinearRegression())
model.fit(train[["bmi", "bp", "s1", "s2", "s5"]], train["target"])

print("Correlations with s1:", df.explain.corr_r("s1").round(2).to_string(), sep="\n")
print("\nFit on the held-out rows:", test.explain.score(model, target="target").round(3).to_string(), sep="\n")

profiles = df.explain.profile(model, ["bmi", "s1", "s2"], kind="all", spacing="filled", support=True)
profiles.explain.plot().savefig("quickstart.png", dpi=150)
print("\nSaved the profiles to quickstart.png")
