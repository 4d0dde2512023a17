"""Builds a job's spec from its spec files and its flags."""

import re
from pathlib import Path
from typing import Any

from evenhand.cli.flags import BY_NAME, GivenFlags
from evenhand.cli.terminal import print_line
from evenhand.errors import EvenhandError
from evenhand.policies import with_policy_file
from evenhand.spec_files import is_spec_file, parse_yaml, read_specs
from evenhand.specs import recognise_architecture, with_declared_types, without_fields_of_other_commands
from evenhand.targets import complete_targets, parse_target
from evenhand_schemas.base import as_list
from evenhand_schemas.kinds import KINDS

# The "=" of a class such as <=50K does not split a pair.
_PAIR = re.compile(r"(.+?)(?<![<>])=(.+)")
# For these fields, one value is sent alone and not as a list of one.
_ONE_OR_MANY = (
    "dataset.input",
    "dataset.cluster",
    "dataset.list",
    "dataset.label",
    "dataset.prediction",
    "dataset.score",
    "group_attribute",
    "positive_label",
    "model.preprocess.mean",
    "model.preprocess.std",
)
# The evaluation table does not inherit the fields that locate the training table or pick rows from it.
_NOT_INHERITED = ("uri", "table", "sheet", "join", "filter")
# These flags set a field of every target.
_TARGET_OPTIONS = {
    "--rule": "rule",
    "--confidence": "confidence",
    "--control-for": "control_for",
    "--breakdown": "breakdowns",
    "--judge-label": "labels",
}
_PAIR_FLAGS = {
    "--score": "one column, or CLASS=COLUMN once for each class",
    "--threshold-of": "LABEL=NUMBER, once for each label",
    "--label-map": "OLD=NEW, once for each old value",
    "--prediction-map": "OLD=NEW, once for each old value",
    "--group-probability": "GROUP=COLUMN, once for each group",
    "--reference": "one group, or COLUMN=GROUP once for each attribute",
    "--membership": "NAME=COLUMN,COLUMN, once for each attribute",
    "--operating-point": "RATE=VALUE, such as false_positive_rate=0.001",
    "--merge": "NEW=GROUP,GROUP, once for each new group",
    "--terms": "GROUP=TERM,TERM once for each group, or one term for each",
    "--max-drop": "METRIC=AMOUNT, once for each metric",
    "--costs": "false_positive=COST,false_negative=COST",
}


class _Editor:
    """Sets fields of a spec. A flag may replace what a file said, but never what another flag said."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._set_by: dict[str, str] = {}

    def set(self, field: str, value: Any, flag: str) -> None:
        *parents, name = field.split(".")
        part = self._document
        for parent in parents:
            if part.get(parent) is None:
                part[parent] = {}
            part = part[parent]
            if not isinstance(part, dict):
                raise EvenhandError(f"{field} cannot be set, since {parent} is not a mapping.")
        for earlier, earlier_flag in self._set_by.items():
            if f"{earlier}.".startswith(f"{field}.") and part.get(name) != value:
                raise EvenhandError(f"{earlier} is set twice, by {earlier_flag} and by {flag}. Keep one of them.")
        part[name], self._set_by[field] = value, flag


def _parse_pairs(flag: str, texts: list[str]) -> dict[str, str]:
    pairs = [_PAIR.fullmatch(text) for text in texts]
    mapping = {pair[1]: pair[2] for pair in pairs if pair}
    if len(mapping) < len(texts):
        hint = " Audit each score alone." * (flag == "--score")
        raise EvenhandError(f"{flag} takes {_PAIR_FLAGS[flag]}, and was given {', '.join(texts)}.{hint}")
    return mapping


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _field_value(flag: str, field: str, value: Any, *, is_multilabel: bool) -> Any:
    if field in _ONE_OR_MANY and len(value) == 1:
        return value[0]
    if flag == "--reference" and len(value) == 1 and not re.match(r"[^=<>]+=", value[0]):
        return value[0]
    if flag in ("--label", "--prediction") and not is_multilabel:
        raise EvenhandError(f"{flag} takes one value, and was given {len(value)} times. Or add --task multilabel.")
    if flag == "--score" and is_multilabel and not all(map(_PAIR.fullmatch, value)):
        return value
    if flag == "--terms" and any("=" in text for text in value):
        return {name: _names(text) for name, text in _parse_pairs(flag, value).items()}
    if flag in ("--columns", "--terms"):
        return value if len(value) > 1 else _names(value[0])
    if flag in ("--max-drop", "--costs"):
        return _parse_pairs(flag, [pair for text in value for pair in _names(text)])
    if flag in ("--membership", "--noun-group"):
        return {name: _names(text) if "," in text else text for name, text in _parse_pairs(flag, value).items()}
    return _parse_pairs(flag, value) if flag in _PAIR_FLAGS else value


def _parse_setting(setting: str) -> tuple[str, Any]:
    field, equals, value = setting.partition("=")
    if not equals:
        raise EvenhandError(f'--set takes FIELD=VALUE, such as dataset.weight=w, and "{setting}" has no "=".')
    return field.strip(), parse_yaml(value, f"The value of --set {field}")


def _set_target_options(document: dict[str, Any], given: GivenFlags) -> None:
    flags = sorted(given.keys() & _TARGET_OPTIONS)
    options = {_TARGET_OPTIONS[flag]: given[flag] for flag in flags}
    if "breakdowns" in options:
        attributes = as_list(document.get("group_attribute"))
        options["breakdowns"] = [[text] if text in attributes else _names(text) for text in options["breakdowns"]]
    complete_targets(document, [parse_target(text) for text in given.get("--advisory", [])], options)
    if flags and not document.get("fairness_target"):
        raise EvenhandError(f"{flags[0]} needs a target.")


def _group_map(texts: list[str], attributes: list[str]) -> dict[str, dict[str, list[str]]]:
    merged: dict[str, dict[str, list[str]]] = {}
    for name, members in _parse_pairs("--merge", texts).items():
        attribute, colon, new = name.partition(":")
        if not colon and len(attributes) != 1:
            raise EvenhandError(f"Say which attribute --merge is for, as in ATTRIBUTE:{name}={members}.")
        merged.setdefault(attribute if colon else attributes[0], {})[new or name] = _names(members)
    return merged


def _candidate(text: str, document: dict[str, Any]) -> dict[str, Any]:
    """A candidate comes in the same form as the audit's own model: as a file, a column of scores or of predictions."""
    name, source = match.groups() if (match := _PAIR.fullmatch(text)) else (text, text)
    if model := document.get("model"):
        return {"name": name, "model": model | {"uri": source}}
    return {"name": name, "prediction" if document.get("dataset", {}).get("prediction") else "score": source}


def _under_policy(document: dict[str, Any], given: GivenFlags) -> dict[str, Any]:
    if "--allow-inconclusive" in given:
        raise EvenhandError("--allow-inconclusive would let a model through that its policy did not pass.")
    if "--server" not in given:
        return with_policy_file(document)
    from evenhand.client import Client

    with Client(given["--server"]) as client:
        return client.with_policy(document)


def build_spec(kind: str, source: str | None, given: GivenFlags) -> dict[str, Any]:
    """Builds the spec. `source` is the command's argument: a table or a spec file."""
    files: list[Path] = given.get("--spec", [])
    if source is None and not files:
        raise EvenhandError("Name a table, or a YAML or JSON spec.")
    if source is not None and is_spec_file(Path(source), has_other_specs=bool(files)):
        files, source = [Path(source), *files], None
    document = without_fields_of_other_commands(KINDS[kind].spec, read_specs(files))
    editor = _Editor(document)
    if source is not None:
        editor.set("dataset.uri", source, "the table's name")
    is_multilabel = given.get("--task", document.get("task")) == "multilabel"
    for flag, value in given.items():
        if field := BY_NAME[flag].field:
            editor.set(field, _field_value(flag, field, value, is_multilabel=is_multilabel), flag)
    for flag, name in (("--threshold", "threshold"), ("--threshold-of", "thresholds"), ("--score-of", "score_of")):
        if flag in given:
            value = _parse_pairs(flag, given[flag]) if flag in _PAIR_FLAGS else given[flag]
            editor.set(f"{'model' if document.get('model') else 'dataset'}.{name}", value, flag)
    if "--merge" in given:
        editor.set("group_map", _group_map(given["--merge"], as_list(document.get("group_attribute"))), "--merge")
    if "--accept" in given:
        editor.set("accept", [*as_list(document.get("accept")), *given["--accept"]], "--accept")
    if "--target" in given:
        if document.get("fairness_target"):
            print_line("Note: --target replaces the targets of the spec file.", stderr=True)
        editor.set("fairness_target", [parse_target(text) for text in given["--target"]], "--target")

    # The evaluation table inherits the training table's columns first, and its own settings then change them.
    settings = [_parse_setting(setting) for setting in given.get("--set", [])]
    for field, value in settings:
        if not field.startswith("evaluation_dataset."):
            editor.set(field, value, "--set")
    if "--evaluation" in given:
        if not document.get("evaluation_dataset") and isinstance(dataset := document.get("dataset"), dict):
            document["evaluation_dataset"] = {key: item for key, item in dataset.items() if key not in _NOT_INHERITED}
        editor.set("evaluation_dataset.uri", given["--evaluation"], "--evaluation")
    for field, value in settings:
        if field.startswith("evaluation_dataset."):
            editor.set(field, value, "--set")

    _set_target_options(document, given)
    if "--row-outputs" in given:
        document["row_outputs"] = True
    if "--explain" in given:
        document["explain"] = document.get("explain") or {}
    if "--compare" in given:
        editor.set("compare", [_candidate(text, document) for text in given["--compare"]], "--compare")
    if document.get("policy") is not None:
        document = _under_policy(document, given)
    recognise_architecture(document)
    if kind != "study" and not document.get("group_attribute"):
        raise EvenhandError("Name the column of groups, with --group or the spec's group_attribute.")
    return with_declared_types(KINDS[kind].spec, document)
