"""What got worse in a repair, and for whom."""

from evenhand_report.figures import figure
from evenhand_report.glossary import compared_rates, higher_is_worse, term
from evenhand_report.names import group_in_prose, joined
from evenhand_report.sections.repair_costs import quality_metric
from evenhand_schemas.results.remediation import Change, RemediationResult

_MOST_SIDE_EFFECTS = 2
# Accuracy can hold, or even rise, while these overall rates collapse. Each has the sign of a change for the worse.
_OVERALL_RATES = {"true_positive_rate": -1, "precision": -1, "false_positive_rate": 1}
_NOTICEABLE = 0.01


def overall_changes(result: RemediationResult) -> list[Change]:
    changes = []
    for rate, sign in _OVERALL_RATES.items():
        old, new = (audit.overall.metrics.get(rate) for audit in (result.before, result.after))
        if old and new and old.value is not None and all(change.metric != rate for change in result.changes):
            worse = new.value is None or sign * (new.value - old.value) > _NOTICEABLE
            changes.append(Change(metric=rate, attributes=[], before=old.value, after=new.value, worse=worse))
    return changes


def _largest_loss(result: RemediationResult, change: Change) -> str:
    """Names the group whose rate moved furthest the wrong way, since a wider gap does not say who lost."""
    losses = []
    for before, after in zip(result.before.breakdowns, result.after.breakdowns, strict=True):
        earlier = {tuple(group.values): group.metrics for group in before.groups}
        for group in after.groups if after.attributes == change.attributes else []:
            for rate in (rate for rate in compared_rates(change.metric) if group.judged and rate in group.metrics):
                was, now = earlier[tuple(group.values)][rate].value, group.metrics[rate].value
                # A mean prediction, or a mean error, is no better for being higher or lower.
                if was is not None and now is not None and rate not in ("mean_prediction", "mean_error"):
                    loss = now - was if higher_is_worse(rate, adverse=result.after.adverse) else was - now
                    losses.append((loss, rate, group_in_prose(change.attributes, group.values), was, now))
    if not losses or max(losses)[0] <= _NOTICEABLE:
        return ""
    _, rate, name, was, now = max(losses)
    moved, unit = "rose" if now > was else "fell", term(rate).unit
    return f", as the {term(rate).title} for {name} {moved} from {figure(was, unit)} to {figure(now, unit)}"


def side_effects_sentence(result: RemediationResult) -> str:
    named = {quality_metric(result), *(target.measure for target in result.after.targets)}
    worse = [each for each in [*result.changes, *overall_changes(result)] if each.worse and each.metric not in named]
    worse.sort(key=lambda change: -abs((change.after or 0) - (change.before or 0)))
    # Two measures that widened through the same loss, as equal opportunity and equalized odds often do, are one effect.
    phrases: dict[str, str] = {}
    for each in worse:
        loss, unit = _largest_loss(result, each), term(each.metric).unit
        by = f" by {joined(each.attributes)}" * bool(each.attributes)
        measure = f"the {'overall ' * (not by)}{term(each.metric).title}{by}"
        phrase = f"{measure} went from {figure(each.before, unit)} to {figure(each.after, unit)}{loss}"
        phrases.setdefault(loss or phrase, phrase)
    if not phrases:
        return f"No other measure got worse by more than {'1%' if result.after.is_regression else 'a point'}."
    first, *others = [*phrases.values()][:_MOST_SIDE_EFFECTS]
    return f"Largest side effect: {first}." + "".join(f" Also worse: {phrase}." for phrase in others)
