"""The groups of a breakdown, split by the strata of a target's controls."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from evenhand_engine.data.arrays import BLANK, Categories, Codes, row_counts
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError

_BLANK_STRATUM = "(blank)"
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class StratifiedGroups:
    """Two groupings to count by. `Standardised` takes the statistics of both."""

    cells: Grouping
    """Each group within each stratum, numbered as `group * strata + stratum`. Some cells have no rows."""

    pooled: Grouping
    """The strata, with only the rows that are in a judged group."""


def stratify(grouping: Grouping, sample: Sample, controls: list[str]) -> StratifiedGroups:
    """Where the groups are estimated, only the rows whose group is known are used."""
    columns = {name: _with_blank_stratum(sample.attributes[name]) for name in controls}
    strata = group_by(replace(sample, attributes=columns), controls)
    count = grouping.count * strata.count
    if count > _MOST_CELLS:
        raise InputError(
            f'control_for splits the groups of "{grouping.title}" into {count:,} cells, and the limit is '
            f"{_MOST_CELLS:,}. Control for fewer columns, or give bins for a numeric one."
        )
    rows, groups = grouping.members()
    cells = groups * strata.count + strata.codes[rows]
    overlap = None
    if grouping.overlap is not None:
        overlap = sparse.csr_array((np.ones(len(rows)), (rows, cells)), shape=(sample.size, count))
    codes = np.where(grouping.codes == BLANK, BLANK, grouping.codes * strata.count + strata.codes)
    pooled: Codes = np.full(sample.size, BLANK, np.int32)
    judged = rows[grouping.judged[groups]]
    pooled[judged] = strata.codes[judged]
    return StratifiedGroups(
        Grouping(
            [*grouping.attributes, *controls],
            [[*group, *stratum] for group in grouping.values for stratum in strata.values],
            codes.astype(np.int32),
            row_counts(cells, count, None if sample.repeats is None else sample.repeats[rows]),
            grouping.judged.repeat(strata.count),
            overlap,
        ),
        replace(strata, codes=pooled, sizes=row_counts(pooled, strata.count, sample.repeats)),
    )


def _with_blank_stratum(column: Categories) -> Categories:
    codes = np.where(column.codes == BLANK, np.int32(len(column.names)), column.codes)
    return Categories((*column.names, _BLANK_STRATUM), codes)
