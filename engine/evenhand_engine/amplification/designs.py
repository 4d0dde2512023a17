"""What is trained: an audit's one design, or each setting of a study's sweep."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from pydantic import JsonValue

from evenhand_engine.data.names import as_text
from evenhand_schemas.base import Spec
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.amplification import AmplificationSpec, Mode, Training
from evenhand_schemas.specs.study import GroupBoost, StudySpec

SVM = "builtin:svm"


class Design(Spec):
    model: ModelSpec
    mode: Mode
    training: Training
    oversample: GroupBoost | None = None
    extra_data: GroupBoost | None = None

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def plain(self) -> Self:
        """The design of the isolated models, which a boost to one group does not touch."""
        return self.changed(oversample=None, extra_data=None)


@dataclass(frozen=True)
class NamedDesign:
    name: str
    design: Design
    swept: str | None = None
    value: JsonValue = None


def design_of(protocol: AmplificationSpec, model: ModelSpec) -> Design:
    return Design(model=model, mode=protocol.mode_for(model), training=protocol.training)


def settings_of(spec: StudySpec) -> list[NamedDesign]:
    """The study's own design comes first, where the sweep is empty or needs it as a control."""
    base, sweep = design_of(spec, spec.model), spec.sweep
    settings = list(_variations(spec, base))
    if not settings or sweep.gradient_penalty or sweep.oversample or sweep.extra_data:
        settings.insert(0, NamedDesign(_model_name(spec.model), base))
    names = [setting.name for setting in settings]
    return [
        NamedDesign(f"{setting.name} ({index + 1})", setting.design, setting.swept, setting.value)
        if setting.name in names[:index]
        else setting
        for index, setting in enumerate(settings)
    ]


def _variations(spec: StudySpec, base: Design) -> Iterator[NamedDesign]:
    sweep = spec.sweep
    for model in sweep.architecture:
        if isinstance(model, str):
            width = spec.model.width if model == spec.model.architecture else None
            model = ModelSpec(architecture=model, preprocess=spec.model.preprocess, width=width)
        if model.architecture == "onnx":
            raise InputError("An ONNX model can be audited, but not trained or read for features.")
        design = base.changed(model=model, mode="full" if model.uri is None else "head")
        yield NamedDesign(_model_name(model), design, "architecture", _model_name(model))
    for width in sweep.width:
        yield NamedDesign(
            f"width {width}", base.changed(model=spec.model.model_copy(update={"width": width})), "width", width
        )
    for field in ("weight_decay", "steps", "gradient_penalty"):
        for value in getattr(sweep, field):
            design = base.changed(training=spec.training.model_copy(update={field: value}))
            yield NamedDesign(f"{field.replace('_', ' ')} {value:g}", design, field, value)
    for field in ("oversample", "extra_data"):
        for boost in getattr(sweep, field):
            name = f"{field.replace('_', ' ')} {as_text(boost.group)} ×{boost.factor:g}"
            yield NamedDesign(name, base.changed(**{field: boost}), field, boost.factor)


def _model_name(model: ModelSpec) -> str:
    if model.uri is None:
        return model.architecture + (f" (width {model.width})" if model.width else "")
    return model.uri.rstrip("/").rpartition("/")[2]
