import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import measure
from evenhand_engine.data.arrays import Categories
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.multilabel import Multilabel
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.audit import AuditSpec

NAMES = ["hat", "scarf", "smile"]
PREDICTED, SCORES = ([f"{name}_{suffix}" for name in NAMES] for suffix in ("predicted", "score"))
PARITY = "demographic_parity_difference<=0.1"


@pytest.fixture
def frame():
    """Only "scarf" is unfair."""
    random, size = np.random.default_rng(0), 3000
    frame = pd.DataFrame({"group": random.choice(["a", "b"], size), "shop": random.choice(["x", "y"], size)})
    for name in NAMES:
        frame[name] = (random.random(size) < 0.4).astype(int)
        lift = 0.25 * (frame.group == "a") * (name == "scarf")
        frame[f"{name}_score"] = (0.3 * frame[name] + 0.6 * random.random(size) + lift).clip(0, 1)
        frame[f"{name}_predicted"] = (frame[f"{name}_score"] >= 0.5).astype(int)
    return frame


def audit(data, target=PARITY, **fields):
    usual = {"task": "multilabel", "group": "group", "label": NAMES, "prediction": PREDICTED, "target": target}
    return evenhand.audit(data, **{name: value for name, value in (usual | fields).items() if value is not None})


def verdicts(result):
    return {target.label: target.verdict for target in result.targets}


def codes(result):
    return [doubt.code for doubt in result.doubts]


def test_the_unfair_label_is_named(frame):
    result = audit(frame)
    assert (result.verdict, verdicts(result)) == ("fail", {"hat": "pass", "scarf": "fail", "smile": "pass"})
    assert [label.verdict for label in result.labels] == ["pass", "fail", "pass"]
    for target, column in zip(result.targets, PREDICTED, strict=True):
        assert target.value == pytest.approx(np.ptp(frame.groupby("group")[column].mean()))
    assert result.overall.n == len(frame)
    assert result.overall.metrics["accuracy"].value == pytest.approx(
        (frame[NAMES].values == frame[PREDICTED]).mean(axis=None)
    )
    assert not result.doubts
    assert not result.warnings


@pytest.mark.parametrize(
    "options",
    [
        {"weight": "weight", "cluster": "person", "adverse": True, "reference_group": "a"},
        {"group": "team", "memberships": {"team": ["red", "blue"]}},
        {"group": ["group", "shop"], "min_group_size": 5},
        {"control_for": "shop"},
        {"group": "known", "group_probabilities": {"a": "p_a", "b": "p_b"}},
    ],
    ids=lambda options: [*options][-1],
)
def test_each_label_has_the_figures_of_its_binary_audit(frame, options):
    random, size = np.random.default_rng(1), len(frame)
    frame = frame.assign(weight=random.random(size), person=np.arange(size) // 3, p_a=0.2 + 0.6 * (frame.group == "a"))
    frame = frame.assign(p_b=1 - frame.p_a, known=frame.group.where(random.random(size) < 0.3))
    frame[["red", "blue"]] = (random.random((size, 2)) < 0.6).astype(int)
    frame["scarf"] = frame.scarf.where(random.random(size) < 0.8)
    target = "equalized_odds_difference<=0.1"
    result = audit(frame, target, score=SCORES, **options).of_label("scarf")
    alone = audit(frame, target, task=None, label="scarf", prediction=PREDICTED[1], score=SCORES[1], **options)
    assert (result.overall, result.breakdowns, result.rows) == (alone.overall, alone.breakdowns, alone.rows)
    for several, one in zip(result.targets, alone.targets, strict=True):
        # Only the end that can fail the job allows for the other labels.
        assert (several.value, several.high) == (one.value, one.high)
        assert several.low < one.low or one.low == 0


def as_names(frame, columns):
    return [[name for name, cell in zip(NAMES, row, strict=True) if cell] for row in frame[columns].values]


@pytest.mark.parametrize("saved", ["parquet", "csv", "jsonl", "joined"])
def test_columns_of_lists_give_the_same_targets(frame, saved, tmp_path):
    expected, path = audit(frame).targets, tmp_path / f"table.{saved.replace('joined', 'csv')}"
    table = frame.assign(tags=as_names(frame, NAMES), guessed=as_names(frame, PREDICTED))
    table = table.assign(bits=frame[PREDICTED].values.tolist(), chances=frame[SCORES].values.tolist())
    if saved == "joined":
        table = table.assign(
            **{name: ["; ".join(map(str, cell)) for cell in table[name]] for name in table.columns[-4:]}
        )
    if saved == "jsonl":
        path.write_text("\n".join(map(json.dumps, table.to_dict("records"))))
    else:
        (table.to_parquet if saved == "parquet" else table.to_csv)(path, index=False)
    for fields in (
        {"label": "tags", "prediction": "guessed"},
        {"prediction": "bits"},
        {"prediction": None, "score": "chances"},
        {"label": "tags", "prediction": None, "score": dict(zip(NAMES, SCORES, strict=True))},
    ):
        assert audit(path, **fields).targets == expected


def test_a_blank_or_unknown_list_is_no_answer_and_an_empty_one_is(frame):
    frame = frame.assign(tags=[None, ["NA"], [], *as_names(frame, NAMES)[3:]], guessed=as_names(frame, PREDICTED))
    result = audit(frame, label="tags", prediction="guessed", unknown=["NA"])
    assert {label.name: label.missing_label for label in result.labels} == dict.fromkeys(NAMES, 2)
    with pytest.raises(EvenhandError, match="give the labels no order"):
        audit(frame.assign(bits=frame[NAMES].values.tolist()), label="bits", prediction="guessed")


def test_words_and_signs_read_as_0_and_1_do(frame):
    expected, columns = audit(frame).targets, [*NAMES, *PREDICTED]
    for no, yes, positive in ((-1, 1, None), (False, True, None), ("No", "Yes", "yes")):
        table = frame.assign(**{name: frame[name].map({0: no, 1: yes}) for name in columns})
        assert audit(table, positive_label=positive).targets == expected


def test_each_label_takes_its_own_threshold(frame):
    for given in ({"thresholds": {"Scarf": 0.7}, "threshold": 0.4}, {"thresholds": [0.4, 0.7, 0.4]}):
        result = audit(frame, prediction=None, score=SCORES, **given)
        rates = [label.overall.metrics["selection_rate"].value for label in result.labels]
        assert rates == pytest.approx((frame[SCORES] >= [0.4, 0.7, 0.4]).mean().tolist())
        assert [label.threshold for label in result.labels] == [0.4, 0.7, 0.4]


def test_a_rare_label_that_is_never_predicted_is_named_and_holds_nothing_back(frame):
    frame = frame.assign(scarf=(np.arange(len(frame)) < 20).astype(int), scarf_predicted=0)
    result = audit(frame)
    assert (result.verdict, result.labels[1].is_constant) == ("pass", True)
    assert result.warnings[0].startswith('The label "scarf": It is predicted for no row')
    ratio = {"metric": "impact_ratio", "min": 0.8}
    assert verdicts(audit(frame, ratio)) == {"hat": "pass", "scarf": "inconclusive", "smile": "pass"}
    assert verdicts(audit(frame, ratio | {"labels": ["hat", "smile"]})) == {"hat": "pass", "smile": "pass"}


@pytest.mark.parametrize(
    ("change", "fields", "code"),
    [
        ({"scarf_predicted": 0}, {}, "constant_prediction"),
        ({"hat_predicted": lambda frame: 1 - frame.hat_predicted}, {}, "swapped_classes"),
        ({}, {"prediction": PREDICTED[::-1]}, "labels_out_of_order"),
        ({}, {"score": SCORES[::-1]}, "scores_contradict_predictions"),
        ({}, {"prediction": [*PREDICTED[:2], "smile"]}, "labels_are_predictions"),
        (
            {
                "group": lambda frame: frame.group.mask(frame.index < 300, "c"),
                "hat_predicted": lambda frame: frame.hat_predicted.mask(frame.group == "c"),
            },
            {},
            "group_dropped",
        ),
        ({"hat_score": lambda frame: 2 * frame.hat_score}, {"prediction": None, "score": SCORES}, "default_threshold"),
    ],
)
def test_a_doubt_holds_back_the_pass(frame, change, fields, code):
    result = audit(frame.assign(**change), "demographic_parity_difference<=0.9", **fields)
    assert set(codes(result)) == {code}
    assert {result.verdict, *(label.verdict for label in result.labels)} == {"inconclusive"}


def test_a_baseline_is_compared_label_by_label(frame):
    earlier = audit(frame)
    frame.loc[(frame.group == "b") & (frame.index % 3 == 0), "hat_predicted"] = 0
    result = audit(frame, "group_accuracy_drop<=0.045", label=NAMES[::-1], prediction=PREDICTED[::-1], baseline=earlier)
    assert [bool(label.baseline.worse) for label in result.labels] == [False, False, True]
    assert [target.value > 0 for target in result.targets] == [False, False, True]
    with pytest.raises(EvenhandError, match="Only one of this audit and its baseline"):
        audit(frame, task=None, label="hat", prediction=PREDICTED[0], baseline=earlier)


@pytest.mark.parametrize(
    ("change", "fields", "message"),
    [
        ({}, {"task": None}, 'set task to "multilabel"'),
        ({}, {"prediction": PREDICTED[:2]}, "There are 3 labels .* dataset.prediction is for 2"),
        ({}, {"label": ["hat", "hat", "smile"]}, "names a column twice"),
        ({}, {"label": "hat"}, "holds one value a row"),
        ({}, {"prediction": SCORES}, "Name scores in dataset.score"),
        ({"hat": lambda frame: frame.hat.where(frame.index != 4, -1)}, {}, 'row 5, column "hat": "-1" is neither'),
        ({"hat": np.nan}, {"target": "accuracy_gap<=0.1"}, 'for the label "hat", needs the true outcomes'),
        ({"tags": lambda frame: as_names(frame, NAMES)}, {"label": "tags"}, "give the labels no order"),
        ({}, {"positive_label": 0}, "says that a label applies"),
        ({}, {"target": {"metric": "impact_ratio", "min": 0.8, "labels": ["cap"]}}, 'names the label "cap"'),
        ({}, {"target": "mean_error_gap<=1"}, "is for regression"),
        ({}, {"prediction": None, "score": SCORES, "thresholds": [0.5]}, "but 1 thresholds"),
        ({}, {"prediction": None, "score": SCORES, "select_top": 5}, "select_top cannot go with the task"),
        ({}, {"thresholds": {"hat": 0.3}}, "cuts dataset.score alone"),
        ({}, {"local_law_144": {"sex": "group", "race": "group"}}, "Audit one label alone"),
    ],
)
def test_what_cannot_be_read_is_refused(frame, change, fields, message):
    with pytest.raises(EvenhandError, match=message):
        audit(frame.assign(**change), **fields)


def test_another_task_takes_no_option_of_labels():
    dataset = {"uri": "table.csv", "prediction": "prediction"}
    target = {"metric": "impact_ratio", "min": 0.8, "labels": ["hat"]}
    with pytest.raises(ValidationError, match='for the task "multilabel"'):
        AuditSpec.model_validate({"dataset": dataset, "group_attribute": "group", "fairness_target": target})


def simulated(random, gaps, size=1000):
    """Audit two groups whose selection rates differ by these gaps, against a bound of 0.05."""
    names, groups = tuple(f"label {number}" for number in range(len(gaps))), np.arange(2 * size, dtype=np.int32) % 2
    applies = random.random((2 * size, len(gaps))) < np.linspace(0.1, 0.6, len(gaps)) + groups[:, None] * gaps
    task = Multilabel(names=names, labels=applies.astype(np.int8), has_labels=True, thresholds=(None,) * len(gaps))
    spec = AuditSpec.model_validate(
        {
            "task": "multilabel",
            "dataset": {"uri": "table.csv", "prediction": list(names)},
            "group_attribute": "group",
            "fairness_target": {"metric": "demographic_parity_difference", "max": 0.05},
        }
    )
    dataset = Sample(2 * size, {"group": Categories(("a", "b"), groups)}, task)
    return measure(Audit(Plan.of(spec), dataset, Predictions(applies), RowCounts(read=2 * size), Notes()))


@pytest.mark.slow
def test_with_20_labels_at_the_bound_at_most_5_percent_of_audits_fail():
    """Every label's true gap equals the bound, which is the hardest case that is still fair."""
    random = np.random.default_rng(0)
    assert np.mean([simulated(random, np.full(20, 0.05)).verdict == "fail" for _ in range(60)]) <= 0.05


@pytest.mark.slow
def test_one_unfair_label_among_20_is_found():
    random = np.random.default_rng(1)
    for unfair in range(0, 20, 4):
        result = simulated(random, 0.17 * (np.arange(20) == unfair))
        assert [target.label for target in result.targets if target.verdict == "fail"] == [f"label {unfair}"]
