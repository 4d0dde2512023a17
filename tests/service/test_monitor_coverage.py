"""A monitor is `ok` only once every group has been seen on every target, and it announces each other state."""

import json

import numpy as np
import pandas as pd
import pytest

import evenhand
from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.decisions import decisions
from tests.harness.webhooks import SECRET, webhook_receiver

PARITY = {"metric": "demographic_parity_difference", "max": 0.05}
ACCURACY = {"metric": "accuracy_gap", "max": 0.05}
COLUMNS = {"prediction": "approved", "label": "repaid"}
SPEC = {"name": "coverage", "dataset": COLUMNS, "group_attribute": "sex", "fairness_target": PARITY}
LATE = {"dataset": COLUMNS | {"id": "id"}, "fairness_target": ACCURACY, "labels_due_days": 9}


@pytest.fixture
def create(server):
    with evenhand.Client(server.url) as client:
        yield lambda **fields: client.create_monitor(SPEC | fields)


def send(monitor, table, labels_of=None):
    job = monitor.send_labels(table[["id", "repaid"]], batch=labels_of) if labels_of else monitor.send(table)
    return monitor.wait(job).status, monitor.state


def three_groups(seed, rate=0.5, rows=1000):
    return pd.concat([decisions(seed), decisions(seed + 100, (rate, rate), rows // 2).assign(sex="other")])


def unlabelled(table, rows):
    return table.assign(repaid=table.repaid.astype("Int64").mask(rows))


def test_a_group_with_no_labels_holds_back_ok_until_it_has_some(create):
    monitor, table = create(fairness_target=ACCURACY, accept=["blank_labels"]), three_groups(0)
    assert send(monitor, unlabelled(table, table.sex == "other"))[1] == "waiting"
    assert monitor.summary.reason == 'By sex, "other" has had no rows for its accuracy yet.'
    monitor.acknowledge()
    assert (monitor.state, send(monitor, three_groups(1))) == ("waiting", ("judged", "ok"))

    table = three_groups(2)
    assert send(monitor, unlabelled(table, table.sex == "other")) == ("incomplete", "unjudged")
    monitor.acknowledge()
    assert monitor.state == "waiting"


def test_a_group_with_no_selections_has_no_precision_and_a_ratio_of_zero(create):
    precision = create(fairness_target={"metric": "predictive_parity_difference", "max": 0.1})
    assert send(precision, three_groups(0, rate=0))[1] == "waiting"
    assert '"other" has had no rows for its precision' in precision.summary.reason
    ratio = create(fairness_target={"metric": "impact_ratio", "min": 0.8})
    assert (send(ratio, three_groups(0, rate=0))[1], ratio.summary.alarm.breaches[0].lowest_rate) == ("alarm", 0)


def test_only_enough_rows_of_an_alarms_own_groups_end_it(create):
    def few(seed, groups):
        table = pd.DataFrame({"sex": np.repeat(groups, 2), "approved": [0, 1] * len(groups), "id": seed})
        return table.assign(repaid=table.approved)

    monitor = create()
    assert send(monitor, three_groups(0, rate=0.1))[1] == "alarm"
    monitor.acknowledge()
    for seed, groups in enumerate((["men", "women"], ["men", "women", "other"])):
        assert send(monitor, few(seed, groups)) == ("judged", "acknowledged")
    assert send(monitor, three_groups(1)) == ("judged", "ok")


def test_a_few_rows_are_not_enough_for_a_first_ok(create):
    assert send(create(), decisions(0, rows=3).assign(approved=[0, 1, 1] * 2)) == ("judged", "waiting")


def test_groups_that_are_each_one_cluster_cannot_be_judged(create):
    monitor = create(dataset=COLUMNS | {"cluster": "office"})
    table = decisions(0, (0.6, 0.2))
    assert send(monitor, table.assign(office=table.sex)) == ("incomplete", "unjudged")


def test_a_small_batch_does_not_make_it_forget_a_group(create):
    monitor = create()
    assert [send(monitor, table) for table in (three_groups(0), decisions(1, rows=10))] == [("judged", "ok")] * 2
    assert [send(monitor, decisions(seed)) for seed in (2, 3)] == [("incomplete", "unjudged")] * 2
    assert '"other" had rows in earlier batches, and has none now' in monitor.summary.reason
    monitor.acknowledge("That category was withdrawn.")
    assert send(monitor, decisions(4)) == ("judged", "ok")


def test_two_rows_do_not_keep_a_large_group_in_sight(create):
    monitor = create()
    assert [send(monitor, three_groups(seed, rows=rows))[1] for seed, rows in enumerate((1000, 2))] == [
        "ok",
        "unjudged",
    ]


@pytest.mark.parametrize("others", ["blank", "left out"])
def test_six_labels_leave_the_batch_waiting_for_the_rest(create, others):
    monitor, table = create(**LATE), decisions(0, rows=2000, accuracies=(0.9, 0.7))
    is_early = table.index.isin([0, 1, 2, 2000, 2001, 2002])
    send(monitor, table.drop(columns="repaid"))
    assert send(monitor, unlabelled(table, ~is_early) if others == "blank" else table[is_early], 1)[1] == "unjudged"
    assert "Only 6 of its 4,000 rows have a label." in monitor.summary.reason
    rest = table if others == "blank" else table[~is_early]
    assert (send(monitor, rest, 1)[1], monitor.summary.unjudged) == ("alarm", [])
    women = rest[rest.sex == "women"]
    assert monitor.summary.alarm.breaches[0].lowest_rate == pytest.approx((women.approved == women.repaid).mean())


def test_labels_that_come_again_are_no_extra_evidence_but_can_show_a_failure(create):
    monitor, table = create(**LATE), decisions(0)
    # The accuracies are exactly 90% and 80%, which takes three such batches to show.
    is_wrong = np.r_[np.arange(1000) < 100, np.arange(1000) < 200]
    table["repaid"] = table.approved ^ is_wrong
    send(monitor, table.drop(columns="repaid"))
    assert [send(monitor, table.sample(frac=1, random_state=seed), 1) for seed in range(4)] == [("judged", "ok")] * 4
    assert send(monitor, decisions(0, accuracies=(0.9, 0.6)), 1)[1] == "alarm"


def test_the_labels_of_the_selected_rows_or_of_a_declared_sample_are_enough(create):
    table, precision = decisions(0, (0.3, 0.3)), {"metric": "predictive_parity_difference", "max": 0.2}
    for fields, labels in (
        ({"fairness_target": precision}, unlabelled(table, table.approved == 0)),
        ({"min_labelled_share": 0.1, "fairness_target": ACCURACY | {"control_for": "office"}}, table[::7]),
    ):
        monitor = create(**LATE | fields)
        send(monitor, table.drop(columns="repaid").assign(office=table.index % 2))
        assert send(monitor, labels, 1) == ("judged", "ok")


def test_a_new_group_must_be_seen_in_the_late_labels_too(create):
    monitor, tables = create(**LATE), [decisions(0), three_groups(1)]
    states = [
        send(monitor, *sent)[1]
        for number, table in enumerate(tables, start=1)
        for sent in ([table.drop(columns="repaid")], [table, number])
    ]
    assert states == ["waiting", "ok", "waiting", "ok"]


@pytest.mark.parametrize(("blanks", "status"), [([0], "judged"), (range(200), "in_doubt")])
def test_blank_predictions_do_not_prevent_an_alarm(create, blanks, status):
    monitor, table = create(), decisions(0, (0.5, 0.2))
    table["approved"] = table.approved.astype("Int64").mask(table.index.isin(blanks))
    assert send(monitor, table) == (status, "alarm")
    assert monitor.summary.alarm.breaches[0].highest_rate == pytest.approx(table.approved[:1000].mean())


def test_a_batch_in_doubt_is_no_evidence_that_all_is_well(create):
    monitor = create()
    assert send(monitor, decisions(1, (0, 0))) == ("in_doubt", "unjudged")
    monitor.acknowledge()
    assert monitor.state == "waiting"


def test_labels_still_fall_due_once_their_batchs_doubt_is_acknowledged(create):
    monitor = create(**LATE | {"labels_due_days": 3 / 86_400})
    assert send(monitor, decisions(0, (0, 0)).drop(columns="repaid"))[0] == "in_doubt"
    monitor.acknowledge()
    # On a slow machine they were overdue already, and that was acknowledged too.
    if next(monitor.batches()).status == "awaiting_labels":
        assert eventually(lambda: monitor.refresh() or monitor.summary.reason == "The labels of batch 1 are overdue.")
        monitor.acknowledge()
    assert monitor.state == "waiting"


def test_evidence_adds_up_across_spellings_of_a_group(create):
    monitor, table = create(), decisions(0, rows=500).assign(approved=[1] * 250 + [0] * 560 + [1] * 190)
    found = [send(monitor, table.assign(sex=table.sex.map(spell))) for spell in (str.title, str.upper, str.lower)]
    assert found == [("judged", "ok"), ("judged", "ok"), ("judged", "alarm")]
    [breach] = monitor.summary.alarm.breaches
    assert (breach.lowest, breach.lowest_rate, breach.began_at_batch) == (["Women"], pytest.approx(0.38), 1)


@pytest.mark.slow
def test_each_state_but_ok_is_announced_once(tmp_path):
    def announced(name):
        bodies = (json.loads(body) for path, _, body in calls if path == f"/{name}")
        return sorted(body.get("state", body["kind"]) for body in bodies)

    with webhook_receiver() as (host, calls):
        env = {"EVENHAND_WEBHOOK_HOSTS": host, "EVENHAND_WEBHOOK_SECRET": SECRET}
        with processes.serve(tmp_path, env=env) as node, evenhand.Client(node.url) as client:
            busy, _, late = (
                client.create_monitor(SPEC | {"webhook_url": f"http://{host}/{name}"} | fields)
                for name, fields in {
                    "busy": {},
                    "silent": {"quiet_after_days": 1e-6},
                    "late": LATE | {"labels_due_days": 2 / 86_400},
                }.items()
            )
            for table in (decisions(5, rows=9), decisions(0), decisions(1, (0.5, 0.2))):
                send(busy, table)
            send(late, decisions(0).drop(columns="repaid"))
            busy.acknowledge()
            for table in (decisions(2), decisions(3)[:1000], decisions(4)):
                send(busy, table)
            assert eventually(lambda: announced("busy") == ["acknowledged", "alarm", "unjudged", "waiting"])
            assert eventually(lambda: announced("silent") == ["quiet"] and announced("late").count("unjudged") == 1)
