"""Replays ACSIncome as weekly batches, with the model swapped for a worse one halfway."""

import json
from contextlib import ExitStack

import lightgbm
import pandas as pd
import pytest
from standardwebhooks import Webhook

from evenhand_store.settings import Settings
from evenhand_store.webhooks.secrets import receiver_secret
from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.webhooks import SECRET, webhook_receiver

WEEKS, SWAP = 52, 27
SPEC = {"name": "income", "dataset": {"prediction": "selected"}, "group_attribute": "SEX"}
SPEC |= {"fairness_target": {"metric": "demographic_parity_difference", "max": 0.15}}


@pytest.fixture(scope="module")
def weeks(shared, tmp_path_factory):
    """The first model is blind to sex, and has a gap of 0.07. The second is not, and has a gap of 0.20."""
    [table] = (shared / "data/acs").glob("*.parquet")
    people = pd.read_parquet(table).sample(20_000 + 2_000 * WEEKS, random_state=0)
    training, folder, blind = people[:20_000], tmp_path_factory.mktemp("weeks"), ["AGEP", "SCHL", "WKHP"]
    models = [
        lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(training[inputs], training.PINCP), 40)
        for inputs in (blind, [*blind, "SEX"])
    ]
    for week in range(1, WEEKS + 1):
        rows, model = people[18_000 + 2_000 * week :][:2_000], models[week >= SWAP]
        rows.assign(selected=model.predict(rows[model.feature_name()]) >= 0.5).to_parquet(folder / f"{week}.parquet")
    return [folder / f"{week}.parquet" for week in range(1, WEEKS + 1)]


def replay(folder, weeks, env, kills):
    """Returns the monitor's figures. At each week in `kills`, every process is killed with batches under way."""
    with webhook_receiver() as (host, calls), ExitStack() as nodes:
        env = env | {"EVENHAND_WEBHOOK_HOSTS": host, "EVENHAND_WEBHOOK_SECRET": SECRET, "EVENHAND_LEASE_SECONDS": 3}
        node = nodes.enter_context(processes.serve(folder, weeks[0].parent, env=env))
        path = node.api().post("/monitors", json=SPEC | {"webhook_url": f"http://{host}/"}).headers["Location"]
        for number, week in enumerate(weeks, start=1):
            node.api().post(f"{path}/batches", json={"uri": str(week)}).raise_for_status()
            if number in kills:
                eventually(lambda node=node, number=number: node.api().job(path)["batches"] >= number - 8)
                node.kill()
                node.start()
                # A sender that saw the server die sends its last batch again.
                node.api().post(f"{path}/batches", json={"uri": str(week)})
        eventually(lambda: not node.api().job(path)["pending"], 180)
        monitor, batches = node.api().job(path), node.api().job(f"{path}/batches?limit=100")["items"]
        _, headers, body = eventually(lambda: calls, 90)[-1]
    assert (
        Webhook(receiver_secret(Settings(webhook_secret=SECRET), "default")).verify(body, headers) == monitor["alarm"]
    )
    assert len({json.loads(body)["id"] for _, _, body in calls}) == 1
    files = {batch["number"]: batch["uri"] for batch in batches}
    [breach] = monitor["alarm"]["breaches"]
    return {
        "state": (monitor["state"], monitor["batches"]),
        "raised": files[monitor["alarm"]["batch"]],
        "began": files[breach["began_at_batch"]],
        "breach": [breach[name] for name in ("highest", "lowest", "highest_rate", "lowest_rate")],
        "targets": [batch["targets"] for batch in batches if batch["status"] == "judged"],
    }


def test_the_alarm_reaches_a_webhook_and_kills_change_no_figure(weeks, postgres, tmp_path_factory):
    calm = replay(tmp_path_factory.mktemp("calm"), weeks, {}, kills=())
    assert (calm["state"], calm["breach"][:2]) == (("alarm", WEEKS), [["1"], ["2"]])
    # The start is an estimate, so it may be a week late.
    assert calm["began"] in map(str, weeks[SWAP - 1 : SWAP + 1])
    # The gap ends 0.05 beyond its bound. In simulation, that takes a median of five such batches to find.
    assert calm["raised"] in map(str, weeks[SWAP - 1 : SWAP + 7])
    database = {"EVENHAND_DATABASE_URL": postgres.new_database()}
    assert replay(tmp_path_factory.mktemp("killed"), weeks, database, kills=(12, 30, 45)) == calm
