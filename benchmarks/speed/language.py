"""Language models beside a padded loop, and the default precision beside the stored one."""

import pandas as pd
import torch

from benchmarks.speed import inputs, rivals
from benchmarks.speed.figures import Bounded, Row
from evenhand_engine.audit.run import open_predictor, open_sample
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.specs.audit import AuditSpec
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
    """Each text's answer, by the logits of its next token."""
    import transformers

    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(rivals.DEVICE)
    spelt = [[space + each for each in (word, word.title(), word.upper()) for space in ("", " ")] for word in CLASSES]
    tokens = [[each[0] for each in tokenizer(words).input_ids if len(each) == 1] for words in spelt]
    answers = []
    for start in range(0, len(texts), batch_size):
        chats = [
            [{"role": "user", "content": PROMPT.format(prompt=text)}] for text in texts[start : start + batch_size]
        ]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        )
        chances = model(**inputs.to(rivals.DEVICE)).logits[:, -1].float().softmax(1)
        answers += torch.stack([chances[:, own].sum(1) for own in tokens], 1).argmax(1).tolist()
    return [CLASSES[answer] for answer in answers]


def against_a_padded_loop(site, table, folder, name, batch_size, precision="auto"):
    """Both times include loading the model. In half precision, any two ways to batch differ on close calls."""
    dtype, model = torch.float32 if precision == "single" else "auto", prompted(name) | {"precision": precision}
    padded_loop(name, list(table.prompt[:2]), batch_size)
    rival, answers = rivals.timed(lambda: padded_loop(name, list(table.prompt), batch_size, dtype))
    table.assign(own=answers).to_parquet(path := folder / "prompts.parquet")
    dataset = {"uri": str(path), "prediction": "own"}
    ours, result = site.once({"model": model, "dataset": dataset, "group_attribute": "race"})
    check = result["prediction_check"]
    yield Row(f"{name.partition('/')[2]}, {precision} precision / padded loop", ours, rival, 1.5)
    yield Bounded(f"its answers that differ, of {check['compared']:,}", check["different"], 0, "rows")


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
        # This model is saved in single precision, so it has a lower one to run in.
        "prompts": (prompted("google/flan-t5-small"), {"uri": str(folder / "prompts.parquet")}, "race"),
    }
    for name, (model, dataset, group) in cases.items():
        spec = {"model": model, "dataset": dataset, "group_attribute": group}
        (ours, found), (rival, stored) = (predicted(spec, folder, precision) for precision in ("auto", "stored"))
        if found.rounding_errors is not None:
            again = (found.rounding_errors == 0).mean()
            yield Row(f"{name}, default / stored ({again:.0%} run again)", ours, rival, 1)
        yield Bounded(
            f"{name}: predictions that differ, of {len(found.answers):,}",
            (found.answers != stored.answers).sum(),
            0,
            "rows",
        )
