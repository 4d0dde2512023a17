"""How often a monitor raises a false alarm on a metric that is no plain rate, or against a reference group.

python -m benchmarks.monitored_metrics [--monitors 500]

Batches are audited with the true gap exactly at the bound, and each monitor draws its own batches from those audits.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from benchmarks import target_coverage
from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.arrays import Categories
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.outcomes.tasks.regression import Regression
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.rows import RowCounts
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


def _from_audits(name, sizes):
    case = target_coverage.CASES[name]

    def draw(group, random):
        labels, scores, _ = case.draw(group, random)
        return labels.astype(np.int32), Predictions((scores >= 0.5).astype(np.int32), scores), 0 * group

    return Case(case.target, sizes or case.sizes, draw)


FURTHER_CASES = {
    name: _from_audits(name, sizes)
    for name, sizes in {
        "gap to a reference of 40 rows": None,
        "ratio of rare rates, 3 and 6 events": (5000, 5000),
        "observed to expected, about 100 positives": None,
        "observed to expected, about 5 positives": (500, 500),
        "worst calibration error": (300, 300),
        "gap in calibration error": (300, 300),
        "standardized difference of scores": None,
        "standardized difference of rare decisions": None,
    }.items()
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
    case = (AUDITED_CASES | FURTHER_CASES)[name]
    ((side, size),) = ((side, case.target[side]) for side in ("min", "max") if side in case.target)
    bound = {side: size / bound_scale if side == "min" and size > 0 else size * bound_scale}
    spec = AuditSpec(
        task="regression" if case.target is _MEAN else "classification",
        dataset={"uri": "simulated", "label": "label", "score": "score"},
        group_attribute="group",
        reference_group="a",
        fairness_target=case.target | bound,
    )
    # An early look skips the advice on rows, which would take most of the time.
    plan = replace(Plan.of(spec).without_options(), is_early=True)
    pool, alarms = [_batch(case, plan, random) for _ in range(audits)], 0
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
    parser.add_argument("--audits", type=int, default=5000)
    parser.add_argument("--further", action="store_true", help="references, calibration and standardized differences")
    options, random = parser.parse_args(), np.random.default_rng(0)
    for name, case in (FURTHER_CASES if options.further else AUDITED_CASES).items():
        share = alarm_share(name, options.monitors, 300, random, audits=options.audits)
        print(f"{name}, {case.sizes[0]} and {case.sizes[1]} rows: {share:.1%} alarm in 300 batches.", flush=True)


if __name__ == "__main__":
    main()
