"""The page that lists a project's monitors and jobs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import get_args
from urllib.parse import urlencode

from evenhand_report.glossary import heading
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.listed_job import ListedJob, readings_of
from evenhand_report.site.trends import trend_charts
from evenhand_schemas.kinds import PUBLIC_KINDS
from evenhand_schemas.resources.job import Status
from evenhand_schemas.resources.monitor import Monitor
from evenhand_schemas.results.audit import Outcome


@dataclass(frozen=True)
class Filters:
    kind: str = ""
    status: str = ""
    tags: list[str] = field(default_factory=list)
    first_day: str = ""
    last_day: str = ""
    metric: str = ""
    """The disparity to draw in place of the targets."""

    search: str = ""
    outcome: str = ""
    policy: str = ""

    def link(self, **more: object) -> str:
        given = {name: value for name, value in (asdict(self) | more).items() if value and name != "tags"}
        return "?" + urlencode(given | {"tag": self.tags}, doseq=True)

    def toggled(self, tag: str) -> "Filters":
        return replace(self, tags=[each for each in self.tags if each != tag] + [tag] * (tag not in self.tags))


def job_list_page(
    viewer: Viewer, jobs: Sequence[ListedJob], filters: Filters, cursor: int | None, monitors: Sequence[Monitor]
) -> str:
    return render(
        "jobs.html",
        viewer,
        jobs=jobs,
        filters=filters,
        is_filtered=filters != Filters(),
        cursor=cursor,
        kinds={name: name.replace("remediation", "repair") for name in PUBLIC_KINDS},
        outcomes={name: name for name in get_args(Outcome)},
        metrics={each.metric: heading(each.metric) for job in jobs for each in job.disparities},
        statuses={name: name.replace("failed", "failed to run") for name in get_args(Status)},
        monitors=sorted(monitors, key=lambda monitor: (monitor.state != "alarm", monitor.state == "ok")),
        trends=trend_charts(readings_of(jobs, filters.metric), "The audits on this page, by release or date"),
    )
