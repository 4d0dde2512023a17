"""The list of policies, and the page of one."""

import json
from collections.abc import Sequence

from evenhand_report.site.demands import demands_in_words
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.job_list import Filters
from evenhand_report.site.listed_job import ListedJob
from evenhand_schemas.results.deciding import WORST_FIRST
from evenhand_schemas.specs.policy import Policy


def policy_list_page(viewer: Viewer, policies: Sequence[Policy]) -> str:
    return render("policies.html", viewer, policies=policies)


def _audited(job: ListedJob) -> str:
    """One model's pass must not hide another's failure, though their tables have one name or they share a base."""
    if not (job.summary.model or job.endpoint):
        return f"{job.model} of {job.spec['dataset']['uri']}"
    is_named = any(tag.startswith("model=") for tag in job.summary.tags)
    model = {} if is_named else job.spec.get("model") or {}
    return json.dumps([job.model_key, *map(model.get, ("adapter", "prompt", "system_prompt", "judge"))], sort_keys=True)


def _failures_first(job: ListedJob) -> tuple[int, bool]:
    return WORST_FIRST.index(job.summary.verdict) if job.summary.verdict else -1, not job.caveats


def policy_page(
    viewer: Viewer, shown: Policy, versions: Sequence[Policy], audits: Sequence[ListedJob], *, has_more: bool
) -> str:
    """`audits` come newest first. Each model is shown once, and those that did not plainly pass come first."""
    latest = {_audited(job): job for job in reversed(audits)}.values()
    newest_first = sorted(latest, key=lambda job: job.summary.created_at, reverse=True)
    return render(
        "policy.html",
        viewer,
        shown=shown,
        versions=versions,
        demands=demands_in_words,
        jobs=sorted(newest_first, key=_failures_first),
        has_more=has_more,
        filters=Filters(),
    )
