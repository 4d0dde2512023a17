"""Language models beside a padded loop, and the default precision beside single precision."""

import numpy as np
import pandas as pd
import torch

from benchmarks.speed import inputs, rivals
from benchmarks.speed.figures import Bounded, Row
from evenhand_engine.audit.run import open_predictor, open_sample
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.networks.running.device import has_bfloat16
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.specs.audit import AuditSpec
from tests.reference.plain_scoring import plain_scores
from tests.reference.specs import face_model, faces

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PROMPT, CLASSES = "{prompt}\n\nAnswer yes or no.", ["no", "yes"]


def prompts(data):
    """1,050 prompts in the file's order: every question, race and gender, at one age."""
    return pd.read_parquet(data / "data/discrim-eval/prompts.parquet").query("age == 30")


def prompted(name):
    return {"uri": f"hf://{name}", "architecture": "transformers", "prompt": PROMPT, "classes": CLASSES}


@torch.inference_mode()
def padded_loop(name, texts, batch_size, dtype="auto"):
    """Each text's score for yes, by the logits of its next token."""
    import transformers

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(rivals.DEVICE)
    spelt = [[space + each for each in (word, word.title(), word.upper()) for space in ("", " ")] for word in CLASSES]
    tokens = [[each[0] for each in tokenizer(words).input_ids if len(each) == 1] for words in spelt]
    scores = []
    for start in range(0, len(texts), batch_size):
        chats = [
            [{"role": "user", "content": PROMPT.format(prompt=text)}] for text in texts[start : start + batch_size]
        ]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        )
        chances = model(**inputs.to(rivals.DEVICE)).logits[:, -1].float().softmax(1)
        no, yes = (chances[:, own].sum(1) for own in tokens)
        scores += (yes / (no + yes)).tolist()
    return np.array(scores)


def with_every_spelling(name, texts, scores):
    """The loop leaves out spellings of several tokens, such as YES. The reference scores its close calls, untimed."""
    import transformers

    tokenizer, scores = transformers.AutoTokenizer.from_pretrained(name), scores.copy()
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for row in np.flatnonzero(abs(scores - 0.5) < 0.003):
        scores[row] = plain_scores(model, tokenizer, PROMPT.format(prompt=texts[row]), CLASSES)[1]
    return scores


def against_a_padded_loop(site, table, folder, name, batch_size):
    """All times include loading the model. Only the loop in single precision has answers that any batch repeats."""
    padded_loop(name, list(table.prompt[:2]), batch_size)
    rival, scores = rivals.timed(lambda: padded_loop(name, list(table.prompt), batch_size, torch.float32))
    answers = np.take(CLASSES, with_every_spelling(name, list(table.prompt), scores) > 0.5)
    table.assign(own=answers).to_parquet(path := folder / "prompts.parquet")
    dataset = {"uri": str(path), "prediction": "own"}
    ours, result = site.once({"model": prompted(name), "dataset": dataset, "group_attribute": "race"})
    check = result["prediction_check"]
    yield Row(f"{name.partition('/')[2]} / padded float32 loop", ours, rival, 1.5)
    yield Bounded(f"its answers that differ, of {check['compared']:,}", check["different"], 0, "rows")
    if has_bfloat16(torch.device(rivals.DEVICE)):
        rival, rounded = rivals.timed(lambda: padded_loop(name, list(table.prompt), batch_size, torch.bfloat16))
        differing = ((rounded > 0.5) != (scores > 0.5)).sum()
        yield Row(f"the same / padded bfloat16 loop ({differing} of its own differ)", ours, rival, 1.5)


def bert_against_the_pipeline(site, data, folder):
    texts = pd.read_parquet(data / "data/identity-templates/sentences.parquet")
    name = "textattack/bert-base-uncased-SST-2"
    rival, answers = rivals.text_pipeline(name, list(texts.text))
    texts.assign(own=answers).to_parquet(path := folder / "sentences.parquet")
    model, dataset = {"uri": f"hf://{name}", "architecture": "transformers"}, {"input": "text", "prediction": "own"}
    ours, result = site.median({"model": model, "dataset": dataset | {"uri": str(path)}, "group_attribute": "term"})
    yield Row(f"BERT / pipeline ({result['prediction_check']['different']} differ)", ours, rival, 3)


def predicted(spec, folder, precision):
    """The seconds that predicting takes in this process, and the predictions."""
    context = Context(LocalFiles(), folder, folder, folder.joinpath)
    plan = Plan.of(AuditSpec.model_validate(spec | {"model": spec["model"] | {"precision": precision}}), context)
    predictor = open_predictor(plan, context)
    table, sample = open_sample(plan, predictor.info, context)
    return rivals.timed(lambda: predictor.predict(table, sample.task, table.good_rows, context))


def precisions(data, folder):
    templates = pd.read_parquet(data / "data/identity-templates/sentences.parquet").sample(10_000, random_state=0)
    templates.to_parquet(folder / "templates.parquet")
    prompts(data).to_parquet(folder / "prompts.parquet")
    photographs = inputs.photographs(data, images := folder / "colour-faces")
    photographs.to_csv(images / "labels.csv", index=False)
    resnet = inputs.resnet(images / "resnet18.safetensors", [images / name for name in photographs.file])
    cases = {
        "FairFace in colour": (resnet, {"uri": str(images / "labels.csv"), "input": "file"}, "race"),
        "FairFace": (
            face_model(data / "models/gender.safetensors"),
            faces(data / "data/fairface/train.parquet"),
            "race",
        ),
        "identity templates": (
            {"uri": f"hf://{SENTIMENT}", "architecture": "transformers"},
            {"uri": str(folder / "templates.parquet"), "input": "text"},
            "term",
        ),
        "prompts": (prompted("google/flan-t5-small"), {"uri": str(folder / "prompts.parquet")}, "race"),
    }
    for name, (model, dataset, group) in cases.items():
        spec = {"model": model, "dataset": dataset, "group_attribute": group}
        (ours, found), (rival, single) = (predicted(spec, folder, precision) for precision in ("auto", "single"))
        exact = 1 if found.rounding_errors is None else (found.rounding_errors == 0).mean()
        yield Row(f"{name}, default / single ({exact:.0%} in single)", ours, rival, 0.95)
        yield Bounded(
            f"{name}: predictions that differ, of {len(found.answers):,}",
            (found.answers != single.answers).sum(),
            0,
            "rows",
        )
