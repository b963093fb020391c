import numpy as np
import pytest
from sklearn import metrics

from pdprof._stats.losses import Brier, Deviance, Log, Pinball, Squared

RNG = np.random.default_rng(0)
POSITIVE, PREDICTED, WEIGHTS = RNG.gamma(2, size=(3, 200))


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 1.99, 2, 3])
def test_deviances_are_scikit_learns(power):
    observed = POSITIVE if power >= 2 else np.floor(POSITIVE)
    want = metrics.mean_tweedie_deviance(observed, PREDICTED, power=power)
    assert Deviance(power)(observed, PREDICTED).mean() == pytest.approx(want, rel=1e-11)


@pytest.mark.parametrize("loss", [Deviance(1), Deviance(1.5), Log(), Brier()])
def test_a_prediction_of_nothing_costs_nothing_where_nothing_happened(loss):
    assert loss(np.zeros(2), np.zeros(2)).tolist() == [0, 0]


@pytest.mark.parametrize("loss", [Squared(), Deviance(1), Deviance(1.5), Deviance(2), Log(), Pinball(0.8)])
def test_no_constant_beats_the_best(loss):
    observed = POSITIVE / 20
    tried = [WEIGHTS @ loss(observed, constant) for constant in [*observed, *np.linspace(0.01, 0.5, 500)]]
    assert WEIGHTS @ loss(observed, loss.best_constant(observed, WEIGHTS)) <= min(tried)


@pytest.mark.parametrize("loss", [Squared(), Deviance(1), Deviance(1.5), Deviance(2), Log()])
def test_regret_follows_from_the_mean(loss):
    observed = POSITIVE / 20
    want = loss(observed, 0.3).mean() - loss(observed, observed.mean()).mean()
    assert loss.regret(observed.mean(), 0.3) == pytest.approx(want)
