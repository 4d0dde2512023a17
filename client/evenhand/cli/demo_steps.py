"""The demo's steps: a real server, real data, and nothing but the public client."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from evenhand.cli.exits import exit_code
from evenhand.cli.running import wait_with_progress
from evenhand.cli.terminal import print_line, print_outcome, print_summary, print_table, progress_bar
from evenhand.client import Client
from evenhand.errors import EvenhandError
from evenhand.saving import unused_name
from evenhand.spec_files import read_spec
from evenhand_report.outline import summarise
from evenhand_report.sections.groups import groups_table

_CLASSES = ["rare", "frequent"]
_TARGET = {"metric": "impact_ratio", "min": 0.8}


@contextmanager
def _server() -> Iterator[Callable[[], str]]:
    """Starts a server, and yields a function that waits for its address. The model is trained while it starts."""
    # The user's own settings may name a real database, which a demo must not touch.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EVENHAND_")}
    command = [sys.executable, "-P", "-m", "evenhand", "serve", "--port=0"]
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        process = subprocess.Popen(command, cwd=home, env=environment, stdin=subprocess.DEVNULL, stderr=log)

        def address() -> str:
            while process.poll() is None:
                for line in Path(log.name).read_text().split("\n")[:-1]:
                    if '"Gateway started"' in line:
                        return str(json.loads(line)["url"])
                time.sleep(0.1)
            raise EvenhandError(f"The server did not start: {Path(log.name).read_text()[-2000:]}")

        try:
            yield address
        finally:
            process.terminate()
            process.wait()


def _write_specs(folder: Path, inputs: list[str]) -> None:
    """Saves the specs as files, so that the user can change them and run them again."""

    def dataset(name: str) -> dict[str, Any]:
        return {"uri": name, "input": list(inputs), "label": "visits", "cluster": "person"}

    audit = {
        "model": {"uri": "model.safetensors", "architecture": "mlp", "classes": _CLASSES},
        "dataset": dataset("test.csv"),
        "group_attribute": "sex",
        "positive_label": "frequent",
        "fairness_target": _TARGET,
    }
    repair = audit | {"dataset": dataset("train.csv"), "evaluation_dataset": dataset("test.csv")}
    for name, spec in (("audit", audit), ("repair", repair)):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False, default_flow_style=None))


def _step(number: int, words: str) -> None:
    print_line()
    print_line(f"{number}. {words}", "bold cyan")


def run_demo(folder: Path | None) -> int:
    """Runs the demo in a new folder, and returns the exit code."""
    folder = folder or unused_name("evenhand-demo")
    if folder.exists() and any(folder.iterdir()):
        raise EvenhandError(f"{folder} is not empty. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    # So that the server is stopped too when the demo is.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print_line(
        "Suppose that a health plan invites to a care programme those whom a model expects to see a doctor often."
    )
    print_line("The data are real: 20,190 person-years of the RAND Health Insurance Experiment.")
    with _server() as address:
        _step(1, "Start the service, and train a small model")
        with progress_bar("Training") as show:
            from evenhand_engine.models.networks.architectures.demo_model import INPUTS, train_demo_model

            train_demo_model(folder, _CLASSES, show)
        _write_specs(folder, INPUTS)
        with Client(address()) as client:
            _step(2, "Audit it over HTTP: are men and women invited at similar rates?")
            audit = wait_with_progress(client.audit(read_spec(folder / "audit.yaml")), "Audit")
            print_table(groups_table(audit, audit.breakdowns[0]))
            print_outcome(summarise(audit))

            _step(3, "Repair it by samplation, and verify it on people whom no training saw")
            job = client.remediate(read_spec(folder / "repair.yaml"))
            repair = wait_with_progress(job, "Repair")
            print_summary(summarise(repair))

            _step(4, "Download the repaired checkpoint, and check its SHA-256")
            print_line(f"Model:   {job.download_model(folder / 'repaired.safetensors')}")
    print_line(f"Reports: {audit.save(folder / 'audit.html')}, {repair.save(folder / 'repair.html')}")
    print_line("The data and the specs are there too. Try:")
    # The command as it was called, since a virtual environment need not be on the path.
    program = "evenhand" if shutil.which("evenhand") else sys.argv[0]
    flags = ["--label=y", "--prediction=y_hat", "--group=sex", "--target=impact_ratio>=0.8"]
    print_line(f"  {shlex.join([program, 'audit', str(folder / 'predictions.csv'), *flags])}")
    return exit_code(repair, allow_inconclusive=True)
