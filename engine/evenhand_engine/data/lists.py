"""Read a column whose cells are lists, either by their type or as text."""

import ast
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.data.arrays import BLANK, Counts, Mask, Rows
from evenhand_engine.data.cells import Column, encode, texts
from evenhand_schemas.errors import InputError

_QUOTED = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# Python and JSON put commas between the items of a list, and NumPy puts spaces. Sets and tuples count as lists.
_WRITTEN_LIST = rf"^(set)?[\[({{]\s*({_QUOTED}[,\s]*)*[\])}}]$"
_WRITTEN_NUMBERS = r"\[[-+\d.e\s]*\]"
# What NumPy prints around an item, and what R, torch and NumPy print around a list.
_NUMPY_ITEM = r"np\.\w+\(([^()]*)\)|np\.(True|False)_"
_PRINTED_LIST = r"character\(0\)|(?:c|tensor|array|(?=.*,))\(\[?(.*?)\]?(?:, (?:dtype|device)=[\w.:'<]+)*\)"
# What is left in an item when a mapping is split at its commas: a quoted key, or a score after the name.
_PART_OF_A_MAPPING = r"""^["{]|^'.*':|[:=(]\s*(\d*\.\d+(e-\d+)?%?|\d+%)\)?$"""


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
    """Whether the cells are lists, either by their type or because a data frame wrote its lists as text."""
    if _is_list(column.cells.type):
        return True
    kind = column.cells.type
    if (kind.value_type if pa.types.is_dictionary(kind) else kind) not in (pa.string(), pa.large_string()):
        return False
    if not all(re.match(_WRITTEN_LIST, text) for text in texts(column, column.cells[:100]).drop_null().to_pylist()):
        return False
    return bool(pc.all(pc.match_substring_regex(texts(column), _WRITTEN_LIST)).as_py())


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


def _items(text: str) -> list[str] | None:
    """Split a list that was written as text, such as `['a', 'b']`, `[1, 2]` or `a; b`. Other text gives None."""
    text = re.sub(_NUMPY_ITEM, r"\1\2", text)
    if not re.fullmatch(_WRITTEN_LIST, text) and (printed := re.fullmatch(_PRINTED_LIST, text, re.DOTALL)):
        text = f"[{printed[1] or ''}]"
    if re.fullmatch(_WRITTEN_LIST, text):
        return [_unquoted(item) for item in re.findall(_QUOTED, text)]
    separator = r"\s+" if re.fullmatch(_WRITTEN_NUMBERS, text) else r"[,;|]"
    brackets = next((pair for pair in ("[]", "{}") if text[:1] + text[-1:] == pair), "")
    items = [_item(part.strip()) for part in re.split(separator, text.strip(brackets).strip())]
    return None if None in items else [item or "" for item in items]


def _item(text: str) -> str | None:
    if re.fullmatch(_QUOTED, text):
        return _unquoted(text)
    is_cut_short = any(text.count(opening) != text.count(closing) for opening, closing in ("()", "[]", "{}"))
    if is_cut_short or re.search(_PART_OF_A_MAPPING, text):
        return None
    # NumPy and torch print the number 1.0 as "1.".
    return text.removesuffix(".") if text.removesuffix(".").lstrip("-").isdecimal() else text


def _unquoted(item: str) -> str:
    try:
        return str(ast.literal_eval(item))
    except (SyntaxError, ValueError):
        return item[1:-1]


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))
