"""A monitor's state and alarms in words, for its page and for the terminal."""

from evenhand_report.figures import exact, figure
from evenhand_report.glossary import comparison, term
from evenhand_report.names import group_in_prose, in_words, joined
from evenhand_schemas.resources.monitor import Breach, Monitor, MonitorState

NEXT_STEPS: dict[MonitorState, str] = {
    "alarm": "Find out what changed in the model or its data in the batch where it began. Then acknowledge the alarm.",
    "unjudged": "Send a failed batch again, or send the missing labels. Acknowledge the rest once you know the cause.",
    "quiet": "Check that the job which sends the batches still runs.",
    "acknowledged": "Send the next batch. The state clears once a batch with the same groups meets the target.",
    "waiting": "Send a batch, or the labels that follow it. If a group has gone for good, acknowledge that.",
    "ok": "Keep sending batches.",
}


def breach_sentence(breach: Breach) -> str:
    rate, metric = term(breach.group_metric), term(breach.measure)
    groups = [(breach.lowest, breach.lowest_rate)]
    groups += [(breach.highest, breach.highest_rate or 0)] if breach.highest else []
    rates = " and ".join(
        f"{figure(value, rate.unit)} for {group_in_prose(breach.attributes, values)}" for values, value in groups
    )
    is_max = breach.side == "max" if breach.side else comparison(breach.measure) == "gap"
    side = "at most" if is_max else "at least"
    which = rate.title + (f" of “{breach.label}”" if breach.label else "")
    which += f", adjusted for {in_words(breach.control_for)}," if breach.control_for else ""
    return (
        f"Since about batch {breach.began_at_batch} ({breach.began_at:%Y-%m-%d}), the {which} has been {rates}. "
        f"The {metric.title} by {joined(breach.attributes)} must be {side} {exact(breach.bound, metric.unit)}."
    )


def monitor_sentences(monitor: Monitor) -> list[str]:
    """The headline, and then the details below it."""
    breaches = list(map(breach_sentence, monitor.alarm.breaches)) if monitor.alarm else []
    unjudged = [
        f"{batch.title}: {batch.detail or 'Its labels are overdue.'}"
        for batch in monitor.unjudged[monitor.alarm is None :]
    ]
    return [*breaches[:1], monitor.reason, *breaches[1:], *unjudged]
