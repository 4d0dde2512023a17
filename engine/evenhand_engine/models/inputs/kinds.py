"""The kinds of input that a model can read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from evenhand_engine.context import Context
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.inputs.images import PrepareImage
from evenhand_engine.models.inputs.readers import (
    Batch,
    CountTokens,
    InputReader,
    MatrixReader,
    TextReader,
)
from evenhand_schemas.base import as_list


class InputKind(ABC):
    name: ClassVar[str]

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the model itself names as its inputs, if it does."""
        return ()

    @abstractmethod
    def reader(self, table: Table, context: Context) -> InputReader:
        """Open the table's input columns."""

    @abstractmethod
    def example(self, columns: int) -> Batch:
        """Make two inputs of the right shape, to try a model on before any data is read."""


@dataclass(frozen=True)
class Images(InputKind):
    name = "image"
    prepare: PrepareImage

    def reader(self, table: Table, context: Context) -> InputReader:
        return ImageReader(table, as_list(table.spec.input), self.prepare, context)

    def example(self, columns: int) -> Batch:
        return np.stack([self.prepare(Image.new("RGB", (64, 64), "grey"))] * 2)


@dataclass(frozen=True)
class Texts(InputKind):
    name = "text"
    count_tokens: CountTokens

    def reader(self, table: Table, context: Context) -> InputReader:
        return TextReader(table, as_list(table.spec.input), self.count_tokens)

    def example(self, columns: int) -> Batch:
        return np.full((2, min(columns, 2)), "a", object)


@dataclass(frozen=True)
class NumberColumns(InputKind):
    name = "numbers"
    takes_blanks: bool = False
    takes_doubles: bool = False

    def reader(self, table: Table, context: Context) -> InputReader:
        return MatrixReader(table, table.once("inputs", self, lambda: self._matrix(table)))

    def _matrix(self, table: Table) -> Batch:
        columns = as_list(table.spec.input)
        matrix = np.empty((table.size, len(columns)), np.float64 if self.takes_doubles else np.float32)
        for position, name in enumerate(columns):
            matrix[:, position] = table.numbers(name, blanks=self.takes_blanks)
        return matrix

    def example(self, columns: int) -> Batch:
        return np.zeros((2, columns), np.float32)
