"""Bayesian Improved Surname Geocoding: the chances of each race, given a surname and a ZCTA."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.data.arrays import BLANK, Codes, Floats, divide, recode
from evenhand_engine.data.cells import Column, blanked, encode, texts
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.bisg import BisgSpec

_OTHER_NAMES = "ALL OTHER NAMES"
_SUPPRESSED = "(S)"
_SUFFIXES = {"JR", "SR", "II", "III", "IV", "PHD", "MD", "ESQ"}
# Each of these is a surname too, but says nothing about a longer name that it is part of.
_PARTICLES = {
    "AL",
    "DA",
    "DE",
    "DEL",
    "DER",
    "DI",
    "DOS",
    "DU",
    "EL",
    "LA",
    "LOS",
    "MAC",
    "MC",
    "O",
    "ST",
    "VAN",
    "VON",
}


@dataclass(frozen=True)
class RaceChances:
    by_group: dict[str, Floats]
    unknown_surnames: int
    unknown_zctas: int


def race_chances(table: Table, spec: BisgSpec) -> RaceChances:
    """Take P(race | surname) × P(race | ZCTA) / P(race), and normalise it. What is unknown tells nothing."""
    names = table.read_lookup_table(spec.surname_table, ["name", "count"])
    places = table.read_lookup_table(spec.zcta_table, ["zcta5"])
    races = [race for race in names if race in places and race not in ("name", "count", "zcta5", "")]
    if len(races) < 2:
        raise InputError("The two tables of bisg must share a column for each race, with the same heading in both.")
    by_name, by_place = (_shares([columns[race] for race in races]) for columns in (names, places))
    counts = _amounts(names["count"])
    if len(counts) > 3 and 0 < 2 * counts[-1] == counts.sum():
        raise InputError(f"The last row of {names['count']} is a total of the others. Remove it.")
    people = counts @ by_name
    if not people.all():
        raise InputError(f"By {names['count']}, nobody has the race {listed(np.array(races)[people == 0].tolist())}.")
    everyone = people / people.sum()

    name_rows = _index(names["name"], by_name, str.upper)
    place_rows = _index(places["zcta5"], by_place, zcta_key)
    surnames = table.column(spec.surname)
    name = _look_up(surnames, lambda text: next((name_rows[k] for k in surname_keys(text) if k in name_rows), BLANK))
    place = _look_up(table.column(spec.zcta), lambda text: place_rows.get(zcta_key(text), BLANK))
    unknown_surnames, unknown_zctas = int((name == BLANK).sum()), int((place == BLANK).sum())
    # The Census pools the names that are too rare to list.
    is_unlisted = (name == BLANK) & (encode(texts(surnames))[1] != BLANK)
    name = np.where(is_unlisted, np.int32(name_rows.get(_OTHER_NAMES, BLANK)), name)

    given_name, given_place = np.vstack([by_name, everyone])[name], np.vstack([by_place, everyone])[place]
    joint = given_name * given_place / everyone
    joint = np.where(joint.any(axis=1, keepdims=True), joint, given_name)
    return RaceChances(
        _renamed(races, joint / joint.sum(axis=1, keepdims=True), spec.groups), unknown_surnames, unknown_zctas
    )


def surname_keys(typed: str) -> list[str]:
    """List the spellings to try. The Census writes names in plain capitals, with no spaces and no suffixes."""
    letters = unicodedata.normalize("NFKD", typed).upper()
    words = re.findall("[A-Z]+", re.sub("[\u0300-\u036f'’`.]", "", letters))
    words = words[:1] + [word for word in words[1:] if word not in _SUFFIXES]
    return ["".join(words), *(word for word in words if word not in _PARTICLES)]


def zcta_key(typed: str) -> str:
    """Restore the leading zeros that a spreadsheet dropped, and cut a ZIP+4 code to its first five digits."""
    # The Census's downloads write "ZCTA5 60619" or "860Z200US60619".
    digits = re.split(r"[-\s.,]", re.sub(r"(?i)^(zcta5?\s+|\w+us)", "", typed))[0]
    return digits.zfill(9)[:5] if 6 < len(digits) <= 9 else digits.zfill(5)


def _amounts(column: Column) -> Floats:
    """A blank cell gives 0. So does the mark that the Census puts on a figure too small to publish."""
    column = column if pa.types.is_floating(column.cells.type) else blanked(column, [_SUPPRESSED])
    values, unreadable = numbers(column)
    if len(bad := np.flatnonzero(unreadable | (values < 0))):
        raise InputError(
            f"{column} holds {column.quoted(int(bad[0]))} in row {bad[0] + 1:,}, which is no share or count."
        )
    return np.nan_to_num(values)


def _shares(columns: list[Column]) -> Floats:
    """What a row's published shares leave over is divided evenly among those that were withheld."""
    values = np.column_stack([_amounts(column) for column in columns])
    marks = [pc.equal(pc.utf8_upper(texts(column)), _SUPPRESSED).fill_null(False) for column in columns]
    withheld, sums = np.column_stack([each.to_numpy(zero_copy_only=False) for each in marks]), values.sum(axis=1)
    # Counts have no known total, so what is withheld from them stays 0.
    whole = next((total for total in (1, 100) if sums.max() <= 1.05 * total), 0)
    values += withheld * divide(np.maximum(whole - sums, 0), withheld.sum(axis=1), 0)[:, None]
    return divide(values, values.sum(axis=1, keepdims=True), 0)


def _index(column: Column, shares: Floats, key: Callable[[str], str]) -> dict[str, int]:
    """Give the position of each row that has people."""
    cells = zip(texts(column).to_pylist(), shares.sum(axis=1).tolist(), strict=True)
    return {key(text): row for row, (text, total) in enumerate(cells) if text and total}


def _look_up(column: Column, find: Callable[[str], int]) -> Codes:
    distinct, codes = encode(texts(column))
    return recode(codes, [find(text) for text in distinct.to_pylist()])


def _renamed(races: list[str], chances: Floats, new_names: dict[str, str]) -> dict[str, Floats]:
    names = list(races)
    for old, new in new_names.items():
        if (position := find_name(column_key(old), races)) is None:
            raise InputError(f'bisg.groups names "{old}", but the races in the tables are {listed(races)}.')
        names[position] = new
    return {name: chances[:, np.array(names) == name].sum(axis=1) for name in names}
