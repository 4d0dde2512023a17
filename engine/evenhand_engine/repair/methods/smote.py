"""SMOTE, which makes new rows of a table from real ones."""

import numpy as np

from evenhand_engine.data.arrays import Mask, Numbers, Rows, divide
from evenhand_engine.models.inputs.readers import Batch, chunks

_NEIGHBOURS = 5
_MOST_CANDIDATE_NEIGHBOURS = 20_000
_CATEGORIES_TOLD_APART = 30


class Smote:
    """Interpolates between near rows of one cell. Categories, two-valued columns and whole numbers stay valid."""

    def __init__(self, matrix: Batch, is_category: Mask) -> None:
        self._matrix, blank = matrix, np.isnan(matrix)
        filled = np.where(blank, divide(np.nansum(matrix, axis=0), (~blank).sum(axis=0), 0), matrix)
        self._whole = ((matrix == matrix.round()) | blank).all(axis=0)
        self._copied = is_category | ((matrix == filled.min(axis=0)) | (matrix == filled.max(axis=0)) | blank).all(
            axis=0
        )
        numbers = filled[:, ~is_category]
        scaled = (numbers - numbers.mean(axis=0)) / np.maximum(numbers.std(axis=0), 1e-12)
        self._points = np.hstack([scaled, *map(_one_hot, matrix.T[is_category])], dtype=np.float32)

    def generate(self, seeds: Rows, cell: Rows, random: np.random.Generator, reach: float = 1) -> Batch:
        """Make one new row for each seed row, toward one of its nearest neighbours among the cell's rows.

        It goes at most this share of the way. Up to a half, it keeps the seed's categories.
        """
        others = cell if len(cell) <= _MOST_CANDIDATE_NEIGHBOURS else random.choice(cell, _MOST_CANDIDATE_NEIGHBOURS)
        count, candidates = min(_NEIGHBOURS + 1, len(others)), self._points[others]
        nearest = np.concatenate([_nearest(self._points[part], candidates, count) for part in chunks(seeds, 512)])
        # The nearest of all is the seed itself.
        partners = others[nearest[np.arange(len(seeds)), random.integers(min(1, count - 1), count, len(seeds))]]
        start, end = self._matrix[seeds], self._matrix[partners]
        step = reach * random.random((len(seeds), 1)).astype(start.dtype)
        between, nearer = start + step * (end - start), np.where(step < 0.5, start, end)
        return np.where(self._copied | np.isnan(between), nearer, np.where(self._whole, between.round(), between))


def _one_hot(codes: Numbers) -> Numbers:
    """Rows of different categories lie one standard deviation apart."""
    values, counts = np.unique(np.nan_to_num(codes, nan=-1), return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:_CATEGORIES_TOLD_APART]]
    return np.asarray((np.nan_to_num(codes, nan=-1)[:, None] == commonest) * np.float32(0.5**0.5))


def _nearest(points: Numbers, candidates: Numbers, count: int) -> Rows:
    distances = np.square(candidates).sum(axis=1) - 2 * points @ candidates.T
    closest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return np.take_along_axis(closest, np.argsort(np.take_along_axis(distances, closest, 1), axis=1, kind="stable"), 1)
