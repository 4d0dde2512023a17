"""A model of situations: a network that gives the potentials of a CRF, in a checkpoint that carries its vocabulary."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, TypeAdapter, ValidationError
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.names import listed
from evenhand_engine.models.inputs.preprocessing import UNSCALED, complete_preprocess, side_of
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.loading import find_loader
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from evenhand_engine.models.networks.architectures.crf import SituationCRF, Vocabulary
from evenhand_engine.models.networks.architectures.torchvision_models import build_torchvision
from evenhand_engine.models.networks.checkpoint import Checkpoint, read_checkpoint
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.network_model import NetworkModel, image_model
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel
from evenhand_engine.models.networks.training.situation_tuner import SituationTuner
from evenhand_engine.models.networks.weights import with_weights
from evenhand_engine.models.plugins import build_plugin
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.remediation import Method

_BUILT_IN = {f"builtin:crf_{name}": name for name in ("resnet18", "resnet34", "resnet50")}
_TORCHVISION = "torchvision:"
_SOME = Field(min_length=1)
_VOCABULARY: TypeAdapter[Vocabulary] = TypeAdapter(
    Annotated[dict[str, Annotated[dict[str, Annotated[list[str], _SOME]], _SOME]], _SOME]
)


class _WithVocabulary(nn.Module):
    def __init__(self, potentials: nn.Module, vocabulary: Tensor) -> None:
        super().__init__()
        self.potentials = potentials
        self.register_buffer("vocabulary", vocabulary)

    def forward(self, inputs: Tensor) -> Tensor:
        potentials: Tensor = self.potentials(inputs)
        return potentials


@dataclass(frozen=True, kw_only=True)
class SituationModel(NetworkModel):
    crf: SituationCRF

    def outputs(self, batch: Batch) -> Outputs:
        with torch.inference_mode():
            return self._decode(self.network, batch)

    def run(self, batches: Iterator[tuple[Rows, Batch]], rows: int, keep: Callable[[Rows, Outputs], None]) -> None:
        run_in_parallel(self.network, batches, rows, self._decode, keep)

    @property
    def why_not_tunable(self) -> str | None:
        reads_images = self.inputs.name == "image"
        return super().why_not_tunable if reads_images else "its samples would be new images, and it reads none"

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> SituationTuner:
        assert self.save is not None
        running = self.network, self.inputs.name, self.precision, self.save, self.batch_size(context)
        return SituationTuner(*running, method, search_inputs, context, criterion=self.crf.loss, crf=self.crf)

    def _decode(self, network: Network, batch: NetworkBatch) -> Outputs:
        potentials = network.outputs(network.encode(batch))
        if potentials.shape[1] != self.crf.size:
            raise InputError(f"The network has {potentials.shape[1]:,} outputs, for {self.crf.size:,} potentials.")
        situations = np.array([situation.text() for situation in self.crf.best(potentials)])
        # A row's sum is a number only if all of its potentials are.
        return Outputs(potentials.sum(1, keepdim=True).cpu().numpy(), situations=situations)


def untrained_situation_model(spec: ModelSpec, crf: SituationCRF, stored: Tensor | None = None) -> SituationModel:
    """`stored` is the vocabulary as a checkpoint holds it."""
    if spec.architecture in _BUILT_IN:
        preprocess = complete_preprocess(spec.preprocess, UNSCALED, "builtin")
        shape = (3, side_of(preprocess), side_of(preprocess))
        model = image_model(build_builtin(_BUILT_IN[spec.architecture], shape, crf.size, spec.width), preprocess)
    elif spec.architecture.startswith(_TORCHVISION):
        preprocess = complete_preprocess(spec.preprocess, None, "torchvision")
        name = spec.architecture.removeprefix(_TORCHVISION)
        model = image_model(build_torchvision(name, crf.size, side_of(preprocess)), preprocess)
    else:
        model = replace(build_plugin(spec, crf.size), classes=())
    model.network.core = _WithVocabulary(model.network.core, crf.stored() if stored is None else stored.clone())
    return SituationModel(**vars(replace(model, task="situation")), crf=crf)


def load_situation_model(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> NetworkModel:
    is_known = spec.architecture in _BUILT_IN or spec.architecture.startswith(_TORCHVISION)
    if not is_known and find_loader(spec.architecture):
        raise InputError(
            f"{spec.architecture} cannot predict situations. Use {listed([*_BUILT_IN])}, {_TORCHVISION}NAME or a "
            "plug-in, or leave the model out and name its predictions in dataset.prediction."
        )
    checkpoint = read_checkpoint(files.path, files.name, context.limits)
    vocabulary, stored = _read_vocabulary(checkpoint)
    model = untrained_situation_model(spec, SituationCRF(vocabulary), stored)
    return with_weights(model, checkpoint, spec.architecture).ready_to_predict(spec)


def _read_vocabulary(checkpoint: Checkpoint) -> tuple[Vocabulary, Tensor]:
    found = [value for key, value in checkpoint.weights.items() if key.rpartition(".")[2] == "vocabulary"]
    fault = (
        f'{checkpoint.name} must hold one uint8 tensor named "vocabulary": the UTF-8 bytes of a JSON object that '
        "gives, for each verb and each of its roles, a list of distinct nouns."
    )
    if len(found) != 1 or found[0].dtype != torch.uint8:
        raise InputError(fault)
    try:
        vocabulary = _VOCABULARY.validate_json(found[0].numpy().tobytes())
    except ValidationError as error:
        raise InputError(fault) from error
    if any(len(set(nouns)) < len(nouns) for roles in vocabulary.values() for nouns in roles.values()):
        raise InputError(fault)
    return vocabulary, found[0]
