"""The public keys that check this server's evidence."""

from fastapi import APIRouter, Response

from evenhand_schemas.results.evidence import ServerKey
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller
from evenhand_service.gateway import CurrentGateway
from evenhand_store.access.signing_keys import server_keys

router = APIRouter(tags=["operations"], responses=COMMON_PROBLEMS)


@router.get("/signing-keys")
def list_signing_keys(gateway: CurrentGateway, caller: CurrentCaller) -> list[ServerKey]:
    """Every key that has signed this server's evidence, newest first."""
    return server_keys(gateway.database)


@router.get("/signing-keys.pem", include_in_schema=False)
def download_signing_keys(gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="signing-keys.pem"'}
    return Response("".join(key.pem for key in server_keys(gateway.database)), 200, headers, "application/x-pem-file")
