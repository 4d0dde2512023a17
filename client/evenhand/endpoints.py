"""Lets a job that runs with no server call an endpoint."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pydantic import ValidationError

from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

if TYPE_CHECKING:
    from evenhand_engine.context import SendRequest


def connect_here(model: ModelSpec) -> AbstractContextManager["SendRequest"]:
    """Reads the same variables as a server does. The libraries for that are loaded only when they are needed."""
    from evenhand_store.access.endpoints import AllowedEndpoints
    from evenhand_store.settings import Settings
    from evenhand_worker.endpoint_client import connect

    try:
        settings = Settings()
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise InputError(f"EVENHAND_{'__'.join(map(str, fault['loc'])).upper()}: {fault['msg']}") from None
    return connect(AllowedEndpoints.of(settings, None, model.credential), model)
