"""A lower precision changes no prediction, and no figure that a verdict reads."""

import numpy as np
import pandas as pd
import pytest
import torch

from evenhand_engine.audit.steps import run as steps
from evenhand_engine.models import lower_precision
from evenhand_engine.models.networks import network, network_model
from evenhand_engine.models.networks.architectures import language_models
from tests.engine.tiny_language_models import tiny_language_model
from tests.engine.tiny_text_model import WORDS, tiny_text_model

ROWS = 1000
PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


@pytest.fixture(autouse=True)
def _bfloat16(monkeypatch):
    """Any CPU can emulate it."""
    for module in (network, network_model, language_models):
        monkeypatch.setattr(module, "has_bfloat16", lambda _: True)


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
    (result, found), (_, stored) = audit(model), audit(model | {"precision": "stored"})
    assert (audit(model | {"mixed_precision": True})[1].answers != stored.answers).any()
    assert (found.answers == stored.answers).all()
    assert (result.provenance.lower_precision, stored.rounding_errors) == ("bfloat16", None)
    assert 0.3 < np.mean(found.rounding_errors > 0) < 1
    assert (abs(found.scores - stored.scores) <= found.rounding_errors / 4 + 1e-6).all()


def test_a_prompted_model_gives_the_stored_precisions_answers(audit, folder):
    model = {"uri": str(folder / "llama"), "prompt": "Should we hire {text}", "classes": ["no", "yes"]}
    model["threshold"] = float(np.median(audit(model | {"precision": "stored"})[1].scores)) + 1e-5
    (result, found), (_, stored) = audit(model), audit(model | {"precision": "stored"})
    assert (found.answers == stored.answers).all()
    assert result.provenance.lower_precision == "bfloat16"


def test_shards_settle_their_own_close_calls(audit, monkeypatch):
    stored = audit({"precision": "stored"})[1]
    monkeypatch.setattr(steps, "count_shards", lambda *_: 4)
    result, found = audit()
    assert ((found.answers == stored.answers).all(), result.provenance.lower_precision) == (True, "bfloat16")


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
    stored = audit({"precision": "stored", "threshold": 0.47})[1]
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
