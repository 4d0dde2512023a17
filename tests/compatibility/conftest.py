import json
import os
from pathlib import Path

import pytest

from tests.compatibility.homes import unpack_home
from tests.compatibility.release_0_1_0.write_home import KEY
from tests.harness import processes

RELEASE = Path(__file__).with_name("release_0_1_0")


@pytest.fixture(scope="session")
def restore_home(tmp_path_factory):
    """Gives a function that unpacks the release's home. It returns the folder above it, and the jobs as served."""

    def restore():
        root = tmp_path_factory.mktemp("release")
        unpack_home(RELEASE, root, "0001")
        return root, json.loads((root / "jobs.json").read_text())

    return restore


@pytest.fixture(scope="session")
def old_home(restore_home):
    return restore_home()


@pytest.fixture(scope="session")
def old_jobs(old_home):
    return old_home[1]


@pytest.fixture(scope="session")
def upgraded_server(old_home, tmp_path_factory):
    """Today's server on the release's home, with the release's plug-ins installed."""
    package = tmp_path_factory.mktemp("site") / "old_plugin-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: old-plugin\nVersion: 1\n")
    entry_points = "[evenhand.architectures]\nold-numbers = plugin:NUMBERS\nold-images = plugin:IMAGES\n"
    (package / "entry_points.txt").write_text(entry_points)
    path = os.pathsep.join(map(str, filter(None, [package.parent, RELEASE, os.environ.get("PYTHONPATH")])))
    with processes.serve(old_home[0], tmp_path_factory.getbasetemp(), env={"PYTHONPATH": path}) as node:
        yield node


@pytest.fixture
def upgraded_api(upgraded_server):
    with upgraded_server.api(KEY) as client:
        yield client
