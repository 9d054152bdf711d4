"""Runs inside a sandbox, and prints what it measured as JSON. usage: FUNCTION ARGUMENT..."""

import json
import os
import socket
import sys
import time
from statistics import median

GUARD = "/.proofbox/guard"
RELAY = ("127.0.0.1", 17070)


def seconds_to_run(*command: str) -> float:
    began = time.perf_counter()
    if os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)[1] != 0:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began


def launches(tool: str) -> list[float]:
    """Milliseconds, bare and as a tool."""
    pairs = [(seconds_to_run("/bin/true"), seconds_to_run(GUARD, "run", tool, "--", "/bin/true")) for _ in range(31)]
    return [median(each) * 1000 for each in zip(*pairs, strict=True)]


def rate(proxy: tuple[str, int], preamble: str, target: str) -> float:
    buffer, count = bytearray(1 << 20), 0
    with socket.create_connection(proxy) as tunnel:
        tunnel.sendall(f"{preamble}CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode())
        if b" 200 " not in tunnel.recv(4096):
            raise RuntimeError("the tunnel was refused")
        began = time.perf_counter()
        tunnel.sendall(f"GET /large HTTP/1.1\r\nHost: {target}\r\nConnection: close\r\n\r\n".encode())
        while received := tunnel.recv_into(buffer):
            count += received
    return count / 1e6 / (time.perf_counter() - began)


def downloads(supervisor: str, preamble: str, target: str) -> list[float]:
    """MB a second, directly and through the relay."""
    pairs = [(rate((supervisor, 7070), preamble + "\n", target), rate(RELAY, "", target)) for _ in range(5)]
    return [median(each) for each in zip(*pairs, strict=True)]


def checks(count: str) -> list[float]:
    """Runs every check that a pod's guard runs at its start."""
    for _ in range(int(count)):
        os.system(f"{GUARD} verify >/dev/null")
    return []


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
