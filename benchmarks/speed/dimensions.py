"""How a job's time and memory grow when one of its dimensions is ten times as large.

    python -m benchmarks.speed.dimensions [DIMENSION ...]

The jobs run in this process, so that no server's fixed cost hides their growth. Each draws its HTML report too.
"""

import sys
import time
import tracemalloc
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import evenhand
from benchmarks.speed.figures import Bounded
from evenhand_report.pages import to_html

MOST_GROWTH = 12


def _people(rows, groups=3):
    random = np.random.default_rng(0)
    score = random.random(rows)
    return pd.DataFrame(
        {"group": random.integers(groups, size=rows), "score": score, "label": random.random(rows) < score}
    )


def _audit(frame, target="impact_ratio>=0.8", **fields):
    return partial(evenhand.audit, frame, target=target, **{"group": "group"} | fields)


def _explained(model, columns):
    frame, random = _people(20_000, 2), np.random.default_rng(1)
    inputs = pd.DataFrame(random.normal(size=(len(frame), columns)), columns=[f"x{at}" for at in range(columns)])
    inputs["x0"] += 4 * frame.score + frame.group
    table = inputs.join(frame[["group", "label"]])
    return _audit(table, model=model.fit(inputs, frame.label), label="label", explain=True)


def _full_sets(groups):
    sets, group = np.indices((200, groups)).reshape(2, -1)
    random = np.random.default_rng(0)
    score = random.uniform(0.1, 0.9, 200)[sets] + random.normal(0, 0.01, len(sets))
    frame = pd.DataFrame({"set": sets, "group": group, "score": score})
    return _audit(frame, "counterfactual_gap<=0.01", score="score", pair_by="set")


def _sets_of_two(groups):
    frame = _people(100_000, groups).assign(set=np.arange(100_000) // 2)
    return _audit(frame, "counterfactual_gap<=0.1", score="score", pair_by="set")


def _labels(count):
    random = np.random.default_rng(0)
    scores, labels = [f"score{at}" for at in range(count)], [f"label{at}" for at in range(count)]
    values = random.random((20_000, count))
    frame = pd.DataFrame(values, columns=scores).join(
        pd.DataFrame(random.random(values.shape) < values, columns=labels)
    )
    frame = frame.copy().assign(group=random.integers(3, size=len(frame)))
    return _audit(frame, "equal_opportunity_difference<=0.05", task="multilabel", label=labels, score=scores)


def _groups(count):
    return _audit(_people(200_000, count), "equalized_odds_difference<=0.1", label="label", score="score")


def _strata(count):
    frame = _people(200_000).assign(stratum=np.arange(200_000) % count)
    return _audit(frame, {"metric": "impact_ratio", "min": 0.8, "control_for": ["stratum"]}, score="score")


def _targets(count):
    targets = [f"equalized_odds_difference<={bound}" for bound in np.linspace(0.005, 0.05, count)]
    return _audit(_people(20_000, 7), targets, label="label", score="score")


def _candidates(count):
    frame = _people(20_000)
    others = {f"other{at}": frame.score ** (1 + (at + 1) / 50) for at in range(count)}
    compare = [{"name": name, "score": name} for name in others]
    return _audit(frame.assign(**others), label="label", score="score", compare=compare)


# Each dimension has the function that prepares its job, and the smaller of its two sizes.
DIMENSIONS = {
    "columns of explained trees": (partial(_explained, lightgbm.LGBMClassifier(verbose=-1)), 30),
    "columns of an explained regression": (partial(_explained, LogisticRegression()), 30),
    "groups in full sets": (_full_sets, 100),
    "groups in sets of two": (_sets_of_two, 100),
    "labels": (_labels, 20),
    "groups": (_groups, 100),
    "strata": (_strata, 100),
    "targets": (_targets, 2),
    "candidates": (_candidates, 1),
}


def cost(job):
    """Give the least CPU seconds of three runs, and the most bytes that another run holds at once."""
    seconds = []
    for _ in range(3):
        started = time.process_time()
        to_html(job())
        seconds.append(time.process_time() - started)
    tracemalloc.start()
    to_html(job())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return np.array([min(seconds), peak])


def growth(names=DIMENSIONS):
    for name in names:
        prepare, size = DIMENSIONS[name]
        small, large = cost(prepare(size)), cost(prepare(10 * size))
        for what, factor in zip((f"{small[0]:.2f} s", f"{small[1] / 1e6:.0f} MB"), large / small, strict=True):
            yield Bounded(f"{size} to {10 * size:,} {name} ({what})", factor, MOST_GROWTH, "×")


if __name__ == "__main__":
    for row in growth(sys.argv[1:] or DIMENSIONS):
        print(row, flush=True)
