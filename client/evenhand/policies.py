"""Writes a policy into a spec before the spec is checked."""

import re
from pathlib import Path
from typing import Any

from evenhand.errors import EvenhandError
from evenhand.spec_files import is_policy_file, read_spec
from evenhand.specs import check_document
from evenhand_schemas.specs.policy import Policy, PolicySpec, PolicyTerms, WeakensPolicyError, apply_policy


def read_policy(path: Path) -> PolicySpec:
    try:
        return check_document(read_spec(path), PolicySpec, strict=False)
    except EvenhandError as error:
        raise EvenhandError(f"The policy {path} cannot be used. {error}") from None


def with_policy(document: dict[str, Any], policy: PolicySpec, reference: str) -> dict[str, Any]:
    own_terms = {name: document[name] for name in PolicyTerms.model_fields if name in document}
    try:
        return apply_policy(document, check_document(own_terms, PolicyTerms, strict=False), policy, reference)
    except WeakensPolicyError as error:
        raise EvenhandError(str(error)) from None


def with_stored_policy(document: dict[str, Any], policy: Policy) -> dict[str, Any]:
    try:
        policy.refuse_if_retired()
    except WeakensPolicyError as error:
        raise EvenhandError(str(error)) from None
    return with_policy(document, policy.spec, policy.reference)


def with_policy_file(document: dict[str, Any]) -> dict[str, Any]:
    """For a job that runs here. A result would otherwise carry the name of a policy that it was never judged by."""
    if (policy := document.get("policy")) is None:
        return document
    if not isinstance(policy, str) or not is_policy_file(policy):
        raise EvenhandError(f'With no server, a policy is a YAML or JSON file, and "{policy}" is not.')
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", Path(policy).stem).strip("._-")[:100] or "policy"
    return with_policy(document, read_policy(Path(policy)), name)
