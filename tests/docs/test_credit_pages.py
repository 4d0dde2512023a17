"""Runs the credit example and the notebook page as they are written."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest

from tests.docs.test_examples import blocks
from tests.harness.processes import EVENHAND, ROOT, environment

pytestmark = pytest.mark.slow

INSTALL = re.compile(r"^(make install|source \.venv/bin/activate)$", re.M)


def run(program, script, folder, code=0):
    env = environment({"PATH": f"{EVENHAND.parent}{os.pathsep}{os.environ['PATH']}"})
    done = subprocess.run([*program, "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == code, script + done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("credit")
    (home / "examples").symlink_to(ROOT / "examples")
    run(["bash", "-e"], INSTALL.sub("", blocks("docs/credit-model.md", "sh")[0]), home)
    return home / "credit-example"


def test_a_trained_model_becomes_an_explained_gap_and_a_repaired_file(folder):
    _, explained, controlled, repaired = (
        run(["bash", "-e"], block, folder, code=int("# exits 1" in block))
        for block in blocks("docs/credit-model.md", "sh")[1:]
    )
    assert float(re.search(r"Female is ([\d.]+) times", explained)[1]) == pytest.approx(0.7, abs=0.05)
    assert int(re.search(r"Male and Female: employment \((\d+)%\)", explained)[1]) > 50
    assert "Proxies, which reveal sex to the model: employment." in explained
    assert "passes only with the control" in controlled
    was, now = re.search(r"Overall accuracy went from ([\d.]+)% to ([\d.]+)%", repaired).groups()
    assert float(was) - float(now) == pytest.approx(1, abs=0.6)

    [script] = blocks("docs/credit-model.md", "python")
    output = run(
        [sys.executable], f"{script}\nimport sys; assert not any('evenhand_' in m[:9] for m in sys.modules)", folder
    )
    women, men = map(float, re.findall(r"0\.\d+", output))
    assert women / men >= 0.8
    assert [*pd.read_parquet(folder / "weights.parquet").row] == [
        *range(len(pd.read_parquet(folder / "train.parquet")))
    ]


def test_the_notebook(folder):
    output = run([sys.executable], "".join(blocks("docs/python.md", "python")[:3]), folder)
    assert output.splitlines() == ["fail employment", "True", "pass LGBMClassifier"]
    assert (folder / "release.txt").read_text().startswith("tree\n")
