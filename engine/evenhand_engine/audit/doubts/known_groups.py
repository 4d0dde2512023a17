"""Where groups are estimated: whether the rows whose group is known can vouch for the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import BLANK, Mask, Numbers
from evenhand_engine.data.group_probabilities import GroupProbabilities
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import (
    ClassPredictions,
    LabelPredictions,
    Predictions,
    ScoredPredictions,
    ValuePredictions,
)
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.sample import Dataset
from evenhand_schemas.results.findings import EstimatedGroups
from evenhand_schemas.specs.audit import MeasurementSpec

# A random part lies this many standard errors from the rest, in one of thirty respects, once in 5,000 tables.
_PLAINLY_DIFFERENT = 4.5
_MOST_VALUES_COMPARED = 20


def review_known_groups(
    spec: MeasurementSpec, dataset: Dataset[Any], predictions: Predictions, notes: Notes
) -> EstimatedGroups | None:
    attribute = spec.attributes[0]
    if not isinstance(column := dataset.attributes[attribute], GroupProbabilities):
        return None
    known, traits = column.codes != BLANK, _traits(dataset, predictions, column)
    if not known.any():
        notes.doubt(
            "groups_unverified",
            f'No row has a known "{attribute}", so rates are weighted by the probabilities alone. That usually '
            "understates a gap, by an amount that the intervals leave out.",
            f'Find the true group of a random part of the rows, and give it in the column "{attribute}".',
        )
    elif respect := next((name for name, values in traits if _differ(values, known, dataset)), None):
        notes.doubt(
            "known_groups_not_random",
            f'The {int(known.sum()):,} rows with a known "{attribute}" differ from the others in {respect}, so they '
            "are not a random part, and cannot correct the probabilities.",
            "Keep the group only for rows that were drawn at random, and leave it blank in the others.",
        )
    if known.all():
        notes.warn(
            f'Every row has a value in "{attribute}", so the probabilities were not used. Only a blank is unknown.'
        )
    elif controls_estimated_groups(spec):
        notes.warn(f'Figures with control_for by "{attribute}" come from the {int(known.sum()):,} known rows alone.')
    if column.unknown_surnames or column.unknown_zctas:
        notes.warn(
            f"The Census tables lack the surname of {column.unknown_surnames:,} rows and the ZCTA of "
            f"{column.unknown_zctas:,}. The probabilities of those rows are less sure."
        )
    return EstimatedGroups(
        attribute=attribute,
        source="bisg" if spec.bisg else "group_probabilities",
        method="prediction_powered" if known.any() else "weighted",
        known_rows=int(known.sum()),
        unknown_surnames=column.unknown_surnames,
        unknown_zctas=column.unknown_zctas,
    )


def controls_estimated_groups(spec: MeasurementSpec) -> bool:
    """Whether some target compares estimated groups within strata."""
    controlled = [names for target in spec.targets if target.controls for names in spec.breakdowns_of(target)]
    return any(spec.estimated_attribute in names for names in controlled)


def _traits(
    dataset: Dataset[Any], predictions: Predictions, estimated: GroupProbabilities
) -> Iterator[tuple[str, Numbers]]:
    """Yield what is known of every row, each under its name in a message."""
    task = dataset.task
    if isinstance(predictions, ValuePredictions):
        yield "their predictions", predictions.values
        yield "their labels", np.nan_to_num(task.labels)
    elif isinstance(predictions, LabelPredictions):
        for index, name in enumerate(task.names):
            yield f'their predictions of "{name}"', predictions.applies[:, index]
            yield from _indicators(f'their label "{name}"', task.labels[:, index])
    elif isinstance(task, Classification) and isinstance(predictions, ClassPredictions):
        yield from _indicators("their predictions", predictions.classes)
        yield from _indicators("their labels", task.labels)
    if isinstance(predictions, ScoredPredictions):
        yield "their scores", predictions.scores
    if dataset.weights is not None and dataset.weights.any():
        yield "their weights", dataset.weights / dataset.weights.max()
    for name, values in zip(estimated.names, estimated.probabilities.T, strict=True):
        yield f'their probability of "{name}"', values
    for name, column in dataset.attributes.items():
        if column is not estimated:
            yield from _indicators(f'"{name}"', column.codes)


def _indicators(name: str, codes: Numbers) -> Iterator[tuple[str, Numbers]]:
    commonest = np.argsort(-np.bincount(codes + 1), kind="stable")[:_MOST_VALUES_COMPARED] - 1
    return ((name, codes == code) for code in commonest)


def _differ(values: Numbers, known: Mask, dataset: Dataset[Any]) -> bool:
    """Test whether the known rows have another mean than the rest."""
    if values.min() == values.max():
        return False
    share, centred = known.mean(), values - values.mean()
    terms = (known - share) * centred
    by_unit = terms if dataset.clusters is None else np.bincount(dataset.clusters, terms)
    # Either variance alone is too small for a rare trait: one where no known row has it, and one where a few do.
    variance = max(float(by_unit @ by_unit), share * (1 - share) * float(centred @ centred))
    return bool(abs(terms.sum()) > _PLAINLY_DIFFERENT * np.sqrt(variance))
