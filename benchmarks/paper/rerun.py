"""Rerun the difficulty-amplification paper's experiments on a running service, and plot them.

    python -m benchmarks.paper.rerun http://127.0.0.1:8000 OUTPUT_FOLDER --fairface train.parquet
    python -m benchmarks.paper.rerun http://127.0.0.1:8000 OUTPUT_FOLDER --size cifar --cifar FOLDER
    python -m benchmarks.paper.rerun http://127.0.0.1:8000 OUTPUT_FOLDER --size paper --cifar FOLDER --only resnet18_k

Tables hold `image` and `label`. A result that is already in the folder is not run again. If the script is
interrupted, its job carries on, and the same command waits for it.
"""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.paper import cifar, cifar_specs, fashion
from benchmarks.paper.centring import print_centred_fit
from benchmarks.paper.masked import print_masked
from benchmarks.paper.plots import draw_all
from benchmarks.paper.specs import requests

_FILES = {
    "classes": "a table with many classes. Default: CIFAR-100's coarse classes with --cifar, and else Fashion-MNIST",
    "letters": "EMNIST Letters, labelled A to Z",
    "fairface": "FairFace, with `image`, `age` and `race`",
    "age_checkpoint": "age.safetensors, from benchmarks.checkpoints",
    "dollar_street": "Dollar Street, with `income` too",
}


def run_job(client: httpx.Client, route: str, body: dict[str, Any], job_file: Path) -> dict[str, Any]:
    """`job_file` holds the job's id until it ends, so that a script that was interrupted waits for the same job."""
    answer = client.get(f"/{route}/{job_file.read_text()}") if job_file.exists() else None
    if answer is None or answer.status_code == httpx.codes.NOT_FOUND:
        answer = client.post(f"/{route}", json=body)
    job = answer.raise_for_status().json()
    job_file.write_text(job["id"])
    while job["status"] in ("queued", "running"):
        job = client.get(f"/{route}/{job['id']}", params={"wait": 30}).raise_for_status().json()
    job_file.unlink()
    if job["status"] != "succeeded":
        raise SystemExit(f"The job {job['id']} is {job['status']}: {job['error']}")
    return job["result"]


def _upload(client: httpx.Client, path: Path) -> str:
    with path.open("rb") as file:
        return client.post("/uploads", files={"file": (path.name, file)}).raise_for_status().json()["uri"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("output", type=Path)
    parser.add_argument("--size", choices=["small", "cifar", "paper"], default="small", help="paper takes GPU-days")
    parser.add_argument("--cifar", type=Path, help="CIFAR-100 as train/CLASS/*.png and test/CLASS/*.png")
    parser.add_argument("--only", nargs="+", metavar="EXPERIMENT")
    parser.add_argument("--fashion-mnist", type=Path, default=fashion.FOLDER, help="the folder of its IDX files")
    for name, meaning in _FILES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, help=meaning)
    options = parser.parse_args()
    full_size, folder = options.size == "paper", options.output / options.size
    folder.mkdir(parents=True, exist_ok=True)

    files = {name: path for name in _FILES if (path := getattr(options, name))}
    if options.cifar:
        files["classes"] = cifar.write_table(options.cifar, folder / "cifar.parquet")
    elif options.size == "cifar":
        parser.error("--size cifar needs --cifar")
    for name, per_class in (("fashion", 2000), ("classes", 500)):
        if name not in files:
            files[name] = fashion.write_table(
                options.fashion_mnist, folder / f"{name}.parquet", None if full_size else per_class
            )
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("EVENHAND_API_KEY")) else {}
    with httpx.Client(base_url=options.url, headers=headers, timeout=600) as client:
        uris = {name: _upload(client, path) for name, path in files.items()}
        if options.size == "cifar":
            studies = cifar_specs.variations(uris["classes"], uris["fashion"]) | cifar_specs.experiments(
                uris["classes"]
            )
            wanted = {name: ("studies", body) for name, body in studies.items()}
        else:
            wanted = requests(uris, full_size=full_size)
        if full_size and options.cifar:
            wanted |= {name: ("studies", body) for name, body in cifar_specs.at_full_size(uris["classes"]).items()}
        for name, (route, body) in wanted.items():
            if (options.only is None or name in options.only) and not (folder / f"{name}.json").exists():
                started = time.monotonic()
                result = run_job(client, route, body, folder / f"{name}.job")
                (folder / f"{name}.json").write_text(json.dumps(result))
                print(f"{name}: {time.monotonic() - started:.0f} s. {result.get('summary', '')}", flush=True)
    draw_all(folder)
    print_masked(folder)
    if options.cifar and (folder / "class_pairs.json").exists():
        print_centred_fit(folder / "class_pairs.json", files["classes"])


if __name__ == "__main__":
    main()
