"""The pages that start a job: choosing files, the form of an audit, and the form of a repair."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand_report.names import file_name
from evenhand_report.site import spec_fields
from evenhand_report.site.demands import HARMS
from evenhand_report.site.form_values import Form
from evenhand_report.site.frame import Viewer, render
from evenhand_report.site.listed_job import ListedJob
from evenhand_schemas.features.inspection import InspectionResult
from evenhand_schemas.resources.problem import FieldError
from evenhand_schemas.specs.policy import Policy

_OWN_LABELS = {
    "group_attribute": "Groups",
    "fairness_target": "Target",
    "policy": "Policy",
    "accept": "Doubts",
    "tags": "Other tags",
    "other": "Other settings",
    "table": "Table",
} | {f"bound.{harm.name}": harm.bound_label for harm in HARMS}


@dataclass(frozen=True)
class Refusal:
    anchor: str
    """The id of the input that it is about. It is empty where the form has none."""

    label: str
    detail: str


def _refusals(errors: Sequence[FieldError], fields: Sequence[spec_fields.SpecField]) -> list[Refusal]:
    labels = {field.path: field.label for field in fields} | _OWN_LABELS
    paths = [next((path for path in labels if f"{error.field}.".startswith(f"{path}.")), "") for error in errors]
    return [
        Refusal(path, labels.get(path, error.field), error.detail) for path, error in zip(paths, errors, strict=True)
    ]


def files_page(viewer: Viewer, earlier: ListedJob | None, policy: str, errors: Sequence[FieldError] = ()) -> str:
    return render("files.html", viewer, earlier=earlier, policy=policy, refusals=_refusals(errors, []))


def reading_page(viewer: Viewer, inspection: ListedJob, form: Form) -> str:
    """Shows an inspection that is still running, or that has failed."""
    name = file_name(inspection.spec["dataset"]["uri"])
    return render("reading.html", viewer, listed=inspection, name=name, form=form, fields=spec_fields, refusals=[])


def audit_form_page(
    viewer: Viewer,
    inspection: ListedJob,
    form: Form,
    policies: Sequence[Policy],
    earlier: ListedJob | None,
    errors: Sequence[FieldError] = (),
) -> str:
    table = InspectionResult.model_validate(inspection.result)
    guessed = form.get("group_attribute", [])
    possible = [column.name for column in table.columns if column.values or column.kind == "numbers"]
    roles = {
        form.one(field.path): field.label for field in reversed(spec_fields.ROLES) if field.input.control == "column"
    }
    return render(
        "audit_form.html",
        viewer,
        listed=inspection,
        table=table,
        columns=[(column.name, column.name) for column in table.columns],
        filled=[name for name in form if form.one(name)],
        roles=dict.fromkeys(guessed, "Group") | roles,
        groups=list(dict.fromkeys([*(name for name in guessed if name not in possible), *possible])),
        form=form,
        fields=spec_fields,
        harms=HARMS,
        policies={policy.name: policy for policy in policies if policy.retired_at is None},
        earlier=earlier,
        refusals=_refusals(errors, spec_fields.AUDIT_FIELDS),
        file_name=file_name,
    )


def repair_form_page(viewer: Viewer, job: ListedJob, form: Form, errors: Sequence[FieldError] = ()) -> str:
    refusals = _refusals(errors, [*spec_fields.REPAIR, *spec_fields.READING])
    return render(
        "repair_form.html", viewer, earlier=job, form=form, fields=spec_fields, refusals=refusals, file_name=file_name
    )
