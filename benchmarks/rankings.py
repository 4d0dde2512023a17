"""Rankings: how often their intervals miss, what a repair costs, and how long a million ranked rows take."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import evenhand
from evenhand_engine.data.arrays import Categories
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.places import Places
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.ranking import Ranking
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample

RUNS = 4000
INPUTS = ["skill", "experience", "school", "noise"]
METRICS = ("exposure", "selection_rate", "mean_place", "ndcg")


def applicants(seed, lists, lengths=(6, 15), bias=0.8):
    """Past ratings favour men, and the school gives the sex away."""
    random = np.random.default_rng(seed)
    job = np.repeat(np.arange(lists), random.integers(*lengths, lists))
    is_man, (skill, experience, school, noise, luck) = random.random(len(job)) < 0.55, random.normal(size=(5, len(job)))
    merit = skill + 0.6 * experience + bias * (is_man - 0.5)
    columns = {"skill": skill, "experience": experience, "school": school + 3 * is_man, "noise": noise}
    relevance = np.digitize(merit + 0.7 * luck, [0, 1, 2])
    return pd.DataFrame(columns).assign(job=job, sex=np.where(is_man, "man", "woman"), merit=merit, relevance=relevance)


def measured(random, lists, length, share, swing):
    """The second group has this `share` of the rows. Its handicap varies from list to list by `swing`."""
    query = np.repeat(np.arange(lists, dtype=np.int32), length)
    group, merit = np.int32(random.random(len(query)) < share), random.normal(size=len(query))
    scores = merit + random.normal(size=len(query)) - group * random.normal(0.4, swing, lists)[query]
    labels = 1.0 * np.digitize(merit, [0, 1, 2])
    ideal = Places.by_score(query, labels).exposure
    gains = labels / np.maximum(np.bincount(query, labels * ideal), 1e-9)[query]
    sizes = np.full(len(query), length)
    task = Ranking(
        labels=labels, has_labels=True, lists=query, list_sizes=sizes, gains=gains, ideal_exposure=ideal, top=1
    )
    sample = Sample(len(query), {"group": Categories(("a", "b"), group)}, task, None, query)
    return MeasuredGroups(group_by(sample, ["group"]), sample, task.decide(Predictions(scores)))


def miss_rates(lists, length, share, swing, runs):
    """Give, for each metric, how often the second group's 95% interval misses, and each 95% bound on the ratio."""
    random, misses = np.random.default_rng(0), []
    # An error in the truth moves every run the same way, so it rests on about as many rows as all the runs do.
    rows = min(2_000 * runs, 1_000_000)
    parts = (measured(random, rows // length, length, share, swing) for _ in range(1 + runs * lists * length // rows))
    values = np.mean([[part.estimates(name).value for name in METRICS] for part in parts], axis=0)
    truths = dict(zip(METRICS, values, strict=True))
    while len(misses) < runs * len(METRICS):
        groups = measured(random, lists, length, share, swing)
        for name, truth in truths.items() if groups.grouping.count == 2 else ():
            low, high = (found := groups.estimates(name)).interval()
            least, most = GroupDisparity("ratio", {name: found}, groups.grouping).bounds(0.05, 0.05)
            ratio = truth.min() / truth.max()
            misses.append([low[1] > truth[1] or high[1] < truth[1], least > ratio, most < ratio])
    return dict(zip(METRICS, np.reshape(misses, (runs, len(METRICS), 3)).mean(axis=0), strict=True))


def coverage():
    print("lists length share swing | interval, false pass and false fail of", ", ".join(METRICS))
    for case in itertools.product((4, 15, 200), (2, 30), (0.1, 0.5), (0, 1.5)):
        found = (" ".join(f"{each:5.1%}" for each in rates) for rates in miss_rates(*case, RUNS).values())
        print("{:5} {:6} {:5} {:5} |".format(*case), " | ".join(found), flush=True)


def repair():
    import lightgbm

    for seed, (target, top) in itertools.product(range(5), (("ratio(exposure)>=0.95", None), ("impact_ratio>=0.8", 3))):
        training, evaluation, fresh = (applicants(3 * seed + at, size) for at, size in enumerate((2000, 2000, 20_000)))
        ranker = lightgbm.LGBMRanker(verbose=-1, n_jobs=1)
        ranker.fit(training[INPUTS], training.relevance, group=training.groupby("job").size())
        gate = {"task": "ranking", "list": "job", "label": "relevance", "group": "sex", "select_top": top}
        found = evenhand.remediate(training, evaluation=evaluation, model=ranker, target=target, **gate)
        before, after = (evenhand.audit(fresh, model=each, target=target, **gate) for each in (ranker, found.repaired))
        loss = 1 - after.overall.metrics["ndcg"].value / before.overall.metrics["ndcg"].value
        values = f"{before.targets[0].value:.3f} to {after.targets[0].value:.3f}"
        verified = f"{found.after.verdict} at {found.after.targets[0].value:.3f}"
        print(f"{target}: {verified}. On fresh lists, {values}, for {loss:.2%} of NDCG.", flush=True)


def speed():
    table = applicants(0, 100_000).sample(frac=1, random_state=0)
    table = table.assign(hired=1 * (table.relevance > 1), place=table.groupby("job").merit.rank(ascending=False))
    ranking = {"task": "ranking", "list": "job", "select_top": 3}
    jobs = {
        "a plain audit of scores": {"score": "merit", "label": "hired", "threshold": 1},
        "ranks": ranking | {"rank": "place"},
        "scores": ranking | {"score": "merit"},
        "scores and labels": ranking | {"score": "merit", "label": "relevance"},
    }
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(path := Path(folder, "applicants.parquet"))
        seconds = {name: [] for name in jobs}
        for _, (name, fields) in itertools.product(range(3), jobs.items()):
            start = time.process_time()
            evenhand.audit(path, group="sex", target="impact_ratio>=0.4", **fields)
            seconds[name].append(time.process_time() - start)
    plain = min(seconds["a plain audit of scores"])
    for name, own in seconds.items():
        print(f"{name}: {min(own):.2f} s of CPU, {min(own) / plain:.1f} times the plain audit")


if __name__ == "__main__":
    {"coverage": coverage, "repair": repair, "speed": speed}[sys.argv[1]]()
