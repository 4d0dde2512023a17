"""The balance of the predicted classes: the samplation paper's imbalance ratio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from evenhand_engine.data.arrays import BLANK, Codes, Counts, Floats, Matrix, Rows, divide
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.figures.figure import Figure, PointEstimate, rounded
from evenhand_engine.statistics.estimates import Proportions
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_engine.statistics.variance import by_unit, covariance
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.targets import FairnessTarget

_MOST_COMPARED = 40


@dataclass(frozen=True)
class Balance:
    """What a `prediction_ratio` target wants balanced: classes, or groups of them."""

    names: list[str]
    of_class: Counts
    """Each class's index into `names`."""

    wanted: Floats | None
    """These are in proportion to the wanted shares. It is None where the labels give the shares."""

    def totals(self, classes: Counts | Codes, weight: Floats) -> Floats:
        known = classes != BLANK
        return np.bincount(self.of_class[classes[known]], weight[known], len(self.names)).astype(np.float64)


def wanted_balance(target: FairnessTarget | None, classes: Sequence[str]) -> Balance:
    """Read what a target wants balanced. With no target, the classes should have equal shares."""
    names, of_class = list(classes), np.arange(len(classes))
    if target is not None and target.class_groups is not None:
        keys = _one_key_each("class_groups", list(target.class_groups), names)
        groups = [target.class_groups[key] for key in keys]
        names = list(dict.fromkeys(groups))
        positions = {name: index for index, name in enumerate(names)}
        of_class = np.array([positions[group] for group in groups])
    if target is None or target.shares == "equal":
        return Balance(names, of_class, np.ones(len(names)))
    if isinstance(target.shares, dict):
        keys = _one_key_each("shares", list(target.shares), names)
        return Balance(names, of_class, np.array([target.shares[key] for key in keys]))
    return Balance(names, of_class, None)


def _one_key_each(field: str, keys: list[str], names: list[str]) -> list[str]:
    """The key of a mapping that stands for each name."""
    found: dict[int, str] = {}
    for key in keys:
        index = find_name(key, names)
        if index is None:
            raise InputError(f'{field} names "{key}", which is not among {listed(names)}.')
        if index in found:
            raise InputError(f'{field} names "{names[index]}" twice, as "{found[index]}" and "{key}".')
        found[index] = key
    if absent := [name for index, name in enumerate(names) if index not in found]:
        raise InputError(f"{field} leaves out {listed(absent)}. It must name each of {listed(names)}.")
    return [found[index] for index in range(len(names))]


@dataclass(frozen=True)
class PredictionRatio(Figure):
    """The ratio is taken over all rows, whatever their group."""

    balance: Balance
    counts: ClassCounts
    growth: float = 1.0

    @cached_property
    def predicted(self) -> Floats:
        return self.balance.totals(self.counts.prediction, self.counts.weight)

    @cached_property
    def wanted(self) -> Floats:
        wanted = self.balance.wanted
        return self.balance.totals(self.counts.label, self.counts.weight) if wanted is None else wanted

    @cached_property
    def point(self) -> PointEstimate:
        names, wanted = self.balance.names, self.wanted
        if len(self._members) < 2 or not wanted.any() or not self.predicted.any():
            return PointEstimate(reason="there are fewer than two classes to balance")
        relative = divide(self.predicted, wanted, np.inf)
        order = self._members[np.argsort(relative[self._members], kind="stable")]
        least, most = order[0], order[-1]
        terms = [float(term) for term in (self.predicted[least], wanted[most], self.predicted[most], wanted[least])]
        a, b, c, d = (Fraction(repr(term)) for term in terms)
        value = a * b / (c * d) if c * d else Fraction(0)
        counted = terms[0].is_integer() and terms[2].is_integer()
        return PointEstimate(rounded(value if counted else float(value)), None, None, [names[most]], [names[least]])

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        """Given the rows predicted as either of two classes, one's share of them is binomial."""
        if self.point.value is None:
            return 0.0, 1.0
        shares, scale = self._pairs
        shares = shares.grown(np.array(self.growth))
        pairs = len(self._members) * (len(self._members) - 1)
        low, high = shares.bounds(low_alpha)[0], shares.bounds(high_alpha / pairs)[1]
        # A class that no label has may be rare, not absent, so it cannot show that the ratio is low.
        upper = np.where(scale > 0, divide(high * scale, 1 - high, np.inf), np.inf)
        return float(np.nan_to_num(divide(low * scale, 1 - low, 1)).min()), float(np.fmin(upper, 1).min())

    def grown(self, factor: Floats) -> Self:
        grown = replace(self, growth=self.growth * float(factor.min()))
        # The pairs do not depend on growth, and cost a pass over the clusters.
        vars(grown)["_pairs"] = self._pairs
        return grown

    @cached_property
    def _members(self) -> Rows:
        return np.flatnonzero((self.predicted > 0) | (self.wanted > 0))

    def _contenders(self) -> Rows:
        """Among many classes, those that could be the least or the most predicted."""
        members = self._members
        if len(members) <= _MOST_COMPARED:
            return members
        rows = self.balance.totals(self.counts.prediction, self.counts.rows.astype(np.float64))[members]
        relative = divide(self.predicted, self.wanted, np.inf)[members]
        margin = np.exp(2 / np.sqrt(rows + 1))
        keys = (relative, -relative, relative / margin, -relative * margin)
        leaders: Rows = np.unique([np.argsort(key, kind="stable")[: _MOST_COMPARED // len(keys)] for key in keys])
        return members[leaders]

    @cached_property
    def _pairs(self) -> tuple[Proportions, Floats]:
        """For each ordered pair: the first class's share of the two, and what turns its odds into their ratio."""
        counts, chosen = self.counts, self._contenders()
        first, second = np.nonzero(~np.eye(len(chosen), dtype=bool))
        predicted, wanted = self.predicted[chosen], self.wanted[chosen]
        both = predicted[first] + predicted[second]
        share = divide(predicted[first], both)

        units = self._by_unit(counts.prediction)[:, chosen]
        influence = units @ sparse.diags_array(divide(np.ones(1), predicted, 0))
        if self.balance.wanted is None:
            labelled = self._by_unit(counts.label)[:, chosen]
            influence = influence - labelled @ sparse.diags_array(divide(np.ones(1), wanted, 0))
        products, logs = covariance(units), covariance(influence)
        log_variance = logs[first, first] + logs[second, second] - 2 * logs[first, second]
        clusters = divide(both**2, products[first, first] + products[second, second] + 2 * products[first, second], 0)
        squares = self.balance.totals(counts.prediction, counts.squares)[chosen]
        rows = divide(both**2, squares[first] + squares[second], 0)
        spread = share * (1 - share)
        matching = np.where(spread > 0, divide(np.ones(1), spread * np.maximum(log_variance, 0), np.inf), clusters)
        size = np.minimum(rows, matching)
        shares = Proportions(
            value=share, reason="", safe_size=np.minimum(clusters, size), estimated_size=size, freedom=clusters - 1
        )
        return shares, divide(wanted[second], wanted[first], 0)

    def _by_unit(self, classes: Counts) -> Matrix:
        """Independent units × classes, scaled so that its cross products are those of the rows' weights."""
        counts, figures, width = self.counts, np.append(self.balance.of_class, BLANK)[classes], len(self.balance.names)
        if counts.cluster is None:
            return by_unit(np.arange(len(classes)), figures, np.sqrt(counts.squares), width)
        return counts.by_cluster(figures, counts.weight, width)
