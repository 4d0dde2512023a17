"""Tables that could pass only by being misread."""

import numpy as np
import pandas as pd
import pytest

from evenhand_report.pages import to_html
from evenhand_schemas.errors import InputError

PARITY = {"metric": "demographic_parity_difference", "max": 0.1}


@pytest.fixture
def save(tmp_path):
    def saved(table, name="table.parquet"):
        table.to_parquet(tmp_path / name)
        return str(tmp_path / name)

    return saved


def people(**selected):
    """1,000 rows a group, of which this many are selected. Every prediction is right."""
    rows = [(group, int(row < count)) for group, count in selected.items() for row in range(1000)]
    return pd.DataFrame(rows, columns=["group", "label"]).assign(prediction=lambda t: t.label, id=lambda t: t.index)


def warned(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("labels", "predictions", "label_map"),
    [
        ([1, 2], [0, 1], {"1": 0, "2": 1}),
        ([1, 2], [1, 2], {"1": 0, "2": 1}),
        ([1, 0], [0, 1], {"0": 1, "1": 0}),
        ([0, 1], ["no", "yes"], {"no": 0, "yes": 1}),
    ],
)
def test_a_label_map_leaves_alone_predictions_that_are_classes(run_audit, save, labels, predictions, label_map):
    table = people(A=600, B=300)
    table = table.assign(label=np.take(labels, table.label), prediction=np.take(predictions, table.prediction))
    result = run_audit(save(table), {"label_map": label_map})
    assert result.overall.metrics["accuracy"].value == 1
    assert [group.metrics["selection_rate"].value for group in result.breakdowns[0].groups] == [0.6, 0.3]


def test_a_join_that_brings_no_predictions_is_refused(run_audit, save):
    table = people(A=600, B=300)
    join = {"uri": save(table[["id", "prediction"]], "answers.parquet"), "on": "id"}
    with pytest.raises(InputError, match="the same column"):
        run_audit(save(table.drop(columns="prediction")), {"prediction": "Label", "join": join})


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_a_value_on_a_boundary_meets_it_in_any_precision(run_audit, save, kind):
    table = save(people(A=500).assign(s=np.repeat([0.1, 0.7], [400, 600]).astype(kind)))
    assert run_audit(table, {"filter": "s >= 0.7"}).overall.n == 600
    assert run_audit(table, {"filter": "s <= 0.1"}).overall.n == 400
    binned = run_audit(table, group_attribute="s", bins={"s": [0.7]})
    assert [(group.values, group.n) for group in binned.breakdowns[0].groups] == [(["< 0.7"], 400), (["≥ 0.7"], 600)]
    cut = run_audit(table, {"prediction": None, "score": "s", "threshold": 0.7})
    assert cut.overall.metrics["selection_rate"].value == 0.6


def test_percentages_cut_at_the_default_threshold_do_not_pass(api, save):
    table = save(people(A=600, B=300).eval("score = 10 + 80 * label"))

    def audit(**fields):
        dataset = {"uri": table, "label": "label", "score": "score"} | fields
        spec = {"dataset": dataset, "group_attribute": "group", "fairness_target": PARITY}
        return api.finish(api.submit(spec))["result"]

    unsaid = audit()
    assert [unsaid["verdict"], *(audit(threshold=cut)["verdict"] for cut in (0.5, 50))] == [
        "inconclusive",
        "inconclusive",
        "fail",
    ]
    assert "Set dataset.threshold" in unsaid["targets"][0]["advice"]
    assert any("Every prediction is" in warning for warning in unsaid["warnings"])


def test_weights_of_zero_are_counted_and_cannot_hide_every_rejection(run_audit, save):
    table = save(people(a=800, b=300).assign(weight=lambda t: t.prediction))
    result = run_audit(table, {"weight": "weight"}, fairness_target=PARITY)
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == (
        "inconclusive",
        ["constant_prediction", "rows_dropped"],
    )
    assert warned(result, "900 of 2,000 rows have a weight of 0")
    assert "Each row counts by its weight in “weight”." in to_html(result)


def test_two_codings_of_two_classes_do_not_pass(run_audit, save):
    table = save(people(A=600, B=300).eval("label = label + 1"))
    [target] = run_audit(table, fairness_target={"metric": "accuracy_gap", "max": 0.1}).targets
    assert (target.value, target.verdict) == (0, "inconclusive")
    assert "label_map" in target.advice


@pytest.mark.parametrize("way", ["bad", "unmatched"])
@pytest.mark.parametrize(("lost", "verdict"), [(1000, "inconclusive"), (10, "pass")])
def test_lost_rows_are_told_by_group_and_a_lost_group_does_not_pass(run_audit, save, way, lost, verdict):
    table = people(A=500, B=500, C=500)
    kept = table.index < 3000 - lost
    if way == "bad":
        table, dataset = table.assign(prediction=table.prediction.where(kept)), {"on_bad_row": "skip"}
    else:
        dataset = {"join": {"uri": save(table[kept][["id", "prediction"]], "answers.parquet"), "on": "id"}}
    result = run_audit(save(table), dataset, fairness_target=PARITY)
    assert result.verdict == verdict
    assert warned(result, f"C {lost:,} of 1,000")
    assert run_audit(save(table), dataset | {"filter": "group != C"}, fairness_target=PARITY).verdict == "pass"


def test_settings_that_had_no_effect_are_named(run_audit, save):
    table = save(people(A=600, B=300).assign(race="Declined"))
    result = run_audit(
        table, {"threshold": 0.8}, local_law_144={"sex": "group", "race": "race", "unknown": ["Decline"]}
    )
    assert warned(result, "dataset.threshold was not used")
    assert warned(result, "unknown names Decline,")


def test_rows_with_names_and_no_heading_for_them_are_not_to_be_skipped(run_audit, tmp_path):
    (tmp_path / "r.csv").write_text("group,label,prediction\n1,A,1,1\n2,B,0,1\n")
    with pytest.raises(InputError, match="give that column a heading"):
        run_audit(tmp_path / "r.csv")
