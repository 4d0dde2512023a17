"""Matching at an operating point: how often its intervals miss, and how long ten million trials take.

python -m benchmarks.matching coverage
python -m benchmarks.matching speed
"""

import itertools
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special

import evenhand
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.sample.operating_point import cut_at
from evenhand_schemas.specs.dataset import OperatingPoint
from tests.engine.audit.tables import Outcomes, measured, outcomes_of

RUNS = 400
# How far each group's scores lie above the first's, and how far a true match's lie above those.
SHIFTS, MATCH = np.array([0, 0.3]), 4.5


def trials(random, size, people, likeness):
    """Scores have a variance of 1. Each person and each pair has `likeness` of it. A tenth of trials match."""
    first, same = random.integers(people, size=size), random.random(size) < 0.1
    second = np.where(same, first, (first + 2 * random.integers(1, people // 2, size)) % people)
    own, group = random.normal(0, likeness**0.5, people), first % 2
    shared = np.where(same, -(2**0.5) * own[first], own[first] + own[second])
    pair = np.unique_inverse(np.minimum(first, second) * people + np.maximum(first, second))[1]
    shared += random.normal(0, likeness**0.5, pair.max() + 1)[pair]
    score = SHIFTS[group] + MATCH * same + shared + random.normal(0, (1 - 3 * likeness) ** 0.5, size)
    return pd.DataFrame({"person_a": first, "person_b": second, "group": group, "same": 1 * same, "score": score})


def miss_rates(size, people, likeness, rate, runs, *, plain=False):
    """Give the misses of three 95% intervals, and then of each 95% bound on the ratio of false-match rates.

    With `plain`, the threshold is taken as known and the trials as independent.
    """
    threshold = optimize.brentq(lambda cut: special.ndtr(SHIFTS - cut).mean() - rate, 0, 9)
    truths = {"false_positive_rate": special.ndtr(SHIFTS - threshold)}
    truths["false_negative_rate"] = special.ndtr(threshold - SHIFTS - MATCH)
    random, misses, ratio = np.random.default_rng(0), [], np.divide(*truths["false_positive_rate"])
    for _ in range(runs):
        rows = {name: column.to_numpy() for name, column in trials(random, size, people, likeness).items()}
        sample, scored = outcomes_of(rows["group"], rows["same"], rows["same"], scores=rows["score"])
        if not plain:
            sample = replace(sample, clusters=np.int32(rows["person_a"]), partners=np.int32(rows["person_b"]))
        predictions, point = cut_at(OperatingPoint(false_positive_rate=rate), sample, scored)
        groups = measured(Outcomes(sample, replace(predictions, near_threshold=None) if plain else predictions))
        missed = [not point.threshold_low <= threshold <= point.threshold_high]
        for name, truth in truths.items():
            low, high = groups.estimates(name).interval()
            missed.append(np.mean((truth < low) | (truth > high)))
        figure = GroupDisparity("ratio", {"rate": groups.estimates("false_positive_rate")}, groups.grouping)
        least, most = figure.bounds(0.05, 0.05)
        misses.append([*missed, least > ratio, most < ratio])
    return np.mean(misses, axis=0)


def coverage():
    print(" trials people likeness  rate | threshold, false matches, false non-matches | false pass, false fail")
    sizes = [(50_000, 1e-4), (20_000, 1e-2)]
    cases = [(size, *each, rate) for size, rate in sizes for each in itertools.product((60, 1000), (0, 0.15))]
    for case, plain in [*((case, False) for case in cases), (cases[-3], True)]:
        found = (f"{each:6.1%}" for each in miss_rates(*case, RUNS, plain=plain))
        print("{:7} {:6} {:8} {:6} |".format(*case), *found, "with plain intervals" * plain, flush=True)


def speed():
    table = trials(np.random.default_rng(0), 10_000_000, 10_000, 0.15)
    point = {"operating_point": {"false_positive_rate": 1e-4}}
    jobs = {"a plain audit": {"threshold": 3.9}, "an operating point": point}
    jobs["with both people"] = point | {"cluster": ["person_a", "person_b"]}
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(path := Path(folder, "trials.parquet"))
        gate = {"label": "same", "score": "score", "group": "group", "target": "ratio(false_positive_rate)>=0.5"}
        evenhand.audit(table[:1000], **gate)
        del table
        for name, fields in jobs.items():
            seconds = []
            for _ in range(2):
                start = time.process_time()
                evenhand.audit(path, **gate, **fields)
                seconds.append(time.process_time() - start)
            print(f"{name}: {min(seconds):.1f} s of CPU", flush=True)


if __name__ == "__main__":
    {"coverage": coverage, "speed": speed}[sys.argv[1]]()
