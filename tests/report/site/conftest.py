"""Two servers for all of the site's tests.

One is embedded and has no keys. The other has keys, runs on PostgreSQL, Redis and S3, and is behind a TLS proxy with a
path prefix. Each test starts with no jobs, monitors or policies.
"""

from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

import evenhand
from evenhand_service.auth import SIGN_IN_COOKIE
from evenhand_store.access.keys import create_key, identify
from evenhand_store.access.sign_ins import sign_in
from evenhand_store.database import tables
from evenhand_store.database.connections import connect
from evenhand_store.settings import Settings
from tests.harness import processes
from tests.harness.backends import cluster_environment
from tests.harness.tls_proxy import PREFIX, tls_proxy
from tests.harness.webhooks import SECRET, webhook_receiver
from tests.report.site.servers import DESKTOP, MAX_UPLOAD_BYTES, PHONE, Person, Site

expect.set_options(timeout=60_000)
LIMITS = {"EVENHAND_MAX_UPLOAD_BYTES": MAX_UPLOAD_BYTES}


@contextmanager
def _site(node, url, database, key=None, webhook=()):
    with node.api(key) as api, evenhand.Client(node.url, key) as client:
        yield Site(url, api, client, database, key, webhook)
    database.dispose()


@pytest.fixture(scope="session")
def open_server(tmp_path_factory):
    with (
        processes.serve(tmp_path_factory.mktemp("open"), env=LIMITS, workers=1) as node,
        _site(node, node.url, connect(Settings(home=node.folder / "home").database)) as site,
    ):
        yield site


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory, broker, postgres, s3):
    folder, env = tmp_path_factory.mktemp("keyed"), cluster_environment(broker, postgres, s3) | LIMITS
    # Its worker outlives these tests, and on the shared Redis database it would take other workers' wake-ups.
    env["EVENHAND_BROKER_URL"] = f"{broker.url.removesuffix('/0')}/1"
    with ExitStack() as stack:
        host, calls = stack.enter_context(webhook_receiver())
        env |= {"EVENHAND_WEBHOOK_HOSTS": host, "EVENHAND_WEBHOOK_SECRET": SECRET}
        env["EVENHAND_PUBLIC_S3_URL"] = env["AWS_ENDPOINT_URL"]
        node = stack.enter_context(processes.serve(folder, env=env, workers=1))
        url = stack.enter_context(tls_proxy(node.url, folder))
        database = connect(Settings(database_url=env["EVENHAND_DATABASE_URL"]).database)
        key = create_key(database, "red", name="risk office", is_admin=True)
        yield stack.enter_context(_site(node, url, database, key, (host, calls)))


@pytest.fixture(params=["open_server", "keyed_server"])
def site(request):
    site = request.getfixturevalue(request.param)
    with site.database.begin() as connection:
        for table in (tables.monitors, tables.jobs, tables.policies):
            connection.execute(delete(table))
    return site


@pytest.fixture
def width(site):
    """The width that a test clicks at. `Person.sees` checks each page at both."""
    return PHONE if site.key else DESKTOP


@pytest.fixture
def new_person(browser, site, width):
    """Opens a browser that has signed in. The test fails on a script's error or on a dialog."""
    faults = []

    def arrive(**options):
        viewport = {"width": width, "height": 800}
        context = stack.enter_context(browser.new_context(viewport=viewport, ignore_https_errors=True, **options))
        if site.key:
            token = sign_in(site.database, identify(site.database, site.key, open_without_keys=False).key_id)
            cookie = {"name": SIGN_IN_COOKIE, "value": token, "domain": "127.0.0.1", "path": PREFIX, "secure": True}
            context.add_cookies([cookie])
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        return Person(site, page)

    with ExitStack() as stack:
        yield arrive
    assert faults == []


@pytest.fixture
def person(new_person):
    return new_person()
