"""Whether some rows look like a random part of all the rows, in what is known of them."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Codes, Counts, Floats, Mask, Numbers, divide
from evenhand_engine.statistics.variance import by_unit, variances

Trait = tuple[str, Numbers]
"""A name for a message, and each row's code or quantity. A blank code is a value like any other."""

# A value that fewer of the part's rows are expected to have is too skewed for a normal test.
_FEW_ROWS = 5


def first_difference(
    part: Mask, traits: Iterable[Trait], false_alarms: float, clusters: Codes | None, repeats: Counts | None = None
) -> str | None:
    """Name a trait in which the part differs from the rest. A random part does with a chance of `false_alarms`."""
    weights = np.ones(len(part)) if repeats is None else repeats.astype(np.float64)
    if part.all() or not part.any():
        return None
    found = [(name, _z_scores(part, values, weights, clusters)) for name, values in traits]
    bound = -special.ndtri(false_alarms / 2 / max(1, sum(len(scores) for _, scores in found)))
    return next((name for name, scores in found if (scores > bound).any()), None)


def _z_scores(part: Mask, values: Numbers, weights: Floats, clusters: Codes | None) -> Floats:
    """Test the mean of a quantity, or the share of each code."""
    is_quantity = values.dtype.kind == "f"
    codes = np.zeros(len(part), np.intp) if is_quantity else values.astype(np.intp) + 1
    amounts = np.nan_to_num(values) if is_quantity else np.ones(len(part))
    share = weights @ part / weights.sum()
    lean = weights * (part - share)
    means, squares = (np.bincount(codes, weights * amounts**power) / weights.sum() for power in (1, 2))
    excess = np.bincount(codes, lean * amounts)
    variance = share * (1 - share) * weights.sum() * (squares - means**2)
    unit = 1.0
    if clusters is not None:
        # Whole clusters may go missing together.
        units, sizes = by_unit(clusters, codes, weights * amounts, len(means)), np.bincount(clusters, weights)
        spread = variances(units) - 2 * means * (units.T @ sizes) + means**2 * (sizes @ sizes)
        variance, unit = np.maximum(variance, share * (1 - share) * spread), sizes @ sizes / sizes.sum()
    if not is_quantity:
        # A rare value is tested as if it were commoner, and a correction for continuity is made.
        variance = np.maximum(variance, _FEW_ROWS * (1 - share) * unit**2 / 2)
        excess = np.maximum(np.abs(excess) - unit / 2, 0)
    scores: Floats = divide(np.abs(excess), np.sqrt(np.maximum(variance, 0)), 0)[squares - means**2 > 1e-12 * squares]
    return scores[:1] if len(scores) == 2 else scores
