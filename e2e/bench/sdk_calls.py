"""Creates, commands, files and open streams through the gateway, to gVisor pods."""

import contextlib
import functools
import json
import resource
import shlex
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from statistics import median

from api import Json, call, collection
from claims import await_refill, floor_timer
from gateway_client import Connection, headers_for
from processes import PROGRAMS, output_of, pid_of, resident_mb
from report import Row
from space import SDK_IMAGE, Space, idle_template, load_sdk_image, new_space

POOL, CREATES, COMMANDS, TRANSFERS, STREAMS = 3, 30, 40, 5, 1000
SIZE = 100_000_000
PLAIN_PORT = 5000
SHELL = ["/bin/bash", "-l", "-c", "echo ready"]

TIME_SHELL = f"""
import os, statistics, time
def once():
    began = time.perf_counter()
    os.waitpid(os.posix_spawn({SHELL[0]!r}, {SHELL!r}, os.environ), 0)
    return (time.perf_counter() - began) * 1000
print(statistics.median(once() for _ in range({COMMANDS})))
"""
# It writes and reads the same file as the gateway's transfers do.
PLAIN_SERVER = f"""
import shutil, socket
server = socket.create_server(("", {PLAIN_PORT}))
print("listening", flush=True)
while True:
    with server.accept()[0] as client, client.makefile("rwb", 0) as stream:
        uploads = client.recv(1) == b"u"
        with open("/workspace/data", "wb" if uploads else "rb", 0) as file:
            shutil.copyfileobj(stream, file, 1 << 20) if uploads else client.sendfile(file)
"""


def milliseconds(act: Callable[[], object]) -> float:
    began = time.perf_counter()
    act()
    return (time.perf_counter() - began) * 1000


class Client:
    def __init__(self, space: Space, authority_file: str, key_name: str = "bench") -> None:
        flags = ["--namespace", space.name, "--pool", "pool", "--output", "json"]
        self.key = json.loads(output_of(PROGRAMS / "kubectl-sandbox", "key", "create", key_name, *flags))
        with open(authority_file, "w") as file:
            file.write(self.key["caBundle"])
        self.authority_file = authority_file
        gateways = collection("proofbox-system", "pods") + "?labelSelector=proofbox.dev/role=gateway"
        self.replica = call("GET", gateways)["items"][0]
        self.connection = self.connect()

    def connect(self) -> Connection:
        return Connection(self.key["url"], self.authority_file, self.replica["status"]["podIP"])

    def create(self) -> Json:
        box: Json = self.connection.api(
            self.key["apiKey"], "POST", "/v2/sandboxes", {"templateID": "pool", "timeout": 900}
        )
        return box


def creates(space: Space, client: Client) -> Row:
    floors, claims, totals = [], [], []
    with floor_timer(space) as floor:
        for _ in range(CREATES):
            pod = space.get("pods", "floor")
            time.sleep(0.3)
            floors.append(floor(pod))
            time.sleep(0.3)
            began = time.perf_counter()
            box = client.create()
            claims.append((time.perf_counter() - began) * 1000)
            events = client.connection.start(box, SHELL[-1])
            next(event for event in events if "data" in event)
            totals.append((time.perf_counter() - began) * 1000)
            list(events)
            call("DELETE", space.path("sandboxes"))
            await_refill(space, POOL)
    beside = f"{median(totals):.0f} ms, of which the create is {median(claims):.0f}; the floor is {median(floors):.1f}"
    return Row(
        "Create to a command's output, over the floor", median(totals) / median(floors), ("at most", 2.5), beside
    )


def commands(space: Space, client: Client, box: Json, pod: str) -> Iterator[Row]:
    inside = float(client.connection.run(box, f"python3 -c {shlex.quote(TIME_SHELL)}").split()[-1])
    ours = median(milliseconds(lambda: client.connection.run(box, SHELL[-1])) for _ in range(COMMANDS))
    execs = median(
        milliseconds(lambda: output_of("kubectl", "exec", "-n", space.name, pod, "--", *SHELL)) for _ in range(COMMANDS)
    )
    yield Row(
        "A command, over its shell inside the pod", ours / inside, ("at most", 2), f"{ours:.1f} and {inside:.1f} ms"
    )
    yield Row("kubectl exec, over a command", execs / ours, ("at least", 5), f"{execs:.0f} and {ours:.1f} ms")


def transfers(client: Client, box: Json, address: str) -> Iterator[Row]:
    server = client.connect().start(box, f"exec python3 -c {shlex.quote(PLAIN_SERVER)}")
    next(event for event in server if "data" in event)
    content, room = bytes(SIZE), bytearray(1 << 20)

    def plain(uploads: bool) -> None:
        with socket.create_connection((address, PLAIN_PORT)) as connection:
            connection.sendall(b"u" if uploads else b"d")
            connection.sendall(content if uploads else b"")
            connection.shutdown(socket.SHUT_WR)
            assert sum(iter(lambda: connection.recv_into(room), 0)) == (0 if uploads else SIZE)

    def through_gateway(uploads: bool) -> None:
        reply = client.connection.send(
            "POST" if uploads else "GET", "/files?path=/workspace/data", headers_for(box), content if uploads else None
        )
        assert sum(iter(lambda: reply.readinto(room), 0)) == SIZE or uploads

    for uploads in (True, False):
        times = [
            [milliseconds(functools.partial(way, uploads)) for way in (plain, through_gateway)]
            for _ in range(TRANSFERS)
        ]
        theirs, ours = (SIZE / 1000 / median(each) for each in zip(*times, strict=True))
        name = f"100 MB {'up' if uploads else 'down'}, over plain TCP to the pod"
        yield Row(name, ours / theirs, ("at least", 0.5), f"{ours:.0f} and {theirs:.0f} MB a second")


def streams(client: Client, boxes: list[Json]) -> Row:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as opened:

        def connect() -> Connection:
            return opened.enter_context(contextlib.closing(client.connect()))

        pids = [next(connect().start(box, "sleep 900"))["start"]["pid"] for box in boxes]
        kept = []
        for number in range(STREAMS):
            which = number % len(boxes)
            kept.append(connect().stream(boxes[which], "Connect", {"process": {"pid": pids[which]}}))
            assert "start" in next(kept[-1])
        resident = resident_mb(pid_of("proofbox-gateway", client.replica["metadata"]["name"]))
    return Row(f"Gateway MB with {STREAMS:,} open streams", resident, ("under", 150))


def start_pool(space: Space, size: int) -> None:
    load_sdk_image()
    space.create("sandboxpools", "pool", {"replicas": size, **idle_template(SDK_IMAGE)})
    await_refill(space, size)


def measure() -> Iterator[Row]:
    with new_space("gateway") as space, tempfile.NamedTemporaryFile() as authority:
        start_pool(space, POOL)
        client = Client(space, authority.name)
        yield creates(space, client)
        boxes = [client.create() for _ in range(POOL)]
        await_refill(space, POOL)
        status = space.get("sandboxes", boxes[0]["sandboxID"])["status"]
        yield from commands(space, client, boxes[0], status["podName"])
        yield from transfers(client, boxes[0], status["podIPs"][0])
        yield streams(client, boxes)
