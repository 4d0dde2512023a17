"""Storing, reading and retiring policies."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path

from evenhand_schemas.specs.policy import (
    Policy,
    PolicyName,
    PolicyReference,
    PolicySpec,
    PolicyVersion,
    VersionReference,
)
from evenhand_service import examples
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller, require_admin
from evenhand_service.bodies import JsonBody, described_body
from evenhand_service.gateway import CurrentGateway
from evenhand_service.problems import problem_responses
from evenhand_service.specs import validate
from evenhand_store import policies

router = APIRouter(prefix="/policies", tags=["policies"], responses=COMMON_PROBLEMS)


@router.put(
    "/{name}",
    description=PolicySpec.__doc__,
    openapi_extra=described_body(PolicySpec, examples.POLICIES),
    responses=problem_responses({413: "The body is too large.", 422: "The name or the body is not valid."}),
)
def put_policy(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    name: Annotated[
        PolicyName, Path(description="Letters, digits, dots, hyphens and underscores.", examples=["lending"])
    ],
    document: JsonBody,
) -> PolicyVersion:
    require_admin(caller, "write a policy")
    return policies.add_version(gateway.database, caller, name, validate(document, PolicySpec))


@router.get("", response_model_exclude_unset=True)
def list_policies(gateway: CurrentGateway, caller: CurrentCaller) -> list[Policy]:
    """Each of this project's policies, in the version that its name alone stands for."""
    return policies.list_policies(gateway.database, caller.project)


@router.get(
    "/{name}",
    response_model_exclude_unset=True,
    responses=problem_responses({404: "This project has no such policy.", 422: "The name is not valid."}),
)
def get_policy(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    name: Annotated[PolicyReference, Path(description="A name, or NAME@VERSION.", examples=["lending"])],
) -> Policy:
    """The version that is named, or else the newest that is not retired. If all are retired, it is the newest."""
    if policy := policies.find_policy(gateway.database, caller.project, PolicyVersion.parse(name)):
        return policy
    raise HTTPException(404, f'There is no policy "{name}".')


@router.post(
    "/{name}/retire",
    response_model_exclude_unset=True,
    responses=problem_responses({404: "This project has no such version.", 422: "The name has no version."}),
)
def retire_policy(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    name: Annotated[VersionReference, Path(description="NAME@VERSION.", examples=["lending@1"])],
) -> Policy:
    """Retire a version, so that no new spec can name it. Its jobs, evidence and monitors stay as they are."""
    require_admin(caller, "retire a policy")
    if policy := policies.retire_version(gateway.database, caller, PolicyVersion.parse(name)):
        return policy
    raise HTTPException(404, f'There is no policy "{name}".')
