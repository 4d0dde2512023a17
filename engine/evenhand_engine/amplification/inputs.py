"""Decode or embed every row once, and keep the result for all of a job's runs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.flop_counter import FlopCounterMode

from evenhand_engine.amplification.architectures import builder
from evenhand_engine.amplification.designs import Design
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes, Floats, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.kinds import NumberColumns
from evenhand_engine.models.inputs.readers import Batch, InputReader, InputStore, hold
from evenhand_engine.models.networks.architectures.untrained import load_network
from evenhand_engine.models.networks.network import NetworkBatch
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel
from evenhand_engine.models.networks.training.head import feature_reader
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError

# Pixels, numbers, features or texts, one entry a experiment row.
Inputs = NDArray[Any]

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class InputPreparer:
    """What turns a table's cells into one design's inputs."""

    model: NetworkModel
    embeds: bool
    key: str
    """This is equal for preparers that give the same inputs."""

    @classmethod
    def open(cls, design: Design, columns: list[str], class_count: int, context: Context) -> "InputPreparer":
        if design.mode == "head":
            return cls(load_network(design.model, columns, context, task=None), True, design.model.model_dump_json())
        model = builder(design.model, columns, context)(class_count)
        model.network.eval()
        blanks = model.inputs == NumberColumns(takes_blanks=True)
        return cls(model, False, f"{model.inputs.name} {model.preprocess} {model.processor} {blanks}")

    def work_per_row(self, columns: int) -> float:
        """It also shows a misfit between the network and its inputs, before any are read."""
        batch, network = self.model.inputs.example(columns), self.model.network
        if self.embeds:
            # A linear head spends its time moving features, not multiplying them.
            return 20.0 * feature_reader(network, batch, is_backbone=self.model.is_backbone)(network, batch).shape[1]
        try:
            with FlopCounterMode(display=False) as counter:
                network.outputs(network.encode(batch))
        except (RuntimeError, ValueError, AssertionError) as error:
            raise InputError(f"The architecture cannot run on inputs of this size: {str(error)[:400]}") from error
        tokens = 20 if self.model.inputs.name == "text" else 1
        return max(float(counter.get_total_flops()) / len(batch) * tokens, 40.0 * np.prod(batch.shape[1:]).item())

    def read(self, table: Table, rows: Rows, context: Context) -> tuple[Rows, Inputs]:
        """The readable ones of these rows, and their inputs."""
        reader = self.model.inputs.reader(table, context)
        if self.embeds:
            found, held = self._features(reader, table, rows, context)
            return found, _standardised(np.asarray(held))
        size = len(rows) * self.model.inputs.example(len(as_list(table.spec.input)))[0].nbytes
        if size > context.limits.unpacked_bytes:
            raise InputError(
                f"The inputs of {len(rows):,} rows would take {size / 2**30:,.1f} GiB, and the limit is "
                f"{context.limits.unpacked_bytes / 2**30:,.1f}. Lower preprocess.size, or filter the rows."
            )
        found, held = hold(reader, rows, context)
        return found, np.asarray(held)

    def _features(self, reader: InputReader, table: Table, rows: Rows, context: Context) -> tuple[Rows, Batch]:
        store, columns = InputStore(rows, context, "extracting features"), as_list(table.spec.input)

        def keep(batch_rows: Rows, found: torch.Tensor) -> None:
            finite = np.isfinite(found.numpy()).all(1)
            table.reject(batch_rows[~finite], columns[0], lambda row: "the model's features are not numbers")
            store.keep(batch_rows[finite], found.numpy()[finite])

        read = feature_reader(
            self.model.network, self.model.inputs.example(len(columns)), is_backbone=self.model.is_backbone
        )
        run_in_parallel(self.model.network, reader.batches(rows, self.model.batch_size(context)), len(rows), read, keep)
        return store.held()


def _blocks(inputs: Inputs) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(inputs), _ROWS_AT_ONCE))


def _standardised(values: Inputs) -> Inputs:
    """On one scale, so that one learning rate suits any backbone and half precision is enough."""
    mean = values.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(sum(((values[block] - mean) ** 2).sum(axis=0) for block in _blocks(values)) / len(values))
    # A feature that is nearly always 0 must not be blown up.
    scale = torch.from_numpy(np.maximum(spread, 0.1 * spread.mean() + 1e-30))
    scaled = torch.empty(values.shape, dtype=torch.float16)
    for block in _blocks(values):
        scaled[block] = torch.from_numpy(values[block] - mean) / scale
    return scaled.numpy()


def save_inputs(inputs: Inputs, stem: str, context: Context) -> str:
    if inputs.dtype == object:
        (context.outputs / f"{stem}.json").write_text(json.dumps(inputs.tolist()))
        return f"{stem}.json"
    np.save(context.outputs / f"{stem}.npy", inputs)
    return f"{stem}.npy"


def load_inputs(file: str, context: Context) -> Inputs:
    path = context.earlier_output(file)
    if path.suffix == ".json":
        return np.array(json.loads(path.read_text()), dtype=object)
    # Mapped copy-on-write, since torch refuses memory that is read-only.
    return np.asarray(np.load(path, mmap_mode="c"))


def batch_of(inputs: Inputs, rows: Rows) -> NetworkBatch:
    return inputs[rows] if inputs.dtype == object else torch.from_numpy(inputs).index_select(0, torch.from_numpy(rows))


def class_means(inputs: Inputs, labels: Codes, class_count: int) -> Floats:
    sums = np.zeros((class_count, inputs[0].size))
    for block in _blocks(inputs):
        values = np.nan_to_num(inputs[block].reshape(len(labels[block]), -1).astype(np.float32))
        sums += (labels[block] == np.arange(class_count)[:, None]).astype(np.float32) @ values
    return sums / np.maximum(np.bincount(labels, minlength=class_count), 1)[:, None]
