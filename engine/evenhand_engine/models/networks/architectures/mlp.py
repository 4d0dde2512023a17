"""`mlp`: an `nn.Sequential` of Linear layers with ReLU between, sized from its weights."""

import itertools
import re
from dataclasses import replace

from torch import nn

from evenhand_engine.context import Context
from evenhand_engine.data.names import listed
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.networks.checkpoint import Checkpoint, read_checkpoint
from evenhand_engine.models.networks.network_model import NetworkModel, number_model
from evenhand_engine.models.networks.weights import linear_stack, with_weights
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_KEY = re.compile(r"(.*?)(\d{1,3})\.(weight|bias)")


def load_mlp(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> NetworkModel:
    return mlp_from(read_checkpoint(files.path, files.name, context.limits), len(columns)).ready_to_predict(spec)


def mlp_from(checkpoint: Checkpoint, input_columns: int) -> NetworkModel:
    stored = checkpoint.weights
    matches = [match for key in stored if (match := _KEY.fullmatch(key))]
    places = sorted({int(match[2]) for match in matches})
    # Dropout leaves gaps between the layers' numbers. Renumbering them leaves room for exactly one ReLU.
    keys = {f"{2 * places.index(int(match[2]))}.{match[3]}": match[0] for match in matches}
    stack = linear_stack({key: stored[name] for key, name in keys.items()})
    if stack is None or len(keys) < len(stored) or len({match[1] for match in matches}) > 1:
        raise InputError(
            f"{checkpoint.name} does not fit the architecture mlp, a Sequential of Linear layers with ReLU between. "
            f"Its keys start {listed(list(stored)[:6])}."
        )
    linear = [layer for layer in stack if isinstance(layer, nn.Linear)]
    if any(first.out_features != second.in_features for first, second in itertools.pairwise(linear)):
        raise InputError(f"{checkpoint.name} does not fit the architecture mlp: its layers' sizes do not follow on.")
    if linear[0].in_features != input_columns:
        raise InputError(
            f"{checkpoint.name} takes {linear[0].in_features} numbers a row, but dataset.input names {input_columns}."
        )
    model = number_model(stack)
    if any(second - first == 1 for first, second in itertools.pairwise(places)):
        model = replace(model, guesses=[f"{checkpoint.name} leaves no gap for its activations; ReLU was used."])
    return with_weights(model, checkpoint, "mlp", keys)
