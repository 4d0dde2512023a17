import hashlib
import json
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

import evenhand
from evenhand.cli.main import app
from evenhand_schemas.signatures import new_private_key, public_half, sign
from tests.harness import processes
from tests.harness.decisions import decisions

RATIO = {"metric": "impact_ratio", "min": 0.8}


@pytest.fixture(scope="module")
def client(server):
    with evenhand.Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def audited(client, tmp_path_factory):
    """A failed audit with a baseline and an accepted doubt: its table, its job and its evidence."""
    folder = tmp_path_factory.mktemp("evidence")
    table = decisions(0, (0.6, 0.3))
    table.loc[:40, "repaid"] = -1
    table.to_csv(folder / "loans.csv")
    spec = {"dataset": {"uri": folder / "loans.csv", "prediction": "approved", "label": "repaid"}, "positive_label": 1}
    spec |= {"group_attribute": "sex", "fairness_target": RATIO, "accept": ["unknown_label"]}
    (baseline := client.audit(spec)).wait()
    job = client.audit(spec | {"baseline": baseline.id})
    return folder / "loans.csv", job, job.download_evidence(folder / "evidence.zip")


def rewritten(evidence, path, change, *, rehash, signed_by="same"):
    with zipfile.ZipFile(evidence) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    if rehash:
        manifest = json.loads(members["manifest.json"])
        manifest["files"] = {name: hashlib.sha256(members[name]).hexdigest() for name in manifest["files"]}
        if signed_by != "same":
            manifest["signed_by"] = signed_by and dict(public_half(signed_by))
            del members["manifest.json.sig"]
        members["manifest.json"] = json.dumps(manifest).encode()
        if signed_by not in ("same", None):
            members["manifest.json.sig"] = sign(signed_by, members["manifest.json"])
        members["SHA256SUMS"] = f"{hashlib.sha256(members['manifest.json']).hexdigest()}  manifest.json\n".encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_evidence_holds_the_job_and_its_figures_repeat(audited, client, tmp_path):
    table, job, evidence = audited
    zipfile.ZipFile(evidence).extractall(tmp_path)
    assert subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path).returncode == 0
    assert evenhand.Audit.model_validate_json((tmp_path / "result.json").read_bytes()) == job.wait()
    (tmp_path / "renamed.csv").write_bytes(table.read_bytes())
    found = evenhand.verify(evidence, [tmp_path / "renamed.csv"], client=client)
    assert (found.faults, found.figures_repeated > 100, found.report_confirmed) == ([], True, True)
    assert evenhand.verify(evidence).report_confirmed
    assert [doubt.code for doubt in found.manifest.accepted_doubts] == ["unknown_label"]
    assert [*found.manifest.inputs.values()] == [hashlib.sha256(table.read_bytes()).hexdigest()]


def test_a_change_to_any_file_is_found(audited, tmp_path):
    names = zipfile.ZipFile(audited[2]).namelist()
    changes = [lambda members, name=name: members.update({name: b" " + members[name]}) for name in names[:-1]]
    changes += [lambda members: members.pop("report.html"), lambda members: members.update({"note.txt": b""})]
    for change in changes:
        assert evenhand.verify(rewritten(audited[2], tmp_path / "changed.zip", change, rehash=False)).faults
    with pytest.raises(evenhand.EvenhandError, match="not a zip of evidence"):
        evenhand.verify(audited[0])


def forge(members):
    result = json.loads(members["result.json"])
    result["targets"][0]["value"] = 0.79
    members["result.json"] = json.dumps(result).encode()


@pytest.fixture
def public_key(server, tmp_path):
    (tmp_path / "server.pem").write_text(processes.command("signing-keys", "export", f"--server={server.url}").stdout)
    return tmp_path / "server.pem"


def test_a_forgery_with_fresh_hashes_is_found_by_the_signature(audited, public_key, tmp_path):
    done = processes.command("verify", audited[2], f"--public-key={public_key}")
    assert (done.returncode, "which you named" in done.stdout) == (0, True)
    assert evenhand.verify(audited[2]).signature == "unknown_key"
    for signed_by, state, fault in [
        ("same", "invalid", "changed after it was signed"),
        (new_private_key(), "unknown_key", "which you did not name"),
        (None, "unsigned", "is unsigned"),
    ]:
        forged = rewritten(audited[2], tmp_path / "forged.zip", forge, rehash=True, signed_by=signed_by)
        found = evenhand.verify(forged, public_key=public_key)
        assert (found.signature, fault in found.faults[0]) == (state, True)
    assert "It is unsigned" in processes.command("verify", forged).stdout
    assert evenhand.verify(rewritten(audited[2], tmp_path / "forged.zip", forge, rehash=True)).faults


def test_openssl_accepts_the_signature(audited, public_key, tmp_path):
    zipfile.ZipFile(audited[2]).extractall(tmp_path)
    command = f"openssl pkeyutl -verify -pubin -inkey {public_key} -rawin -in manifest.json -sigfile manifest.json.sig"
    assert subprocess.run(command.split(), cwd=tmp_path).returncode == 0


def test_evidence_from_before_a_rotation_still_verifies(audited, client, server, public_key, tmp_path):
    new_id = processes.command("signing-keys", "rotate", f"--home={server.folder / 'home'}").stdout.strip()
    assert [(key.id == new_id, key.is_current) for key in client.signing_keys()] == [(True, True), (False, False)]
    later = audited[1].download_evidence(tmp_path / "later.zip")
    assert evenhand.verify(later, public_key=public_key).faults
    public_key.write_text("".join(key.pem for key in client.signing_keys()))
    for each in (audited[2], later):
        found = evenhand.verify(each, public_key=public_key, client=client)
        assert (found.signature, found.faults) == ("trusted", [])


@pytest.mark.parametrize(
    "text", ["", new_private_key(), "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----"], ids=len
)
def test_a_file_that_holds_no_public_key_is_refused(audited, tmp_path, text):
    (tmp_path / "key.pem").write_text(text)
    with pytest.raises(evenhand.EvenhandError, match="cannot be used"):
        evenhand.verify(audited[2], public_key=tmp_path / "key.pem")


def test_an_unsigned_forgery_is_found_by_the_files_or_by_the_server(audited, client, tmp_path):
    table, _, evidence = audited
    forged = rewritten(evidence, tmp_path / "forged.zip", forge, rehash=True, signed_by=None)
    assert evenhand.verify(forged, [table]).faults[0].startswith("targets.0.value is 0.79 in the evidence")
    assert evenhand.verify(forged, client=client).faults == ["result.json is not the server's."]


def test_a_report_that_was_swapped_is_not_confirmed(audited, client, tmp_path):
    def forge(members):
        members["report.html"] = members["report.html"].replace(b">fail<", b">pass<")

    forged = rewritten(audited[2], tmp_path / "forged.zip", forge, rehash=True, signed_by=None)
    assert not evenhand.verify(forged, client=client).report_confirmed
    assert processes.command("verify", forged).returncode == 3


def test_other_data_is_not_taken_for_the_jobs(audited, tmp_path):
    for name in ("loans.csv", "other.csv"):
        decisions(1).to_csv(tmp_path / name)
    assert "is not the one that the job read" in evenhand.verify(audited[2], [tmp_path / "loans.csv"]).faults[0]
    with pytest.raises(evenhand.EvenhandError, match="no file that was given"):
        evenhand.verify(audited[2], [tmp_path / "other.csv"])


def test_jobs_are_listed_by_date(audited, client):
    job, hour = audited[1], timedelta(hours=1)
    made = job.summary.created_at

    def is_listed(**dates):
        return job.id in [each.id for each in client.jobs("audit", **dates)]

    assert is_listed(created_from=made.date(), created_before=datetime.now(UTC) + hour)
    assert not is_listed(created_before=made.date())
    assert not is_listed(created_from=made + hour)
    with pytest.raises(evenhand.ApiError, match="created_from"):
        is_listed(created_from="2026")


@pytest.mark.slow
def test_a_repairs_evidence_is_saved_and_verified_on_the_command_line(server, tmp_path):
    table = decisions(0, (0.6, 0.4), rows=3000)
    table.assign(score=table.approved / 2 + (table.index * 0.618 % 1) / 2).to_csv(tmp_path / "scores.csv")
    flags = ["--label=repaid", "--score=score", "--group=sex", "--target=impact_ratio>=0.8", "--method=threshold"]
    flags += ["--no-report", f"--output={tmp_path}/rule.json", f"--evidence={tmp_path}/e.zip"]
    processes.command("remediate", tmp_path / "scores.csv", *flags, f"--server={server.url}")
    assert "model-card.md" in zipfile.ZipFile(tmp_path / "e.zip").namelist()
    done = processes.command("verify", tmp_path / "e.zip", tmp_path / "scores.csv")
    assert (done.returncode, "came out the same" in done.stdout) == (0, True), done.stdout + done.stderr
    rewritten(tmp_path / "e.zip", tmp_path / "f.zip", lambda members: members.pop("spec.json"), rehash=False)
    assert processes.command("verify", tmp_path / "f.zip").returncode == 1


def test_a_job_with_no_server_writes_evidence_that_repeats(audited, tmp_path):
    private, public, evidence = (tmp_path / name for name in ("private.pem", "public.pem", "local.zip"))
    public.write_text(processes.command("signing-keys", "create", private).stdout)
    assert private.stat().st_mode & 0o077 == 0
    audited[1].wait().save(tmp_path / "earlier.json")
    flags = ["audit", audited[0], "--prediction=approved", "--group=sex", "--target=impact_ratio>=0.8", "--no-report"]
    flags += [f"--baseline={tmp_path / 'earlier.json'}", f"--evidence={evidence}"]
    assert "not an Ed25519 private key" in " ".join(processes.command(*flags, f"--signing-key={public}").stderr.split())
    assert processes.command(*flags, f"--signing-key={private}").returncode == 1
    found = evenhand.verify(evidence, [audited[0]], public_key=public)
    assert (found.faults, found.signature, found.figures_repeated > 20) == ([], "trusted", True)

    result = evenhand.audit(audited[0], prediction="approved", group="sex", target="impact_ratio>=0.8")
    found = evenhand.verify(result.save_evidence(tmp_path / "unsigned.zip"), [audited[0]])
    assert (found.faults, found.signature, found.report_confirmed) == ([], "unsigned", True)


def test_a_rotation_in_the_wrong_home_does_not_seem_to_work(tmp_path):
    for _ in range(2):
        ended = CliRunner().invoke(app, ["signing-keys", "rotate", f"--home={tmp_path}"])
        assert (ended.exit_code, "nothing was changed" in ended.output) == (1, True)
