"""What an audit's report tells its reader to do next."""

import math

from pydantic import ValidationError

from evenhand_report.glossary import (
    SELECTION_RATES,
    figure_kind,
    higher_is_worse,
    is_paired,
    metrics_in_words,
    term,
)
from evenhand_report.names import group_in_prose, in_words, joined
from evenhand_report.sections.baseline import worse_changes
from evenhand_report.sections.explanation import main_inputs
from evenhand_report.sections.headline import compared_groups, for_deciding_pair, missed_bound
from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.results.amplification import Advice
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.deciding import rows_to_fail
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.remediation import RemediationSpec

RESOLVE_DOUBTS = "Do not rely on these figures yet. Resolve each doubt above, and run the job again."
_FIND_THE_CHANGE = "Find what changed since the earlier audit, in the model or in its data."
_MOST_GROUPS_NAMED = 8
_EXPLAINABLE = ("lightgbm", "xgboost", "catboost", "sklearn", "mlflow", "mlp")


def rows_needed(result: AuditResult) -> list[str]:
    """The fewest rows that would decide the job. One target can fail it, whereas a pass needs them all."""
    unsure = [each for each in result.targets if each.verdict == "inconclusive" and each.advice and not each.advisory]
    if not unsure:
        return []
    deciding = result.deciding_target
    target = next((each for each in unsure if each is deciding), unsure[0])
    # The worst label leads a multi-label report, but another may fail sooner.
    target = min([target, *unsure], key=rows_to_fail)
    would_fail = math.isfinite(rows_to_fail(target))
    if not would_fail:
        target = next((each for each in [target, *unsure] if not each.rows_needed), target)
    if not would_fail and target.rows_needed and len(unsure) > 1:
        if not result.is_ranking:
            return [_rows_to_pass(unsure)]
        # Each list brings rows of every group, so the target that needs the most sets the number.
        target = max(unsure, key=lambda each: sum(need.rows for need in each.rows_needed))
    advice = metrics_in_words(target.advice or "")
    if would_fail and len(result.targets) > 1:
        by = f" by {joined(target.attributes)}" * bool(target.attributes)
        advice += f" The {term(target.measure).title}{by} would fail, and one failure decides the job."
    return [advice if target.label is None or not result.labels else f"For “{target.label}”: {advice}"]


def _rows_to_pass(targets: list[TargetResult]) -> str:
    most: dict[tuple[tuple[str, ...], str], int] = {}
    for target in targets:
        for need in target.rows_needed:
            key = tuple(target.attributes if need.group else ()), group_in_prose(target.attributes, need.group)
            most[key] = max(most.get(key, 0), need.rows)
    amounts = [f"{rows:,} more rows" + f" of {name}" * bool(name) for (_, name), rows in most.items()]
    if len(amounts) > _MOST_GROUPS_NAMED:
        rest = [*most.values()][_MOST_GROUPS_NAMED - 1 :]
        amounts[_MOST_GROUPS_NAMED - 1 :] = [f"{sum(rest):,} more of {len(rest):,} other groups"]
    shared = " A row counts toward each group that it is in." * (len({attributes for attributes, _ in most}) > 1)
    return f"If the rates stay as they are, about {in_words(amounts)} would make this a pass.{shared}"


def _repair_method(result: AuditResult, target: TargetResult) -> str | None:
    """A method that can repair this target, or None where the service would refuse every one."""
    spec = {name: value for name, value in result.provenance.spec.items() if name in RemediationSpec.model_fields}
    bound = target.model_dump(include={"metric", "of", "against", "min", "max", "control_for"})
    bound |= {"breakdowns": [target.attributes]} if target.against else {}
    try:
        model = RemediationSpec.model_validate(spec | {"fairness_target": bound, "method": {"name": "auto"}}).model
    except ValidationError:
        return None
    if model is not None:
        return "auto" if model.uri or model.architecture == "live" else None
    return "threshold" if _has_threshold(result, target) and result.positive_label is not None else None


def _has_threshold(result: AuditResult, target: TargetResult) -> bool:
    """Whether another threshold could change the target's value."""
    return len(result.classes) == 2 and not any(group_metric_info(name).of_scores for name in target.info.group_metrics)


def _architecture(result: AuditResult) -> object:
    model = result.provenance.spec.get("model")
    return model.get("architecture") if isinstance(model, dict) else None


def _can_be_explained(result: AuditResult, target: TargetResult) -> bool:
    """`explain` takes a table model, and one known group for each row."""
    own = [
        each for each in result.breakdowns if each.attributes in (target.attributes, result.breakdowns[0].attributes)
    ]
    has_plain_groups = result.estimated_groups is None and all(each.overlapping_rows is None for each in own)
    return _architecture(result) in _EXPLAINABLE and target.label is None and has_plain_groups


def _what_to_check(result: AuditResult, target: TargetResult) -> str:
    if is_paired(target.measure):
        return "Read the pairs that moved most."
    pair = for_deciding_pair(target)
    rate, groups = pair.group_metric or "", compared_groups(result, pair)
    explained, names = result.explanation, {joined(each) for each in (pair.highest, pair.lowest) if each}
    is_of_pair = explained and explained.attribute == joined(pair.attributes) and names <= set(explained.groups)
    if explained and is_of_pair and (inputs := [feature.name for feature in main_inputs(explained)]):
        return f"Decide whether the model may use {in_words(inputs)} in this way."
    if not groups:
        return "Check the data."
    is_highest = higher_is_worse(rate, adverse=result.adverse) or target.info.comparison == "highest"
    if (ideal := group_metric_info(rate).ideal) is not None:
        lowest, highest = (groups[end].metrics[rate].value or 0 for end in (0, -1))
        is_highest = abs(highest - ideal) > abs(lowest - ideal)
    if target.against:
        is_highest = pair.highest != target.reference_group
    name = group_in_prose(pair.attributes, groups[-1 if is_highest else 0].values)
    if rate not in SELECTION_RATES:
        return f"Check the data for {name}."
    given = "wrongly " * (rate == "false_positive_rate") + (
        "given the adverse outcome" if result.adverse else "selected"
    )
    how = ": ask for an explanation (--explain)" * (result.explanation is None and _can_be_explained(result, target))
    return f"Find out why the group {name} is {given} {'more' if is_highest else 'less'} often{how}."


def _after_a_failure(result: AuditResult, target: TargetResult) -> str:
    if figure_kind(target.measure) == "drop":
        return _FIND_THE_CHANGE
    check = _what_to_check(result, target)
    if method := _repair_method(result, target):
        is_live = _architecture(result) == "live"
        command = f'evenhand.remediate, with method="{method}"' if is_live else f"evenhand remediate --method {method}"
        return f"{check} Then try a repair ({command})."
    has_threshold = _has_threshold(result, target) and result.top_selection is None
    return f"{check} Then change the model{' or its threshold' * has_threshold}, and audit it again."


def _after_a_pass(result: AuditResult) -> list[str]:
    counts = " that counts" * any(target.advisory for target in result.targets)
    steps = [
        f"The model meets every target{counts} on this data. Audit it again when it, or the people it serves, change."
    ]
    for target in result.targets:
        if not target.advisory and target.unadjusted is not None and missed_bound(target, target.unadjusted):
            reason = f"Be sure that it is fair to treat people differently by {in_words(target.control_for)}."
            return [f"This passes only with the control. {reason}", *steps]
    return steps


def _amplification_steps(advice: list[Advice]) -> list[str]:
    """Gives each kind of advice once, with the other groups that it holds for."""
    by_action: dict[str, list[Advice]] = {}
    for each in advice:
        by_action.setdefault(each.action if each.group else each.text, []).append(each)
    return [
        first.text + (f" Do the same for {', '.join(other.group or '' for other in others)}." if others else "")
        for first, *others in by_action.values()
    ]


def next_steps(result: AuditResult) -> list[str]:
    target = result.deciding_target
    if result.doubts:
        steps = ["Hold the release."] * (target is not None) + [RESOLVE_DOUBTS]
    elif target is None and result.targets:
        steps = ["Every target is advisory, so there is no verdict. Set one (--target) to gate a release."]
    elif target is None:
        steps = ["No target was set, so there is no verdict. Set one (--target) to gate a release."]
    elif target.verdict == "pass":
        steps = _after_a_pass(result)
    elif target.verdict == "inconclusive":
        units = "lists" if result.is_ranking else "rows"
        steps = [f"Do not read this as a pass. Audit the model on more {units}.", *rows_needed(result)]
    else:
        steps = ["Hold the release.", *([] if result.amplification else [_after_a_failure(result, target)])]
    if worse_changes(result) and _FIND_THE_CHANGE not in steps:
        steps.append(_FIND_THE_CHANGE)
    return steps + _amplification_steps(result.amplification.advice if result.amplification else [])
