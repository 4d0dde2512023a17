"""Runs the pages' examples as they are written, in a copy of the demo's folder."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

from tests.harness.processes import EVENHAND, ROOT, environment

# The fixtures stand for these lines: they install, run the demo and start a server.
SET_UP = re.compile(r"^(make (demo|test)\b.*|source \.venv/bin/activate|cd evenhand-demo|evenhand serve &)$", re.M)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def folder(demo, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return shutil.copytree(demo.folder, tmp_path / "evenhand-demo")


@pytest.fixture
def run(folder, server):
    def run_script(program, script, *, named_server=True):
        """Naming the server spares each command the loading of torch."""
        env = {"PATH": f"{EVENHAND.parent}{os.pathsep}{os.environ['PATH']}", "MLFLOW_DISABLE_TELEMETRY": "true"}
        env |= {"no_proxy": "127.0.0.1"} | ({"EVENHAND_URL": server.url} if named_server else {})
        command = [*program, "-c", script.replace("http://127.0.0.1:8000", server.url)]
        return subprocess.run(command, cwd=folder, env=environment(env), capture_output=True, text=True)

    return run_script


@pytest.fixture
def follow(run):
    def follow_page(page, **options):
        """What the page's commands print. A block exits with 0 unless its comment says otherwise."""
        output = ""
        for block in blocks(page, "sh"):
            if missing := [
                tool for tool in ("curl", "jq") if re.search(rf"{tool}\b", block) and not shutil.which(tool)
            ]:
                pytest.skip(f"{missing[0]} is not installed")
            done = run(["bash", "-e"], SET_UP.sub("", block), **options)
            wanted = re.search(r"# exits (\d)", block)
            assert done.returncode == (int(wanted[1]) if wanted else 0), block + done.stdout + done.stderr
            assert "Traceback" not in done.stderr
            output += done.stdout
        return output

    return follow_page


def test_the_readme(follow, folder):
    output = follow("README.md", named_server=False)
    assert "FAIL: The selection rate for Black" in output
    assert "By race" in (folder / "audit-report.html").read_text()
    before, after = re.search(r"PASS: The repair took the impact ratio by sex from (\S+) to (\S+)", output).groups()
    assert (float(before), float(after)) == pytest.approx((0.66, 0.89), abs=0.02)
    assert (folder / "fairer.safetensors").stat().st_size == (folder / "model.safetensors").stat().st_size


def test_a_first_audit(follow, folder):
    assert "PASS: The repair took" in follow("docs/first-audit.md")
    assert (folder / "fairer.safetensors").read_bytes() == (folder / "repaired.safetensors").read_bytes()
    assert yaml.safe_load((folder / "draft.yaml").read_text())["model"]["architecture"] == "mlp"
    [shown] = blocks("docs/first-audit.md", "yaml")
    assert yaml.safe_load(shown) == yaml.safe_load((folder / "audit.yaml").read_text())


def test_the_command_line(follow, folder):
    output = follow("docs/command-line.md", named_server=False)
    assert "Since the earlier audit, the" in output
    assert "width 32" in output
    assert output.endswith("/report\nsucceeded\n")
    assert (folder / "visits.md").read_text().startswith("## Fairness audit: fail")


def test_reports(follow, folder):
    follow("docs/reports.md")
    starts = {path.suffix: path.read_text()[:5] for path in folder.glob("gate.*")}
    assert starts == {".html": "<!doc", ".md": "## Fa", ".xml": "<?xml", ".csv": '"stag'}


def test_the_python_client(run, folder):
    done = run([sys.executable], "".join(blocks("docs/python.md", "python")[3:]), named_server=False)
    assert done.stdout.endswith("fail -> pass\n"), done.stderr
    assert (folder / "release.safetensors").read_bytes() == (folder / "repaired.safetensors").read_bytes()


def test_the_curl_and_mlflow_pipelines(follow, run, folder):
    if not shutil.which("jq"):
        pytest.skip("jq is not installed")
    [report] = re.findall(r"^fail: see (.*)$", follow("docs/pipelines.md"), re.M)
    assert "The selection rate for Black" in (folder / report).read_text()
    for table in ("test.csv", "absent.csv"):
        assert run(["bash"], f"../examples/curl/gate.sh {table}").returncode == 2

    with closing(sqlite3.connect(folder / "mlflow.db")) as mlflow:
        metrics = dict(mlflow.execute("select key, value from metrics"))
        assert dict(mlflow.execute("select key, value from model_version_tags")) == {"fairness": "fail"}
    [logged] = folder.glob("mlruns/**/fairness/report.html")
    assert f"is {metrics['fairness/impact_ratio']:.3f} times" in logged.read_text()


def test_the_workflow_runs_the_documented_command():
    workflow = yaml.safe_load((ROOT / "examples/github-actions/fairness.yml").read_text())
    [command] = [step["run"] for step in workflow["jobs"]["audit"]["steps"] if step.get("name") == "Audit"]
    assert any(block.startswith(f"{command}   #") for block in blocks("docs/pipelines.md", "sh"))
