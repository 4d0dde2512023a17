"""`evenhand.audit` and `evenhand.remediate` take frames and live objects, and leave them as they were."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evenhand
from tests.engine.table_models import INPUTS, LIBRARIES, Forest, Lightgbm, Xgboost, borrowers

TRAIN, TEST = borrowers(6000, 0), borrowers(8000, 1)
GATE = {"label": "label", "group": "group", "target": "impact_ratio>=0.8"}


def ratio(selected):
    rates = [np.asarray(selected)[TEST.group == name].mean() for name in "AB"]
    return min(rates) / max(rates)


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_estimator_comes_back_as_a_new_one_from_the_same_library(library):
    trained = library(TRAIN)
    before, options = (
        trained.scores(trained.model, TEST),
        GATE | {"model": trained.model, "missing_category": "none" if "Cat" in library.__name__ else None},
    )
    audit = evenhand.audit(TEST, **options)
    assert (type(audit), audit.verdict, audit.targets[0].value) == (
        evenhand.Audit,
        "fail",
        pytest.approx(ratio(before.argmax(1))),
    )
    repair = evenhand.remediate(TRAIN, evaluation=TEST, max_accuracy_drop=0.08, **options)
    assert repair.target_met
    assert type(repair.repaired).__module__.split(".")[0] == type(trained.model).__module__.split(".")[0]
    assert ratio(np.ravel(repair.repaired.predict(trained.prepare(TEST)))) >= 0.8
    assert np.array_equal(trained.scores(trained.model, TEST), before)
    assert (len(repair.samples), len(repair.row_weights)) == (repair.samples_used, 6000)


@pytest.mark.parametrize("library", [Lightgbm, Xgboost])
def test_a_booster_that_was_trained_on_0_and_1_scores_the_positive_word(library):
    trained = library(TRAIN)
    booster = trained.model.booster_ if library is Lightgbm else trained.model.get_booster()
    train, test = (frame.assign(label=np.where(frame.label, "approved", "denied")) for frame in (TRAIN, TEST))
    repair = evenhand.remediate(train, evaluation=test, model=booster, positive_label="approved", **GATE)
    assert (type(repair.repaired), repair.target_met) == (type(booster), True)
    assert repair.before.overall.metrics["accuracy"].value > 0.75
    swapped = evenhand.audit(test, model=booster, positive_label="denied", **GATE)
    assert [doubt.code for doubt in swapped.doubts] == ["swapped_classes"]


def test_a_pipeline_may_hold_the_teams_own_code():
    trained = Forest(TRAIN)
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows.assign(job=rows.job.str.lower())), *trained.model)
    pipeline.fit(TRAIN[INPUTS], TRAIN.label)
    repair = evenhand.remediate(TRAIN, evaluation=TEST, model=pipeline, max_accuracy_drop=0.08, **GATE)
    assert isinstance(repair.repaired, Pipeline)
    assert list(repair.repaired.feature_names_in_) == INPUTS
    assert ratio(repair.repaired.predict(TEST[INPUTS])) >= 0.8


@pytest.mark.parametrize("ends_in_a_sigmoid", [False, True])
def test_a_torch_module_of_the_teams_own_class(ends_in_a_sigmoid):
    class Own(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.last = torch.nn.Linear(2, 16), torch.nn.Linear(16, 1)

        def forward(self, inputs):
            logits = self.last(self.hidden(inputs).relu())[:, 0]
            return logits.sigmoid() if ends_in_a_sigmoid else logits

    train, test = (
        frame.assign(merit=frame.merit.fillna(0), west=frame["home district"] == "west") for frame in (TRAIN, TEST)
    )
    inputs, held_out = (torch.tensor(frame[["merit", "west"]].to_numpy(np.float32)) for frame in (train, test))
    torch.manual_seed(0)
    module, cut = Own(), 0.5 if ends_in_a_sigmoid else 0
    optimizer, loss = (
        torch.optim.Adam(module.parameters(), 0.03),
        torch.nn.BCELoss() if ends_in_a_sigmoid else torch.nn.BCEWithLogitsLoss(),
    )
    for _ in range(80):
        optimizer.zero_grad()
        loss(module(inputs), torch.tensor(train.label.to_numpy(np.float32))).backward()
        optimizer.step()
    before = module(held_out).detach()
    options = GATE | {"model": module, "input": ["merit", "west"]}
    assert evenhand.audit(test, **options).targets[0].value == pytest.approx(ratio(before > cut))
    repair = evenhand.remediate(train, evaluation=test, max_accuracy_drop=0.08, **options)
    assert (type(repair.repaired), module.training, torch.equal(module(held_out), before)) == (Own, True, True)
    assert ratio(repair.repaired(held_out) > cut) >= 0.8


@pytest.mark.parametrize(
    "answer",
    [
        lambda p: p,
        lambda p: np.column_stack([1 - p, p]),
        lambda p: pd.DataFrame({"1": p, "0": 1 - p}),
        lambda p: p > 0.5,
        lambda p: list((p > 0.5) * 1),
    ],
)
def test_a_function_gets_the_frame_as_it_was_and_may_answer_in_any_usual_form(answer):
    trained = Lightgbm(TRAIN)
    frame = TEST.assign(**trained.prepare(TEST))
    result = evenhand.audit(frame, model=lambda rows: answer(trained.model.predict_proba(rows[INPUTS])[:, 1]), **GATE)
    assert result.targets[0].value == pytest.approx(ratio(trained.model.predict(frame[INPUTS])))


def test_a_frame_of_predictions_a_baseline_and_a_file(tmp_path):
    columns = {"label": "label", "group": "group", "prediction": "guess"}
    earlier = evenhand.audit(TEST.assign(guess=TEST.label), **columns)
    result = evenhand.audit(TEST.assign(guess=TEST.label * (TEST.noise < 1)), baseline=earlier, **columns)
    assert "selection_rate" in {change.metric for change in result.baseline.worse}
    trained = Lightgbm(TRAIN)
    repair = evenhand.remediate(TRAIN, evaluation=TEST, model=trained.spec(tmp_path), **GATE)
    assert ratio(trained.scores(trained.load(repair.save_model(tmp_path / "fixed.txt")), TEST).argmax(1)) >= 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": "guess"}, 'the frame has no column "guess"'),
        ({"prediction": "label", "lable": "x"}, "lable: unknown field"),
        ({"model": lambda rows: rows.noise}, "must return classes or probabilities"),
        ({"model": lambda rows: [1]}, "returned an answer of shape"),
        ({"model": object()}, "neither a classifier nor a regressor"),
        ({"model": torch.nn.Linear(2, 2)}, "input="),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(evenhand.EvenhandError, match=message):
        evenhand.audit(TEST, **GATE, **options)
