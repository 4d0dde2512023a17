"""What the spec says of columns: classes, filters, joins, bins, weights and clusters."""

import pandas as pd
import pytest
import torch
from scipy import special

from evenhand_schemas.errors import InputError

PEOPLE = "id,group,split,age,label\n1,A,test,20,1\n2,A,Test,30,0\n3,B,test,40,1\n4,B,train,50,1\n5,B,test,,0\n"
PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


@pytest.fixture
def write(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save


def sizes(result):
    return {group.values[0]: group.n for group in result.breakdowns[0].groups}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("split == test", {"A": 2, "B": 2}),
        ("Split='train'", {"B": 1}),
        ("split != train", {"A": 2, "B": 2}),
        (["split == test", "age >= 30"], {"A": 1, "B": 1}),
        ("id in [1, 3.0, 4]", {"A": 1, "B": 2}),
        ("id not in 1, 2", {"B": 3}),
        ('age == ""', {"B": 1}),
        ("group != C", {"A": 2, "B": 3}),
        ("group in [B, C]", {"B": 3}),
    ],
)
def test_filters(run_audit, write, condition, expected):
    result = run_audit(write(PEOPLE), {"prediction": "label", "filter": condition})
    assert sizes(result) == expected
    assert (result.rows.read, result.rows.filtered_out) == (5, 5 - sum(expected.values()))


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("split == trian", "Its values are test, train"),
        ("age>40 == 1", "in backticks"),
        ("age > 01/02/2024", "a date such as 2024-01-31"),
        ("age > 2024-01-31", "cannot be read as dates"),
        ("split == test and age > 3", "joins conditions"),
        ("split", "not of the form"),
        ("split > 3", "compares numbers"),
        ("age > 99", "leaves no rows"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(run_audit, write, condition, message):
    with pytest.raises(InputError, match=message):
        run_audit(write(PEOPLE), {"prediction": "label", "filter": condition})


def test_a_join_pairs_rows_by_key_and_counts_the_rest(run_audit, write):
    join = {"uri": write("ID;label\n3.0;1\n2;1\n1;1\n9;0\n", "answers.csv"), "on": "id"}
    result = run_audit(write(PEOPLE), {"prediction": "label", "join": join, "filter": "split == test"})
    assert result.overall.metrics["accuracy"].value == pytest.approx(2 / 3)
    assert (result.rows.filtered_out, result.rows.unmatched, result.rows.unmatched_in_join) == (1, 1, 1)
    assert len(result.provenance.data_sha256) == 2


def test_a_join_that_loses_the_rows_of_one_bin_is_a_doubt(run_audit, write):
    people = write("id,group\n" + "".join(f"{row},{row / 4}\n" for row in range(400)))
    answers = write("id,prediction\n" + "".join(f"{row},{row % 2}\n" for row in range(300)), "answers.csv")
    options = {"label": None, "prediction": "prediction", "join": {"uri": answers, "on": "id"}}
    (doubt,) = run_audit(people, options, bins={"group": [50]}).doubts
    assert (doubt.code, "≥ 50 100 of 200" in doubt.detail) == ("rows_dropped", True)


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({"label": "label"}, ["rows_dropped"]),
        ({"label": None}, []),
        ({"label": "label", "filter": "split == test"}, []),
    ],
)
def test_labelled_rows_that_lack_a_prediction_are_a_doubt_in_the_joined_table_too(run_audit, write, options, codes):
    rows = (f"{row},{'ab'[row // 200]},{row % 2},{'test' if row < 300 else 'train'}\n" for row in range(400))
    join = {"uri": write("id,group,label,split\n" + "".join(rows), "people.csv"), "on": "id"}
    answers = write("id,prediction\n" + "".join(f"{row},{row % 2}\n" for row in range(300)))
    result = run_audit(answers, {"prediction": "prediction", "join": join} | options)
    assert [doubt.code for doubt in result.doubts] == codes


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("id,prediction\n1,1\n1,0\n", 'has id "1" on 2 rows'),
        ("id,prediction\na,1\n", "is in both tables"),
        ("id,prediction\n", "answers.csv has a header but no rows"),
        ("id,prediction", "answers.csv has a header but no rows"),
    ],
)
def test_a_join_that_cannot_pair_rows_is_refused(run_audit, write, answers, message):
    with pytest.raises(InputError, match=message):
        run_audit(write(PEOPLE), {"join": {"uri": write(answers, "answers.csv"), "on": "id"}})


def test_bins(run_audit, write):
    def binned(bins):
        return run_audit(write(PEOPLE), {"prediction": "label"}, group_attribute="age", bins={"age": bins})

    assert list(sizes(binned([30, 50])).items()) == [("< 30", 1), ("30 to < 50", 2), ("≥ 50", 1)]
    assert sizes(binned({"quantiles": 2})) == {"< 40": 2, "≥ 40": 2}
    assert binned([30]).rows.missing_group == 1


def test_measurements_are_not_taken_for_groups(run_audit, write):
    table = write("group,label,prediction\n" + "".join(f"{row}.5,1,1\n" for row in range(30)))
    with pytest.raises(InputError, match="quantiles"):
        run_audit(table)


def test_weights_count(run_audit, write):
    table = "group,label,prediction,w\nA,1,1,3\nA,1,0,1\nB,1,1,1\n"
    assert run_audit(write(table), {"weight": "w"}).overall.metrics["accuracy"].value == pytest.approx(0.8)
    with pytest.raises(InputError, match=r"row 2 .* negative"):
        run_audit(write(table.replace("0,1", "0,-1")), {"weight": "w"})


def test_copies_of_one_person_do_not_narrow_the_interval(run_audit, write):
    table = write("group,label,prediction,who\n" + "".join(f"A,1,{who % 2},{who}\n" for who in range(40)) * 25)
    alone, clustered = (run_audit(table, extra).overall.metrics["accuracy"] for extra in ({}, {"cluster": "who"}))
    assert (clustered.high - clustered.low) / (alone.high - alone.low) == pytest.approx(5, rel=0.1)


def test_a_label_map_joins_two_vocabularies(run_audit, write):
    table = write("group,label,prediction\nA,hateful,NEG\nA,fine,NEG\nB,fine,POS\nB,Hateful,POS\nB,fine,POS\n")
    with pytest.raises(InputError, match="label_map"):
        run_audit(table)
    result = run_audit(table, {"label_map": {"hateful": "NEG", "fine": "POS"}}, positive_label="hateful")
    assert (result.positive_label, result.overall.metrics["accuracy"].value) == ("NEG", 0.6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,1,1\nA,0,NA\nB,0,0\n", 'row 2 .* "NA" is not among'),
        ("A,1,1\nA,?,0\nB,0,0\n", r'row 2 .* "\?" is not among'),
        ("A,1,\nA,0,\n", "No row has a prediction"),
        ("A,0.6,1\nA,0.1,0\n", "dataset.label_threshold"),
        ("A,1,9\nA,0,1\nB,0,3\nB,1,7\n", "dataset.score"),
        ('A,1,"0,91"\nA,0,"0,2"\n', "dataset.score"),
        ("A,1,1\nB,2,2\n", "needs positive_label"),
    ],
)
def test_cells_that_are_no_class_are_refused(run_audit, write, rows, message):
    with pytest.raises(InputError, match=message):
        run_audit(write("group,label,prediction\n" + rows), fairness_target=PARITY)


def test_nobody_selected_is_a_rate_of_zero(run_audit, write):
    result = run_audit(write("group,prediction\nA,False\nB,False\n"), {"label": None}, fairness_target=PARITY)
    assert (result.positive_label, result.overall.metrics["selection_rate"].value) == ("true", 0)


def test_a_score_for_words_needs_the_positive_label(run_audit, write):
    table = write("group,label,s\nA,deny,0.9\nB,grant,0.8\n")
    with pytest.raises(InputError, match="Set positive_label"):
        run_audit(table, {"prediction": None, "score": "s"})
    result = run_audit(table, {"prediction": None, "score": "s"}, positive_label="deny")
    assert [group.metrics["accuracy"].value for group in result.breakdowns[0].groups] == [1, 0]


def test_regression(run_audit, write):
    result = run_audit(write("group,label,prediction\nA,1.5,2\nA,3,2\nB,1,4\nB,,4\n"), task="regression")
    assert [group.metrics["mean_absolute_error"].value for group in result.breakdowns[0].groups] == [0.75, 3]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S-05:00", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d", None],
)
def test_dates_are_filtered_by_the_day_however_they_are_spelled(run_audit, tmp_path, spelling):
    times = pd.Series(pd.to_datetime(["2024-01-05 00:00", "2024-01-31 23:30", "2024-02-01 00:00", None]))
    table = pd.DataFrame({"group": list("ABCD"), "label": 1, "prediction": 1, "age>40": [1, 1, 0, 1]})
    table.assign(day=times.dt.strftime(spelling) if spelling else times).to_parquet(tmp_path / "t")
    for conditions, kept in [
        ("day <= 2024-01-31", "AB"),
        ("day > 2024-01-31", "C"),
        (["day == 2024-01-31", "`age>40` == 1"], "B"),
    ]:
        assert "".join(sizes(run_audit(tmp_path / "t", {"filter": conditions}))) == kept


def test_dates_that_could_be_read_two_ways_are_refused(run_audit, write):
    with pytest.raises(InputError, match="the day or the month first"):
        run_audit(write("group,label,prediction,day\nA,1,1,01/02/2024\n"), {"filter": "day >= 2024-01-15"})


@pytest.mark.parametrize("labels", ["label", None])
def test_a_risk_score_selects_those_below_its_threshold(run_audit, write, labels):
    table = write("group,label,risk\nA,repaid,0.1\nA,repaid,0.2\nA,default,0.3\nB,default,0.9\nB,repaid,0.25\n")
    columns = {"label": labels, "prediction": None, "score": "risk", "score_of": "default", "threshold": 0.3}
    result = run_audit(table, columns, positive_label="repaid")
    assert [group.metrics["selection_rate"].value for group in result.breakdowns[0].groups] == [2 / 3, 0.5]
    assert result.selection.endswith('predicted as "repaid", which is where its score for "default" is below 0.3.')
    assert result.overall.metrics["roc_auc"].value == (1 if labels else None)


def test_score_of_says_which_class_a_models_threshold_cuts(run_audit, write, tmp_path):
    torch.save({"0.weight": torch.ones(1, 1), "0.bias": torch.zeros(1)}, tmp_path / "m.pt")
    table = write("group,x\n" + "".join(f"A,{special.logit(chance)}\n" for chance in (0.1, 0.3, 0.5, 0.9)))

    def audit(**fields):
        model = {"uri": str(tmp_path / "m.pt"), "architecture": "mlp", "threshold": 0.2} | fields
        result = run_audit(table, {"input": ["x"]}, model=model, positive_label=0)
        return result.overall.metrics["selection_rate"].value, result.selection.partition("probability of ")[2]

    assert audit() == (0.75, '"0" is 0.2 or more.')
    assert audit(score_of=1) == (0.25, '"1" is below 0.2.')


def test_shares_take_the_names_of_the_predicted_classes(run_audit, write):
    table = write("group,label,prediction\nA,0.5,toxic\nA,0.4,fine\nA,-1,fine\nB,0.9,fine\n")
    result = run_audit(table, {"label_threshold": 0.5, "unknown": [-1]}, positive_label="toxic")
    assert [group.metrics["accuracy"].value for group in result.breakdowns[0].groups] == [1, 0]
    assert result.rows.missing_label == 1


def test_two_columns_of_scores_are_cut_at_a_threshold_only_when_one_is_given(run_audit, write):
    table = write("group,label,p,q\nA,no,0.7,0.3\nA,yes,0.4,0.6\n")
    columns = {"prediction": None, "score": {"no": "p", "yes": "q"}}
    results = [run_audit(table, columns | extra, positive_label="yes") for extra in ({}, {"threshold": 0.3})]
    assert [result.overall.metrics["selection_rate"].value for result in results] == [0.5, 1]
