"""A monitor of rankings, over HTTP."""

import evenhand
from benchmarks.rankings import applicants

SPEC = {
    "name": "shortlists",
    "task": "ranking",
    "dataset": {"list": "job", "score": "merit"},
    "group_attribute": "sex",
    "fairness_target": {"metric": "ratio", "of": "exposure", "min": 0.9},
}


def test_a_monitor_raises_an_alarm_once_a_group_loses_exposure(server):
    with evenhand.Client(server.url) as client:
        monitor, states = client.create_monitor(SPEC), []
        for seed, bias in enumerate([0, 0, 1.5, 1.5]):
            monitor.wait(monitor.send(applicants(seed, 1000, bias=bias)))
            states.append(monitor.state)
    assert (states[:2], states[-1]) == (["ok", "ok"], "alarm")
