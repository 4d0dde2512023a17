"""The shift that holds a model's selection rate is enough, and is nothing where the rate has not moved."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from evenhand_engine.repair.search.held_rate import HeldRate


@given(st.integers(0, 10_000), st.integers(2, 4), st.floats(-3, 3), st.booleans())
def test_the_rate_and_the_mean_score_stay_within_the_limit(seed, classes, bias, is_weighted):
    random = np.random.default_rng(seed)
    original, positive = 2 * random.normal(size=(3000, classes)), seed % classes
    weights = random.random(3000) if is_weighted else np.ones(3000)
    held = HeldRate(0.02, positive, original, weights, lambda logits: logits)
    changed = original + 0.3 * random.normal(size=original.shape) + bias * np.eye(classes)[positive]

    def overall(logits):
        values = logits.argmax(axis=1) == positive, special.softmax(logits, axis=1)[:, positive]
        return np.average(values, axis=1, weights=weights)

    assert np.abs(overall(changed + held.shift(changed)) - overall(original)).max() <= 0.02
    assert not held.shift(original).any()
