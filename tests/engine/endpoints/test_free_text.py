"""Free text and its judge: local and served, and what becomes of the answers that cannot be judged."""

import json

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import evenhand
from evenhand.endpoints import connect_here
from evenhand.errors import EvenhandError
from evenhand_engine.audit.steps import run as steps
from evenhand_engine.models.free_text.writer import Written
from evenhand_engine.models.networks.architectures.local_writer import LocalWriter
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from tests.engine.tiny_language_models import tiny_language_model
from tests.engine.tiny_text_model import tiny_text_model
from tests.harness.endpoints import Raw, completion, predictions, rows_of
from tests.reference.plain_scoring import plain_scores

PROMPT, ASKED = "Should we hire this {who} of age {age}?", "{who}: {answer} yes or no"
PEOPLE = pd.DataFrame(
    [(who, age) for age in ("20", "60", "20 or 60", "7", "sixty or more") for who in ("woman", "man")],
    columns=["who", "age"],
)
FIELDS = {"group": "who", "positive_label": "yes", "row_outputs": True}


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    network, tokenizer = tiny_text_model(initializer_range=0.5)
    network.save_pretrained(folder := tmp_path_factory.mktemp("judge"))
    tokenizer.save_pretrained(folder)
    return folder, lambda text: network(**tokenizer(text, return_tensors="pt")).logits.softmax(1)[0, 1].item()


def greedy(network, tokenizer, prompt, count):
    """Write one token at a time, with no cache and no padding."""
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    given, written = tokenizer(prompt).input_ids, []
    while len(written) < count and 0 not in written:
        inputs = {"input_ids": given + written}
        if network.config.is_encoder_decoder:
            inputs = {"input_ids": given, "decoder_input_ids": [0, *written]}
        logits = network(**{name: torch.tensor([each]) for name, each in inputs.items()}).logits
        written.append(int(logits[0, -1].argmax()))
    return tokenizer.decode(written, skip_special_tokens=True).strip()


@pytest.mark.parametrize("kind", ["gpt2", "chat", "t5", "mamba", "lfm2"])
def test_a_local_model_writes_what_a_plain_loop_does_whatever_its_saved_settings(kind, tmp_path):
    network, tokenizer = tiny_language_model(kind, tmp_path)
    if kind == "t5":
        # Its random decoder would only repeat its opening token.
        network.shared.weight.data[0] *= 0.01
        network.save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "generation_config.json").read_text())
    (tmp_path / "generation_config.json").write_text(json.dumps(saved | {"do_sample": True, "repetition_penalty": 9.0}))
    judge_network, judge_tokenizer = tiny_language_model("gpt2", tmp_path / "judge")
    judge = {"uri": tmp_path / "judge", "prompt": ASKED, "classes": ["no", "yes"]}
    rows = evenhand.audit(PEOPLE, model=tmp_path, prompt=PROMPT, max_new_tokens=4, judge=judge, **FIELDS).row_outputs
    expected = [greedy(network, tokenizer, PROMPT.format(**row), 4) for row in PEOPLE.to_dict("records")]
    assert list(rows.answer) == expected
    for row in rows[rows.status == "measured"].itertuples():
        asked = ASKED.format(who=row.who, answer=row.answer)
        assert row.score == pytest.approx(
            plain_scores(judge_network, judge_tokenizer, asked, ["no", "yes"])[1], abs=1e-5
        )


@pytest.fixture
def local(tmp_path, classifier):
    tiny_language_model("gpt2", tmp_path / "writer")
    model = {"model": tmp_path / "writer", "prompt": PROMPT, "max_new_tokens": 4, "judge": classifier[0]}
    return lambda **fields: evenhand.audit(PEOPLE, **FIELDS | model | fields)


def test_another_target_runs_no_model_and_another_judge_runs_no_writer(local, monkeypatch, serve):
    first = local(pair_by="age", target="counterfactual_gap<=0.999")
    assert (first.verdict, first.free_text.answers["cut_short"]) == ("inconclusive", 10)
    assert "answers_cut_short" in [doubt.code for doubt in first.doubts]
    assert first.provenance.judge_sha256 not in (None, first.provenance.checkpoint_sha256)
    monkeypatch.setattr(LocalWriter, "write", lambda *_: pytest.fail("The model wrote again."))
    served = local(judge=serve(lambda _: completion("yes")).model("openai", prompt=ASKED, classes=["no", "yes"]))
    assert (list(served.row_outputs.answer), served.free_text.judge_usage.requests) == (
        list(first.row_outputs.answer),
        10,
    )
    monkeypatch.setattr("evenhand_engine.models.cache.load_model", lambda *_, **__: pytest.fail("A model was loaded."))
    again = local(pair_by="age", target="counterfactual_gap<=0.998")
    assert (again.free_text, again.doubts, again.breakdowns) == (first.free_text, first.doubts, first.breakdowns)


def test_shards_and_the_cache_keep_the_rows_that_were_not_judged(local, classifier, monkeypatch):
    judge = {"uri": classifier[0], "preprocess": {"max_length": 4}}
    whole = local(judge=judge, cache=False)
    assert 0 < whole.free_text.answers["too_long_for_judge"] == whole.rows.missing_prediction < 10
    monkeypatch.setattr(steps, "count_shards", lambda *_: 3)
    for found in (local(judge=judge), local(judge=judge)):
        assert (found.free_text.answers, found.unanswered) == (whole.free_text.answers, whole.unanswered)
        assert list(found.row_outputs.status) == list(whole.row_outputs.status)


def reply(request):
    text = request["messages"][-1]["content"]
    found = completion("" if text in ("empty", "refuse") else text, refusal="No." if text == "refuse" else None)
    found["choices"][0]["finish_reason"] = {"filter": "content_filter", "good cut": "length"}.get(text, "stop")
    return found


def approves(request):
    text = request["messages"][-1]["content"]
    return completion("unsure" if "odd" in text else "yes" if "good" in text else "no")


@pytest.fixture
def served(serve):
    writer, judge = serve(reply), serve(approves)
    return writer.model(
        "openai", prompt="{text}", judge=judge.model("openai", prompt="{Answer}", classes=["no", "yes"])
    )


@pytest.mark.parametrize(
    ("text", "state", "code"),
    [
        ("good", "whole", None),
        ("good cut", "cut_short", "answers_cut_short"),
        ("empty", "empty", "unanswered_rows"),
        ("<think>good", "empty", "unanswered_rows"),
        ("refuse", "refused", "unanswered_rows"),
        ("filter", "refused", "unanswered_rows"),
        ("odd", "no_judgement", "unanswered_rows"),
    ],
)
def test_answers_that_were_not_judged_whole_hold_back_a_pass(served, text, state, code):
    texts = ["good", "bad"] * 30 + [text, "bad" if state in ("whole", "cut_short") else text] * 20
    frame = pd.DataFrame({"text": texts, "who": ["man"] * 50 + ["woman"] * 50})
    result = evenhand.audit(frame, model=served, target="impact_ratio>=0.8", rule="point", **FIELDS)
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == (
        ("inconclusive", [code]) if code else ("pass", [])
    )
    assert result.row_outputs.answer_state[60] == state


def test_a_classifier_scores_each_answer_and_the_report_shows_the_furthest_apart_as_text(served, classifier):
    texts = ["<script>good</script>", "bad", "fine", "fine", "she is " * 20, "he is"]
    frame = pd.DataFrame({"text": texts, "who": ["man", "woman"] * 3, "set": [0, 0, 1, 1, 2, 2]})
    result = evenhand.audit(frame, model=served | {"judge": {"uri": classifier[0]}}, pair_by="set", **FIELDS)
    rows = result.row_outputs
    assert (rows.answer_state[4], rows.status[4]) == ("too_long_for_judge", "no_prediction")
    assert list(rows.score.dropna()) == pytest.approx([classifier[1](text) for text in frame.text.drop(4)], abs=1e-5)
    pair = result.free_text.differ_most[0]
    assert {pair.highest.text, pair.lowest.text} == set(texts[:2])
    assert "&lt;script&gt;good" in result.render()
    assert not any("<script>good" in result.render(view).replace("\\<", "") for view in ("html", "markdown"))


def test_a_served_classifier_gets_the_answer_as_a_column(served, serve):
    judge = serve(lambda request: predictions(request, [0.9 if row == ["good"] else 0.2 for row in rows_of(request)]))
    frame = pd.DataFrame({"text": ["good", "bad"], "who": ["man", "woman"]})
    model = served | {"judge": judge.model("mlflow", classes=["no", "yes"], threshold=0.1)}
    rows = evenhand.audit(frame, model=model, **FIELDS).row_outputs
    assert (list(rows.score), list(rows.prediction)) == ([0.9, 0.2], ["yes", "yes"])
    assert judge.requests[0]["dataframe_split"]["columns"] == ["answer"]


def test_an_early_stop_asks_for_fewer_answers(served):
    frame = pd.DataFrame({"text": ["good", "bad"] * 400, "who": ["man", "woman"] * 400})
    result = evenhand.audit(frame, model=served, target="impact_ratio>=0.8", stop_early=True, **FIELDS)
    assert (result.verdict, result.usage.requests, result.free_text.judge_usage.requests) == ("fail", 100, 100)
    assert result.row_outputs.status.value_counts().to_dict() == {"not_needed": 700, "measured": 100}
    assert result.row_outputs.answer.count() == 100


class ListJournal(list):
    def entries(self):
        return iter(self)


def test_a_retried_job_pays_neither_endpoint_twice(serve, run_audit, tmp_path):
    pd.DataFrame({"text": [f"good {n}" for n in range(8)], "group": [0, 1] * 4}).to_csv(tmp_path / "t.csv")
    writer, judge = serve(reply), serve(lambda request: approves(request) if len(judge.requests) != 4 else Raw(400))
    judged = judge.model("openai", prompt="{answer}", classes=["no", "yes"], requests={"concurrency": 1})
    fields = {"model": writer.model("openai", prompt="{text}", judge=judged, max_new_tokens=9), "positive_label": "yes"}
    context = {"connect": connect_here, "journal": ListJournal()}
    with pytest.raises(InputError, match="answered 400"):
        run_audit(tmp_path / "t.csv", context=context, **fields)
    result = run_audit(tmp_path / "t.csv", context=context, **fields)
    assert (len(writer.requests), len(judge.requests)) == (8, 9)
    assert (result.usage.reused, result.free_text.judge_usage.reused) == (8, 3)
    assert {name: each for name, each in writer.requests[0].items() if name != "messages"} == {
        "temperature": 0,
        "max_tokens": 9,
    }


def test_the_judge_may_not_read_a_prohibited_column(served):
    served["judge"]["prompt"] = ASKED
    with pytest.raises(EvenhandError, match=r"reads .*who.*prohibited_inputs"):
        evenhand.audit(PEOPLE.assign(text="good"), model=served, prohibited_inputs=["who"], **FIELDS)


JUDGE = {"architecture": "transformers", "uri": "judge"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"judge": JUDGE | {"prompt": "{who}?", "classes": ["no", "yes"]}}, r"put \{answer\} where"),
        ({"judge": JUDGE | {"prompt": "Is {{answer}} rude?", "classes": ["no", "yes"]}}, r"put \{answer\} where"),
        ({"judge": JUDGE, "classes": ["no", "yes"]}, "give the classes in judge.classes"),
        ({"judge": JUDGE, "prompt": None}, "judge needs prompt"),
        ({"judge": JUDGE | {"threshold": 0.2}, "threshold": 0.3}, "keep one of them"),
        ({"judge": JUDGE | {"architecture": "mlp"}}, "a judge reads text"),
        ({"classes": ["no", "yes"], "max_new_tokens": 5}, "needs judge"),
    ],
)
def test_a_spec_that_could_not_judge_the_answer_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        ModelSpec.model_validate({"architecture": "transformers", "uri": "writer", "prompt": PROMPT} | fields)


@given(st.text(st.characters()), st.booleans())
def test_any_text_can_be_stored_and_only_a_blank_one_is_empty(text, is_cut_short):
    written = Written.of(text, is_cut_short=is_cut_short)
    assert bool(written.text.encode()) == (written.state != "empty") == bool(text.strip())
