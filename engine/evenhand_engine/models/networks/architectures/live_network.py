"""A torch module of the caller's own class."""

import copy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from evenhand_engine.models.inputs.preprocessing import complete_preprocess
from evenhand_engine.models.networks.network_model import NetworkModel, image_model, number_model
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_ROUNDING = 1e-3


class _Logits(nn.Module):
    """Undoes a module's own sigmoid or softmax, which the engine would otherwise apply a second time."""

    def __init__(self, inner: nn.Module, *, is_softmax: bool) -> None:
        super().__init__()
        self.inner, self.is_softmax = inner, is_softmax

    def forward(self, inputs: Tensor) -> Tensor:
        chances: Tensor = self.inner(inputs).reshape(len(inputs), -1)
        if ((chances < -_ROUNDING) | (chances > 1 + _ROUNDING)).any():
            raise InputError('The outputs of the module are not all probabilities. Set output_kind="logits".')
        return chances.clamp(min=1e-30).log() if self.is_softmax else chances.logit(1e-7)


def live_network(
    module: nn.Module, spec: ModelSpec, columns: list[str], write: Callable[[Any, Path], Path]
) -> NetworkModel:
    """The module takes a batch of numbers, or of images where `preprocess` is given. It is left unchanged."""
    if not columns:
        raise InputError("A torch module does not name its inputs. List their columns, in order, with input=[...].")
    core = copy.deepcopy(module).float()
    model = (
        number_model(core)
        if spec.preprocess is None
        else image_model(core, complete_preprocess(spec.preprocess, None, "live"))
    )
    model.ready_to_predict(spec)
    is_probability = spec.output_kind == "probabilities"
    if spec.output_kind != "logits" and (step := _last_step(model, len(columns), is_probability=is_probability)):
        model.network.core = _Logits(core, is_softmax=step == "softmax")
        model = replace(model, task="classification" if step == "softmax" else None)

    def save(tuned: nn.Module, folder: Path) -> Path:
        # Loading into a copy keeps the caller's device, precision and frozen layers.
        repaired = copy.deepcopy(module)
        repaired.load_state_dict((tuned.inner if isinstance(tuned, _Logits) else tuned).state_dict())
        return write(repaired, folder)

    return replace(model, save=save, libraries=("torch",))


def _last_step(model: NetworkModel, columns: int, *, is_probability: bool) -> str | None:
    """Name the function that makes its outputs probabilities. Logits leave the range of 0 to 1 on wild inputs."""
    example, random = model.inputs.example(columns), np.random.default_rng(0)
    shape = (32, *example.shape[1:])
    wild = (
        random.integers(0, 256, shape)
        if example.dtype == np.uint8
        else random.normal(size=shape) * np.logspace(-1, 3, 32)[:, None]
    )
    try:
        values = model.outputs(wild.astype(example.dtype)).values
    except (RuntimeError, IndexError, ValueError):
        # An embedding takes only its own indices. A real misfit is reported when the loader runs the model.
        if not is_probability and not isinstance([*model.network.modules()][-1], nn.Sigmoid | nn.Softmax):
            return None
        try:
            values = model.outputs(example).values
        except (RuntimeError, IndexError, ValueError):
            return None
    if not is_probability and not ((values >= 0) & (values <= 1)).all():
        return None
    return "softmax" if values.shape[1] > 1 and np.allclose(values.sum(1), 1, atol=1e-3) else "sigmoid"
