"""Whether a repair met its targets on the verification rows and, if not, why."""

from evenhand_engine.repair.candidates import SearchLog
from evenhand_engine.repair.limits import Limit, accuracy_limit, further_limits
from evenhand_engine.sample.groups import group_name
from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.results.audit import AuditResult, TargetResult
from evenhand_schemas.results.remediation import SearchStep
from evenhand_schemas.specs.remediation import RemediationSpec


def succeeds(spec: RemediationSpec, audit: AuditResult) -> bool:
    """Whether an audit shows what the repair aims for."""
    return not _missed_targets(audit) and (spec.method.aim != "pass" or audit.verdict == "pass")


def why_not_met(
    spec: RemediationSpec, before: AuditResult, after: AuditResult, chosen: SearchStep, log: SearchLog
) -> str | None:
    """Return None where the repair met its targets."""
    limits = [accuracy_limit(spec), *further_limits(spec)]
    misses = [*_missed_targets(after), *filter(None, (_exceeded(limit, before, after) for limit in limits))]
    if not misses and after.doubts:
        return f"The figures meet the targets, but they are in doubt. {after.doubts[0].detail} {after.doubts[0].remedy}"
    if not misses:
        return None
    if spec.method.sample_size is not None:
        cause = "sample_size is fixed, so there was no search; leave it out to have the strength found for you."
    elif chosen.meets_targets:
        cause = (
            f"This model met the targets on the search rows, with a chance of about {chosen.chance_to_hold:.0%} to "
            "hold. More evaluation rows, looser limits or a higher method.assurance would make a miss rarer."
        )
    else:
        cause = _out_of_reach(spec, chosen, log)
    return " ".join([f"On the verification rows, {'; '.join(misses)}.", cause, *log.notes])


def _out_of_reach(spec: RemediationSpec, chosen: SearchStep, log: SearchLog) -> str:
    kept = "the original came closest" if chosen.method == "original" else "this one came closest"
    if spec.task == "regression":
        allowed, unit = f"a rise of at most {spec.max_accuracy_drop:.1%} in error", "explained variance"
    else:
        allowed, unit = f"a loss of at most {100 * spec.max_accuracy_drop:g} points of accuracy", "accuracy"
    others = " and within the other limits" if further_limits(spec) else ""
    sentences = [f"No candidate met the targets for {allowed}{others}, and {kept}."]
    if log.price_to_meet is None:
        sentences.append("None that was tried met them at any cost.")
    elif spec.task == "regression" or log.price_to_meet > 0.6 * spec.max_accuracy_drop:
        sentences.append(f"Meeting them would cost about {100 * log.price_to_meet:.1f} points of {unit}.")
    elif not others:
        sentences.append("Those that met them found far fewer of one class's rows than the original does.")
    if spec.method.name not in ("auto", "threshold") and spec.task != "situation":
        sentences.append('The method "auto" tries others too.')
    return " ".join(sentences)


def _missed_targets(audit: AuditResult) -> list[str]:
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
    if limit.metric in ("accuracy", "value_accuracy"):
        return (
            f"{moved} {_apart_from(100 * change, 100 * allowed, 1)} points, past the {100 * allowed:g} points allowed"
        )
    return f"{moved} by {_apart_from(change, allowed)}, past the {allowed:.4g} allowed"


def _apart_from(value: float, bound: float, fewest: int = 3) -> str:
    """Show enough decimals that a figure which misses its bound does not seem to meet it."""
    digits = next((count for count in range(fewest, 12) if (round(value, count) - bound) * (value - bound) > 0), 12)
    return f"{value:.{digits}f}"
