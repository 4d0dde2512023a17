"""Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from types import SimpleNamespace
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import Connection

from evenhand_schemas.kinds import PUBLIC_KINDS, QUEUES
from evenhand_schemas.resources.monitor import Monitor, MonitorState
from evenhand_schemas.results.audit import Outcome
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller
from evenhand_service.gateway import CurrentGateway
from evenhand_store.monitors.counting import count_all_ended
from evenhand_store.monitors.records import describe_monitors
from evenhand_store.queue import monitoring
from evenhand_store.queue.transitions import DURATION_BUCKETS

# A tag for each commit would otherwise add series without end.
MAX_TAGS = 200

router = APIRouter(tags=["operations"], responses=COMMON_PROBLEMS)


def _queues(connection: Connection) -> Iterator[Metric]:
    steps, workers = monitoring.step_counts(connection), monitoring.live_workers(connection)
    depth = GaugeMetricFamily("evenhand_queue_depth", "Steps waiting for a worker.", labels=["queue"])
    age = GaugeMetricFamily("evenhand_queue_age_seconds", "How long the oldest of them has waited.", labels=["queue"])
    running = GaugeMetricFamily("evenhand_steps_running", "Steps that a worker holds.", labels=["queue"])
    live = GaugeMetricFamily("evenhand_workers_live", "Workers that serve the queue.", labels=["queue"])
    for queue in QUEUES:
        waiting, oldest = steps.get((queue, "ready"), (0, 0))
        depth.add_metric([queue], waiting)
        age.add_metric([queue], oldest)
        running.add_metric([queue], steps.get((queue, "leased"), (0, 0))[0])
        live.add_metric([queue], workers[queue])
    yield from (depth, age, running, live)


def _endings(connection: Connection) -> Iterator[Metric]:
    tallies = monitoring.ended_jobs(connection)
    ended = CounterMetricFamily("evenhand_jobs_ended", "Jobs by their final status.", labels=["kind", "status"])
    failed = CounterMetricFamily("evenhand_job_failures", "Failed jobs by their error's code.", labels=["kind", "code"])
    judged = CounterMetricFamily(
        "evenhand_job_outcomes", "Succeeded jobs by their outcome.", labels=["kind", "outcome"]
    )
    durations = HistogramMetricFamily(
        "evenhand_job_duration_seconds", "From first start to end, of jobs that succeeded.", labels=["kind"]
    )
    edges = [*map(str, DURATION_BUCKETS), "+Inf"]
    for kind in PUBLIC_KINDS:
        statuses = Counter(succeeded=0, failed=0, cancelled=0)
        codes: Counter[str] = Counter()
        outcomes: Counter[str] = Counter()
        buckets, seconds = [0] * len(edges), 0.0
        for tally in (tally for tally in tallies if tally.kind == kind):
            statuses[tally.status] += tally.jobs
            if tally.status == "failed":
                codes[tally.code] += tally.jobs
            if tally.status == "succeeded":
                outcomes[tally.code] += tally.jobs
                buckets[tally.bucket] += tally.jobs
                seconds += tally.seconds
        for status, count in statuses.items():
            ended.add_metric([kind, status], count)
        for code, count in codes.items():
            failed.add_metric([kind, code], count)
        for outcome in get_args(Outcome):
            judged.add_metric([kind, outcome], outcomes[outcome])
        durations.add_metric([kind], list(zip(edges, accumulate(buckets), strict=True)), seconds)
    yield from (ended, failed, judged, durations)


def _disparities(connection: Connection, project: str) -> Metric:
    gauge = GaugeMetricFamily(
        "evenhand_disparity",
        "What the newest succeeded audit with this tag found.",
        labels=["project", "tag", "attributes", "metric"],
    )
    for tag, breakdowns in monitoring.latest_disparities(connection, project, max_tags=MAX_TAGS).items():
        for attributes, values in breakdowns.items():
            for metric, value in values.items():
                gauge.add_metric([project, tag, attributes, metric], value)
    return gauge


def _monitors(monitors: list[Monitor], project: str) -> Iterator[Metric]:
    labels = ["project", "monitor", "name"]
    alarm = GaugeMetricFamily("evenhand_monitor_alarm", "1 while a monitor's alarm is open.", labels=labels)
    states = GaugeMetricFamily("evenhand_monitor_state", "1 for a monitor's present state.", labels=[*labels, "state"])
    batches = CounterMetricFamily("evenhand_monitor_batches", "Batches that a monitor has counted.", labels=labels)
    for monitor in monitors:
        names = [project, monitor.id, monitor.name]
        alarm.add_metric(names, monitor.state == "alarm")
        batches.add_metric(names, monitor.batches)
        for state in get_args(MonitorState):
            states.add_metric([*names, state], monitor.state == state)
    yield from (alarm, states, batches)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    """The whole service's queues, workers and endings, and the disparities and monitors of the caller's project."""
    with gateway.database.connect() as connection:
        metrics = [*_queues(connection), *_endings(connection), _disparities(connection, caller.project)]
    count_all_ended(gateway.database)
    metrics += _monitors(describe_monitors(gateway.database, caller.project), caller.project)
    metrics += gateway.request_metrics.registry.collect()
    return Response(generate_latest(SimpleNamespace(collect=lambda: metrics)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
