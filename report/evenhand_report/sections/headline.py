"""The sentence that an audit's report opens with, and the sentences that say whom it concerns."""

import math

from evenhand_report.denominators import FEW_ROWS, denominator, rows_behind
from evenhand_report.figures import bare, bounds_on, exact, figure, interval, requirement
from evenhand_report.glossary import (
    SELECTION_RATES,
    difference_unit,
    figure_kind,
    heading,
    higher_is_worse,
    is_paired,
    metrics_in_words,
    term,
)
from evenhand_report.names import group_in_prose, in_words, joined
from evenhand_report.sections.pairs import paired_finding
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.groups import Group
from evenhand_schemas.results.targets import TargetResult


def for_deciding_pair(target: TargetResult) -> TargetResult:
    """The target with the figures of the pair that decides it. A result that names no such pair keeps its extremes."""
    pair = target.deciding_pair
    if pair is None or pair.value is None:
        return target
    value = {"partial_value" if target.value is None else "value": pair.value}
    return target.model_copy(update=pair.model_dump(exclude={"value", "reason", "rows"}) | value)


def compared_groups(result: AuditResult, target: TargetResult) -> list[Group]:
    """The target's lowest group and then its highest. It is empty unless they have the rate that it compares."""
    groups = [group for each in result.breakdowns if each.attributes == target.attributes for group in each.groups]
    if target.strata is not None:
        adjusted = {tuple(group.values): group.metrics for group in target.strata.standardised}
        groups = [group.model_copy(update={"metrics": adjusted.get(tuple(group.values), {})}) for group in groups]
    names = [target.lowest] if target.lowest == target.highest else [target.lowest, target.highest]
    return [
        group for name in names for group in groups if group.values == name and target.group_metric in group.metrics
    ]


def target_sentence(result: AuditResult, target: TargetResult) -> str:
    target = for_deciding_pair(target)
    metric, value = term(target.measure), target.partial_value if target.value is None else target.value
    if value is None and target.verdict == "fail" and target.low is not None:
        highest, least = (
            group_in_prose(target.attributes, target.highest or []),
            figure(target.low, "number", target.max),
        )
        return (
            f"{_subject(target.group_metric or '')} for {highest} is at least {least} "
            f"times that for {_reference(target)}, where it is 0, {missed_bound(target, math.inf)}."
        )
    if value is None:
        return f"The {metric.title} could not be measured: {metrics_in_words(target.reason or '').removesuffix('.')}."
    if target.verdict == "pass" and target.info.comparison == "gap" and (target.low or 0) < 0:
        # The upper end alone decides a pass, and a size of gap is never negative.
        target = target.model_copy(update={"low": 0.0})
    ends = interval(target, metric.unit, target.min, target.max) if target.rule == "interval" else ""
    ends = f" (confidence interval {ends})" if ends else ""
    among = ", among the groups that could be measured" * (target.value is None)
    control = f" after controlling for {in_words(target.control_for)}" * bool(target.control_for)
    finding = (
        paired_finding(result, target, value) if is_paired(target.measure) else _finding(target, value, result.adverse)
    )
    return f"{finding}{control}{ends}{among}, {_judgement(result, target, value)}."


def _finding(target: TargetResult, value: float, adverse: bool) -> str:
    metric, rate = term(target.measure), target.group_metric or target.measure
    size = figure(value, metric.unit, target.min, target.max)
    if figure_kind(target.measure) == "training_runs":
        return f"Training on all groups together makes their gap {size} times as wide"
    if target.highest is None or target.lowest is None:
        return f"The {metric.title} is {size}"
    if figure_kind(target.measure) == "class_balance":
        least, most = joined(target.lowest), joined(target.highest)
        return f"For its wanted share, the class {least} is predicted {size} times as often as {most}"
    lowest, highest = (group_in_prose(target.attributes, values) for values in (target.lowest, target.highest))
    if figure_kind(target.measure) == "drop":
        return f"Since the earlier audit, accuracy for {highest} has fallen by {size}"
    if target.against:
        return _against_reference(target, value)
    match target.info.comparison:
        case "gap" if target.info.standardized:
            return _gap(rate, f"{size} standard deviations", lowest, highest, adverse)
        case "gap":
            return _gap(rate, size, lowest, highest, adverse)
        case "ratio" if adverse and rate == "selection_rate" and value < 1:
            return f"The adverse outcome falls more often on {highest} than on {lowest}: the {metric.title} is {size}"
        case "ratio" if lowest == highest:
            return f"{_subject(rate)} is the same in every group: the {metric.title} is {size}"
        case "ratio":
            return f"{_subject(rate)} for {lowest} is {size} times that for {highest}"
        case "lowest" | "highest":
            return f"{_subject(rate)} for {lowest if target.info.higher_is_fairer else highest} is {size}"
    return f"The {metric.title} is {size}"


def _reference(target: TargetResult) -> str:
    return group_in_prose(target.attributes, target.reference_group or [])


def other_than_reference(target: TargetResult) -> list[str] | None:
    return target.lowest if target.highest == target.reference_group else target.highest


def _against_reference(target: TargetResult, value: float) -> str:
    subject, unit = _subject(target.group_metric or ""), target.info.unit
    group = group_in_prose(target.attributes, other_than_reference(target) or [])
    size = figure(value, unit, target.min, target.max)
    if target.info.is_ratio:
        return f"{subject} for {group} is {size} times that for {_reference(target)}"
    size += " standard deviations" * target.info.standardized
    return f"{subject} for {group} minus that for {_reference(target)} is {size}"


def _subject(rate: str) -> str:
    return heading(rate) if rate.endswith(("accuracy", "precision", "auc")) else f"The {term(rate).title}"


def _gap(rate: str, size: str, lowest: str, highest: str, adverse: bool) -> str:
    """Names the group that is worse off first."""
    if size == figure(0, difference_unit(rate)):
        between = "the groups" if lowest == highest else f"{lowest} and {highest}"
        return f"{_subject(rate)} differs by {size} between {between}"
    if rate == "mean_error":
        # A lower mean error sounds like a smaller one, but its sign gives the direction.
        return f"Against the truth, predictions run {size} higher for {highest} than for {lowest}"
    if higher_is_worse(rate, adverse=adverse):
        return f"{_subject(rate)} is {size} higher for {highest} than for {lowest}"
    return f"{_subject(rate)} is {size} lower for {lowest} than for {highest}"


def _judgement(result: AuditResult, target: TargetResult, value: float) -> str:
    if target.verdict == "inconclusive" and result.doubts:
        return "but the figures are in doubt, so this cannot pass"
    if target.verdict == "inconclusive":
        return f"so these rows cannot show whether the {term(target.measure).title} is {requirement(target)}"
    if target.verdict == "pass":
        return f"which meets the target of {requirement(target)}"
    return missed_bound(target, value) or f"which misses the target of {requirement(target)}"


def missed_bound(target: TargetResult, value: float) -> str | None:
    """Says which bound the value misses, or is None if it misses neither."""
    unit = term(target.measure).unit
    if target.max is not None and value > target.max:
        return f"beyond the {bare(target.max, unit)} allowed"
    return f"below the {exact(target.min, unit)} required" if target.min is not None and value < target.min else None


def _rates(result: AuditResult, target: TargetResult) -> str:
    rate = target.group_metric or ""
    return " and ".join(
        f"{figure(group.metrics[rate].value, term(rate).unit, *bounds_on(result, rate))} for "
        f"{group_in_prose(target.attributes, group.values)} (of {rows_behind(group, rate)})"
        for group in compared_groups(result, target)
    )


def outcome_in_prose(result: AuditResult) -> str:
    """Names the positive label. A code such as 1 gets its column's name."""
    dataset, label = result.provenance.spec.get("dataset"), result.positive_label or ""
    column = dataset.get("label") if isinstance(dataset, dict) else None
    return f"“{group_in_prose([column], [label.removesuffix('.0')]) if isinstance(column, str) else label}”"


def _who_is_worse_off(result: AuditResult, rate: str, lowest: str, highest: str) -> str:
    if result.is_ranking:
        return f"So the group {lowest} reaches the top places less often."
    outcome = f"the outcome {outcome_in_prose(result)}"
    if result.adverse:
        return f"So the group {highest} is worse off, since people do not want {outcome}."
    if rate == "false_positive_rate":
        return f"So the group {highest} is more often wrongly given {outcome}."
    return (
        f"So the group {lowest} is worse off, if people want {outcome}. If they do not, mark it as adverse (--adverse)."
    )


def _signed_errors(target: TargetResult, groups: list[Group]) -> str:
    errors = [(group.metrics["mean_error"].value or 0, group) for group in groups]
    parts = [
        f"{figure(abs(error), 'number')} too {'high' if error > 0 else 'low'} for "
        f"{group_in_prose(target.attributes, group.values)} (of {rows_behind(group, 'mean_error')})"
        for error, group in errors
    ]
    return f"On average, predictions are {' and '.join(parts)}."


def target_details(result: AuditResult, target: TargetResult) -> list[str]:
    """Gives the rates behind a target's sentence, and says who is worse off and what rests on few rows."""
    pair = for_deciding_pair(target)
    rate, groups = pair.group_metric or "", compared_groups(result, pair)
    if not groups:
        return []
    details = [_signed_errors(pair, groups) if rate == "mean_error" else f"{_subject(rate)} is {_rates(result, pair)}."]
    if target.control_for:
        details[0] += f" These are adjusted to the same mix of {in_words(target.control_for)}."
    if pair.verdict == "fail" and len(groups) > 1 and rate in SELECTION_RATES:
        lowest, highest = (group_in_prose(pair.attributes, group.values) for group in groups)
        details[0] += f" {_who_is_worse_off(result, rate, lowest, highest)}"
    if target.value is not None and not math.isclose(pair.value or 0, target.value, abs_tol=1e-9):
        value = figure(target.value, term(target.measure).unit, target.min, target.max)
        surer = "rests on more rows" if target.rule == "point" else "is more certain"
        why = surer if target.verdict == "fail" else "could be further apart, allowing for chance"
        details.append(
            f"Over all groups, the {term(target.measure).title} is {value}, from the "
            f"{term(target.group_metric or '').title} of {_rates(result, target)}. The first pair decides the verdict, "
            f"because it {why}."
        )
    elif target.verdict == "fail" and any(denominator(group, rate) < FEW_ROWS for group in groups):
        details.append("A rate from so few rows is rough, so trust the interval more than the estimate.")
    return details


def widest_gap_sentence(result: AuditResult) -> str:
    """The headline of an audit that has no target. A rate from few rows is used only if no two others exist."""
    breakdown = result.breakdowns[0]
    for rate in (
        "accuracy",
        "selection_rate",
        "mean_absolute_error",
        "mean_prediction",
        "exposure",
        result.accuracy_metric,
    ):
        measured = sorted(
            (value, group_in_prose(breakdown.attributes, group.values), denominator(group, rate))
            for group in breakdown.groups
            if group.judged and rate in group.metrics and (value := group.metrics[rate].value) is not None
        )
        if len(measured) > 1:
            large = [(value, name, rows) for value, name, rows in measured if rows >= FEW_ROWS]
            (low, lowest, _), *_, (high, highest, _) = large if len(large) > 1 else measured
            gap = _gap(rate, figure(high - low, difference_unit(rate)), lowest, highest, result.adverse)
            among = f", among groups of at least {FEW_ROWS} rows" * (1 < len(large) < len(measured))
            return f"{gap}{among}{', but the figures are in doubt' * bool(result.doubts)}."
    return "No two groups have a rate to compare."
