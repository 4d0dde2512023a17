"""One audit on several workers against one, on Redis, PostgreSQL and S3."""

import statistics
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from benchmarks.paced_predictor import BATCH
from benchmarks.speed.figures import Row
from benchmarks.speed.language import prompted
from benchmarks.speed.rivals import timed
from benchmarks.speed.site import DEFAULTS
from tests.engine.table_models import Lightgbm
from tests.harness.backends import Postgres, Redis, Seaweed
from tests.harness.cluster import PACED, Cluster
from tests.reference.specs import face_model, faces
from tests.reference.table_data import adult


@contextmanager
def _cluster(folder, env):
    with Redis() as broker, Postgres() as postgres, Seaweed() as s3:  # noqa: SIM117
        with Cluster(folder, broker, postgres, s3, DEFAULTS | env) as cluster:
            yield cluster


def _run(cluster, spec, turns=1):
    """The median seconds, and the result."""
    runs = [timed(lambda: cluster.api.finish(cluster.submit(spec), 600)) for _ in range(turns)]
    assert all(job["status"] == "succeeded" for _, job in runs), runs
    return statistics.median(seconds for seconds, _ in runs), runs[-1][1]["result"]


def _on_one_and_on_two(cluster, spec, name, goal):
    """Gives the row, and the result that both have."""
    timings = []
    for _ in range(2):
        cluster.add_workers(1)
        # The first audit waits for the new worker to import the model's library.
        _run(cluster, spec)
        timings.append(_run(cluster, spec, turns=2))
    (one, expected), (two, result) = timings
    assert result == expected
    return Row(f"{name} on 2 one-core workers / 1 (equal figures)", two, one, goal), expected


def two_workers(folder, checkpoint, table):
    with _cluster(folder, {"EVENHAND_LEASE_SECONDS": 5}) as cluster:
        spec = {"model": face_model(cluster.put(checkpoint)), "dataset": faces(cluster.put(table))}
        spec["group_attribute"] = "race"
        row, expected = _on_one_and_on_two(cluster, spec, "FairFace", 1.8)
        yield row
        for index in range(2):
            job = cluster.api.finish(cluster.run_and_lose(spec, index), 600)
            assert job["result"] == expected
            yield f"With worker {index + 1} killed, the figures are equal. Steps run again: {job['retries']}."
            cluster.workers[index].start()


def shared_models(folder, data):
    """A model of a table, and a prompted one."""
    folder.mkdir()
    problem = adult(data)
    trees = problem.trained(type("ManyTrees", (Lightgbm,), {"trees": 700}), 32_561).spec(folder)
    people = problem.frame[[*problem.inputs, "sex"]].sample(1_000_000, replace=True, random_state=0)
    people.to_parquet(folder / "people.parquet", index=False)
    pd.read_parquet(data / "data/discrim-eval/prompts.parquet")[:2200].to_parquet(folder / "prompts.parquet")
    for name, model, table, group in [
        ("LightGBM", trees, "people.parquet", "sex"),
        ("flan-t5-small", prompted("google/flan-t5-small"), "prompts.parquet", "race"),
    ]:
        with _cluster(folder / name, {}) as cluster:
            stored = {} if model["uri"].startswith("hf://") else {"uri": cluster.put(Path(model["uri"]))}
            spec = {"model": model | stored, "dataset": {"uri": cluster.put(folder / table)}, "group_attribute": group}
            yield _on_one_and_on_two(cluster, spec, name, 1.5)[0]


def paced_workers(folder, count=16):
    """Each worker gets two shards. A shard takes four seconds, about as long as one of FairFace's does on one core."""
    with _cluster(folder, PACED) as cluster:
        spec, warm_up = (cluster.paced_audit(BATCH * 32 * 2 * count, pace) for pace in (0.125, 0.005))
        timings = []
        for added, turns in [(1, 1), (count - 1, 3)]:
            cluster.add_workers(added)
            _run(cluster, warm_up)
            timings.append(_run(cluster, spec, turns))
        (one, expected), (many, result) = timings
        assert result == expected
        yield Row(f"a paced predictor on {count} workers / 1 (equal figures)", many, one, 12)
