"""Small networks that learn from a table's columns, or from an image's or a text's features."""

import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from evenhand_engine.data.arrays import BLANK, Counts, Floats, Mask, Numbers
from evenhand_engine.models.inputs.readers import Batch

_BINS, _FEWEST_OF_A_VALUE, _MOST_VALUES = 12, 5, 1_000
# Beyond this many columns of numbers, they are taken to be a network's features, and are only scaled.
_MOST_COLUMNS_TO_BIN = 100
_STEPS, _HIDDEN_UNITS, _PENALTY = 600, 32, 8

Design = Any
"""A dense or a sparse matrix, with one row for each input."""


class Encoder:
    """Gives each common value, and each range of a number, a column of its own. Whole numbers may be codes."""

    def __init__(self, matrix: Batch, is_category: Mask) -> None:
        columns = [np.unique(_filled(column), return_counts=True) for column in matrix.T]
        is_number = ~is_category & np.array([len(values) > 2 for values, _ in columns])
        self._is_dense = is_number.sum() > _MOST_COLUMNS_TO_BIN and not is_category.any()
        self._mean, self._deviation = (
            np.nanmean(matrix, axis=0) if self._is_dense else 0,
            np.nan_to_num(matrix).std(axis=0) + 1e-12,
        )
        self._values = [_common(values, counts) for values, counts in columns]
        self._edges = {
            at: np.unique(np.nanquantile(matrix[:, at], np.linspace(0, 1, _BINS + 1)))
            for at in np.flatnonzero(is_number & ~self._is_dense).tolist()
        }

    def encode(self, matrix: Batch) -> Design:
        if self._is_dense:
            return (
                np.nan_to_num((matrix - self._mean) / self._deviation * np.sqrt(10 / matrix.shape[1]))
                .clip(-3, 3)
                .astype(np.float32)
            )
        blocks: list[Design] = []
        for at, column in enumerate(np.asfortranarray(matrix).T):
            values, filled = self._values[at], _filled(column)
            places = np.searchsorted(values, filled)
            blocks.append(indicators(np.where(np.append(values, np.nan)[places] == filled, places, BLANK), len(values)))
            if at in self._edges:
                edges = self._edges[at]
                rank = np.nan_to_num(np.interp(column, edges, np.linspace(-1.7, 1.7, len(edges))))
                blocks += [
                    sparse.csr_array(rank[:, None]),
                    indicators(np.searchsorted(edges[1:-1], column), len(edges)),
                ]
        return sparse.hstack(blocks, "csr").astype(np.float32)


def indicators(codes: Numbers, count: int) -> Design:
    """Make a sparse matrix with a 1 in each row's column. A `BLANK` row has none."""
    known = codes != BLANK
    starts = np.append(0, np.cumsum(known))
    return sparse.csr_array((np.ones(starts[-1], np.float32), codes[known], starts), shape=(len(codes), count))


def with_class(design: Design, classes: Numbers, count: int) -> Design:
    columns = indicators(classes, count)
    return (
        sparse.hstack([cast(Design, design), columns], "csr")
        if sparse.issparse(design)
        else np.hstack([design, columns.toarray()])
    )


class ClassLearner:
    def __init__(self, design: Design, classes: Numbers, count: int, seed: int) -> None:
        self._count, self._seen = count, np.unique(classes)
        self._network = _fitted(MLPClassifier, design, classes, seed) if len(self._seen) > 1 else None

    def chances(self, design: Design) -> Numbers:
        chances = np.zeros((design.shape[0], self._count), np.float32)
        chances[:, self._seen] = 1 if self._network is None else self._network.predict_proba(design)
        return chances


def learn_quantity(design: Design, values: Floats, seed: int) -> Callable[[Design], Floats]:
    """The function that is returned predicts the values in units of their standard deviation."""
    network = _fitted(MLPRegressor, design, (values / (values.std() or 1)).astype(np.float32), seed)
    return lambda design: np.asarray(network.predict(design), np.float64)


def _fitted(kind: Any, design: Design, targets: Numbers, seed: int) -> Any:
    batch = int(np.clip(len(targets) // 30, 1, 256))
    epochs = max(3, _STEPS * batch // len(targets))
    network = kind(
        hidden_layer_sizes=(_HIDDEN_UNITS,),
        alpha=_PENALTY * batch / len(targets),
        batch_size=batch,
        learning_rate_init=0.005,
        max_iter=epochs,
        random_state=seed,
    )
    # It is stopped after a fixed number of steps on purpose.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(design, targets)


def _filled(column: Numbers) -> Numbers:
    return np.where(np.isnan(column), np.inf, column)


def _common(values: Numbers, counts: Counts) -> Numbers:
    """List the values that are worth a column. The commonest needs none, which keeps the matrix sparse."""
    order = np.argsort(-counts, kind="stable")[1 : _MOST_VALUES + 1]
    is_code = len(values) <= 2 or (values == values.round()).all()
    return np.sort(values[order[counts[order] >= (_FEWEST_OF_A_VALUE if is_code else counts.sum() / 50)]])
