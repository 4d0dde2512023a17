"""The rows that a spec asks for: a stored table after its join and its filters."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Categories, Floats, Mask, Rows, count_rows
from evenhand_engine.data.cells import Column, blanked, categories, release_freed_cells
from evenhand_engine.data.filters import parse_filter
from evenhand_engine.data.formats.distinct_rows import distinct_rows
from evenhand_engine.data.formats.kept_cells import KeptCells
from evenhand_engine.data.formats.sources import TableSource, open_source
from evenhand_engine.data.formats.stored_table import StoredTable, column_key
from evenhand_engine.data.joins import Unmatched, find_partners, unmatched_rows
from evenhand_engine.data.lists import holds_lists
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import as_stored, numbers, plain_numbers
from evenhand_engine.data.row_faults import RowFaults
from evenhand_engine.data.swaps import make_copies
from evenhand_engine.files.hashes import file_sha256
from evenhand_schemas.base import Label, as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.pairs import Swap
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.dataset import DatasetSpec, TableFile

ResultT = TypeVar("ResultT")
JOINED = "joined."
_LONG_COLUMN = 2**20
_MOST_REPEATED_ROWS, _MOST_PEOPLE = 20_000_000, 10**12


@dataclass(frozen=True)
class TableSummary:
    """What a result says about a table, once every stage that can reject a row has run."""

    rows: RowCounts
    hashes: dict[str, str]
    notes: Notes


class Table:
    """Rows are numbered from 0 after the join, the filters and any swap. A bad row keeps its number."""

    def __init__(
        self, spec: DatasetSpec, group_columns: list[str], context: Context, *, merges_rows: bool = False
    ) -> None:
        """With `merges_rows`, a large table's equal rows may become one, and `repeats` then counts them."""
        self.spec, self._group_columns, self._context = spec, group_columns, context
        conditions = [parse_filter(text) for text in as_list(spec.filter)]
        answers = [*as_list(spec.label), *as_list(spec.prediction), *spec.score_columns]
        named = [*answers, spec.weight, spec.count, *as_list(spec.cluster), spec.id, *as_list(spec.pair_by)]
        named += [*as_list(spec.list), spec.rank]
        # With terms to swap, the first attribute is no column of the file.
        is_made = spec.swap is not None and spec.swap.terms is not None
        wanted = [*group_columns[is_made:], *as_list(spec.input), *filter(None, named), *(c.column for c in conditions)]
        wanted += [spec.join.on, *(name.removeprefix(JOINED) for name in wanted)] if spec.join else []

        self.file_hashes: dict[str, str] = {}
        self.faults = RowFaults(skips=spec.on_bad_row == "skip")
        self.source = self._open(spec, wanted)
        self.stored = self.source.table
        self.notes = Notes()
        self._categories: dict[tuple[str, bool], Categories] = {}
        self._worked_out: dict[tuple[str, int], tuple[object, Any]] = {}
        self.cut_points: dict[str, list[float]] = {}
        self._counts = RowCounts(read=self.stored.size + self.stored.malformed, skipped=self.stored.malformed)
        self._swapped: dict[str, pa.Array] = {}
        can_merge = merges_rows and all(map(self.stored.has, wanted))
        if can_merge:
            merged = distinct_rows(self.stored, sorted({*map(self.stored.position, wanted)}), context.progress)
            groups = (merged.column(name, merged.read(merged.position(name))) for name in group_columns)
            # Groups that overlap make each row a cluster, so their rows must stay apart.
            can_merge = (merged is not self.stored or spec.count is not None) and not any(map(holds_lists, groups))
            self.stored = merged if can_merge else self.stored
        self.repeats = self.stored.repeats
        self._kept: Rows | None = None
        self.faults.bad = np.zeros(self.stored.size, bool)

        self._joined: StoredTable | None = None
        if spec.count is not None:
            self._repeat_rows(spec.count, can_merge=can_merge)
        self._joined = None if spec.join is None else self._open(spec.join, wanted).table
        self._partners: Rows = np.arange(0)
        self._unmatched: Rows = np.arange(0)
        self._unmatched_in_join: Rows = np.arange(0)
        # The main table's conditions go first, so that rows filtered out need no partner.
        own = [condition for condition in conditions if self._owner(condition.column)[0] is self.stored]
        if spec.join is not None and self._joined is not None:
            self._partners = find_partners(self.stored, self._joined, spec.join.on)[self.stored_rows]
            self._counts.unmatched_in_join = len(unmatched_rows(self._joined, self._partners, []))
            theirs = [replace(each, column=self._owner(each.column)[1]) for each in conditions if each not in own]
            self._unmatched_in_join = unmatched_rows(self._joined, self._partners, theirs)
        for condition in own:
            self._counts.filtered_out += self._keep(condition.holds(self.column(condition.column), self.notes))
        if self._joined is not None:
            self._drop_unmatched(self._joined)
        for condition in (condition for condition in conditions if condition not in own):
            self._counts.filtered_out += self._keep(condition.holds(self.column(condition.column), self.notes))
        if spec.swap is not None:
            self._swap(spec.swap, group_columns[0])

    @property
    def bad(self) -> Mask:
        return self.faults.bad

    @property
    def size(self) -> int:
        return len(self.bad)

    @property
    def stored_rows(self) -> Rows:
        """Each row's number in the stored table."""
        return np.arange(self.stored.size) if self._kept is None else self._kept

    @property
    def good_rows(self) -> Rows:
        return np.flatnonzero(~self.bad)

    @cached_property
    def image_hashes(self) -> NDArray[np.uint8]:
        """The hash of each row's image file. It is all zeros for a row whose file was not read, or that names none."""
        return np.zeros((self.size, hashlib.sha256().digest_size), np.uint8)

    def images_sha256(self, rows: Rows | slice = slice(None)) -> str | None:
        """One hash of the image files that were read for these rows, in row order."""
        if "image_hashes" not in vars(self):
            return None
        hashes = self.image_hashes[rows]
        return hashlib.sha256(hashes[hashes.any(axis=1)].tobytes()).hexdigest() if hashes.any() else None

    def once(self, name: str, owner: object, work: Callable[[], ResultT]) -> ResultT:
        """Keep what was worked out from these rows for one owner, such as a model's inputs."""
        if (name, id(owner)) not in self._worked_out:
            # Holding the owner keeps its id from being used again.
            self._worked_out[name, id(owner)] = owner, work()
        return cast(ResultT, self._worked_out[name, id(owner)][1])

    def with_columns(self, names: list[str]) -> "Table":
        """Open the same rows again, with more of the file's columns."""
        return Table(self.spec, [*self._group_columns, *names], self._context)

    def expect(self, rows: Rows) -> None:
        """Say that a streamed column will be read for these ascending rows, a part of them at a time."""
        if (stream := self.source.table.stream) and self.stored.stream:
            self.stored = replace(self.stored, stream=KeptCells(stream, self.stored_rows[rows]))

    def apart(self, **changes: object) -> Self:
        """Give the same rows under a changed spec. What is then noticed or left out does not touch this table."""
        other = copy.copy(self)
        other.spec, other.faults, other.notes = (
            self.spec.model_copy(update=changes),
            copy.deepcopy(self.faults),
            Notes(),
        )
        return other

    def summary(self) -> TableSummary:
        unpredicted = count_rows(self.faults.unpredicted, self.repeats)
        skipped = self._counts.skipped + count_rows(self.bad, self.repeats) - unpredicted
        rows = self._counts.model_copy(update={"skipped": skipped, "missing_prediction": unpredicted})
        digest = self.images_sha256()
        images = {f"{self.spec.uri}#images": digest} if digest else {}
        left_out = [f"Bad rows left out: {rows.skipped:,}. The first: {self.faults.first}"] if self.faults.first else []
        if rows.unmatched_in_join or len(self._unmatched):
            left_out.append(
                f"Rows with no match were left out: {len(self._unmatched):,} of {self.stored.name}, "
                f"and {rows.unmatched_in_join:,} of {self._joined and self._joined.name}."
            )
        return TableSummary(rows, self.file_hashes | images, self.notes + Notes(left_out))

    def categories(self, name: str, *, prefer_joined: bool = False) -> Categories:
        """Read a column as names. The result is kept, because both the task and the predictor need the predictions."""
        if (name, prefer_joined) not in self._categories:
            self._categories[name, prefer_joined] = categories(self.column(name, prefer_joined=prefer_joined))[0]
        return self._categories[name, prefer_joined]

    def column(self, name: str, *, prefer_joined: bool = False) -> Column:
        """Predictions and scores are read with `prefer_joined`, which matters where both tables have the name."""
        if (swapped := self._swapped.get(column_key(name))) is not None:
            return self.stored.column(name, pa.chunked_array([swapped]))
        table, name = self._owner(name, prefer_joined=prefer_joined)
        cells = table.read(table.position(name))
        if table is not self.stored:
            cells = cells.take(self._partners)
        elif self._kept is not None:
            cells = cells.take(self.stored_rows)
        return table.column(name, cells, self.repeats)

    def whole_column(self, name: str, *, prefer_joined: bool = False) -> Column:
        """Read a cell for each of the file's rows, those too that the filters and the join leave out."""
        table, name = self._owner(name, prefer_joined=prefer_joined)
        cells = table.read(table.position(name))
        if table is not self.stored and self.spec.join is not None:
            partners = find_partners(self.stored, table, self.spec.join.on)
            cells = cells.take(pa.array(partners, mask=partners < 0))
        return table.column(name, cells)

    def as_stored(self, bound: float, name: str, *, prefer_joined: bool = False) -> float:
        """Round a bound to a column's precision. CSV has none, so its long column is not read again."""
        table, _ = self._owner(name, prefer_joined=prefer_joined)
        if table.blocks and not table.is_typed:
            return bound
        rounded = float(as_stored(bound, self.column(name, prefer_joined=prefer_joined)))
        release_freed_cells()
        return rounded

    def has(self, name: str) -> bool:
        return self.stored.has(name) or (self._joined is not None and self._joined.has(name.removeprefix(JOINED)))

    def _open(self, file: TableFile, wanted: list[str]) -> TableSource:
        """Open a table that must have rows, and record its hash and its malformed lines."""
        source = open_source(file, wanted, self._context)
        self.file_hashes[file.uri] = source.sha256
        self.faults.note_malformed(source.table)
        if not source.table.size:
            raise InputError(f"{source.table.name} has a header but no rows.")
        return source

    def read_lookup_table(self, file: TableFile, needed: list[str]) -> dict[str, Column]:
        """Read all of another table that the spec names, and record its hash. Columns are under their `column_key`."""
        header = open_source(file, needed, self._context).table.header
        table = self._open(file, header).table
        positions = {*map(table.position, needed), *(at for at, name in enumerate(header) if name)}
        return {column_key(header[at]): table.column(header[at], table.read(at)) for at in sorted(positions)}

    def read_other_column(self, file: TableFile, name: str) -> Column:
        """Read one column of another table that the spec names, and record that table's hash."""
        table = self._open(file, [name, name.removeprefix(JOINED)]).table
        name = name if table.has(name) else name.removeprefix(JOINED)
        return table.column(name, table.read(table.position(name)))

    def read_other_file(self, uri: str) -> bytes:
        """Read a file that the spec names and that is no table, and record its hash."""
        path = self._context.files.stage(uri)
        self.file_hashes[uri] = file_sha256(path)
        return path.read_bytes()

    def without_partner(self) -> list[Unmatched]:
        """Give the rows that the join left out of each table."""
        if self._joined is None:
            return []
        # A joined table without the labels only looks things up, and may well list people who are not audited.
        is_lookup = not any(self._owner(name)[0] is self._joined for name in as_list(self.spec.label))
        sides = [(self.stored, self._unmatched, False), (self._joined, self._unmatched_in_join, is_lookup)]
        return [
            Unmatched(table.name, len(rows), partial(self._cells_in, table, rows), is_lookup)
            for table, rows, is_lookup in sides
            if len(rows)
        ]

    def _cells_in(self, table: StoredTable, rows: Rows, name: str, *, prefer_joined: bool = False) -> Column | None:
        owner, own_name = self._owner(name, prefer_joined=prefer_joined) if self.has(name) else (None, name)
        return table.column(own_name, table.read(table.position(own_name)).take(rows)) if owner is table else None

    def is_one_column(self, label: str, prediction: str) -> bool:
        (first, name), (second, other) = self._owner(label), self._owner(prediction, prefer_joined=True)
        return first is second and first.position(name) == first.position(other)

    def numbers(self, name: str, *, blanks: bool, prefer_joined: bool = False, unknown: Sequence[Label] = ()) -> Floats:
        """Read a column of numbers. A blank cell, or one of the `unknown` values, gives NaN."""
        if unknown or (values := self._long_plain_numbers(name)) is None:
            column = self.column(name, prefer_joined=prefer_joined)
            if unknown:
                column = blanked(column, unknown)
            values, unreadable = numbers(column)
            self.reject(
                unreadable,
                name,
                lambda row: f"{column.quoted(row)} is not a finite number",
                prefer_joined=prefer_joined,
            )
        if not blanks:
            self.reject(np.isnan(values), name, lambda row: "the cell is blank", prefer_joined=prefer_joined)
        return values

    def _long_plain_numbers(self, name: str) -> Floats | None:
        stored = self.stored
        if (
            self._joined
            or self._swapped
            or not stored.blocks
            or stored.size < _LONG_COLUMN
            or stored.decimal == ","
            or stored.semicolons
        ):
            return None
        values = plain_numbers((cells for (cells,) in stored.blocks([stored.position(name)])), stored.size)
        release_freed_cells()
        return values if values is None or self._kept is None else values[self._kept]

    def reject(self, rows: Mask | Rows, name: str, fault: Callable[[int], str], *, prefer_joined: bool = False) -> None:
        """Fail on the first of these rows, or mark them all where the spec says to skip them."""
        found = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
        if not len(found):
            return
        if self.faults.first is None:
            row = int(found[0])
            place = self._place(row, name, prefer_joined=prefer_joined)
            self.faults.note(f'{place}, column "{name}": {fault(row).removesuffix(".")}.')
        self.faults.leave_out(found)

    def leave_out_unpredicted(self, rows: Mask, name: str) -> None:
        if self.faults.skips:
            self.reject(rows, name, lambda row: "the cell is blank", prefer_joined=True)
        elif len(found := np.flatnonzero(rows & ~self.bad)):
            place = self._place(int(found[0]), name, prefer_joined=True)
            self.faults.first_unpredicted = self.faults.first_unpredicted or f'{place}, column "{name}"'
            self.faults.leave_out_unpredicted(
                found, f'No row has a prediction: the column "{name}" is blank or unknown in every row.'
            )

    def note_unlisted_images(self, count: int) -> None:
        self._counts.unmatched += count
        self.notes.warn(f"{count:,} images in the class folders are not in {self.stored.name}, and were left out.")

    def _place(self, row: int, name: str, *, prefer_joined: bool) -> str:
        table = self._owner(name, prefer_joined=prefer_joined)[0]
        stored_row = int((self.stored_rows if table is self.stored else self._partners)[row])
        return f"{table.name}, {table.describe_row(stored_row)}"

    def _owner(self, name: str, *, prefer_joined: bool = False) -> tuple[StoredTable, str]:
        joined = self._joined
        if joined is None or (self.stored.has(name) and not (prefer_joined and joined.has(name))):
            return self.stored, name
        if joined.has(name):
            return joined, name
        if name.startswith(JOINED):
            return joined, name.removeprefix(JOINED)
        raise InputError(
            f'Neither table has a column "{name}". {self.stored.name} has {listed(self.stored.header)}; '
            f"{joined.name} has {listed(joined.header)}."
        )

    def _keep(self, wanted: Mask) -> int:
        left_out = count_rows(~wanted, self.repeats)
        self._kept, self.faults.bad = self.stored_rows[wanted], self.bad[wanted]
        self.repeats = None if self.repeats is None else self.repeats[wanted]
        if self._joined is not None:
            self._partners = self._partners[wanted]
        return left_out

    def _repeat_rows(self, name: str, *, can_merge: bool) -> None:
        """Let each row stand for as many people as its count says. It is copied only where a count will not do."""
        values = self.numbers(name, blanks=False)
        is_no_count = (values < 0) | (values % 1 > 0)
        self.reject(is_no_count, name, lambda row: f"{values[row]:g} is no count. Name weights in dataset.weight")
        people = np.where(self.bad, 1, values) * (1 if self.repeats is None else self.repeats)
        limit = _MOST_PEOPLE if can_merge else _MOST_REPEATED_ROWS
        if not 0 < people.sum() <= limit:
            raise InputError(f'"{name}" counts {people.sum():,.0f} people, and this job takes from 1 to {limit:,}.')
        counts = people.astype(np.int64)
        self._counts.read = int(counts.sum()) + self.stored.malformed
        self._kept = np.flatnonzero(counts) if can_merge else np.repeat(np.arange(self.size), counts)
        self.faults.bad, self.repeats = self.bad[self._kept], counts[self._kept] if can_merge else None

    def _swap(self, swap: Swap, attribute: str) -> None:
        """Replace the rows by their copies."""
        if column_key(swap.column) not in map(column_key, as_list(self.spec.input)):
            raise InputError(f'The model does not read "{swap.column}", so no swap there could change a prediction.')
        copies = make_copies(swap, self.column(swap.column), attribute)
        if without_terms := self.size - len(np.unique(copies.sources)):
            self._counts.without_terms = without_terms
            self.notes.warn(f"{without_terms:,} of {self.size:,} rows hold no term to swap, and were left out.")
        self._kept, self.faults.bad = self.stored_rows[copies.sources], self.bad[copies.sources]
        self._swapped = copies.cells
        if self._joined is not None:
            self._partners = self._partners[copies.sources]

    def _drop_unmatched(self, joined: StoredTable) -> None:
        counts, self._unmatched = self._counts, self.stored_rows[self._partners < 0]
        counts.unmatched = self._keep(self._partners >= 0)
        if not self.size:
            raise InputError(f"No row that the filter keeps has a match in {joined.name}.")
