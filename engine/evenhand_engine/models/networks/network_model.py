"""A model that is a torch network."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.abilities import Tuner
from evenhand_engine.models.inputs.kinds import Images, NumberColumns, Texts
from evenhand_engine.models.inputs.preprocessing import resizing_of
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.running.device import (
    device_kind,
    device_name,
    gpu,
    pick_device,
    precision_for,
    quick_precisions,
)
from evenhand_engine.models.networks.running.device_resizing import DeviceResizing
from evenhand_engine.models.networks.running.parallel_batches import NetworkCopies, run_in_parallel
from evenhand_engine.models.networks.running.stored_weights import hold_as_stored, widen
from evenhand_engine.models.networks.training.tuner import NetworkTuner
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.base import as_list
from evenhand_schemas.model_spec import ModelSpec, Preprocess
from evenhand_schemas.specs.remediation import Method

# The bytes that a batch's largest layer may make. A CPU is quickest while they fit its cache, and a GPU needs many.
_CPU_BYTES, _SHARE_OF_A_GPU = 2**24, 1 / 64
_MOST_IMAGES = {"cpu": 1024, "gpu": 4096}
_FEWEST_VALUES_TO_GAIN = 3 * 96 * 96
_TEXTS = {"cpu": 64, "gpu": 256}


class NewAdapter(NamedTuple):
    """How to give a core an adapter of some rank, and how to save that adapter alone."""

    add: Callable[[nn.Module, int], nn.Module]
    save: Callable[[nn.Module, Path], Path]


@dataclass(frozen=True, kw_only=True)
class NetworkModel(Model):
    network: Network
    save: Callable[[nn.Module, Path], Path] | None = None
    """Writes a tuned core into a folder, in the checkpoint's format."""

    precision: torch.dtype = torch.float32
    """How the checkpoint stores its weights."""

    has_adapter: bool = False
    """Whether only its adapter may change. The other weights are marked as needing no gradient."""

    new_adapter: NewAdapter | None = None
    device: str = field(default_factory=device_name)

    @property
    def why_not_tunable(self) -> str | None:
        return "its weights cannot be saved again" if self.save is None else None

    def held_as_stored(self) -> Self:
        """This suits a library's own architectures. A caller's code may take a weight's precision for its inputs'."""
        hold_as_stored(self.network.core, self.precision)
        return self

    def ready_to_predict(self, spec: ModelSpec) -> Self:
        self.network.eval().to(pick_device()).lower_precision = precision_for(mixed_precision=spec.mixed_precision)
        return self

    def ready_to_train(self) -> Self:
        widen(self.network.core)
        # These hold copies of the layers as they were.
        for name in ("_copies", "in_lower_precisions"):
            vars(self).pop(name, None)
        return self

    @cached_property
    def in_lower_precisions(self) -> Sequence[Self]:
        """A network of numbers or of tiny images is about as quick as reading its inputs, so it would gain nothing."""
        is_tiny = isinstance(self.inputs, Images) and self.inputs.example(1)[0].size < _FEWEST_VALUES_TO_GAIN
        can_gain = not (is_tiny or self.reads_columns or self.network.lower_precision)
        return [self._computing_in(precision) for precision in quick_precisions() if can_gain]

    def _computing_in(self, precision: torch.dtype) -> Self:
        network = copy.copy(self.network)
        network.lower_precision = precision
        return replace(self, network=network, is_rounded=True)

    def outputs(self, batch: Batch) -> Outputs:
        with torch.inference_mode():
            return _outputs(self.network, batch)

    def run(self, batches: Iterator[tuple[Rows, Batch]], rows: int, keep: Callable[[Rows, Outputs], None]) -> None:
        run_in_parallel(self.network, batches, rows, _outputs, keep, self._copies)

    @cached_property
    def _copies(self) -> NetworkCopies:
        """An audit runs its model once for each look and shard. Training always works on another network."""
        return NetworkCopies()

    @cached_property
    def _bytes_a_row(self) -> int:
        return _largest_layer_bytes(self)

    def batch_size(self, context: Context) -> int:
        device = self.network.device
        kind = device_kind(device)
        if isinstance(self.inputs, Images):
            room = gpu().get_device_properties(device).total_memory * _SHARE_OF_A_GPU if kind == "gpu" else _CPU_BYTES
            usual = min(int(room // self._bytes_a_row), _MOST_IMAGES[kind])
        elif isinstance(self.inputs, Texts):
            usual = _TEXTS[kind]
        else:
            return super().batch_size(context)
        return max(1, int(usual * context.batch_scale))

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> Tuner[Any]:
        assert self.save is not None
        self.ready_to_train()
        if method.adapter is not None and self.new_adapter is not None:
            network = copy.deepcopy(self.network)
            network.core = self.new_adapter.add(network.core, method.adapter.rank).eval()
            adapted = replace(self, network=network, save=self.new_adapter.save, precision=torch.float32)
            return replace(adapted, has_adapter=True, new_adapter=None).tuner(method, search_inputs, context)
        return NetworkTuner(
            self.network,
            self.inputs.name,
            self.precision,
            self.save,
            self.batch_size(context),
            method,
            search_inputs,
            context,
            self.has_adapter,
        )


def image_model(core: nn.Module, preprocess: Preprocess) -> NetworkModel:
    resizing = resizing_of(preprocess)
    inputs = Images(DeviceResizing(**vars(resizing)) if preprocess.on_device else resizing)
    network = Network(core, as_list(preprocess.mean), as_list(preprocess.std))
    return NetworkModel(network=network, inputs=inputs, preprocess=preprocess)


def number_model(core: nn.Module, *, takes_blanks: bool = False) -> NetworkModel:
    return NetworkModel(network=Network(core), inputs=NumberColumns(takes_blanks))


def _outputs(network: Network, batch: NetworkBatch) -> Outputs:
    return Outputs(network.outputs(network.encode(batch)).cpu().numpy())


@torch.no_grad()
def _largest_layer_bytes(model: NetworkModel) -> int:
    """Measure the largest output that any layer makes for one row."""
    network, batch = model.network, model.inputs.example(1)
    sizes, was_training = [4 * batch[0].size], network.training

    def note(_: object, __: object, made: object) -> None:
        if isinstance(made, Tensor):
            sizes.append(made.nbytes // len(batch))

    hooks = [layer.register_forward_hook(note) for layer in network.modules()]
    network.eval().outputs(network.encode(batch))
    network.train(was_training)
    for hook in hooks:
        hook.remove()
    return int(max(sizes))
