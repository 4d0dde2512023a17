"""Excel workbooks. A sheet is copied to CSV, so that titles and empty rows are handled as they are there."""

import itertools
import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries
from openpyxl.utils.exceptions import InvalidFileException

from evenhand_engine.context import Context
from evenhand_engine.data.formats.csv_table import read_csv, write_rows
from evenhand_engine.data.formats.layout import HEADER_WITHIN_LINES, count_named
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.names import find_name, listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import TableFile

_MOST_CELLS = 50_000_000
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


def read_workbook(path: Path, name: str, spec: TableFile, wanted: list[str], context: Context) -> StoredTable:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > context.limits.unpacked_bytes:
                raise InputError(f"{name} unpacks to more than the limit of {context.limits.unpacked_bytes:,} bytes.")
        with path.open("rb") as file:
            sheet = _choose_sheet(load_workbook(file, read_only=True, data_only=True).worksheets, name, spec, wanted)
            copy = write_rows(
                _unmerged(_rows(sheet, name), sheet), Path(tempfile.mkdtemp(dir=context.scratch)) / "sheet.csv"
            )
    except (zipfile.BadZipFile, InvalidFileException, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is damaged, protected by a password, or not an .xlsx workbook.") from error
    plain_csv = spec.model_copy(update={"delimiter": ",", "encoding": "utf-8"})
    return read_csv(copy, name, plain_csv, wanted, copy.parent, context.progress)


def _choose_sheet(sheets: list[Any], name: str, spec: TableFile, wanted: list[str]) -> Any:
    titles = [sheet.title for sheet in sheets]
    if spec.sheet is not None:
        if (index := find_name(spec.sheet, titles)) is None:
            raise InputError(f'{name} has no sheet "{spec.sheet}". Its sheets are {listed(titles)}.')
        return sheets[index]
    tops = [[*itertools.islice(_rows(sheet, name), HEADER_WITHIN_LINES)] for sheet in sheets]
    named = [max((count_named(row, wanted) for row in top if any(row)), default=-1) for top in tops]
    if len(best := [title for title, count in zip(titles, named, strict=True) if count == max(named)]) != 1:
        raise InputError(
            f"{name} has several sheets that could be the table: {listed(best)}. Name one in dataset.sheet."
        )
    return sheets[titles.index(best[0])]


def _unmerged(rows: Iterator[list[str]], sheet: Any) -> Iterator[list[str]]:
    """Give a merged cell's value to each of its rows. A title that is merged across columns stays in the first."""
    last_rows: dict[int, dict[int, int]] = defaultdict(dict)
    # A sheet that is read as a stream does not list its merged cells, which follow its rows.
    with sheet._get_source() as source:
        for text in itertools.pairwise(itertools.chain([b""], iter(lambda: source.read(2**20), b""))):
            for reference in _MERGED.findall(text[0][-100:] + text[1]):
                column, first, _, last = range_boundaries(reference.decode())
                last_rows[first][column - 1] = last
    merged: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows, start=1):
        merged = {column: held for column, held in merged.items() if held[1] >= number}
        merged |= {
            column: (row[column], last) for column, last in last_rows.get(number, {}).items() if column < len(row)
        }
        yield [merged[column][0] if column in merged else cell for column, cell in enumerate(row)]


def _rows(sheet: Any, name: str) -> Iterator[list[str]]:
    # Some programs declare a wrong size, which would cut the table short in silence.
    sheet.reset_dimensions()
    width = cells = 0
    for row in sheet.iter_rows(values_only=True):
        width = max(width, len(row))
        if (cells := cells + width + 1) > _MOST_CELLS:
            raise InputError(f"{name} has more than the limit of {_MOST_CELLS:,} cells. Save it as CSV or Parquet.")
        yield ["" if cell is None else str(cell) for cell in (*row, *[None] * (width - len(row)))]
