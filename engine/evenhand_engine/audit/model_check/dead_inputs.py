"""Inputs that change no output as they are fed, although the model relies on them or knows them in another spelling."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.inputs.spellings import respellings
from evenhand_engine.models.model import Model
from evenhand_schemas.errors import InputError

# An input with a smaller share of the importance may matter only in rows that a sample lacks.
_RELIED_ON = 0.01
_FIRST_ROWS, _ROWS_A_VALUE, _MOST_VALUES = 32, 6, 10
_NO_CATEGORY = "no such category"


def review_inputs(
    model: Model, sample: Batch, names: list[str], reveals_a_group: Callable[[int], bool], seed: int
) -> Notes:
    """`sample` holds the inputs of some random rows.

    An endpoint has no file that says which inputs it uses, so a dead one counts only where it could hide a disparity.
    """
    notes, random = Notes(), np.random.default_rng(seed)
    features = model.inputs.features if isinstance(model.inputs, RawColumns) else []
    texts = [at for at, each in enumerate(features) if each.kind == "open category" and each.known is None]
    # A small table has too few rows to pass anyway, and a trial would multiply its requests.
    texts = texts if model.is_free_to_run or len(sample) > _FIRST_ROWS else []
    importance = model.input_importance()
    relied_on = [] if importance is None else np.flatnonzero(importance > _RELIED_ON * importance.sum()).tolist()
    # Where the file lists an input's categories, they have been compared with the table's already.
    listed_in_file = [at for at, each in enumerate(features) if each.is_category and at not in texts]
    relied_on = [at for at in relied_on if at not in listed_in_file or np.isnan(sample[:, at]).all()]
    dead = _dead(model, sample, _dead(model, sample[:_FIRST_ROWS], relied_on, sample, random), sample, random)
    # A model may refuse a made-up value. It then refuses a misspelt one too.
    with suppress(InputError):
        if not model.is_free_to_run:
            texts = _dead(model, sample[:_FIRST_ROWS], texts, sample, random)
            dead += [at for at in texts if reveals_a_group(at)]
        for at, spellings in _misspelt(model, sample, {at: features[at] for at in texts}).items():
            dead = [each for each in dead if each != at]
            pairs = listed([f'"{old}" as "{new}"' for old, new in spellings.items()])
            notes.doubt(
                "unseen_categories",
                f'The model treats {listed([*map(repr, spellings)])} in "{names[at]}" as values that it never saw, '
                "but knows them in another spelling.",
                f"Write {pairs} in the table.",
            )
    if dead:
        notes.doubt(
            "dead_input",
            f"The model should depend on {listed([names[at] for at in dead])}, but no value in the table changes its "
            "outputs.",
            "Give those columns as they were in training, on the same scale and in the same spelling. If their values "
            "were coded, list them in the order of their codes in model.categories."
            + " If the endpoint ignores them on purpose, confirm it with its own outputs."
            * (not model.is_free_to_run),
        )
    return notes


def _dead(model: Model, rows: Batch, columns: list[int], sample: Batch, random: np.random.Generator) -> list[int]:
    """List the columns whose other values change no output. One that holds a single value cannot be tried."""
    values = {at: np.unique(sample[:, at]) for at in columns}
    tried = [at for at in columns if len(values[at]) > 1 or np.isnan(values[at]).all()]
    if not tried:
        return []
    copies = [rows, *(_with(rows, at, random.choice(values[at], len(rows))) for at in tried)]
    first, *others = _outputs(model, copies)
    return [at for at, outputs in zip(tried, others, strict=True) if _same(outputs, first)]


def _misspelt(model: Model, sample: Batch, features: dict[int, Feature]) -> dict[int, dict[Any, str]]:
    """Find the categories that act as an unknown one does, and that act otherwise in another spelling."""
    trials, rows = [], sample[:_ROWS_A_VALUE]
    sizes = {at: len(feature.categories) for at, feature in features.items()}
    for at, feature in features.items():
        counts = np.bincount(sample[~np.isnan(sample[:, at]), at].astype(np.intp))
        common = [code for code in np.argsort(-counts)[:_MOST_VALUES] if counts[code] > _RELIED_ON * len(sample)]
        trials += [(at, feature.categories[code]) for code in common]

    def outputs(pairs: list[tuple[int, Any]]) -> list[Floats]:
        try:
            for at, value in pairs:
                features[at].categories += [value] * (value not in features[at].categories)
            return _outputs(model, [_with(rows, at, features[at].categories.index(value)) for at, value in pairs])
        finally:
            for at, size in sizes.items():
                del features[at].categories[size:]

    found: dict[int, dict[Any, str]] = {}
    first = outputs([*((at, _NO_CATEGORY) for at in features), *trials])
    unknown = dict(zip(features, first, strict=False))
    suspects = [
        trial for trial, own in zip(trials, first[len(features) :], strict=True) if _same(own, unknown[trial[0]])
    ]
    others = [(at, value, other) for at, value in suspects for other in respellings(value)]
    # A spelling that the table also holds is another category.
    others = [(at, value, other) for at, value, other in others if (at, other) not in trials]
    for (at, value, other), own in zip(others, outputs([(at, other) for at, _, other in others]), strict=True):
        if not _same(own, unknown[at]):
            found.setdefault(at, {}).setdefault(value, other)
    return found


def _with(rows: Batch, column: int, values: Any) -> Batch:
    copy = rows.copy()
    copy[:, column] = values
    return copy


def _outputs(model: Model, batches: list[Batch]) -> list[Floats]:
    """Run equally long batches in one call, since a call costs more than its few rows do."""
    return np.split(model.outputs(np.concatenate(batches)).values, len(batches)) if batches else []


def _same(first: Floats, second: Floats) -> bool:
    return not (np.abs(first - second) > 1e-9 + 1e-7 * np.abs(second)).any()
