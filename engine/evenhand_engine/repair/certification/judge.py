"""Judge one outcome's predictions on the evaluation rows, with the audit's own figures and gates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from evenhand_engine.audit.audit import Audit
from evenhand_engine.data.arrays import Rows
from evenhand_engine.figures.figure import Figure
from evenhand_engine.figures.kinds import figure_of
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.plan.targets import Target, meets
from evenhand_engine.repair.search.limits import Limit, all_limits
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.top_selection import select_top
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.results.targets import TargetResult

Figures = list[tuple[Gate, MeasuredGroups, Figure]]


class Judge:
    def __init__(self, settings: Settings, before: Audit, outcome: Outcome, certifying: Rows) -> None:
        """`certifying` gives the places, among the audit's rows, of those that the search does not see."""
        self.settings, self.certifying = settings, certifying
        self._whole = before.whole.of(next(each for each in before.sample.task.outcomes() if each.name == outcome.name))
        self._gates = [gate for gate in Gate.all_of(settings.plan) if not gate.target.advisory]
        self.original = Judged(self, self._whole)
        self.limits = all_limits(settings, self._whole.sample.task)

    @property
    def certified_share(self) -> float:
        return len(self.certifying) / self._whole.sample.size

    def __call__(self, predictions: Predictions) -> "Judged":
        predictions = self._whole.sample.task.decide(predictions)
        if (top := self.settings.plan.decision.top) is not None:
            predictions = select_top(top, self._whole.sample, predictions)[0]
        return Judged(self, replace(self._whole, predictions=predictions))

    def figures(self, outcome: MeasuredOutcome) -> Figures:
        judged = ((gate, outcome.by(names)) for gate in self._gates for names in gate.target.judged_on)
        return [(gate, groups, found) for gate, groups in judged if (found := figure_of(gate.target, groups, outcome))]

    def certifying_part(self, outcome: MeasuredOutcome) -> MeasuredOutcome:
        return replace(self._certifying, predictions=outcome.predictions.take(self.certifying))

    @cached_property
    def _certifying(self) -> MeasuredOutcome:
        groupings = [each.take(self.certifying) for each in self._whole.groupings]
        return replace(self._whole, sample=self._whole.sample.take(self.certifying), groupings=groupings)


@dataclass(frozen=True)
class Judged:
    """One model on all the evaluation rows."""

    judge: Judge
    outcome: MeasuredOutcome

    @cached_property
    def figures(self) -> Figures:
        return self.judge.figures(self.outcome)

    @cached_property
    def certifying_figures(self) -> Figures:
        return (
            self.figures
            if self.judge.certified_share == 1
            else self.judge.figures(self.judge.certifying_part(self.outcome))
        )

    @property
    def meets(self) -> bool:
        return all(meets(gate.target, figure.point.value) for gate, _, figure in self.figures)

    @cached_property
    def passes(self) -> bool:
        return all(each.verdict == "pass" for each in _results(self.figures))

    @property
    def succeeds(self) -> bool:
        return self.meets and (self.passes or not self.judge.settings.aims_to_pass)

    @property
    def shortfall(self) -> float:
        """Say how far the least fair estimate lies outside its target. Below 0, all are inside."""
        return _shortfall(self.figures)

    @property
    def certifying_shortfall(self) -> float:
        return _shortfall(self.certifying_figures)

    def certifying_results(self, error_share: float) -> Iterator[TargetResult]:
        """A target that is judged by its bare estimate claims no confidence, so it needs no certifying."""
        return _results([each for each in self.certifying_figures if each[0].target.rule == "interval"], error_share)

    def is_certified(self, error_share: float) -> bool:
        return all(each.verdict == "pass" for each in self.certifying_results(error_share))

    @property
    def has_margin(self) -> bool:
        """Whether a fresh audit would succeed as often as `assurance` asks, or the intervals meet the targets."""
        settings = self.judge.settings
        # The fresh audit's noise and this one's add as squares.
        extra = 0.0 if settings.assurance is None else np.sqrt(2) * special.ndtri(settings.assurance)

        def stricter(gate: Gate) -> Gate:
            has_interval = settings.aims_to_pass and (gate.target.rule == "interval" or settings.assurance is None)
            confidence = special.ndtr(extra + has_interval * special.ndtri(gate.target.confidence))
            return replace(gate, target=gate.target.model_copy(update={"rule": "interval", "confidence": confidence}))

        if not extra and not settings.aims_to_pass:
            return True
        return all(
            each.verdict == "pass"
            for each in _results([(stricter(gate), groups, found) for gate, groups, found in self.figures])
        )

    def overall(self, metric: str) -> float:
        return float(self.outcome.everyone.estimates(metric).value[0])

    @cached_property
    def exceeded(self) -> list[Limit]:
        """A limit on a metric that the original lacks holds for any model."""
        values = ((limit, self.judge.original.overall(limit.metric)) for limit in self.judge.limits)
        return [
            limit for limit, was in values if not (np.isnan(was) or limit.room(was, self.overall(limit.metric)) >= 0)
        ]


def _results(figures: Figures, error_share: float = 1) -> Iterator[TargetResult]:
    for gate, groups, figure in figures:
        yield replace(gate, error_share=error_share).judge(figure, groups.grouping.attributes)


def _shortfall(figures: Figures) -> float:
    return max(_outside(gate.target, figure.point.partial_value) for gate, _, figure in figures)


def _outside(target: Target, value: float | None) -> float:
    if value is None:
        return np.inf
    return max(
        -np.inf if target.min is None else target.min - value, -np.inf if target.max is None else value - target.max
    )
