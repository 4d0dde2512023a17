"""CSV and TSV as spreadsheets and people save them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from evenhand_engine.context import ReportProgress
from evenhand_engine.data.arrays import Mask
from evenhand_engine.data.formats.column_file import ColumnFile
from evenhand_engine.data.formats.layout import LONGEST_LINE, SPACES, Layout, find_layout, open_text, split_row
from evenhand_engine.data.formats.stored_table import StoredTable, column_key
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import is_number
from evenhand_schemas.specs.dataset import TableFile

_END_OF_FILE = "\uffff"
_IDENTIFIER = re.compile(r"id$|index|row|key|name|file|path|image|number")


def read_csv(
    path: Path, name: str, spec: TableFile, wanted: list[str], scratch: Path, progress: ReportProgress
) -> StoredTable:
    layout, keys = find_layout(path, name, spec, wanted), {column_key(column) for column in wanted}
    if layout.delimiter == SPACES:
        with open_text(path, spec) as text:
            path = write_rows((split_row(line.strip(), SPACES) for line in text), scratch / name.rpartition("/")[2])
        layout, spec = replace(layout, delimiter=","), spec.model_copy(update={"encoding": "utf-8"})
    kept = [index for index, column in enumerate(layout.header) if column_key(column) in keys]

    def describe_row(row: int) -> str:
        lines = (line for line, cells in _numbered_rows(path, spec, layout) if layout.fits(cells))
        return f"row {row + 1} (line {next(itertools.islice(lines, row, None))})"

    def first_fault() -> str:
        faults = [
            f"line {line} has {len(cells)} cells, but the header has {len(layout.header)}"
            for line, cells in _numbered_rows(path, spec, layout)
            if not layout.fits(cells)
        ]
        return faults[0] if faults else "a quoted cell is malformed"

    try:
        columns, malformed, ends_in_a_line_break = _read_columns(path, spec, layout, kept, scratch, progress)
    except pa.ArrowInvalid as error:
        # Arrow refuses a header that no line break follows.
        if next(_numbered_rows(path, spec, layout), None) is None:
            return StoredTable(name, layout.header, size=0, read=lambda _: pa.chunked_array([], pa.string()))
        raise InputError(f"{name} cannot be read: {first_fault()}.") from error
    return StoredTable(
        name,
        layout.header,
        size=columns.table.num_rows,
        read=lambda position: columns.read(str(position)),
        blocks=lambda positions: columns.blocks([str(position) for position in positions]),
        describe_row=describe_row,
        malformed=malformed,
        # Arrow lets a quote that never closes swallow the rest of the file. Looking for a fault finds that too.
        first_fault=first_fault() if malformed or ends_in_a_line_break else "",
        decimal=spec.decimal,
        semicolons=layout.delimiter == ";",
    )


def _read_columns(
    path: Path, spec: TableFile, layout: Layout, kept: list[int], scratch: Path, progress: ReportProgress
) -> tuple[ColumnFile, int, bool]:
    """Return the kept columns, the number of malformed rows, and whether the very last cell holds a line break."""
    irregular: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        irregular[row.number] = row.text
        return "skip"

    names = [str(position) for position in range(len(layout.header))]
    schema = pa.schema([(names[position], pa.string()) for position in kept])
    reader = arrow_csv.open_csv(
        pa.OSFile(str(path)),
        arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=layout.lines_above,
            encoding=spec.encoding.removesuffix("-sig"),
            block_size=LONGEST_LINE,
            use_threads=False,
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    is_data, last_cell = [np.zeros(0, bool)], ""

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal last_cell
        for count, batch in enumerate(filter(len, reader)):
            progress("reading the table", count, path.stat().st_size // LONGEST_LINE + 1)
            _refuse_swallowed_rows(batch, layout, path)
            found, last_cell = _data_rows(batch, layout), batch.columns[-1][-1].as_py()
            is_data.append(np.broadcast_to(True, len(found)) if found.all() else found)
            batch = batch.select(kept) if found.all() else batch.select(kept).filter(found)
            yield pa.record_batch([_unquoted(cells) for cells in batch.columns], schema) if kept else batch

    columns = ColumnFile(batches(), schema, scratch)
    rows = {
        number: cells
        for number, text in irregular.items()
        if layout.is_data(cells := split_row(text, layout.delimiter))
    }
    fitting = {number: cells for number, cells in rows.items() if layout.fits(cells)}
    if not columns.table.num_rows:
        _refuse_row_names([*rows.values()], layout, path)
    if fitting and kept:
        mended = pa.table([[cells[position] for cells in fitting.values()] for position in kept], schema=schema)
        regular = np.concatenate(is_data)
        numbers = np.setdiff1d(layout.lines_above + 1 + np.arange(len(regular) + len(irregular)), [*irregular])
        order = np.argsort(np.concatenate([numbers[regular], [*fitting]]))
        columns = ColumnFile(pa.concat_tables([columns.table, mended]).take(order).to_batches(2**18), schema, scratch)
    last_rows = [last_cell, *[*irregular.values()][-1:]]
    # A stray quote makes one malformed row of many lines, and each line was a row.
    malformed = sum(len(irregular[number].strip().splitlines()) for number in rows.keys() - fitting.keys())
    return columns, malformed, any("\n" in text or "\r" in text for text in last_rows)


def _data_rows(batch: pa.RecordBatch, layout: Layout) -> Mask:
    """Apply `Layout.is_data` to a batch. The first column nearly always settles it."""
    empty = repeated = pa.scalar(True)
    for column, name in zip(batch.columns, layout.header, strict=True):
        cells = pc.utf8_trim_whitespace(column)
        empty, repeated = pc.and_(empty, pc.equal(cells, "")), pc.and_(repeated, pc.equal(cells, name))
        if not pc.any(dropped := pc.or_(empty, repeated)).as_py():
            break
    return ~np.asarray(dropped)


def _refuse_swallowed_rows(batch: pa.RecordBatch, layout: Layout, path: Path) -> None:
    """Two stray quotes make one cell of all the lines between them. Those lines still look like the table's rows."""
    for place, cells in enumerate(batch.columns):
        if b"\n" not in (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            continue
        breaks = pc.count_substring(cells, "\n")
        has_room = pc.equal(pc.count_substring(cells, layout.delimiter), pc.multiply(breaks, len(layout.header) - 1))
        for cell in cells.filter(pc.and_(has_room, pc.greater(breaks, 0))).to_pylist():
            first, *lines = (line.split(layout.delimiter) for line in cell.splitlines())
            fits = len(first) == len(layout.header) - place and all(map(layout.fits, lines[:-1]))
            rows, others = [[""] * place + first, *lines], (at for at in range(len(layout.header)) if at != place)
            if fits and any(_could_be_cells([row[at] for row in rows if at < len(row)], batch[at]) for at in others):
                raise InputError(
                    f'In {path.name}, the cell of "{layout.header[place]}" that begins "{first[0][:40]}" has swallowed '
                    f"the {len(lines):,} rows below it. Remove the stray quote that opens it, or save the file again "
                    "with its quotes escaped."
                )


def _could_be_cells(values: list[str], column: pa.Array) -> bool:
    """Whether most of the values occur in the column, or are numbers as its own cells are."""
    held, is_numeric = set(pc.unique(column).to_pylist()), is_number(column[0].as_py())
    alike = [value in held or (is_numeric and is_number(value)) for value in values if value]
    return 2 * sum(alike) > len(alike)


def _unquoted(cells: pa.Array) -> pa.Array:
    """Arrow keeps the quotes of a cell that is written with a space before them, as in `1, "Male"`."""
    if not pc.any(pc.starts_with(cells, " ")).as_py():
        return cells
    bare = pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1")
    return pc.if_else(pc.equal(bare, cells), cells, pc.replace_substring(bare, '""', '"'))


def _numbered_rows(path: Path, spec: TableFile, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its line. This is slow, and runs only to say where a fault is."""
    with open_text(path, spec) as text:
        # Only a quote that never closes can take in the mark that is added after the last line.
        lines = itertools.chain(itertools.islice(text, layout.lines_above, None), ["\n", _END_OF_FILE])
        reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True)
        line = layout.lines_above + 1
        try:
            for cells in reader:
                if cells == [_END_OF_FILE]:
                    return
                if cells and cells[-1].endswith(_END_OF_FILE):
                    raise csv.Error("a quote opens there and never closes")
                if layout.is_data(cells):
                    yield line, cells
                line = layout.lines_above + 1 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path.name} cannot be read from line {line}: {error}.") from error


def write_rows(rows: Iterable[Iterable[object]], path: Path) -> Path:
    """Write rows as plain CSV, which is how other kinds of table reach the one reader."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def _refuse_row_names(rows: list[list[str]], layout: Layout, path: Path) -> None:
    """R gives row names no heading. With an empty last column, each line seems just to end in a separator."""
    if len(rows) < 3 or any(len(cells) != len(layout.header) + 1 for cells in rows):
        return
    first, second = (len({cells[place] for cells in rows}) == len(rows) for place in (0, 1))
    if first and (second or not _IDENTIFIER.search(column_key(layout.header[0]))):
        raise InputError(
            f"Every row of {path.name} has one more cell than the header, and starts with a value of its own, such as "
            f'"{rows[0][0][:80]}". If the rows start with names, as R writes them, give that column a heading. '
            "If the extra cell is a separator at the end of each line, end the header with one too."
        )
