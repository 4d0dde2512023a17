"""How often the gate errs, on simulated models whose true accuracies are known.

python -m benchmarks.verdicts [AUDITS]
"""

import sys
from collections import Counter

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.arrays import Categories
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.audit import AuditSpec

# Name: each group's true accuracy, rows a group, and the bound on the gap.
SCENARIOS = {
    "fair, 2 × 200": ([0.8] * 2, 200, 0.05),
    "fair, 7 × 200": ([0.8] * 7, 200, 0.05),
    "fair, 14 × 100": ([0.8] * 14, 100, 0.05),
    "fair, 7 × 5,000": ([0.8] * 7, 5000, 0.03),
    "gap 0.051, 2 × 200": ([0.8, 0.749], 200, 0.05),
    "gap 0.051, 2 × 5,000": ([0.8, 0.749], 5000, 0.05),
    "gap 0.051, 7 × 5,000": ([0.8, 0.749, *[0.775] * 5], 5000, 0.05),
    "gap 0.15, 7 × 1,000": ([0.8, 0.65, *[0.725] * 5], 1000, 0.05),
}


def simulate(scenario: str, audits: int, seed: int = 0) -> dict[str, float]:
    """The share of audits with each verdict, and the share that the bare gap would fail."""
    accuracies, size, bound = SCENARIOS[scenario]
    random = np.random.default_rng(seed)
    spec = AuditSpec.model_validate(
        {
            "dataset": {"uri": "simulated", "label": "label", "prediction": "prediction"},
            "group_attribute": "group",
            "fairness_target": {"metric": "accuracy_gap", "max": bound},
        }
    )
    codes = np.repeat(np.arange(len(accuracies), dtype=np.int32), size)
    groups = {"group": Categories(tuple(map(str, range(len(accuracies)))), codes)}
    counts: Counter[str] = Counter()
    for _ in range(audits):
        labels = random.integers(0, 2, len(codes), dtype=np.int32)
        predictions = np.where(random.random(len(codes)) < np.array(accuracies)[codes], labels, 1 - labels)
        dataset = Sample(
            len(codes), groups, Classification(labels=labels, has_labels=True, classes=("0", "1"), positive=1)
        )
        (target,) = measure(
            Audit(Plan.of(spec), dataset, Predictions(predictions), RowCounts(read=len(codes)), Notes())
        ).targets
        counts[target.verdict] += 1
        counts["bare gap fails"] += (target.value or 0) > bound
    return {name: counts[name] / audits for name in ("pass", "inconclusive", "fail", "bare gap fails")}


def main() -> None:
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("| model, groups × rows | bound | pass | inconclusive | fail | bare gap fails |\n|---|---|---|---|---|---|")
    for name, (_, _, bound) in SCENARIOS.items():
        shares = " | ".join(f"{share:.1%}" for share in simulate(name, audits).values())
        print(f"| {name} | {bound} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
