"""Starting, stopping and losing workers, on the embedded servers."""

import signal

import numpy as np
import pytest

from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.inputs.readers import InputStore
from evenhand_worker.child.errors import classify_error
from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.disks import can_mount, filled, small_disk
from tests.harness.scripted_engine import scripted, scripted_repair


def test_sigterm_hands_a_job_back_and_stops_everything_and_the_job_survives_the_restart(tmp_path):
    # The lease is far longer than the test, so only a hand-back can free the job.
    env = processes.SCRIPTED | {"EVENHAND_LEASE_SECONDS": 3600, "EVENHAND_LIMITS__GROUPS": 7}
    with processes.serve(tmp_path, env=env) as node:
        with node.api() as api:
            path = api.submit(scripted(api.upload("a.csv", b"x"), groups_limit=1, gate=tmp_path / "open"))
            api.until_stage(path, "at the gate")
        family = node.descendants()
        # As systemd does, signal the job processes too.
        for process in node.job_processes():
            process.terminate()
        assert node.stop() == 0
        assert all(map(processes.is_gone, family))
        assert not list(tmp_path.glob("home/work/scratch/*"))

        (tmp_path / "open").touch()
        node.start()
        with node.api() as api:
            job = api.finish(path)
        assert (job["retries"], job["result"]["warnings"][1]) == (0, "7")
        assert all(line.startswith("{") for line in node.log_path.read_text().splitlines())

        family = node.descendants()
        node.kill()
        eventually(lambda: all(map(processes.is_gone, family)))


def test_a_lost_worker_costs_only_the_step_that_it_held(tmp_path):
    env = processes.SCRIPTED | {"EVENHAND_LEASE_SECONDS": 2, "EVENHAND_MAX_ATTEMPTS": 20}
    with processes.serve(tmp_path, env=env, workers=2) as node, node.api() as api:
        spec = scripted_repair(api.upload("a.csv", b"x"), parts=2, part_gate=tmp_path / "open-{}")
        path = api.submit(spec, "remediations")
        # The second part can finish while the first is held only if another slot runs it.
        (tmp_path / "open-1").touch()
        eventually(lambda: api.job(path)["progress"]["done"] == 2)
        (tmp_path / "open-1").unlink()

        [worker], orphans = node.descendants("worker"), node.job_processes()
        worker.send_signal(signal.SIGKILL)
        eventually(lambda: all(map(processes.is_gone, orphans)))
        (tmp_path / "open-0").touch()
        assert api.finish(path)["result"]["after"]["warnings"][1:] == ["0", "1"]


@pytest.mark.slow
def test_a_slot_that_has_run_a_model_preloads_torch_in_its_next_process(tmp_path):
    with processes.serve(tmp_path, env=processes.SCRIPTED) as node, node.api() as api:
        table = api.upload("a.csv", b"x")

        def preloaded():
            repair = api.result(scripted_repair(table, variable="MODELS"), "remediations")
            return api.result(scripted(table, variable="MODELS"))["warnings"][1], repair["after"]["warnings"][1]

        assert preloaded() == ("unset", "unset")
        # An internal error makes a slot replace its process.
        api.run(scripted(table, leak="PATH"))
        api.run(scripted_repair(table, leak="PATH"), "remediations")
        assert preloaded() == ("unset", "preloaded")


def test_a_worker_that_cannot_start_stops_the_server_and_says_why(tmp_path):
    run = processes.command("serve", "--port=0", f"--home={tmp_path}", env={"EVENHAND_LIMITS__GRUPS": 7})
    assert run.returncode != 0
    assert "There is no limit called grups" in run.stderr


@pytest.mark.slow
def test_a_worker_that_requires_a_gpu_and_has_none_exits_with_an_error(tmp_path):
    run = processes.command("worker", "--require-gpu", f"--home={tmp_path}", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (run.returncode, "This worker requires a GPU" in run.stderr) == (1, True)
    assert "finds no GPU that it can use" in run.stderr


@pytest.mark.skipif(not can_mount(), reason="filling a real disk takes the right to mount a small one")
@pytest.mark.slow
def test_a_full_disk_refuses_new_work_plainly_and_loses_none(tmp_path):
    content = bytes(range(256)) * 4_000
    with small_disk(tmp_path / "home"), processes.serve(tmp_path, env=processes.SCRIPTED) as node, node.api() as api:
        path = api.submit(scripted_repair(api.upload("a.csv", content), gate=tmp_path / "open"), "remediations")
        api.until_stage(path, "at the gate")
        with filled(tmp_path / "home"):
            (tmp_path / "open").touch()
            eventually(lambda: node.entries("Waiting for the database") or node.entries("Step ended"))
            assert api.post("/uploads", files={"file": ("b.csv", content * 2)}).status_code == 503
            assert api.get(f"{path}/model").status_code == 409
            assert (api.get("/readyz").status_code, api.get("/healthz").status_code) == (503, 200)
            assert api.job(path)["progress"]["stage"] == "waiting to try again: the disk is full"
        assert api.get("/readyz").status_code == 200
        assert api.finish(path)["status"] == "succeeded"
        assert api.get(f"{path}/model").content == content


@pytest.mark.skipif(not can_mount(), reason="filling a real disk takes the right to mount a small one")
def test_inputs_that_overfill_the_scratch_disk_make_the_job_wait_and_kill_no_process(tmp_path):
    with small_disk(tmp_path, megabytes=1):
        store = InputStore(np.arange(3_000), Context(LocalFiles(), tmp_path, tmp_path, tmp_path.joinpath), "reading")
        with pytest.raises(OSError, match="No space left") as raised:
            store.keep(np.arange(3_000), np.ones((3_000, 1_000), np.uint8))
    assert classify_error(raised.value).detail == "the disk is full"


@pytest.mark.slow
def test_a_home_that_has_moved_serves_its_files_and_takes_their_old_uris(tmp_path):
    with processes.serve(tmp_path / "old", env=processes.SCRIPTED) as node, node.api() as api:
        table = api.upload("a b.csv", b"x")
        repair = api.run(scripted_repair(table), "remediations")
        unfinished = api.submit(scripted(table, gate=tmp_path / "open"))
        api.until_stage(unfinished, "at the gate")
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "open").touch()
    with processes.serve(tmp_path / "new", env=processes.SCRIPTED) as node, node.api() as api:
        digest = repair["result"]["model"]["sha256"]
        assert api.finish(unfinished)["result"]["warnings"] == [digest]
        assert api.result(scripted(repair["result"]["model"]["uri"]))["warnings"] == [digest]
        assert api.get(f"/remediations/{repair['id']}/model").content == b"x"
        assert api.post("/audits", json=scripted(table.replace("/default/", "/other/"))).status_code == 422
