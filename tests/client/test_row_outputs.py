"""Each row's outputs, from a server, from the command line and in this process."""

import zipfile

import pandas as pd
import pytest
from typer.testing import CliRunner

import evenhand
from evenhand.cli.main import app
from evenhand.errors import EvenhandError
from evenhand_schemas.results.audit import AuditResult
from tests.engine.tiny_language_models import tiny_language_model
from tests.engine.tiny_text_model import tiny_text_model

FRAME = pd.DataFrame({"status": [*"ababa"], "p": [0.9, None, 0.2, 0.7, 0.6], "split": [*"tttxt"]})


def test_each_row_keeps_its_place_in_the_table():
    rows = evenhand.audit(FRAME, group="status", score="p", filter="split == t", row_outputs=True).row_outputs
    assert rows.astype(object).fillna(-1).to_dict("list") == {
        "row": [0, 1, 2, 4],
        "status": ["measured", "no_prediction", "measured", "measured"],
        "prediction": ["1", -1, "0", "1"],
        "score": [0.9, -1, 0.2, 0.6],
        "table.status": [*"abaa"],
    }
    with pytest.raises(EvenhandError, match="if its spec has row_outputs"):
        _ = evenhand.audit(FRAME, group="status", score="p").row_outputs


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_language_model("gpt2", "writer")
    for part in tiny_text_model():
        part.save_pretrained("judge")
    pd.DataFrame({"who": ["man", "woman"] * 2, "age": [20, 20, 60, 60]}).to_csv("people.csv")
    flags = "people.csv --group who --model writer --judge judge --max-new-tokens 3 --positive-label yes --no-report"
    return lambda more: CliRunner().invoke(app, ["audit", *flags.split(), "--prompt", "{who} {age}", *more.split()])


def test_the_command_runs_no_model_for_another_target(command, monkeypatch):
    assert command("--row-outputs first.parquet").exit_code in (0, 3)
    monkeypatch.setattr("evenhand_engine.models.cache.load_model", lambda *_, **__: 1 / 0)
    assert command("--row-outputs again.parquet --target impact_ratio>=0.5").exit_code == 3
    assert pd.read_parquet("again.parquet").equals(pd.read_parquet("first.parquet"))
    assert command("--no-cache").exit_code not in (0, 3)


@pytest.mark.slow
def test_a_server_gets_the_judge_as_an_upload_and_records_its_hash(command, server):
    command("--row-outputs here.parquet")
    command(f"--server {server.url} --row-outputs there.parquet --evidence job.zip")
    assert list(pd.read_parquet("there.parquet").answer) == list(pd.read_parquet("here.parquet").answer)
    provenance = AuditResult.model_validate_json(zipfile.ZipFile("job.zip").read("result.json")).provenance
    hashes = provenance.model_hashes(provenance.spec["model"])
    assert {uri.rpartition("/")[2]: sha256 for uri, sha256 in hashes.items()} == {
        "writer.zip": provenance.checkpoint_sha256,
        "judge.zip": provenance.judge_sha256,
    }


def test_inspect_offers_a_prompt_and_a_judge_for_a_language_model(command):
    assert "# judge: {uri: FOLDER}" in CliRunner().invoke(app, ["inspect", "writer"]).stdout
