import numpy as np
import pytest
from sklearn.linear_model import Ridge

from evenhand_engine.models.head_regression import HeadRegression


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("rows", [10, 500])
def test_the_fit_is_scikit_learns_ridge_regression(has_bias, rows):
    random = np.random.default_rng(0)
    features, targets, weights = random.normal(2, 3, (rows, 20)), random.normal(size=(rows, 3)), random.random(rows)
    theirs = Ridge(0.1 * features.var(axis=0).sum(), fit_intercept=has_bias).fit(features, targets, weights)
    ours = HeadRegression(features, weights, has_bias=has_bias, ridge=0.1).fit(targets)
    np.testing.assert_allclose(ours.weights, theirs.coef_, atol=1e-9)
    np.testing.assert_allclose(ours.scores(features), theirs.predict(features), atol=1e-9)
