"""Architectures that the operator installs, under the entry-point group `evenhand.architectures`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import Literal

from torch import nn

from evenhand_engine.data.names import listed
from evenhand_engine.models.inputs.preprocessing import complete_preprocess
from evenhand_engine.models.loading import LOADERS
from evenhand_engine.models.networks.network_model import NetworkModel, image_model, number_model
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess

_GROUP = "evenhand.architectures"


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """What an entry point names."""

    build: Callable[[int], nn.Module]
    """Makes the untrained network for a number of classes. It maps a batch of inputs to logits."""

    reads: Literal["image", "numbers"]
    classes: Sequence[str] = ()
    preprocess: Preprocess | None = None
    takes_blanks: bool = False
    """Whether a blank number may reach the network, as NaN."""


def build_plugin(spec: ModelSpec, class_count: int | None) -> NetworkModel:
    installed = entry_points(group=_GROUP)
    if spec.architecture not in installed.names:
        known = [*(name + "NAME" * name.endswith(":") for name in LOADERS), *sorted(installed.names)]
        raise InputError(f'The architecture "{spec.architecture}" is unknown. Use one of {listed(known)}.')
    architecture: Architecture = installed[spec.architecture].load()
    class_count = class_count or len(architecture.classes)
    if not class_count:
        raise InputError(f"The architecture {spec.architecture} needs model.classes.")
    core = architecture.build(class_count)
    model = number_model(core, takes_blanks=architecture.takes_blanks)
    if architecture.reads == "image":
        model = image_model(core, complete_preprocess(spec.preprocess, architecture.preprocess, spec.architecture))
    return replace(model, classes=tuple(architecture.classes))
