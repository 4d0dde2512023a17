"""How often an audit that may stop early errs, on simulated models whose true rates are known.

python -m benchmarks.early_stopping [AUDITS]
"""

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec

# The rows of each race in FairFace's training set.
FAIRFACE = (12_233, 12_287, 12_319, 13_367, 9_216, 10_795, 16_527)


@dataclass(frozen=True)
class Scenario:
    accuracies: tuple[float, ...]
    sizes: tuple[int, ...]
    bound: float
    cluster_size: int = 1
    """All rows of a cluster are right, or all are wrong."""

    weighted: bool = False


SCENARIOS = {
    "gap just over 0.03, FairFace's groups": Scenario((0.8, 0.7699, *[0.785] * 5), FAIRFACE, 0.03),
    "gap just under 0.03, FairFace's groups": Scenario((0.8, 0.8, 0.8, *[0.7701] * 4), FAIRFACE, 0.03),
    "gap 0.13 against 0.03, FairFace's groups": Scenario((0.69, 0.78, 0.79, 0.8, 0.82, 0.78, 0.8), FAIRFACE, 0.03),
    "no gap against 0.1, 2 × 10,000": Scenario((0.8, 0.8), (10_000,) * 2, 0.1),
    "gap just over 0.05, 2 × 2,000": Scenario((0.8, 0.7499), (2_000,) * 2, 0.05),
    "gap just under 0.05, 2 × 2,000": Scenario((0.8, 0.7501), (2_000,) * 2, 0.05),
    "gap just over 0.1, clusters of 10": Scenario((0.8, 0.6999), (8_000,) * 2, 0.1, cluster_size=10),
    "gap just under 0.1, clusters of 10": Scenario((0.8, 0.7001), (8_000,) * 2, 0.1, cluster_size=10),
    "gap just over 0.1, with weights": Scenario((0.8, 0.6999), (4_000,) * 2, 0.1, weighted=True),
    "gap just under 0.1, with weights": Scenario((0.8, 0.7001), (4_000,) * 2, 0.1, weighted=True),
}


def simulate(scenario: Scenario, audits: int) -> dict[str, float]:
    """The share of audits with each verdict, the share that stopped early, and the median share of rows used."""
    random, counts, used = np.random.default_rng(0), Counter[str](), []
    # The table is sorted by group, which an audit of its first rows would get wrong.
    groups = np.repeat(np.arange(len(scenario.sizes)), scenario.sizes)
    clusters = np.arange(len(groups)) // scenario.cluster_size
    with tempfile.TemporaryDirectory() as folder:
        dataset = {"uri": f"{folder}/table.parquet", "label": "label", "prediction": "prediction"}
        dataset |= {"cluster": "cluster"} if scenario.cluster_size > 1 else {}
        dataset |= {"weight": "weight"} if scenario.weighted else {}
        target = {"metric": "accuracy_gap", "max": scenario.bound}
        for seed in range(audits):
            labels = random.integers(2, size=len(groups))
            wrong = random.random(len(groups))[clusters] >= np.take(scenario.accuracies, groups)
            columns = {"group": groups, "label": labels, "prediction": labels ^ wrong, "cluster": clusters}
            pq.write_table(pa.table(columns | {"weight": random.lognormal(size=len(groups))}), dataset["uri"])
            spec = AuditSpec(
                dataset=dataset, group_attribute="group", fairness_target=target, stop_early=True, seed=seed
            )
            result = run_locally(spec, Path(folder))
            counts.update([result.verdict, *["stopped early"] * bool(result.rows.not_needed)])
            used.append(result.rows.predicted / len(groups))
    shares = {name: counts[name] / audits for name in ("pass", "inconclusive", "fail", "stopped early")}
    return shares | {"median rows used": float(np.median(used))}


def main() -> None:
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| model | pass | inconclusive | fail | stopped early | median rows used |\n|---|---|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in simulate(scenario, audits).values())} |", flush=True)


if __name__ == "__main__":
    main()
