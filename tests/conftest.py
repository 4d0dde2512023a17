import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import backends, processes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests run side by side, and threads that wait for each other's cores would slow them all.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("GOMP_SPINCOUNT", "3000")


# A test is slow if it lies under one of these paths, uses one of these fixtures, or is marked `slow`.
SLOW_PATHS = (
    "tests/compatibility/",
    "tests/deployment/",
    "tests/reference/",
    "tests/worker/test_lifecycle.py",
    "tests/worker/test_real_engine.py",
    "tests/worker/test_steps.py",
    "tests/engine/repair/test_onnx_repairs.py",
    "tests/engine/amplification/test_over_http.py",
)
SLOW_FIXTURES = {"broker", "postgres", "s3", "browser", "demo"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test`, and run by `make test-slow`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW_PATHS) or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that skips, unless it needs CUDA.")


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and "CUDA" not in str(report.longrepr[-1]):
        report.outcome, report.longrepr = "failed", f"This run allows no skip. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    """No test may find the predictions that another, or an earlier version of the code, has cached."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / os.urandom(8).hex()))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and checkpoints."""
    folder = os.environ.get("EVENHAND_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVENHAND_TEST_DATA does not name the folder of public data sets and checkpoints")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An embedded server with the real engine. It may read every `tmp_path`, and the test data where there is any."""
    data = [
        Path(folder).resolve() for folder in [os.environ.get("EVENHAND_TEST_DATA")] if folder and Path(folder).is_dir()
    ]
    with processes.serve(tmp_path_factory.mktemp("server"), tmp_path_factory.getbasetemp(), *data) as node:
        yield node


@pytest.fixture(scope="session")
def api(server):
    with server.api() as client:
        yield client


def _running(backend):
    if backends.find_program(backend.program) is None:
        pytest.skip(f"{backend.program} is not installed")
    with backend() as running:
        yield running


@pytest.fixture(scope="session")
def broker():
    yield from _running(backends.Redis)


@pytest.fixture(scope="session")
def postgres():
    yield from _running(backends.Postgres)


@pytest.fixture(scope="session")
def s3():
    yield from _running(backends.Seaweed)


@pytest.fixture(scope="session")
def scripted_server(tmp_path_factory):
    """An embedded server with the scripted engine. It never polls, so each job also shows that its message arrived."""
    env = processes.SCRIPTED | {"EVENHAND_POLL_SECONDS": 3600, "EVENHAND_MAX_ATTEMPTS": 3}
    with processes.serve(tmp_path_factory.mktemp("scripted"), tmp_path_factory.getbasetemp(), env=env) as node:
        yield node


@pytest.fixture
def scripted_api(scripted_server):
    with scripted_server.api() as client:
        yield client
