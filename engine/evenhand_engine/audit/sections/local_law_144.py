"""The impact-ratio tables of New York City's Local Law 144, as 6 RCNY §§ 5-300 and 5-301 define them."""

from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Categories, Counts, Mask, count_rows, row_counts
from evenhand_engine.data.names import as_text, listed
from evenhand_engine.figures.kinds import Asker
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping, group_by, require_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import ImpactCategory, ImpactTable, LocalLaw144Tables

Kind = Literal["selection", "scoring"]

_MOST_CLASSES = 100
_NOTICE = (
    "These tables follow the calculations of 6 RCNY § 5-301. They are not a bias audit under Local Law 144, which an "
    "independent auditor must conduct. Each row counts as one person, or as its count. The categories are "
    "the table's own: the rule asks for those of the EEO-1 report."
)


def _check(plan: Plan, sample: Sample) -> None:
    assert plan.options.local_law_144 is not None
    require_one_group_a_row(sample, [plan.options.local_law_144.sex, plan.options.local_law_144.race], "local_law_144")
    if sample.task.classes:
        Asker("local_law_144", plan, sample.task).needs_metric("selection_rate")
    if len(sample.task.classes) > _MOST_CLASSES:
        raise InputError(
            f"local_law_144 gives tables for each class, and there are {len(sample.task.classes):,}. "
            f"The limit is {_MOST_CLASSES}."
        )


def _impact_tables(audit: Audit, result: AuditResult) -> LocalLaw144Tables:
    law, sample, predictions = audit.plan.options.local_law_144, audit.sample, audit.predictions
    assert law is not None
    held = {name_key(name) for column in (law.sex, law.race) for name in sample.attributes[column].names}
    if absent := [as_text(value) for value in law.unknown if name_key(value) not in held]:
        audit.notes.warn(f"local_law_144.unknown names {listed(absent)}, which neither of its columns holds.")
    if sample.weights is not None and np.ptp(sample.weights):
        audit.notes.doubt(
            "weights_ignored",
            f'The tables of Local Law 144 count people, so they ignore the weights in "{audit.plan.source.weight}".',
            "If that column says how many people each row stands for, name it in dataset.count, and not as a weight.",
        )
    if predictions.tied is not None:
        raise InputError(
            "local_law_144 counts whole people, but select_top selects a fraction of each row at the cut. "
            "Name the decisions that were made in dataset.prediction, or select a number of rows that splits no tie."
        )
    favoured: dict[tuple[Kind, str | None], Mask] = {}
    classes, positive = sample.task.classes, sample.task.positive
    if len(classes) > 2:
        # Section 5-301(b)(4) asks for the tables of each class, where a tool sorts people into classes.
        for index in sorted(range(len(classes)), key=lambda index: index != positive):
            favoured["selection", classes[index]] = predictions.answers == index
    elif positive is not None:
        favoured["selection", None] = predictions.answers == positive
    median = None
    if (scores := predictions.scores if classes else predictions.answers) is not None:
        is_reversed = sample.task.scored_class != positive
        # The rule takes the median of the full sample, people of unknown category included.
        median = float(np.median(scores))
        favoured["scoring", None] = scores < median if is_reversed else scores > median
    unknown = {name_key(value) for value in law.unknown}
    known = replace(
        sample, attributes={name: _blanked(sample.attributes[name], unknown) for name in (law.sex, law.race)}
    )
    groupings = [
        group_by(known, names, max_groups=audit.plan.max_groups)
        for names in ([law.sex], [law.race], [law.sex, law.race])
    ]
    tables = [
        _table(kind, name, grouping, chosen, sample.repeats, exclude_small=law.exclude_under_2_percent)
        for (kind, name), chosen in favoured.items()
        for grouping in groupings
    ]
    return LocalLaw144Tables(median_score=median, tables=tables, notice=_NOTICE)


def _blanked(column: Categories, unknown: set[str]) -> Categories:
    codes = [index for index, name in enumerate(column.names) if name_key(name) in unknown]
    return Categories(column.names, np.where(np.isin(column.codes, codes), np.int32(BLANK), column.codes))


def _table(
    kind: Kind,
    class_name: str | None,
    grouping: Grouping,
    favoured: Mask,
    repeats: Counts | None,
    *,
    exclude_small: bool,
) -> ImpactTable:
    everyone, sizes = count_rows(np.ones_like(favoured), repeats), grouping.sizes.tolist()
    selected = row_counts(np.where(favoured, grouping.codes, BLANK), grouping.count, repeats).tolist()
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


SECTIONS = [
    Section(
        "local_law_144",
        Audit,
        _impact_tables,
        lambda plan: plan.options.local_law_144,
        _check,
        why_all_rows="the tables of Local Law 144 count every row",
    )
]
