"""The page that shows one model's history."""

from collections.abc import Sequence

from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.job_list import Filters
from evenhand_report.site.listed_job import ListedJob, model_title, readings_of
from evenhand_report.site.trends import trend_charts


def model_page(viewer: Viewer, model: str, jobs: Sequence[ListedJob], *, has_older: bool) -> str:
    return render(
        "model.html",
        viewer,
        title=model_title(model),
        is_tagged=any(f"model={model}" in job.summary.tags for job in jobs),
        jobs=jobs,
        filters=Filters(),
        has_older=has_older,
        trends=trend_charts(readings_of(jobs, is_one_model=True), "Audits, by release or date"),
    )
