"""The targets, measured with plain masks and no help from the engine."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np


@dataclass(frozen=True)
class Target:
    metric: str
    bound: float
    attribute: str
    evaluation_rows: int

    @property
    def spec(self):
        return {"metric": self.metric, "min" if self.metric == "impact_ratio" else "max": self.bound}

    def slack_rows(self, groups, labels):
        """Give a matrix whose product with the selections is at least `-room` wherever the target is met."""
        kinds = [labels == 1, labels == 0] if self.metric == "equalized_odds_difference" else [labels >= 0]
        scale = self.bound if self.metric == "impact_ratio" else 1
        rates = [
            [(mask := kind & (groups == group)) / mask.sum() for group in range(groups.max() + 1)] for kind in kinds
        ]
        return np.array([low - scale * high for each in rates for low, high in permutations(each, 2)], np.float32)

    @property
    def most_change(self):
        """The default limit on the overall selection rate."""
        return 1 if self.metric == "equalized_odds_difference" else 0.02

    @property
    def room(self):
        return 0 if self.metric == "impact_ratio" else self.bound


TARGETS = {
    "ratio": Target("impact_ratio", 0.85, "SEX", 20_000),
    "odds": Target("equalized_odds_difference", 0.05, "SEX", 20_000),
    "tight_odds": Target("equalized_odds_difference", 0.03, "SEX", 20_000),
    "race": Target("demographic_parity_difference", 0.10, "race", 100_000),
}


class Population:
    def __init__(self, census, target):
        self.labels, self.room = census.labels[census.population], target.room
        self.slacks = target.slack_rows(census.groups(target.attribute)[census.population], self.labels)

    def score(self, selected):
        """Give the accuracy in points, and whether the target holds. A selection may be a chance."""
        selected = np.asarray(selected, np.float32)
        return 100 * float(np.where(self.labels, selected, 1 - selected).mean()), (
            self.slacks @ selected
        ).min() >= -self.room
