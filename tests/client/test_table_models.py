"""A saved table model, from its draft spec to its repaired file."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from evenhand import Client, EvenhandError
from evenhand.saving import check_rule_path
from tests.client.test_commands import run
from tests.report.examples import people

INPUTS = ["x0", "x1", "job title"]
GATE = ["--label=decided", "--group=group", "--positive-label=grant", "--class=deny", "--class=grant"]
REPAIR = ["remediate", "t.parquet", "--model=model.txt", *GATE, "--accept=no_evaluation_dataset"]
REPAIR += ["--target=impact_ratio>=0.7"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_URL", raising=False)
    rows = people(["North", "South"], 1500)
    rows["job title"] = pd.Categorical(np.where(rows.x0 > 1, "manager", "clerk"))
    rows["decided"] = np.where(rows.score + 0.3 * rows.y > 0.7, "grant", "deny")
    rows = rows.drop(columns="y")
    rows.to_parquet("t.parquet")
    return rows


def save(library, table, labels):
    inputs = table[INPUTS]
    if library == "xgboost":
        import xgboost

        xgboost.XGBClassifier(n_estimators=10, enable_categorical=True).fit(inputs, labels).save_model("model.json")
        return "model.json"
    if library == "catboost":
        import catboost

        model = catboost.CatBoostClassifier(10, verbose=0, allow_writing_files=False, cat_features=["job title"])
        model.fit(inputs, labels).save_model("model.cbm")
        return "model.cbm"
    if library == "sklearn":
        import skops.io
        from sklearn import compose, linear_model, pipeline, preprocessing

        encode = compose.make_column_transformer(
            (preprocessing.OneHotEncoder(), ["job title"]), remainder="passthrough"
        )
        model = pipeline.make_pipeline(encode, linear_model.LogisticRegression())
        skops.io.dump(model.fit(inputs, labels), "model.skops")
        return "model.skops"
    import lightgbm

    kind = lightgbm.LGBMRegressor if labels.dtype == float else lightgbm.LGBMClassifier
    kind(n_estimators=30, verbose=-1).fit(inputs, labels).booster_.save_model("model.txt")
    if library == "lightgbm":
        return "model.txt"
    Path("registered").mkdir()
    Path("model.txt").rename("registered/model.lgb")
    Path("registered/MLmodel").write_text("flavors: {lightgbm: {data: model.lgb}}")
    return shutil.make_archive("registered", "zip", ".", "registered")


def draft(*paths):
    Path("draft.yaml").write_text(run("inspect", *paths).stdout)
    return yaml.safe_load(Path("draft.yaml").read_text())


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost", "sklearn", "mlflow"])
def test_a_draft_finds_the_library_the_label_and_the_order_of_the_classes_and_runs(library, table):
    # The second output is "deny", which is not the alphabet's order.
    spec = draft("t.parquet", save(library, table, (table.decided == "deny").astype(int)))
    assert (spec["model"]["architecture"], spec["model"]["classes"]) == (library, ["grant", "deny"])
    assert (spec["dataset"]["label"], spec["group_attribute"]) == ("decided", ["group", "sex"])
    done = run("audit", "draft.yaml", "--json")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["overall"]["metrics"]["accuracy"]["value"] > 0.85


def test_a_draft_of_a_regression_runs(table):
    table.assign(amount=100 * table.x0).to_parquet("t.parquet")
    spec = draft(save("lightgbm", table, 100 * table.x0), "t.parquet")
    assert (spec["task"], spec["dataset"]["label"]) == ("regression", "amount")
    assert run("audit", "draft.yaml").exit_code == 0


def test_a_draft_asks_for_what_the_files_do_not_say(table):
    model = save("catboost", table, table.decided)
    table.assign(**{"job title": table["job title"].where(table.x0 < 3)}).to_csv("blanks.csv", index=False)
    assert "missing_category" not in draft(model, "blanks.csv")["model"]
    assert 'needed: the text that stood for a blank cell of ["job title"]' in Path("draft.yaml").read_text()
    assert run("audit", "draft.yaml", "--missing-category=clerk").exit_code == 0
    table.drop(columns="x1").to_csv("short.csv", index=False)
    assert 'give the table\'s names for ["x1"]' in run("inspect", model, "short.csv").stdout


@pytest.mark.parametrize("command", [["inspect", "m.sav", "t.parquet"], ["audit", "t.parquet", "--model=m.sav", *GATE]])
def test_a_pickle_is_refused_with_the_line_that_saves_it_again(command):
    import lightgbm

    Path("m.sav").write_bytes(pickle.dumps(lightgbm.LGBMClassifier()))
    done = run(*command)
    assert done.exit_code == 2
    assert "model.booster_.save_model('model.txt')" in done.stderr


def test_a_gzipped_table_is_not_taken_for_a_pickle(table):
    table.to_csv("t.csv.gz", index=False)
    assert draft("t.csv.gz")["dataset"]["prediction"] == "y_hat"


def test_a_repair_gives_the_same_files_here_and_on_a_server(table, server, api):
    import lightgbm

    save("lightgbm", table, table.decided)
    here = run(*REPAIR, "--samples=s.parquet", "--row-weights=w.parquet", "--json")
    result = json.loads(here.stdout)
    assert result["target_met"]
    assert len(pd.read_parquet("s.parquet")) == result["samples_used"]
    assert len(pd.read_parquet("w.parquet")) == result["rows"]["training"]
    assert 'href="files/' not in Path("remediation-report.html").read_text()
    selected = lightgbm.Booster(model_file="repaired-model.txt").predict(table[INPUTS]) > 0.5
    rates = pd.Series(selected).groupby(table.group).mean()
    assert rates.min() / rates.max() > 0.7

    there = run(*REPAIR, f"--server={server.url}", "--output=there.txt", "--row-weights=there.parquet")
    [job_id] = [line.removeprefix("Job: ") for line in there.stderr.splitlines() if line.startswith("Job: ")]
    assert Path("there.txt").read_bytes() == Path("repaired-model.txt").read_bytes()
    assert pd.read_parquet("there.parquet").equals(pd.read_parquet("w.parquet"))
    assert run("jobs", "download", job_id, f"--server={server.url}", "--samples=later.parquet").exit_code == 0
    assert pd.read_parquet("later.parquet").equals(pd.read_parquet("s.parquet"))

    path = f"/remediations/{job_id}"
    assert api.get(f"{path}/model").headers["Content-Disposition"] == 'attachment; filename="model.txt"'
    in_a_browser = api.get(f"{path}/model", headers={"Upgrade-Insecure-Requests": "1"})
    assert in_a_browser.headers["Content-Disposition"] == 'attachment; filename="repaired-model.txt"'
    assert 'href="files/samples.parquet"' in api.get(f"{path}/report").text
    assert len(pd.read_parquet(io.BytesIO(api.get(f"{path}/files/samples.parquet").content))) == result["samples_used"]
    for name in ("result.json", "model.txt", "..%2Fresult.json"):
        assert api.get(f"{path}/files/{name}").status_code == 404
    with Client(server.url) as client:
        job = client.job(job_id)
        assert job.download_file("row-weights.parquet") == Path("row-weights.parquet")
        with pytest.raises(EvenhandError, match="exists"):
            job.download_file("row-weights.parquet")
        with pytest.raises(EvenhandError, match=r"It made samples\.parquet and row-weights\.parquet"):
            job.download_file("weights.parquet")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--samples=s.csv"], "must end in .parquet"),
        (["--samples=t.parquet", "--overwrite"], "named twice"),
        (["--samples=s.parquet", "--method=bias_shift"], "generates no samples"),
        (["--row-weights=w.parquet", "--method=threshold"], "gives a decision rule"),
        (["--output=fixed.txt", "--method=threshold"], "cannot be saved as fixed.txt"),
    ],
)
def test_a_file_that_cannot_be_given_is_refused_before_the_job(flags, cause):
    Path("model.txt").write_text("tree\nversion=v4\n")
    done = run(*REPAIR, *flags)
    assert (done.exit_code, cause in done.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["model.txt", "t.parquet"]


def test_a_file_that_the_repair_did_not_make_is_an_error_that_loses_nothing(table):
    save("lightgbm", table, table.decided)
    done = run(*REPAIR[:-1], "--target=impact_ratio>=0.01", "--samples=s.parquet")
    assert (done.exit_code, "came back unchanged" in done.stderr) == (2, True)
    assert Path("repaired-model.txt").exists()
    assert Path("remediation-report.html").exists()


def test_a_rule_is_not_saved_under_the_name_of_an_xgboost_model():
    with pytest.raises(EvenhandError, match=r"fixed-rule\.json"):
        check_rule_path(Path("fixed.json"), "model.json")
    check_rule_path(Path("fixed-rule.json"), "model.json")
    check_rule_path(Path("fixed.json"), "model.onnx")
