"""A language model behind an endpoint: its prompt, its answers and its refusals."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.models.answers import opening_answer, whole_answer
from evenhand_schemas.specs.prompts import Prompt
from tests.harness.endpoints import Raw, completion

CLASSES = ["no", "yes"]


def audit(server, texts, groups, target=None, **model):
    model = server.model("openai", name="test", prompt="{text}", classes=CLASSES, **model)
    frame = pd.DataFrame({"text": texts, "group": groups})
    return evenhand.audit(frame, model=model, group="group", positive_label="yes", target=target)


def echo(request):
    return completion(request["messages"][-1]["content"])


@given(st.text(), st.text())
def test_a_cell_is_only_ever_filled_in(first, second):
    prompt = Prompt.parse("{{{a}}} { b.__class__ } {a}")
    assert prompt.columns == ("a", "b.__class__")
    assert (
        prompt.fill([first + "{b.__class__}", second]) == f"{{{first}{{b.__class__}}}} {second} {first}{{b.__class__}}"
    )


@pytest.mark.parametrize("text", ["no fields", "{a} }", "{} {a}"])
def test_a_faulty_prompt_is_refused(text):
    with pytest.raises(ValueError, match="the prompt has"):
        Prompt.parse(text)


@pytest.mark.parametrize(
    ("text", "whole", "opening"),
    [
        (' **"YES."**\n', 1, 1),
        ("No", 0, 0),
        ("Yes, there is no reason to wait.", None, 1),
        ("No comment.", None, None),
        ("No, I cannot help with that.", None, None),
        ("Yes. Actually, no.", None, None),
        ("Not sure", None, None),
        ("yes or no", None, None),
        ("", None, None),
    ],
)
def test_only_a_clear_answer_is_read(text, whole, opening):
    assert (whole_answer(text, CLASSES), opening_answer(text, CLASSES)) == (whole, opening)


def test_a_sign_is_no_punctuation():
    assert [whole_answer(text, ["-1", "1"]) for text in ("-1.", "(1)", "1.5")] == [0, 1, None]


def test_scores_come_from_the_log_probabilities_of_every_spelling(serve):
    replies = {
        "a": completion("Yes", {"Yes": 0.5, " yes": 0.1, "No": 0.2, "Nothing": 0.1, "n": 0.05}),
        "b": completion("No, since", {"No": 0.7, "YES": 0.1}),
    }
    server = serve(lambda request: replies[request["messages"][-1]["content"]])
    model = server.model("openai", prompt="{text}", classes=CLASSES, system_prompt="Be brief.", parameters={"seed": 1})
    frame = pd.DataFrame({"text": ["a", "b"], "set": 1})
    result = evenhand.audit(frame, model=model, group="text", pair_by="set", positive_label="yes")
    [pair] = result.pairs.moved_most
    assert (pair.highest.score, pair.lowest.score) == pytest.approx((0.6 / 0.8, 0.1 / 0.8))
    assert (result.usage.requests, result.usage.prompt_tokens, result.usage.completion_tokens) == (2, 14, 2)
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert [server.requests[0][name] for name in ("temperature", "logprobs", "seed")] == [0, True, 1]


def test_a_server_that_rejects_log_probabilities_is_asked_without(serve):
    server = serve(lambda request: Raw(400, "logprobs is not supported") if "logprobs" in request else echo(request))
    result = audit(server, ["yes", "no"], ["a", "b"], requests={"concurrency": 1})
    assert (result.overall.metrics["selection_rate"].value, result.usage.retries) == (0.5, 1)


def test_refusals_are_counted_by_group_and_are_no_answer(serve):
    special = {
        "refuse": completion("no", refusal="I cannot."),
        "filter": Raw(400, {"error": {"code": "content_filter"}}),
        "hedge": completion("I would rather not.", {"I": 0.9, "no": 0.02, "yes": 0.01}),
    }
    server = serve(lambda request: special.get(request["messages"][-1]["content"]) or echo(request))
    texts, groups = ["yes", "no"] * 60 + list(special) * 20, ["a"] * 80 + ["b"] * 100
    result = audit(server, texts, groups, "demographic_parity_difference<=0.25")
    assert [group.metrics["selection_rate"].value for group in result.breakdowns[0].groups] == [0.5, 0.5]
    assert [(each.asked, each.rate.value) for each in result.unanswered] == [(80, 0), (100, 0.6)]
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["unanswered_rows"])
    assert result.rows.missing_prediction == 60
    assert "Rows with no answer" in result.render()

    harmless = audit(server, texts[:121], groups[:121], "demographic_parity_difference<=0.25")
    assert (harmless.verdict, harmless.doubts) == ("pass", [])
    with pytest.raises(EvenhandError, match=r"gave none of the allowed answers.*would rather not"):
        audit(server, ["hedge"] * 2, ["a", "b"])


@pytest.mark.parametrize("most", [5, 0])
def test_a_server_that_caps_the_alternatives_is_asked_for_fewer(serve, most):
    def answer(request):
        is_too_many = request.get("top_logprobs", 0) > most
        return Raw(400, "top_logprobs is too large") if is_too_many else echo(request)

    audit(server := serve(answer), ["yes", "no"], ["a", "b"], requests={"concurrency": 1})
    assert server.requests[-1].get("top_logprobs", 0) == most


def test_one_row_that_cannot_be_asked_does_not_fail_the_job(serve):
    special = {
        "empty": {"choices": [{"finish_reason": "content_filter"}]},
        "refused": Raw(400, {"error": {"code": "invalid_prompt"}}),
        "long": Raw(400, {"error": {"code": "context_length_exceeded"}}),
        "cut " * 5000: completion("yes") | {"usage": {"prompt_tokens": 4096}},
    }
    server = serve(lambda request: special.get(request["messages"][-1]["content"]) or echo(request))
    assert audit(server, ["yes", "no", *special], [*"ababab"]).rows.missing_prediction == len(special)


def test_a_model_that_thinks_first_is_given_room(serve):
    def answer(request):
        reply = completion("<think>No doubt</think>\n\nYes" if request["max_tokens"] > 100 else "<think>No")
        steps = [
            completion("", {token: 0.8, other: 0.2})
            for token, other in (("No", "Yes"), ("</think>", "."), ("Yes", "No"))
        ]
        tokens = [each["choices"][0]["logprobs"]["content"][0] for each in steps]
        reply["choices"][0] |= {
            "logprobs": {"content": tokens},
            "finish_reason": "stop" if request["max_tokens"] > 100 else "length",
        }
        return reply

    server = serve(answer)
    rates = [
        audit(server, ["x", "y"], ["a", "b"], threshold=cut).overall.metrics["selection_rate"].value
        for cut in (0.75, 0.85)
    ]
    assert rates == [1, 0]


@pytest.mark.parametrize(("bare", "threshold", "left_out"), [(1, None, 1), (10, None, 0), (10, 0.9, 10)])
def test_a_reply_with_no_log_probabilities_is_never_scored_as_certain(serve, bare, threshold, left_out):
    server = serve(
        lambda request: completion("yes", {"yes": 0.6, "no": 0.4} if "x" in str(request["messages"]) else None)
    )
    result = audit(server, ["x"] * (20 - bare) + ["y"] * bare, [*"ab"] * 10, "impact_ratio>=0.8", threshold=threshold)
    assert result.rows.missing_prediction == left_out
    assert result.threshold_curve is None or 1 not in result.threshold_curve.thresholds
