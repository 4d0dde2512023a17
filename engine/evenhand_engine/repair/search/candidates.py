"""The models that a search has tried."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evenhand_engine.models.abilities import Logits, TrainingSample
from evenhand_engine.plan.targets import excess
from evenhand_engine.repair.search.constraints import Constraint
from evenhand_engine.repair.search.evaluator import Assessment, CandidateEvaluator
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.statistics.estimates import finite
from evenhand_schemas.results.remediation import SearchStep, TargetValue


@dataclass(frozen=True)
class Origin:
    method: str
    setting: str = ""
    round: int = 1
    samples: tuple[TrainingSample, ...] = ()
    """The generated samples that the model has been tuned on, round by round."""


ORIGINAL = Origin("original", round=0)
# Shares of the chosen change. At 0 the model is the original, and at 1 it is the one returned.
_FRONTIER = [step / 8 for step in range(13)]


@dataclass(frozen=True)
class Candidate:
    update: Any
    """The change to the model, in the form that its tuner reads."""

    logits: Logits
    """Its outputs on the search rows."""

    assessment: Assessment
    step: SearchStep
    origin: Origin


def best(*candidates: Candidate) -> Candidate:
    """Pick the candidate of highest rank. The first wins a tie."""
    return max(candidates, key=lambda candidate: candidate.assessment.rank)


def search_step(
    evaluator: CandidateEvaluator,
    measured: MeasuredPredictions,
    assessment: Assessment,
    origin: Origin,
    alpha: float | None,
) -> SearchStep:
    """Describe a candidate for the result."""
    objective, finest = evaluator.objective, evaluator.rows.breakdowns[-1]
    change = objective.losses(measured) - objective.losses(evaluator.original)
    worst = np.array(np.nan)
    if evaluator.rows.task.classes:
        accuracies = measured.estimates(finest, objective.metric).value
        worst = np.fmin.reduce(np.where(finest.judged, accuracies, np.nan))
    return SearchStep(
        **vars(origin) | {"samples": sum(len(sample.labels) for sample in origin.samples)},
        alpha=alpha,
        accuracy=assessment.accuracy,
        weighted_accuracy=assessment.objective if objective.is_weighted else None,
        accuracy_noise=float(np.linalg.norm(objective.costs * change)),
        worst_group_accuracy=finite(float(worst)),
        targets=[_target_value(constraints, measured) for constraints in evaluator.by_target],
        meets_targets=assessment.meets_targets,
        chance_to_hold=assessment.chance_to_hold,
    )


def _target_value(constraints: list[Constraint], measured: MeasuredPredictions) -> TargetValue:
    first, found = max(
        ((each, each.measure(measured)) for each in constraints),
        key=lambda pair: np.nan_to_num(excess(pair[0].target, float(pair[0].disparity(pair[1].values))), nan=-np.inf),
    )
    value, noise = float(first.disparity(found.values)), None
    if not np.isnan(value):
        # Move each of the two extreme groups by its error, and see what that does to the disparity.
        ends = set(first.pair(found.values))
        moved = [
            first.disparity(found.values + found.errors * (np.arange(len(found.values)) == end) / 100) for end in ends
        ]
        noise = 100 * float(np.linalg.norm(np.subtract(moved, value)))
    return TargetValue(metric=first.target.measure, attributes=first.attributes, value=finite(value), noise=noise)


@dataclass
class SearchLog:
    """Has each candidate assessed, and keeps what the result tells of the search."""

    evaluator: CandidateEvaluator
    search: list[SearchStep] = field(default_factory=list)
    candidates: list[SearchStep] = field(default_factory=list)
    sweep: list[SearchStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frontier: list[SearchStep] = field(default_factory=list)
    training_steps: int = 0
    cheapest_to_meet: tuple[float, MeasuredPredictions] | None = None
    """Of the candidates that met the targets, affordable or not, the one of highest objective, after that objective."""

    @property
    def chosen(self) -> SearchStep:
        return next(step for step in self.search if step.chosen)

    @property
    def method(self) -> str | None:
        """What made the chosen candidate. It is None for the original."""
        return None if self.chosen.method == ORIGINAL.method else self.chosen.method

    def assess(self, measured: MeasuredPredictions) -> Assessment:
        assessment = self.evaluator.assess(measured)
        if assessment.within_targets and (not self.cheapest_to_meet or assessment.objective > self.cheapest_to_meet[0]):
            self.cheapest_to_meet = assessment.objective, measured
        return assessment

    def describe(
        self, measured: MeasuredPredictions, origin: Origin, alpha: float | None = None
    ) -> tuple[Assessment, SearchStep]:
        assessment = self.assess(measured)
        return assessment, search_step(self.evaluator, measured, assessment, origin, alpha)

    def choose(self, step: SearchStep, share: float, measured_at: Callable[[float], MeasuredPredictions]) -> None:
        """Record that this share of a step's change is returned. Going on past it shows what more would cost."""
        if not share:
            self.search[0].chosen = True
            return
        found = self.describe(measured_at(share), Origin(step.method, step.setting, step.round))[1]
        alpha = share * (1 if step.alpha is None else step.alpha)
        chosen = step if share == 1 else found.model_copy(update={"samples": step.samples, "alpha": alpha})
        chosen.chosen = True
        self.search += [chosen] * (chosen is not step)
        self.candidates = [chosen if each is step else each for each in self.candidates]
        self.frontier = [self.describe(measured_at(share * part), Origin(step.method), part)[1] for part in _FRONTIER]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
