"""A result as one long table, with a row for each figure. The CSV view and the client's frames show it."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from evenhand_report.names import joined, printable
from evenhand_report.outline import Result, summarise
from evenhand_report.sections.audit import selection_sentence
from evenhand_report.sections.baseline import change_sentence, worse_changes
from evenhand_report.sections.group_sources import source_notes
from evenhand_report.sections.repair_costs import objective_sentence
from evenhand_report.sections.strata import control_sentence
from evenhand_schemas.features.explanation import Explanation
from evenhand_schemas.features.situations import RoleBalance
from evenhand_schemas.results.amplification import Difficulty
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Population
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.results.study import StudyResult
from evenhand_schemas.results.targets import TargetResult


class CsvRow(NamedTuple):
    stage: str
    """`audit`, `before`, `after`, or the name of a study's setting."""

    level: str
    attributes: str
    group: str
    n: int | None
    metric: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    min: float | None = None
    max: float | None = None
    verdict: str | None = None
    control_for: str | None = None
    stratum: str | None = None
    threshold: float | None = None
    label: str | None = None


def _row(place: tuple[str, str, str, str], metric: str, estimate: Estimate, n: int | None = None) -> CsvRow:
    return CsvRow(*place, n, metric, estimate.value, estimate.low, estimate.high, estimate.reason)


def _population(place: tuple[str, str, str, str], population: Population) -> Iterator[CsvRow]:
    for metric, estimate in population.metrics.items():
        yield _row(place, metric, estimate, population.n)
    for name, rates in population.per_class.items():
        for metric, estimate in rates.items():
            yield _row(place, f"{metric}[{name}]", estimate, population.n)


def _amplification(stage: str, attributes: str, difficulty: Difficulty) -> Iterator[CsvRow]:
    yield _row((stage, "amplification", attributes, ""), "k", difficulty.k)
    yield _row((stage, "amplification", attributes, ""), "joint_accuracy", difficulty.accuracy)
    named = [("amplification", group.group, group) for group in difficulty.groups]
    for level, name, part in [*named, *(("pair", " minus ".join(pair.groups), pair) for pair in difficulty.pairs)]:
        for metric, estimate in part:
            if isinstance(estimate, Estimate):
                yield _row((stage, level, attributes, name), metric, estimate)


def _controls(target: TargetResult) -> str | None:
    return joined(target.control_for) or None


def _group_sources(stage: str, result: AuditResult) -> Iterator[CsvRow]:
    for breakdown in result.breakdowns:
        place = stage, "groups", joined(breakdown.attributes)
        if breakdown.overlapping_rows is not None:
            yield CsvRow(*place, "", None, "overlapping_rows", breakdown.overlapping_rows)
        known = (group for group in breakdown.groups if group.known is not None)
        yield from (CsvRow(*place, joined(group.values), group.n, "known_rows", group.known) for group in known)
        yield from (
            CsvRow(stage, "note", place[2], "", None, "groups", reason=text) for text in source_notes(result, breakdown)
        )


def _strata(stage: str, result: AuditResult) -> Iterator[CsvRow]:
    for target in result.targets:
        if (strata := target.strata) is None:
            continue
        attributes = joined(target.attributes)
        rows = [
            CsvRow(stage, "unadjusted", attributes, "", None, target.measure, target.unadjusted),
            CsvRow(stage, "strata", attributes, "", None, "rows_compared", strata.rows_compared),
            CsvRow(stage, "strata", attributes, "", None, "rows_not_compared", strata.rows_not_compared),
            CsvRow(stage, "note", attributes, "", None, "control", reason=control_sentence(result, target)),
        ]
        for adjusted in strata.standardised:
            rows += [
                _row((stage, "adjusted", attributes, joined(adjusted.values)), *each)
                for each in adjusted.metrics.items()
            ]
        rows += [
            _row((stage, "stratum", attributes, joined(group.values)), *each, group.n)._replace(
                stratum=joined(stratum.values)
            )
            for stratum in strata.tables
            for group in stratum.groups
            for each in group.metrics.items()
        ]
        yield from (row._replace(control_for=_controls(target)) for row in rows)


def _by_group(stage: str, result: AuditResult) -> Iterator[CsvRow]:
    """Each group's figure behind a target."""
    for target in result.targets:
        found = [(each.values, f"{target.measure}[{each.group_metric}]", each) for each in target.against_reference]
        means = [(group.values, *each) for group in target.standardized_means for each in group.metrics.items()]
        for values, name, estimate in (*found, *means):
            row = _row((stage, "target_group", joined(target.attributes), joined(values)), name, estimate)
            yield row._replace(control_for=_controls(target))


def _explanation(stage: str, explanation: Explanation) -> Iterator[CsvRow]:
    place = stage, "explanation", explanation.attribute, " minus ".join(explanation.groups)
    yield _row(place, "gap", explanation.gap)._replace(reason=explanation.scale)
    for feature in explanation.features:
        yield _row(place, f"contribution[{feature.name}]", feature.contribution)
        strength = _row(place, f"proxy_strength[{feature.name}]", feature.proxy_strength)
        yield strength._replace(verdict="proxy") if feature.is_proxy else strength


def _cut_offs(stage: str, result: AuditResult) -> Iterator[CsvRow]:
    yield from (CsvRow(stage, "top_selection", "", "", None, name, value) for name, value in result.top_selection or ())
    if (curve := result.threshold_curve) is None:
        return
    overall = CsvRow(stage, "threshold", "", "", None, "")
    lines = [(overall._replace(metric=name), getattr(curve, name)) for name in ("selection_rate", "accuracy")]
    for each in curve.targets:
        target = result.targets[each.target]
        row = overall._replace(
            attributes=joined(target.attributes), metric=target.measure, control_for=_controls(target)
        )
        lines.append((row._replace(min=target.min, max=target.max), each.values))
    for row, values in lines:
        points = zip(curve.thresholds, values, strict=True)
        yield from (row._replace(threshold=threshold, value=value) for threshold, value in points if value is not None)


def _role_balance(stage: str, balance: RoleBalance) -> Iterator[CsvRow]:
    for each in (balance.overall, *balance.verbs):
        place, n = (stage, "role_balance", balance.role, each.verb or ""), sum(each.predicted.values())
        yield _row(place, "prediction_ratio", each.prediction_ratio, n)
        yield from (CsvRow(*place, n, f"predicted[{name}]", count) for name, count in each.predicted.items())
        if each.training is not None:
            yield CsvRow(*place, sum(each.training.values()), "training_ratio", each.training_ratio)
        if each.amplification is not None:
            row = _row(place, f"amplification[{each.training_majority}]", each.amplification, n)
            yield row._replace(verdict="amplified") if each.is_amplified else row


def _audit(stage: str, result: AuditResult) -> Iterator[CsvRow]:
    for label in result.labels:
        yield from (row._replace(label=label.name) for row in _audit(stage, result.of_label(label.name)))
    if result.labels:
        # What is left are the figures of all labels pooled.
        result = result.model_copy(update={"targets": []})
    for target in result.targets:
        level = "advisory_target" if target.advisory else "target"
        row = _row((stage, level, joined(target.attributes), ""), target.measure, target)
        yield row._replace(min=target.min, max=target.max, verdict=target.verdict, control_for=_controls(target))
    yield from _population((stage, "overall", "", ""), result.overall)
    for breakdown in result.breakdowns:
        attributes = joined(breakdown.attributes)
        for metric, estimate in breakdown.disparities.items():
            yield _row((stage, "disparity", attributes, ""), metric, estimate)
        for group in breakdown.groups:
            yield from _population((stage, "group", attributes, joined(group.values)), group)
            for metric, estimate in group.ratios.items():
                yield _row((stage, "ratio", attributes, joined(group.values)), metric, estimate, group.n)
    for each in result.unanswered:
        yield _row(
            (stage, "group", joined(each.attributes), joined(each.values)), "unanswered_rate", each.rate, each.asked
        )
    if result.amplification is not None:
        yield from _amplification(stage, joined(result.amplification.attributes), result.amplification)
    yield from _group_sources(stage, result)
    yield from _strata(stage, result)
    yield from _by_group(stage, result)
    yield from _role_balance(stage, result.role_balance) if result.role_balance else ()
    yield from _explanation(stage, result.explanation) if result.explanation else ()
    yield from _cut_offs(stage, result)
    worse = set(map(id, worse_changes(result)))
    for change in result.baseline.changes if result.baseline else []:
        row = _row((stage, "change", joined(change.attributes), joined(change.values)), change.metric, change.change)
        yield row._replace(reason=change_sentence(change), verdict="worse") if id(change) in worse else row


def _study(result: StudyResult) -> Iterator[CsvRow]:
    for setting in result.settings:
        if setting.difficulty is not None:
            yield from _amplification(setting.name, joined(result.attributes), setting.difficulty)
        elif setting.reason:
            missing = Estimate(value=None, reason=setting.reason)
            yield _row((setting.name, "amplification", joined(result.attributes), ""), "k", missing)
        if result.class_pairs and setting.class_pair_accuracy:
            for pair, estimate in zip(result.class_pairs.pairs, setting.class_pair_accuracy, strict=True):
                yield _row((setting.name, "class_pair", "", " / ".join(pair.classes)), "accuracy", estimate)


def _decision_changes(result: RemediationResult) -> Iterator[CsvRow]:
    for group in result.decision_changes:
        place = "after", "decision_change", joined(group.attributes), joined(group.values)
        figures = group.model_dump(exclude={"attributes", "values", "n"}, exclude_none=True)
        yield from (CsvRow(*place, group.n, name, value) for name, value in figures.items())


def _notes(stage: str, result: Result, audit: AuditResult) -> Iterator[CsvRow]:
    """The rows that hold a sentence in `reason`, and no figure."""
    summary = summarise(result)
    if isinstance(result, RemediationResult):
        yield CsvRow(stage, "outcome", "", "", None, "repair", reason=summary.headline, verdict=result.outcome)
        if objective := objective_sentence(result):
            yield CsvRow(stage, "note", "", "", None, "objective", reason=objective)
    for level, doubts in (("doubt", summary.doubts), ("accepted_doubt", summary.accepted_doubts)):
        yield from (CsvRow(stage, level, "", "", None, d.code, reason=f"{d.detail} {d.remedy}") for d in doubts)
    if audit.selection or audit.adverse:
        yield CsvRow(stage, "note", "", "", None, "selection", reason=selection_sentence(audit))


def csv_rows(result: Result) -> list[CsvRow]:
    if isinstance(result, StudyResult):
        return list(_study(result))
    if isinstance(result, AuditResult):
        return [*_audit("audit", result), *_notes("audit", result, result)]
    audits = [*_audit("before", result.before), *_audit("after", result.after)]
    return [*audits, *_decision_changes(result), *_notes("after", result, result.after)]


def _without_formula(cell: object) -> object:
    """Quotes text that starts like a formula, since a spreadsheet would run it."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_csv(result: Result) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet which splits at semicolons cannot start a cell in the middle of a name.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(CsvRow._fields)
    writer.writerows(map(_without_formula, row) for row in csv_rows(result))
    return text.getvalue()
