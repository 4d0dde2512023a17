"""Count how often a repair's pass is untrue of the population.

    python -m benchmarks.certified_repairs [RUNS] [METHOD ...]

The inputs are normal and the model is linear, so each group's true selection rate is known exactly. The runs take turns
among five designs: training rows that guide the search, too few for that, training rows from another population, and
the first two again with a bound that the evaluation rows can barely confirm.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LogisticRegression

import evenhand

INPUTS = ["merit", "district"]
# The training rows, how far their second group's district is from that of the evaluation rows, and the bound.
DESIGNS = [(3000, 0, 0.75), (800, 0, 0.75), (3000, 0.15, 0.75), (3000, 0, 0.91), (800, 0, 0.89)]


def applicants(count, random, drift=0):
    second, merit = random.random(count) < 0.4, random.normal(size=count)
    label = merit - 0.7 * second + random.normal(size=count) * 0.7 > 0
    district = (2 + drift) * second + random.normal(size=count)
    return pd.DataFrame({"merit": merit, "district": district, "group": second, "label": label})


def true_ratio(model):
    (weights,), (bias,) = model.coef_, model.intercept_
    rates = special.ndtr((bias + np.array([0, 2 * weights[1]])) / np.linalg.norm(weights))
    return rates.min() / rates.max()


def simulate(runs, method, designs=DESIGNS, **options):
    """Count the passes, the wrong passes, and the fresh audits that a repaired model passes too."""
    counts, options = Counter(), {"max_accuracy_drop": 0.1} | options
    for seed in range(runs):
        random, (rows, drift, bound) = np.random.default_rng(seed), designs[seed % len(designs)]
        train, test, fresh = applicants(rows, random, drift), applicants(3000, random), applicants(3000, random)
        gate = {"label": "label", "group": "group", "target": f"impact_ratio>={bound}"}
        model = LogisticRegression().fit(train[INPUTS], train.label)
        repair = evenhand.remediate(train, evaluation=test, model=model, method=method, seed=seed, **gate, **options)
        if repair.after.verdict == "pass":
            counts["passes"] += 1
            counts["wrong"] += int(true_ratio(repair.repaired) < bound)
            answers = fresh.assign(answer=repair.repaired.predict(fresh[INPUTS]))
            counts["passes again"] += evenhand.audit(answers, prediction="answer", **gate).verdict == "pass"
    return counts


if __name__ == "__main__":
    runs, *methods = sys.argv[1:] or ["1000"]
    for name in methods or ("samplation", "auto"):
        print(f"{name}, {runs} runs: {dict(simulate(int(runs), name))}", flush=True)
