"""Which model to run, and how to feed it. Plug-ins import `Preprocess` from here, so this module keeps its name."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from evenhand_schemas.base import MOST_LABELS, Label, Name, Share, Spec, Uri
from evenhand_schemas.features.endpoints import InputTensors, Protocol, RequestLimits, check_endpoint_url
from evenhand_schemas.features.free_text import ANSWER, is_answer_field
from evenhand_schemas.specs.prompts import Prompt

Pixels = Annotated[int, Field(ge=1, le=2048)]
Spread = Annotated[float, Field(gt=0)]
PromptText = Annotated[str, Field(min_length=1, max_length=200_000, pattern=r"^[^\x00]*$")]

_OF_ENDPOINTS = ("protocol", "name", "credential", "requests", "tensors", "parameters")
_MOST_ANSWERS = 100


class Preprocess(Spec):
    """How an image or a text becomes the model's input. Fields left out default to the model's own."""

    size: Pixels | None = None
    """Squash each image to a square of this side (antialiased)."""

    resize: Pixels | None = None
    """Scale each image's shorter side to this length. Goes with `crop`."""

    crop: Pixels | None = None
    """Keep the central square of this side."""

    interpolation: Literal["bilinear", "bicubic", "nearest", "lanczos"] | None = None
    """How to resize. The default is the model's own, else bilinear."""

    mean: float | Annotated[list[float], Field(min_length=1, max_length=3)] | None = None
    """Subtracted from pixels in 0 to 1: one number, or one for each of red, green and blue."""

    std: Spread | Annotated[list[Spread], Field(min_length=1, max_length=3)] | None = None
    """Divides the pixels after `mean`."""

    on_device: bool | None = None
    """Decode and resize JPEG files on the GPU. The pixels differ a little from Pillow's, so a close call may flip."""

    max_length: int | None = Field(default=None, ge=3, le=100_000)
    """Cut each text to this many tokens."""

    @model_validator(mode="after")
    def _one_geometry(self) -> Self:
        if self.size is not None and (self.resize is not None or self.crop is not None):
            raise ValueError("give either size, or resize with crop, not both")
        if (self.resize is None) != (self.crop is None):
            raise ValueError("resize and crop go together; to squash images to a square, give size")
        for field in ("mean", "std"):
            values = getattr(self, field)
            if isinstance(values, list) and len(values) == 2:
                raise ValueError(f"{field} takes one number, or three for red, green and blue")
        return self


class AdapterSpec(Spec):
    """A LoRA adapter for a transformers model."""

    uri: Uri
    """The folder that `peft` saved, its zip, or `hf://owner/name`."""


class ModelSpec(Spec):
    """A checkpoint or an endpoint, and what is needed to run it."""

    uri: Uri | None = Field(default=None, examples=["s3://models/gender.safetensors"])
    """A saved model or checkpoint, a model folder or its zip, `hf://owner/name`, or an endpoint's URL."""

    architecture: Name = Field(examples=["torchvision:shufflenet_v2_x0_5"])
    """How to load the file.

    For tables: `lightgbm`, `xgboost`, `catboost`, `sklearn` or `mlflow`. For networks: `torchvision:NAME`,
    `timm:NAME`, `transformers`, `mlp`, `builtin:NAME` or an installed plug-in. For either: `onnx`.
    For a model that is served: `endpoint`.
    """

    classes: list[Label] | None = Field(default=None, min_length=2, max_length=50_000, examples=[["Female", "Male"]])
    """The names of the outputs, in order. The default is the model's own, else 0, 1, 2 and so on."""

    threshold: Share | None = None
    """A binary model predicts `positive_label` (else its second class) from this probability up. Default: argmax."""

    thresholds: dict[Name, Share] | list[Share] | None = Field(default=None, max_length=MOST_LABELS)
    """For the task `multilabel`: each label's own threshold, by name or in order. The others take `threshold`."""

    score_of: Label | None = None
    """The class whose probability `threshold` cuts, where that is not `positive_label`."""

    preprocess: Preprocess | None = None
    """How inputs are prepared. Required for an image model that does not carry its own."""

    categories: dict[Name, Annotated[list[Label], Field(max_length=100_000)]] = Field(
        default_factory=dict, max_length=20_000
    )
    """For a table model that was saved without its categories: each column's values, in the order of their codes."""

    missing_category: str | None = Field(default=None, max_length=500)
    """For CatBoost and ONNX, which take no blank text: the text that stood for a blank cell in training."""

    missing: float | None = Field(default=None, examples=[-999])
    """For a table model: the number that stands for a missing value, as XGBoost's `missing` does."""

    offset: Name | None = None
    """For a booster: the column that is added to its margin, as `base_margin`, `init_score` or `baseline` was."""

    prohibited_inputs: list[Name] = Field(default_factory=list, max_length=200, examples=[["sex", "race"]])
    """Columns that the model must not read. The job fails if it reads one."""

    precision: Literal["auto", "single"] = "auto"
    """With `auto`, a large audit may run a network in half precision, and only its close calls in single precision.

    The predictions are the same either way. With `single`, no score is rounded.
    """

    mixed_precision: bool = False
    """Train in bfloat16 where that is safe, and predict in it with no second run. A close call may flip."""

    width: int | None = Field(default=None, ge=1, le=4096)
    """For `builtin:` networks: the channels of a ResNet's first stage, or the units of a hidden layer."""

    output: Name | None = None
    """For ONNX or an endpoint: the output that holds the class scores, where there are several."""

    output_kind: Literal["logits", "probabilities"] | None = None
    """For ONNX, an endpoint or a live torch module: what its output holds. The default is read from the model."""

    adapter: AdapterSpec | None = None
    """For `transformers`: an adapter to apply to the model. A repair then changes only the adapter."""

    prompt: PromptText | None = Field(default=None, examples=["{application} Approve it? Answer yes or no."])
    """Makes a language model the decider. Each `{column}` is filled in from a row, and `classes` are the answers."""

    system_prompt: PromptText | None = None
    """A system message to put before `prompt`. It has no fields."""

    judge: "ModelSpec | None" = None
    """A second model, whose class for the text that this one writes is the prediction.

    This model then has a `prompt` and no `classes`. The judge is a text classifier, or a language model whose own
    prompt shows the text as `{answer}`.
    """

    max_new_tokens: int | None = Field(default=None, ge=1, le=100_000)
    """With `judge`: the most tokens that the model may write for a row. The default is 256."""

    protocol: Protocol | None = None
    """For an endpoint: KServe's V2 protocol, MLflow's scoring server, or OpenAI's chat completions."""

    name: Name | None = None
    """For the protocol `openai`: the model to ask for."""

    credential: str | None = Field(default=None, pattern=r"^[A-Za-z][A-Za-z0-9_]{0,29}$")
    """For an endpoint: the name of a secret that the operator has set. It is never the secret itself."""

    requests: RequestLimits | None = None
    """For an endpoint: how many requests to send, how quickly, and how long to wait."""

    tensors: InputTensors | None = None
    """For the protocol `kserve_v2`: how to lay out the inputs."""

    parameters: dict[Name, JsonValue] = Field(default_factory=dict, max_length=50, examples=[{"seed": 1}])
    """For an endpoint: the protocol's own options. For `openai` they join the request, and a null removes one."""

    @property
    def is_endpoint(self) -> bool:
        return self.architecture == "endpoint"

    @property
    def parts(self) -> "dict[str, ModelSpec]":
        """This model and any judge, each by its place in a spec."""
        return {"model": self} | ({"model.judge": self.judge} if self.judge else {})

    @property
    def calls_an_endpoint(self) -> bool:
        return any(part.is_endpoint for part in self.parts.values())

    @property
    def names_its_inputs(self) -> bool:
        """Whether `dataset.input` may be left out."""
        return self.reads_raw_columns or self.prompt is not None

    @property
    def reads_raw_columns(self) -> bool:
        """Whether it may be a model that names its own inputs, and that is no torch network."""
        return self.architecture in ("lightgbm", "xgboost", "catboost", "sklearn", "mlflow", "onnx", "live")

    @model_validator(mode="after")
    def _precision_can_change(self) -> Self:
        if self.mixed_precision and self.architecture == "onnx":
            raise ValueError("an ONNX model runs in the precision that it was exported in; leave mixed_precision out")
        if self.mixed_precision and self.precision != "auto":
            raise ValueError(f'mixed_precision cannot go with the precision "{self.precision}"; keep one of them')
        return self

    @model_validator(mode="after")
    def _options_fit_the_inputs(self) -> Self:
        if self.missing is not None and not (self.reads_raw_columns or self.is_endpoint):
            raise ValueError("missing is for a model that takes blank cells: a booster, a pipeline or an endpoint")
        if self.offset is not None and not self.reads_raw_columns:
            raise ValueError("offset is for LightGBM, XGBoost and CatBoost models")
        return self

    @model_validator(mode="after")
    def _endpoint_is_complete(self) -> Self:
        if not self.is_endpoint:
            if given := [name for name in _OF_ENDPOINTS if getattr(self, name)]:
                raise ValueError(f'{given[0]} is for the architecture "endpoint"')
            return self
        check_endpoint_url(self.uri or "")
        if self.protocol is None:
            raise ValueError("an endpoint needs protocol: kserve_v2, mlflow or openai")
        if self.protocol == "openai" and self.prompt is None:
            raise ValueError("the protocol openai needs prompt")
        if self.protocol != "openai" and self.system_prompt is not None:
            raise ValueError("system_prompt is for the protocol openai, or for a local model")
        if self.protocol != "kserve_v2" and self.tensors is not None:
            raise ValueError("tensors is for the protocol kserve_v2")
        if self.mixed_precision or (self.preprocess and (self.preprocess.max_length or self.preprocess.on_device)):
            raise ValueError("an endpoint runs its own model, so it takes no mixed_precision, max_length or on_device")
        return self

    @model_validator(mode="after")
    def _prompt_can_be_answered(self) -> Self:
        if self.adapter is not None and self.architecture != "transformers":
            raise ValueError('adapter is for the architecture "transformers"')
        if self.prompt is None:
            if self.system_prompt is not None:
                raise ValueError("system_prompt needs prompt")
            return self
        if self.architecture not in ("transformers", "endpoint"):
            raise ValueError('prompt is for the architectures "transformers" and "endpoint"')
        if self.judge is None and (not self.classes or len(self.classes) > _MOST_ANSWERS):
            raise ValueError(
                f"prompt needs classes: the answers that are allowed, at most {_MOST_ANSWERS}. "
                "For free text, give a judge in their place"
            )
        if self.preprocess is not None:
            raise ValueError("a prompt is never cut short, so it takes no preprocess")
        Prompt.parse(self.prompt)
        return self

    @model_validator(mode="after")
    def _judge_reads_the_answer(self) -> Self:
        if (judge := self.judge) is None:
            if self.max_new_tokens is not None:
                raise ValueError("max_new_tokens limits free text, so it needs judge")
            return self
        if self.prompt is None:
            raise ValueError("judge needs prompt: the question that the first model answers in free text")
        if self.classes:
            raise ValueError("with judge, the model writes free text; give the classes in judge.classes")
        if self.is_endpoint and self.protocol != "openai":
            raise ValueError("an endpoint writes free text only by the protocol openai")
        if judge.judge is not None:
            raise ValueError("a judge gives a class, so it takes no judge of its own")
        if judge.architecture not in ("transformers", "endpoint"):
            raise ValueError('a judge reads text, so its architecture is "transformers" or "endpoint"')
        if judge.prompt is not None and not any(map(is_answer_field, Prompt.parse(judge.prompt).columns)):
            raise ValueError(
                f"the judge's prompt never shows what the model wrote; put {{{ANSWER}}} where that text belongs"
            )
        return self

    @model_validator(mode="after")
    def _decides_as_its_judge_does(self) -> Self:
        """These fields mean the same on the model and on its judge. They are kept on the model."""
        if (judge := self.judge) is None:
            return self
        for name in ("threshold", "score_of"):
            if (value := getattr(judge, name)) is not None:
                if getattr(self, name) not in (None, value):
                    raise ValueError(f"{name} and judge.{name} differ; keep one of them")
                setattr(self, name, value)
        if added := [name for name in judge.prohibited_inputs if name not in self.prohibited_inputs]:
            self.prohibited_inputs = [*self.prohibited_inputs, *added]
        if judge.threshold is not None or judge.score_of is not None:
            self.judge = judge.model_copy(update={"threshold": None, "score_of": None})
        return self
