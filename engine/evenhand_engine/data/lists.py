"""Read a column of lists: real lists, JSON text, Python literals, or names with separators between them."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.data.arrays import BLANK, Counts, Mask, Rows
from evenhand_engine.data.cells import Column, encode, texts
from evenhand_schemas.errors import InputError

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
# How R, torch and NumPy print a list. It is recognised only to be refused, so that it never passes for a name.
_PRINTED = (
    r"^[\[({]?((c|list|frozenset|character|integer|numeric|logical|tensor|array|(np|tf)\.\w+)\(|np\.(True|False)_)"
    r"|^[\[(]\s*(([-+.\de]+|nan|True|False)\s+)+([-+.\de]+|nan|True|False)\s*[\])]$"
)
# An interval such as [18, 25] is a group's name, so numbers in brackets do not show that a column holds lists.
_SURELY_A_LIST = rf"""{_PRINTED}|(?s:^[\[({{]\s*['"].*[\])}}]$)|^\[\pL.*,.*\]$|^\{{.*,.*\}}$"""
# A list of another kind, quoted text, or part of a mapping: a key, or a score after the name.
_NO_NAME = re.compile(
    rf"""{_PRINTED}|(?s:^\[.*\]$)|[\[{{]['"]|^["{{]|^'.*'(:|$)|[:=(]\s*(\d*\.\d+(e-\d+)?%?|\d+%)\)?$"""
)
# Numbers stay as they were written, since the items are read like any other cells of text.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


@dataclass(frozen=True)
class Lists:
    items: Column
    """The items of all the lists, one after another."""

    lengths: Counts
    is_blank: Mask
    """Marks the cells that hold no list, not even an empty one."""

    is_unreadable: Mask
    """Marks those of them that hold some other text."""

    @property
    def rows(self) -> Rows:
        """The row of each item."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def holds_lists(column: Column) -> bool:
    """Whether the column's type is a list, or any cell is written as one, even in a form that will be refused."""
    kind = column.cells.type
    if (kind.value_type if pa.types.is_dictionary(kind) else kind) not in (pa.string(), pa.large_string()):
        return _is_list(kind)
    return bool(pc.any(pc.match_substring_regex(texts(column, pc.unique(column.cells)), _SURELY_A_LIST)).as_py())


def read_lists(column: Column) -> Lists:
    cells = lists = column.cells
    if pa.types.is_nested(cells.type) and (not _is_list(cells.type) or pa.types.is_nested(cells.type.value_type)):
        raise InputError(f"{column} holds mappings, or lists within lists. Give each row one list of names or numbers.")
    if not _is_list(cells.type):
        cells = texts(column)
        distinct, codes = encode(cells)
        parsed = pa.array([_items(text) for text in distinct.to_pylist()], pa.list_(pa.string()))
        lists = parsed.take(pa.array(codes, mask=codes == BLANK))
    is_blank = lists.is_null().to_numpy(zero_copy_only=False)
    return Lists(
        replace(column, cells=pc.list_flatten(lists)),
        pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64),
        is_blank,
        is_blank & cells.is_valid().to_numpy(zero_copy_only=False),
    )


def why_unreadable(column: Column, row: int) -> str:
    return (
        f"{column.quoted(row)} is not a list of names or of numbers in JSON, in Python, or with separators. "
        "Mappings are not read, nor are lists as R, torch, NumPy or PostgreSQL print them. "
        'Write it as ["a", "b"], [1, 0] or a; b (in Python, call .tolist() first), or give each name a 0/1 column'
    )


def _items(text: str) -> list[str | None] | None:
    """Split a list that was written as text. Other text gives None."""
    values = _literal(text.replace("\N{NO-BREAK SPACE}", " ")) if text[0] in "[({" or text == "set()" else None
    if values is None:
        names = [part.strip() for part in re.split("[,;|]", text)]
        return [*names] if all(map(_is_a_name, names)) else None
    if all(isinstance(value, str | int | float | None) for value in values):
        return [None if value is None else str(value) for value in values]
    return None


def _literal(text: str) -> list[object] | None:
    """The values of a JSON array, or of a Python list, tuple or set, in the order in which they were written."""
    with suppress(ValueError, RecursionError):
        return values if isinstance(values := _JSON.decode(text), list) else None
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        # Each item is evaluated alone, since a whole set such as {1, 0, 0} would lose its order and its repeats.
        if isinstance(node := ast.parse(text, mode="eval").body, ast.List | ast.Tuple | ast.Set):
            values = [ast.literal_eval(item) for item in node.elts]
            # Python would join NumPy's ['a' 'b'] into the one name "ab".
            return values if sum(isinstance(value, str) for value in values) == len(_QUOTED.findall(text)) else None
    return [] if text == "set()" else None


def _is_a_name(text: str) -> bool:
    is_cut_short = any(text.count(opening) != text.count(closing) for opening, closing in ("()", "[]", "{}"))
    return not is_cut_short and not _NO_NAME.search(text)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))
