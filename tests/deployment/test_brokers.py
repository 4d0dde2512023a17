"""Redis as it is deployed: behind Sentinel, behind TLS, and in cluster mode."""

import subprocess

import pytest

from evenhand_store.queue.broker import check_broker
from tests.harness import processes
from tests.harness.backends import ConfiguredRedis
from tests.harness.scripted_engine import scripted


def test_a_worker_that_never_polls_is_woken_through_sentinel(tmp_path, broker):
    configuration = (
        f"port {{port}}\nrequirepass watch\nsentinel monitor main 127.0.0.1 {broker.port} 1\n"
        f"sentinel auth-pass main {broker.password}"
    )
    with ConfiguredRedis(configuration, "--sentinel") as sentinel:
        url = f"sentinel://:{broker.password}@127.0.0.1:{sentinel.port}/3?master_name=main&sentinel_password=watch"
        env = processes.SCRIPTED | {"EVENHAND_BROKER_URL": url, "EVENHAND_POLL_SECONDS": 3600}
        with processes.serve(tmp_path, env=env) as node, node.api() as api:
            spec = scripted(api.upload("a.csv", b"x"))
            assert [api.run(spec)["status"] for _ in range(3)] == ["succeeded"] * 3


def refusal(url, home):
    run = processes.command("worker", f"--home={home}", env=processes.SCRIPTED | {"EVENHAND_BROKER_URL": url})
    assert run.returncode == 1
    return run.stderr


def test_a_sentinel_with_no_masters_name_stops_the_worker_with_an_error(tmp_path, broker):
    assert "End the URL with ?master_name=NAME" in refusal(f"sentinel://127.0.0.1:{broker.port}", tmp_path)


def test_cluster_mode_is_refused_at_the_start(tmp_path, broker):
    with ConfiguredRedis("port {port}\ncluster-enabled yes") as cluster:
        assert "cluster mode" in refusal(f"redis://127.0.0.1:{cluster.port}/0", tmp_path)


@pytest.mark.parametrize(("name", "fault"), [("IP:127.0.0.1", None), ("DNS:other.invalid", "mismatch")])
def test_tls_checks_the_certificate_and_its_name(tmp_path, broker, name, fault):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *options], check=True, capture_output=True
    )
    configuration = f"port 0\ntls-port {{port}}\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-auth-clients no"
    with ConfiguredRedis(configuration) as server:
        url = f"rediss://127.0.0.1:{server.port}/0"
        with pytest.raises(ConnectionError, match="certificate verify failed"):
            check_broker(url)
        check_broker(f"{url}?ssl_cert_reqs=none")
        if fault is None:
            check_broker(f"{url}?ssl_ca_certs={certificate}")
        else:
            with pytest.raises(ConnectionError, match=fault):
                check_broker(f"{url}?ssl_ca_certs={certificate}")
