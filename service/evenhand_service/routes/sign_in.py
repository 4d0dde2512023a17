"""Signing a browser in and out."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.frame import Viewer
from evenhand_report.site.notices import sign_in_page, unsent_form_page
from evenhand_service.auth import SIGN_IN_COOKIE
from evenhand_service.bodies import FormBody
from evenhand_service.browsers import is_from_own_page, page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_store.access import sign_ins
from evenhand_store.access.keys import identify

router = APIRouter(include_in_schema=False)


def _check_origin(request: Request) -> None:
    if not is_from_own_page(request):
        raise HTTPException(403, "Only this server's own pages can sign a browser in or out.")


@router.get("/sign-in")
def sign_in_form(gateway: CurrentGateway) -> Response:
    if identify(gateway.database, None, open_without_keys=gateway.on_loopback):
        return RedirectResponse("./", 303)
    return page_response(sign_in_page("./", ""))


@router.post("/sign-in")
def sign_in(request: Request, gateway: CurrentGateway, form: FormBody) -> Response:
    _check_origin(request)
    caller = identify(gateway.database, form.one("key").strip(), open_without_keys=False)
    wanted, unsent = form.one("next"), form.one("unsent")
    if caller is None or caller.key_id is None:
        return page_response(sign_in_page("./", wanted, "This API key is unknown or revoked.", unsent), 401)
    # An address that starts with "./" cannot lead to another site.
    response: Response = RedirectResponse(f"./{wanted}", 303)
    if unsent:
        response = page_response(unsent_form_page(Viewer("./", caller.project, is_signed_in=True), wanted, unsent))
    token, is_secure = sign_ins.sign_in(gateway.database, caller.key_id), request.headers["origin"].startswith("https:")
    # With no path, the browser keeps the cookie to the prefix that it reached this server under.
    response.set_cookie(SIGN_IN_COOKIE, token, sign_ins.SIGN_IN_SECONDS, path=None, httponly=True, secure=is_secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, gateway: CurrentGateway) -> Response:
    _check_origin(request)
    sign_ins.sign_out(gateway.database, request.cookies.get(SIGN_IN_COOKIE, ""))
    response = RedirectResponse("./", 303)
    response.set_cookie(SIGN_IN_COOKIE, "", 0, path=None)
    return response
