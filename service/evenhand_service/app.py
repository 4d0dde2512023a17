"""The FastAPI application."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema

from evenhand_schemas.kinds import PUBLIC_KINDS
from evenhand_schemas.resources.problem import Problem
from evenhand_schemas.specs.monitor import Acknowledgement, BatchSpec, LabelsSpec, MonitorSpec
from evenhand_service.problems import add_error_handlers
from evenhand_service.request_log import RequestLog
from evenhand_service.routes import (
    downloads,
    health,
    metrics,
    monitors,
    policies,
    sign_in,
    signing_keys,
    uploads,
)
from evenhand_service.routes.jobs import job_routes
from evenhand_service.routes.reports import report_routes
from evenhand_service.routes.site import in_place_of_json, lists, monitor_pages, new_audit
from evenhand_service.routes.site.job_pages import job_page_routes
from evenhand_service.routes.site.new_repair import repair_routes

_REFERENCE = "#/components/schemas/{model}"


def create_app() -> FastAPI:
    """Builds the application. Its routes need `app.state.gateway`, which `run_gateway` sets."""
    # It serves the scripts of /docs itself, so that the page needs no internet.
    app = FastAPIOffline(
        title="Evenhand",
        summary="A fairness gate for model releases: audit a checkpoint, repair it, verify the repair.",
        version=version("evenhand"),
        license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        description="Every example runs as it stands. The tables at `example://` are generated. [All jobs](./)",
        redoc_url=None,
        redirect_slashes=False,
    )
    app.add_middleware(RequestLog)
    add_error_handlers(app)
    # These come first, since they share their addresses with the API.
    app.include_router(in_place_of_json.router)
    for kind in PUBLIC_KINDS.values():
        app.include_router(job_routes(kind))
        app.include_router(report_routes(kind))
        app.include_router(job_page_routes(kind))
        if "fairness_target" in kind.spec.model_fields:
            app.include_router(repair_routes(kind))
    for routes in (downloads, policies, monitors, uploads, signing_keys, health, metrics):
        app.include_router(routes.router)
    for routes in (lists, monitor_pages, new_audit, sign_in):
        app.include_router(routes.router)
    _add_schemas(app)
    return app


def _add_schemas(app: FastAPI) -> None:
    """Adds to the OpenAPI document the errors, and the bodies that routes read for themselves."""
    generate = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        document = generate()
        models = (Problem, MonitorSpec, BatchSpec, LabelsSpec, Acknowledgement)
        _, found = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
        document["components"]["schemas"] = found["$defs"] | document["components"]["schemas"]
        return document

    app.openapi = openapi  # type: ignore[method-assign]
