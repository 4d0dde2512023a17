"""A spec, resolved once. No later stage reads the spec, so none can give a default a second meaning."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from evenhand_engine.context import Context
from evenhand_engine.plan.counted_rows import needs_only_counts
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.rounded_scores import may_round_scores
from evenhand_engine.plan.targets import Target
from evenhand_schemas.base import Label, as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.comparison import Candidate
from evenhand_schemas.features.explanation import ExplainSpec
from evenhand_schemas.features.situations import SituationSpec
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.audit import AuditSpec, LocalLaw144Spec, MeasurementSpec, SliceSearch
from evenhand_schemas.specs.bisg import BisgSpec
from evenhand_schemas.specs.dataset import Bins, DatasetSpec, GroupMap
from evenhand_schemas.specs.job import JobSpec


class Baseline(NamedTuple):
    result: AuditResult
    audit_id: str | None = None
    """A repair's baseline has none. It is the original model on the same rows."""


@dataclass(frozen=True)
class Options:
    """What an audit was asked for beside its verdict."""

    compare: list[Candidate] = field(default_factory=list)
    explain: ExplainSpec | None = None
    slices: SliceSearch | None = None
    local_law_144: LocalLaw144Spec | None = None
    threshold_curve: bool = False
    row_outputs: bool = False


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A compared model, an early look and a repair's check are each the same plan with one part replaced."""

    task: str
    situation: SituationSpec | None
    source: DatasetSpec
    model: ModelSpec | None
    positive_labels: list[Label]
    adverse: bool

    attributes: list[str]
    breakdowns: list[list[str]]
    """The last is the intersection of all attributes."""

    grouping_columns: list[str]
    """Every attribute, control and other column that the result groups rows by."""

    group_columns: list[str]
    """The table's own columns that those are read from."""

    grouped_by_labels: list[str]
    """The grouping columns that are no columns, because the task finds their groups in the labels."""

    bins: dict[str, Bins]
    group_map: dict[str, GroupMap]
    """Its attributes are in lower case."""

    memberships: dict[str, str | list[str]]
    estimated_attribute: str | None
    group_probabilities: dict[str, str] | None
    bisg: BisgSpec | None
    min_group_size: int
    reference_group: Label | dict[str, Label] | None

    targets: list[Target]
    accept: list[str]
    seed: int
    recorded: dict[str, Any]
    """The spec that repeats this plan."""

    options: Options = field(default_factory=Options)
    baseline: Baseline | None = None
    max_groups: int | None = None
    merges_rows: bool = False
    """Whether it needs only how often each distinct row occurs."""

    may_round_scores: bool = False
    """Whether no verdict reads the scores, but only the decisions that they lead to."""

    pending_labels: str | list[str] | None = None
    """The columns of labels that the table does not have yet."""

    stops_early: bool = False
    trains_models: bool = False
    error_share: float = 1.0
    """An audit that may stop early judges several times, and each time spends this share of the chance of error."""

    is_early: bool = False

    @classmethod
    def of(cls, spec: MeasurementSpec, context: Context | None = None) -> Self:
        """The context sets the limits, and finds the baseline."""
        plan = cls(
            task=spec.task,
            situation=spec.situation,
            source=spec.dataset,
            model=spec.model,
            positive_labels=as_list(spec.positive_label),
            adverse=spec.adverse,
            attributes=spec.attributes,
            breakdowns=spec.breakdowns,
            grouping_columns=spec.grouping_columns,
            group_columns=spec.group_columns,
            grouped_by_labels=list(filter(spec.is_role, spec.grouping_columns)),
            bins=spec.bins,
            group_map={name.casefold(): merged for name, merged in spec.group_map.items()},
            memberships=spec.memberships,
            estimated_attribute=spec.estimated_attribute,
            group_probabilities=spec.group_probabilities,
            bisg=spec.bisg,
            min_group_size=spec.min_group_size,
            reference_group=spec.reference_group,
            targets=[
                Target(**dict(each), judged_on=spec.breakdowns_of(each), output=_output(spec)) for each in spec.targets
            ],
            accept=spec.accept,
            seed=spec.seed,
            recorded=recorded(spec),
            max_groups=context.limits.groups if context else None,
        )
        return plan._with_audit_options(spec, context) if isinstance(spec, AuditSpec) else plan

    def _with_audit_options(self, spec: AuditSpec, context: Context | None) -> Self:
        unlabelled = {"label": None, "label_threshold": None, "label_from_folder": False}
        return replace(
            self,
            source=self.source.model_copy(update=unlabelled) if spec.labels_pending else self.source,
            pending_labels=self.source.label if spec.labels_pending else None,
            options=Options(
                spec.compare,
                spec.explain,
                spec.slices,
                spec.local_law_144,
                threshold_curve=True,
                row_outputs=spec.row_outputs,
            ),
            baseline=Baseline(context.earlier_audit(spec.baseline), spec.baseline)
            if spec.baseline and context
            else None,
            merges_rows=needs_only_counts(spec),
            may_round_scores=may_round_scores(spec),
            stops_early=spec.stop_early,
            trains_models=spec.amplification is not None,
        )

    @property
    def positive_label(self) -> Label | None:
        return self.positive_labels[0] if len(self.positive_labels) == 1 else None

    @property
    def decision(self) -> Decision:
        return Decision.of(self.model, self.source)

    @property
    def gated_breakdowns(self) -> list[list[str]]:
        """The breakdowns that some target is judged on. With no target, it is all of them."""
        return [names for target in self.targets for names in target.judged_on] or self.breakdowns

    @property
    def measured_targets(self) -> list[Target]:
        """The targets that predictions can answer. The others are judged once models have been trained."""
        return [target for target in self.targets if target.info.figure != "training_runs"]

    @property
    def counting_targets(self) -> list[Target]:
        return [target for target in self.targets if not target.advisory]

    def better(self, of_metric: int) -> int:
        """Say whether more of a metric is better (1) or worse (-1). Where the metric cannot say, `adverse` does."""
        return of_metric or (-1 if self.adverse else 1)

    def without_options(self) -> Self:
        return replace(self, options=Options())

    def for_candidate(self, candidate: Candidate) -> Self:
        """Only a column of scores shares the audited model's way to decide. A model or a prediction has its own."""
        shared = self.decision if candidate.score else Decision("model", None)
        cuts_scores = candidate.score is not None and candidate.threshold is None
        answers = {
            "prediction": candidate.prediction,
            "prediction_map": self.source.prediction_map if candidate.prediction else None,
            "score": candidate.score,
            "score_of": shared.score_of,
            "threshold": self.source.threshold if cuts_scores else candidate.threshold,
            "thresholds": self.source.thresholds if cuts_scores else None,
        }
        return replace(self.without_options(), model=candidate.model, source=self.source.model_copy(update=answers))

    def reading_inputs(self, names: tuple[str, ...]) -> Self:
        """Read the columns that the model names, where the spec leaves that to it."""
        if self.model is None or (self.source.input is not None and self.model.prompt is None):
            return self
        if not names:
            raise InputError("This model does not name its inputs. List their columns, in order, in dataset.input.")
        return replace(self, source=self.source.model_copy(update={"input": list(names)}))


def _output(spec: MeasurementSpec) -> str:
    if spec.task == "regression":
        return "mean_prediction"
    return "selection_rate" if spec.model is None and spec.dataset.score is None else "mean_score"


def recorded(spec: JobSpec) -> dict[str, Any]:
    """How a job is delivered does not bear on its result, and a webhook's address may hold a secret."""
    return spec.model_dump(mode="json", exclude=set(JobSpec.model_fields) - {"seed"})
