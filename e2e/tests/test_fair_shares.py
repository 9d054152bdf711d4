"""What one sandbox does must not delay another, or take its supervisor's memory."""

import contextlib
import re
import socket
import struct
import subprocess
import time

import pytest
from kubectl import apply, run, wait_until
from proofbox import ALLOWED, UPSTREAM, audit_lines, curl, policy, ready_pod, rule, sandbox
from standalone import PORT, supervisor

pytestmark = pytest.mark.usefixtures("local_cluster")

HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, CONTINUATION = 1, 3, 4, 6, 7, 9
END_STREAM, END_HEADERS = 1, 4
# In HPACK: POST, http, /, and the authority.
REQUEST = b"\x83\x86\x84\x01" + bytes([len(UPSTREAM)]) + UPSTREAM.encode()


@pytest.mark.slow
@pytest.mark.alone
def test_lookups_that_are_never_answered_hold_up_no_other_sandbox(namespace):
    names = [f"box-{number}" for number in range(6)]
    allowed = policy(rule("*.silent.test", "*.upstream.test"), name="default")
    apply(allowed, *(sandbox(name=name) for name in names), namespace=namespace)
    *stalled, other = (ready_pod(namespace, name) for name in names)
    with contextlib.ExitStack() as stack:
        for pod in stalled:
            fetch = ["curl", "-s", "--parallel", "--parallel-immediate", f"https://{pod}-[1-16].silent.test/"]
            client = stack.enter_context(
                subprocess.Popen(["kubectl", "-n", namespace, "exec", pod, "--", *fetch], stdout=subprocess.DEVNULL)
            )
            stack.callback(client.terminate)
        time.sleep(2)
        assert curl(namespace, other, f"https://{ALLOWED}/").stdout.startswith("hello")
        lines = wait_until("some of them to fail", lambda: audit_lines(namespace), lambda lines: len(lines) > 20)
    assert min(lines, key=lambda line: line["time"])["host"] == ALLOWED
    assert all("Timeout" in line["reason"] for line in lines if line["host"] != ALLOWED)


@pytest.fixture
def fetch(tmp_path):
    with supervisor(tmp_path, policy(rule(UPSTREAM, ports=[80]))) as through_it:
        yield through_it


def connect():
    client = socket.create_connection(("127.0.0.1", PORT), timeout=20)
    client.sendall(f"CONNECT {UPSTREAM}:80 HTTP/1.1\r\n\r\n".encode())
    assert b" 200 " in client.recv(4096)
    return client


def supervisor_socket_bytes():
    sockets = run(["ss", "--tcp", "--numeric", "--memory", "--processes", "--oneline"]).stdout.splitlines()
    counts = [re.search(r"skmem:\(r(\d+),.*?,w(\d+)", each) for each in sockets if "proofbox-superv" in each]
    return sum(int(count) for each in counts for count in each.groups())


def test_slow_readers_hold_a_bounded_total_and_each_gets_its_whole_body(fetch):
    size = 15_000_000
    with contextlib.ExitStack() as stack:
        readers = []
        for _ in range(100):
            client = stack.enter_context(connect())
            client.sendall(f"GET /bytes/{size} HTTP/1.0\r\n\r\n".encode())
            readers.append(stack.enter_context(client.makefile("rb")))
            readers[-1].read(2_000_000)  # a quick start is what makes the kernel grow a buffer
        time.sleep(1)
        assert 10 << 20 < supervisor_socket_bytes() < 160 << 20
        assert "hello" in fetch(f"http://{UPSTREAM}/")
        assert all(len(reader.read()) > size - 2_000_000 for reader in readers[::10])


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def streams(each):
    return b"".join(each(number) for number in range(1, 20_000, 2))


FLOODS = {
    "streams": lambda: streams(lambda number: frame(HEADERS, END_HEADERS, number, REQUEST)),
    "resets": lambda: streams(
        lambda number: frame(HEADERS, END_HEADERS, number, REQUEST) + frame(RST_STREAM, 0, number, b"\0\0\0\x08")
    ),
    "malformed": lambda: streams(lambda number: frame(HEADERS, END_HEADERS | END_STREAM, number, b"\x83")),
    "headers": lambda: frame(HEADERS, 0, 1, REQUEST) + frame(CONTINUATION, 0, 1, b"\x00\x01a\x01b" * 3000) * 100,
    "pings": lambda: frame(PING, 0, 0, b"12345678") * 100_000,
}


@pytest.mark.parametrize("flood", FLOODS)
def test_an_http2_flood_is_refused_and_the_next_client_is_served(fetch, flood):
    with connect() as client:
        client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0) + FLOODS[flood]())
        replies = client.makefile("rb").read()
    kinds = []
    while replies:
        kinds.append(replies[3])
        replies = replies[9 + int.from_bytes(replies[:3], "big") :]
    assert GOAWAY in kinds and len(kinds) < 3000
    assert "hello" in fetch(f"http://{UPSTREAM}/")
