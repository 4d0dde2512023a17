"""The page of one job."""

from collections.abc import Iterator

from evenhand_report.blocks import Summary
from evenhand_report.names import file_name, in_words
from evenhand_report.site.demands import target_in_words
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.listed_job import ListedJob
from evenhand_schemas.base import as_list
from evenhand_schemas.specs.targets import FairnessTarget

_CAUSES = {
    "bad_input": "Something in the files or the settings must change. The same job would fail again.",
    "time_limit": "It ran out of time.",
    "out_of_memory": "It ran out of memory. Ask whoever runs this server for more.",
    "crashed": "Its process crashed.",
    "unavailable": "Something that it needs did not answer. Run it again later.",
    "internal": "This is a fault of the server. Tell whoever runs it.",
}
_ROLES = {"label": "True outcome", "prediction": "Prediction", "score": "Score"}


def _settings(job: ListedJob) -> Iterator[tuple[str, str]]:
    spec, table = job.spec, job.measured_table
    if model := spec.get("model"):
        yield "Model", job.endpoint or f"{file_name(model.get('uri') or 'untrained')}, as {model['architecture']}"
    if spec.get("evaluation_dataset"):
        yield "Training table", file_name(spec["dataset"]["uri"])
    yield "Table", file_name(table["uri"])
    for role, title in _ROLES.items():
        if columns := table.get(role):
            yield title, in_words(list(columns.values()) if isinstance(columns, dict) else as_list(columns))
    if spec.get("positive_label") is not None:
        yield "Selected outcome", in_words(list(map(str, as_list(spec["positive_label"]))))
    yield "Groups", in_words(as_list(spec.get("group_attribute")))
    for target in as_list(spec.get("fairness_target")):
        yield "Target", target_in_words(FairnessTarget.model_validate(target))


def job_page(viewer: Viewer, job: ListedJob, summary: Summary | None, *, has_monitor: bool, follows: bool) -> str:
    """A page that `follows` its job opens the report once there is one."""
    return render(
        "job.html",
        viewer,
        listed=job,
        job=job.summary,
        summary=summary,
        cause=job.summary.error and _CAUSES[job.summary.error.code],
        settings=list(_settings(job)),
        has_monitor=has_monitor,
        follows=follows,
    )
