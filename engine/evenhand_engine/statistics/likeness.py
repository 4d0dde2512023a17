"""Whether some rows look like a random part of all the rows, in what is known of them."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Codes, Counts, Floats, Mask, Numbers, Rows, count_rows, divide
from evenhand_engine.statistics.variance import by_unit, variances

Trait = tuple[str, Numbers]
"""A name for a message, and each row's code or quantity. A blank code is a value like any other."""

# A value that fewer of the part's rows are expected to have is too skewed for a normal test.
_FEW_ROWS = 5


def first_difference(
    part: Mask, traits: Iterable[Trait], false_alarms: float, clusters: Codes | None, repeats: Counts | None = None
) -> str | None:
    """Name a trait in which the part differs from the rest. A random part does with a chance of `false_alarms`."""
    if part.all() or not part.any():
        return None
    rows = np.flatnonzero(part)
    found = [(name, _z_scores(rows, values, repeats, clusters)) for name, values in traits]
    bound = -special.ndtri(false_alarms / 2 / max(1, sum(len(scores) for _, scores in found)))
    return next((name for name, scores in found if (scores > bound).any()), None)


def _z_scores(part: Rows, values: Numbers, repeats: Counts | None, clusters: Codes | None) -> Floats:
    """Test the mean of a quantity, or the share of each code."""
    is_quantity, size = values.dtype.kind == "f", len(values) if repeats is None else int(repeats.sum())
    codes, share = values if is_quantity else values + np.intp(1), count_rows(part, repeats) / size
    amounts: Numbers | None
    if is_quantity:
        centred = np.nan_to_num(values)
        centred -= np.average(centred, weights=repeats)
        amounts = centred if repeats is None else centred * repeats
        means, spread, excess = np.zeros(1), np.array([amounts @ centred]), np.array([amounts[part].sum()])
    else:
        amounts, means = repeats, np.bincount(codes, repeats) / size
        in_part = np.bincount(codes[part], None if repeats is None else repeats[part], len(means))
        spread, excess = size * means * (1 - means), in_part - share * size * means
    variance, unit = share * (1 - share) * spread, 1.0
    if clusters is not None:
        # Whole clusters may go missing together.
        columns, sizes = np.zeros_like(clusters) if is_quantity else codes, np.bincount(clusters, repeats)
        units = by_unit(
            clusters, columns, np.ones(len(values)) if amounts is None else amounts.astype(np.float64), len(means)
        )
        between = variances(units) - 2 * means * (units.T @ sizes) + means**2 * (sizes @ sizes)
        variance, unit = np.maximum(variance, share * (1 - share) * between), float(sizes @ sizes / size)
    if not is_quantity:
        # A rare value is tested as if it were commoner, and a correction for continuity is made.
        variance = np.maximum(variance, _FEW_ROWS * (1 - share) * unit**2 / 2)
        excess = np.maximum(np.abs(excess) - unit / 2, 0)
    scores: Floats = divide(np.abs(excess), np.sqrt(variance), 0)[spread > 1e-20]
    return scores[:1] if len(scores) == 2 else scores
