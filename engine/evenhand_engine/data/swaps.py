"""Make counterfactual copies of rows, by swapping terms in a text or by setting a column to each of its values."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.cells import Column, categories, plain
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import as_text, find_name, listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.pairs import Swap

_MOST_COPIES, _MOST_VALUES = 10_000_000, 200
# Each pronoun as an object, before a noun, and standing alone.
_PRONOUNS, _BEFORE_A_NOUN = (("him", "his", "his"), ("her", "her", "hers"), ("them", "their", "theirs")), 1
# The common words that follow an object, and that do not follow a possessive.
_NO_NOUNS = {
    "a", "an", "the", "this", "that", "these", "those", "some", "any", "another", "my", "your", "his", "her", "our",
    "their", "it", "i", "you", "he", "she", "we", "they", "and", "or", "but", "so", "because", "if", "when", "while",
    "than", "as", "what", "who", "how", "why", "where", "whether", "to", "for", "with", "without", "about", "at", "by",
    "from", "in", "into", "of", "off", "on", "out", "over", "up", "down", "after", "before", "since", "until",
    "away", "again", "too", "now", "here", "there", "today", "yesterday", "tomorrow", "anyway", "highly", "is", "was",
    "are", "were", "has", "had", "not", "be", "go", "know", "feel",
}  # fmt: skip


@dataclass(frozen=True)
class Copies:
    sources: Rows
    """The row that each copy was made from, in ascending order."""

    cells: dict[str, pa.Array]
    """The columns in which the copies differ from their sources, each under its `column_key`."""


def make_copies(swap: Swap, column: Column, attribute: str) -> Copies:
    """`column` is the one that `swap` names. `attribute` names the column that gives each copy's group."""
    if swap.terms is None:
        values = _values(swap, column)
        sources, groups = _each_in_each(np.arange(len(column.cells)), len(values))
        return Copies(sources, {column_key(swap.column): values.take(groups)})
    cells, swapper = plain(column.cells), TermSwapper(swap.terms_by_group)
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        raise InputError(f"{column} holds {cells.type} values, and terms can be swapped only in text.")
    texts = cells.to_pylist()
    found = np.flatnonzero([text is not None and swapper.has_term(text) for text in texts])
    if not len(found):
        raise InputError(f"{column} holds none of the terms of dataset.swap, as whole words.")
    sources, groups = _each_in_each(found, len(swap.terms))
    swapped = [swapper.swapped(texts[row], group) for row, group in zip(sources.tolist(), groups.tolist(), strict=True)]
    names = pa.array(list(swap.terms)).take(groups)
    return Copies(
        sources, {column_key(attribute): names, column_key(swap.column): pa.array(swapped, pa.large_string())}
    )


def _each_in_each(rows: Rows, groups: int) -> tuple[Rows, Rows]:
    if len(rows) * groups > _MOST_COPIES:
        raise InputError(
            f"dataset.swap would make {len(rows) * groups:,} copies, and the limit is {_MOST_COPIES:,}. "
            "Use fewer rows or fewer groups."
        )
    return np.repeat(rows, groups), np.tile(np.arange(groups), len(rows))


def _values(swap: Swap, column: Column) -> pa.Array:
    """Give one of the column's own cells for each value, so that the model sees the type that it always does."""
    held = categories(column)[0]
    chosen = [find_name(value, held.names) for value in swap.values] if swap.values else [*range(len(held.names))]
    if swap.values and None in chosen:
        absent = as_text(swap.values[chosen.index(None)])
        raise InputError(f'{column} never holds "{absent}". Its values are {listed(held.names)}.')
    if not 2 <= len(set(chosen)) <= _MOST_VALUES:
        raise InputError(
            f"{column} gives {len(set(chosen)):,} values to swap, and dataset.swap takes 2 to {_MOST_VALUES}. "
            "List them in its values."
        )
    codes, first_rows = np.unique(held.codes, return_index=True)
    return plain(column.cells).take(first_rows[codes != BLANK][list(dict.fromkeys(chosen))])


class TermSwapper:
    """Replaces whole words, in any letter case, by the terms at the same place in one group's list."""

    def __init__(self, terms_by_group: dict[str, list[str]]) -> None:
        self._lists = [[term.strip() for term in terms] for terms in terms_by_group.values()]
        # Where a term stands at two places, the first one counts.
        self._places: dict[str, tuple[int, str]] = {}
        for place, terms in enumerate(zip(*self._lists, strict=True)):
            for term in terms:
                self._places.setdefault(term.lower(), (place, term))
        longest_first = sorted(self._places, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)

    def has_term(self, text: str) -> bool:
        return any(match[0].lower() in self._places for match in self._pattern.finditer(text))

    def swapped(self, text: str, group: int) -> str:
        own = self._lists[group]

        def replacement(match: re.Match[str]) -> str:
            found = match[0]
            place, term = self._places.get(found.lower(), (None, found))
            if place is None or own[place].lower() == found.lower():
                return found
            new = _in_the_same_role(own[place], found, text[match.end() :])
            return _letter_case(found, term, is_first=match.start() == 0)(new)

        return self._pattern.sub(replacement, text)


def _in_the_same_role(new: str, found: str, rest: str) -> str:
    """Choose the form of an English pronoun: "her" is "his" before a noun, and "him" elsewhere."""
    old_forms, new_forms = (next((each for each in _PRONOUNS if word.lower() in each), None) for word in (found, new))
    if old_forms is None or new_forms is None:
        return new
    roles = [role for role, form in enumerate(old_forms) if form == found.lower()]
    following = re.match(r"\s+[\"'$]?(\w[\w-]*)", rest)
    is_before_a_noun = following is not None and following[1].lower() not in _NO_NOUNS
    if len(roles) > 1:
        roles = [role for role in roles if (role == _BEFORE_A_NOUN) == is_before_a_noun]
    return new_forms[roles[0]]


def _letter_case(found: str, term: str, *, is_first: bool) -> Callable[[str], str]:
    """Find what the text did to the letter case of a listed term, to do the same to its replacement."""
    if len(found) > 1 and found.isupper() and not term.isupper():
        return str.upper
    if found[0].isupper() and (term[0].islower() or is_first):
        return lambda text: text[0].upper() + text[1:]
    return str.lower if found.islower() and not term.islower() else str
