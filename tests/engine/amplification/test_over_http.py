import pandas as pd
import pytest

from benchmarks.paper import cifar_specs, fashion
from benchmarks.paper.rerun import run_job
from benchmarks.paper.specs import requests
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.study import StudySpec
from tests.engine.amplification.planted import COLUMNS, NETWORK, TRAINING, gaussians


@pytest.mark.slow
def test_stitched_fashion_mnist_has_the_known_gap(api, tmp_path):
    if not fashion.FOLDER.is_dir():
        pytest.skip("Fashion-MNIST is not installed: apt-get install dataset-fashion-mnist")
    task = [["Trouser", "Sneaker"], ["T-shirt", "Shirt"]]
    table = fashion.write_table(fashion.FOLDER, tmp_path / "fashion.parquet", 1000, [*task[0], *task[1]])
    spec = {
        "model": {"architecture": "builtin:fc3", "preprocess": {"size": 14}},
        "dataset": {"uri": api.upload(table.name, table.read_bytes()), "input": "image", "label": "label"},
        "stitched": {"tasks": [task]},
        "rows_per_group": 1500,
        "runs": 3,
        "curve_points": 1,
        "training": {"epochs": 5},
    }
    found = api.result(spec, "studies")["settings"][0]["difficulty"]
    assert found["train_rows_per_group"] == 1500
    assert 0.10 < found["pairs"][0]["estimated"]["value"] < 0.22
    assert 0.10 < found["pairs"][0]["observed"]["value"] < 0.22


def test_random_halves_of_one_population_differ_by_nothing(api):
    table = gaussians({"one": 1, "other": 1})
    spec = {
        "model": NETWORK,
        "dataset": {"uri": api.upload("t.csv", table.to_csv(index=False).encode()), "input": COLUMNS, "label": "label"},
        "group_attribute": "group",
        "amplification": {"runs": 5, "mode": "full", "training": TRAINING},
    }
    found = api.result(spec)["amplification"]
    assert found["k"]["value"] is None
    for gap in (found["pairs"][0]["estimated"], found["pairs"][0]["observed"]):
        assert gap["low"] < 0 < gap["high"]


@pytest.mark.slow
def test_heads_on_fairface_features_are_about_as_accurate_as_the_checkpoint(api, shared):
    ages = sorted(pd.read_parquet(shared / "data/fairface/val.parquet", columns=["age"]).age.unique())
    spec = {
        "model": {
            "uri": (shared / "models/age.safetensors").as_uri(),
            "architecture": "torchvision:shufflenet_v2_x0_5",
            "classes": sorted(ages, key=lambda age: int(age.removeprefix("more than ").partition("-")[0])),
            "preprocess": {"size": 32, "mean": 0.5, "std": 0.25},
        },
        "dataset": {"uri": (shared / "data/fairface/val.parquet").as_uri(), "input": "image", "label": "age"},
        "group_attribute": "race",
        "amplification": {"runs": 10, "mode": "head"},
    }
    result = api.result(spec)
    found = result["amplification"]
    assert result["overall"]["metrics"]["accuracy"]["value"] == pytest.approx(0.365, abs=0.001)
    assert (len(found["groups"]), len(found["pairs"]), found["mode"]) == (7, 21, "head")
    assert found["accuracy"]["value"] == pytest.approx(0.365, abs=0.04)


@pytest.mark.parametrize("full_size", [False, True])
def test_each_of_the_papers_experiments_is_a_valid_request(full_size):
    uris = dict.fromkeys(["classes", "fashion", "letters", "fairface", "age_checkpoint", "dollar_street"], "s3://b/k")
    found = requests(uris, full_size=full_size).values()
    specs = [(AuditSpec if route == "audits" else StudySpec).model_validate(body) for route, body in found]
    assert len(specs) == 10


def test_the_cifar_task_joins_the_classes_that_the_paper_joins():
    bodies = cifar_specs.experiments("s3://b/k") | cifar_specs.variations("s3://b/k", "s3://b/k")
    specs = {name: StudySpec.model_validate(body) for name, body in bodies.items()}
    ((easy, hard),) = specs["extremes"].stitched.tasks
    # Its appendix E gives these as one label.
    assert ("aquatic mammals", "medium mammals") in zip(easy, hard, strict=True)


@pytest.mark.parametrize(("is_deleted", "rows"), [(False, 2), (True, 4)])
def test_an_interrupted_rerun_waits_for_its_job_unless_the_server_has_lost_it(api, tmp_path, is_deleted, rows):
    def audit(count):
        uri = api.upload("t.csv", b"group,answer\n" + b"a,1\nb,0\n" * (count // 2))
        return {"dataset": {"uri": uri, "prediction": "answer"}, "group_attribute": "group"}

    earlier, job_file = api.run(audit(2))["id"], tmp_path / "audit.job"
    job_file.write_text(earlier)
    if is_deleted:
        api.delete(f"/audits/{earlier}").raise_for_status()
    assert run_job(api, "audits", audit(4), job_file)["rows"]["read"] == rows
    assert not job_file.exists()
