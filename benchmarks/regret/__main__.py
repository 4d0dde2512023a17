"""Measure regret on ACSIncome: the accuracy that a repair gives up, beyond what an oracle must.

    python -m benchmarks.regret DATA_FOLDER [--seeds 10] [--methods samplation auto OxonFair]

DATA_FOLDER is laid out as for the tests. The rivals need `pip install oxonfair error-parity`.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.regret.census import Boosted, Census, Network
from benchmarks.regret.oracle import oracle_accuracy
from benchmarks.regret.ours import repair
from benchmarks.regret.rivals import BLIND, NEED_THE_GROUP
from benchmarks.regret.targets import TARGETS, Population
from tests.harness.processes import ROOT

RIVALS = BLIND | NEED_THE_GROUP
MODELS = {model.name: model for model in (Boosted, Network)}


def run(census, model, target, population, method, seed):
    """Give the accuracy on the population, whether the bound holds there, whether the repair passed, and the time."""
    if method in RIVALS:
        selected, seconds = RIVALS[method](census, model, target, seed)
        verified = True
    else:
        result, selected, seconds = repair(census, model, target, seed, method)
        verified = result.outcome == "pass"
    accuracy, holds = population.score(selected)
    return accuracy, holds, verified, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--models", nargs="+", default=[*MODELS], choices=MODELS)
    parser.add_argument("--targets", nargs="+", default=[*TARGETS], choices=TARGETS)
    parser.add_argument("--methods", nargs="+", default=["samplation", "auto", *RIVALS])
    options = parser.parse_args()
    census = Census(options.data, ROOT / ".tools/regret")
    for model in (MODELS[name](census) for name in options.models):
        for name in options.targets:
            target, population = TARGETS[name], Population(census, TARGETS[name])
            original = population.score(model.population_chances > 0.5)[0]
            print(f"{model.name}, {name}: original {original:.2f}", flush=True)
            for method in options.methods:
                # The rivals may move the overall selection rate as they like, so their oracle may too.
                oracle = oracle_accuracy(
                    census, model, target, population, 1 if method in RIVALS else target.most_change
                )
                runs = [run(census, model, target, population, method, seed) for seed in range(options.seeds)]
                accuracy, holds, met, seconds = np.transpose(runs)
                print(
                    f"  {method}{' (needs the group)' * (method in NEED_THE_GROUP)}:",
                    f"regret {oracle - accuracy.mean():.2f} from {oracle:.2f};",
                    f"holds on the population in {holds.sum():.0f} of {len(runs)};",
                    *[f"passes in {met.sum():.0f};"] * (method not in RIVALS),
                    f"{np.median(seconds):.1f} s",
                    flush=True,
                )


main()
