import numpy as np
import pytest
import scipy

from tests.plain import close

# The variances of atanh(r) are those of docs/methods/curves.md.
METHODS = {
    "pearson": (scipy.stats.pearsonr, lambda n: 1 / (n - 3)),
    "spearman": (scipy.stats.spearmanr, lambda n: 1.06 / (n - 3)),
    "kendall": (scipy.stats.kendalltau, lambda n: 0.437 / (n - 4)),
}


@pytest.mark.parametrize(("n", "ci"), [(9, 0.8), (240, 0.95)])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_its_own_fisher_interval(frame, method, n, ci):
    df, (correlate, variance) = frame[:n], METHODS[method]
    margin = scipy.stats.norm.ppf((1 + ci) / 2) * np.sqrt(variance(n))
    want = np.tanh(np.arctanh(correlate(df.x, df.z).statistic) + np.array([-margin, margin]))
    close(df.explain.corr_test("x", "z", method=method, ci=ci)[["lower", "upper"]], want)
