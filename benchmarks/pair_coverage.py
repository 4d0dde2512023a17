"""How often the paired bounds miss, on simulated sets whose true flip rates and gaps are known.

python -m benchmarks.pair_coverage [AUDITS]
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Categories
from evenhand_engine.figures.counterfactual import CounterfactualGap, FlipRate
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample

Draw = Callable[[np.random.Generator, int], np.ndarray]
"""Gives sets × groups of scores, or of decisions as booleans."""


def _shifted(shifts: list[float], spread: float, noise: float, per_cluster: int = 1) -> Draw:
    """Each group's logit is moved by its shift, and by noise that the sets of a cluster share."""

    def draw(random: np.random.Generator, sets: int) -> np.ndarray:
        own = np.repeat(random.normal(shifts, noise, (sets // per_cluster, len(shifts))), per_cluster, axis=0)
        return special.expit(random.normal(0, spread, (sets, 1)) + own)

    return draw


def _decided(scores: Draw) -> Draw:
    return lambda random, sets: scores(random, sets) > 0.5


def _rare_jumps(random: np.random.Generator, sets: int) -> np.ndarray:
    base = random.uniform(0, 0.6, sets)
    return np.column_stack([base, base + 0.4 * (random.random(sets) < 0.02)])


# Name: how to draw, the sets, the sets in a cluster, and whether they are weighted.
SCENARIOS: dict[str, tuple[Draw, int, int, bool]] = {
    "scores, no bias, 70 sets": (_shifted([0, 0], 1, 0.1), 70, 1, False),
    "scores, 2 points, 15 sets": (_shifted([0, 0.1], 1, 0.1), 15, 1, False),
    "scores, 2 points, 70 sets": (_shifted([0, 0.1], 1, 0.1), 70, 1, False),
    "scores, 5 groups, 200 weighted sets": (_shifted([0, 0.1, 0.05, 0.05, 0], 1, 0.2), 200, 1, True),
    "scores, 20 clusters of 10 sets": (_shifted([0, 0.1], 1, 0.2, 10), 200, 10, False),
    "scores near 0 and 1, 70 sets": (_shifted([0, 1], 20, 0.5), 70, 1, False),
    "scores that jump in 2% of 70 sets": (_rare_jumps, 70, 1, False),
    "scores, 120 groups, 30 sets": (_shifted([0.6, -0.6] + [0] * 118, 1, 0.2), 30, 1, False),
    "decisions, no bias, 100 sets": (_decided(_shifted([0, 0], 1, 0.3)), 100, 1, False),
    "decisions, rare flips, 50 sets": (_decided(_shifted([0, 0.05], 1, 0.02)), 50, 1, False),
    "decisions, 4 groups, 2,000 sets": (_decided(_shifted([0, 0.1, 0.05, 0.05], 1, 0.2)), 2000, 1, False),
    "decisions, 20 clusters of 10 sets": (_decided(_shifted([0, 0.3], 1, 0.4, 10)), 200, 10, False),
}


def _truth(draw: Draw, sets: int, audits: int, random: np.random.Generator) -> dict[str, float]:
    """An error in the truth moves every audit the same way, so it rests on as many sets as all the audits."""
    flips, means = [], []
    for _ in range(max(4, sets * audits // 50_000)):
        many = draw(random, 50_000)
        flips.append(((many > 0.5).any(axis=1) & ~(many > 0.5).all(axis=1)).mean())
        means.append(many.mean(axis=0))
    return {"flip_rate": np.mean(flips), "counterfactual_gap": np.ptp(np.mean(means, axis=0))}


def simulate(scenario: str, audits: int, seed: int = 0) -> dict[str, tuple[float, float]]:
    """For each metric, the share of audits whose 95% low bound is above the truth, and whose high bound is below."""
    (draw, sets, per_cluster, is_weighted), random = SCENARIOS[scenario], np.random.default_rng(seed)
    truth, groups = _truth(draw, sets, audits, random), draw(random, sets).shape[1]
    truth["counterfactual_gap"] *= "no bias" not in scenario
    of_row = np.repeat(np.arange(sets, dtype=np.int32), groups)
    column = Categories(tuple(map(str, range(groups))), np.tile(np.arange(groups, dtype=np.int32), sets))
    task = Classification(labels=np.zeros_like(of_row), has_labels=False, classes=("0", "1"), positive=1)
    misses = {name: np.zeros(2) for name in truth}
    for _ in range(audits):
        values, weights = draw(random, sets).ravel(), random.exponential(size=sets)[of_row] if is_weighted else None
        classes = (values > 0.5).astype(np.int32)
        predictions = Predictions(classes) if values.dtype == bool else Predictions(classes, values)
        dataset = Sample(len(values), {"group": column}, task, weights, of_row // per_cluster, sets=of_row)
        measured = MeasuredGroups(group_by(dataset, ["group"]), dataset, predictions)
        for name, kind in (("flip_rate", FlipRate), ("counterfactual_gap", CounterfactualGap)):
            disparity = kind.of(measured.sets, measured.grouping, dataset.task, predictions)
            low, high = disparity.bounds(0.05, 0.05)
            misses[name] += [low > truth[name], high < truth[name]]
    return {name: (counts[0] / audits, counts[1] / audits) for name, counts in misses.items()}


def audits_of(scenario: str, audits: int) -> int:
    """An audit of many groups takes far longer."""
    return audits // 20 if "120 groups" in scenario else audits


def main() -> None:
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    print("| sets | flip rate: false fail | false pass | gap: false fail | false pass |\n|---|---|---|---|---|")
    for scenario in SCENARIOS:
        shares = [f"{share:.1%}" for ends in simulate(scenario, audits_of(scenario, audits)).values() for share in ends]
        print(f"| {' | '.join([scenario, *shares])} |")


if __name__ == "__main__":
    main()
