"""Unpacks the home that a release stored, and checks that nothing in it was lost."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from tests.compatibility.release_0_1_0.write_home import STORED_ROOT


def unpack_home(release, root, revision, *, rewrite_uris=True):
    """With `rewrite_uris`, the stored URIs point into `root`, so that jobs can read the files that they name."""
    with tarfile.open(release / "home.tar.xz") as archive:
        archive.extractall(root, filter="data")
    if rewrite_uris:
        for path in filter(Path.is_file, root.rglob("*")):
            path.write_bytes(path.read_bytes().replace(STORED_ROOT.encode(), bytes(root)))
    (root / "home/databases").mkdir()
    with closing(sqlite3.connect(root / "home/databases/jobs.sqlite")) as database:
        database.executescript((root / "jobs.sql").read_text())
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [(revision,)]


def assert_contains(new, old, place=""):
    """Every field of the old document is in the new one, with the same value. Fields may have been added."""
    if isinstance(old, dict):
        for name in old:
            assert name in new, f"{place}.{name} is lost"
            assert_contains(new[name], old[name], f"{place}.{name}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_contains(*pair, f"{place}.{index}")
    else:
        assert new == old, f"{place} was {old!r}, and is {new!r}"
