"""Raw columns as table models read them: numbers, text categories and blanks.

A batch is a matrix of doubles, in which a category is its index in its feature's list and a blank is NaN. That lets
sampling, SMOTE and Shapley values treat every model alike. `RawColumns.frame` turns a batch back into its values.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Mask
from evenhand_engine.data.cells import Column, encode, plain, texts
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.kinds import InputKind
from evenhand_engine.models.inputs.readers import Batch, InputReader, MatrixReader
from evenhand_engine.models.inputs.spellings import Recognise, as_trained, nearest_known, respellings
from evenhand_engine.models.inputs.unseen_values import note_absent, note_filled_blanks, note_uncoded, note_unseen
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_MOST_RESPELT = 1_000
_UNNAMED = re.compile(r"(Column_)?\d+")


@dataclass
class Feature:
    name: str
    kind: Literal["number", "category", "open category", "any"] = "number"
    """A category has a fixed list, and any other value is missing. An open one adds the values that it meets.

    The first table that is read settles whether `any` is a number or an open category.
    """

    categories: list[Any] = field(default_factory=list)
    takes_blanks: bool = True
    dtype: Any = np.float64
    """How the table stored a number, so that a frame can give it back the same way."""

    is_code: bool = False
    """Whether the model encodes this number as a category, so that values between the known ones mean nothing."""

    known: Collection[Any] | None = None
    """For an open category or a code: the values that the model was trained on, where its file says."""

    recognise: Recognise | None = None
    """For a file that holds only hashes of its categories. `known` then grows with the values that are met."""

    split_count: int = 0
    """For a file that holds the hashes of only those categories that its trees split on: how many there are."""

    highest_code: int | None = None
    """For a number that ran from 0 to a whole number in training, as codes would: that number."""

    takes_codes: bool = False
    """Whether the spec lists its categories because the model was trained on their codes."""

    @property
    def is_category(self) -> bool:
        return self.kind in ("category", "open category")


@dataclass(frozen=True)
class RawColumns(InputKind):
    name = "numbers"
    features: list[Feature]
    missing_category: str | None = None
    missing: float | None = None
    offset: str | None = None
    """The column that is added to the margin. It is read as one more feature, the last."""

    settle: Callable[[list[Feature], Callable[[int], Column]], None] | None = None
    """Completes the features from a table's columns, where the model's file alone does not say which are categories."""

    @classmethod
    def of(cls, features: list[Feature], spec: ModelSpec, columns: list[str], **options: Any) -> Self:
        """Add the categories that the spec gives."""
        inputs = cls(features, spec.missing_category, spec.missing, **options)
        keys = [column_key(name) for name in (inputs.columns_in(columns) if columns else inputs.names)]
        for name, values in spec.categories.items():
            if column_key(name) not in keys:
                raise InputError(f'model.categories names "{name}", which is not among the inputs: {listed(keys)}.')
            feature = features[keys.index(column_key(name))]
            if feature.kind == "category" and feature.categories != values:
                raise InputError(f'The model has its own categories for "{name}". Leave them out of model.categories.')
            feature.takes_codes = _was_coded(feature, values)
            feature.kind, feature.categories, feature.known = "category", list(values), None
        return inputs

    @property
    def names(self) -> tuple[str, ...]:
        """The features' names, unless they are only the numbers that a library gives to unnamed columns."""
        names = tuple(feature.name for feature in self._own)
        return () if all(_UNNAMED.fullmatch(name) for name in names) else names

    @property
    def _own(self) -> list[Feature]:
        return self.features if self.offset is None else self.features[:-1]

    def with_offset(self, column: str) -> Self:
        return replace(self, features=[*self.features, Feature(column, takes_blanks=False)], offset=column)

    def columns_in(self, given: list[str]) -> list[str]:
        """Find each feature's column among those that the spec lists: by name, or else by position."""
        by_key, keys = (
            {column_key(name): name for name in given},
            [column_key(feature.name) for feature in self._own],
        )
        if all(key in by_key for key in keys):
            return [
                feature.name if feature.name in given else by_key[key]
                for feature, key in zip(self._own, keys, strict=True)
            ] + as_list(self.offset)
        misplaced = any(
            column_key(name) in keys and column_key(name) != key for name, key in zip(given, keys, strict=False)
        )
        if len(given) != len(keys) or misplaced:
            names = f": {listed(self.names)}" if self.names else ""
            raise InputError(f"dataset.input names {listed(given)}, but the model has {len(keys)} inputs{names}.")
        return given + as_list(self.offset)

    def headings(self, table: Table) -> list[str]:
        """Name each feature as the table does, since LightGBM turns the spaces in a name into underscores."""
        stored = table.stored
        names = self.columns_in(as_list(table.spec.input))
        return [stored.header[stored.position(name)] if stored.has(name) else name for name in names]

    def reader(self, table: Table, context: Context) -> InputReader:
        return MatrixReader(table, table.once("inputs", self, lambda: self._matrix(table)))

    def _matrix(self, table: Table) -> Batch:
        names = self.columns_in(as_list(table.spec.input))
        if self.settle is not None:
            self.settle(self.features, lambda position: table.column(names[position]))
        matrix = np.empty((table.size, len(names)), order="F")
        for position, (feature, name) in enumerate(zip(self.features, names, strict=True)):
            matrix[:, position] = self._read(feature, table, name)
        return matrix

    def example(self, columns: int) -> Batch:
        for feature in self.features:
            if feature.kind == "open category" and not feature.categories:
                feature.categories.append("")
        return np.zeros((2, len(self.features)))

    def frame(self, batch: Batch, *, as_categories: bool = False) -> Any:
        import pandas

        columns = {}
        for feature, values in zip(self.features, batch.T, strict=True):
            if not feature.is_category:
                columns[feature.name] = values if np.isnan(values).any() else values.astype(feature.dtype)
                continue
            codes, categories = np.nan_to_num(values, nan=-1).astype(np.int32), pandas.Index(feature.categories)
            if as_categories:
                columns[feature.name] = pandas.Categorical.from_codes(codes, categories)
            elif None in (feature.known or ()):
                # An encoder tells None from NaN.
                columns[feature.name] = pandas.Series(
                    np.array([*feature.categories, None], object)[codes], dtype=object
                )
            else:
                columns[feature.name] = pandas.Series(categories).array.take(codes, allow_fill=True)
        return pandas.DataFrame(columns, copy=False)

    def with_codes(self, frame: Any, batch: Batch) -> Any:
        """Put the codes back into a frame, for a library that was trained on them."""
        return frame.assign(**{each.name: batch[:, at] for at, each in enumerate(self.features) if each.takes_codes})

    def _read(self, feature: Feature, table: Table, name: str) -> Floats:
        column = table.column(name)
        if feature.kind == "any":
            feature.kind = "number" if is_numeric(column) else "open category"
            stored = column.cells.type if column.is_typed or feature.is_category else _written_type(column)
            if pa.types.is_integer(stored) or pa.types.is_boolean(stored) or pa.types.is_float32(stored):
                feature.dtype = stored.to_pandas_dtype()
        if not feature.is_category:
            values, unreadable = numbers(column)
            if unreadable.sum() > np.count_nonzero(~np.isnan(values)):
                raise InputError(
                    f"{column} holds text such as {column.quoted(int(unreadable.argmax()))}, but the model takes a "
                    "number there, and was saved with no categories for it. If its values were coded for training, "
                    "list them in the order of their codes in model.categories."
                )
            table.reject(unreadable, name, lambda row: f"{column.quoted(row)} is not a finite number")
            is_offset = self.offset is not None and feature is self.features[-1]
            if self.missing is not None and not is_offset:
                values = np.where(values.astype(np.float32) == np.float32(self.missing), np.nan, values)
            if feature.known is not None:
                values = nearest_known(values, feature.known)
                distinct, codes = np.unique(values, return_inverse=True)
                cells = [None if np.isnan(each) else each for each in distinct.tolist()]
                note_unseen(cells, codes, feature.known, column, table, is_code=feature.is_code)
            elif feature.highest_code is not None:
                note_uncoded(values, feature.highest_code, column, table)
        else:
            values = self._codes(feature, column, table)
        if not feature.takes_blanks:
            hint = (
                ". If blanks were filled in for training, give that text in model.missing_category"
                * feature.is_category
            )
            table.reject(np.isnan(values), name, lambda row: f"the cell is blank, and the model takes no blank{hint}")
        return values

    def _codes(self, feature: Feature, column: Column, table: Table) -> Floats:
        distinct, codes = encode(column.cells)
        values = [*_typed(plain(distinct), feature, column), None]
        known = _known_among([*values, self.missing_category], feature)
        # A text file cannot tell an empty text from a blank.
        blank = "" if self.missing_category is None and "" in known and not column.is_typed else self.missing_category
        values = [blank if value is None or (value == "" and "" not in known) else value for value in values]
        if feature.kind == "open category":
            note_absent(values, known, feature.split_count, column, table)
        if self.missing_category is None and feature.takes_blanks:
            note_filled_blanks(values, codes, known, column, table)
        index = {category: code for code, category in enumerate(feature.categories)}
        if feature.kind == "open category":
            new = [value for value in dict.fromkeys(values) if value is not None and value not in index]
            index |= {value: code for code, value in enumerate(new, start=len(index))}
            feature.categories += new
        if (every := feature.categories if feature.kind == "category" else feature.known) is not None:
            note_unseen(values, codes, every, column, table)
        return np.array([index.get(value, np.nan) for value in values])[codes]


def _was_coded(feature: Feature, values: list[Any]) -> bool:
    """A model that knows the listed values themselves takes them as they are."""
    if feature.recognise is not None:
        codes = [*map(str, range(len(values)))]
        return len(feature.recognise(codes)) >= max(1, len(feature.recognise([*map(str, values)])))
    return not feature.is_category and all(each in range(len(values)) or each != each for each in feature.known or ())


def _known_among(values: list[Any], feature: Feature) -> Collection[Any]:
    """Give the categories that the model knows. From hashes, those are found for these values and their respellings."""
    if feature.recognise is None or feature.kind == "category":
        return set(feature.categories if feature.kind == "category" else feature.known or ())
    texts = [value for value in values if isinstance(value, str)]
    found = set(feature.recognise([*texts, ""]))
    if feature.known is not None:
        unknown = [text for text in texts if text not in found][:_MOST_RESPELT]
        feature.known = {
            *feature.known,
            *found,
            *feature.recognise([each for text in unknown for each in respellings(text)]),
        }
    return found


def is_numeric(column: Column) -> bool:
    """A text file gives every column as text, so there a column is numeric if every cell reads as a number."""
    kind = column.cells.type.value_type if pa.types.is_dictionary(column.cells.type) else column.cells.type
    if pa.types.is_temporal(kind):
        return False
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return not column.is_typed and not numbers(column)[1].any()
    return True


def _typed(distinct: pa.Array, feature: Feature, column: Column) -> list[Any]:
    """Give each value the type that the feature's categories have, since a file may store 7 as "7" or as 7.0."""
    known = feature.categories[0] if feature.categories else None
    if isinstance(known, int | float):
        values = nearest_known(numbers(replace(column, cells=distinct))[0], feature.categories)
        return [
            cell if np.isnan(value) else value
            for cell, value in zip(distinct.to_pylist(), values.tolist(), strict=True)
        ]
    cells: list[Any] = distinct.to_pylist()
    takes_text = feature.recognise or any(isinstance(each, str) for each in feature.known or [known])
    if pa.types.is_temporal(distinct.type) and not takes_text:
        return cells
    cells = [
        cell if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        for cell in cells
    ]
    if column.is_typed and (pa.types.is_string(distinct.type) or pa.types.is_large_string(distinct.type)):
        return cells
    # CatBoost, which is the library that hashes, takes True as the number 1.
    style = as_trained(
        [cell for cell in cells if cell],
        (feature.kind != "category" and feature.recognise) or (lambda texts: _known_among(texts, feature)),
        prefers_digits=feature.recognise is not None,
    )
    return [style.get(cell, cell) for cell in cells]


def _written_type(column: Column) -> pa.DataType:
    """Type a text file's numbers as a data frame would, since a model may tell 3 from 3.0, and True from 1."""
    cells = texts(column, pc.unique(column.cells))
    for pattern, kind in ((r"^[+-]?\d{1,15}$", pa.int64()), (r"(?i)^(true|false)$", pa.bool_())):
        if pc.all(pc.match_substring_regex(cells, pattern)).as_py():
            return kind
    return pa.float64()


def category_mask(inputs: InputKind, columns: int) -> Mask:
    """Mark the columns of a batch that hold the codes of categories."""
    return np.array(
        [each.is_category or each.is_code for each in inputs.features]
        if isinstance(inputs, RawColumns)
        else [False] * columns
    )
