"""The impact-ratio tables of New York City's Local Law 144, as 6 RCNY §§ 5-300 and 5-301 define them."""

from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Mask, row_counts
from evenhand_engine.data.names import name_key
from evenhand_engine.outcomes.predictions import (
    ClassPredictions,
    Predictions,
    ScoredPredictions,
    TiedPredictions,
    ValuePredictions,
)
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Dataset
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.findings import ImpactCategory, ImpactTable, LocalLaw144Tables
from evenhand_schemas.specs.audit import LocalLaw144Spec

Kind = Literal["selection", "scoring"]

_MOST_CLASSES = 100
_NOTICE = (
    "These tables follow the calculations of 6 RCNY § 5-301. They are not a bias audit under Local Law 144, which an "
    "independent auditor must conduct. Each row counts as one person, weights are ignored, and the categories are "
    "the table's own: the rule asks for those of the EEO-1 report."
)


def impact_tables(
    spec: LocalLaw144Spec, dataset: Dataset[Any], predictions: Predictions, max_groups: int | None
) -> LocalLaw144Tables:
    if len(dataset.task.classes) > _MOST_CLASSES:
        raise InputError(
            f"local_law_144 gives tables for each class, and there are {len(dataset.task.classes):,}. "
            f"The limit is {_MOST_CLASSES}."
        )
    if isinstance(predictions, TiedPredictions):
        raise InputError(
            "local_law_144 counts whole people, but select_top selects a fraction of each row at the cut. "
            "Name the decisions that were made in dataset.prediction, or select a number of rows that splits no tie."
        )
    favoured: dict[tuple[Kind, str | None], Mask] = {}
    classes, positive = dataset.task.classes, dataset.task.positive
    if isinstance(predictions, ClassPredictions) and len(classes) > 2:
        # Section 5-301(b)(4) asks for the tables of each class, where a tool sorts people into classes.
        for index in sorted(range(len(classes)), key=lambda index: index != positive):
            favoured["selection", classes[index]] = predictions.classes == index
    elif isinstance(predictions, ClassPredictions) and positive is not None:
        favoured["selection", None] = predictions.classes == positive
    median = None
    if isinstance(predictions, ScoredPredictions | ValuePredictions):
        scores = predictions.scores if isinstance(predictions, ScoredPredictions) else predictions.values
        task = dataset.task
        is_reversed = isinstance(task, Classification) and task.scored_class != task.positive
        # The rule takes the median of the full sample, people of unknown category included.
        median = float(np.median(scores))
        favoured["scoring", None] = scores < median if is_reversed else scores > median
    unknown = {name_key(value) for value in spec.unknown}
    known = replace(
        dataset, attributes={name: _blanked(dataset.attributes[name], unknown) for name in (spec.sex, spec.race)}
    )
    groupings = [
        group_by(known, names, max_groups=max_groups) for names in ([spec.sex], [spec.race], [spec.sex, spec.race])
    ]
    tables = [
        _table(kind, name, grouping, chosen, exclude_small=spec.exclude_under_2_percent)
        for (kind, name), chosen in favoured.items()
        for grouping in groupings
    ]
    return LocalLaw144Tables(median_score=median, tables=tables, notice=_NOTICE)


def _blanked(column: Categories, unknown: set[str]) -> Categories:
    codes = [index for index, name in enumerate(column.names) if name_key(name) in unknown]
    return Categories(column.names, np.where(np.isin(column.codes, codes), np.int32(BLANK), column.codes))


def _table(
    kind: Kind, class_name: str | None, grouping: Grouping, favoured: Mask, *, exclude_small: bool
) -> ImpactTable:
    everyone, sizes = len(favoured), grouping.sizes.tolist()
    selected = row_counts(grouping.codes[favoured], grouping.count).tolist()
    rates = [Fraction(count, size) for count, size in zip(selected, sizes, strict=True)]
    excluded = [exclude_small and size * 50 < everyone for size in sizes]
    highest = max((rate for rate, out in zip(rates, excluded, strict=True) if not out), default=Fraction(0))
    categories = [
        ImpactCategory(
            values=values,
            applicants=size,
            selected=count,
            rate=float(rate),
            impact_ratio=None if out or not highest else float(rate / highest),
            excluded=out,
        )
        for values, size, count, rate, out in zip(grouping.values, sizes, selected, rates, excluded, strict=True)
    ]
    return ImpactTable(
        kind=kind,
        selected_class=class_name,
        attributes=grouping.attributes,
        categories=categories,
        unknown=everyone - sum(sizes),
    )
