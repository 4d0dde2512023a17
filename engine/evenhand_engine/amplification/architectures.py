"""A design's network with fresh weights."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import nn

from evenhand_engine.amplification.designs import SVM
from evenhand_engine.context import Context
from evenhand_engine.models.networks.architectures.untrained import load_network, untrained_model
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_schemas.model_spec import ModelSpec

# Takes the number of classes, and returns a model with fresh weights.
Build = Callable[[int], NetworkModel]


def builder(spec: ModelSpec, columns: list[str], context: Context) -> Build:
    """A checkpoint, where there is one, lends its layer sizes, tokenizer and preprocessing, and none of its weights."""
    if spec.uri is not None:
        loaded = load_network(spec, columns, context)
        if spec.architecture == "mlp":
            return lambda classes: _with_core(loaded, _fresh_stack(loaded.network.core, classes))
        if spec.architecture == "transformers":
            return lambda classes: _with_core(loaded, _fresh_transformer(loaded.network.core, classes))
        spec = spec.model_copy(update={"preprocess": loaded.preprocess})
    if spec.architecture == SVM:
        # The machine is no network, but it reads its inputs as the builtin ones do.
        reader = untrained_model(spec.model_copy(update={"architecture": "builtin:fc3", "width": 1}), columns, "01")
        return lambda classes: _with_core(reader, nn.Flatten())
    return lambda classes: untrained_model(spec, columns, [str(index) for index in range(classes)])


def _with_core(model: NetworkModel, core: nn.Module) -> NetworkModel:
    network = copy.deepcopy(model.network)
    network.core = core
    return replace(model, network=network.to(model.network.device))


def _fresh_stack(stack: nn.Module, classes: int) -> nn.Module:
    *hidden, last = (layer for layer in stack.children() if isinstance(layer, nn.Linear))
    layers = [part for layer in hidden for part in (nn.Linear(layer.in_features, layer.out_features), nn.ReLU())]
    return nn.Sequential(*layers, nn.Linear(last.in_features, classes))


def _fresh_transformer(core: Any, classes: int) -> nn.Module:
    config = copy.deepcopy(core.config)
    config.num_labels = classes
    fresh: nn.Module = type(core)(config)
    return fresh
