"""Turns a spec into the values of a form, and a form that was sent into a spec. No setting is lost on the way."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from decimal import Decimal
from typing import Any

from evenhand_report.site.demands import HARMS, Harm
from evenhand_report.site.inputs import FormError, lines_of, read_number, read_pairs
from evenhand_report.site.spec_fields import AUDIT_FIELDS, FIELDS_WITHOUT_A_MODEL, SpecField
from evenhand_schemas.base import as_list
from evenhand_schemas.specs.job import JobSpec

Document = dict[str, Any]
_FILES = ("dataset.uri", "model.uri")
_NAMED_TAGS = ("model", "release")


class Form(dict[str, list[str]]):
    """Each input's values, by its name."""

    def one(self, name: str) -> str:
        return next(iter(self.get(name, [])), "")


def value_at(document: Document, path: str) -> Any:
    value: Any = document
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def set_at(document: Document, path: str, value: Any) -> None:
    *parents, last = path.split(".")
    for name in parents:
        if not isinstance(document := document.setdefault(name, {}), dict):
            raise ValueError(f"{name} has no fields of its own")
    document[last] = value


def _set_once(document: Document, path: str, value: Any) -> None:
    """A second value must not replace the first unseen, since that could drop a target or a filter."""
    if value_at(document, path) is not None:
        raise ValueError(f"{path} is given twice. Keep one of the two, or give several values as one list")
    set_at(document, path, value)


def _remove(document: Document, path: str) -> None:
    name, _, rest = path.partition(".")
    if rest and isinstance(document.get(name), dict):
        _remove(document[name], rest)
    if not rest or not document.get(name):
        document.pop(name, None)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise FormError(field, str(error)) from error


def take_fields(document: Document, fields: Sequence[SpecField]) -> Form:
    """Moves into a form each value that its input can show."""
    form = Form()
    for field in fields:
        value = value_at(document, field.path)
        if value is None or value == [] or field.input.can_show(value):
            form[field.path] = [] if value is None else [field.input.write(value)]
            _remove(document, field.path)
    return form


def put_fields(document: Document, form: Form, fields: Sequence[SpecField]) -> None:
    for field in fields:
        if field.input.is_filled(text := form.one(field.path)):
            with _blaming(field.path):
                set_at(document, field.path, field.input.read(text))


def form_of_audit(spec: Document) -> Form:
    document = deepcopy(spec)
    # The form of a table of answers has no inputs for a model, so those settings stay among the other ones.
    form = take_fields(document, AUDIT_FIELDS if document.get("model") else FIELDS_WITHOUT_A_MODEL)
    for path in _FILES:
        form[path] = as_list(value_at(document, path))
        _remove(document, path)
    form |= {name: as_list(document.pop(name, None)) for name in ("group_attribute", "accept")}
    form["policy"] = [(document.pop("policy", None) or "").partition("@")[0]]
    tags = JobSpec(tags=document.pop("tags", [])).tag_list
    for name in _NAMED_TAGS:
        if tag := next((tag for tag in tags if tag.startswith(f"{name}=")), None):
            tags.remove(tag)
            form[f"tag.{name}"] = [tag.partition("=")[2]]
    form["tags"] = ["\n".join(tags)]
    own_targets = as_list(document.pop("fairness_target", None))[document.pop("policy_targets", None) or 0 :]
    if others := [target for target in own_targets if not _take_harm(target, form)]:
        document["fairness_target"] = others
    form["other"] = ["\n".join(f"{path}: {json.dumps(value)}" for path, value in _settings(document))]
    return form


def _take_harm(target: Document, form: Form) -> bool:
    for harm in HARMS:
        is_plain = harm.side in target and target == harm.question | {harm.side: target[harm.side]}
        if (
            is_plain
            and not _looks_like_a_share(harm, target[harm.side])
            and harm.name not in form.setdefault("harm", [])
        ):
            form["harm"].append(harm.name)
            form[f"bound.{harm.name}"] = [f"{(Decimal(str(target[harm.side])) * harm.scale).normalize():f}"]
            return True
    return False


def _looks_like_a_share(harm: Harm, bound: float) -> bool:
    """Typed where a percentage is wanted, a share such as 0.8 would let every model pass."""
    return harm.side == "min" and harm.scale > 1 and bound * harm.scale <= 1


def _settings(document: Document) -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        if name in ("dataset", "model") and isinstance(value, dict):
            yield from ((f"{name}.{part}", each) for part, each in value.items() if each is not None)
        elif value is not None:
            yield name, value


def audit_of_form(form: Form, parse_json: Callable[[str], Any]) -> Document:
    """`parse_json` raises `ValueError` for a text that is not JSON."""
    document: Document = {}
    with _blaming("other"):
        for path, text in read_pairs(form.one("other"), ":"):
            _set_once(document, path, parse_json(text) if text[0] in '[{"' or _is_scalar(text) else text)
    for field in AUDIT_FIELDS:
        if field.input.is_filled(form.one(field.path)) and value_at(document, field.path) is not None:
            raise FormError(field.path, "this is given under Other settings too. Remove one of the two")
    put_fields(document, form, AUDIT_FIELDS)
    with _blaming("other"):
        for path in filter(form.one, (*_FILES, "policy")):
            _set_once(document, path, form.one(path))
    for name in filter(form.get, ("group_attribute", "accept")):
        document[name] = [*form[name], *as_list(document.get(name))]
    named = [f"{name}={value}" for name in _NAMED_TAGS if (value := form.one(f"tag.{name}").strip())]
    if tags := [*named, *lines_of(form.one("tags"))]:
        with _blaming("other"):
            _set_once(document, "tags", tags)
    chosen = [_target(harm, form) for harm in HARMS if harm.name in form.get("harm", [])]
    if targets := [*chosen, *as_list(document.get("fairness_target"))]:
        document["fairness_target"] = targets
    elif not (document.get("policy") or form.one("only_measure")):
        raise FormError("fairness_target", "choose a harm or a policy, or choose to measure with no verdict")
    if not (document.get("policy") or document.get("group_attribute")):
        raise FormError("group_attribute", "choose at least one column")
    return document


def _is_scalar(text: str) -> bool:
    return text in ("true", "false", "null") or text.lstrip("-").replace(".", "", 1).replace("e-", "", 1).isdigit()


def _target(harm: Harm, form: Form) -> Document:
    with _blaming(f"bound.{harm.name}"):
        # Bounds are exact, and 0.7 / 100 in floating point is not 0.007.
        bound = Decimal(str(read_number(form.one(f"bound.{harm.name}")))) / harm.scale
        if _looks_like_a_share(harm, float(bound)):
            raise ValueError("give a percentage, such as 80")
    return harm.question | {harm.side: float(bound)}
