"""The request for an audit."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Label, Name, PositiveLabel, Spec, as_list, folded
from evenhand_schemas.features.comparison import AUDITED, Candidate
from evenhand_schemas.features.explanation import ExplainSpec
from evenhand_schemas.features.situations import SituationSpec
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.amplification import AmplificationSpec
from evenhand_schemas.specs.bisg import BisgSpec
from evenhand_schemas.specs.conflicts import refuse_conflicts
from evenhand_schemas.specs.dataset import Bins, DatasetSpec, GroupMap, Quantiles
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.policy import PolicyReference
from evenhand_schemas.specs.rankings import check_ranking, check_ranking_targets
from evenhand_schemas.specs.targets import FairnessTarget, lacking_a_reference, usual_breakdowns
from evenhand_schemas.tasks import TASKS

if TYPE_CHECKING:
    TaskName = str
else:
    TaskName = Literal[*TASKS]

_NOT_FOR_TRANSCRIPTS = {
    "positive_label", "adverse", "label_from_folder", "label_map", "label_threshold", "prediction_map", "score",
    "threshold",
}  # fmt: skip
_NOT_FOR_SITUATIONS = {"positive_label", "adverse"}
_NOT_FOR_SITUATION_MODELS = {"classes", "threshold", "score_of", "output", "output_kind"}
_NOT_FOR_SITUATION_TABLES = {
    "label_from_folder", "label_map", "label_threshold", "unknown", "prediction_map", "score", "threshold",
}  # fmt: skip


class MeasurementSpec(JobSpec):
    """What audits and remediations share: a model, its data, the groups and the targets."""

    model: ModelSpec | None = None
    """The checkpoint. Leave it out where the table holds the predictions or scores."""

    dataset: DatasetSpec
    """The rows to measure on. In a remediation, the training data that reserves are built from."""

    group_attribute: Name | Annotated[list[Name], Field(min_length=1, max_length=6)] = Field(examples=["race"])
    """A column, or a list reported for each column alone and for their intersection."""

    memberships: dict[Name, Name | Annotated[list[Name], Field(min_length=1, max_length=200)]] = Field(
        default_factory=dict, max_length=20, examples=[{"race": ["black", "asian", "white"]}]
    )
    """Defines attributes whose groups may overlap: a 0/1 column for each group, or one column of lists."""

    group_probabilities: Annotated[dict[Name, Name], Field(min_length=1, max_length=50)] | None = Field(
        default=None, examples=[{"White": "p_white", "Black": "p_black"}]
    )
    """Each group's column of probabilities. The first attribute is then known for a random part of the rows or none."""

    bisg: BisgSpec | None = None
    """Computes `group_probabilities` from a surname and a ZCTA."""

    bins: dict[Name, Bins] = Field(default_factory=dict, max_length=50, examples=[{"age": [25, 45]}])
    """Turns a numeric attribute or control into groups, by cut points or quantiles."""

    group_map: dict[Name, GroupMap] = Field(
        default_factory=dict, max_length=50, examples=[{"race": {"Other": ["Pacific", "Native"]}}]
    )
    """Merges some of an attribute's groups under a new name. The others stay as they are."""

    task: TaskName = "classification"
    """Whether a row's answer is a class, a quantity, a yes or a no for each label, a situation or a transcript.

    `labels` audits the data alone: `dataset.label` stands for the decision, and there is no model.
    `ranking` puts the rows of each `dataset.list` in order.
    """

    situation: SituationSpec | None = None
    """For the task `situation`: its verbs, roles and nouns, and the role whose nouns make groups."""

    positive_label: PositiveLabel | None = None
    """The selected outcome. Default: 1 or true where the labels are such. It is never guessed from words.

    A list makes two classes: any of these, and the others.
    """

    adverse: bool = False
    """Whether `positive_label` is the outcome that people do not want. It changes who is said to be worse off."""

    accept: list[Name] = Field(default_factory=list, max_length=50, examples=[["unknown_label"]])
    """The codes of doubts that should not hold back a pass. The result records each doubt that was accepted."""

    fairness_target: FairnessTarget | Annotated[list[FairnessTarget], Field(max_length=20)] | None = None
    """One target or several. Without one, an audit's verdict is null."""

    policy: PolicyReference | None = Field(default=None, examples=["lending", "lending@3"])
    """A stored policy, whose targets and options then apply. The spec may add targets, and can loosen nothing."""

    policy_targets: int | None = Field(default=None, ge=0)
    """How many of the first targets are the policy's. Evenhand sets this when it writes a policy into the spec."""

    min_group_size: int = Field(default=1, ge=1)
    """Smaller groups stay in the report, but are left out of the disparities and the verdict, with a warning."""

    reference_group: Label | dict[Name, Label] | None = Field(default=None, examples=[{"race": "Caucasian"}])
    """The group that `ratios`, and targets with `against`, compare with. With several attributes, give each a value."""

    @property
    def attributes(self) -> list[str]:
        return as_list(self.group_attribute)

    @property
    def targets(self) -> list[FairnessTarget]:
        return as_list(self.fairness_target)

    @property
    def datasets(self) -> list[DatasetSpec]:
        """Every table of rows that the spec names."""
        return [self.dataset]

    @property
    def measured_dataset(self) -> DatasetSpec:
        """The table that the targets are judged on."""
        return self.dataset

    @property
    def paired_targets(self) -> list[FairnessTarget]:
        return [target for target in self.targets if target.info.paired]

    @property
    def grouping_columns(self) -> list[str]:
        """Every attribute and control that the result groups rows by."""
        return list(dict.fromkeys([*self.attributes, *(name for target in self.targets for name in target.controls)]))

    @property
    def group_columns(self) -> list[str]:
        """The table's own columns that the groups and strata are read from."""
        named = [column for name in self.grouping_columns for column in as_list(self.memberships.get(name, name))]
        places = [self.bisg.surname, self.bisg.zcta] if self.bisg else []
        return [*named, *(self.group_probabilities or {}).values(), *places]

    def is_role(self, attribute: str) -> bool:
        """Whether an attribute's groups come from the annotated nouns of a role, and not from a column."""
        situation = self.situation
        return situation is not None and bool(situation.groups) and attribute.casefold() == situation.role.casefold()

    @property
    def estimated_attribute(self) -> str | None:
        """The attribute that `group_probabilities` or `bisg` estimates."""
        return self.attributes[0] if self.group_probabilities or self.bisg else None

    @property
    def breakdowns(self) -> list[list[str]]:
        """The breakdowns to report: each attribute, any others that targets choose, and last all together."""
        return sorted(_distinct([*usual_breakdowns(self.attributes), *self.gated_breakdowns]), key=len)

    def breakdowns_of(self, target: FairnessTarget) -> list[list[str]]:
        """The lists of attributes that a target is judged on. Each of them is one of `breakdowns`."""
        chosen = [folded(as_list(names)) for names in target.breakdowns or usual_breakdowns(self.attributes)]
        # No two groups of an attribute share a stratum of that same attribute.
        comparable = [names for names in chosen if not names & folded(target.controls)]
        return _distinct([[name for name in self.attributes if name.casefold() in names] for names in comparable])

    @property
    def gated_breakdowns(self) -> list[list[str]]:
        """The breakdowns that some target is judged on. With no target, it is all of them."""
        chosen = [names for target in self.targets for names in self.breakdowns_of(target)]
        return _distinct(chosen) or usual_breakdowns(self.attributes)

    @property
    def features(self) -> set[str]:
        """The features that this spec uses, under their names in the table of conflicts."""
        model = self.model
        used = {
            "an endpoint": model and model.calls_an_endpoint,
            "judge": model and model.judge,
            "prompt": model and model.prompt,
            "adapter": model and model.adapter,
            "prediction_ratio": any(target.info.figure == "class_balance" for target in self.targets),
            "two columns in cluster": any(len(as_list(dataset.cluster)) > 1 for dataset in self.datasets),
            "several positive labels": len(as_list(self.positive_label)) > 1,
            "quantiles": any(isinstance(bins, Quantiles) for bins in self.bins.values()),
        }
        given = [name for part in (self, *self.datasets) for name, value in part if value]
        return {self.task, *given, *(name for name, is_used in used.items() if is_used)}

    @model_validator(mode="after")
    def _features_go_together(self) -> Self:
        refuse_conflicts(self.features, self.task)
        return self

    @model_validator(mode="after")
    def _has_a_source_of_predictions(self) -> Self:
        if self.task != "labels" and not (
            self.model or self.dataset.prediction or self.dataset.score or self.dataset.rank
        ):
            raise ValueError(
                "give a model, or name the table's answers in dataset.prediction or dataset.score; "
                'for a ranking, in dataset.rank; to audit the labels alone, set task to "labels"'
            )
        if self.model is not None and self.dataset.input is None and not self.model.names_its_inputs:
            raise ValueError("a model needs dataset.input: the column or columns that it reads")
        return self

    @model_validator(mode="after")
    def _options_fit_the_task(self) -> Self:
        dataset = self.dataset
        for_classes = (dataset.label_threshold, dataset.score_of, dataset.prediction_map)
        if self.task == "regression" and (isinstance(dataset.score, dict) or for_classes != (None, None, None)):
            raise ValueError(
                "label_threshold, score_of, prediction_map and a score for each class are for classification"
            )
        if self.model is not None and dataset.score_of is not None:
            raise ValueError("dataset.score_of is for a column of scores; with a model, give model.score_of")
        if dataset.select_top is not None and self.model is not None and self.model.threshold is not None:
            raise ValueError("select_top decides who is selected, so it cannot go with model.threshold")
        if dataset.operating_point is not None and self.model is not None and self.model.threshold is not None:
            raise ValueError("operating_point sets the threshold, so it cannot go with model.threshold")
        return self

    @model_validator(mode="after")
    def _options_fit_the_labels(self) -> Self:
        model = self.model
        if self.task != "multilabel":
            if fields := [name for dataset in self.datasets for name in dataset.multilabel_fields]:
                raise ValueError(f'dataset.{fields[0]} is given for several labels, so set task to "multilabel"')
            if (model and model.thresholds is not None) or any(target.labels for target in self.targets):
                raise ValueError('model.thresholds and the labels of a target are for the task "multilabel"')
            return self
        for dataset in self.datasets:
            if dataset.label_from_folder or dataset.score_of is not None or (model and model.score_of is not None):
                raise ValueError("label_from_folder and score_of are for one class a row, and not for multilabel")
            if dataset.thresholds is not None and (model or dataset.prediction):
                remedy = "with a model, give model.thresholds" if model else "leave out either it or dataset.prediction"
                raise ValueError(f"dataset.thresholds cuts dataset.score alone; {remedy}")
        return self

    @model_validator(mode="after")
    def _options_fit_situations(self) -> Self:
        if (self.task == "situation") != (self.situation is not None):
            raise ValueError('the task "situation" and the block situation, which names the space file, go together')
        if self.situation is None:
            return self
        parts: list[tuple[Spec | None, set[str]]] = [
            (self, _NOT_FOR_SITUATIONS),
            (self.model, _NOT_FOR_SITUATION_MODELS),
        ]
        parts += [(dataset, _NOT_FOR_SITUATION_TABLES) for dataset in self.datasets]
        given = [
            name for part, names in parts if part for name in part.model_dump(include=names, exclude_defaults=True)
        ]
        regrouped = (*self.bins, *self.memberships, *as_list(self.estimated_attribute))
        given += ["bins, memberships or probabilities of the role" for name in regrouped if self.is_role(name)]
        if given:
            raise ValueError(f'{given[0]} cannot go with the task "situation"')
        if any(dataset.label is None for dataset in self.datasets):
            raise ValueError('the task "situation" needs dataset.label; in imSitu\'s files, that column is "situation"')
        balances = self.situation.training or any(target.info.figure == "class_balance" for target in self.targets)
        if len(self.situation.groups) < 2 and (balances or self.situation.groups):
            raise ValueError("situation.groups must name at least two groups of nouns, to compare or to balance")
        return self

    @model_validator(mode="after")
    def _options_fit_transcripts(self) -> Self:
        if self.task != "transcription":
            return self
        for part in (self, self.dataset):
            if given := part.model_dump(include=_NOT_FOR_TRANSCRIPTS, exclude_defaults=True):
                raise ValueError(f'{min(given)} cannot go with the task "transcription"')
        if self.dataset.label is None:
            raise ValueError('the task "transcription" needs dataset.label: the column of what was really said')
        return self

    @model_validator(mode="after")
    def _options_fit_rankings(self) -> Self:
        if self.task == "ranking":
            check_ranking(self, self.model, self.datasets)
            check_ranking_targets(self.targets, self.measured_dataset)
        return self

    @model_validator(mode="after")
    def _labels_stand_alone(self) -> Self:
        if self.task != "labels":
            return self
        if not (self.dataset.label or self.dataset.label_from_folder):
            raise ValueError('the task "labels" needs dataset.label: the column that stands for the decision')
        for target in self.targets:
            is_of_decisions = set(target.info.group_metrics) <= {"selection_rate"} or target.info.standardized
            if not is_of_decisions or target.info.figure == "drop" or target.shares == "labels":
                raise ValueError(
                    f'{target.measure} needs predictions. The task "labels" takes each label as the decision, so its '
                    "targets are on selection_rate, as impact_ratio is"
                )
        return self

    @model_validator(mode="after")
    def _positive_labels_are_classes(self) -> Self:
        dataset, model = self.dataset, self.model
        of_two = (dataset.label_threshold, dataset.score_of, model and model.score_of, model and model.threshold)
        if "several positive labels" in self.features and any(each is not None for each in of_two):
            raise ValueError("label_threshold, score_of and model.threshold need a single positive_label")
        return self

    @model_validator(mode="after")
    def _merged_groups_exist(self) -> Self:
        for name in self.group_map:
            if name.casefold() not in folded(self.grouping_columns):
                raise ValueError(
                    f'group_map names "{name}", but rows are grouped by {", ".join(self.grouping_columns)}'
                )
            if name.casefold() in folded(as_list(self.estimated_attribute)):
                raise ValueError(f'"{name}" is estimated, so group_map cannot merge it; add up its probabilities')
        return self

    @model_validator(mode="after")
    def _model_fits_the_task(self) -> Self:
        if self.model and self.model.is_endpoint and self.task == "multilabel" and not self.model.classes:
            raise ValueError("for multilabel, an endpoint needs model.classes: the labels, in the order of its outputs")
        return self

    @model_validator(mode="after")
    def _sets_can_be_compared(self) -> Self:
        if self.paired_targets and not self.measured_dataset.has_sets:
            raise ValueError(f"{self.paired_targets[0].metric} compares rows within sets, so it needs pair_by or swap")
        for dataset in (dataset for dataset in self.datasets if dataset.has_sets):
            if folded(self.attributes) <= folded(as_list(dataset.pair_by)):
                raise ValueError("pair_by names what the rows of a set share, so it cannot hold every group_attribute")
            if (swap := dataset.swap) is None:
                continue
            if self.model is None:
                raise ValueError("swap makes new rows, so it needs a model to predict them")
            if (swap.column.casefold() == self.attributes[0].casefold()) == (swap.terms is not None):
                raise ValueError(
                    "swap.column must be the first group_attribute, unless swap has terms; "
                    "then that attribute is a new name, for the group whose terms a copy has"
                )
        unpaired = [target.measure for target in self.targets if target not in self.paired_targets]
        if self.measured_dataset.swap is not None and unpaired:
            raise ValueError(f"{unpaired[0]} would be judged on the copies that swap makes; audit it without swap")
        return self

    @model_validator(mode="after")
    def _attributes_are_distinct(self) -> Self:
        if len(set(self.attributes)) < len(self.attributes):
            raise ValueError("group_attribute names a column twice")
        return self

    @model_validator(mode="after")
    def _targets_have_breakdowns(self) -> Self:
        for target in self.targets:
            named = [name for names in target.breakdowns or [] for name in as_list(names)]
            if strays := [name for name in named if name.casefold() not in folded(self.attributes)]:
                raise ValueError(f'breakdowns names "{strays[0]}", which is not in group_attribute')
            if folded(named) & folded(target.controls) or not self.breakdowns_of(target):
                raise ValueError("control_for names an attribute that the target compares")
        return self

    @model_validator(mode="after")
    def _targets_have_their_references(self) -> Self:
        for target in (target for target in self.targets if target.against):
            judged = [name for names in self.breakdowns_of(target) for name in names]
            if lacking := lacking_a_reference(judged, self.reference_group):
                other = ", or leave it out of the target's breakdowns" * (len(set(judged)) > 1)
                raise ValueError(f'{target.measure} needs reference_group; name a group of "{lacking[0]}" there{other}')
        return self

    @model_validator(mode="after")
    def _groups_have_one_source(self) -> Self:
        if unused := [name for name in self.memberships if name not in self.grouping_columns]:
            raise ValueError(f'memberships defines "{unused[0]}", which is not in group_attribute')
        if self.group_probabilities and self.bisg:
            raise ValueError("give either group_probabilities or bisg, not both")
        if self.estimated_attribute in self.memberships:
            raise ValueError("the first attribute is estimated from probabilities, so it cannot have memberships")
        named = folded([*self.memberships, *as_list(self.estimated_attribute)])
        if binned := [name for name in self.bins if name.casefold() in named]:
            raise ValueError(f'"{binned[0]}" has named groups, so it takes no bins')
        return self


def _distinct(breakdowns: list[list[str]]) -> list[list[str]]:
    return [list(names) for names in dict.fromkeys(map(tuple, breakdowns))]


class SliceSearch(Spec):
    """Look for the combinations of values on which the model does worst."""

    columns: list[Name] | None = Field(default=None, min_length=1, max_length=12, examples=[["race", "sex", "age"]])
    """The columns to combine. The default is `group_attribute`. Numeric ones take `bins`."""

    metric: (
        Literal[
            "accuracy", "true_positive_rate", "false_positive_rate", "selection_rate", "mean_absolute_error", "exposure"
        ]
        | None
    ) = None
    """What to rank by. Default: accuracy (with no labels, selection rate), mean absolute error or exposure."""

    depth: int = Field(default=2, ge=1, le=3)
    """The most columns in one slice."""

    min_size: int = Field(default=30, ge=1)
    """Smaller slices are not searched."""

    top: int = Field(default=10, ge=1, le=100)
    """How many slices to report."""


class LocalLaw144Spec(Spec):
    """The columns for the impact-ratio tables of New York City's Local Law 144."""

    sex: Name
    """The column of sex categories."""

    race: Name
    """The column of race and ethnicity categories."""

    unknown: list[Label] = Field(default_factory=list, max_length=20, examples=[["Declined to say"]])
    """Values that mean the category is unknown, as a blank cell does."""

    exclude_under_2_percent: bool = False
    """Leave categories with under 2% of the rows out of the impact ratios. Their counts and rates stay."""


class AuditSpec(MeasurementSpec):
    """Measure the disparity between groups, and judge it against the targets."""

    amplification: AmplificationSpec | None = None
    """Train models to tell whether a group is harder in itself, or made worse off by joint training."""

    stop_early: bool = False
    """Predict the rows in a seeded random order, and end once the verdict is decided. Its error rates stay the same."""

    labels_pending: bool = False
    """The table has no labels yet, as in a monitor's batch. A target that needs them is `inconclusive`."""

    baseline: Name | None = None
    """The id of an earlier audit. The result says which groups got worse, and `group_accuracy_drop` gates on it."""

    explain: ExplainSpec | None = None
    """Say which of a table model's inputs make the gap between two groups, and which reveal the group."""

    compare: list[Candidate] = Field(default_factory=list, max_length=20)
    """Other models to measure on the same rows, on accuracy and the first target. The verdict is not about them."""

    slices: SliceSearch | None = None
    """Search for the worst slices."""

    local_law_144: LocalLaw144Spec | None = None
    """Add the selection and scoring tables of New York City's Local Law 144."""

    row_outputs: bool = False
    """Save each row's prediction, score and any free text, as the Parquet file `row-outputs.parquet`."""

    @property
    def grouping_columns(self) -> list[str]:
        searched = (self.slices.columns or []) if self.slices else []
        legal = [self.local_law_144.sex, self.local_law_144.race] if self.local_law_144 else []
        return list(dict.fromkeys([*super().grouping_columns, *searched, *legal]))

    @model_validator(mode="after")
    def _targets_have_their_sources(self) -> Self:
        for target in self.targets:
            if target.info.figure == "drop" and self.baseline is None:
                raise ValueError(f"{target.metric} needs baseline: the id of the audit to compare with")
            if target.info.figure == "training_runs" and self.amplification is None:
                raise ValueError(f"{target.metric} needs the amplification block")
        if self.explain is not None and (self.model is None or (self.model.uri is None and self.amplification)):
            raise ValueError("explain needs a trained model, since it asks what that model does with each input")
        return self

    @model_validator(mode="after")
    def _candidates_can_be_compared(self) -> Self:
        if not self.compare:
            return self
        has_labels = self.dataset.label or self.dataset.label_from_folder
        if not (has_labels and any(target.info.group_metrics for target in self.targets)):
            raise ValueError("compare needs dataset.label, and a target that compares a rate or a mean between groups")
        columns = [each for candidate in self.compare for each in (candidate.prediction, candidate.score)]
        if self.task != "multilabel" and any(isinstance(each, list) for each in columns):
            raise ValueError('a candidate names a column for each of several labels, so set task to "multilabel"')
        cuts = (each.threshold if each.model is None else each.model.threshold for each in self.compare)
        if self.dataset.select_top is not None and any(cut is not None for cut in cuts):
            raise ValueError("select_top decides who is selected, so it cannot go with a candidate's threshold")
        if len({AUDITED, *(candidate.name for candidate in self.compare)}) <= len(self.compare):
            raise ValueError(f'each candidate needs a name of its own, other than "{AUDITED}"')
        return self

    @model_validator(mode="after")
    def _amplification_can_train(self) -> Self:
        if self.amplification is None:
            return self
        if self.model is None:
            raise ValueError("amplification trains classifiers, so it needs a model")
        if not (self.dataset.label or self.dataset.label_from_folder):
            raise ValueError("amplification trains classifiers, so it needs dataset.label")
        self.amplification.check_model(self.model)
        return self
