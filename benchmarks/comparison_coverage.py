"""How often the paired intervals of `compare` miss, at each model's own threshold and at a matched one.

python -m benchmarks.comparison_coverage [runs]
"""

import sys

import numpy as np
import pandas as pd
from scipy import special
from sklearn.metrics import roc_auc_score

import evenhand

GATE = {"label": "y", "group": "group", "target": "demographic_parity_difference<=0.1"}


def people(rows, seed, groups=2):
    """`biased` adds a gap to the true score, `noisy` adds noise to it, and `twin` is an equal copy of `noisy`."""
    random = np.random.default_rng(seed)
    group, score = random.integers(groups, size=rows), random.normal(size=rows)
    scores = {"true": score, "biased": score + (group == 0)}
    scores |= {name: score + 0.3 * (group == 0) + random.normal(0, 0.3, rows) for name in ("noisy", "twin")}
    columns = {name: special.expit(each) for name, each in scores.items()}
    return pd.DataFrame({"group": group, "y": 1 * (score + random.normal(0, 0.5, rows) > 0)} | columns)


def compared(table, own, *others, **options):
    return evenhand.audit(
        table, score=own, compare=[{"name": name, "score": name} for name in others], **GATE | options
    )


def plain_figures(table, name, metric="demographic_parity_difference", like=None):
    """With `like`, as many rows are selected as that other column selects."""
    chosen = table[name] >= 0.5 if like is None else table[name].rank(ascending=False) <= (table[like] >= 0.5).sum()
    rates = chosen.groupby(table.group).mean()
    disparity = rates.min() / rates.max() if metric == "impact_ratio" else rates.max() - rates.min()
    return np.array([(chosen == table.y).mean(), disparity])


def _with_labels(table):
    other = people(len(table), int(1e6 * table.true[0]))
    table = table.assign(y2=other.y, noisy2=other.true, twin2=other.true)
    return table, {"task": "multilabel", "label": ["y", "y2"], "score": ["noisy", "noisy2"]}, ["twin", "twin2"]


def _with_estimated_groups(table):
    hint = special.expit(4 * table.group - 2 + np.random.default_rng(0).normal(size=len(table)))
    table = table.assign(p0=1 - hint, p1=hint, group=table.group.where(table.index % 3 == 0))
    return table, {"group_probabilities": {"0": "p0", "1": "p1"}}, "twin"


_WITHIN_SITES = {"metric": "demographic_parity_difference", "max": 0.1, "control_for": "site"}
BESIDE = {
    "a quota": lambda table: (table, {"select_top": 0.3}, "twin"),
    "strata": lambda table: (table.assign(site=table.true > 0.6), {"target": _WITHIN_SITES}, "twin"),
    "labels": _with_labels,
    "estimated groups": _with_estimated_groups,
}


DESIGNS = [
    ("demographic_parity_difference<=0.1", 2, 1),
    ("impact_ratio>=0.8", 4, 1),
    ("demographic_parity_difference<=0.1", 3, 4),
]


def changes_of(*figures):
    return [change for each in figures for change in (each.accuracy_change, each.disparity_change)]


def count_errors(target, groups, copies, runs):
    """Count each interval's misses, and the runs that wrongly say that a model is surely beaten."""
    population, metric = people(2_000_000, 0, groups), target[:-5]
    own, matched = (
        plain_figures(population, "true", metric, like) - plain_figures(population, "noisy", metric)
        for like in (None, "noisy")
    )
    area = roc_auc_score(population.y, population.true) - roc_auc_score(population.y, population.noisy)
    misses = false_claims = 0
    for seed in range(1, runs + 1):
        table = people(400, seed, groups).reset_index()
        options = {"target": target, "seed": seed} | ({"cluster": "index"} if copies > 1 else {})
        table = table.loc[table.index.repeat(copies)]
        audited, true, twin = compared(table, "noisy", "true", "twin", **options).comparison.models
        changes = [*changes_of(true, twin, true.matched, twin.matched), true.roc_auc_change]
        pairs = zip(changes, [*own, 0, 0, *matched, 0, 0, area], strict=True)
        misses += np.array([not each.low <= value <= each.high for each, value in pairs])
        false_claims += bool(
            true.surely_beaten_by or "twin" in audited.surely_beaten_by or audited.name in twin.surely_beaten_by
        )
    return misses, false_claims


def count_misses_beside(feature, runs):
    """The two models are equally good, so each interval should hold 0."""
    misses = 0
    for seed in range(runs):
        table, options, twin = BESIDE[feature](people(1500, seed))
        spec = GATE | {"score": "noisy", "compare": [{"name": "twin", "score": twin}]} | options
        other = evenhand.audit(table, **spec).comparison.models[1]
        misses += np.array([not each.low <= 0 <= each.high for each in changes_of(other, other.matched)])
    return misses


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for design in DESIGNS:
        print(design, *count_errors(*design, count))
    for name in BESIDE:
        print(name, count_misses_beside(name, count))
