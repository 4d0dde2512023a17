"""Groups that are estimated from probabilities, given or computed by BISG."""

import numpy as np
import pandas as pd
import pytest

from evenhand_schemas.errors import InputError

ESTIMATED = {"group_probabilities": {"A": "p_a", "B": "p_b"}}
PARITY = {"metric": "demographic_parity_difference", "max": 0.2}


def people(size=20_000, known=0.05):
    """The true selection rates are 60% for A and 30% for B. The probabilities alone find a third of that gap."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"p_a": random.random(size)}).assign(p_b=lambda t: 1 - t.p_a)
    table["truth"] = np.where(random.random(size) < table.p_a, "A", "B")
    table["prediction"] = random.binomial(1, np.where(table.truth == "A", 0.6, 0.3))
    table["label"] = random.binomial(1, 0.2 + 0.6 * table.prediction)
    table["group"] = table.truth.where(random.random(size) < known)
    return table.assign(site=random.integers(3, size=size), weight=random.uniform(0.5, 3, size))


def figures(result, metric="selection_rate", breakdown=0):
    return [group.metrics[metric] for group in result.breakdowns[breakdown].groups]


def codes(result):
    return [doubt.code for doubt in result.doubts]


def test_the_known_rows_correct_a_gap_that_the_probabilities_understate(audit_frame):
    table = people()
    result = audit_frame(table, fairness_target=PARITY, **ESTIMATED)
    (target,) = result.targets
    assert (result.verdict, codes(result), result.rows.missing_group) == ("fail", [], 0)
    assert target.low < 0.3 < target.high
    assert (result.estimated_groups.method, result.estimated_groups.known_rows) == (
        "prediction_powered",
        table.group.count(),
    )
    groups = result.breakdowns[0].groups
    assert [group.known for group in groups] == table.group.value_counts().sort_index().tolist()
    assert [group.n for group in groups] == pytest.approx([10_000, 10_000], rel=0.06)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_a_rate_is_the_weighted_estimate_plus_its_error_on_the_known_rows(audit_frame, weight):
    table = people()
    known, weights = table.group.notna(), table.weight if weight else 1
    member, guess = (table.group == "A").astype(float), table.p_a
    guess = guess * min(1, np.linalg.lstsq(guess[known].to_frame(), member[known])[0].item())

    def mean_in_group(values):
        return (guess * weights * values).mean() + ((member - guess) * weights * values)[known].mean()

    result = audit_frame(table, {"weight": weight}, **ESTIMATED)
    assert figures(result)[0].value == pytest.approx(mean_in_group(table.prediction) / mean_in_group(1))
    recall = mean_in_group(table.prediction * table.label) / mean_in_group(table.label)
    assert figures(result, "true_positive_rate")[0].value == pytest.approx(recall)
    amounts = audit_frame(table, {"weight": weight, "prediction": "site"}, task="regression", **ESTIMATED)
    assert figures(amounts, "mean_prediction")[0].value == pytest.approx(mean_in_group(table.site) / mean_in_group(1))


def test_good_probabilities_give_narrower_intervals_than_the_known_rows_alone(audit_frame):
    table = people().assign(p_a=lambda t: np.where(t.truth == "A", 0.97, 0.03), p_b=lambda t: 1 - t.p_a)
    (helped, _), (alone, _) = (figures(audit_frame(table, **spec)) for spec in (ESTIMATED, {}))
    assert helped.high - helped.low < 0.4 * (alone.high - alone.low)


@pytest.mark.parametrize("has_column", [True, False])
def test_with_no_known_row_the_rates_are_weighted_and_nothing_passes(audit_frame, has_column):
    table = people(known=0)
    table = table if has_column else table.drop(columns="group")
    result = audit_frame(table, fairness_target=PARITY, **ESTIMATED)
    weighted = [np.average(table.prediction, weights=table[name]) for name in ("p_a", "p_b")]
    assert [rate.value for rate in figures(result)] == pytest.approx(weighted)
    assert (result.verdict, codes(result)) == ("inconclusive", ["groups_unverified"])
    assert audit_frame(table, fairness_target=PARITY, accept=["groups_unverified"], **ESTIMATED).verdict == "pass"


def test_with_every_row_known_the_probabilities_change_nothing(audit_frame):
    table = people(2000, known=1)
    result = audit_frame(table, **ESTIMATED)
    for found, plain in zip(figures(result), figures(audit_frame(table)), strict=True):
        assert (found.value, found.low, found.high) == pytest.approx((plain.value, plain.low, plain.high), abs=5e-4)
    assert any("the probabilities were not used" in warning for warning in result.warnings)


@pytest.mark.parametrize("chosen", ["prediction == 1", "truth == 'B'", "p_a > 0.3", "weight > 1"])
def test_known_rows_that_were_not_drawn_at_random_are_a_doubt(audit_frame, chosen):
    table = people().assign(group=lambda t: t.group.where(t.eval(chosen)))
    assert codes(audit_frame(table, {"weight": "weight"}, **ESTIMATED)) == ["known_groups_not_random"]


def test_a_group_with_few_known_rows_uses_only_those_and_one_with_none_has_no_rate(audit_frame):
    table = people().assign(p_c=0.001, p_d=0.001)
    table.loc[:3, ["group", "prediction"]] = [("C", 1), ("C", 1), ("C", 1), ("C", 0)]
    spec = {"group_probabilities": {name: f"p_{name.lower()}" for name in "ABCD"}}
    result = audit_frame(table, fairness_target=PARITY | {"max": 0.99}, **spec)
    assert [rate.value for rate in figures(result)[2:]] == [0.75, None]
    assert result.verdict == "inconclusive"
    assert any("under 10 known rows" in warning and "C, D" in warning for warning in result.warnings)


def test_intersections_classes_and_slices_are_corrected_too(audit_frame):
    table = people(60_000)
    slices = {"metric": "selection_rate", "depth": 1}
    result = audit_frame(table, group_attribute=["group", "site"], slices=slices, **ESTIMATED)
    truth = table.groupby(["truth", "site"]).prediction.mean().tolist()
    assert [rate.value for rate in figures(result, breakdown=2)] == pytest.approx(truth, abs=0.05)
    assert (result.slices.worst[0].values, result.slices.worst[0].estimate.value) == (["B"], figures(result)[1].value)
    words = audit_frame(table.replace({"label": {0: "no", 1: "yes"}, "prediction": {0: "no", 1: "yes"}}), **ESTIMATED)
    assert [group.per_class["yes"]["selection_rate"] for group in words.breakdowns[0].groups] == figures(result)


def test_a_control_compares_the_known_rows_and_says_so(audit_frame):
    table, target = people(), PARITY | {"control_for": "site"}
    result = audit_frame(table, fairness_target=target, **ESTIMATED)
    (alone,) = audit_frame(table.dropna(), fairness_target=target).targets
    assert (result.targets[0].value, result.targets[0].high) == pytest.approx((alone.value, alone.high))
    assert any("known rows alone" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("change", "spec", "message"),
    [
        ({"p_a": 35.0}, {}, "35 is no probability"),
        ({"p_a": 0.7, "p_b": 0.7}, {}, "add up to 1.4"),
        ({"group": "Z"}, {}, 'are for A, B, but "group" holds Z'),
        ({"group": None}, {"fairness_target": PARITY | {"control_for": "site"}}, "is known, and there are none"),
        ({}, {"local_law_144": {"sex": "site", "race": "group"}}, '"group" are estimated'),
        ({}, {"group_attribute": ["group", "x"], "memberships": {"x": ["label"]}}, "Audit those two attributes apart"),
    ],
)
def test_what_cannot_be_estimated_is_refused(audit_frame, change, spec, message):
    with pytest.raises(InputError, match=message):
        audit_frame(people(200).assign(**change), **ESTIMATED | spec)


@pytest.fixture
def bisg(tmp_path):
    """Of all people in these tables, 60% are white and 40% are black."""
    (tmp_path / "names.csv").write_text("name,count,white,black\nOBRIEN,100,0.9,0.1\nNULL,100,0.3,0.7\nVAN,1,0.6,0.4\n")
    (tmp_path / "places.csv").write_text("zcta5,white,black\n00601,0.2,0.8\n10001,,\n")
    tables = {
        "surname_table": {"uri": str(tmp_path / "names.csv")},
        "zcta_table": {"uri": str(tmp_path / "places.csv")},
    }
    return {"surname": "surname", "zcta": "zip", **tables}


@pytest.mark.parametrize(
    ("surname", "place", "white", "unknown"),
    [
        ("OBRIEN", "00601", 0.3 / (0.3 + 0.2), (0, 0)),
        (" o’Brien Jr.", 601, 0.6, (0, 0)),
        ("Ó Brien", "00601-1234", 0.6, (0, 0)),
        ("Smith-O'Brien", 601.0, 0.6, (0, 0)),
        ("van Zzz", "00601", 0.2, (1, 0)),
        ("Null", "10001", 0.3, (0, 1)),
        ("Zzz", "00601", 0.2, (1, 0)),
        (None, None, 0.6, (1, 1)),
    ],
)
def test_bisg_applies_bayes_rule_to_names_and_places_as_people_type_them(
    audit_frame, bisg, surname, place, white, unknown
):
    # The selection rate among white people then gives away the first row's probability, since the second's is 0.3.
    other = "10001" if isinstance(place, str | None) else 10001
    table = pd.DataFrame({"surname": [surname, "NULL"], "zip": [place, other], "prediction": [1, 0]})
    result = audit_frame(table, {"label": None}, bisg=bisg | {"groups": {"white": "White"}})
    assert [group.values for group in result.breakdowns[0].groups] == [["White"], ["black"]]
    assert figures(result)[0].value == pytest.approx(white / (white + 0.3))
    found = result.estimated_groups
    assert (found.source, found.unknown_surnames, found.unknown_zctas - 1) == ("bisg", *unknown)


@pytest.mark.parametrize(
    ("row", "message"),
    [("LEE,5,(S),1", None), ("LEE,5,n/a,1", '"n/a" in row 4, which is no share'), ("Total,201,1.8,1.2", "is a total")],
)
def test_a_census_table_may_hold_suppressed_cells_but_no_other_words(audit_frame, bisg, tmp_path, row, message):
    with (tmp_path / "names.csv").open("a") as names:
        names.write(f"{row}\n")
    table = pd.DataFrame({"surname": ["Lee", "Null"], "zip": None, "prediction": [1, 0]})
    if message is None:
        found = figures(audit_frame(table, {"label": None}, bisg=bisg))
        assert [rate.value for rate in found] == pytest.approx([0, 1 / 1.7])
    else:
        with pytest.raises(InputError, match=message):
            audit_frame(table, {"label": None}, bisg=bisg)


def test_withheld_shares_divide_what_is_left_and_a_zcta_may_be_spelt_as_downloads_do(audit_frame, bisg, tmp_path):
    table = pd.DataFrame({"surname": ["Lee", "Null"], "zip": "10001", "prediction": [1, 0]})
    names, found = (tmp_path / "names.csv").read_text(), []
    for row, prefix in (("LEE,5,0.4,0.6", ""), ("LEE,5,(S),0.6", "ZCTA5 "), ("LEE,5,0.4,(S)", "860Z200US")):
        (tmp_path / "names.csv").write_text(f"{names}{row}\n")
        result = audit_frame(table.assign(zip=prefix + table.zip), {"label": None}, bisg=bisg)
        found.append([rate.value for rate in figures(result)] + [result.estimated_groups.unknown_zctas])
    assert found[1:] == [pytest.approx(found[0])] * 2


@pytest.mark.parametrize("known", [0, 0.05, 1])
@pytest.mark.parametrize("everyone", [0, 1])
def test_a_rate_at_its_limit_has_an_interval_of_a_sensible_width(audit_frame, known, everyone):
    table = people(2000, known).assign(prediction=everyone)
    for rate in figures(audit_frame(table, {"weight": "weight"}, **ESTIMATED)):
        assert rate.value == pytest.approx(everyone)
        assert 0.002 < rate.high - rate.low < 0.12
