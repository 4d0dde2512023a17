"""Bounds on the difference or the ratio of two estimates, recovered from each one's own bounds (MOVER)."""

import itertools

import numpy as np

from evenhand_engine.data.arrays import Floats, Rows, divide


def reach_of_difference(first: Floats, second: Floats, correlation: Floats | float = 0) -> Floats:
    """How far a difference may be off, given how far each term may be off in the direction that adds to that."""
    with np.errstate(invalid="ignore"):
        reach = np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0))
    return np.where(np.isinf(first) | np.isinf(second), np.inf, reach)


def lowest_ratio(
    top: Floats, top_low: Floats, bottom: Floats, bottom_high: Floats, correlation: Floats | float = 0
) -> Floats:
    """The lower bound of top / bottom. The upper bound is one over that of bottom / top."""
    top_low = np.maximum(top_low, 0)
    with np.errstate(invalid="ignore"):
        product = top * bottom - correlation * (top - top_low) * (bottom_high - bottom)
        constant = top_low * (2 * top - top_low)
        root = np.sqrt(np.maximum(product**2 - constant * bottom_high * (2 * bottom - bottom_high), 0))
        return np.where(np.isinf(bottom_high), 0, np.maximum(divide(constant, product + root, 0), 0))


def contenders(value: Floats, reaches: list[Floats]) -> Rows:
    """Find, among independent estimates, those that could be in the pair with the most extreme bound.

    A pair's bound moves steadily with each member's value, and with how far that value may be off. So an estimate that
    two others outdo in both respects is never needed. One is not enough, since it may be the pair's other member.
    """
    needed = np.zeros(len(value), bool)
    for reach, value_sign, reach_sign in itertools.product(reaches, (1, -1), (1, -1)):
        order = np.lexsort((reach_sign * reach, value_sign * value))
        for _ in range(2):
            ranked = reach_sign * reach[order]
            leads = np.append(True, ranked[1:] < np.minimum.accumulate(ranked)[:-1])[: len(order)]
            needed[order[leads]] = True
            order = order[~leads]
    return np.flatnonzero(needed)
