"""Run the samplation paper's experiment through a server, on stand-in scenes or on imSitu.

For each mix of men and women, this trains the CRF from scratch. For each seed it then draws held-out scenes, runs the
paper's method at each sample size, and repairs the model with the search. Nothing in the output folder is made again.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.torch
import torch
from matplotlib.figure import Figure
from PIL import Image

import evenhand
from benchmarks.paper import fashion
from benchmarks.situations.scenes import GROUPS, ImSitu, Scene, StandIns
from evenhand_engine.models.inputs.kinds import Images
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.models.networks.architectures.situation_model import untrained_situation_model
from evenhand_engine.models.networks.running.device import pick_device, seeded
from evenhand_engine.models.networks.training.training_loop import train
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.audit import AuditResult

_BATCH = 64


def write_table(scenes: list[Scene], path: Path) -> None:
    images, situations = zip(*scenes, strict=True)
    pq.write_table(pa.table({"image": images, "situation": [each.text() for each in situations]}), path)


def write_model(spec: ModelSpec, scenes: list[Scene], epochs: int, seed: int) -> None:
    files, situations = zip(*scenes, strict=True)
    crf = SituationCRF.of_annotations(situations)
    with seeded(seed):
        model = untrained_situation_model(spec, crf)
        assert isinstance(model.inputs, Images)
        images = np.stack([model.inputs.prepare(Image.open(io.BytesIO(file)).convert("RGB")) for file in files])
        labels, count = crf.encode(situations), -(-len(scenes) // _BATCH)
        parts = [part for _ in range(epochs) for part in torch.randperm(len(scenes)).tensor_split(count)]
        optimizer = torch.optim.Adam(model.network.to(pick_device()).parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, len(parts))
        batches = ((images[part.numpy()], labels[part]) for part in parts)
        train(model.network, batches, optimizer, schedule=schedule, criterion=crf.loss)
    weights = {name: each.cpu().contiguous() for name, each in model.network.core.state_dict().items()}
    safetensors.torch.save_file(weights, str(spec.uri))


def run(source: StandIns | ImSitu, share_of_men: int, seed: int, options: argparse.Namespace) -> evenhand.Remediation:
    folder = options.output / f"men-{share_of_men}"
    model = {"uri": str(folder / "crf.safetensors"), "architecture": "builtin:crf_resnet18"}
    model |= {"width": options.width, "preprocess": {"size": options.size}}
    if not Path(model["uri"]).exists():
        folder.mkdir(exist_ok=True)
        men = options.scenes * share_of_men // 100
        training = source.draw(men, options.scenes - men, np.random.default_rng(share_of_men), held_out=False)
        write_table(training, folder / "training.parquet")
        (folder / "space.json").write_bytes(source.space())
        write_model(ModelSpec.model_validate(model), training, options.epochs, share_of_men)
    half, random = options.held_out // 2, np.random.default_rng([seed, share_of_men])
    write_table(source.draw(half, half, random, held_out=True), folder / "held-out.parquet")
    columns = {"input": "image", "label": "situation"}
    spec = {
        "task": "situation",
        "situation": {"space": {"uri": str(folder / "space.json")}, "groups": GROUPS},
        "model": model,
        "dataset": {"uri": str(folder / "training.parquet")} | columns,
        "evaluation_dataset": {"uri": str(folder / "held-out.parquet")} | columns,
        "group_attribute": "agent",
        "fairness_target": {"metric": "prediction_ratio", "min": 0.9},
        "max_accuracy_drop": 0.01,
        "method": {"sweep": options.sweep, "max_samples": max(1, options.scenes * 3 // 100)},
        "seed": seed,
    }
    with evenhand.Client(options.url) as client:
        return client.remediate(spec).wait()


def draw(results: dict[int, list[evenhand.Remediation]], title: str, path: Path) -> None:
    """Draw the paper's figures 2 to 5. This ratio is never above 1, so an over-correction shows as a fall."""
    figure = Figure(figsize=(3.5 * len(results), 3.5), layout="constrained")
    for axes, (men, runs) in zip(figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True):
        if swept := [each.sweep for each in runs if each.sweep]:
            sizes = [step.samples for step in swept[0]]
            ratios = np.array([[step.targets[0].value for step in steps] for steps in swept], float)
            axes.plot(sizes, ratios.T, color="grey", linewidth=0.7)
            axes.plot(sizes, ratios.mean(axis=0), color="black", linewidth=2.5, label="the paper's method")
        before, after = ([_ratio(getattr(each, audit)) for each in runs] for audit in ("before", "after"))
        axes.axhline(np.mean(before), color="grey", linestyle="--", label="before")
        axes.plot([each.samples_used for each in runs], after, "o", color="#0072B2", label="with the search")
        axes.set(title=f"{men}% men", xlabel="Samples, τ", ylabel="Prediction ratio", ylim=(0, 1.02))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title)
    figure.savefig(path, dpi=75)


def _ratio(audit: AuditResult) -> float:
    return audit.overall.metrics["prediction_ratio"].value or 0


def describe(result: evenhand.Remediation) -> str:
    def move(metric: str) -> str:
        values = (audit.overall.metrics[metric].value for audit in (result.before, result.after))
        return " to ".join("undefined" if value is None else f"{value:.3f}" for value in values)

    outcome = "met" if result.target_met else "missed"
    return f"ratio {move('prediction_ratio')}, value {move('value_accuracy')}, {result.samples_used} samples, {outcome}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("output", type=Path)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--fairface", type=Path, help="for stand-ins: the folder of train.parquet and val.parquet")
    data.add_argument("--imsitu", type=Path, nargs=2, metavar=("ANNOTATIONS", "IMAGES"), help="imSitu's two folders")
    parser.add_argument("--fashion-mnist", type=Path, default=fashion.FOLDER, help="the folder of its IDX files")
    parser.add_argument("--scenes", type=int, default=20_000)
    parser.add_argument("--held-out", type=int, default=8_000, help="half of them are men, and half women")
    parser.add_argument("--men", type=int, nargs="+", default=[90, 80, 70, 60], help="percentages of the scenes")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sweep", type=int, nargs="*", default=[400, 500, 600, 700, 725, 750, 775, 800, 900, 1000])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--width", type=int, help="default: 16 for stand-ins, and 64 for imSitu")
    parser.add_argument("--size", type=int, help="default: 64 pixels for stand-ins, and 224 for imSitu")
    options = parser.parse_args(arguments)
    options.width = options.width or (64 if options.imsitu else 16)
    options.size = options.size or (224 if options.imsitu else 64)
    source = ImSitu(*options.imsitu) if options.imsitu else StandIns(options.fairface, options.fashion_mnist)

    options.output.mkdir(parents=True, exist_ok=True)
    results: dict[int, list[evenhand.Remediation]] = {men: [] for men in options.men}
    for men, runs in results.items():
        for seed in range(options.seeds):
            if not (path := options.output / f"men-{men}-seed-{seed}.json").exists():
                path.write_text(run(source, men, seed, options).model_dump_json(), encoding="utf-8")
            runs.append(evenhand.Remediation.model_validate_json(path.read_bytes()))
            print(f"{men}% men, seed {seed}: {describe(runs[-1])}", flush=True)
    met = [each.target_met for runs in results.values() for each in runs]
    print(f"{sum(met)} of {len(met)} runs met the target.")
    draw(results, "imSitu" if options.imsitu else "Stand-in scenes, not imSitu", options.output / "sweeps.png")


if __name__ == "__main__":
    main()
