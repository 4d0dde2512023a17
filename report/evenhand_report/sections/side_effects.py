"""What got worse in a repair, and for whom."""

from evenhand_report.figures import figure
from evenhand_report.glossary import compared_rates, comparison, term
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


def _cause(result: RemediationResult, change: Change) -> str:
    """Says which of the two groups that are now furthest apart moved, since a wider gap does not say who lost."""
    pairs = zip(result.before.breakdowns, result.after.breakdowns, strict=True)
    before, after = next((pair for pair in pairs if pair[1].attributes == change.attributes), (None, None))
    if before is None or after is None:
        return ""
    earlier, spreads = {tuple(group.values): group.metrics for group in before.groups}, []
    for rate in compared_rates(change.metric):
        moves = sorted(
            (now, was, group_in_prose(change.attributes, group.values))
            for group in after.groups
            if group.judged and rate in group.metrics
            if (now := group.metrics[rate].value) is not None
            and (was := earlier[tuple(group.values)][rate].value) is not None
        )
        spreads += [(moves[-1][0] - moves[0][0], rate, moves[0], moves[-1])] if moves else []
    if not spreads:
        return ""
    _, rate, lowest, highest = max(spreads)
    ends = {"lowest": [lowest], "highest": [highest]}.get(comparison(change.metric) or "", [lowest, highest])
    unit, ends = term(rate).unit, sorted(dict.fromkeys(ends), key=lambda move: -abs(move[0] - move[1]))
    told = [
        f"for {name} {'rose' if now > was else 'fell'} from {figure(was, unit)} to {figure(now, unit)}"
        for now, was, name in ends
        if abs(now - was) > _NOTICEABLE
    ]
    return f", as the {term(rate).title} {', and that '.join(told)}" if told else ""


def side_effects_sentence(result: RemediationResult) -> str:
    named = {quality_metric(result), *(target.measure for target in result.after.targets)}
    worse = [each for each in [*result.changes, *overall_changes(result)] if each.worse and each.metric not in named]
    worse.sort(key=lambda change: -abs((change.after or 0) - (change.before or 0)))
    # Two measures that widened through the same loss, as equal opportunity and equalized odds often do, are one effect.
    phrases: dict[str, str] = {}
    for each in worse:
        loss, unit = _cause(result, each), term(each.metric).unit
        by = f" by {joined(each.attributes)}" * each.compares_groups
        measure = f"the {'overall ' * (not by)}{term(each.metric).title}{by}"
        phrase = f"{measure} went from {figure(each.before, unit)} to {figure(each.after, unit)}{loss}"
        phrases.setdefault(loss or phrase, phrase)
    if not phrases:
        return f"No other measure got worse by more than {'1%' if result.after.is_regression else 'a point'}."
    first, *others = [*phrases.values()][:_MOST_SIDE_EFFECTS]
    return f"Largest side effect: {first}." + "".join(f" Also worse: {phrase}." for phrase in others)
