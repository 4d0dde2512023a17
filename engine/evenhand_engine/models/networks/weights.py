"""Fit a checkpoint's weights to an architecture, through prefixes and replaced heads."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from evenhand_engine.data.names import listed
from evenhand_engine.models.networks.checkpoint import Checkpoint, StateDict
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_schemas.errors import InputError


def own_keys(checkpoint: Checkpoint, expected: Collection[str]) -> dict[str, str]:
    """Maps the architecture's keys to the file's, which may sit under a prefix such as `module.` or `model.`."""
    keys = {key.replace("_orig_mod.", ""): key for key in checkpoint.weights}
    anchor = next(iter(expected))
    prefixes = [key.removesuffix(anchor) for key in keys if f".{key}".endswith(f".{anchor}")] or [""]
    matches = {prefix: sum(prefix + key in keys for key in expected) for prefix in prefixes}
    best = [prefix for prefix in prefixes if matches[prefix] == max(matches.values())]
    if len(best) > 1:
        raise InputError(
            f"{checkpoint.name} holds several copies of the network, under {listed(best)}. Save one alone."
        )
    beside = [key for key in keys if not key.startswith(best[0]) and checkpoint.weights[keys[key]].ndim > 1]
    if beside:
        raise InputError(
            f'{checkpoint.name} has weights outside "{best[0]}" ({listed(beside[:5])}), so its network is more than '
            "this architecture. Export it to ONNX, or install it as a plug-in."
        )
    return {key.removeprefix(best[0]): stored for key, stored in keys.items() if key.startswith(best[0])}


def with_weights(
    model: NetworkModel, checkpoint: Checkpoint, architecture: str, keys: dict[str, str] | None = None
) -> NetworkModel:
    """Load strictly, and remember how to write the weights back."""
    core, stored = model.network.core, checkpoint.weights
    expected = core.state_dict()
    keys = keys or own_keys(checkpoint, expected)
    faults = []
    if missing := [key for key in expected if key not in keys and not key.endswith("num_batches_tracked")]:
        faults.append(f"it lacks {len(missing)} keys ({listed(missing[:3])})")
    if extra := [key for key in keys if key not in expected]:
        faults.append(f"it has {len(extra)} keys too many ({listed(extra[:3])})")
    if misshapen := [key for key in keys if key in expected and stored[keys[key]].shape != expected[key].shape]:
        key = misshapen[0]
        faults.append(f"{key} has shape {list(stored[keys[key]].shape)}, not {list(expected[key].shape)}")
    if faults:
        raise InputError(f"{checkpoint.name} does not fit the architecture {architecture}: {'; '.join(faults)}.")
    core.load_state_dict({**expected, **{key: stored[name] for key, name in keys.items()}})

    def save(tuned: nn.Module, folder: Path) -> Path:
        weights, path = tuned.state_dict(), folder / f"model{Path(checkpoint.name).suffix}"
        checkpoint.save({name: weights[key] for key, name in keys.items()}, path)
        return path

    return replace(model, save=save, precision=precision_of(stored), guesses=[*model.guesses, *checkpoint.guesses])


def precision_of(weights: StateDict) -> torch.dtype:
    return max((tensor for tensor in weights.values() if tensor.is_floating_point()), key=torch.numel).dtype


def linear_stack(weights: StateDict, prefix: str = "") -> nn.Sequential | None:
    """The `nn.Sequential` of Linear layers with ReLU between that these weights came from, if they are only that."""
    pattern = re.compile(rf"{re.escape(prefix)}(\d{{1,3}})\.(weight|bias)")
    matches = [pattern.fullmatch(key) for key in weights if key.startswith(prefix)]
    places = sorted({int(match[1]) for match in matches if match})
    shapes = [weights[key].shape for place in places if (key := f"{prefix}{place}.weight") in weights]
    if not places or not all(matches) or [len(shape) for shape in shapes] != [2] * len(places):
        return None
    layers: list[nn.Module] = [nn.Identity() for _ in range(places[-1] + 1)]
    for place, (outputs, inputs) in zip(places, shapes, strict=True):
        layers[place] = nn.Linear(inputs, outputs, bias=f"{prefix}{place}.bias" in weights)
        if place != places[-1]:
            layers[place + 1] = nn.ReLU()
    return nn.Sequential(*layers)


def build_for(
    checkpoint: Checkpoint, build: Callable[[int | None], nn.Module], likely_outputs: int | None = None
) -> tuple[nn.Module, list[str]]:
    """`build(outputs)` with the head that the checkpoint has, and any warning about a guess that this took."""
    core = build(likely_outputs)
    stored, expected = checkpoint.weights, core.state_dict()
    weights = {key: stored[name] for key, name in own_keys(checkpoint, expected).items()}
    if likely_outputs is not None:
        # A large network takes seconds to build, and this one often fits already.
        fits = all(key in expected and expected[key].shape == weight.shape for key, weight in weights.items())
        return (core, []) if fits else build_for(checkpoint, build)
    layers = [name for name, layer in core.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    head = layers[-1]
    stack = linear_stack(weights, f"{head}.")
    if stack is None and f"{head}.weight" not in weights and "." in head:
        head = head.rpartition(".")[0]
        stack = linear_stack(weights, f"{head}.")
    if stack is not None:
        core.set_submodule(head, stack)
        deep = sum(isinstance(layer, nn.Linear) for layer in stack) > 1
        guess = f'The head "{head}" has several layers. A checkpoint does not say what lies between; ReLU was used.'
        return core, [guess] * deep
    found = weights.get(f"{head}.weight")
    if found is None or found.ndim < 2 or found.shape == core.get_parameter(f"{head}.weight").shape:
        return core, []
    return build(len(found)), []
