"""Over many draws of the data, a repair succeeds as often as its assurance says, and not far more often."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import evenhand

RUNS = 40


def applicants(count, random):
    second, merit = random.random(count) < 0.4, random.normal(size=count)
    label = merit - 0.7 * second + random.normal(size=count) * 0.7 > 0
    return pd.DataFrame(
        {"merit": merit, "district": 2 * second + random.normal(size=count), "group": second, "label": label}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "method", "training_rows"),
    [
        ("impact_ratio>=0.75", {"assurance": 0.9}, 6000),
        ("impact_ratio>=0.75", {"assurance": 0.6, "aim": "pass"}, 1000),
    ],
)
def test_a_repair_succeeds_as_often_as_it_claims(target, method, training_rows):
    successes = 0
    for seed in range(RUNS):
        random = np.random.default_rng(seed)
        train, test = applicants(training_rows, random), applicants(6000, random)
        model = LogisticRegression().fit(train[["merit", "district"]], train.label)
        result = evenhand.remediate(
            train,
            evaluation=test,
            model=model,
            label="label",
            group="group",
            target=target,
            method=method,
            seed=seed,
            max_accuracy_drop=0.1,
        )
        successes += result.after.verdict == "pass" if "aim" in method else result.target_met
    assert stats.binomtest(successes, RUNS, method["assurance"]).pvalue > 0.01
