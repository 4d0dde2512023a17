"""The engine's entry point, which runs one step of a job of any kind."""

import gc
import importlib
import pkgutil
import sys

from evenhand_engine.audit.sections.section import all_sections
from evenhand_engine.audit.steps.run import MERGE, SHARD, audit_step
from evenhand_engine.context import Context
from evenhand_engine.models.cache import release_loaded_model
from evenhand_engine.outcomes.task import find_task
from evenhand_engine.plan.policy_targets import mark_policy_targets
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.steps import Finished, Step, StepResult
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.audit import AuditSpec, MeasurementSpec
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_schemas.tasks import TASKS

# A kind's module is imported when it is first needed, so that an audit of a table never loads torch.
_STEP_FUNCTIONS = {
    "audit": "evenhand_engine.jobs:_audit_step",
    "remediation": "evenhand_engine.repair.run:repair_step",
    "study": "evenhand_engine.amplification.study_steps:study_step",
    "inspection": "evenhand_engine.inspection.preview:inspection_step",
}


def run_step(kind: str, spec: JobSpec, step: Step, context: Context) -> StepResult:
    if step.name not in (SHARD, MERGE):
        release_loaded_model()
    outcome: StepResult = pkgutil.resolve_name(_STEP_FUNCTIONS[kind])(spec, step, context)
    if isinstance(outcome, Finished):
        release_loaded_model()
        if isinstance(spec, MeasurementSpec) and spec.policy is not None:
            # A repair's result holds two audits.
            for part in (outcome.result, *dict(outcome.result).values()):
                if isinstance(part, AuditResult):
                    mark_policy_targets(spec, part)
            return Finished(outcome.result.model_copy(update={"policy": PolicyVersion.parse(spec.policy)}))
    return outcome


def warm_up() -> None:
    """Import what an audit of a table needs, so that the first job does not wait for it."""
    group_metrics()
    all_sections()
    for name in TASKS:
        find_task(name)


def warm_up_models() -> None:
    """Import torch and start the device, which takes seconds and several hundred megabytes."""
    importlib.import_module("evenhand_engine.models.networks.architectures.torchvision_models")
    pkgutil.resolve_name("evenhand_engine.models.networks.running.device:pick_device")()


def release_memory() -> None:
    """Free what an ended job left behind. Another process may share the GPU."""
    release_loaded_model()
    gc.collect()
    if device := sys.modules.get("evenhand_engine.models.networks.running.device"):
        device.release_unused_memory()


def require_gpu() -> None:
    """Raise an error unless models run on a GPU, and that GPU computes."""
    pkgutil.resolve_name("evenhand_engine.models.networks.running.device:require_gpu")()
    pkgutil.resolve_name("evenhand_engine.models.onnx_sessions:require_cuda_provider")()


def _audit_step(spec: AuditSpec, step: Step, context: Context) -> StepResult:
    if spec.amplification is None:
        return audit_step(spec, step, context)
    from evenhand_engine.amplification.audit_steps import amplification_step

    return amplification_step(spec, step, context)
