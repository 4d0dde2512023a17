"""What a repair's report opens with."""

from evenhand_report.blocks import Cell, Summary, Table
from evenhand_report.figures import bounds_on, counted, figure, interval, requirement
from evenhand_report.glossary import heading, metrics_in_words, term
from evenhand_report.names import group_in_prose, in_words, joined, name_order
from evenhand_report.sections.advice import RESOLVE_DOUBTS, rows_needed
from evenhand_report.sections.alternatives import alternatives_tables
from evenhand_report.sections.audit import scope_of, warnings_of
from evenhand_report.sections.decision_changes import affected_sentence, decision_tables
from evenhand_report.sections.groups import shown_rates
from evenhand_report.sections.headline import compared_groups, for_deciding_pair
from evenhand_report.sections.repair_costs import (
    excess_of,
    excesses,
    limited_metrics,
    objective_sentence,
    overall,
    purpose_sentence,
    quality_metric,
    spec_of,
)
from evenhand_report.sections.side_effects import side_effects_sentence
from evenhand_report.sections.strata import control_sentence
from evenhand_report.sections.targets import qualifiers, rule_of, value_cell, verdict_cell
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.groups import Breakdown
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.results.targets import TargetResult

_LEVELLING_DOWN = "Levelling down: "
_MOST_ADVISORY, _MOST_MISSES = 2, 4


def _misses(target: TargetResult) -> bool:
    return target.value is None or target.estimate_misses


def _distinct(doubts: list[Doubt]) -> list[Doubt]:
    return list({(doubt.code, doubt.detail): doubt for doubt in doubts}.values())


def main_target(result: RemediationResult) -> tuple[TargetResult, TargetResult]:
    """A target before and after the repair: the one that still blocks the release, or else the one that did."""
    audit = result.before if result.after.verdict == "pass" else result.after
    counting = [at for at, target in enumerate(result.after.targets) if not target.advisory]
    deciding = [audit.deciding.target] if audit.deciding else []
    missed = [at for at in [*deciding, *counting] if _misses(result.after.targets[at])]
    index = [*missed, *deciding, *counting][0]
    return result.before.targets[index], result.after.targets[index]


def _subject(target: TargetResult) -> str:
    return f"the {term(target.measure).title}" + f" by {joined(target.attributes)}" * (not target.info.is_overall)


def _also_missed(result: RemediationResult) -> list[str]:
    main = main_target(result)[1]
    lines = [
        f"Also missed: {_subject(after)}{qualifiers(after)} went from {value_cell(before).text} to "
        f"{value_cell(after).text}, against a target of {requirement(after)}."
        for before, after in zip(result.before.targets, result.after.targets, strict=True)
        if after is not main and not after.advisory and _misses(after)
    ]
    rest = len(lines) - _MOST_MISSES
    return lines[:_MOST_MISSES] + [f"{rest} more missed. The list of targets has them all."] * (rest > 0)


def _headline(result: RemediationResult) -> str:
    before, after = main_target(result)
    subject = _subject(after)
    subject += f"{qualifiers(after)}," * bool(after.control_for)
    ends = interval(after, term(after.measure).unit, after.min, after.max) if result.target_met else ""
    now = value_cell(after).text + (f" (confidence interval {ends})" if ends and after.rule == "interval" else "")
    did = f"The repair took {subject} from {value_cell(before).text} to {now}"
    if result.method is None:
        did = f"The model came back unchanged: {subject} is {now}"
    if result.outcome == "pass":
        return f"{did}, which meets the target of {requirement(after)}."
    if result.target_met:
        return f"{did}, so these rows cannot confirm that it is {requirement(after)}."
    if _misses(after):
        return f"{did}, which misses the target of {requirement(after)}."
    doubted = "the result is in doubt" if result.doubts or result.after.doubts else "it cost more than is allowed"
    return f"{did}, but {in_words([each.phrase for each in excesses(result)]) or doubted}."


def _who_moved(result: RemediationResult) -> list[str]:
    """Gives the rates of the two groups that were furthest apart, before and after."""
    target = for_deciding_pair(main_target(result)[0])
    rate = target.group_metric or ""
    moves = [
        f"from {figure(old.metrics[rate].value, term(rate).unit)} to "
        f"{figure(new.metrics[rate].value, term(rate).unit, *bounds_on(result.after, rate))} for "
        f"{group_in_prose(target.attributes, old.values)}"
        for old, new in zip(compared_groups(result.before, target), compared_groups(result.after, target), strict=False)
    ]
    return (
        [f"The {'adjusted ' * bool(target.control_for)}{term(rate).title} went {', and '.join(moves)}."]
        if moves
        else []
    )


def _advisory(result: RemediationResult) -> list[str]:
    """The search ignores an advisory target, so one that does not pass is pointed out."""
    return [
        f"Advisory only: {_subject(after)} went from "
        f"{value_cell(before).text} to {value_cell(after).text}, against a target of {requirement(after)}."
        for before, after in zip(result.before.targets, result.after.targets, strict=True)
        if after.advisory and after.verdict != "pass"
    ][:_MOST_ADVISORY]


def _was_only_inconclusive(result: RemediationResult) -> list[str]:
    if result.before.verdict != "inconclusive" or result.before.doubts or result.outcome != "pass":
        return []
    if any(_misses(each) and not each.advisory for each in result.before.targets):
        return ["The original was inconclusive, and did not fail. More rows would show whether it needed a repair."]
    advice = (f"For the original: {text}" for text in rows_needed(result.before))
    return [" ".join(["The original was inconclusive, so it may need more rows and no repair.", *advice])]


def _details(result: RemediationResult) -> list[str]:
    metric, target = quality_metric(result), main_target(result)[1]
    was, now = (figure(overall(audit, metric), term(metric).unit) for audit in (result.before, result.after))
    controls = [control_sentence(result.after, target)] if target.control_for else []
    if result.method is None:
        return [*_also_missed(result), f"{heading(metric)} is {now}.", *controls, *_advisory(result)]
    excess = in_words([each.phrase for each in excesses(result)]) if _misses(target) else ""
    cost = f"Overall {term(metric).title} went from {was} to {now}" + (f": {excess}." if excess else ".")
    details = [
        " ".join([*_who_moved(result), cost]),
        *_also_missed(result),
        purpose_sentence(result),
        *_was_only_inconclusive(result),
        *controls,
        affected_sentence(result, target.attributes),
        # A repair that misses is the fairest within the limits, and not the most accurate.
        "" if _misses(target) else objective_sentence(result),
        *_advisory(result),
        side_effects_sentence(result),
    ]
    return [detail for detail in details if detail]


def repair_steps(result: RemediationResult, *, has_doubts: bool) -> list[str]:
    counts = " that counts" * any(target.advisory for target in result.after.targets)
    if not result.target_met:
        steps = ["Do not release this model as repaired."]
        flags = list(dict.fromkeys(each.flag for each in excesses(result)))
        steps += [f"If that cost is acceptable, raise {in_words(flags)}."] if flags else []
    elif result.outcome == "pass":
        steps = [f"The model meets every target{counts}. Release it if its side effects are acceptable."]
    else:
        steps = [f"The estimates meet every target{counts}, but too narrowly to be sure. Audit the model on more rows."]
        # The reason opens with any doubt, which is shown on its own.
        steps += [metrics_in_words(result.reason)] if result.reason and not has_doubts else []
        steps += [] if result.rows_needed else rows_needed(result.after)
        if result.objective and spec_of(result)["method"].get("aim") != "pass":
            steps.append("To spend more accuracy on a wider margin, repair it again with --aim pass.")
    first, _, rest = (result.reason or "").partition(". ")
    if rest and first.startswith("On the verification rows"):
        # The reason opens with the figures of the miss, which the headline has already given.
        steps.append(metrics_in_words(rest))
    elif result.reason and not (result.target_met or has_doubts):
        steps.append(metrics_in_words(result.reason))
    if has_doubts:
        return [*steps, RESOLVE_DOUBTS]
    if result.rule and result.rule.groups:
        steps += [text for text in result.warnings if text.startswith("This rule") and text not in " ".join(steps)]
    if result.levelled_down:
        found = (text for text in result.warnings if text.startswith(_LEVELLING_DOWN))
        said = next(found, "A gap narrowed mostly because the best-served group got worse.")
        steps.append(f"{said} Decide whether that loss is acceptable.")
    if result.over_corrected:
        steps.append("A disparity now runs the other way. Look at each group before and after.")
    return steps


def outcome_table(result: RemediationResult) -> Table:
    """The targets and the costs, before and after. Nothing in a repair that missed is marked as a pass."""
    missed, within = Cell("missed", outcome="missed"), Cell("within the bound")
    rows = [
        [
            Cell(f"{heading(after.measure)} by {joined(after.attributes)}{qualifiers(after)}", rule_of(after)),
            value_cell(before),
            value_cell(after),
            verdict_cell(after) if result.target_met or after.advisory else missed if _misses(after) else within,
        ]
        for before, after in zip(result.before.targets, result.after.targets, strict=True)
    ]
    for metric in limited_metrics(result):
        was, now = (
            Cell.of(audit.overall.metrics[metric], term(metric).unit) for audit in (result.before, result.after)
        )
        excess = excess_of(result, metric)
        rows.append([Cell(heading(metric), excess.phrase if excess else ""), was, now, missed if excess else Cell("")])
    title = "Targets and error" if result.after.is_regression else "Targets and accuracy"
    return Table(title, ["Measure", "Before", "After", "Outcome"], rows)


def _groups_table(result: RemediationResult, before: Breakdown, after: Breakdown) -> Table:
    rates = shown_rates(result.after)[:2]
    earlier = {tuple(group.values): group for group in before.groups}
    rows = [
        [Cell(joined(group.values)), Cell(f"{group.n:,}")]
        + [
            Cell.of(each.metrics[rate], term(rate).unit, *bounds_on(result.after, rate))
            for rate in rates
            for each in (earlier[tuple(group.values)], group)
        ]
        for group in sorted(after.groups, key=lambda group: name_order(group.values))
    ]
    header = [f"{heading(rate)} {when}" for rate in rates for when in ("before", "after")]
    title = joined(after.attributes)
    return Table(
        f"{'Means' if result.after.is_regression else 'Rates'} by {title}, with 95% intervals",
        [title, "Rows", *header],
        rows,
    )


def repair_summary(result: RemediationResult) -> Summary:
    samples = f", with {counted(result.samples_used, 'generated sample')}" if result.samples_used else ""
    method = f"Method: {result.method.replace('_', ' ')}{samples}. " if result.method else ""
    doubts = _distinct([*result.doubts, *result.after.doubts])
    accepted = _distinct([*result.accepted_doubts, *result.after.accepted_doubts])
    steps = repair_steps(result, has_doubts=bool(doubts))
    breakdowns = zip(result.before.breakdowns, result.after.breakdowns, strict=True)
    return Summary(
        title="Fairness repair",
        outcome=result.outcome,
        headline=_headline(result),
        details=_details(result),
        doubts=doubts,
        accepted_doubts=accepted,
        next_steps=steps,
        scope=f"{method}{scope_of(result.after, result.provenance)} The repair was not trained on these rows.",
        verdict_table=outcome_table(result),
        tables=alternatives_tables(result)
        + [_groups_table(result, before, after) for before, after in breakdowns]
        + decision_tables(result),
        warnings=warnings_of([*result.warnings, *result.after.warnings], steps, [*doubts, *accepted]),
    )
