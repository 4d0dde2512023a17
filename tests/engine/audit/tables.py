"""Audits of plain lists, with no files in between."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.arrays import BLANK, Categories
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.outcomes.tasks.regression import Regression
from evenhand_engine.plan.plan import Baseline, Plan
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.audit import AuditSpec


def categories(cells, names=None):
    """None and the empty string are blank."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iub" and names is None:
        return Categories(tuple(map(str, range(int(cells.max()) + 1))), cells.astype(np.int32))
    cells = ["" if cell is None else str(cell) for cell in cells]
    names = tuple(names or sorted(set(cells) - {""}))
    return Categories(names, np.array([names.index(cell) if cell else BLANK for cell in cells], dtype=np.int32))


def _codes(cells, classes):
    if cells is None:
        return None
    return cells.astype(np.int32) if isinstance(cells, np.ndarray) else categories(cells, classes).codes


def _array(cells, dtype=np.float64):
    return None if cells is None else np.asarray(cells, dtype=dtype)


class Outcomes(NamedTuple):
    dataset: Sample
    predictions: Predictions | None


def _dataset(groups, task, weights, clusters):
    columns = groups if isinstance(groups, dict) else {"group": groups}
    attributes = {name: categories(cells) for name, cells in columns.items()}
    return Sample(len(task.labels), attributes, task, _array(weights), _array(clusters, np.int32))


def outcomes_of(
    groups, labels, predictions, *, classes=("0", "1"), positive=1, scores=None, weights=None, clusters=None
):
    size = len(next(iter(groups.values())) if isinstance(groups, dict) else groups)
    codes = np.full(size, BLANK, np.int32) if labels is None else _codes(labels, classes)
    task = Classification(labels=codes, has_labels=labels is not None, classes=tuple(classes), positive=positive)
    predicted = _codes(predictions, classes)
    predictions = Predictions(predicted) if scores is None else Predictions(predicted, _array(scores))
    return Outcomes(_dataset(groups, task, weights, clusters), predictions)


def quantities_of(groups, labels, predictions, *, weights=None, clusters=None):
    task = Regression(labels=_array(labels), has_labels=True)
    return Outcomes(_dataset(groups, task, weights, clusters), Predictions(_array(predictions)))


def measured(outcomes):
    return MeasuredGroups(group_by(outcomes.dataset, ["group"]), *outcomes)


def spec_of(target=None, **fields):
    dataset = {"uri": "table.csv", "label": "label", "prediction": "prediction", "score": "score"}
    return AuditSpec.model_validate(
        {"dataset": dataset, "group_attribute": "group", "fairness_target": target} | fields
    )


def plan_of(target=None, **fields):
    return Plan.of(spec_of(target, **fields))


def audit(outcomes, target=None, *, earlier=None, **fields):
    plan = replace(plan_of(target, **fields), baseline=earlier and Baseline(earlier, fields.get("baseline")))
    return measure(Audit(plan, *outcomes, RowCounts(read=outcomes.dataset.size), Notes()))


def with_hits(hits, sizes, **options):
    """Groups in which every label is 1, so that these counts are both selected and correct."""
    predictions = np.concatenate([np.arange(size) < count for count, size in zip(hits, sizes, strict=True)])
    return outcomes_of(np.repeat(np.arange(len(sizes)), sizes), np.ones(len(predictions)), predictions, **options)


def values(result, metric, breakdown=0):
    return [group.metrics[metric].value for group in result.breakdowns[breakdown].groups]


def disparity(result, metric, breakdown=0):
    return result.breakdowns[breakdown].disparities[metric]
