"""What every repair method works with: the model's tuner, the rows that it may see, and the evaluator."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.models.abilities import (
    Inapplicable,
    Logits,
    Randomness,
    ShiftsBias,
    SplitsOutputs,
    Tuner,
    are_answers,
)
from evenhand_engine.models.inputs.readers import Batch, hold
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.classification import likeliest
from evenhand_engine.repair.job import Job
from evenhand_engine.repair.search.candidates import ORIGINAL, Candidate, Origin, SearchLog
from evenhand_engine.repair.search.evaluator import Assessment, CandidateEvaluator
from evenhand_engine.repair.search.held_rate import HeldRate
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions, MeasuredRows
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import RULE_METHOD, method_feature

AbilityT = TypeVar("AbilityT")
ResultT = TypeVar("ResultT")

_SAMPLE_ROWS = {"numbers": 80_000, "image": 12_000, "text": 4_000}
_MEMORISED = 0.05


class RepairProblem:
    def __init__(self, job: Job, model: Model) -> None:
        self.settings, self.split, self.rows, self.context = job.settings, job.split, job.rows, job.context
        self.outcome, self.model, self._shared = job.outcome, model, dict[object, object]()
        if job.split.lent is None:
            search = job.split.search
            self.search_inputs = hold(search.inputs, search.rows, job.context, "reading the search rows")[1]
        else:
            self.search_inputs = self.training_inputs(job.rows.lent)[1]
        self.tuner = model.tuner(job.settings.method, self.search_inputs, job.context)
        if job.outcome.column is not None:
            self.tuner = self._tuner_of_output(job.outcome.column)
        logits = self.tuner.search_logits(self.tuner.unchanged)
        self._unseen = None if job.split.lent is None else job.split.lent.unseen_shift.astype(logits.dtype)
        is_quantity = not job.rows.task.classes and not are_answers(logits)
        self._link = _link_of(model, job.rows.task, self.search_inputs[:200], logits[:200]) if is_quantity else None
        original = self.predict(self.as_if_unseen(logits), with_scores=True)
        self._held = self.held_rate(lambda: self.as_if_unseen(logits), job.rows.search_weights)
        self.evaluator = CandidateEvaluator(job.settings, job.rows, original, holds_the_rate=self._held is not None)
        self.log = SearchLog(self.evaluator)
        self.original = self.try_candidate(self.tuner.unchanged, ORIGINAL, logits=logits)

    def tuner_that(self, ability: Callable[..., AbilityT]) -> AbilityT:
        """Return the tuner as one of the protocols in `models.abilities`."""
        if not isinstance(self.tuner, cast(type, ability)):
            raise Inapplicable("this kind of model cannot be changed in that way")
        return cast(AbilityT, self.tuner)

    @property
    def is_paired(self) -> bool:
        """Whether a target that counts compares rows within sets."""
        return any(target.info.paired for target in self.settings.plan.counting_targets)

    def once(self, work: Callable[["RepairProblem"], ResultT]) -> ResultT:
        """Do some work that several methods share, or return its earlier result."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return cast(ResultT, self._shared[work])

    def random(self, *purpose: object) -> Randomness:
        """Each purpose has a stream of its own, so that one method's draws never depend on another's."""
        generator = np.random.default_rng([self.settings.plan.seed, *repr(purpose).encode()])
        return Randomness(int(generator.integers(2**32)), generator)

    def predict(self, logits: Logits, *, with_scores: bool = False) -> Predictions:
        if are_answers(logits):
            return Predictions(logits)
        if self._link is not None:
            return Predictions(self._link(logits[:, -1].astype(np.float64)))
        if with_scores or self.evaluator.reads_scores or self.rows.task.threshold is not None:
            return self.rows.task.predictions_from(Outputs(logits))
        return Predictions(likeliest(logits))

    def as_if_unseen(self, logits: Logits) -> Logits:
        """Take from the search rows' logits what the model gained by having been trained on them."""
        return logits if self._unseen is None else logits + self._unseen

    def from_boundary(self, logits: Logits) -> Logits:
        """Move the logits so that the highest one is the class predicted, whatever the threshold or the quota."""
        task, top = self.rows.task, self.rows.quota_among(len(logits))
        if top is not None and (positive := task.positive) is not None:
            share = top if top < 1 else min(top / len(logits), 1)
            cut = np.quantile(logits[:, positive] - logits[:, 1 - positive], 1 - share)
            return np.asarray(logits - np.eye(2)[positive] * cut)
        if task.threshold is None:
            return logits
        cut = special.logit(np.clip(task.threshold, 1e-9, 1 - 1e-9))
        return np.asarray(logits - np.eye(2)[task.scored_class] * cut)

    def held_rate(self, original: Callable[[], Logits], weights: Floats) -> HeldRate | None:
        """Prepare to hold the selection rate on some rows, where it has a limit and the model's bias can move."""
        limit, task = self.settings.max_selection_rate_change, self.rows.task
        if limit is None or limit >= 1 or task.positive is None or self.rows.top or self.settings.method.sample_size:
            return None
        try:
            self.tuner_that(ShiftsBias).shift_bias(self.tuner.unchanged, np.zeros(len(task.classes)))
        except Inapplicable:
            return None
        return HeldRate(limit, task.positive, original(), weights, self.from_boundary)

    def measured(self, logits: Logits, *, as_they_are: bool = False) -> MeasuredPredictions:
        """`logits` are a candidate's outputs on the search rows. Its selection rate is held, as the saved file's is."""
        is_finite, logits = are_answers(logits) or bool(np.isfinite(logits).all()), self.as_if_unseen(logits)
        if self._held is not None and not as_they_are:
            logits = logits + self._held.shift(logits)
        return MeasuredPredictions(self.evaluator.search, self.predict(logits), is_finite=is_finite)

    def assess(self, logits: Logits) -> Assessment:
        return self.log.assess(self.measured(logits))

    def measure(
        self, update: Any, origin: Origin, alpha: float | None = None, *, logits: Logits | None = None
    ) -> Candidate:
        """Measure an update on the search rows, as the saved file would hold it."""
        update = self.tuner.as_saved(update)
        logits = self.tuner.search_logits(update) if logits is None else logits
        return Candidate(update, logits, *self.log.describe(self.measured(logits), origin, alpha), origin)

    def try_candidate(
        self, update: Any, origin: Origin, alpha: float | None = None, *, logits: Logits | None = None
    ) -> Candidate:
        """Measure an update, and record it as a step of the search."""
        self.context.progress(f"searching: {origin.method}", len(self.log.search))
        candidate = self.measure(update, origin, alpha, logits=logits)
        self.log.search.append(candidate.step)
        return candidate

    def training_inputs(self, rows: Rows, *, extra: bool = False) -> tuple[Rows, Batch]:
        """Read these ascending training rows. Return those that were readable, and their inputs."""
        part, first = (self.split.extra, len(self.split.training.rows)) if extra else (self.split.training, 0)
        if part is None or not len(rows):
            raise Inapplicable("there are no labelled training rows for it")
        found, inputs = hold(part.inputs, part.rows[rows - first], self.context, "reading the training rows")
        return first + np.searchsorted(part.rows, found), inputs

    @cached_property
    def training_sample(self) -> tuple[Rows, Batch]:
        """Enough training rows to fit a head or a correction on, or to set row weights by."""
        rows = self.random("sample").generator.permutation(self.rows.training)[: _SAMPLE_ROWS[self.model.inputs.name]]
        return self.training_inputs(np.sort(rows))

    @cached_property
    def training_logits(self) -> Logits:
        """The unchanged model's outputs on `training_sample`."""
        return self.tuner.logits(self.tuner.unchanged, self.training_sample[1])

    @cached_property
    def memorised(self) -> bool:
        """Whether the model does so much better on its training rows that they say little about new ones."""
        rows = MeasuredRows(self.rows, self.training_sample[0])
        answers = MeasuredPredictions(rows, self.predict(self.training_logits)).predictions.answers
        return bool(np.mean(answers == rows.sample.task.labels) > self.original.assessment.accuracy + _MEMORISED)

    def _tuner_of_output(self, column: int) -> Tuner[Any]:
        try:
            return self.tuner_that(SplitsOutputs).for_output(column)
        except Inapplicable as reason:
            raise InputError(
                f"One label cannot be changed alone, because {reason}. Give the model without its sigmoid, if it has "
                f"one, or use {method_feature(RULE_METHOD)}."
            ) from reason


def _link_of(model: Model, task: Task, inputs: Batch, logits: Logits) -> Callable[[Floats], Floats]:
    """Find what turns a regression's raw score into its prediction. A Poisson model's score is a logarithm."""
    predictions = task.predictions_from(model.outputs(inputs)).answers
    links: tuple[Callable[[Floats], Floats], ...] = (
        np.positive,
        lambda score: np.exp(score.clip(max=200)),
        special.expit,
    )
    for link in links:
        if np.allclose(link(logits[:, -1].astype(np.float64)), predictions, rtol=1e-3, atol=1e-3 * predictions.std()):
            return link
    raise InputError("This model cannot be repaired: its predictions are no known function of its raw scores.")
