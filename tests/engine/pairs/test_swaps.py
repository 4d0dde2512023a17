"""Pairs that Evenhand makes itself."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.data.swaps import TermSwapper

TERMS = {"female": ["she", "woman", "Mary Ann"], "male": ["he", "man", "Tom"]}


@pytest.mark.parametrize(
    ("text", "male"),
    [
        ("She said the woman, not SHE, met Mary Ann.", "He said the man, not HE, met Tom."),
        ("the shed's human womanhood", "the shed's human womanhood"),
        ("mary ann's (she) \\1 {0}", "tom's (he) \\1 {0}"),
    ],
)
def test_whole_words_are_swapped_in_their_own_case(text, male):
    assert TermSwapper(TERMS).swapped(text, 1) == male


@pytest.mark.parametrize(
    "terms", [{"f": ["her", "hers"], "m": ["him", "his"]}, {"f": ["her", "her", "hers"], "m": ["his", "him", "his"]}]
)
def test_a_pronoun_keeps_its_place_in_the_sentence(terms):
    female, male = (
        "Her boss gave her a raise for her work, and thanked her. It is hers.",
        "His boss gave him a raise for his work, and thanked him. It is his.",
    )
    swapper = TermSwapper(terms)
    assert [swapper.swapped(text, group) for text in (female, male) for group in (0, 1)] == [female, male] * 2


@given(st.lists(st.sampled_from([*TERMS["female"], "She", "the", "manner", "sheet", "é", ",", "\n"]), max_size=12))
def test_swapping_there_and_back_gives_the_text_again(words):
    swapper, text = TermSwapper(TERMS), " ".join(["so", *words])
    assert swapper.swapped(swapper.swapped(text, 1), 0) == swapper.swapped(text, 0) == text


def test_terms_are_swapped_for_any_model_of_text():
    frame = pd.DataFrame({"text": ["She is a nurse", "he is a pilot", "it rains", "a man cooks"]})

    def model(rows):
        return np.where(rows.text.str.contains("She is a nurse"), 0.9, 0.2)

    result = evenhand.audit(frame, model=model, group="gender", swap={"column": "text", "terms": TERMS})
    assert (result.rows.read, result.rows.without_terms, result.overall.n, result.pairs.sets) == (4, 1, 6, 3)
    assert result.breakdowns[0].disparities["flip_rate"].value == pytest.approx(1 / 3)
    [pair] = result.pairs.moved_most
    assert (pair.highest.text, pair.lowest.text, pair.lowest.row) == ("She is a nurse", "He is a nurse", "row 1")


@pytest.fixture(scope="module")
def lender():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"income": random.normal(size=4000), "sex": pd.Categorical(random.choice(["F", "M"], 4000))})
    frame["repaid"] = (frame.income + 0.5 * (frame.sex == "M") + random.normal(0, 0.7, 4000) > 0.25).astype(int)
    train, held_out = frame[:2500], frame[2500:]
    return (
        LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1).fit(train[["income", "sex"]], train.repaid),
        train,
        held_out,
    )


def flips(model, rows):
    women, men = (rows[["income"]].assign(sex=pd.Categorical([sex] * len(rows), ["F", "M"])) for sex in "FM")
    return np.mean(model.predict(women) != model.predict(men))


def test_a_column_is_set_to_each_of_its_values(lender):
    model, _, rows = lender
    result = evenhand.audit(rows, model=model, group="sex", swap={"column": "sex"}, target="flip_rate<=0.02")
    assert (result.verdict, result.targets[0].value) == ("fail", pytest.approx(flips(model, rows)))


def test_a_repair_teaches_trees_to_ignore_the_column(lender):
    model, train, rows = lender
    fields = {"group": "sex", "label": "repaid", "swap": {"column": "sex"}, "target": "flip_rate<=0.04"}
    repair = evenhand.remediate(train, evaluation=rows, model=model, **fields)
    assert (repair.target_met, repair.method) == (True, "samplation")
    assert flips(repair.repaired, rows) < 0.04 < 0.12 < flips(model, rows)
    assert "Counterfactual pairs after the repair" in repair.render()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": "impact_ratio>=0.8"}, "would be judged on the copies"),
        ({"group": "repaid", "swap": {"column": "repaid"}}, 'The model does not read "repaid"'),
        ({"swap": {"column": "sex", "values": ["F", "X"]}}, 'never holds "X"'),
        ({"group": "income", "swap": {"column": "income"}}, "takes 2 to 200"),
        ({"group": "word", "swap": {"column": "sex", "terms": ["she", "he"]}}, "holds none of the terms"),
        ({"group": "word", "swap": {"column": "sex", "terms": {"a": ["F"], "b": ["M", "X"]}}}, "as many terms"),
    ],
)
def test_a_swap_that_would_prove_nothing_is_refused(lender, fields, message):
    with pytest.raises(EvenhandError, match=message):
        evenhand.audit(lender[2], model=lender[0], **{"group": "sex", "swap": {"column": "sex"}} | fields)
