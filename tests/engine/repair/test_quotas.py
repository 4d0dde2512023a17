"""A repair under `select_top` must change who is at the top, since the number selected is fixed."""

import numpy as np
import pytest
import safetensors.torch
from lightgbm import LGBMClassifier
from pydantic import ValidationError

from tests.engine.repair.applicants import COLUMNS, applicants, impact_ratio, inputs_of, network

FRESH = applicants(40_000, 7)


def with_quota(spec, top):
    return spec | {"evaluation_dataset": spec["evaluation_dataset"] | {"select_top": top}}


def ratio_at_the_top(path, share):
    model = network()
    model.load_state_dict(safetensors.torch.load_file(path))
    scores = model(inputs_of(FRESH)).softmax(1)[:, 1].detach().numpy()
    return impact_ratio(scores >= np.quantile(scores, 1 - share), FRESH)


@pytest.mark.parametrize(
    "method",
    ["correction", *(pytest.param(name, marks=pytest.mark.slow) for name in ("samplation", "last_layer", "auto"))],
)
def test_the_top_of_the_ranking_is_repaired(loans, run_repair, method):
    result, path = run_repair(**with_quota(loans, 0.15), method={"name": method})
    assert result.target_met, result.reason
    assert ratio_at_the_top(loans["model"]["uri"], 0.15) < 0.5 < 0.8 < ratio_at_the_top(path, 0.15)
    assert result.after.overall.metrics["selection_rate"].value == pytest.approx(0.15)
    changes = result.decision_changes
    assert sum(each.to_positive for each in changes) == sum(each.from_positive for each in changes) > 0
    assert "bias_shift" not in {step.method for step in result.search}


def test_before_is_the_plain_audit_and_the_search_selects_at_the_same_rate(loans, run_repair, run_audit):
    result, path = run_repair(**with_quota(loans, 600), method={"name": "correction"})
    columns = {"input": COLUMNS, "label": "label", "select_top": 600}
    table = loans["evaluation_dataset"]["uri"]
    plain = run_audit(table, columns, model=loans["model"], fairness_target=loans["fairness_target"])
    assert result.before.targets == plain.targets
    assert result.before.breakdowns[0].disparities == plain.breakdowns[0].disparities
    assert result.search[0].accuracy == pytest.approx(plain.overall.metrics["accuracy"].value, abs=0.025)
    assert ratio_at_the_top(path, 600 / 8000) > 0.8


def test_rows_that_tie_for_the_last_places_count_in_part_in_the_search_too(loans, run_repair, tmp_path):
    train = applicants(8000, 0).to_pandas()
    stumps = LGBMClassifier(n_estimators=2, num_leaves=3, verbose=-1).fit(train[COLUMNS], train.label)
    stumps.booster_.save_model(tmp_path / "stumps.txt")
    model = {"uri": str(tmp_path / "stumps.txt"), "architecture": "lightgbm"}
    result, _ = run_repair(**with_quota(loans, 0.04) | {"model": model}, method={"name": "correction"})
    assert result.before.top_selection.tied_share < 0.5
    assert result.search[0].accuracy == pytest.approx(result.before.overall.metrics["accuracy"].value, abs=0.02)


@pytest.mark.parametrize("method", ["threshold", "bias_shift"])
def test_a_method_that_keeps_the_ranking_is_refused(loans, run_repair, method):
    with pytest.raises(ValidationError, match=f'select_top cannot go with the method "{method}".* their order'):
        run_repair(**with_quota(loans, 0.15), method={"name": method})


def test_a_quota_on_the_training_rows_alone_is_refused(loans, run_repair):
    with pytest.raises(ValidationError, match="give select_top there"):
        run_repair(**loans | {"dataset": loans["dataset"] | {"select_top": 0.15}})
