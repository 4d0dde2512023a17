"""The page that shows one monitor's state and history."""

from collections.abc import Collection, Sequence
from functools import partial

from evenhand_report.monitors import NEXT_STEPS, breach_sentence, monitor_sentences
from evenhand_report.names import file_name
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.listed_job import filter_of
from evenhand_report.site.trends import Reading, main_figures, trend_charts
from evenhand_schemas.resources.monitor import Batch, Monitor
from evenhand_schemas.results.deciding import overall_verdict

_NOT_JUDGED_IN_FULL = {"in_doubt": "In doubt", "incomplete": "Not judged in full"}


def _badge(batch: Batch, *, is_filtered: bool) -> tuple[str, str] | None:
    """The style and the words of its verdict. A batch that was not judged in full cannot pass."""
    verdict = overall_verdict(batch.targets)
    if batch.status in _NOT_JUDGED_IN_FULL and verdict != "fail":
        return "doubt", batch.status.replace("_", " ")
    if batch.status == "awaiting_labels" and verdict == "pass":
        return "qualified", "pass so far"
    if is_filtered and verdict == "pass":
        return "qualified", "pass, filtered"
    return None if verdict is None else (verdict, verdict)


def _reading(batch: Batch, began: int | None) -> Reading:
    return Reading(
        made_at=batch.created_at,
        tick=f"{batch.number}, {batch.created_at:%b} {batch.created_at.day}",
        targets=batch.targets,
        caveats=[caveat] if (caveat := _NOT_JUDGED_IN_FULL.get(batch.status)) else [],
        is_marked=batch.number == began,
    )


def monitor_page(
    viewer: Viewer, monitor: Monitor, batches: Sequence[Batch], audits: Collection[str], older: int | None, notice: str
) -> str:
    """`batches` come newest first. `audits` are the ids of their audits that have not been deleted."""
    began = monitor.alarm.breaches[0].began_at_batch if monitor.alarm else None
    readings = [_reading(batch, began) for batch in sorted(batches, key=lambda batch: batch.number)]
    closings = {(alarm.id, alarm.acknowledged_at) for alarm in monitor.earlier_alarms}
    row_filter = filter_of(monitor.spec.get("dataset"))
    return render(
        "monitor.html",
        viewer,
        monitor=monitor,
        notice=notice,
        sentences=monitor_sentences(monitor),
        next_step=NEXT_STEPS[monitor.state],
        first_bad=next((batch for batch in batches if batch.number == began and batch.targets), None),
        trends=trend_charts(readings, "Batch and date"),
        batches=batches,
        audits=audits,
        older=older,
        notes=[each for each in monitor.acknowledgements if (each.alarm_id, each.acknowledged_at) not in closings],
        alarm_batches={each.id: each.batch for each in filter(None, [monitor.alarm, *monitor.earlier_alarms])},
        breach_sentence=breach_sentence,
        file_name=file_name,
        figures=main_figures,
        row_filter=row_filter,
        badge=partial(_badge, is_filtered=bool(row_filter)),
    )
