"""The page that shows one monitor's state and history."""

from collections.abc import Sequence

from evenhand_report.monitors import NEXT_STEPS, breach_sentence, monitor_sentences
from evenhand_report.names import file_name
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.trends import Reading, reading_in_words, trend_charts
from evenhand_schemas.resources.monitor import Batch, Monitor

_MOST_FIGURES = 3


def _figures(batch: Batch) -> list[str]:
    return list(map(reading_in_words, sorted(batch.targets, key=lambda target: target.verdict)[:_MOST_FIGURES]))


def monitor_page(viewer: Viewer, monitor: Monitor, batches: Sequence[Batch]) -> str:
    """`batches` come newest first."""
    trusted = sorted((batch for batch in batches if batch.status != "in_doubt"), key=lambda batch: batch.number)
    readings = [Reading(batch.number, batch.created_at, batch.targets) for batch in trusted]
    began = monitor.alarm.breaches[0].began_at_batch if monitor.alarm else None
    return render(
        "monitor.html",
        viewer,
        monitor=monitor,
        sentences=monitor_sentences(monitor),
        next_step=NEXT_STEPS[monitor.state],
        first_bad=next((batch for batch in batches if batch.number == began and batch.targets), None),
        trends=trend_charts(readings, "Batch", began),
        batches=batches,
        breach_sentence=breach_sentence,
        file_name=file_name,
        figures=_figures,
    )
