import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torchvision
import yaml
from PIL import Image
from typer.testing import CliRunner

from evenhand.cli.main import app
from tests.report.examples import HOSTILE, people, save_model

COLUMNS = ["t.csv", "--label=y", "--prediction=y_hat", "--group=group"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("EVENHAND_URL", "EVENHAND_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    # 600 of 1,000 are selected against 800 of 1,000: an impact ratio of 0.75.
    rows = ["1,1,a"] * 600 + ["0,0,a"] * 400 + ["1,1,b"] * 800 + ["1,0,b"] * 200
    Path("t.csv").write_text("\n".join(["y,y_hat,group", *rows]))


@pytest.fixture(params=["here", "on a server"])
def where(request):
    return [] if request.param == "here" else [f"--server={request.getfixturevalue('server').url}"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_compas_goes_to_a_table_a_report_and_a_fail_with_no_server(shared):
    columns = ["--label", "label_value", "--prediction", "score", "--group", "race"]
    done = run("audit", shared / "data/compas/compas.csv", *columns, "--target", "impact_ratio>=0.8")
    [line] = [line for line in done.stdout.splitlines() if "│ African-American" in line]
    assert done.exit_code == 1
    assert f"{805 / 1795:.1%}" in line
    assert f"{(79 / 377) / (12 / 18):.3f}" in Path("audit-report.html").read_text()
    assert "Native American (of only 18 rows)" in Path("audit-report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ([], 0),
        (["--target=impact_ratio>=0.6"], 0),
        (["--target=impact_ratio>=0.9"], 1),
        (["--target=impact_ratio>=0.9", "--allow-inconclusive"], 1),
        (["--target=impact_ratio>=0.75"], 3),
        (["--target=impact_ratio>=0.75", "--allow-inconclusive"], 0),
        (["--target=impact_ratio>=0.75", "--rule=point"], 0),
    ],
)
def test_the_exit_code_follows_the_verdict(flags, code):
    assert run("audit", *COLUMNS, *flags).exit_code == code


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target=impact_ratio"], "in quotes"),
        (["--target=impact_ratio<=0.8"], "would pass unfair models"),
        (["--target=accuracy_gap<=5"], "write 5% as 0.05"),
        (["--set=dataset.wieght=y"], "did you mean weight"),
        (["--spec=absent.yaml"], "absent.yaml does not exist"),
        (["--prediction=y"], "--prediction takes one value, and was given 2 times"),
        (["--score=y", "--score=y_hat"], "--score takes one column"),
        (["--set=dataset.label=y_hat"], "dataset.label is set twice"),
        (["--prediction-map=1=0", "--prediction-map=1=1"], "once for each old value"),
        (["--report=r.pdf"], "must end in one of"),
        (["--report=t.csv", "--overwrite"], "t.csv is named twice"),
    ],
)
def test_a_mistake_is_an_error_that_names_its_cause_and_writes_nothing(flags, cause):
    table = Path("t.csv").read_bytes()
    done = run("audit", *COLUMNS, *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"t.csv": table}


def test_json_is_all_of_standard_output_and_a_failed_job_is_an_error(where):
    done = run("audit", *COLUMNS, "--target=impact_ratio>=0.9", "--json", *where)
    assert (done.exit_code, json.loads(done.stdout)["targets"][0]["value"]) == (1, 0.75)
    done = run("audit", *COLUMNS, "--group=absent", *where)
    assert done.exit_code == 2
    assert 'no column "absent"' in done.stderr


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ("a,1\na,0\nb,0\nb,0\n", ["--columns=g,p", "--prediction=p"]),
        ("g,p\na,1\na,0\na,-1\nb,0\nb,0\n", ["--prediction=p", "--unknown=-1"]),
        ("g,p\na,0\na,1\nb,1\nb,1\n", ["--prediction=p", "--prediction-map=0=1", "--prediction-map=1=0"]),
        ("g,s\na,0.1\na,0.9\nb,0.8\nb,0.7\n", ["--score=s", "--score-of=0", "--positive-label=1"]),
        ("g,s0,s1\na,0.1,0.9\na,0.9,0.1\nb,0.8,0.2\nb,0.7,0.3\n", ["--score=0=s0", "--score=1=s1"]),
    ],
)
def test_flags_say_how_a_table_was_saved(table, flags, where):
    Path("t.csv").write_text(table)
    groups = json.loads(run("audit", "t.csv", "--group=g", *flags, "--json", *where).stdout)["breakdowns"][0]["groups"]
    assert [group["metrics"]["selection_rate"]["value"] for group in groups] == [0.5, 0]


def test_a_doubt_blocks_the_release_until_it_is_accepted(where):
    Path("t.csv").write_text(Path("t.csv").read_text() + "\n-1,1,a" * 50)
    flags = [*COLUMNS, "--positive-label=1", "--target=impact_ratio>=0.6", *where]
    assert run("audit", *flags, "--allow-inconclusive").exit_code == 3
    done = run("audit", *flags, "--accept=unknown_label")
    assert (done.exit_code, "Accepted doubt (unknown_label)" in done.stdout) == (0, True)


def test_a_doubt_with_no_target_is_no_success_and_the_job_list_shows_it(server):
    Path("t.csv").write_text(Path("t.csv").read_text() + "\n-1,1,a" * 50)
    flags = [*COLUMNS, "--positive-label=1", "--tag=doubted", f"--server={server.url}"]
    done = run("audit", *flags, "--allow-inconclusive")
    assert (done.exit_code, "IN DOUBT: " in done.stdout) == (3, True)
    assert run("audit", *flags, "--accept=unknown_label").exit_code == 0
    listing = ["jobs", "list", *flags[-2:]]
    assert [job["doubt_codes"] for job in json.loads(run(*listing, "--json").stdout)] == [[], ["unknown_label"]]
    assert run(*listing).stdout.count("Doubt: unknown label") == 1
    found = [run("jobs", "list", flags[-1], "--json", "--search=OUBTED", *more) for more in ([], ["--policy=none"])]
    assert [len(json.loads(each.stdout)) for each in found] == [2, 0]
    with server.api() as api:
        page = api.get("/?tag=doubted").text
    texts = (">in doubt<", "<small>Doubt: unknown label", "<small>Accepted despite: unknown label")
    assert list(map(page.count, texts)) == [1, 1, 1]


def test_no_file_is_replaced_unasked_and_no_input_even_then():
    Path("audit-report.html").write_text("mine")
    assert run("audit", *COLUMNS).stderr.endswith("Report: audit-report-2.html\n")
    assert run("audit", *COLUMNS, "--report=audit-report.html").exit_code == 2
    assert Path("audit-report.html").read_text() == "mine"
    assert run("audit", *COLUMNS, "--report=audit-report.html", "--report=then.json", "--overwrite").exit_code == 0
    assert "0.750" in Path("audit-report.html").read_text()

    assert run("audit", *COLUMNS, "--baseline=then.json").exit_code == 0
    for source in (["--baseline=then.json", *COLUMNS], [".", *COLUMNS[1:]]):
        assert "Choose another name" in run("audit", *source, "--report=then.json", "--overwrite").stderr


def test_names_cannot_drive_the_terminal():
    people(HOSTILE[6:8], 10).to_csv("t.csv", index=False)
    output = run("audit", *COLUMNS).stdout
    assert r"\x1b[31mred[/bold]" in output
    assert not set(output) & {"\x1b", "\u202e"}


def test_a_repair_saves_its_model_and_exits_by_the_verdict_after(where):
    people(["North", "South"], 1500).to_csv("t.csv", index=False)
    save_model("m.safetensors")
    flags = ["--model=m.safetensors", "--architecture=mlp", "--input=x0", "--input=x1", "--label=y", "--group=group"]
    flags += ["--accept=no_evaluation_dataset"]
    done = run("remediate", "t.csv", *flags, "--target=impact_ratio>=0.7", "--method=last_layer", "--json", *where)
    result = json.loads(done.stdout)
    assert (result["before"]["verdict"], result["after"]["verdict"], done.exit_code) == ("fail", "pass", 0), result[
        "reason"
    ]
    assert hashlib.sha256(Path("repaired-model.safetensors").read_bytes()).hexdigest() == result["model"]["sha256"]


@pytest.fixture
def repair_flags():
    people(["North", "South"], 1500).to_csv("t.csv", index=False)
    return ["remediate", "t.csv", "--score=score", "--label=y", "--group=group", "--method=threshold"]


def test_a_repair_that_missed_exits_with_1_even_if_inconclusive_is_allowed(repair_flags, where):
    flags = ["--target=impact_ratio>=0.999", "--max-accuracy-drop=0", "--allow-inconclusive", "--report=r.xml"]
    done = run(*repair_flags, *flags, *where)
    assert (done.exit_code, "MISSED: " in done.stdout) == (1, True)
    assert 'type="missed"' in Path("r.xml").read_text()


def test_a_rule_is_never_saved_under_a_models_name(repair_flags, where):
    done = run(*repair_flags, "--target=impact_ratio>=0.7", "--output=fixed.onnx", *where)
    assert done.exit_code == 2
    assert "fixed.json" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_policy_file_and_a_model_file_are_both_used():
    Path("policy.yaml").write_text("fairness_target: {metric: impact_ratio, min: 0.9}")
    Path("model.yaml").write_text("dataset: {uri: t.csv, prediction: y_hat}\ngroup_attribute: group")
    assert run("audit", "--spec=policy.yaml", "--spec=model.yaml").exit_code == 1
    assert run("audit", "model.yaml", "--spec=policy.yaml").exit_code == 1


def test_a_draft_names_the_network_and_its_images_are_uploaded_with_the_table(server):
    safetensors.torch.save_file(torchvision.models.squeezenet1_1(num_classes=2).state_dict(), "m.safetensors")
    Path("tables").mkdir()
    for shade in range(4):
        Image.new("L", (8, 8), 60 * shade).save(f"é {shade}.png")
    Path("tables/t.csv").write_text("file,label,sex\n" + "".join(f"../é {n}.png,{n % 2},{n // 2}\n" for n in range(4)))
    Path("draft.yaml").write_text(run("inspect", "m.safetensors", "tables/t.csv").stdout)
    draft = yaml.safe_load(Path("draft.yaml").read_text())
    assert (draft["model"]["architecture"], draft["dataset"]["input"]) == ("torchvision:squeezenet1_1", "file")

    flags = ["draft.yaml", "--size=32", "--mean=0.5", "--std=0.5", "--json"]
    here, there = (json.loads(run("audit", *flags, *more).stdout) for more in ([], [f"--server={server.url}"]))
    assert there["overall"]["n"] == 4
    assert there["overall"]["confusion"] == here["overall"]["confusion"]

    Path("tables/t.csv").write_text("".join(f"{Path.cwd()}/é {n}.png,{n % 2},{n // 2}\n" for n in range(4)))
    headless = json.loads(run("audit", *flags, "--columns=file,label,sex", f"--server={server.url}").stdout)
    assert headless["overall"]["confusion"] == here["overall"]["confusion"]


def test_help_loads_nothing_heavy_and_the_client_no_torch():
    program = (
        "import sys; from evenhand.cli.main import app; app(['audit', '--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'evenhand_schemas', 'httpx', 'sqlalchemy'} & set(sys.modules)\n"
        "import evenhand.client, evenhand.packing, evenhand.cli.running; assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_rates_that_no_row_has_are_not_shown():
    Path("t.csv").write_text("y,y_hat,group\ncat,cat,a\ndog,cat,b\ndog,dog,b\n")
    assert run("audit", *COLUMNS).exit_code == 0
    assert "Accuracy by group" in Path("audit-report.html").read_text()
    assert "Selection rate by group" not in Path("audit-report.html").read_text()


def test_a_result_is_printed_under_an_ascii_locale():
    Path("t.csv").write_text(Path("t.csv").read_text().replace(",a", ",Zürich"), encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "evenhand", "audit", *COLUMNS]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | locale)
    assert (done.returncode, "Zürich" in done.stdout) == (0, True), done.stderr
