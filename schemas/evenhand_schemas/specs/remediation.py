"""The request for a repair."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from evenhand_schemas.base import Name, Share, Spec
from evenhand_schemas.methods import DEFAULT_METHOD, METHODS, RANKING_METHOD, RULE_METHOD, MethodInfo, method_feature
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.dataset import DatasetSpec

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*METHODS]

_USUAL_SELECTION_RATE_CHANGE = 0.02
# One bias cannot always hold both the selection rate and the mean score, so the score may move this many times as far.
MEAN_SCORE_ALLOWANCE = 1.5

SampleSize = Annotated[int, Field(ge=1, le=1_000_000)]


class Augmentation(Spec):
    """The geometric transforms that make new images from real ones. None of them may change a label."""

    flip: bool = False
    """Mirror half of the images. Off by default, since a mirrored digit or X-ray is another thing."""

    rotation: float = Field(default=5, ge=0, le=180)
    """The most degrees either way."""

    shift: float = Field(default=0.04, ge=0, le=0.5)
    """The largest move, as a share of the side."""

    zoom: float = Field(default=0.04, ge=0, le=0.5)
    """The largest change of scale."""


class NewAdapter(Spec):
    """A LoRA adapter to train, on every linear layer. The model's head is trained and saved with it."""

    rank: int = Field(default=8, ge=1, le=256)
    """The rank of each layer's change."""


class Method(Spec):
    """How to repair. Every option has a default that the search makes work."""

    name: MethodName = DEFAULT_METHOD
    """The method. `auto` tries those that apply and returns the most accurate that meets the targets."""

    aim: Literal["target_met", "pass"] = "pass"
    """What counts as success: that `after.verdict` is `pass`, or only that the estimates meet the targets."""

    assurance: float | None = Field(default=None, ge=0.5, le=0.99)
    """For more margin: the chance that a fresh audit of as many rows succeeds too. A higher one costs more accuracy."""

    max_steps: int = Field(default=3000, ge=1, le=1_000_000)
    """The budget, in steps that train the whole network. `auto` shares it among its methods."""

    learning_rate: float | None = Field(default=None, gt=0, le=1e6)
    """Adam's learning rate. The default suits the method and the kind of model."""

    augmentation: Augmentation = Field(default_factory=Augmentation)
    """For image models."""

    adapter: NewAdapter | None = None
    """For `transformers`: leave the model as it is, and train and return an adapter for it."""

    max_samples: SampleSize | None = None
    """For samplation: the most samples. Default: 3% of the training rows, and at least 200, or 4,000 for pairs."""

    sample_size: SampleSize | None = None
    """For samplation: draw exactly this τ and fine-tune on it once, with no search, as the paper does."""

    sweep: list[SampleSize] = Field(default_factory=list, max_length=30, examples=[[100, 200, 400, 600]])
    """For samplation: also run the paper's method at each of these τ, and report the curve."""

    probability_sample: bool | None = None
    """Whether the training data is a probability sample of its population, for which samplation is not meant."""

    factor: float = Field(default=3, gt=1, le=100)
    """For `oversample`: how many times as often the worst group's rows are drawn."""

    dataset: DatasetSpec | None = None
    """For `extra_data`: more labelled rows. Those of the worst group are used."""

    penalty_weight: float = Field(default=10, gt=0, le=1e6)
    """For `gradient_penalty`: λ."""

    lipschitz: float = Field(default=1, ge=0, le=1e6)
    """For `gradient_penalty`: C, the norm that the input gradient is drawn toward."""

    per_group: bool = False
    """For `threshold`: allow one threshold a group. The rule then needs each person's group when it is used."""

    @property
    def info(self) -> MethodInfo:
        return METHODS[self.name]

    @model_validator(mode="after")
    def _options_fit_the_method(self) -> Self:
        for option in self.model_dump(exclude_defaults=True):
            owners = [name for name, method in METHODS.items() if option in method.options]
            if owners and self.name not in owners:
                raise ValueError(f"{option} belongs to {' and '.join(owners)}, not to {self.name}")
        if "dataset" in self.info.options and not self.info.tries_others and self.dataset is None:
            raise ValueError(f"{self.name} needs dataset: the rows to add")
        return self


class Costs(Spec):
    """What each kind of error costs, in any unit. Only their ratio matters."""

    false_positive: float = Field(ge=1e-6, le=1e12, examples=[1])
    """The cost of predicting `positive_label` wrongly."""

    false_negative: float = Field(ge=1e-6, le=1e12, examples=[4])
    """The cost of missing a row that has `positive_label`."""


class RemediationSpec(MeasurementSpec):
    """Repair a model until it meets the targets, and verify it on rows that the repair never saw."""

    evaluation_dataset: DatasetSpec | None = None
    """Rows that the model was not trained on. Without it, part of `dataset` is used, which is a doubt."""

    method: Method = Field(default_factory=dict, validate_default=True)
    """How to repair."""

    max_accuracy_drop: Share = 0.03
    """The most overall accuracy that the repair may cost: 0.03 is three points. For regression, it is the most
    that the root mean squared error may rise, as a share of itself. For a ranking, it limits NDCG."""

    max_drop: dict[Name, Annotated[float, Field(ge=0, le=1e50)]] = Field(
        default_factory=dict, max_length=20, examples=[{"roc_auc": 0.005}]
    )
    """The most that any other overall metric may get worse. For a measure of error, that is how far it may rise."""

    max_selection_rate_change: Share | None = None
    """The most that the overall selection rate may move, either way. A model's mean score may move 1.5 times as far.

    The default is 0.02 where a target compares the groups' selection rates. Otherwise there is no limit.
    """

    costs: Costs | None = None
    """The costs to keep low, for two classes. By default a threshold t sets them, at t to 1 − t."""

    @property
    def datasets(self) -> list[DatasetSpec]:
        return [each for each in (self.dataset, self.evaluation_dataset, self.method.dataset) if each is not None]

    @property
    def measured_dataset(self) -> DatasetSpec:
        return self.evaluation_dataset or self.dataset

    @property
    def selection_rate_limit(self) -> float | None:
        """Selecting nearly everyone evens out the groups' rates, and is no repair."""
        if self.max_selection_rate_change is not None:
            return self.max_selection_rate_change
        counting = [target.info for target in self.targets if not target.advisory]
        # A quota holds the rate already, and a target on the balance of the classes exists to move it.
        if self.measured_dataset.select_top or any(info.figure == "class_balance" for info in counting):
            return None
        compares_rates = any("selection_rate" in info.group_metrics for info in counting)
        return _USUAL_SELECTION_RATE_CHANGE if compares_rates else None

    @property
    def features(self) -> set[str]:
        model, method = self.model, self.method
        used = {
            "a repair without a model": model is None,
            "a repair of a paired target": self._repairs_pairs,
            "training an adapter": (method.adapter or (model and model.adapter)) and not method.info.gives_a_rule,
            "sample_size": method.sample_size,
            "sweep": method.sweep,
            "method.dataset": method.dataset,
            "max_selection_rate_change": self.max_selection_rate_change is not None,
        }
        return super().features | {"a repair", method_feature(method.name), *filter(used.get, used)}

    @property
    def _repairs_pairs(self) -> bool:
        return any(not target.advisory for target in self.paired_targets)

    @field_validator("method", mode="before")
    @classmethod
    def _name_the_default_method(cls, method: object, info: ValidationInfo) -> object:
        """The usual default could only be refused for a ranking, and for an endpoint or a prompt."""
        model = info.data.get("model")
        if isinstance(method, dict) and info.data.get("task") == "ranking":
            return {"name": RANKING_METHOD} | method
        if isinstance(method, dict) and model and (model.is_endpoint or model.prompt):
            return {"name": RULE_METHOD} | method
        return method

    @model_validator(mode="after")
    def _method_fits_the_model(self) -> Self:
        model, method = self.model, self.method
        if model is None and not (method.info.gives_a_rule or method.info.tries_others):
            raise ValueError(f"{method.name} needs a model; for a table of scores, use {method_feature(RULE_METHOD)}")
        if method.adapter is not None:
            if model is None or model.architecture != "transformers" or model.prompt or method.info.gives_a_rule:
                raise ValueError(
                    "method.adapter trains a transformers classifier, so it needs one and a method that trains"
                )
            if model.adapter is not None:
                raise ValueError("the model has an adapter already, which a repair trains; leave method.adapter out")
        return self

    @model_validator(mode="after")
    def _targets_can_be_repaired(self) -> Self:
        if not self.targets:
            raise ValueError("a remediation needs a fairness_target")
        if all(target.advisory for target in self.targets):
            raise ValueError("every target is advisory, so there is nothing to repair")
        for target in self.targets:
            is_only_measured = target.advisory and target.info.figure != "training_runs"
            if not target.info.repairable and not is_only_measured:
                raise ValueError(f"{target.measure} can be audited, not repaired; make it advisory, or leave it out")
        if self._repairs_pairs and not self.dataset.has_sets:
            raise ValueError("to repair a paired target, the training rows need dataset.pair_by or dataset.swap too")
        return self

    @model_validator(mode="after")
    def _quota_is_on_the_verified_rows(self) -> Self:
        if any(dataset.select_top not in (None, self.measured_dataset.select_top) for dataset in self.datasets):
            raise ValueError("a repair is judged on evaluation_dataset, so give select_top there")
        return self

    @model_validator(mode="after")
    def _datasets_are_complete(self) -> Self:
        named = {"dataset": self.dataset, "evaluation_dataset": self.evaluation_dataset}
        for name, dataset in (named | {"method.dataset": self.method.dataset}).items():
            if dataset is None:
                continue
            if dataset.label is None and not dataset.label_from_folder:
                raise ValueError(f"{name} needs label: a repair must know what it costs in accuracy")
            if self.model is not None and self.model.names_its_inputs:
                continue
            if (dataset.input if self.model else dataset.score) is None:
                raise ValueError(f"{name} needs {'input' if self.model else 'score'}")
        return self
