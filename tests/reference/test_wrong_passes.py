"""Fifteen small jobs that must not pass, by every way of running them, and the remedy for each."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from typer.testing import CliRunner

import evenhand
from evenhand.cli.main import app


def rewritten(spec, change, part=None):
    """Change the spec's table, or its joined one, as a remedy says to."""
    source = spec["dataset"][part] if part else spec["dataset"]
    path = Path(source["uri"].removeprefix("file://"))
    source["uri"] = str(path.with_stem(f"{path.stem}-mended"))
    change(pd.read_parquet(path)).to_parquet(source["uri"])


def without_stray_quotes(spec):
    path = Path(spec["dataset"]["uri"].removeprefix("file://"))
    spec["dataset"]["uri"] = str(path.with_stem("mended"))
    Path(spec["dataset"]["uri"]).write_text(path.read_text().replace('"', ""))


def with_every_group(spec):
    whole = pd.read_parquet(spec["dataset"]["uri"].replace("blank-groups", "offset").removeprefix("file://"))
    rewritten(spec, lambda rows: rows.assign(group=whole.group))


# Each case's doubt or refusal, words from its remedy, and that remedy. None stands for a case that is simply right.
CASES = {
    "missing-sentinel": ("open_reading", "model.missing to -999", lambda spec: spec["model"].update(missing=-999)),
    "true-false-category": None,
    "numbered-categories": (
        "model_guessed",
        "model.categories",
        lambda spec: spec["model"].update(categories={"branch": [120, 205, 310]}),
    ),
    "unseen-categories": (
        "unseen_categories",
        "'rent'",
        lambda spec: rewritten(spec, lambda rows: rows.assign(housing=rows.housing.str.lower())),
    ),
    "offset": (
        "model_misfit",
        'model.offset to "bureau_score"',
        lambda spec: spec["model"].update(offset="bureau_score"),
    ),
    "delta-table": None,
    "blank-groups": ("blank_groups", "Find their groups", with_every_group),
    "counted-rows": (
        "weights_ignored",
        "dataset.count",
        lambda spec: spec["dataset"].update(count="people", weight=None),
    ),
    "rank-as-score": ("rank_as_score", 'score_of to "0"', lambda spec: spec["dataset"].update(score_of="0")),
    "group-lost-in-a-lookup": (
        "group_dropped",
        "keys that match",
        lambda spec: rewritten(spec, lambda rows: rows.assign(id=rows.id.str.lstrip("X")), "join"),
    ),
    "stray-quotes": ("refusal", "quot", without_stray_quotes),
    "repeated-rows": None,
    "threshold-on-another-scale": (
        "constant_prediction",
        "scale of the scores",
        lambda spec: spec["dataset"].update(threshold=60),
    ),
    "control-is-the-decision": (
        "control_is_the_decision",
        "control_for",
        lambda spec: spec["fairness_target"].pop("control_for"),
    ),
    "ratio-of-refusals": (
        "adverse_ratio",
        "positive_label",
        lambda spec: spec.update(positive_label=False, adverse=False),
    ),
}


@pytest.fixture(scope="module")
def cases(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong-passes")
    with patch.object(sys, "argv", ["", str(folder)]):
        runpy.run_path(str(shared / "cases/wrong_passes.py"), run_name="__main__")
    assert {path.stem for path in folder.glob("*.json")} == CASES.keys()
    return folder


def over_http(path, api):
    job = api.finish(api.submit(json.loads(path.read_text())))
    return job["result"] or job["error"]["detail"]


def from_the_command(path, api):
    result = path.with_suffix(".result.json")
    ran = CliRunner().invoke(app, ["audit", "--spec", str(path), "--report", str(result)])
    assert ran.exit_code != 0
    return json.loads(result.read_text()) if result.exists() else ran.output


def in_a_notebook(path, api):
    spec = json.loads(path.read_text())
    dataset, group, target = (spec.pop(name) for name in ("dataset", "group_attribute", "fairness_target"))
    uri = dataset.pop("uri").removeprefix("file://")
    data = pd.read_parquet(uri) if uri.endswith(".parquet") else uri
    try:
        return evenhand.audit(data, group=group, target=target, **dataset, **spec).model_dump()
    except evenhand.EvenhandError as error:
        return str(error)


@pytest.mark.parametrize("run", [over_http, from_the_command, in_a_notebook])
@pytest.mark.parametrize("name", CASES)
def test_no_case_passes(cases, api, tmp_path, name, run):
    case = json.loads((cases / f"{name}.json").read_text())
    (tmp_path / "spec.json").write_text(json.dumps(case["spec"]))
    result = run(tmp_path / "spec.json", api)
    code, words, _ = CASES[name] or (None, None, None)
    if code == "refusal":
        assert words in result
        return
    assert result["verdict"] != "pass"
    if code is None:
        assert (result["targets"][0]["value"], result["doubts"]) == (pytest.approx(case["right"], abs=1e-4), [])
    else:
        assert any(each["code"] == code and words in each["detail"] + each["remedy"] for each in result["doubts"])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case])
def test_each_remedy_gives_the_right_figure(cases, tmp_path, name):
    case = json.loads((cases / f"{name}.json").read_text())
    CASES[name][2](case["spec"])
    (tmp_path / "spec.json").write_text(json.dumps(case["spec"]))
    result = from_the_command(tmp_path / "spec.json", None)
    assert (result["targets"][0]["value"], result["doubts"]) == (pytest.approx(case["right"], abs=1e-4), [])
