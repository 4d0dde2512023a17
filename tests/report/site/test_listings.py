"""What lists and charts say of jobs, without a server."""

import re
from datetime import UTC, datetime

import pytest

from evenhand_report.site.frame import Viewer
from evenhand_report.site.listed_job import ListedJob, readings_of
from evenhand_report.site.policy_pages import policy_page
from evenhand_report.site.trends import trend_charts
from evenhand_schemas.resources.job import JobSummary
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.policy import Policy
from tests.report.site.servers import FOUR_FIFTHS

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TABLE = {"uri": "s3://team/loans.csv", "label": "repaid", "score": "score"}
BASE = {"architecture": "transformers", "uri": "s3://models/base"}
ENDPOINT = {"architecture": "endpoint", "protocol": "openai", "uri": "https://models.invalid/chat"}


def target(verdict, value, **fields):
    return FOUR_FIFTHS | {"attributes": ["sex"], "verdict": verdict, "value": value} | fields


def audit(verdict, *targets, **spec):
    state = {"status": "succeeded", "progress": {"stage": "succeeded"}, "verdict": verdict, "outcome": verdict}
    state["model"] = BASE["uri"] if "adapter" in spec.get("model", {}) else None
    summary = JobSummary(id="a", kind="audit", tags=[], created_at=NOW, **state)
    spec = {"dataset": TABLE, "group_attribute": "sex", "fairness_target": FOUR_FIFTHS} | spec
    return ListedJob(summary, spec, {"targets": targets})


def chart(*newest_first):
    [drawn] = trend_charts(readings_of(newest_first), "Audits")
    return drawn


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ({"model": ENDPOINT}, {"model": ENDPOINT | {"uri": "https://others.invalid/chat"}}),
        ({"model": ENDPOINT | {"name": "small"}}, {"model": ENDPOINT | {"name": "large"}}),
        ({"model": ENDPOINT | {"prompt": "Hire {cv}?"}}, {"model": ENDPOINT | {"prompt": "Interview {cv}?"}}),
        ({"model": BASE | {"adapter": {"uri": "s3://a/lora"}}}, {"model": BASE | {"adapter": {"uri": "s3://b/lora"}}}),
        ({}, {"dataset": TABLE | {"uri": "s3://another-team/loans.csv"}}),
    ],
)
def test_one_models_pass_does_not_hide_anothers_failure_under_a_policy(passing, failing):
    policy = Policy(name="lending", version=1, spec={"fairness_target": FOUR_FIFTHS}, created_at=NOW)
    audits = [audit("pass", **passing), audit("fail", **failing), audit("inconclusive", **passing)]
    page = policy_page(Viewer("./"), policy, [policy], audits, has_more=False)
    assert re.findall(r'class="badge (\w+)', page) == ["fail", "pass"]


def test_two_endpoints_never_share_a_line():
    jobs = [audit("pass", target("pass", 0.9), model=ENDPOINT | {"name": name}) for name in ("small", "large")]
    assert [series.name.split()[0] for series in chart(*jobs).series] == ["large", "small"]


def test_a_list_leads_with_the_target_that_the_report_leads_with():
    targets = [target("fail", 0.1, advisory=True), *(target("fail", n / 10, label=str(n)) for n in (7, 6, 5, 2))]
    job = audit("fail", *targets)
    assert AuditResult.model_construct(targets=job.targets).deciding_target.label == "2"
    assert [text.split(":")[0][-1] for text in job.figures] == ["2", "5", "6"]


def test_an_advisory_target_is_named_as_one_and_marks_no_failed_audit():
    job = audit(None, target("fail", 0.5, advisory=True))
    assert job.figures == ["Impact ratio by sex: 0.500 (advisory target: at least 0.8)"]
    [point] = chart(job).series[0].points
    assert (point.ringed, "advisory target" in point.label) == (False, True)


def test_a_failure_is_drawn_although_one_group_has_no_rate():
    failed = audit("fail", target("fail", None, partial_value=0.4))
    assert "0.400 among the groups that could be measured" in failed.figures[0]
    drawn = chart(failed, audit("pass", target("pass", 0.9)))
    assert [(point.y, point.ringed) for point in drawn.series[0].points] == [(0.9, False), (0.4, True)]
    assert [point.y for point in drawn.qualified] == [0.4]


def test_an_older_value_is_not_called_the_newest():
    drawn = chart(audit("inconclusive", target("inconclusive", None)), audit("pass", target("pass", 0.9)))
    assert "Left out for lack of a value: 1 audit. The newest value drawn is 0.900." in drawn.caption


@pytest.mark.parametrize(
    ("spec", "is_offered"),
    [
        ({}, True),
        ({"model": {"uri": "s3://b/m.txt", "architecture": "lightgbm"}}, True),
        ({"dataset": TABLE | {"label": None}}, False),
        ({"dataset": TABLE | {"select_top": 10}}, False),
        ({"dataset": TABLE | {"list": "query", "select_top": 3}, "task": "ranking"}, False),
    ],
)
def test_a_repair_is_offered_only_where_the_server_would_take_it(spec, is_offered):
    assert ("repair" in audit("fail", **spec).offers) == is_offered
