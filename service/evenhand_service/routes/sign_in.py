"""Signing a browser in and out."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.notices import sign_in_page
from evenhand_service.auth import SIGN_IN_COOKIE, is_from_own_page
from evenhand_service.bodies import FormBody
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_store.access import sign_ins
from evenhand_store.access.keys import identify

router = APIRouter(include_in_schema=False)


def _check_origin(request: Request) -> None:
    if not is_from_own_page(request):
        raise HTTPException(403, "Only this server's own pages can sign a browser in or out.")


@router.post("/sign-in")
def sign_in(request: Request, gateway: CurrentGateway, form: FormBody) -> Response:
    _check_origin(request)
    caller, wanted = (
        identify(gateway.database, form.get("key", "").strip(), open_without_keys=False),
        form.get("next", ""),
    )
    if caller is None or caller.key_id is None:
        return page_response(sign_in_page("./", wanted, "This API key is unknown or revoked."), 401)
    # An address that starts with "./" cannot lead to another site.
    response = RedirectResponse(f"./{wanted}", 303)
    token, is_secure = sign_ins.sign_in(gateway.database, caller.key_id), request.headers["origin"].startswith("https:")
    response.set_cookie(SIGN_IN_COOKIE, token, sign_ins.SIGN_IN_SECONDS, httponly=True, secure=is_secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, gateway: CurrentGateway) -> Response:
    _check_origin(request)
    sign_ins.sign_out(gateway.database, request.cookies.get(SIGN_IN_COOKIE, ""))
    response = RedirectResponse("./", 303)
    response.delete_cookie(SIGN_IN_COOKIE)
    return response
