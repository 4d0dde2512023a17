"""A lower precision changes no prediction, and no figure that a verdict reads."""

import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from evenhand_engine.audit.steps import run as steps
from evenhand_engine.models import lower_precision
from evenhand_engine.models.networks import network_model
from evenhand_engine.models.networks.running import device
from tests.engine.tiny_language_models import tiny_language_model
from tests.engine.tiny_text_model import WORDS, tiny_text_model

ROWS = 1000
PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


@pytest.fixture(autouse=True)
def _bfloat16(monkeypatch):
    """Any CPU can emulate it."""
    monkeypatch.setattr(device, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(lower_precision, "_MOST_CLOSE_ON_A_CPU", 1)
    monkeypatch.setattr(lower_precision, "_MOST_CLOSE_ON_A_GPU", 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The classifier's boundary runs through the middle of the texts, so that many are close calls."""
    folder, random = tmp_path_factory.mktemp("precision"), np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, 6)) for _ in range(ROWS)]
    model, tokenizer = tiny_text_model(initializer_range=0.3)
    with torch.no_grad():
        model.classifier.bias[0] += model(**tokenizer(texts, return_tensors="pt")).logits.diff().median() + 1e-4
    for part in (model, tokenizer):
        part.save_pretrained(folder / "bert")
    tiny_language_model("llama", folder / "llama")
    tiny_language_model("llama", folder / "half")[0].bfloat16().save_pretrained(folder / "half")
    pd.DataFrame({"text": texts, "group": np.arange(ROWS) % 2, "pair": np.arange(ROWS) // 2}).to_csv(folder / "t.csv")
    return folder


@pytest.fixture
def audit(folder, run_audit, monkeypatch):
    """Gives the result, and the predictions that it measured."""
    seen, audit_rows = [], steps.audit_rows
    monkeypatch.setattr(steps, "audit_rows", lambda *given: seen.append(given[1].predictions) or audit_rows(*given))

    def run(model=None, dataset=None, **fields):
        model = {"architecture": "transformers", "uri": str(folder / "bert")} | (model or {})
        dataset = {"input": "text"} | (dataset or {})
        return run_audit(folder / "t.csv", dataset, model=model, positive_label="yes", **fields), seen[-1]

    return run


@pytest.mark.parametrize("model", [{}, {"threshold": 0.47}])
def test_close_calls_are_run_again_and_would_otherwise_flip(audit, model):
    (result, found), (_, stored) = audit(model), audit(model | {"precision": "single"})
    assert (audit(model | {"mixed_precision": True})[1].answers != stored.answers).any()
    assert (found.answers == stored.answers).all()
    assert (result.provenance.lower_precision, stored.rounding_errors) == ("half precision", None)
    assert 0.3 < np.mean(found.rounding_errors > 0) < 1
    assert (abs(found.scores - stored.scores) <= found.rounding_errors / 4 + 1e-6).all()


def test_the_quick_pass_is_given_up_where_too_many_rows_would_run_twice(audit, monkeypatch):
    monkeypatch.setattr(lower_precision, "_MOST_CLOSE_ON_A_CPU", 0)
    monkeypatch.setattr(lower_precision, "_MOST_CLOSE_ON_A_GPU", 0)
    single, runs, run = audit({"precision": "single"})[1], {True: 0, False: 0}, network_model.NetworkModel.run

    def counted(model, batches, rows, keep):
        runs[model.is_rounded] += rows
        run(model, batches, rows, keep)

    monkeypatch.setattr(network_model.NetworkModel, "run", counted)
    result, found = audit()
    assert (runs, result.provenance.lower_precision) == ({True: ROWS // 32, False: ROWS}, None)
    assert found.scores == pytest.approx(single.scores, abs=1e-5)


@pytest.mark.parametrize("name", ["llama", "half"])
def test_a_prompted_model_gives_single_precisions_answers(audit, folder, name):
    model = {"uri": str(folder / name), "prompt": "Should we hire {text}", "classes": ["no", "yes"]}
    model["threshold"] = float(np.median(audit(model | {"precision": "single"})[1].scores)) + 1e-5
    (result, found), (_, stored) = audit(model), audit(model | {"precision": "single"})
    assert (found.answers == stored.answers).all()
    assert result.provenance.lower_precision == "half precision"


def test_shards_settle_their_own_close_calls(audit, monkeypatch):
    stored = audit({"precision": "single"})[1]
    monkeypatch.setattr(steps, "count_shards", lambda *_: 4)
    result, found = audit()
    assert ((found.answers == stored.answers).all(), result.provenance.lower_precision) == (True, "half precision")


@pytest.mark.parametrize(
    "fields",
    [
        {"dataset": {"select_top": 0.3}},
        {"dataset": {"operating_point": {"selection_rate": 0.3}}},
        {"dataset": {"pair_by": "pair"}, "fairness_target": {"metric": "counterfactual_gap", "max": 0.1}},
        {"fairness_target": [PARITY, {"metric": "gap", "of": "mean_score", "max": 0.1}]},
        {"fairness_target": {"metric": "standardized_mean_difference", "max": 0.1}},
        {"row_outputs": True},
    ],
)
def test_whatever_reads_scores_gets_none_that_are_rounded_even_from_the_cache(audit, tmp_path, fields):
    assert audit(context={"cache": tmp_path}, fairness_target=PARITY)[0].provenance.lower_precision
    result, found = audit(context={"cache": tmp_path}, **fields)
    assert (result.provenance.lower_precision, found.rounding_errors) == (None, None)


def test_another_threshold_runs_only_the_cached_rows_that_are_near_it(audit, tmp_path, monkeypatch):
    stored = audit({"precision": "single", "threshold": 0.47})[1]
    cached = audit({"threshold": 0.9}, context={"cache": tmp_path})[1]
    assert ((cached.scores >= 0.47) != stored.answers).any()
    monkeypatch.setattr(lower_precision.RoundingPredictor, "predict", lambda *_: pytest.fail("All rows ran again."))
    found = audit({"threshold": 0.47}, context={"cache": tmp_path})[1]
    assert (found.answers == stored.answers).all()
    assert found.rounding_errors.any()


def test_a_network_that_cannot_run_in_bfloat16_keeps_its_precision(audit, monkeypatch):
    def lacking(*_):
        raise RuntimeError("not implemented for 'BFloat16'")

    monkeypatch.setattr(torch, "autocast", lacking)
    assert audit()[0].provenance.lower_precision is None


@pytest.fixture
def precisions_run(monkeypatch):
    """Offers both half precisions, as a GPU does, and counts the rows that each precision is given."""
    monkeypatch.setattr(device, "runs_natively", lambda _: True)
    counts, run = Counter(), network_model.NetworkModel.run

    def counted(model, batches, rows, keep):
        counts[model.network.lower_precision] += rows
        run(model, batches, rows, keep)

    monkeypatch.setattr(network_model.NetworkModel, "run", counted)
    return counts


def test_float16_is_preferred_and_leaves_fewer_close_calls(audit, precisions_run, monkeypatch):
    found = audit()[1]
    assert set(precisions_run) == {torch.float16, None}
    assert (found.answers == audit({"precision": "single"})[1].answers).all()
    monkeypatch.setattr(device, "runs_natively", lambda dtype: dtype == torch.bfloat16)
    assert np.mean(found.rounding_errors == 0) < np.mean(audit()[1].rounding_errors == 0)


def test_one_row_that_overflows_float16_is_no_bad_row(audit, folder, tmp_path, precisions_run):
    """A word that occurs once, outside the sample, has an activation of about 73,000."""
    network = transformers.BertForSequenceClassification.from_pretrained(folder / "bert")
    shutil.copytree(folder / "bert", tmp_path / "bert")
    attention = network.bert.encoder.layer[0].attention
    with torch.no_grad():
        network.get_input_embeddings().weight[4, 0] = 1000
        attention.self.value.weight[0] = 19_000 * torch.eye(16)[0]
        attention.output.dense.weight[:, 0] *= 1e-4
    network.save_pretrained(tmp_path / "bert")
    table = pd.read_csv(folder / "t.csv", index_col=0)
    table.loc[ROWS - 1, "text"] = "[MASK]"
    table.to_csv(tmp_path / "t.csv")
    model, dataset = {"uri": str(tmp_path / "bert")}, {"uri": str(tmp_path / "t.csv")}
    result, found = audit(model, dataset)
    assert min(precisions_run[torch.float16], precisions_run[torch.bfloat16]) > ROWS
    assert (result.rows.predicted, result.rows.skipped) == (ROWS, 0)
    assert (found.answers == audit(model | {"precision": "single"}, dataset)[1].answers).all()
