"""How often a monitor raises a false alarm on a mean, a standardised rate, a ROC AUC or a balanced accuracy.

python -m benchmarks.monitored_metrics [--monitors 500]

Batches are audited with the true gap exactly at the bound, and each monitor draws its own batches from those audits.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.arrays import Categories
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.outcomes.tasks.regression import Regression
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.audit import RowCounts
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_store.monitors.comparisons import read_rates
from evenhand_store.monitors.e_process import EProcess

ALPHA = 0.05


class Case(NamedTuple):
    target: dict
    sizes: tuple[int, int]
    draw: Callable
    """Takes each row's group and a generator, and gives the labels, the predictions and the strata."""


def _errors(noise):
    """The first group's errors are 1.5 times the second's, whose mean is 1."""
    return lambda group, random: (
        np.zeros(len(group)),
        Predictions(noise(random, len(group)) * np.where(group == 0, 1.5, 1)),
        0 * group,
    )


def _strata(group, random):
    stratum = 1 * (random.random(len(group)) < np.where(group == 0, 0.2, 0.7))
    chosen = random.random(len(group)) < 0.2 + 0.5 * stratum + 0.1 * (group == 0)
    return 0 * group, Predictions(chosen.astype(np.int32)), stratum


def _ranking(group, random):
    labels = (random.random(len(group)) < 0.2).astype(np.int32)
    scores = random.normal(labels * np.sqrt(2) * special.ndtri(np.where(group == 0, 0.85, 0.75)))
    return labels, Predictions((scores > 1).astype(np.int32), scores), 0 * group


def _recalls(group, random):
    labels = (random.random(len(group)) < 0.2).astype(np.int32)
    is_right = random.random(len(group)) < np.where((group == 1) & (labels == 1), 0.6, 0.8)
    return labels, Predictions(np.where(is_right, labels, 1 - labels).astype(np.int32)), 0 * group


_MEAN = {"metric": "mean_absolute_error_gap", "max": 0.5}
AUDITED_CASES = {
    "exponential errors": Case(_MEAN, (200, 200), _errors(lambda random, size: random.exponential(1, size))),
    "log-normal errors": Case(_MEAN, (300, 15), _errors(lambda random, size: random.lognormal(-0.5, 1, size))),
    "strata": Case(
        {"metric": "demographic_parity_difference", "max": 0.1, "control_for": "stratum"}, (300, 300), _strata
    ),
    "ROC AUC": Case({"metric": "roc_auc_gap", "max": 0.1}, (400, 400), _ranking),
    "balanced accuracy": Case({"metric": "balanced_accuracy_gap", "max": 0.1}, (400, 400), _recalls),
}


def _batch(case, plan, random):
    group = np.repeat(np.int32([0, 1]), case.sizes)
    labels, predictions, strata = case.draw(group, random)
    task = Classification(labels=labels, has_labels=True, classes=("0", "1"), positive=1)
    task = Regression(labels=labels, has_labels=True) if plan.task == "regression" else task
    attributes = {"group": Categories(("a", "b"), group), "stratum": Categories(("x", "y"), strata.astype(np.int32))}
    result = measure(
        Audit(plan, Sample(len(group), attributes, task), predictions, RowCounts(read=len(group)), Notes())
    )
    return read_rates(result, result.targets)


def alarm_share(name, monitors, batches, random, *, audits, bound_scale=1.0):
    """Give the share of monitors that raise an alarm. A `bound_scale` below 1 makes the target truly missed."""
    case = AUDITED_CASES[name]
    spec = AuditSpec(
        task="regression" if case.target is _MEAN else "classification",
        dataset={"uri": "simulated", "label": "label", "score": "score"},
        group_attribute="group",
        fairness_target=case.target | {"max": case.target["max"] * bound_scale},
    )
    pool, alarms = [_batch(case, Plan.of(spec).without_options(), random) for _ in range(audits)], 0
    for _ in range(monitors):
        process = EProcess()
        for at in random.permutation(audits)[:batches]:
            process.add(pool[at].counts, list(pool[at].targets))
            if process.breached(list(pool[at].targets), ALPHA):
                alarms += 1
                break
    return alarms / monitors


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--monitors", type=int, default=500)
    monitors, random = parser.parse_args().monitors, np.random.default_rng(0)
    for name, case in AUDITED_CASES.items():
        share = alarm_share(name, monitors, 300, random, audits=5000)
        print(f"{name}, {case.sizes[0]} and {case.sizes[1]} rows: {share:.1%} alarm in 300 batches.", flush=True)


if __name__ == "__main__":
    main()
