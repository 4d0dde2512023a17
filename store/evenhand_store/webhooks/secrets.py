"""Each project's webhooks are signed with a key of its own, so that one project cannot forge another's."""

import base64
import hmac

from evenhand_store.errors import SetupError
from evenhand_store.settings import Settings


def signing_key(settings: Settings, project: str) -> bytes:
    if settings.webhook_secret is None:
        raise SetupError("Webhooks need EVENHAND_WEBHOOK_SECRET: 24 or more random characters.")
    return hmac.digest(settings.webhook_secret.get_secret_value().encode(), project.encode(), "sha256")


def receiver_secret(settings: Settings, project: str) -> str:
    """Returns the project's signing key in the form that Standard Webhooks libraries take."""
    return f"whsec_{base64.b64encode(signing_key(settings, project)).decode()}"
