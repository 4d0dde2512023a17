"""The pages that a browser gets at addresses where the API answers with JSON."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from evenhand_report.site.notices import signing_keys_page
from evenhand_report.site.policy_pages import policy_list_page
from evenhand_schemas.kinds import PUBLIC_KINDS
from evenhand_service.auth import CurrentCaller
from evenhand_service.browsers import asks_for_html, page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_service.routes.site.requests import CurrentViewer
from evenhand_store.access.signing_keys import server_keys
from evenhand_store.policies import list_policies


class _BrowserRoute(APIRoute):
    """Leaves every request that does not ask for HTML to the API's own route."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_for_a_page = scope.get("method") == "GET" and asks_for_html(Headers(scope=scope))
        return super().matches(scope) if is_for_a_page else (Match.NONE, {})


router = APIRouter(include_in_schema=False, route_class=_BrowserRoute)


@router.get("/policies")
def policy_list(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    return page_response(policy_list_page(viewer, list_policies(gateway.database, caller.project)))


@router.get("/signing-keys")
def signing_keys(viewer: CurrentViewer, gateway: CurrentGateway) -> Response:
    return page_response(signing_keys_page(viewer, server_keys(gateway.database)))


def open_page(request: Request, caller: CurrentCaller, name: str) -> Response:
    page = "report" if request.url.path.startswith("/monitors/") else "page"
    return RedirectResponse(f"./{quote(name, safe='@')}/{page}", 303)


for _plural in ("policies", "monitors", *(kind.plural for kind in PUBLIC_KINDS.values())):
    router.add_api_route(f"/{_plural}/{{name}}", open_page)
