import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import evenhand
from benchmarks.comparison_coverage import (
    BESIDE,
    DESIGNS,
    GATE,
    compared,
    count_errors,
    count_misses_beside,
    people,
    plain_figures,
)


def test_figures_match_plain_masks_and_the_beaten_are_marked():
    table = people(6000, 0)
    result = compared(table, "biased", "true", "noisy")
    own, best, middle = result.comparison.models
    for model, name in ((own, "biased"), (best, "true"), (middle, "noisy")):
        assert [model.accuracy.value, model.disparity.value] == pytest.approx(plain_figures(table, name))
    changes = plain_figures(table, "true") - plain_figures(table, "biased")
    assert [best.accuracy_change.value, best.disparity_change.value] == pytest.approx(changes)
    assert [model.surely_beaten_by for model in (own, best, middle)] == [["true", "noisy"], [], ["true"]]
    assert (result.verdict, best.verdict) == ("fail", "pass")
    assert "Of the 3 models compared, “true” passes." in result.render()
    assert result.render().count('class="ring"') == 2


def loans(rows=8000):
    """Most loans are good, so a looser cut is both more accurate and fairer. `blurred` ranks worse than `strict`."""
    random = np.random.default_rng(0)
    group = random.integers(2, size=rows)
    merit = random.normal(size=rows) - 0.6 * group
    table = pd.DataFrame({"group": group, "y": 1 * (merit + random.normal(size=rows) > -2)})
    table["strict"], table["loose"] = special.expit(merit + 0.8), special.expit(merit + 2)
    table["blurred"] = special.expit(merit + 2 + random.normal(0, 0.7, rows))
    return table.assign(lenient=1 * (table.loose >= 0.5), copied=table.y.sample(frac=1, random_state=0).array)


def test_a_model_does_not_win_by_selecting_more():
    table = loans()
    candidates = [{"name": name, "score": name} for name in ("loose", "blurred")]
    result = evenhand.audit(
        table, score="strict", compare=[*candidates, {"name": "lenient", "prediction": "lenient"}], **GATE
    )
    own, loose, blurred, lenient = result.comparison.models
    for model in (loose, blurred, lenient):
        assert model.accuracy_change.low > 0 > model.disparity_change.high
    assert own.beaten_by == loose.beaten_by == lenient.beaten_by == []
    assert (lenient.rate_differs, lenient.matched, lenient.roc_auc) == (True, None, None)
    assert (loose.matched.accuracy_change.value, loose.matched.disparity_change.value) == (0, 0)
    matched = blurred.matched
    expected = plain_figures(table, "blurred", like="strict")
    assert [matched.accuracy.value, matched.disparity.value] == pytest.approx(expected)
    assert matched.accuracy_change.value == pytest.approx(expected[0] - own.accuracy.value)
    assert (table.blurred >= matched.threshold).sum() == (table.strict >= 0.5).sum()
    assert blurred.selection_rate.value == pytest.approx((table.blurred >= 0.5).mean())
    areas = [roc_auc_score(table.y, table[name]) for name in ("blurred", "strict")]
    assert [blurred.roc_auc.value, blurred.roc_auc_change.value] == pytest.approx([areas[0], areas[0] - areas[1]])
    assert blurred.roc_auc_change.high < 0
    page = result.render()
    assert f"But “loose” selects {table.lenient.mean():.1%} of the rows" in page
    assert f"cut at {matched.threshold:.4g}" in page


@pytest.mark.parametrize(
    "options", [{}, {"weight": "weight"}, {"select_top": 0.3}, {"score_of": 1, "positive_label": 0}]
)
def test_a_candidate_with_coarse_scores_is_matched_by_a_lottery_among_its_ties(options):
    table = loans(1500).assign(weight=lambda table: 1 + table.group, coarse=lambda table: table.loose.round(1))
    own, coarse = compared(table, "strict", "coarse", **options).comparison.models
    weights = table.weight if "weight" in options else np.ones(len(table))
    rate = own.selection_rate.value if "score_of" not in options else 1 - own.selection_rate.value
    above, tied = table.coarse > coarse.matched.threshold, table.coarse == coarse.matched.threshold
    chance = above + tied * (rate - np.average(above, weights=weights)) / np.average(tied, weights=weights)
    assert 0 < chance[tied].mean() < 1
    assert coarse.matched.accuracy.value == pytest.approx(np.average(1 - abs(table.y - chance), weights=weights))


def test_each_label_is_cut_at_its_own_rate():
    table = loans(1500).assign(y2=lambda table: table.copied, strict2=lambda table: table.strict**3)
    options = {"task": "multilabel", "label": ["y", "y2"], "score": ["strict", "strict2"]}
    result = evenhand.audit(table, compare=[{"name": "loose", "score": ["loose", "loose"]}], **GATE | options)
    own, loose = result.comparison.models
    assert loose.matched.accuracy == own.accuracy != loose.accuracy
    selected = [(table.loose >= cut).sum() for cut in loose.matched.threshold.values()]
    assert selected == [(table[name] >= 0.5).sum() for name in options["score"]]


def test_a_paired_interval_is_close_to_mcnemars():
    table = people(20_000, 0)
    change = compared(table, "noisy", "twin").comparison.models[1].accuracy_change
    differences = 1 * ((table.twin >= 0.5) == table.y) - ((table.noisy >= 0.5) == table.y)
    assert (change.high - change.low) / 2 == pytest.approx(1.96 * differences.sem(), rel=0.3)


def test_models_are_compared_on_shared_rows_and_one_in_doubt_beats_none(tmp_path):
    table = people(3000, 0).assign(nobody=0.0)
    table = table.assign(y=table.y * (table.index % 10 == 0), patchy=table.true.where(table.index >= 500))
    lightgbm.train({"verbose": -1, "objective": "binary"}, lightgbm.Dataset(table[["true"]], table.y), 5).save_model(
        tmp_path / "m.txt"
    )
    candidates = [{"name": name, "score": name} for name in ("nobody", "patchy")]
    candidates.append(
        {"name": "trees", "model": {"uri": tmp_path / "m.txt", "architecture": "lightgbm", "threshold": 0.06}}
    )
    result = evenhand.audit(table, score="biased", compare=candidates, on_bad_row="skip", **GATE)
    own, nobody, _, trees = result.comparison.models
    assert (result.overall.n, result.comparison.rows, len(trees.checkpoint_sha256)) == (3000, 2500, 64)
    assert nobody.accuracy.value > own.accuracy.value
    assert "nobody" not in own.beaten_by
    with pytest.raises(evenhand.EvenhandError, match=r'The candidate "absent".*no column'):
        compared(table, "biased", "absent")


def test_regressions_are_compared_on_their_error():
    table = people(2000, 0)
    options = {"task": "regression", "label": "true", "group": "group", "target": "mean_error_gap<=0.05"}
    result = evenhand.audit(table, prediction="biased", compare=[{"name": "noisy", "prediction": "noisy"}], **options)
    errors = [np.sqrt(((table[name] - table.true) ** 2).mean()) for name in ("noisy", "biased")]
    assert result.comparison.models[1].accuracy_change.value == pytest.approx(errors[0] - errors[1])
    assert result.comparison.models[0].surely_beaten_by == ["noisy"]


# An interval that misses 5% of the time misses more often than this in fewer than one set of runs in 500.
RUNS, MOST_MISSES = 30, 6


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_intervals_cover_and_equal_models_are_seldom_said_to_differ(design):
    misses, false_claims = count_errors(*design, RUNS)
    assert misses.max() <= MOST_MISSES
    assert max(misses.mean(), false_claims) <= 0.05 * RUNS


@pytest.mark.slow
@pytest.mark.parametrize("feature", BESIDE)
def test_beside_other_features_the_change_between_equal_models_is_still_covered(feature):
    assert count_misses_beside(feature, RUNS).max() <= MOST_MISSES
