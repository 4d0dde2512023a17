"""A job as the site's pages describe it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evenhand_report.blocks import doubts_in_words
from evenhand_report.names import file_name, in_words
from evenhand_report.site.repair_spec import can_be_repaired
from evenhand_report.site.trends import Reading, main_figures
from evenhand_schemas.base import as_list
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.methods import RULE_METHOD
from evenhand_schemas.resources.job import ACTIVE, JobSummary
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.targets import TargetResult

_UPLOAD = re.compile(r"/uploads/[0-9a-f]{32}/")
_MONITOR_TAG = re.compile(r"monitor=([0-9a-f]{32})")


@dataclass(frozen=True)
class ListedJob:
    summary: JobSummary
    spec: Mapping[str, Any]
    result: Mapping[str, Any] = field(default_factory=dict)
    """It is empty where the page does not need it."""

    model_sha256: str | None = None
    accepted_codes: Sequence[str] = ()

    @property
    def audit(self) -> Mapping[str, Any]:
        """Its result or, for a repair, the audit after it."""
        audit: Mapping[str, Any] = self.result.get("after", self.result)
        return audit

    @property
    def path(self) -> str:
        return f"{KINDS[self.summary.kind].plural}/{self.summary.id}"

    @property
    def noun(self) -> str:
        return "Batch audit" if self.monitor_id else self.summary.kind.replace("remediation", "repair").title()

    @property
    def is_active(self) -> bool:
        return self.summary.status in ACTIVE

    @property
    def monitor_id(self) -> str | None:
        """The monitor whose batch it audits."""
        return next((found[1] for found in map(_MONITOR_TAG.fullmatch, self.summary.tags) if found), None)

    @property
    def release(self) -> str:
        tags = dict(tag.partition("=")[::2] for tag in self.summary.tags)
        return tags.get("release") or tags.get("version", "")

    @property
    def doubts(self) -> list[Doubt]:
        found = {each["code"]: each for part in (self.result, self.audit) for each in part.get("doubts", [])}
        return list(map(Doubt.model_validate, found.values()))

    @property
    def measured_table(self) -> Mapping[str, Any]:
        table: Mapping[str, Any] = self.spec.get("evaluation_dataset") or self.spec["dataset"]
        return table

    @property
    def row_filter(self) -> str:
        return filter_of(self.measured_table)

    @property
    def qualifications(self) -> list[str]:
        """The filter and the accepted doubts that its verdict depends on."""
        accepted = ", ".join(self.accepted_codes).replace("_", " ")
        found = [self.row_filter and f"Only rows where {self.row_filter}", accepted and f"Accepted despite: {accepted}"]
        return list(filter(None, found))

    @property
    def caveats(self) -> list[str]:
        """What a reader must know beside its outcome."""
        return list(filter(None, [doubts_in_words(self.summary.doubt_codes), *self.qualifications]))

    @property
    def badge(self) -> tuple[str, str] | None:
        """The style and the words of its outcome. A pass with a caveat must not look like any other."""
        outcome = self.summary.outcome
        if self.summary.doubt_codes and outcome in (None, "inconclusive"):
            return "doubt", "in doubt"
        if outcome == "pass" and self.caveats:
            return "qualified", "pass, filtered" if self.row_filter else "pass, doubt accepted"
        return None if outcome is None else (outcome, outcome)

    @property
    def model(self) -> str:
        """Names the model by its tag, its file, its endpoint, its architecture, or the column of its answers."""
        if self.summary.model:
            return model_title(self.summary.model)
        dataset = self.spec["dataset"]
        column = dataset.get("prediction") or dataset.get("score")
        answers = f"the column {column}" if isinstance(column, str) else "the table's own answers"
        return self.endpoint or (self.spec.get("model") or {}).get("architecture") or answers

    @property
    def endpoint(self) -> str:
        """The address of a served model, with its name there. It is empty for any other model."""
        model = self.spec.get("model") or {}
        is_served = model.get("architecture") == "endpoint"
        return " at ".join(filter(None, [model.get("name"), model["uri"]])) if is_served else ""

    @property
    def model_key(self) -> str:
        """Tells models apart. Each upload has a URI of its own, so an uploaded model is known by its bytes."""
        if (model := self.summary.model) is None:
            return self.endpoint or f"{self.model} of {file_name(self.spec['dataset']['uri'])}"
        return self.model_sha256 if self.model_sha256 and _UPLOAD.search(model) else model

    @property
    def rows(self) -> str:
        groups = in_words(as_list(self.spec.get("group_attribute")))
        return f"on {file_name(self.measured_table['uri'])}" + f", by {groups}" * bool(groups)

    @property
    def offers(self) -> dict[str, str]:
        """The next steps that its result calls for, by their addresses."""
        job, offers = self.summary, {}
        if job.kind == "remediation" and job.outcome:
            what = "repaired model" if self.spec.get("model") and self.result.get("method") != RULE_METHOD else "rule"
            offers["model"] = f"Download the {what}" + ", which missed its target" * (job.outcome == "missed")
            offers |= {"repair": "Try another repair"} if job.outcome != "pass" else {}
        if job.kind == "audit" and not self.monitor_id:
            offers |= {"edit": "Fix or accept the doubts"} if job.doubt_codes else {}
            if job.outcome == "fail" and can_be_repaired(self.spec):
                offers["repair"] = "Repair this model"
        return offers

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
        return main_figures(self.targets)


def filter_of(dataset: Any) -> str:
    return " and ".join(as_list(dataset.get("filter")))


def model_title(model: str) -> str:
    return file_name(model) if "://" in model or model.startswith("/") else model


def readings_of(jobs: Sequence[ListedJob], metric: str = "", *, is_one_model: bool = False) -> list[Reading]:
    """Gives the audits among these jobs, oldest first.

    Two models never share a line. Nor do a release's audits and a monitor's batches, or audits with different filters.
    """
    audits = [job for job in reversed(jobs) if job.summary.kind == "audit" and job.audit]
    if not metric and not any(job.targets for job in audits):
        metric = next((each.metric for job in audits for each in job.disparities), "")
    names = _distinct_names(audits)
    return [
        Reading(
            made_at=job.summary.created_at,
            tick=job.release or f"{job.summary.created_at:%b} {job.summary.created_at.day}",
            targets=[each for each in job.disparities if each.metric == metric] if metric else job.targets,
            series=_series("audits" if is_one_model else names[job.model_key], job),
            caveats=job.caveats,
            is_batch=job.monitor_id is not None,
        )
        for job in audits
    ]


def _distinct_names(jobs: Sequence[ListedJob]) -> dict[str, str]:
    """Numbers the models whose files have the same name."""
    titles = {job.model_key: job.model if job.summary.model else job.model_key for job in jobs}
    alike = {title: [key for key in titles if titles[key] == title] for title in titles.values()}
    return {key: title + f" ({alike[title].index(key) + 1})" * (len(alike[title]) > 1) for key, title in titles.items()}


def _series(model: str, job: ListedJob) -> str:
    batches = f", on the batches of monitor {job.monitor_id[:6]}" if job.monitor_id else ""
    return model + batches + f", where {job.row_filter}" * bool(job.row_filter)
