"""How often a target on any group metric passes or fails wrongly, when the truth lies exactly at its bound.

python -m benchmarks.target_coverage [--runs 2000]

At the bound, a pass and a failure are each allowed 5% of the time.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenhand_engine.data.arrays import Categories
from evenhand_engine.figures.kinds import compare_groups
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import find_groupings
from evenhand_engine.sample.sample import Sample
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.specs.audit import AuditSpec

REFERENCE = {"against": "reference"}


class Case(NamedTuple):
    target: dict
    sizes: tuple[int, ...]
    """The first group is the reference."""

    draw: Callable
    """Takes each row's group and a generator, and gives the labels, the scores and the clusters."""


def rates(*chances):
    """No row is positive, so these are the selection rates and the false positive rates."""
    return lambda group, random: (0 * group, 1.0 * (random.random(len(group)) < np.array(chances)[group]), None)


def risks(mean, *factors, cluster=0):
    """The true chances are skewed, and each group's scores are its factor times those."""

    def draw(group, random):
        chances, luck = random.beta(2, 2 / mean - 2, len(group)), random.random(len(group))
        clusters = np.arange(len(group), dtype=np.int32) // cluster if cluster else None
        luck = np.where(random.random(len(group)) < 0.7, luck[clusters], luck) if cluster else luck
        return 1 * (luck < chances), chances * np.array(factors)[group], clusters

    return draw


def normal(*means):
    return lambda group, random: (0 * group, random.normal(np.array(means)[group]), None)


def _in_deviations(means, sizes, variances):
    centre = np.average(means, weights=sizes)
    return float(np.ptp(means) / np.sqrt(np.average(variances + (np.array(means) - centre) ** 2, weights=sizes)))


_FALSE_MATCHES = {"metric": "ratio", "of": "false_positive_rate"}
_CALIBRATED = {"metric": "worst", "of": "observed_to_expected"}
_SELECTED = {"metric": "ratio", "of": "selection_rate"} | REFERENCE
_SMD = {"metric": "standardized_mean_difference"}
CASES = {
    "ratio to the reference, 3 groups at the bound": Case(
        _SELECTED | {"min": 0.8}, (2000, 500, 500, 500), rates(0.5, 0.4, 0.4, 0.4)
    ),
    "ratio to the reference, one at the bound": Case(_SELECTED | {"min": 0.8}, (2000, 500, 500), rates(0.5, 0.4, 0.6)),
    "ratio to the reference, at both bounds": Case(
        _SELECTED | {"min": 0.8, "max": 1.25}, (1000,) * 3, rates(0.4, 0.32, 0.5)
    ),
    "ratio to the reference, at one of two bounds": Case(
        _SELECTED | {"min": 0.8, "max": 1.25}, (3000,) * 3, rates(0.4, 0.4, 0.5)
    ),
    "gap to a reference of 40 rows": Case(_SELECTED | {"metric": "gap", "min": -0.1}, (40, 2000), rates(0.5, 0.4)),
    "ratio of rare rates, 3 and 6 events": Case(
        _FALSE_MATCHES | REFERENCE | {"max": 2}, (30_000, 30_000), rates(1e-4, 2e-4)
    ),
    "ratio of rare rates, 20 and 2 events": Case(
        _FALSE_MATCHES | REFERENCE | {"max": 2}, (100_000, 5000), rates(2e-4, 4e-4)
    ),
    "lowest over highest rare rate, 5 and 25 events": Case(
        _FALSE_MATCHES | {"min": 0.2}, (50_000, 50_000), rates(1e-4, 5e-4)
    ),
    "worst false positive rate": Case(
        {"metric": "worst", "of": "false_positive_rate", "max": 0.1}, (400,) * 3, rates(0.02, 0.1, 0.05)
    ),
    "observed to expected, about 100 positives": Case(_CALIBRATED | {"max": 1.25}, (4000, 1000), risks(0.1, 1, 0.8)),
    "observed to expected, about 5 positives": Case(_CALIBRATED | {"min": 0.8}, (20_000, 500), risks(0.01, 0.5, 1.25)),
    "observed to expected, clusters of 10": Case(
        _CALIBRATED | {"max": 1.25}, (4000, 1000), risks(0.1, 1, 0.8, cluster=10)
    ),
    "ratio of observed to expected": Case(
        _CALIBRATED | {"metric": "ratio", "min": 0.5}, (1000, 1000), risks(0.1, 1, 0.5)
    ),
    "worst calibration error": Case(
        {"metric": "worst", "of": "calibration_error", "max": 0.05}, (3000, 3000), risks(0.1, 1, 0.5)
    ),
    "gap in calibration error": Case(
        {"metric": "gap", "of": "calibration_error", "max": 0.05}, (1000, 3000), risks(0.1, 1, 0.5)
    ),
    "ratio of mean scores, 30 skewed rows": Case(
        {"metric": "ratio", "of": "mean_score", "min": 0.8}, (1000, 30), risks(0.2, 1, 0.8)
    ),
    "standardized difference of scores": Case(
        _SMD | {"max": _in_deviations([0, 0.3], (900, 100), 1)}, (900, 100), normal(0, 0.3)
    ),
    "a large standardized difference": Case(
        _SMD | {"max": _in_deviations([0, 2], (900, 100), 1)}, (900, 100), normal(0, 2)
    ),
    "standardized difference of rare decisions": Case(
        _SMD | REFERENCE | {"min": -_in_deviations([0.03, 0.01], (3000, 1000), np.array([0.0291, 0.0099]))},
        (3000, 1000),
        rates(0.03, 0.01),
    ),
}


def plan_of(target):
    dataset = {"uri": "simulated", "label": "label", "score": "score"}
    spec = AuditSpec(dataset=dataset, group_attribute="group", reference_group="0", fairness_target=target)
    return Plan.of(spec).without_options()


def draw_sample(case, random):
    group = np.repeat(np.arange(len(case.sizes), dtype=np.int32), case.sizes)
    labels, scores, clusters = case.draw(group, random)
    task = Classification(labels=labels.astype(np.int32), has_labels=True, classes=("0", "1"), positive=1)
    attributes = {"group": Categories(tuple(map(str, range(len(case.sizes)))), group)}
    return Sample(len(group), attributes, task, None, clusters), Predictions((scores >= 0.5).astype(np.int32), scores)


def verdict_shares(case, runs, random):
    plan, verdicts = plan_of(case.target), Counter()
    (gate,) = Gate.all_of(plan)
    for _ in range(runs):
        sample, predictions = draw_sample(case, random)
        measured = MeasuredGroups(find_groupings(plan, sample)[0], sample, predictions)
        verdicts[gate.judge(compare_groups(gate.target, measured), ["group"]).verdict] += 1
    return verdicts["pass"] / runs, verdicts["fail"] / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    for name, case in CASES.items():
        passed, failed = verdict_shares(case, runs, np.random.default_rng(0))
        print(f"| {name} | {passed:.1%} | {failed:.1%} |", flush=True)


if __name__ == "__main__":
    main()
