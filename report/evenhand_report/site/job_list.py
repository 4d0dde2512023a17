"""The page that lists a project's monitors and jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, get_args
from urllib.parse import urlencode

from evenhand_report.blocks import doubts_in_words
from evenhand_report.figures import requirement
from evenhand_report.glossary import heading
from evenhand_report.names import file_name, in_words
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.trends import Reading, reading_in_words, trend_charts
from evenhand_schemas.base import as_list
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.resources.job import ACTIVE, JobSummary, Status
from evenhand_schemas.resources.monitor import Monitor
from evenhand_schemas.results.audit import TargetResult

_MOST_FIGURES = 3


@dataclass(frozen=True)
class Filters:
    kind: str = ""
    status: str = ""
    tags: list[str] = field(default_factory=list)
    first_day: str = ""
    last_day: str = ""
    metric: str = ""
    """The disparity to draw in place of the targets."""

    def link(self, **more: object) -> str:
        given = {name: value for name, value in (asdict(self) | more).items() if value and name != "tags"}
        return "?" + urlencode(given | {"tag": self.tags}, doseq=True)

    def toggled(self, tag: str) -> "Filters":
        return replace(self, tags=[each for each in self.tags if each != tag] + [tag] * (tag not in self.tags))


@dataclass(frozen=True)
class ListedJob:
    summary: JobSummary
    spec: Mapping[str, Any]
    audit: Mapping[str, Any] = field(default_factory=dict)
    """Its result or, for a repair, the audit after it. It is empty where the page does not need it."""

    @property
    def path(self) -> str:
        return f"{KINDS[self.summary.kind].plural}/{self.summary.id}"

    @property
    def is_active(self) -> bool:
        return self.summary.status in ACTIVE

    @property
    def doubts(self) -> str:
        return doubts_in_words(self.summary.doubt_codes)

    @property
    def model(self) -> str:
        """Names the model by its tag, its file, its architecture, or the column that holds its answers."""
        dataset = self.spec["dataset"]
        column = dataset.get("prediction") or dataset.get("score")
        answers = f"the column {column}" if isinstance(column, str) else "the table's own answers"
        described: str = (self.spec.get("model") or {}).get("architecture") or answers
        return model_title(self.summary.model) if self.summary.model else described

    @property
    def rows(self) -> str:
        groups = in_words(as_list(self.spec.get("group_attribute")))
        return f"on {file_name(self.spec['dataset']['uri'])}" + f", by {groups}" * bool(groups)

    @property
    def time_left(self) -> str:
        if (seconds := self.summary.progress.seconds_left) is None:
            return ""
        amount, unit = (
            (seconds / 3_600, "h") if seconds > 5_400 else (seconds / 60, "min") if seconds > 90 else (seconds, "s")
        )
        return f"about {max(round(amount), 1)} {unit} left in this stage"

    @cached_property
    def targets(self) -> list[TargetResult]:
        return [TargetResult.model_validate(target) for target in self.audit.get("targets", [])]

    @cached_property
    def disparities(self) -> list[TargetResult]:
        """Gives every gap and ratio as a target without bounds, so that it can be drawn as one."""
        return [
            TargetResult(metric=metric, attributes=breakdown["attributes"], verdict="inconclusive", **estimate)
            for breakdown in self.audit.get("breakdowns", [])
            for metric, estimate in breakdown["disparities"].items()
            if estimate["value"] is not None
        ]

    @property
    def figures(self) -> list[str]:
        worst_first = sorted(self.targets, key=lambda target: (target.advisory, target.verdict))
        return [f"{reading_in_words(each)} (target: {requirement(each)})" for each in worst_first[:_MOST_FIGURES]]


def model_title(model: str) -> str:
    return file_name(model) if "://" in model or model.startswith("/") else model


def readings_of(jobs: Sequence[ListedJob], metric: str = "") -> list[Reading]:
    """Gives the audits among these jobs, oldest first. Two models never share a line."""
    audits = [job for job in reversed(jobs) if job.summary.kind == "audit" and job.audit]
    if not metric and not any(job.targets for job in audits):
        metric = next((each.metric for job in audits for each in job.disparities), "")
    models = {job.summary.model: job.model for job in audits}
    are_names_distinct = len(set(models.values())) == len(models)
    return [
        Reading(
            place,
            job.summary.created_at,
            [each for each in job.disparities if each.metric == metric] if metric else job.targets,
            job.model if are_names_distinct else job.summary.model or job.model,
        )
        for place, job in enumerate(audits, start=1)
    ]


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
        kinds=KINDS,
        metrics={each.metric: heading(each.metric) for job in jobs for each in job.disparities},
        statuses=get_args(Status),
        monitors=sorted(monitors, key=lambda monitor: (monitor.state != "alarm", monitor.state == "ok")),
        trends=trend_charts(readings_of(jobs, filters.metric), "Audit on this page, oldest first"),
    )
