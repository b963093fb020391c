"""The README's example. Run in docs/, it makes the README's picture."""

try:
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler
except ImportError as error:
    raise SystemExit('This example needs scikit-learn: run `pip install ".[examples]"` in a clone.') from error

import pdprof

df = load_diabetes(as_frame=True, scaled=False).frame
df = df.rename(columns={"s1": "cholesterol", "s2": "ldl"})
model = make_pipeline(StandardScaler(), PolynomialFeatures(2), LinearRegression())
model.fit(df[["bmi", "bp", "cholesterol", "ldl", "s5"]], df["target"])

print("r =", df.explain.corr_r("cholesterol", "ldl"))  # 0.90: the two go together
print("R2 =", df.explain.r2(model, "target"))  # 0.52: the fit on these rows
curves = df.explain.profile(model, ["bmi", "cholesterol", "ldl"], kind="all", spacing="filled")
curves.explain.plot().savefig("quickstart.png", dpi=150)
