"""Groups that overlap, against plain masks and statsmodels."""

import numpy as np
import pandas as pd
import pytest

from evenhand_schemas.errors import InputError

RACES = ["asian", "black", "white"]
BY_RACE = {"group_attribute": "race", "memberships": {"race": RACES}}
PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


def borrowers(size=2000):
    random = np.random.default_rng(0)
    table = pd.DataFrame((random.random((size, 3)) < [0.2, 0.4, 0.6]).astype(float), columns=RACES)
    table["label"] = random.integers(2, size=size)
    table["score"] = np.clip(random.normal(0.4 + 0.2 * table.label - 0.1 * table.black, 0.2), 0, 1)
    table["prediction"] = (table.score >= 0.5).astype(int)
    table[RACES] = table[RACES].mask(random.random((size, 3)) < 0.1)
    return table.assign(sex=random.choice(["F", "M"], size), weight=random.uniform(0.5, 3, size), id=np.arange(size))


def by_group(result, metric, breakdown=0):
    return {tuple(group.values): group.metrics[metric].value for group in result.breakdowns[breakdown].groups}


@pytest.mark.parametrize("weight", [None, "weight"])
def test_a_row_counts_in_each_of_its_groups_and_once_overall(audit_frame, weight):
    from sklearn.metrics import roc_auc_score

    table = borrowers()
    table["weight"] = table.weight if weight else 1
    spec = BY_RACE | {"group_attribute": ["race", "sex"]}
    result = audit_frame(table, {"score": "score", "weight": weight}, **spec)
    parts = {(race,): table[table[race] == 1] for race in RACES}
    crossed = {(*race, sex): rows for race, part in parts.items() for sex, rows in part.groupby("sex")}
    for breakdown, groups in ((0, parts), (2, crossed)):
        assert [group.n for group in result.breakdowns[breakdown].groups] == [len(t) for t in groups.values()]
        assert by_group(result, "selection_rate", breakdown) == pytest.approx(
            {key: np.average(t.prediction, weights=t.weight) for key, t in groups.items()}
        )
        assert by_group(result, "roc_auc", breakdown) == pytest.approx(
            {key: roc_auc_score(t.label, t.score, sample_weight=t.weight) for key, t in groups.items()}
        )
    memberships = table[RACES].sum(axis=1)
    assert (result.overall.n, result.rows.missing_group) == (2000, (memberships == 0).sum())
    assert [each.overlapping_rows for each in result.breakdowns] == [
        (memberships > 1).sum(),
        None,
        (memberships > 1).sum(),
    ]


def test_shared_rows_narrow_a_gap_as_a_regression_clustered_by_row_says(audit_frame):
    from statsmodels.formula.api import ols

    table = borrowers(8000).assign(black=lambda t: ((t.white == 1) & (t.black != 1)).astype(int))
    stacked = pd.concat([table[table[race] == 1].assign(race=race) for race in ("black", "white")])
    plain, clustered = (
        ols("prediction ~ race", stacked).fit(**options).bse.iloc[1]
        for options in ({}, {"cov_type": "cluster", "cov_kwds": {"groups": stacked.id}})
    )
    spec = BY_RACE | {"memberships": {"race": ["black", "white"]}}
    (target,) = audit_frame(table, fairness_target=PARITY, **spec).targets
    assert target.high - target.value == pytest.approx(1.645 * clustered, rel=0.05)
    assert clustered < 0.6 * plain


def test_columns_that_never_overlap_give_exactly_the_figures_of_one_column(audit_frame):
    table = borrowers().assign(F=lambda t: t.sex == "F", M=lambda t: t.sex == "M")
    plain = audit_frame(table, group_attribute="sex", fairness_target=PARITY)
    split = audit_frame(table, group_attribute="sex", memberships={"sex": ["F", "M"]}, fairness_target=PARITY)
    assert (split.breakdowns[0].groups, split.targets) == (plain.breakdowns[0].groups, plain.targets)


@pytest.mark.parametrize(
    ("name", "write", "declared"),
    [
        ("t.parquet", lambda t, path: t.to_parquet(path), False),
        ("t.csv", lambda t, path: t.to_csv(path), False),
        ("t.csv", lambda t, path: t.assign(race=t.race.map(set)).to_csv(path), False),
        ("t.parquet", lambda t, path: t.assign(race=t.race.map(str).astype("category")).to_parquet(path), False),
        ("t.jsonl", lambda t, path: t.to_json(path, orient="records", lines=True), False),
        ("t.csv", lambda t, path: t.assign(race=t.race.str.join("; ")).to_csv(path), True),
    ],
)
def test_a_column_of_lists_gives_the_same_groups(audit_frame, run_audit, tmp_path, name, write, declared):
    table = borrowers(300)
    table["race"] = [[race for race in RACES if row[race] == 1] for _, row in table.iterrows()]
    write(table, tmp_path / name)
    result = run_audit(tmp_path / name, group_attribute="race", memberships={"race": "race"} if declared else {})
    assert result.breakdowns == audit_frame(table, **BY_RACE).breakdowns


@pytest.mark.parametrize("memberships", [{}, {"race": "race"}])
@pytest.mark.parametrize("other", ["white", '["white"]'])
@pytest.mark.parametrize(
    "cell",
    [
        'c("asian", "white")',
        "character(0)",
        "['asian' 'white']",
        "['asian'\n 'white']",
        "array(['asian'], dtype='<U5')",
        "[np.str_('asian')]",
        "tensor([0, 1])",
        "[0 1 0]",
        "np.int64(1)",
        "{asian,white}",
        "[asian, white]",
        '{"asian": 1}',
    ],
)
def test_a_printed_list_is_neither_a_group_nor_a_blank(audit_frame, cell, other, memberships):
    table = borrowers(200).assign(race=[other] * 199 + [cell])
    with pytest.raises(InputError, match=r'(?s)row 200, column "race": .* is not a list .* Write it as'):
        audit_frame(table, group_attribute="race", memberships=memberships)


def test_names_with_brackets_or_commas_stay_whole_groups(audit_frame):
    names = ["[18, 25]", "(25, 40]", "[0-10)", "[unknown]", "[]", "(other)", "Black, not Hispanic", "Age(65+)"]
    result = audit_frame(borrowers(800).assign(band=names * 100), group_attribute="band")
    assert {group.values[0]: group.n for group in result.breakdowns[0].groups} == dict.fromkeys(names, 100)


def test_the_pooled_mix_of_a_control_counts_each_row_once(audit_frame):
    table = borrowers()
    mix = table[table[RACES].sum(axis=1) > 0].sex.value_counts(normalize=True)
    wanted = [table[table[race] == 1].groupby("sex").prediction.mean() @ mix for race in RACES]
    (target,) = audit_frame(table, fairness_target=PARITY | {"control_for": "sex"}, **BY_RACE).targets
    assert [group.metrics["selection_rate"].value for group in target.strata.standardised] == pytest.approx(wanted)


def test_regression_slices_references_and_baselines_take_overlapping_groups(audit_frame):
    table = borrowers()
    errors = {(race,): (table.score - table.label)[table[race] == 1].abs().mean() for race in RACES}
    options = BY_RACE | {"task": "regression", "reference_group": "white", "slices": {}}
    earlier = audit_frame(table, {"prediction": "score"}, **options)
    assert by_group(earlier, "mean_absolute_error") == pytest.approx(errors)
    assert earlier.slices.worst[0].estimate.value == pytest.approx(errors[tuple(earlier.slices.worst[0].values)])
    ratio = earlier.breakdowns[0].groups[0].ratios["mean_absolute_error"].value
    assert ratio == pytest.approx(errors["asian",] / errors["white",])
    worse = table.assign(score=table.score + (table.asian == 1))
    context = {"earlier_audit": lambda name: earlier}
    later = audit_frame(worse, {"prediction": "score"}, context=context, baseline="earlier", **options)
    assert max(later.baseline.worse, key=lambda change: change.change.value).values == ["asian"]


@pytest.mark.parametrize("as_lists", [False, True])
def test_a_join_that_loses_one_group_is_a_doubt(audit_frame, tmp_path, as_lists):
    table = borrowers()
    table["race"] = [[race for race in RACES if row[race] == 1] for _, row in table.iterrows()]
    table[table.asian != 1][["id", "prediction"]].to_parquet(tmp_path / "decisions.parquet")
    join = {"uri": str(tmp_path / "decisions.parquet"), "on": "id"}
    spec = {"group_attribute": "race"} if as_lists else BY_RACE
    (doubt,) = audit_frame(table.drop(columns="prediction"), {"join": join}, **spec).doubts
    assert (doubt.code, "every row of asian." in doubt.detail) == ("group_dropped", True)


@pytest.mark.parametrize(
    ("change", "spec", "message"),
    [
        ({"black": 2}, {}, r'row 1, column "black": "2" is no membership'),
        (dict.fromkeys(RACES, 0), {}, "No row has a 1 in asian, black, white"),
        ({}, {"local_law_144": {"sex": "sex", "race": "race"}}, 'local_law_144 needs .* "race" may overlap'),
        (
            {},
            {"group_attribute": "sex", "fairness_target": PARITY | {"control_for": "race"}},
            'control_for needs .* "race" may overlap',
        ),
    ],
)
def test_what_overlapping_groups_cannot_do_is_refused(audit_frame, change, spec, message):
    with pytest.raises(InputError, match=message):
        audit_frame(borrowers(100).assign(**change), **BY_RACE | spec)
