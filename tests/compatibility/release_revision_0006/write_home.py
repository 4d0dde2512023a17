"""Writes `home.tar.xz`: what the release with job-table revision 0006 and evidence format 1 stored and answered.

The archive is a record of that release, so it is written again only to add a case. With that release installed, or
first on `PYTHONPATH`, run `python -m tests.compatibility.release_revision_0006.write_home`.

Evidence hashes documents that hold absolute URIs, so they cannot be rewritten afterwards. The server therefore really
runs in `STORED_ROOT`, which must not exist yet, and which is removed at the end.
"""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from tests.compatibility.release_0_1_0.write_home import STORED_ROOT, archived, running, write_inputs
from tests.harness.api import eventually
from tests.harness.processes import command

EVIDENCE = ("binary", "multilabel", "regression", "checkpoint", "rule")
RATIO = {"metric": "impact_ratio", "min": 0.8}
PARITY = {"metric": "demographic_parity_difference", "max": 0.05}
# This is the longest wait that a monitor allows, so the stored monitors do not fall quiet or overdue for ten years.
DAYS = 3_650
DRIFTING_GAP = 0.12


def write_people(folder):
    """Adds the columns of the other tasks to the first release's table."""
    write_inputs(folder)
    table, random = pd.read_csv(folder / "people.csv"), np.random.default_rng(1)
    table["department"] = random.choice(["sales", "tools"], len(table))
    table["old_score"] = (1 / (1 + np.exp(-table.x0))).round(3)
    table["amount"] = (50 + 5 * table.x0 + random.normal(0, 2, len(table))).round(1)
    table["predicted_amount"] = (50 + 5 * table.x0 - 2 * table.x1).round(1)
    table.to_csv(folder / "people.csv", index=False)


def batch_of(number, gap):
    """A batch of 500 people from each group, in which the North's selection rate is higher by exactly `gap`."""
    selected = np.r_[np.arange(500) < 250, np.arange(500) < round(500 * (0.5 - gap))]
    table = pd.DataFrame({"id": 1_000 * number + np.arange(1_000), "group": np.repeat(["North", "South"], 500)})
    return table.assign(score=np.where(selected, 0.8, 0.2))


def labels_of(batch, errors_in_south=50):
    """Labels by which the North has 50 wrong predictions."""
    wrong = np.r_[np.arange(500) % 10 == 0, np.random.default_rng(0).permutation(500) < errors_in_south]
    return batch[["id"]].assign(y=((batch.score > 0.5) ^ wrong).astype(int))


def job_specs(table, model):
    """A `baseline` here is the name of an earlier job."""
    rows = {"uri": table, "label": "y"}
    scores = {"dataset": rows | {"score": "score"}, "group_attribute": "group", "fairness_target": RATIO}
    binary = scores | {
        "policy": "lending@1",
        "baseline": "earlier",
        "fairness_target": [
            PARITY | {"control_for": "department"},
            {"metric": "group_accuracy_drop", "max": 0.02},
            {"metric": "accuracy_gap", "max": 0.05, "advisory": True},
        ],
        "slices": {"columns": ["group", "department"]},
        "compare": [{"name": "old", "score": "old_score"}],
    }
    labels = rows | {"label": ["y", "hired"], "score": ["old_score", "score"], "thresholds": {"hired": 0.4}}
    regression = {
        "task": "regression",
        "dataset": rows | {"label": "amount", "prediction": "predicted_amount"},
        "fairness_target": {"metric": "mean_error_gap", "max": 1},
    }
    network = {"model": {"uri": model, "architecture": "mlp"}, "dataset": rows | {"input": ["x0", "x1"]}}
    return {
        "earlier": ("audits", scores | {"dataset": rows | {"score": "old_score"}}),
        "binary": ("audits", binary),
        "multilabel": ("audits", scores | {"task": "multilabel", "dataset": labels}),
        "regression": ("audits", scores | regression),
        "failed": ("audits", scores | {"dataset": rows | {"score": "absent"}}),
        "checkpoint": ("remediations", scores | network),
        "rule": ("remediations", scores | {"method": {"name": "threshold", "per_group": True}}),
        "queued": ("audits", scores),
    }


def upload(api, name, content):
    return api.post("/uploads", files={"file": (name, content)}).raise_for_status().json()["uri"]


def send(api, monitor, table, labels_of_batch=None):
    """Sends a batch, or a batch's labels. It returns the monitor once that has counted them."""
    route, body = ("labels", {"batch": labels_of_batch}) if labels_of_batch else ("batches", {})
    body["uri"] = upload(api, f"{route}.csv", table.to_csv(index=False).encode())
    api.post(f"{monitor}/{route}", json=body).raise_for_status()
    return eventually(lambda: not (found := api.get(monitor).json())["pending"] and found, seconds=180)


def run_monitors(api):
    """Returns each monitor's path by its name."""

    def create(name, **fields):
        spec = {"name": name, "dataset": {"score": "score"}, "group_attribute": "group", "quiet_after_days": DAYS}
        return f"/monitors/{api.post('/monitors', json=spec | fields).raise_for_status().json()['id']}"

    alarmed = create("alarmed", policy="lending")
    send(api, alarmed, batch_of(1, gap=0.3))
    api.post(f"{alarmed}/acknowledge", json={"note": "We went back to the previous model."}).raise_for_status()
    send(api, alarmed, batch_of(2, gap=0.3))
    assert send(api, alarmed, batch_of(3, gap=0).drop(columns="score"))["state"] == "alarm"

    # Its batches leave it one batch short of an alarm.
    drifting = create("drifting", fairness_target=PARITY)
    for number in (1, 2):
        assert send(api, drifting, batch_of(number, DRIFTING_GAP))["state"] == "ok"

    late = create(
        "late",
        dataset={"score": "score", "id": "id", "label": "y"},
        fairness_target=[RATIO, {"metric": "accuracy_gap", "max": 0.05}],
        labels_due_days=DAYS,
    )
    for number in (1, 2):
        send(api, late, batch_of(number, gap=0))
    send(api, late, labels_of(batch_of(1, gap=0)), labels_of_batch=1)
    return {"alarmed": alarmed, "drifting": drifting, "late": late}


def fill_home(root):
    """Returns the path of each job and monitor by its name, the release's answer at each path, and an admin's key."""
    jobs = {}

    def submit(name, route, spec):
        baseline = {"baseline": jobs[spec["baseline"]].rpartition("/")[2]} if "baseline" in spec else {}
        answer = api.post(f"/{route}", json=spec | baseline | {"tags": [name]}, headers={"Idempotency-Key": name})
        jobs[name] = answer.raise_for_status().headers["Location"]
        return jobs[name]

    with running("serve", root) as api:
        admin_key = command("keys", "create", "--admin", f"--home={root}/home").stdout.strip()
        as_admin = {"Authorization": f"Bearer {admin_key}"}
        policy = {"description": "The four-fifths rule.", "group_attribute": "group", "fairness_target": [RATIO]}
        for version in (policy, policy | {"min_group_size": 30, "fairness_target": [RATIO | {"min": 0.85}]}):
            api.put("/policies/lending", json=version, headers=as_admin).raise_for_status()
        specs = job_specs(
            *(upload(api, name, (root / name).read_bytes()) for name in ("people.csv", "model.safetensors"))
        )
        queued = specs.pop("queued")
        for name, request in specs.items():
            job = api.get(submit(name, *request), params={"wait": 300}).json()
            assert job["status"] == ("failed" if name == "failed" else "succeeded"), job["error"]
        monitors = run_monitors(api)
        (root / "evidence").mkdir()
        for name in EVIDENCE:
            (root / f"evidence/{name}.zip").write_bytes(api.get(f"{jobs[name]}/evidence").raise_for_status().content)
    with running("gateway", root) as api:
        submit("queued", *queued)
        paths = [*jobs.values(), "/policies", "/policies/lending", "/policies/lending@1", "/policies/lending@2"]
        paths += [path + route for path in monitors.values() for route in ("", "/batches")]
        answers = {path: api.get(path).raise_for_status().json() for path in paths}
        for batch in (batch for path in monitors.values() for batch in answers[f"{path}/batches"]["items"]):
            audit = f"/audits/{batch['audit_id']}"
            answers[audit] = api.get(audit).raise_for_status().json()
    return {"jobs": jobs, "monitors": monitors, "answers": answers, "admin_key": admin_key}


def main():
    root = Path(STORED_ROOT)
    root.mkdir()
    try:
        write_people(root)
        (root / "served.json").write_text(json.dumps(fill_home(root)))
        with closing(sqlite3.connect(root / "home/databases/jobs.sqlite")) as database:
            (root / "jobs.sql").write_text("\n".join(database.iterdump()))
        with tarfile.open(Path(__file__).with_name("home.tar.xz"), "w:xz") as archive:
            for name in ("served.json", "jobs.sql", "people.csv", "home/storage", "evidence"):
                archive.add(root / name, name, filter=archived)
    finally:
        shutil.rmtree(root)


if __name__ == "__main__":
    main()
