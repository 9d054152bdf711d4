"""`proofbox-supervisor --policy FILE`, on the node's loopback."""

import contextlib
import json
import socket

import pytest
from kubectl import run, wait_until
from policy_cases import http
from proofbox import UPSTREAM, policy, rule
from servers import ADDRESS, await_port, put, running, web_servers
from standalone import HEALTH_PORT, PORT, SUPERVISOR, supervisor

CORPORATE_PORT = 13130

pytestmark = pytest.mark.usefixtures("local_cluster")


def test_it_serves_loopback_only_and_refuses_a_bad_policy(tmp_path):
    def start(manifest, address):
        return run([SUPERVISOR, "--policy", "-", "--listen", address], stdin=json.dumps(manifest), check=False)

    assert "is not on loopback" in start(policy(), f"{ADDRESS}:{PORT}").stderr
    assert "[local-address]" in start(policy({"hosts": ["localhost"]}), f"127.0.0.1:{PORT}").stderr
    with supervisor(tmp_path, policy(rule(UPSTREAM, ports=[80]))) as curl:
        assert "hello" in curl(f"http://{UPSTREAM}/")
        put(tmp_path / "policy.yaml", json.dumps(policy()))
        wait_until("the edit to apply", lambda: "403 Forbidden" in curl(f"http://{UPSTREAM}/"))


def test_out_of_descriptors_it_is_unready_and_then_recovers(tmp_path):
    def readiness():
        return run(["curl", "-s", "--max-time", "2", f"http://127.0.0.1:{HEALTH_PORT}/readyz"], check=False).stdout

    with supervisor(tmp_path, policy(rule(UPSTREAM, ports=[80])), "prlimit", "--nofile=100") as curl:
        assert readiness() == "ok\n"
        with contextlib.ExitStack() as held:

            def crowded(ask):
                """An earlier request's connection may end late, and so free a descriptor."""
                for _ in range(50):
                    held.enter_context(socket.create_connection(("127.0.0.1", PORT)))
                return ask()

            wait_until("it to say so", lambda: crowded(readiness), "out of descriptors\n".__eq__, timeout=10)
            assert "503 Service Unavailable" in crowded(lambda: curl(f"http://{UPSTREAM}/"))
        wait_until("it to recover", readiness, "ok\n".__eq__)
        assert "hello" in curl(f"http://{UPSTREAM}/")


def test_it_goes_through_a_corporate_proxy(tmp_path):
    log = tmp_path / "corporate.log"
    put(
        tmp_path / "tinyproxy.conf",
        f'Listen 127.0.0.1\nPort {CORPORATE_PORT}\nConnectPort 443\nLogFile "{log}"\nBasicAuth me word\n',
    )
    login = ["env", "PROOFBOX_PROXY_USERNAME=me", "PROOFBOX_PROXY_PASSWORD=word"]
    rules = [
        {
            "hosts": [ADDRESS, UPSTREAM],
            "ports": [80, 443],
            "allowedCIDRs": ["10.201.0.0/24"],
            "http": http("GET", "/**"),
        }
    ]
    values = {"upstreamProxy": f"http://127.0.0.1:{CORPORATE_PORT}", "noProxy": [f"{UPSTREAM}/32"]}
    with web_servers(tmp_path), running("tinyproxy", "-d", "-c", tmp_path / "tinyproxy.conf"):
        await_port(CORPORATE_PORT, "127.0.0.1")
        with supervisor(tmp_path, policy(*rules), **values) as curl:
            for scheme in ("http", "https"):
                assert "error=destination_unavailable" in curl(f"{scheme}://{ADDRESS}/api/")
        with supervisor(tmp_path, policy(*rules), *login, **values) as curl:
            assert "seen:" in curl(f"https://{ADDRESS}/api/")
            assert "seen:" in curl(f"http://{ADDRESS}/api/")
            assert "error=http_request_denied" in curl("-X", "PUT", f"https://{ADDRESS}/api/")
            assert "hello" in curl(f"http://{UPSTREAM}/")
    assert f"CONNECT {ADDRESS}:443" in log.read_text() and f"GET http://{ADDRESS}/api/" in log.read_text()
    assert UPSTREAM not in log.read_text()
