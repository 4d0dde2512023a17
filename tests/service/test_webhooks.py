import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from evenhand_schemas.errors import InputError
from evenhand_service.webhooks import check_webhook_url
from evenhand_store.settings import Settings
from evenhand_store.webhooks.secrets import receiver_secret
from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.scripted_engine import scripted
from tests.harness.webhooks import SECRET, webhook_receiver


@pytest.fixture
def receiver():
    """It answers the first call with a redirect, which counts as a failure and must not be followed."""
    with webhook_receiver(redirects=1) as found:
        yield found


def test_a_webhook_is_signed_for_its_project_and_sent_until_it_is_taken(receiver, tmp_path):
    host, calls = receiver
    env = {"EVENHAND_WEBHOOK_HOSTS": host, "EVENHAND_WEBHOOK_SECRET": SECRET}
    with processes.Node(tmp_path, "gateway", "--port=0", env=env) as node, node.api() as api:
        path = api.submit(scripted("a.csv") | {"webhook_url": f"http://{host}/hook/private-part"})
        job = api.post(f"{path}/cancel").json()
        eventually(lambda: node.entries("Webhook delivered"))

    assert [called for called, _, _ in calls] == ["/hook/private-part"] * 2
    _, headers, body = calls[-1]
    secret = processes.command("keys", "webhook-secret", env=env).stdout.strip()
    assert Webhook(secret).verify(body, headers) | {"spec": job["spec"], "result": None} == job
    with pytest.raises(WebhookVerificationError):
        Webhook(receiver_secret(Settings(webhook_secret=SECRET), "another")).verify(body, headers)
    assert "private-part" not in node.log_path.read_text()


ALLOWING = Settings(webhook_hosts="CI.example, hooks.example:443")


@pytest.mark.parametrize("url", ["https://ci.example/a?b", "http://Ci.Example:80", "https://hooks.example/a"])
def test_an_allowed_host_is_accepted(url):
    assert check_webhook_url(url, ALLOWING) is None


@pytest.mark.parametrize(
    "url",
    [
        "https://ci.example.other.example/",
        "https://ci.example@other.example/",
        "https://other.example#@ci.example/",
        "https://user:password@ci.example/",
        "https://ci.example:8443/",
        "http://hooks.example/",
        "ftp://ci.example/",
        "http://[",
    ],
)
def test_any_other_is_refused(url):
    with pytest.raises(InputError):
        check_webhook_url(url, ALLOWING)
