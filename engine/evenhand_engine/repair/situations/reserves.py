"""For each group of nouns, a stream of augmented copies of the training images that have it in the role."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.data.names import listed
from evenhand_engine.models.abilities import Inapplicable
from evenhand_engine.models.inputs.readers import Batch, hold
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.models.networks.training.image_transforms import transform_images
from evenhand_engine.repair.exports import png
from evenhand_engine.repair.methods.reserves import apportion, reservoir_sample
from evenhand_engine.repair.splitting import Part
from evenhand_schemas.base import as_list
from evenhand_schemas.specs.remediation import Augmentation

_COPIES = 4


@dataclass(frozen=True)
class AnnotatedSample:
    rows: Rows
    """The training row that each image was made from, and whose annotations it copies."""

    images: Batch
    annotations: Tensor


class NounReserves:
    def __init__(self, training: Part, crf: SituationCRF, augmentation: Augmentation, context: Context) -> None:
        self._training, self._crf, self._augmentation, self._context = training, crf, augmentation, context
        self._task, rows = training.sample.task, training.rows
        # An image teaches nothing if the model can predict none of its annotations.
        rows = rows[crf.is_possible(crf.encode(self._task.labels[rows])).numpy()] if len(rows) else rows
        codes = self._task.true_classes[rows]
        self._members = {name: rows[codes == index] for index, name in enumerate(self._task.balanced_classes)}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(rows) for name, rows in self._members.items()}

    def draw(self, shares: Floats, size: int, random: np.random.Generator) -> AnnotatedSample:
        if empty := [name for name, count in self.sizes.items() if not count]:
            raise Inapplicable(f"the training data has no example of {listed(empty)} that the model could predict")
        drawn = []
        for members, count in zip(self._members.values(), apportion(shares, size).tolist(), strict=True):
            stream = np.repeat(members, max(_COPIES, -(-count // len(members))))
            drawn.append(stream[reservoir_sample(len(stream), count, random)])
        rows = np.concatenate(drawn)
        readable, images = hold(self._training.inputs, np.unique(rows), self._context)
        rows = rows[np.isin(rows, readable)]
        parts = torch.split(torch.from_numpy(images[np.searchsorted(readable, rows)]), 256)
        moved = torch.cat([transform_images(part, self._augmentation, random) for part in parts])
        return AnnotatedSample(rows, moved.numpy(), self._crf.encode(self._task.labels[rows]))

    def table(self, samples: tuple[AnnotatedSample, ...]) -> pa.Table:
        """Give the samples as a table that has the training table's own columns of images and annotations."""
        rows, table = np.concatenate([sample.rows for sample in samples]), self._training.table
        return pa.table(
            {
                "row": table.stored_rows[rows],
                str(table.spec.label_column): [situation.text() for situation in self._task.labels[rows]],
                as_list(table.spec.input)[0]: [png(image) for sample in samples for image in sample.images],
            }
        )
