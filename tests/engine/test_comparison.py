import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import special

import evenhand

GATE = {"label": "y", "group": "group", "target": "demographic_parity_difference<=0.1"}


def people(rows, seed, groups=2):
    """`biased` adds a gap to the true score, `noisy` adds noise to it, and `twin` is an equal copy of `noisy`."""
    random = np.random.default_rng(seed)
    group, score = random.integers(groups, size=rows), random.normal(size=rows)
    scores = {"true": score, "biased": score + (group == 0)}
    scores |= {name: score + 0.3 * (group == 0) + random.normal(0, 0.3, rows) for name in ("noisy", "twin")}
    columns = {name: special.expit(each) for name, each in scores.items()}
    return pd.DataFrame({"group": group, "y": 1 * (score + random.normal(0, 0.5, rows) > 0)} | columns)


def compared(table, own, *others, **options):
    return evenhand.audit(
        table, score=own, compare=[{"name": name, "score": name} for name in others], **GATE | options
    )


def plain_figures(table, name, metric="demographic_parity_difference"):
    rates = (table[name] >= 0.5).groupby(table.group).mean()
    disparity = rates.min() / rates.max() if metric == "impact_ratio" else rates.max() - rates.min()
    return np.array([((table[name] >= 0.5) == table.y).mean(), disparity])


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "groups", "copies"),
    [
        ("demographic_parity_difference<=0.1", 2, 1),
        ("impact_ratio>=0.8", 4, 1),
        ("demographic_parity_difference<=0.1", 3, 4),
    ],
)
def test_intervals_cover_and_equal_models_are_seldom_said_to_differ(target, groups, copies):
    population, metric, runs = people(2_000_000, 0, groups), target[:-5], 100
    truth = plain_figures(population, "true", metric) - plain_figures(population, "noisy", metric)
    misses = false_claims = 0
    for seed in range(1, runs + 1):
        table = people(400, seed, groups).reset_index()
        options = {"target": target, "seed": seed} | ({"cluster": "index"} if copies > 1 else {})
        own, true, twin = compared(
            table.loc[table.index.repeat(copies)], "noisy", "true", "twin", **options
        ).comparison.models
        changes = (true.accuracy_change, true.disparity_change, twin.accuracy_change, twin.disparity_change)
        misses += np.array(
            [not each.low <= value <= each.high for each, value in zip(changes, [*truth, 0, 0], strict=True)]
        )
        false_claims += bool(
            true.surely_beaten_by or "twin" in own.surely_beaten_by or own.name in twin.surely_beaten_by
        )
    print(misses, false_claims)
    assert misses.max() <= 0.09 * runs
    assert (misses.mean() <= 0.05 * runs, false_claims <= 0.05 * runs) == (True, True)


def _with_labels(table):
    other = people(len(table), int(1e6 * table.true[0]))
    table = table.assign(y2=other.y, noisy2=other.true, twin2=other.true)
    return table, {"task": "multilabel", "label": ["y", "y2"], "score": ["noisy", "noisy2"]}, ["twin", "twin2"]


def _with_estimated_groups(table):
    hint = special.expit(4 * table.group - 2 + np.random.default_rng(0).normal(size=len(table)))
    table = table.assign(p0=1 - hint, p1=hint, group=table.group.where(table.index % 3 == 0))
    return table, {"group_probabilities": {"0": "p0", "1": "p1"}}, "twin"


_WITHIN_SITES = {"metric": "demographic_parity_difference", "max": 0.1, "control_for": "site"}
BESIDE = {
    "a quota": lambda table: (table, {"select_top": 0.3}, "twin"),
    "strata": lambda table: (table.assign(site=table.true > 0.6), {"target": _WITHIN_SITES}, "twin"),
    "labels": _with_labels,
    "estimated groups": _with_estimated_groups,
}


@pytest.mark.slow
@pytest.mark.parametrize("feature", BESIDE)
def test_beside_other_features_the_change_between_equal_models_is_still_covered(feature):
    covered = []
    for seed in range(120):
        table, options, twin = BESIDE[feature](people(1500, seed))
        result = evenhand.audit(
            table, **GATE | {"score": "noisy", "compare": [{"name": "twin", "score": twin}]} | options
        )
        other = result.comparison.models[1]
        covered.append([each.low <= 0 <= each.high for each in (other.accuracy_change, other.disparity_change)])
    # With true coverage of 95%, 120 runs fall below 90% less than once in a hundred.
    assert np.mean(covered, axis=0).min() >= 0.9
