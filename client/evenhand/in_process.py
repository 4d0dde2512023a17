"""Audits and repairs in the caller's own process, on frames and live models, with no server."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.documents import as_json
from evenhand.endpoints import connect_here
from evenhand.errors import EvenhandError
from evenhand.local_cache import local_cache
from evenhand.policies import with_policy_file
from evenhand.results import Audit, Remediation
from evenhand.specs import check_spec, named_files, recognise_architecture, without_scheme
from evenhand.targets import complete_targets, parse_target
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.dataset import DatasetSpec

Target = str | Mapping[str, Any]

_MODEL_FIELDS = set(ModelSpec.model_fields) - {"uri"}
_LISTS = ("label", "prediction", "score", "positive_label", "cluster", "list", "sensitive_features")
_TARGET_FIELDS = ("rule", "confidence", "control_for", "breakdowns")
_METHOD_FIELDS = ("assurance", "aim")
# The evaluation table is read as the training table is, but has its own place and its own rows.
_NOT_INHERITED = ("table", "sheet", "join", "filter")


def audit(
    data: Any,
    *,
    group: str | Sequence[str] | None = None,
    model: Any = None,
    target: Target | Sequence[Target] | None = None,
    cache: bool = True,
    **fields: Any,
) -> Audit:
    """Audits a pandas frame, or the table at a path.

    `model` is a fitted estimator, a booster, a torch module, or a function from a frame to probabilities. It may also
    be a path, or an endpoint's URL.
    `target` is a text such as "impact_ratio>=0.8", a mapping, or a list of them, and so is `advisory`.
    Every other keyword is a field of the spec, of its `dataset`, of its `model` or of every target. `explain` may be
    just True, `baseline` takes an earlier `Audit`, and `policy` takes a file's path. `sensitive_features` names the
    columns that a Fairlearn `ThresholdOptimizer` was fitted on, where they are not `group`. `judge` may be just a path.
    The predictions of a saved model are kept in the user's cache folder, unless `cache` is False.
    """
    options: dict[str, Any] = {}
    if isinstance(fields.get("explain"), bool):
        fields["explain"] = {} if fields["explain"] else None
    if isinstance(earlier := fields.get("baseline"), AuditResult):
        fields, options = fields | {"baseline": "the earlier audit"}, {"earlier_audit": lambda name: earlier}
    with (
        local_cache(is_wanted=cache and model is not None and not _is_live(model)) as kept,
        _run("audit", {"dataset": data}, group, model, target, fields, cache=kept, **options) as (found, folder),
    ):
        result = Audit.model_validate_json(found.model_dump_json())
        result.keep_files({name: (folder / name).read_bytes() for name in result.files})
        return result


def remediate(
    data: Any,
    *,
    target: Target | Sequence[Target] | None = None,
    group: str | Sequence[str] | None = None,
    model: Any = None,
    evaluation: Any = None,
    **fields: Any,
) -> Remediation:
    """Repairs a model on the training rows in `data`, and verifies the repair on rows of `evaluation`.

    The keywords are those of `audit`. `method` may be just a name, and its `assurance` and `aim` are keywords too. The
    result's `repaired` is a new model from the caller's own library, and the caller's model is left as it was.
    """
    if isinstance(fields.get("method"), str):
        fields["method"] = {"name": fields["method"]}
    if options := {name: fields.pop(name) for name in _METHOD_FIELDS if name in fields}:
        method = dict(fields.get("method") or {})
        if twice := [name for name in options if method.get(name, options[name]) != options[name]]:
            raise EvenhandError(f"{twice[0]} is set twice, as a keyword and in method. Keep one of them.")
        fields["method"] = method | options
    with _run("remediation", {"dataset": data, "evaluation_dataset": evaluation}, group, model, target, fields) as (
        found,
        folder,
    ):
        result = Remediation.model_validate_json(found.model_dump_json())
        result.keep_files(
            {name: (folder / name).read_bytes() for name in (result.model.file_name, *result.files)},
            is_live=_is_live(model),
        )
        return result


@contextmanager
def _run(
    kind: str, tables: dict[str, Any], group: Any, model: Any, target: Any, fields: dict[str, Any], **options: Any
) -> Iterator[tuple[Any, Path]]:
    from evenhand_engine.local import run_locally
    from evenhand_engine.models.live import LiveModel

    # Columns may come as a tuple, or as a frame's own index of names.
    fields = {name: list(value) if name in _LISTS and _is_several(value) else value for name, value in fields.items()}
    data, advisory = tables["dataset"], _targets(fields.pop("advisory", None))
    sensitive = as_list(fields.pop("sensitive_features", group))
    for_targets = {name: fields.pop(name) for name in _TARGET_FIELDS if name in fields}
    for_model = {name: value for name, value in fields.items() if name in _MODEL_FIELDS and model is not None}
    for_table = {name: value for name, value in fields.items() if name in DatasetSpec.model_fields.keys() - for_model}
    document = {name: value for name, value in fields.items() if name not in for_model | for_table}
    document |= {} if group is None else {"group_attribute": group}
    document |= {"fairness_target": _targets(target)} if target else {}
    for name in ("adapter", "judge"):
        if isinstance(for_model.get(name), str | os.PathLike):
            for_model[name] = {"uri": for_model[name]}
    if _is_live(model):
        document["model"] = {"architecture": "live"} | for_model
        options["live_model"] = LiveModel(
            model,
            _categorical_types(data),
            _labels(data, fields),
            is_multilabel=fields.get("task") == "multilabel",
            sensitive_features=tuple(sensitive),
            seed=fields.get("seed", 0),
        )
        if hasattr(model, "interpolated_thresholder_") and "input" in for_table:
            # The groups are read too, and the model is told which of these columns are its inputs.
            options["live_model"] = replace(options["live_model"], inputs=tuple(as_list(for_table["input"])))
            for_table["input"] = list(dict.fromkeys([*as_list(for_table["input"]), *sensitive]))
        if callable(model) and not hasattr(model, "state_dict") and hasattr(data, "columns"):
            answers = [*as_list(fields.get("label")), *as_list(fields.get("prediction"))]
            for_table.setdefault("input", [str(name) for name in data.columns if name not in answers])
    elif model is not None:
        document["model"] = (dict(model) if isinstance(model, Mapping) else {"uri": model}) | for_model
    for name, table in tables.items():
        if table is not None:
            document[name] = {"uri": table} | {
                key: value for key, value in for_table.items() if name == "dataset" or key not in _NOT_INHERITED
            }
    with tempfile.TemporaryDirectory() as scratch:
        document = as_json(document, Path(scratch))
        complete_targets(document, as_json(advisory, Path(scratch)), as_json(for_targets, Path(scratch)))
        if for_targets and not document.get("fairness_target"):
            raise EvenhandError(f"{min(for_targets)} needs a target.")
        document = with_policy_file(document)
        recognise_architecture(document)
        for file in named_files(check_spec(kind, document), document):
            file.part["uri"] = without_scheme(file.part["uri"])
        try:
            result = run_locally(check_spec(kind, document), Path(scratch, "outputs"), connect=connect_here, **options)
        except InputError as error:
            raise EvenhandError(str(error).replace("frame.parquet", "the frame")) from error.__cause__
        yield result, Path(scratch, "outputs")


def _targets(given: Any) -> list[Any]:
    if isinstance(given, bool):
        raise EvenhandError('advisory takes targets, such as "accuracy_gap<=0.05".')
    targets = given if isinstance(given, list | tuple) else as_list(given)
    return [parse_target(each) if isinstance(each, str) else each for each in targets]


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _is_live(model: Any) -> bool:
    return model is not None and not isinstance(model, str | os.PathLike | Mapping)


def _categorical_types(data: Any) -> dict[str, Any]:
    return {str(name): kind for name, kind in getattr(data, "dtypes", {}).items() if kind == "category"}


def _labels(data: Any, fields: dict[str, Any]) -> tuple[str, ...]:
    """Lists the classes for a model that names none: numbers in order, or words with the positive one last."""
    from evenhand_schemas.names import name_key

    if fields.get("task") in ("regression", "ranking"):
        return ()
    if fields.get("task") == "multilabel" or isinstance(fields.get("label"), list):
        return tuple(map(str, fields["label"])) if isinstance(fields.get("label"), list) else ()
    renames = any(name in fields for name in ("label_map", "label_threshold"))
    found = (
        data[fields["label"]].dropna().unique().tolist() if fields.get("label") in getattr(data, "columns", ()) else []
    )
    names = {name_key(value): str(value) for value in found if value not in fields.get("unknown", ())}
    if renames or names.keys() <= {"0", "1"}:
        return "0", "1"
    positive = set(map(name_key, as_list(fields.get("positive_label"))))
    numbered = all(key.lstrip("-").isdecimal() for key in names)
    names = {key: name.removesuffix(".0") if numbered else name for key, name in names.items()}
    return tuple(names[key] for key in sorted(names, key=lambda key: int(key) if numbered else (key in positive, key)))
