"""The ledger: one entry for each reason that keeps rows out of a figure."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from evenhand_engine.audit.audit import Audit, TableAudit
from evenhand_engine.data.arrays import (
    BLANK,
    Categories,
    Counts,
    Mask,
    Numbers,
    Rows,
    count_rows,
    row_counts,
)
from evenhand_engine.data.attributes import binned
from evenhand_engine.data.cells import categories, texts
from evenhand_engine.data.joins import Unmatched
from evenhand_engine.data.memberships import Memberships, unmatched_memberships
from evenhand_engine.data.merged_groups import merge_groups
from evenhand_engine.data.names import listed
from evenhand_engine.data.numbers import numbers
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.likeness import Trait, first_difference
from evenhand_engine.statistics.sums import RowScores
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.names import name_key
from evenhand_schemas.results.doubts import DoubtCode
from evenhand_schemas.tasks import TASKS

# Of the tables whose rows go missing at random, this share is taken to show a difference.
FALSE_ALARMS = 0.002
_MEND = "Mend those rows, or leave them out openly with a filter."
_MOST_CELLS, _FEWEST_CLUSTERS = 200, 30
_UNANSWERED = (
    "got none of the allowed answers from the model",
    "Change the prompt so that the model answers with one of model.classes and nothing else.",
)
_UNJUDGED = (
    "got no answer that could be judged",
    "Change the prompts so that the model answers and the judge gives a class, or use a judge that takes longer texts.",
)
_NOTHING_KNOWN = "ways that nothing shows"


@dataclass(frozen=True, kw_only=True)
class Entry:
    code: DoubtCode
    reason: str
    remedy: str
    count: int
    differ_in: str | None
    example: str = ""

    rows: Rows = field(default_factory=lambda: np.arange(0))
    """Their places among the measured rows, where they are among them."""

    outside: Sample | None = None
    """What is known of them, where they are not."""

    lacks_group: str | None = None
    lacks_prediction: bool = False
    lacks_label: bool = False
    lacks_weight: bool = False
    label: str | None = None
    """The only outcome that it concerns, where it does not concern all."""

    lost_groups: list[str] = field(default_factory=list)
    """The groups that only these rows are in."""


def ledger_of(audit: Audit) -> Iterator[Entry]:
    yield from _blank_groups(audit)
    yield from _blank_labels(audit)
    yield from _without_weight(audit)
    if isinstance(audit, TableAudit):
        yield from _unpredicted(audit)
        yield from _unmatched(audit)
        yield from _unknown_inputs(audit)


def traits_of(sample: Sample, predictions: Predictions | None, *, labels: bool = True, but: str = "") -> list[Trait]:
    """List what is known of every row: each thing alone, and then the cells that they form together."""
    traits: list[Trait] = []
    for outcome in sample.task.outcomes():
        which = f' of "{outcome.name}"' * bool(outcome.name)
        known: dict[str, Numbers | None] = {"labels": outcome.task.labels if labels else None}
        if predictions is not None:
            own = outcome.predictions_in(predictions)
            known = {"predictions": own.answers, **known, "scores": own.scores}
            if labels and (residuals := outcome.task.residuals(own)) is not None:
                known["errors"] = np.abs(residuals)
        for name, values in known.items():
            if values is not None and values.dtype.kind in "if" and values.ndim == 1:
                traits.append((f"their {name}{which}", values))
    if predictions is not None and labels and TASKS[sample.task.name].row_scores:
        for sums in sample.task.sums(sample.grouped(np.zeros(sample.size, np.int32), 1), predictions):
            if isinstance(sums, RowScores):
                traits += [(f"their {metric_words(name)}", sums.of(name)) for name in sums.names]
    traits += [(f'"{name}"', column.codes) for name, column in sample.attributes.items() if name != but]
    cells: Numbers = np.zeros(sample.size, np.int64)
    count = 1
    coded = [(values, int(values.max()) + 2) for _, values in traits if values.dtype.kind == "i"]
    for values, width in coded:
        if count * width <= _MOST_CELLS:
            cells, count = cells * width + values + 1, count * width
    weights: list[Trait] = [] if sample.weights is None else [("their weights", sample.weights / sample.weights.max())]
    return [*traits, *weights, *[("how their groups and outcomes go together", cells)] * (len(coded) > 1)]


def _differ_in(part: Mask, sample: Sample, traits: list[Trait]) -> str | None:
    if part.all() or not any(values.min() != values.max() for _, values in traits):
        return _NOTHING_KNOWN
    clusters = sample.clusters
    if clusters is not None:
        # A test by clusters has little power, so it is kept for rows that went missing as many whole clusters.
        inside = np.bincount(clusters, part)
        whole = inside[(inside > 0) & (inside == np.bincount(clusters))]
        clusters = clusters if len(whole) >= _FEWEST_CLUSTERS and whole.sum() > part.sum() / 2 else None
    return first_difference(part, traits, FALSE_ALARMS, clusters, sample.repeats)


def _blank_groups(audit: Audit) -> Iterator[Entry]:
    sample = audit.sample
    for name in (name for name in audit.plan.attributes if name != audit.plan.estimated_attribute):
        column = sample.attributes[name]
        blank = column.unknown if isinstance(column, Memberships) else column.codes == BLANK
        # A label may name no group, as a scene with no person in it does.
        if blank is not None and name not in audit.plan.grouped_by_labels and blank.any():
            yield Entry(
                code="blank_groups",
                reason=f'have a blank "{name}"',
                remedy="Find their groups, or estimate them with group_probabilities from a random part of the rows.",
                count=count_rows(blank, sample.repeats),
                differ_in=_differ_in(blank, sample, traits_of(sample, audit.predictions, but=name)),
                rows=np.flatnonzero(blank),
                lacks_group=name,
            )


def _blank_labels(audit: Audit) -> Iterator[Entry]:
    for outcome in audit.sample.task.outcomes() if audit.sample.task.has_labels else ():
        if (blank := ~outcome.task.labelled).any():
            sample, predictions = replace(audit.sample, task=outcome.task), outcome.predictions_in(audit.predictions)
            yield Entry(
                code="blank_labels",
                reason="have no label" + f' for "{outcome.name}"' * bool(outcome.name),
                remedy="Find their labels, or set a target that needs none, such as impact_ratio.",
                count=count_rows(blank, sample.repeats),
                differ_in=_differ_in(blank, sample, traits_of(sample, predictions, labels=False)),
                rows=np.flatnonzero(blank),
                lacks_label=True,
                label=outcome.name,
            )


def _without_weight(audit: Audit) -> Iterator[Entry]:
    if audit.sample.weights is not None and (unweighted := audit.sample.weights == 0).any():
        sample = replace(audit.sample, weights=None)
        yield Entry(
            code="rows_dropped",
            reason="have a weight of 0",
            remedy="Give them their weights, or leave them out openly with a filter.",
            count=int(unweighted.sum()),
            differ_in=_differ_in(unweighted, sample, traits_of(sample, audit.predictions)),
            rows=np.flatnonzero(unweighted),
            lacks_weight=True,
        )


def _unpredicted(audit: TableAudit) -> Iterator[Entry]:
    table, sample = audit.predicted.table, audit.predicted.sample
    faults, malformed = table.faults, table.stored.malformed
    if malformed:
        unknown = _standing_in(sample, malformed, {})
        yield _outside(
            audit, "rows_dropped", "do not fit the header", _MEND, unknown, _NOTHING_KNOWN, known_labels=False
        )
    if not table.bad.any():
        return
    asked = faults.asked if len(faults.asked) else np.arange(table.size)
    reply = f'One reply was "{faults.unreadable_answer}".' * bool(faults.unreadable_answer)
    is_judged = audit.plan.model and audit.plan.model.judge
    kinds: list[tuple[DoubtCode, str, str, Rows, str]] = [
        ("rows_dropped", "were skipped as bad", _MEND, np.setdiff1d(np.flatnonzero(table.bad), faults.unpredicted), ""),
        (
            "missing_prediction",
            "have no prediction",
            "Fill in their predictions, or leave them out openly with a filter.",
            np.setdiff1d(faults.unpredicted, faults.unanswered),
            f"The first is in {faults.first_unpredicted}.",
        ),
        ("unanswered_rows", *(_UNJUDGED if is_judged else _UNANSWERED), faults.unanswered, reply),
    ]
    for code, reason, remedy, rows, example in kinds:
        if len(rows):
            both = np.union1d(asked[~table.bad[asked]], rows)
            # A row may be bad because of its label or its weight, so only a sound row's are compared.
            is_sound = code != "rows_dropped"
            known = (sample if is_sound else replace(sample, weights=None)).take(both)
            differ_in = _differ_in(np.isin(both, rows), known, traits_of(known, None, labels=is_sound))
            entry = _outside(audit, code, reason, remedy, sample.take(rows), differ_in, known_labels=is_sound)
            kept, left_out = (sample.take(each) for each in (table.good_rows, rows))
            shares, lost = _by_group(audit, left_out.attributes, left_out.repeats, kept)
            yield replace(entry, example=f"{shares} {example}".strip(), lost_groups=lost)


def _unmatched(audit: TableAudit) -> Iterator[Entry]:
    table, sample = audit.predicted.table, audit.predicted.sample
    sides = table.without_partner()
    # People whom only a lookup lists matter only if they may be those whom the main table cannot find there.
    for rows in sides if not all(each.is_lookup for each in sides) else []:
        groups = {name: found for name in audit.plan.attributes if (found := _groups_of(rows, name, audit)) is not None}
        groups = {name: merge_groups(each, audit.plan.group_map.get(name.casefold())) for name, each in groups.items()}
        shares, lost = _by_group(audit, groups, None, sample)
        if rows.is_lookup and not lost:
            continue
        outside = _standing_in(sample, rows.size, groups)
        traits: list[Trait] = [
            (f'"{name}"', np.append(sample.attributes[name].codes, outside.attributes[name].codes)) for name in groups
        ]
        traits += _answers_of(rows, audit)
        differ_in = _differ_in(
            np.arange(sample.size + rows.size) >= sample.size, replace(sample, clusters=None), traits
        )
        remedy = "Give those rows keys that match, or leave them out openly with a filter."
        reason = f"of {rows.table} have no match"
        entry = _outside(audit, "rows_dropped", reason, remedy, outside, differ_in, known_labels=False)
        yield replace(entry, example=shares, lost_groups=lost)


def _unknown_inputs(audit: TableAudit) -> Iterator[Entry]:
    if len(rows := audit.predicted.table.faults.with_unknown_input) and (unknown := np.isin(audit.rows, rows)).any():
        yield Entry(
            code="unseen_categories",
            reason="hold a category that the model never saw",
            remedy="Spell the categories as they were in training.",
            count=int(unknown.sum()),
            differ_in=_differ_in(unknown, audit.sample, traits_of(audit.sample, None)),
            rows=np.flatnonzero(unknown),
            lacks_prediction=True,
        )


def _outside(
    audit: TableAudit,
    code: DoubtCode,
    reason: str,
    remedy: str,
    rows: Sample,
    differ_in: str | None,
    *,
    known_labels: bool,
) -> Entry:
    """Where only a part of the table is measured, as large a part of these rows belongs with it."""
    table, count = audit.predicted.table, rows.row_count
    share = audit.sample.size / (len(table.faults.asked) - len(table.faults.unanswered) or len(table.good_rows))
    kept = np.random.default_rng(audit.plan.seed).permutation(rows.size)[: int(np.ceil(share * rows.size))]
    return Entry(
        code=code,
        reason=reason,
        remedy=remedy,
        count=count,
        differ_in=differ_in,
        outside=rows.take(kept),
        lacks_prediction=True,
        lacks_label=not known_labels,
    )


def _standing_in(sample: Sample, size: int, groups: dict[str, Categories]) -> Sample:
    """Make rows of which nothing is known but these groups."""
    attributes = {}
    for name, column in sample.attributes.items():
        index, found = {name_key(each): code for code, each in enumerate(column.names)}, groups.get(name)
        places = [index.get(name_key(each), BLANK) for each in found.names] if found else []
        codes = np.array([*places, BLANK], np.int32)[found.codes if found else np.full(size, BLANK)]
        attributes[name] = Categories(column.names, codes)
    return Sample(size, attributes, sample.task.take(np.zeros(size, np.intp)))


def _groups_of(rows: Unmatched, attribute: str, audit: TableAudit) -> Categories | None:
    table, sample, plan = audit.predicted.table, audit.predicted.sample, audit.plan
    if isinstance(sample.attributes[attribute], Memberships):
        return unmatched_memberships(table, rows, plan.memberships.get(attribute, attribute))
    if (
        cells := rows.cells(str(table.spec.label_column) if attribute in plan.grouped_by_labels else attribute)
    ) is None:
        return None
    if attribute in plan.grouped_by_labels:
        return sample.task.groups_in_labels(cells)
    if attribute in table.cut_points:
        return binned(numbers(cells)[0], np.array(table.cut_points[attribute]), cells)
    return categories(cells)[0]


def _answers_of(rows: Unmatched, audit: TableAudit) -> Iterator[Trait]:
    """Yield the labels, predictions and scores that the unmatched rows have, below those of the table's own rows."""
    table = audit.predicted.table
    predicted = [*as_list(table.spec.prediction), *table.spec.score_columns] * (audit.plan.model is None)
    for name, is_prediction in [
        *((name, False) for name in as_list(table.spec.label)),
        *((n, True) for n in predicted),
    ]:
        # A fault in a row that has no partner must not end the job.
        with suppress(InputError):
            if (theirs := rows.cells(name, prefer_joined=is_prediction)) is not None:
                ours = table.column(name, prefer_joined=is_prediction)
                both = replace(ours, cells=pa.concat_arrays([texts(ours), texts(theirs)]))
                values, unreadable = numbers(both)
                yield f'"{name}"', categories(both)[0].codes if unreadable.any() else values


def _by_group(
    audit: Audit, left_out: dict[str, Categories], repeats: Counts | None, kept: Sample
) -> tuple[str, list[str]]:
    """Say how many rows each group lost, worst first, and list the groups that lost all."""
    sentences, gone = [], []
    for attribute in (name for name in audit.plan.attributes if name in left_out):
        lost = _sizes(left_out[attribute], repeats)
        own = {name_key(name): size for name, size in _sizes(kept.attributes[attribute], kept.repeats).items()}
        totals = {name: size + own.get(name_key(name), 0) for name, size in lost.items()}
        worst_first = sorted(lost, key={name: -lost[name] / totals[name] for name in lost}.__getitem__)
        shares = listed([f"{name} {lost[name]:,} of {totals[name]:,}" for name in worst_first])
        sentences += [f"By {attribute}, the rows left out were: {shares}."] * bool(lost)
        gone += [name for name in worst_first if lost[name] == totals[name]]
    return " ".join(sentences), gone


def _sizes(column: Categories, repeats: Counts | None) -> dict[str, int]:
    """Where groups are estimated, only the known rows count."""
    sizes = (
        column.member.sum(axis=0)
        if isinstance(column, Memberships)
        else row_counts(column.codes, len(column.names), repeats)
    )
    return {name: size for name, size in zip(column.names, sizes.tolist(), strict=True) if size}
