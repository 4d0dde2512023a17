"""Whether a repair met its targets on the verification rows and, if not, why."""

from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.repair.search.candidates import SearchLog
from evenhand_engine.repair.search.limits import Limit, accuracy_limit, further_limits
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import group_name
from evenhand_schemas.methods import AUTO_METHOD, METHODS
from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.results.audit import AuditResult, TargetResult
from evenhand_schemas.results.doubts import Doubt


def succeeds(settings: Settings, audit: AuditResult) -> bool:
    """Whether an audit shows what the repair aims for."""
    return not missed_targets(audit) and (settings.method.aim != "pass" or audit.verdict == "pass")


def audit_of(outcome: Outcome, audit: AuditResult) -> AuditResult:
    return audit if outcome.name is None else audit.of_label(outcome.name)


def in_doubt(doubts: list[Doubt]) -> str | None:
    reasons = (f"The figures meet the targets, but they are in doubt. {each.detail} {each.remedy}" for each in doubts)
    return next(reasons, None)


def why_missed(settings: Settings, before: AuditResult, after: AuditResult, log: SearchLog) -> str | None:
    """Return None where the figures meet the targets within the limits."""
    limits, chosen = [accuracy_limit(settings), *further_limits(settings)], log.chosen
    misses = [*missed_targets(after), *filter(None, (_exceeded(limit, before, after) for limit in limits))]
    if not misses:
        return None
    if settings.method.sample_size is not None:
        cause = "sample_size is fixed, so there was no search; leave it out to have the strength found for you."
    elif chosen.meets_targets:
        cause = (
            f"This model met the targets on the search rows, with a chance of about {chosen.chance_to_hold:.0%} to "
            "hold. More evaluation rows, looser limits or a higher method.assurance would make a miss rarer."
        )
    else:
        cause = _out_of_reach(settings, log)
    return " ".join([f"On the verification rows, {'; '.join(misses)}.", cause, *log.notes])


def _out_of_reach(settings: Settings, log: SearchLog) -> str:
    kept = "this one came closest" if log.method else "the original came closest"
    if is_of_error := accuracy_limit(settings).is_relative:
        allowed, unit = f"a rise of at most {settings.max_accuracy_drop:.1%} in error", "explained variance"
    else:
        allowed, unit = f"a loss of at most {100 * settings.max_accuracy_drop:g} points of accuracy", "accuracy"
    others = " and within the other limits" if further_limits(settings) else ""
    sentences = [f"No candidate met the targets for {allowed}{others}, and {kept}."]
    if log.price_to_meet is None:
        sentences.append("None that was tried met them at any cost.")
    elif is_of_error or log.price_to_meet > 0.6 * settings.max_accuracy_drop:
        sentences.append(f"Meeting them would cost about {100 * log.price_to_meet:.1f} points of {unit}.")
        if not is_of_error and log.price_to_meet <= settings.max_accuracy_drop:
            sentences.append("That is too near the limit to be likely to hold on other rows.")
    elif not others:
        sentences.append("Those that met them found far fewer of one class's rows than the original does.")
    method = settings.method.info
    has_others = any(
        settings.plan.task in each.tasks for each in METHODS.values() if each is not method and not each.tries_others
    )
    if has_others and not (method.tries_others or method.gives_a_rule):
        sentences.append(f'The method "{AUTO_METHOD}" tries others too.')
    return " ".join(sentences)


def missed_targets(audit: AuditResult) -> list[str]:
    return [miss for target in audit.targets if not target.advisory and (miss := _miss(target))]


def _miss(target: TargetResult) -> str | None:
    name, value = f"the {METRICS[target.metric].title} by {group_name(target.attributes)}", target.value
    if value is None:
        return f"{name} is undefined ({target.reason})"
    if target.min is not None and value < target.min:
        return f"{name} is {_apart_from(value, target.min)}, below {target.min:g}"
    if target.max is not None and value > target.max:
        return f"{name} is {_apart_from(value, target.max)}, above {target.max:g}"
    return None


def _exceeded(limit: Limit, before: AuditResult, after: AuditResult) -> str | None:
    was, now = (audit.overall.metrics[limit.metric].value for audit in (before, after))
    if was is None or (now is not None and limit.room(was, now) >= 0):
        return None
    if now is None:
        return f"{metric_words(limit.metric)} is now undefined"
    moved = f"{metric_words(limit.metric)} {'rose' if limit.direction > 0 else 'fell'}"
    change, allowed = abs(now - was), limit.allowed(was)
    if limit.metric == before.accuracy_metric and not limit.is_relative:
        return (
            f"{moved} {_apart_from(100 * change, 100 * allowed, 1)} points, past the {100 * allowed:g} points allowed"
        )
    return f"{moved} by {_apart_from(change, allowed)}, past the {allowed:.4g} allowed"


def _apart_from(value: float, bound: float, fewest: int = 3) -> str:
    """Show enough decimals that a figure which misses its bound does not seem to meet it."""
    digits = next((count for count in range(fewest, 12) if (round(value, count) - bound) * (value - bound) > 0), 12)
    return f"{value:.{digits}f}"
