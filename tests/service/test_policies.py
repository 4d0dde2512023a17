import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.policy import PolicySpec, PolicyTerms, WeakensPolicyError, apply_policy
from evenhand_store.access.keys import create_key
from evenhand_store.database.connections import connect
from evenhand_store.settings import Settings
from tests.harness import processes
from tests.harness.decisions import decisions

RATIO = {"metric": "impact_ratio", "min": 0.8}
POLICY = {"fairness_target": RATIO, "min_group_size": 30, "accept": ["rows_dropped"]}
COLUMNS = {"prediction": "approved", "label": "repaid"}


@pytest.fixture
def spec(tmp_path):
    decisions(0, (0.6, 0.3)).to_csv(tmp_path / "loans.csv")
    return {"dataset": {"uri": str(tmp_path / "loans.csv")} | COLUMNS, "group_attribute": "sex"}


def test_a_spec_uses_the_newest_version_or_the_one_it_names(api, spec):
    versions = [
        api.put("/policies/lending", json=POLICY | {"fairness_target": RATIO | {"min": low}}) for low in (0.3, 0.8)
    ]
    assert [each.json() for each in versions] == [{"name": "lending", "version": number} for number in (1, 2)]
    for name, version, verdict in (("lending", 2, "fail"), ("lending@1", 1, "pass")):
        result = api.result(spec | {"policy": name})
        assert (result["policy"], result["verdict"]) == ({"name": "lending", "version": version}, verdict)
    assert api.job("/policies/lending@1")["spec"]["fairness_target"]["min"] == 0.3
    assert [each["version"] for each in api.job("/policies") if each["name"] == "lending"] == [2]
    assert [api.post("/audits", json=spec | {"policy": name}).status_code for name in ("lending@3", "none", 5)] == [
        422
    ] * 3


def test_added_targets_and_a_filter_are_shown_and_the_policy_still_decides(api, spec):
    api.put("/policies/strict", json=POLICY | {"allow": {"filter": ["id != 0-1"]}})
    spec["dataset"]["filter"] = "id != 0-1"
    job = api.run(spec | {"policy": "strict", "fairness_target": {"metric": "accuracy_gap", "max": 0.5}})
    result = job["result"]
    assert [(each["metric"], each["verdict"], each["from_policy"]) for each in result["targets"]] == [
        ("impact_ratio", "fail", True),
        ("accuracy_gap", "pass", False),
    ]
    assert (result["filter"], job["policy"]) == (["id != 0-1"], "strict@1")
    page = api.get(f"/audits/{job['id']}/report").text
    assert "Policy: strict, version 1." in page
    assert re.search(r"at least 0.8\d*, at 95% confidence, set by the policy.*, added by the spec", page, re.DOTALL)
    assert "Only rows where id != 0-1 were kept, which left out 1 row." in page


def test_a_repair_takes_its_targets_from_a_policy(api):
    api.put("/policies/repairs", json=POLICY)
    spec = {"dataset": {"uri": "example://loans.csv", "label": "repaid", "score": "score"}, "group_attribute": "sex"}
    spec |= {"method": {"name": "threshold", "per_group": True}, "max_accuracy_drop": 0.1}
    result = api.result(spec | {"policy": "repairs"}, "remediations")
    assert (result["policy"]["name"], result["after"]["targets"][0]["min"]) == ("repairs", 0.8)
    assert [result[when]["targets"][0]["from_policy"] for when in ("before", "after")] == [True, True]


def test_a_retired_version_gates_no_new_job_and_keeps_all_that_it_gated(server, api, spec, tmp_path):
    with evenhand.Client(server.url) as client:
        for low in (0.2, 0.3):
            client.put_policy("aging", {"fairness_target": RATIO | {"min": low}})
        (job := client.audit(spec | {"policy": "aging"})).download_evidence(tmp_path / "evidence.zip")
        watching = {"name": "aging", "dataset": COLUMNS, "group_attribute": "sex", "policy": "aging@2"}
        monitor = client.create_monitor(watching)

        retired = client.retire_policy("aging@2")
        assert (retired.version, client.retire_policy("aging@2").retired_at) == (2, retired.retired_at)
        assert [each.version for each in client.policies() if each.name == "aging"] == [1]
        assert api.result(spec | {"policy": "aging"})["policy"]["version"] == 1
        client.retire_policy("aging@1")
        for route, body in (("audits", spec | {"policy": "aging"}), ("monitors", watching)):
            refusal = api.post(f"/{route}", json=body)
            assert (refusal.status_code, '"aging@2" was retired on' in refusal.json()["detail"]) == (422, True)
        with pytest.raises(evenhand.EvenhandError, match="was retired"):
            client.audit(spec | {"policy": "aging@1"})
        assert [api.post(f"/policies/{name}/retire").status_code for name in ("aging", "aging@3")] == [422, 404]

        assert (job.wait().policy.version, evenhand.verify(tmp_path / "evidence.zip", client=client).faults) == (2, [])
        assert (monitor.wait(monitor.send(decisions(0))).status, monitor.state) == ("judged", "ok")
        assert client.put_policy("aging", POLICY).version == client.policy("aging").version == 3


@pytest.mark.parametrize(
    "weakening",
    [
        {"fairness_target": RATIO | {"min": 0.5}},
        {"fairness_target": RATIO | {"confidence": 0.5}},
        {"fairness_target": [RATIO, RATIO | {"rule": "point"}]},
        {"min_group_size": 5000},
        {"accept": ["constant_prediction"]},
        {"group_attribute": "region"},
        {"bins": {"AGE": [99]}},
        {"memberships": {"Age": ["north", "south"]}},
        {"positive_label": 0},
    ],
)
def test_each_way_to_weaken_a_policy_is_refused_by_name(lone_api, weakening):
    lone_api.put("/policies/p", json=POLICY | {"group_attribute": "age", "bins": {"age": [40]}, "positive_label": 1})
    refusal = lone_api.post("/audits", json={"dataset": {"uri": "a.csv"} | COLUMNS, "policy": "p"} | weakening)
    assert (refusal.status_code, [error["field"] for error in refusal.json()["errors"]]) == (422, [*weakening])


TARGETS = st.fixed_dictionaries(
    {"metric": st.sampled_from(["impact_ratio", "worst_group_accuracy"]), "min": st.sampled_from([0.5, 0.8])},
    optional={"advisory": st.booleans(), "confidence": st.sampled_from([0.9, 0.99]), "control_for": st.just("job")},
)
TERMS = {"min_group_size": st.integers(1, 3), "accept": st.lists(st.sampled_from("ab"), max_size=1)}


@given(
    st.fixed_dictionaries({"fairness_target": st.lists(TARGETS, min_size=1, max_size=3)}, optional=TERMS),
    st.fixed_dictionaries({}, optional=TERMS | {"fairness_target": st.lists(TARGETS, max_size=2)}),
)
def test_whatever_is_accepted_holds_the_whole_policy_and_applying_it_again_changes_nothing(terms, own):
    policy, base = PolicySpec(**terms), {"dataset": {"uri": "a.csv"} | COLUMNS, "group_attribute": "sex"}
    try:
        merged = apply_policy(base | own, PolicyTerms(**own), policy, "p@1")
    except WeakensPolicyError:
        return
    spec = AuditSpec(**merged)
    assert all(target in spec.targets for target in policy.fairness_target)
    assert (spec.min_group_size <= policy.min_group_size, spec.accept) == (True, policy.accept)
    again = PolicyTerms(**{name: merged[name] for name in PolicyTerms.model_fields if name in merged})
    assert apply_policy(merged, again, policy, "p@1") == merged


def test_writers_at_once_each_get_a_version_of_their_own(lone_api):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: lone_api.put("/policies/busy", json=POLICY).json()["version"], range(16))
    assert sorted(answers) == [*range(1, 17)]


def test_only_an_admin_writes_policies_or_deletes_what_they_gate_and_evidence_names_the_key(spec, tmp_path):
    with processes.serve(tmp_path, tmp_path) as node:
        node.until_logged("Gateway started")
        database = connect(Settings(home=tmp_path / "home").database)
        admin = node.api(create_key(database, "bank", is_admin=True))
        pipeline = node.api(create_key(database, "bank", name="nightly", allow=[str(tmp_path)]))
        stranger = node.api(create_key(database, "shop", is_admin=True))
        assert [each.put("/policies/p", json=POLICY).status_code for each in (pipeline, admin)] == [403, 200]
        gated, free = pipeline.submit(spec | {"policy": "p"}), pipeline.submit(spec)
        monitor = {"name": "m", "dataset": COLUMNS, "group_attribute": "sex", "policy": "p"}
        monitor = pipeline.post("/monitors", json=monitor).headers["Location"]
        job = pipeline.finish(gated)

        evidence = zipfile.ZipFile(io.BytesIO(pipeline.get(f"{gated}/evidence").content))
        manifest = json.loads(evidence.read("manifest.json"))
        assert manifest["submitted_by"] == {"key_id": job["submitted_by"], "name": "nightly"}
        assert (manifest["policy"], json.loads(evidence.read("policy.json"))["spec"]) == (
            {"name": "p", "version": 1},
            POLICY,
        )
        assert [stranger.get(path).status_code for path in ("/policies/p", monitor, f"{gated}/evidence")] == [404] * 3
        retirements = [each.post("/policies/p@1/retire") for each in (pipeline, stranger, admin)]
        assert [each.status_code for each in retirements] == [403, 404, 200]
        assert retirements[2].json()["retired_by"] == admin.job("/policies/p@1")["created_by"]
        assert [pipeline.delete(path).status_code for path in (gated, monitor, free)] == [403, 403, 204]
        assert [admin.delete(path).status_code for path in (gated, monitor)] == [204, 204]


def test_a_notebook_takes_a_policy_from_a_file_and_never_by_name(tmp_path):
    (path := tmp_path / "our lending.yaml").write_text(
        "group_attribute: sex\nfairness_target: {metric: impact_ratio, min: '0.8'}"
    )
    result = evenhand.audit(decisions(0, (0.6, 0.3)), policy=path, **COLUMNS)
    assert (result.verdict, result.policy.name, result.policy.version) == ("fail", "our-lending", None)
    for options, message in (
        ({"policy": "lending@3"}, "With no server"),
        ({"policy": path, "accept": ["x"]}, "accept"),
    ):
        with pytest.raises(evenhand.EvenhandError, match=message):
            evenhand.audit(decisions(0), group="sex", **COLUMNS, **options)


@pytest.mark.slow
def test_the_command_line_takes_a_policy_from_a_server_or_a_file(server, spec, tmp_path):
    (path := tmp_path / "cli.json").write_text(json.dumps(POLICY | {"group_attribute": "sex"}))
    remote = f"--server={server.url}"
    assert processes.command("policies", "put", "cli", path, remote).stdout == "cli@1\n"
    assert json.loads(processes.command("policies", "show", "cli@1", remote).stdout) == json.loads(path.read_text())
    assert "cli@1" in processes.command("policies", "list", remote).stdout
    audit = ["audit", spec["dataset"]["uri"], "--prediction=approved", "--no-report", "--json"]
    for flags, policy in (
        (["--policy=cli", remote], {"name": "cli", "version": 1}),
        ([f"--policy={path}"], {"name": "cli", "version": None}),
        ([f"--policy={path}", remote], None),
    ):
        done = processes.command(*audit, *flags)
        assert (done.returncode, json.loads(done.stdout)["policy"]) == (1, policy)
    for flag in ("--allow-inconclusive", "--target=impact_ratio>=0.1", "--filter=approved == 1"):
        assert processes.command(*audit, "--policy=cli", remote, flag).returncode == 2
    assert processes.command("policies", "retire", "cli@1", remote).stdout == "cli@1 is retired.\n"
