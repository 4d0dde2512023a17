"""Read an attribute that is known for some rows at most, with each row's probability of being in each group."""

from dataclasses import dataclass

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Floats, divide, recode
from evenhand_engine.data.attributes import read_groups
from evenhand_engine.data.bisg import race_chances
from evenhand_engine.data.cells import texts
from evenhand_engine.data.names import listed
from evenhand_engine.data.table import Table
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key

# Probabilities that were rounded can add up to a little more than 1.
_LARGEST_SUM = 1.05
_LEAST_TRUST = 0.05


@dataclass(frozen=True)
class GroupProbabilities(Categories):
    """A row's code is its true group, or `BLANK` where that is not known."""

    probabilities: Floats
    """One row for each of the table's rows, and one column for each name."""

    unknown_surnames: int | None = None
    unknown_zctas: int | None = None

    def shares(self) -> Floats:
        """Say how much each row counts in each group, so that sums over a group are unbiased.

        This is prediction-powered inference. A row counts by its probability. Each known row adds the error of that
        probability, for itself and for the unknown rows that it stands for, so its share can be negative.
        """
        known = self.codes != BLANK
        if not known.any():
            return self.probabilities
        true, guessed = np.eye(len(self.names))[self.codes[known]], self.probabilities[known]
        # Scaling by the least-squares slope keeps poor probabilities from adding noise (Angelopoulos's PPI++).
        slope = divide((true * guessed).sum(axis=0), (guessed**2).sum(axis=0), 1)
        shares: Floats = self.probabilities * np.where(true.any(axis=0), slope.clip(_LEAST_TRUST, 1), 1)
        shares[known] += (true - shares[known]) / known.mean()
        return shares


def read_group_probabilities(table: Table, name: str, plan: Plan) -> GroupProbabilities:
    chances = race_chances(table, plan.bisg) if plan.bisg else None
    by_group = chances.by_group if chances else _from_columns(table, plan.group_probabilities or {})
    known = Categories((), np.full(table.size, BLANK, np.int32))
    if table.has(name) and texts(table.column(name)).null_count < table.size:
        known = read_groups(table.column(name), table.notes)
    by_key = {name_key(group): values for group, values in by_group.items()}
    if len(by_key) < len(by_group):
        raise InputError(f"The probabilities name one group twice: {listed(list(by_group))}.")
    unmatched = [group for group in known.names if name_key(group) not in by_key]
    if unmatched and len(unmatched) == len(known.names):
        raise InputError(
            f'The probabilities are for {listed(list(by_group))}, but "{name}" holds {listed(known.names)}. '
            f"Give the groups the same names, in {'bisg.groups' if chances else 'group_probabilities'}, and put the "
            "estimated attribute first in group_attribute."
        )
    if unmatched:
        table.notes.warn(f"These groups have no probabilities, so only known rows count in them: {listed(unmatched)}.")
    if empty := [group for group, values in by_group.items() if not values.any()]:
        table.notes.warn(f"Every row has a probability of 0, or none, of being in {listed(empty)}.")
    spellings = {name_key(group): group for group in (*by_group, *known.names)}
    return GroupProbabilities(
        tuple(spellings.values()),
        recode(known.codes, [list(spellings).index(name_key(group)) for group in known.names]),
        np.column_stack([by_key.get(key, np.zeros(table.size)) for key in spellings]),
        chances.unknown_surnames if chances else None,
        chances.unknown_zctas if chances else None,
    )


def _from_columns(table: Table, columns: dict[str, str]) -> dict[str, Floats]:
    by_group = {group: _probabilities(table, column) for group, column in columns.items()}
    total = np.sum(list(by_group.values()), axis=0)
    table.reject(
        total > _LARGEST_SUM,
        next(iter(columns.values())),
        lambda row: f"the groups' probabilities add up to {total[row]:.3g}, which is more than 1",
    )
    return by_group


def _probabilities(table: Table, column: str) -> Floats:
    values = table.numbers(column, blanks=True)
    if blanks := int((np.isnan(values) & ~table.bad).sum()):
        table.notes.warn(f'Rows with a blank "{column}": {blanks:,}. That counts as a probability of 0.')
    values = np.nan_to_num(values)
    outside = (values < 0) | (values > 1 + 1e-6)
    table.reject(outside, column, lambda row: f"{values[row]:g} is no probability: write 5% as 0.05")
    return values
