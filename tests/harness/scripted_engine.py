"""An engine that does what a job's tags say, so that tests can provoke each fault at a moment of their choosing.

It loads in a fraction of the real one's time. The result's `warnings` carry what it saw.
"""

import gc
import hashlib
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

from evenhand_engine.steps import FanOut, Finished, Step
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult


def scripted(uri, **script):
    """An audit's spec. Each keyword is an action below, or an option that `run_step` or `_audit` reads."""
    tags = {action: str(argument) for action, argument in script.items()}
    return {"dataset": {"uri": str(uri), "prediction": "p"}, "group_attribute": "g", "tags": tags}


def scripted_repair(uri, **script):
    """A remediation's spec. Its repaired model is a copy of the file."""
    dataset = {"uri": str(uri), "input": ["x"], "label": "y"}
    return scripted(uri, **script) | {
        "model": {"uri": str(uri), "architecture": "mlp"},
        "dataset": dataset,
        "evaluation_dataset": dataset,
        "fairness_target": {"metric": "impact_ratio", "min": 0.8},
    }


def _raise(error):
    raise error


def _need_batch(share, context):
    if context.batch_scale > float(share):
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    return f"batch {context.batch_scale}"


def _read(uri, context):
    [content] = context.files.read_each([uri])
    return _raise(content) if isinstance(content, InputError) else content.decode()


def _start_child(_, context):
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)", "grandchild"])
    (context.scratch / "half-done").write_text("scratch")


ACTIONS = {
    "refuse": lambda message, _: _raise(InputError(message)),
    "leak": lambda name, _: _raise(KeyError(os.environ[name])),
    "die": lambda name, _: os.kill(os.getpid(), signal.Signals[name]),
    "need_batch": _need_batch,
    "read": _read,
    "start_child": _start_child,
    "sleep": lambda seconds, _: time.sleep(float(seconds)),
    "print": lambda text, _: print(text, flush=True),
    "variable": lambda name, _: os.environ.get(name, "unset"),
    "baseline": lambda audit_id, context: context.earlier_audit(audit_id).warnings[0],
    "process": lambda *_: str(os.getpid()),
    "warn": lambda text, _: warnings.warn(text, stacklevel=1),
    "groups_limit": lambda _, context: str(context.limits.groups),
}


def _wait_at(gate, context, stage):
    """Holds the step until the test makes the file."""
    context.progress(stage, 0, 2)
    context.progress(stage, 1, 2)
    while gate and not Path(gate).exists():
        time.sleep(0.02)
        context.progress(stage, 1, 2)


def _audit(notes, script):
    gap = {"impact_ratio": {"value": float(script.get("ratio", 1))}, "accuracy_gap": {"value": None}}
    return AuditResult(
        verdict="pass",
        rows={"read": 1},
        overall={"n": 1, "metrics": {}},
        breakdowns=[{"attributes": ["g"], "groups": [], "disparities": gap}],
        targets=[],
        warnings=notes,
    )


def release_memory():
    gc.collect()


def warm_up():
    """There is nothing to load."""


def warm_up_models():
    os.environ["MODELS"] = "preloaded"


def require_gpu():
    assert os.environ.get("CUDA_VISIBLE_DEVICES")


def run_step(kind, spec, step, context):
    script = spec.tags if isinstance(spec.tags, dict) else {}
    content = context.files.stage(spec.dataset.uri).read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    parts = range(int(script.get("parts", 0)))

    if step.name == "part":
        index = step.arguments["index"]
        _need_batch(script.get("part_batch", 1), context)
        _wait_at(script.get("part_gate", "").format(index), context, f"part {index}")
        (context.outputs / f"part-{index}").write_text(f"{index}")
        return None
    if step.name == "start" and parts:
        return FanOut([Step("part", {"index": index}, units=2) for index in parts], then=Step("merge"))

    notes = [digest, *(context.earlier_output(f"part-{index}").read_text() for index in parts)]
    notes += [ACTIONS[action](argument, context) for action, argument in script.items() if action in ACTIONS]
    _wait_at(script.get("gate"), context, "at the gate")
    audit = _audit([note for note in notes if note is not None], script)
    if kind == "audit":
        return Finished(audit)

    name = script.get("file_name", "model.safetensors")
    (context.outputs / name).write_bytes(content)
    model = {"uri": "", "file_name": name, "sha256": digest, "size_bytes": len(content)}
    repair = RemediationResult(
        target_met="miss" not in script,
        method="threshold",
        samples_used=0,
        training_steps=0,
        rows={"training": 1, "search": 1, "verification": 1},
        before=audit,
        after=audit,
        changes=[],
        search=[],
        candidates=[],
        model=model,
        provenance={},
    )
    return Finished(repair)
