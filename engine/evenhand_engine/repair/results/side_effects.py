"""What else a repair changed."""

from collections.abc import Iterator

from evenhand_engine.data.notes import Notes
from evenhand_engine.repair.search.limits import LEAST_RECALL_KEPT, asks_for_balance
from evenhand_engine.sample.groups import group_name
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Breakdown
from evenhand_schemas.results.remediation import Change

_NOTICEABLE = 0.01


def changes(before: AuditResult, after: AuditResult) -> list[Change]:
    name = before.accuracy_metric
    found = [_change(name, [], before.overall.metrics[name].value, after.overall.metrics[name].value)]
    for old, new in zip(before.breakdowns, after.breakdowns, strict=True):
        found += [
            _change(metric, old.attributes, estimate.value, new.disparities[metric].value)
            for metric, estimate in old.disparities.items()
            # A drop is itself a change from the original, and so has no value before.
            if METRICS[metric].figure != "drop"
            and metric in new.disparities
            and (estimate.value, new.disparities[metric].value) != (None, None)
        ]
    return found


def _change(metric: str, attributes: list[str], before: float | None, after: float | None) -> Change:
    worse = after is None
    if before is not None and after is not None:
        higher_is_better = METRICS[metric].higher_is_fairer if metric in METRICS else _is_accuracy(metric)
        # A quantity has its own unit, so its change is judged against its size.
        is_quantity = METRICS[metric].limits is None if metric in METRICS else not higher_is_better
        worse = (before - after if higher_is_better else after - before) > _NOTICEABLE * (after if is_quantity else 1)
    return Change(metric=metric, attributes=attributes, before=before, after=after, worse=worse)


def worsened(found: list[Change]) -> Iterator[str]:
    told = [
        f"{_title(change.metric)}{f' by {group_name(change.attributes)}' if change.compares_groups else ''} "
        f"from {_shown(change.metric, change.before)} to {_shown(change.metric, change.after)}"
        for change in found
        if change.worse and change.before is not None
    ]
    if told:
        yield f"These got worse: {'; '.join(dict.fromkeys(told))}."


def _shown(metric: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    unit = METRICS[metric].unit if metric in METRICS else "share" if _is_accuracy(metric) else "number"
    return {"share": f"{value:.1%}", "points": f"{100 * value:.1f} points", "number": f"{value:.3g}"}[unit]


def _is_accuracy(metric: str) -> bool:
    """Whether a task's overall measure is a share that is right, and not an error."""
    return group_metrics()[metric].better > 0


def _title(metric: str) -> str:
    return METRICS[metric].title if metric in METRICS else metric_words(metric)


def over_corrections(before: AuditResult, after: AuditResult) -> Iterator[str]:
    """Describe the targets whose disparity now runs the other way, by more than noise."""
    for old, new in zip(before.targets, after.targets, strict=True):
        if new.advisory or old.lowest is None or old.highest is None or new.low is None or new.high is None:
            continue
        is_clear = not new.low <= float(new.info.is_ratio) <= new.high
        flipped = (new.highest, new.group_metric) == (old.lowest, old.group_metric)
        # The reference group is in every pair, so it changes sides whenever another group sets the value.
        flipped &= not new.against or new.lowest == old.highest
        if is_clear and flipped and (new.info.is_gap or new.info.is_ratio):
            name = group_name(old.lowest)
            yield f"Over-corrected: the group {name} was lowest on the {new.info.title}, and is now clearly highest."


def levelling_down(before: AuditResult, after: AuditResult) -> Iterator[str]:
    """Describe the gaps in accuracy or true positive rate that narrowed mostly at the best-served group's expense."""
    quality = [before.accuracy_metric] if _is_accuracy(before.accuracy_metric) else []
    for old, new in zip(before.breakdowns, after.breakdowns, strict=True):
        # Where the positive outcome is an adverse one, a group is served by its negative rows being found.
        recall = "true_negative_rate" if before.adverse else "true_positive_rate"
        for metric in (*quality, recall, "roc_auc"):
            was, now = _rates(old, metric), _rates(new, metric)
            if len(was) < 2 or was.keys() != now.keys():
                continue
            best, worst = max(was, key=was.__getitem__), min(was, key=was.__getitem__)
            loss, gain = was[best] - now[best], now[worst] - was[worst]
            # Where both groups lose about as much, the gap has not narrowed.
            if loss > gain and loss + min(gain, 0) > _NOTICEABLE:
                yield (
                    f"Levelling down: by {group_name(old.attributes)}, {best}'s {metric_words(metric)} fell "
                    f"{100 * loss:.1f} points, while {worst}'s changed by {100 * gain:+.1f}."
                )


def _rates(breakdown: Breakdown, metric: str) -> dict[str, float]:
    groups = [group for group in breakdown.groups if group.judged and metric in group.metrics]
    values = {group_name(group.values): group.metrics[metric].value for group in groups}
    return {name: value for name, value in values.items() if value is not None}


def degradation(before: AuditResult, after: AuditResult) -> Notes:
    """Where one class is rare, a model can stop finding it and still gain accuracy. That is no repair."""
    notes, was, now = Notes(), _recalls(before), _recalls(after)
    for name in sorted(was.keys() & now.keys()):
        old, new = was[name], now[name]
        if (
            old.value
            and new.value is not None
            and new.value < LEAST_RECALL_KEPT * old.value
            and (new.high or 0) < old.value
        ):
            notes.doubt(
                "model_degraded",
                f"The model found {old.value:.0%} of the rows labelled {name} before the repair, "
                f"and finds {new.value:.0%} after it.",
                "Try another method or a looser target.",
            )
    if (unchecked := _unchecked_fall(before, after)) is not None:
        notes.doubt("model_degraded", unchecked, "Verify the repair on rows that have both outcomes.")
    return notes


def _unchecked_fall(before: AuditResult, after: AuditResult) -> str | None:
    """Where no row truly has an outcome, a model that stops predicting it only gains accuracy."""
    metrics = before.overall.metrics
    was, now = (audit.overall.metrics.get("selection_rate") for audit in (before, after))
    if was is None or now is None or was.value is None or now.value is None:
        return None
    if "accuracy" not in metrics or metrics["accuracy"].value is None:
        return None
    for recall, old, new, side in (
        ("true_positive_rate", was.value, now.value, "selected"),
        ("true_negative_rate", 1 - was.value, 1 - now.value, "did not select"),
    ):
        if metrics[recall].value is None and new < LEAST_RECALL_KEPT * old:
            return (
                f"The model {side} {old:.1%} of the rows before the repair, and {new:.1%} after it. "
                "No row truly has that outcome, so nothing shows that the model still finds it."
            )
    return None


def _recalls(audit: AuditResult) -> dict[str, Estimate]:
    if len(audit.classes) > 2 or (audit.classes and asks_for_balance(audit.targets)):
        return {"with each class, on average,": audit.overall.metrics["balanced_accuracy"]}
    if audit.positive_label is None:
        return {f'"{name}"': rates["true_positive_rate"] for name, rates in audit.overall.per_class.items()}
    return {
        f'"{name}"': audit.overall.metrics[
            "true_positive_rate" if name == audit.positive_label else "true_negative_rate"
        ]
        for name in audit.classes
    }
