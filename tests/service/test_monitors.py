import json

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import evenhand
from evenhand_report.monitors import breach_sentence
from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.decisions import decisions

PARITY = {"metric": "demographic_parity_difference", "max": 0.05}
SPEC = {"name": "approvals", "dataset": {"prediction": "approved"}, "group_attribute": "sex", "fairness_target": PARITY}
UNFAIR = (0.5, 0.3)


@pytest.fixture
def client(server):
    with evenhand.Client(server.url) as client:
        yield client


def send(monitor, table):
    return monitor.wait(monitor.send(table)).status


def gauge(api, name, monitor):
    samples = (
        sample for family in text_string_to_metric_families(api.get("/metrics").text) for sample in family.samples
    )
    return [sample for sample in samples if sample.name == name and sample.labels["monitor"] == monitor.id]


def test_an_alarm_names_the_groups_and_the_start_and_can_be_acknowledged(client, api):
    monitor = client.create_monitor(SPEC)
    assert (monitor.state, monitor.summary.batches) == ("waiting", 0)
    assert [send(monitor, decisions(seed)) for seed in range(3)] == ["judged"] * 3
    assert (monitor.state, gauge(api, "evenhand_monitor_alarm", monitor)[0].value) == ("ok", 0)

    send(monitor, worse := decisions(3, UNFAIR))
    [breach] = monitor.summary.alarm.breaches
    assert (breach.highest, breach.lowest, breach.began_at_batch, breach.bound) == (["men"], ["women"], 4, 0.05)
    assert breach.lowest_rate == pytest.approx(worse.approved[worse.sex == "women"].mean())
    assert (monitor.state, gauge(api, "evenhand_monitor_alarm", monitor)[0].value) == ("alarm", 1)
    send(monitor, decisions(4))
    assert monitor.state == "alarm"

    monitor.acknowledge("Rolled back.")
    assert (monitor.state, monitor.summary.earlier_alarms[0].note) == ("acknowledged", "Rolled back.")
    send(monitor, decisions(5))
    assert (monitor.state, monitor.summary.batches) == ("ok", 6)


def test_a_failed_batch_that_is_too_weak_for_an_alarm_is_still_named(client):
    monitor = client.create_monitor(SPEC | {"fairness_target": {"metric": "impact_ratio", "min": 0.8}})
    for seed, rate in enumerate((0.5, 0.5, 0.48, 0.3)):
        send(monitor, decisions(seed, (0.5, rate)))
    assert (monitor.state, monitor.summary.reason[:28]) == ("ok", "The audit of batch 4 failed ")
    send(monitor, decisions(4, UNFAIR))
    assert monitor.state == "alarm"


@pytest.mark.parametrize(
    ("target", "lowest"),
    [
        ({"metric": "impact_ratio", "min": 0.8}, "women"),
        ({"metric": "worst_group_accuracy", "min": 0.85}, "men"),
        ({"metric": "equalized_odds_difference", "max": 0.05}, "women"),
    ],
)
def test_each_kind_of_target_raises_an_alarm(client, target, lowest):
    dataset = {"prediction": "approved", "label": "repaid"}
    monitor = client.create_monitor(SPEC | {"fairness_target": target, "dataset": dataset})
    send(monitor, decisions(0))
    assert monitor.state == "ok"
    send(monitor, decisions(1, (0.6, 0.2), accuracies=(0.7, 0.9)))
    assert monitor.summary.alarm.breaches[0].lowest == [lowest]


def test_a_batch_counts_once_whatever_its_name_and_a_rewritten_file_counts_again(api, tmp_path):
    path = api.post("/monitors", json=SPEC).raise_for_status().headers["Location"]
    for name, seed, counted in (("a", 0, 1), ("a", 0, 1), ("b", 0, 1), ("a", 1, 2)):
        decisions(seed).to_csv(tmp_path / f"{name}.csv")
        audit = api.post(f"{path}/batches", json={"uri": str(tmp_path / f"{name}.csv")})
        assert (audit.status_code, api.finish(audit.headers["Location"])["status"]) == (202, "succeeded")
        assert api.job(path)["batches"] == counted
    assert [batch["status"] for batch in api.job(f"{path}/batches")["items"]] == [
        "judged",
        "repeated",
        "repeated",
        "judged",
    ]
    retry = {"json": {"uri": str(tmp_path / "a.csv")}, "headers": {"Idempotency-Key": str(tmp_path)}}
    assert len({api.post(f"{path}/batches", **retry).json()["id"] for _ in range(2)}) == 1
    assert len(api.job(f"{path}/batches")["items"]) == 5


def test_what_cannot_be_judged_never_passes_for_ok(client, tmp_path):
    monitor, third_group = client.create_monitor(SPEC), decisions(9)
    third_group.loc[::3, "sex"] = "other"
    faults = [
        (decisions(1).drop(columns="sex"), "failed", 'no column "sex"'),
        (decisions(2, (0, 0)), "in_doubt", ""),
        (decisions(3)[:1000], "incomplete", "fewer than two groups"),
    ]
    for seed, (table, status, detail) in enumerate(faults, start=10):
        assert (send(monitor, table), send(monitor, decisions(seed)), monitor.state) == (status, "judged", "unjudged")
        assert detail in monitor.summary.unjudged[0].detail
        monitor.acknowledge()
        assert monitor.state == "ok"
    assert [send(monitor, table) for table in (third_group, decisions(20))] == ["judged", "incomplete"]
    assert '"other" had rows' in monitor.summary.reason
    monitor.acknowledge()

    late = tmp_path / "late.csv"
    assert send(monitor, late.as_uri()) == "failed"
    decisions(21).to_csv(late)
    assert (send(monitor, late.as_uri()), monitor.state) == ("judged", "ok")


def test_a_monitor_that_hears_nothing_goes_quiet(client):
    monitor = client.create_monitor(SPEC | {"quiet_after_days": 0.2 / 86_400})
    send(monitor, decisions(0))
    assert eventually(lambda: monitor.refresh() or monitor.state == "quiet")


def test_labels_follow_later_by_id(client):
    spec = SPEC | {"dataset": {"prediction": "approved", "label": "repaid", "id": "id"}, "labels_due_days": 1}
    spec |= {"fairness_target": [PARITY, {"metric": "accuracy_gap", "max": 0.03}]}
    monitor, tables = client.create_monitor(spec), [decisions(0), decisions(1, accuracies=(0.9, 0.7))]
    assert [send(monitor, table.assign(repaid=None)) for table in tables] == ["awaiting_labels"] * 2
    assert monitor.state == "waiting"
    labels = [table[["id", "repaid"]].sample(frac=1, random_state=0) for table in tables]

    def send_labels(table, batch):
        return monitor.wait(monitor.send_labels(table, batch=batch)).status

    assert (send_labels(labels[1], 1), monitor.state) == ("failed", "unjudged")
    assert ([send_labels(labels[0], 1) for _ in range(2)], monitor.state) == (["judged", "repeated"], "ok")
    send_labels(labels[1], 2)
    [breach] = monitor.summary.alarm.breaches
    assert (breach.metric, breach.lowest, breach.began_at_batch, monitor.summary.batches) == (
        "accuracy_gap",
        ["women"],
        2,
        2,
    )
    with pytest.raises(evenhand.ApiError, match="no batch 3"):
        monitor.send_labels(labels[0], batch=3)

    hasty = client.create_monitor(spec | {"labels_due_days": 1e-9})
    send(hasty, tables[0].drop(columns="repaid"))
    assert (hasty.state, hasty.summary.reason) == ("unjudged", "The labels of batch 1 are overdue.")


def test_rows_that_are_copies_within_clusters_are_no_extra_evidence(client):
    table = decisions(0, rows=40).assign(approved=[1] * 24 + [0] * 40 + [1] * 16)
    states = []
    for cluster in (None, "id"):
        monitor = client.create_monitor(SPEC | {"dataset": {"prediction": "approved", "cluster": cluster}})
        send(monitor, table.loc[table.index.repeat(100)])
        states.append(monitor.state)
    assert states == ["alarm", "ok"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fairness_target": None}, "needs a fairness_target"),
        ({"fairness_target": {"metric": "prediction_ratio", "min": 0.1}}, "cannot raise an alarm"),
        ({"fairness_target": {"metric": "impact_ratio", "max": 0.8}}, "needs a min"),
        ({"fairness_target": {"metric": "accuracy_gap", "max": 0.1}}, "needs dataset.label"),
        ({"dataset": {"prediction": "p", "uri": "a.csv"}}, "dataset.uri"),
        ({"bins": {"sex": {"quantiles": 2}}}, "cut points"),
        ({"stop_early": True}, "stop_early"),
        ({"labels_due_days": 3}, "dataset.id"),
        ({"webhook_url": "http://127.0.0.1:1/"}, "sends no webhooks"),
    ],
)
def test_a_monitor_that_could_not_keep_its_promise_is_refused(lone_api, change, message):
    refusal = lone_api.post("/monitors", json=SPEC | change)
    assert (refusal.status_code, message in refusal.json()["detail"]) == (422, True), refusal.text


def test_a_cancelled_or_deleted_audit_is_a_batch_that_failed(lone_api):
    path = lone_api.post("/monitors", json=SPEC).headers["Location"]
    first, second = (lone_api.post(f"{path}/batches", json={"uri": "a.csv"}).headers["Location"] for _ in range(2))
    lone_api.delete(second)
    assert (lone_api.job(path)["state"], lone_api.job(path)["pending"]) == ("waiting", 2)
    lone_api.post(f"{first}/cancel")
    details = [batch["detail"] for batch in lone_api.job(path)["unjudged"]]
    assert details == ["Its audit was cancelled.", "Its audit was deleted."]
    assert (lone_api.delete(path).status_code, lone_api.get(path).status_code) == (204, 404)


@pytest.mark.slow
def test_the_command_line_covers_a_monitors_life(server, tmp_path):
    def run(*arguments):
        return processes.command("monitors", *map(str, arguments), env={"EVENHAND_URL": server.url})

    (tmp_path / "monitor.json").write_text(json.dumps(SPEC | {"name": tmp_path.name}))
    monitor_id = run("create", tmp_path / "monitor.json").stdout.strip()
    assert run("show", tmp_path.name).returncode == 3
    for seed, (rates, code) in enumerate([((0.5, 0.5), 0), (UNFAIR, 1)]):
        decisions(seed, rates).to_csv(tmp_path / "batch.csv")
        assert (sent := run("send", monitor_id, tmp_path / "batch.csv")).returncode == code, sent.stderr
    assert sent.stdout.startswith("ALARM: Since about batch 2")
    unnamed = run("acknowledge", monitor_id)
    assert (unnamed.returncode, "add --alarm" in " ".join(unnamed.stderr.split())) == (2, True)
    assert run("acknowledge", monitor_id, "--alarm=2", "--note=Seen").stdout == "acknowledged\n"
    assert monitor_id in run("list").stdout
    assert (run("delete", monitor_id).returncode, run("show", monitor_id).returncode) == (0, 2)


def test_a_regression_raises_an_alarm_on_a_mean(client):
    def amounts(seed, spread):
        table = decisions(seed)
        noise = np.random.default_rng(seed).normal(size=len(table)) * np.where(table.sex == "women", spread, 100)
        return table.assign(repaid=5000.0, approved=5000 + noise)

    spec = {"task": "regression", "dataset": {"prediction": "approved", "label": "repaid"}}
    monitor = client.create_monitor(SPEC | spec | {"fairness_target": {"metric": "mean_absolute_error_gap", "max": 20}})
    assert ([send(monitor, amounts(seed, 100)) for seed in range(2)], monitor.state) == (["judged"] * 2, "ok")
    send(monitor, worse := amounts(2, 200))
    [breach] = monitor.summary.alarm.breaches
    errors = (worse.approved - 5000).abs().groupby(worse.sex).mean()
    assert (breach.highest, breach.highest_rate, breach.began_at_batch) == (["women"], pytest.approx(errors.women), 3)


def test_an_alarm_names_the_label_whose_late_outcomes_miss_the_target(client):
    fair, unfair = decisions(0), decisions(1, accuracies=(0.9, 0.7))
    table = fair.assign(insured=unfair.approved, claimed=unfair.repaid)
    dataset = {"prediction": ["approved", "insured"], "label": ["repaid", "claimed"], "id": "id"}
    targets = [PARITY | {"labels": ["repaid"]}, {"metric": "accuracy_gap", "max": 0.05}]
    spec = {"task": "multilabel", "dataset": dataset, "fairness_target": targets, "labels_due_days": 9}
    monitor = client.create_monitor(SPEC | spec)
    assert send(monitor, table.drop(columns=["repaid", "claimed"])) == "awaiting_labels"
    monitor.wait(monitor.send_labels(table[["id", "repaid", "claimed"]], batch=1))
    [breach] = monitor.summary.alarm.breaches
    assert (breach.label, breach.lowest) == ("claimed", ["women"])
    assert "the accuracy of “claimed” has been" in breach_sentence(breach)


def test_a_gap_that_the_strata_explain_raises_no_alarm_and_one_within_them_does(client):
    def offices(seed, penalty):
        table, random = decisions(seed, rows=3000), np.random.default_rng(seed + 100)
        in_city = random.random(6000) < np.where(table.sex == "men", 0.7, 0.3)
        chance = np.where(in_city, 0.8, 0.3) - penalty * (table.sex == "women")
        return table.assign(office=in_city, approved=1 * (random.random(6000) < chance))

    monitor = client.create_monitor(SPEC | {"fairness_target": PARITY | {"control_for": "office"}})
    assert ([send(monitor, offices(seed, 0)) for seed in range(3)], monitor.state) == (["judged"] * 3, "ok")
    send(monitor, offices(3, 0.2))
    [breach] = monitor.summary.alarm.breaches
    assert (breach.control_for, breach.highest_rate - breach.lowest_rate) == (["office"], pytest.approx(0.2, abs=0.04))
    assert "the selection rate, adjusted for office, has been" in breach_sentence(breach)
