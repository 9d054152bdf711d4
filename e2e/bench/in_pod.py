"""Runs inside a sandbox, and prints what it measured as JSON. usage: FUNCTION ARGUMENT..."""

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from statistics import median

GUARD = "/.proofbox/guard"
RELAY = ("127.0.0.1", 17070)
BUFFER = bytearray(1 << 20)


def seconds_to_run(*command: str) -> float:
    began = time.perf_counter()
    if os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)[1] != 0:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began


def launches(tool: str) -> list[float]:
    """Milliseconds, bare and as a tool."""
    pairs = [(seconds_to_run("/bin/true"), seconds_to_run(GUARD, "run", tool, "--", "/bin/true")) for _ in range(31)]
    return [median(each) * 1000 for each in zip(*pairs, strict=True)]


def tunnel(proxy: tuple[str, int], preamble: str, target: str) -> socket.socket:
    connection = socket.create_connection(proxy)
    connection.sendall(f"{preamble}CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode())
    if b" 200 " not in connection.recv(4096):
        raise RuntimeError("the tunnel was refused")
    return connection


def fetch(connection: socket.socket, path: str) -> int:
    """Gives how many bytes came."""
    count = 0
    with connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: origin\r\nConnection: close\r\n\r\n".encode())
        while received := connection.recv_into(BUFFER):
            count += received
    return count


def ask(connection: socket.socket) -> bytes:
    connection.sendall(b"GET /small HTTP/1.1\r\nHost: origin\r\n\r\n")
    reply = b""
    while not reply.endswith(b"the end"):
        if not (piece := connection.recv(4096)):
            raise RuntimeError("a reply was cut short")
        reply += piece
    return reply


def rate(connect: Callable[[], socket.socket], work: str = "download") -> float:
    """MB a second of one download; or small requests a second, on one connection or each on its own."""
    began = time.perf_counter()
    if work == "download":
        return fetch(connect(), "/large") / 1e6 / (time.perf_counter() - began)
    if work == "requests":
        with connect() as connection:
            return len([ask(connection) for _ in range(500)]) / (time.perf_counter() - began)
    return len([fetch(connect(), "/small") for _ in range(200)]) / (time.perf_counter() - began)


def both_ways(work: str, name: str, port: str) -> list[float]:
    """Transparently, with a lookup for each connection, and by the proxy."""
    ways = (lambda: socket.create_connection((name, int(port))), lambda: tunnel(RELAY, "", f"{name}:{port}"))
    pairs = [[rate(way, work) for way in ways] for _ in range(9)]
    return [median(each) for each in zip(*pairs, strict=True)]


def downloads(supervisor: str, preamble: str, target: str) -> list[float]:
    """MB a second, directly and through the relay."""
    ways = (lambda: tunnel((supervisor, 7070), preamble + "\n", target), lambda: tunnel(RELAY, "", target))
    pairs = [[rate(way) for way in ways] for _ in range(5)]
    return [median(each) for each in zip(*pairs, strict=True)]


def checks(count: str) -> list[float]:
    """Runs every check that a pod's guard runs at its start."""
    for _ in range(int(count)):
        os.system(f"{GUARD} verify >/dev/null")
    return []


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
