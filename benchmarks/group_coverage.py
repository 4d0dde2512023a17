"""How often the intervals for strata, overlapping groups, estimated groups and top selection hold the truth.

    python -m benchmarks.group_coverage [--runs 2000] [--data FOLDER]

Each case is a large population, whose true figures are computed here with plain masks. Samples of it are audited.
With `--data`, the public ACS table is a population too.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from scipy import special

from evenhand_engine.data.arrays import BLANK, Categories, Floats, Mask, Numbers
from evenhand_engine.data.group_probabilities import GroupProbabilities
from evenhand_engine.data.memberships import Memberships
from evenhand_engine.figures.kinds import compare_groups
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.outcomes.tasks.regression import Regression
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample
from evenhand_engine.sample.top_selection import select_top
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.specs.targets import FairnessTarget

_POPULATION = 600_000


@dataclass(frozen=True)
class Population:
    member: Mask
    """Rows × groups."""

    selected: Numbers
    """Each row's prediction: whether it is selected, or a quantity."""

    sample_size: int
    strata: Numbers | None = None
    probabilities: Floats | None = None
    weights: Floats | None = None
    cluster_size: int = 1
    scores: Floats | None = None
    qualified: Mask | None = None
    """With these labels, the rate is the true positive rate."""

    @property
    def targets(self) -> tuple[str, ...]:
        if self.selected.dtype != bool:
            return ("mean_prediction_gap",)
        if self.qualified is not None:
            return ("equal_opportunity_difference",)
        return "demographic_parity_difference", "impact_ratio"

    def true_rates(self) -> Floats:
        weights = np.ones(len(self.selected)) if self.weights is None else self.weights
        weights = weights if self.qualified is None else weights * self.qualified
        strata = np.zeros(len(weights), int) if self.strata is None else self.strata
        mix = np.bincount(strata, weights * self.member.any(axis=1))
        rates = [
            np.bincount(strata, weights * group * self.selected) / np.bincount(strata, weights * group)
            for group in self.member.T
        ]
        return np.asarray(np.array(rates) @ mix / mix.sum())

    def sample(self, random: np.random.Generator) -> MeasuredGroups:
        size = self.cluster_size
        clusters = random.integers(len(self.selected) // size, size=self.sample_size // size)
        rows = (clusters[:, None] * size + np.arange(size)).ravel()
        member = self.member[rows]
        names, codes = tuple(map(str, range(member.shape[1]))), member.argmax(axis=1).astype(np.int32)
        attributes = {"group": Categories(names, codes)}
        if self.probabilities is not None:
            codes[np.repeat(random.random(len(clusters)) >= 0.05, size)] = BLANK
            attributes["group"] = GroupProbabilities(names, codes, self.probabilities[rows])
        elif (member.sum(axis=1) != 1).any():
            attributes["group"] = Memberships(names, codes, member)
        if self.strata is not None:
            stratum_names = tuple(map(str, range(self.strata.max() + 1)))
            attributes["stratum"] = Categories(stratum_names, self.strata[rows].astype(np.int32))
        labels = np.full(len(rows), BLANK) if self.qualified is None else self.qualified[rows]
        task: Task = Classification(
            labels=labels.astype(np.int32), has_labels=self.qualified is not None, classes=("0", "1"), positive=1
        )
        classes = self.selected[rows].astype(np.int32)
        predictions = Predictions(classes)
        if self.selected.dtype != bool:
            task = Regression(labels=np.full(len(rows), np.nan), has_labels=False)
            predictions = Predictions(self.selected[rows])
        weights = None if self.weights is None else self.weights[rows]
        cluster = np.arange(len(rows), dtype=np.int32) // size if size > 1 else None
        dataset = Sample(len(rows), attributes, task, weights, cluster)
        if self.scores is not None:
            top = float(self.selected.mean())
            predictions = select_top(top, dataset, Predictions(classes, self.scores[rows]))[0]
        return MeasuredGroups(group_by(dataset, ["group"]), dataset, predictions)


def coverage(population: Population, runs: int, seed: int = 0) -> dict[str, float]:
    """Give the coverage of the worst group's 95% interval, and of the worse one-sided 95% bound of each target."""
    random, truth = np.random.default_rng(seed), population.true_rates()
    true_values = dict(zip(population.targets, (np.ptp(truth), truth.min() / truth.max()), strict=False))
    (rate,) = METRICS[population.targets[0]].group_metrics
    held: dict[str, list[Any]] = {name: [] for name in (rate, *true_values)}
    for _ in range(runs):
        measured = population.sample(random)
        for name, value in true_values.items():
            control = None if population.strata is None else "stratum"
            disparity = compare_groups(FairnessTarget(metric=name, max=1, control_for=control), measured)
            low, high = disparity.bounds(0.05, 0.05)
            held[name].append([low <= value, value <= high])
        lows, highs = disparity.estimates[rate].interval()
        # A group with no estimate makes no claim.
        held[rate].append(~((truth < lows) | (truth > highs)))
    return {name: float(np.mean(found, axis=0).min()) for name, found in held.items()}


def _draw(chances: Floats, random: np.random.Generator) -> Mask:
    """Put each row in one group."""
    drawn = (chances.cumsum(axis=1)[:, :-1] < random.random((len(chances), 1))).sum(axis=1)
    return np.asarray(drawn[:, None] == np.arange(chances.shape[1]))


def _outcomes(logits: Floats, cluster_size: int, random: np.random.Generator) -> Mask:
    shared = np.repeat(random.normal(0, 1.5, len(logits) // cluster_size), cluster_size) if cluster_size > 1 else 0
    return np.asarray(random.random(len(logits)) < special.expit(logits + shared))


def stratified(
    count: int, sample_size: int, *, base: float = 0, skew: float = 0.8, weighted: bool = False, cluster_size: int = 1
) -> Population:
    """The strata differ in their rates, in their mix of two groups, and in the gap between those groups."""
    random = np.random.default_rng(1)
    strata, level = random.integers(count, size=_POPULATION), np.linspace(-1.5, 1.5, count)
    leaning = (
        level[strata]
        if cluster_size == 1
        else level[strata] + np.repeat(random.normal(0, 3, _POPULATION // cluster_size), cluster_size)
    )
    second = random.random(_POPULATION) < special.expit(skew * leaning)
    selected = _outcomes(base + level[strata] - second * (0.5 + 0.2 * level[strata]), cluster_size, random)
    weights = random.lognormal(0.4 * selected, 0.7) if weighted else None
    return Population(np.column_stack([~second, second]), selected, sample_size, strata, None, weights, cluster_size)


def overlapping(*, with_strata: bool = False, cluster_size: int = 1) -> Population:
    """Most rows of each of two groups are in the other too."""
    random = np.random.default_rng(2)
    member = random.normal(size=(_POPULATION, 1)) + 0.5 * random.normal(size=(_POPULATION, 2)) > 0
    strata = random.integers(4, size=_POPULATION)
    selected = _outcomes(member @ np.array([0.8, -0.8]) + 0.6 * strata - 1, cluster_size, random)
    return Population(member, selected, 2_000, strata if with_strata else None, cluster_size=cluster_size)


def estimated(
    signal: float, sample_size: int, *, base: float = -1, misleading: bool = False, cluster_size: int = 1
) -> Population:
    """The outcome depends on the true group, and also on what the probabilities were made from."""
    random = np.random.default_rng(3)
    chances = special.softmax(signal * random.normal(size=(_POPULATION, 3)) + signal * np.array([0.5, 0, -0.5]), axis=1)
    member = _draw(chances, random)
    selected = _outcomes(member @ np.array([0.3, 0, -0.6]) + chances[:, 0] + base, cluster_size, random)
    given = chances[:, ::-1] if misleading else chances
    return Population(member, selected, sample_size, probabilities=given, cluster_size=cluster_size)


def guessed_outright(*, amounts: bool = False) -> Population:
    """Every probability is 0 or 1, and one in a hundred is wrong. The known rows often hold none of those."""
    random = np.random.default_rng(7)
    second = random.random(_POPULATION) < 0.1
    guess = second ^ (random.random(_POPULATION) < 0.01)
    outcomes = random.normal(3 * second) if amounts else random.random(_POPULATION) < 0.8 - 0.6 * second
    member, guessed = (np.column_stack([~each, each]) for each in (second, guess))
    return Population(member, outcomes, 10_000, probabilities=guessed.astype(float))


def top_selection(decimals: int) -> Population:
    """The best fifth is selected. Rounding the scores makes ties."""
    random = np.random.default_rng(4)
    second = random.random(_POPULATION) < 0.4
    scores = random.normal(-0.4 * second).round(decimals)
    selected = scores + random.uniform(0, 10.0**-decimals / 2, _POPULATION)
    return Population(np.column_stack([~second, second]), selected > np.quantile(selected, 0.8), 1_000, scores=scores)


def with_quantities(make: Callable[[], Population]) -> Population:
    """Predict a skewed amount, which is higher for the rows that were selected."""
    population = make()
    return replace(population, selected=np.random.default_rng(5).lognormal(0.5 * population.selected, 0.5))


def with_labels(make: Callable[[], Population]) -> Population:
    population = make()
    return replace(population, qualified=np.random.default_rng(6).random(_POPULATION) < 0.3 + 0.4 * population.selected)


def _guessed(member: Mask, clues: list[Numbers]) -> Floats:
    """Give each row's probability of each group by naive Bayes, as BISG does."""
    chances = usual = member.mean(axis=0)
    for clue in clues:
        by_value = np.column_stack([np.bincount(clue, group) for group in member.T]) + usual
        chances = chances * by_value[clue] / usual
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def acs_cases(data: Path) -> dict[str, Callable[[], Population]]:
    """A high income counts as selected. Race is estimated from the place of birth and the occupation."""
    table = pq.read_table(data / "data/acs/income.parquet")
    column = {name: table[name].to_numpy() for name in ("RAC1P", "SEX", "POBP", "OCCP", "SCHL", "MAR", "AGEP", "PINCP")}
    race = np.column_stack([column["RAC1P"] == code for code in (0, 1, 5)])
    race = np.column_stack([race, ~race.any(axis=1)])
    all_races, clues = column["RAC1P"][:, None] == np.arange(9), [column["POBP"], column["OCCP"]]
    traits = np.column_stack([column["SEX"] == 2, column["MAR"] == 1, column["AGEP"] >= 40])
    by_race = Population(race, column["PINCP"] == 1, 40_000)
    schooling = np.digitize(column["SCHL"], [16, 18, 20, 21, 22])
    return {
        "ACS: four races, hidden for 95% of 40,000 rows": partial(
            replace, by_race, probabilities=_guessed(race, clues)
        ),
        "ACS: all nine races, hidden for 95% of 40,000 rows": partial(
            replace, by_race, member=all_races, probabilities=_guessed(all_races, clues)
        ),
        "ACS: race, controlling for schooling, 5,000 rows": partial(
            replace, by_race, strata=schooling, sample_size=5_000
        ),
        "ACS: women, married and over 40, 5,000 rows": partial(replace, by_race, member=traits, sample_size=5_000),
    }


CASES: dict[str, Callable[[], Population]] = {
    "4 strata, 2,000 rows": partial(stratified, 4, 2_000),
    "100 strata of about 10 rows": partial(stratified, 100, 1_000),
    "4 strata that the groups barely share, 400 rows": partial(stratified, 4, 400, skew=2),
    "20 strata, rates near 4%": partial(stratified, 20, 1_000, base=-3.5),
    "20 strata, with weights": partial(stratified, 20, 1_000, weighted=True),
    "20 strata, with clusters of 10": partial(stratified, 20, 1_000, cluster_size=10),
    "20 strata, true positive rates": partial(with_labels, partial(stratified, 20, 1_000)),
    "20 strata, mean amounts": partial(with_quantities, partial(stratified, 20, 1_000)),
    "overlapping groups": overlapping,
    "overlapping groups, mean amounts": partial(with_quantities, overlapping),
    "overlapping groups, with clusters of 10": partial(overlapping, cluster_size=10),
    "overlapping groups, with 4 strata": partial(overlapping, with_strata=True),
    "good probabilities, 500 known rows": partial(estimated, 2, 10_000),
    "nearly perfect probabilities, 150 known rows": partial(estimated, 20, 3_000),
    "misleading probabilities, 500 known rows": partial(estimated, 2, 10_000, misleading=True),
    "good probabilities, 100 known clusters of 5": partial(estimated, 2, 10_000, cluster_size=5),
    "good probabilities, rates near 2%": partial(estimated, 2, 10_000, base=-4.5),
    "good probabilities, true positive rates": partial(with_labels, partial(estimated, 2, 10_000)),
    "good probabilities, mean amounts": partial(with_quantities, partial(estimated, 2, 10_000)),
    "guesses that are wrong for 1% of rows, 500 known rows": guessed_outright,
    "guesses that are wrong for 1% of rows, mean amounts": partial(guessed_outright, amounts=True),
    "the top fifth of 1,000 rows": partial(top_selection, 8),
    "the top fifth of 1,000 rows, with ties": partial(top_selection, 0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000)
    parser.add_argument("--data", type=Path, help="the folder of public test data")
    options = parser.parse_args()
    print("| case | a group's figure | the gap | the impact ratio |\n|---|---|---|---|")
    for name, make in (CASES | (acs_cases(options.data) if options.data else {})).items():
        shares = [f"{share:.1%}" for share in coverage(make(), options.runs).values()]
        print(f"| {name} | {' | '.join([*shares, ''][:3])} |", flush=True)


if __name__ == "__main__":
    main()
