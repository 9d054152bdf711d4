"""What one key's calls, and a replica's memory, feel of two other clients that do their worst."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import quantiles

from api import Json, call, collection
from claims import await_refill
from processes import pid_of, resident_mb
from report import Row
from sdk_calls import Client, milliseconds, start_pool
from space import SDK_IMAGE, Space, new_space

SECONDS, HEAD_START, SANDBOXES = 30, 8, 4
FILL_FOLDER = "mkdir /workspace/many; cd /workspace/many; seq 45000 | xargs touch"


def percentiles(calls: dict[str, Callable[[], object]], each_round: Callable[[], object]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    end = time.monotonic() + SECONDS
    # This client stands for one on a machine of its own, which would not wait for a core.
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    while time.monotonic() < end:
        for name, act in calls.items():
            time.sleep(0.02)  # gVisor stays busy for a moment after a command
            times[name].append(milliseconds(act))
        each_round()
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return {name: quantiles(each, n=100, method="inclusive") for name, each in times.items()}


def start_clients_pod(space: Space, authority: str) -> None:
    """It stands for other machines. With no requests, it gets only the processor time that is left over."""
    files = {name: Path(__file__).with_name(name).read_text() for name in ("worst_clients.py", "gateway_client.py")}
    call("POST", space.path("configmaps"), {"metadata": {"name": "clients"}, "data": files | {"ca.crt": authority}})
    mounts = [{"name": "files", "mountPath": "/clients"}]
    container = {"name": "main", "image": SDK_IMAGE, "command": ["sleep", "900"], "volumeMounts": mounts}
    volumes = [{"name": "files", "configMap": {"name": "clients"}}]
    space.create("pods", "clients", {"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 1})
    space.ready("pods", "clients")


def start_worst_client(space: Space, order: Json) -> "subprocess.Popen[str]":
    inside = ["taskset", "--cpu-list", "0", "python3", "/clients/worst_clients.py"]
    command = ["kubectl", "exec", "--stdin", "--namespace", space.name, "clients", "--", *inside]
    client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert client.stdin
    with client.stdin:
        json.dump(order | {"seconds": HEAD_START + SECONDS}, client.stdin)
    return client


def keep_on_second_core(pod: Json) -> None:
    """The gateway and the greedy key's pod have that core, so that the other key's pod is as if on another node."""
    for thread in Path("/proc").glob("[0-9]*/task/*"):
        with contextlib.suppress(OSError):
            if pod["metadata"]["uid"] in (thread / "cgroup").read_text():
                os.sched_setaffinity(int(thread.name), {1})


def measure() -> Iterator[Row]:
    with new_space("fairness") as space, tempfile.NamedTemporaryFile() as authority:
        start_pool(space, SANDBOXES)
        quiet, greedy = Client(space, authority.name, "quiet"), Client(space, authority.name, "greedy")
        box, boxes = quiet.create(), [greedy.create() for _ in range(SANDBOXES - 1)]
        start_clients_pod(space, quiet.key["caBundle"])
        await_refill(space, SANDBOXES)
        greedy.connection.run(boxes[0], FILL_FOLDER)
        for each in boxes[1:]:
            each["pid"] = next(greedy.connect().start(each, "sleep 900"))["start"]["pid"]
        connection = quiet.connect()
        calls: dict[str, Callable[[], object]] = {
            "Template.exists": lambda: connection.api(quiet.key["apiKey"], "GET", "/templates/aliases/pool"),
            "getInfo": lambda: connection.api(quiet.key["apiKey"], "GET", f"/sandboxes/{box['sandboxID']}"),
            "command": lambda: connection.run(box, "true"),
        }
        replica = pid_of("proofbox-gateway", quiet.replica["metadata"]["name"])
        keep_on_second_core(quiet.replica)
        keep_on_second_core(space.get("pods", space.get("sandboxes", boxes[0]["sandboxID"])["status"]["podName"]))
        alone = percentiles(calls, lambda: None)
        memory = [resident_mb(replica)]

        keyless = {
            "url": quiet.key["url"],
            "authority_file": "/clients/ca.crt",
            "replica": quiet.replica["status"]["podIP"],
        }
        others = [
            start_worst_client(space, each)
            for each in (keyless, keyless | {"key": greedy.key["apiKey"], "boxes": boxes})
        ]
        time.sleep(HEAD_START)
        loaded = percentiles(calls, lambda: memory.append(resident_mb(replica)))
        for other in others:
            assert other.stdout
            print("tries:", other.stdout.read().strip(), file=sys.stderr)
            assert other.wait() == 0
        time.sleep(60)
        after = resident_mb(replica)
        call("DELETE", f"{collection('proofbox-system', 'pods')}/{quiet.replica['metadata']['name']}")  # for its cores

    for name in calls:
        (slow, usual), (slow_alone, usual_alone) = ((each[name][98], each[name][49]) for each in (loaded, alone))
        beside = f"{slow:.1f} and {slow_alone:.1f} ms; the medians are {usual:.1f} and {usual_alone:.1f}"
        yield Row(f"Another key's {name}, p99, over its quiet value", slow / slow_alone, ("at most", 2), beside)
    beside = f"{after:.0f} and {memory[0]:.0f} MB, and {max(memory):.0f} at most"
    yield Row("Gateway memory a minute later, over before", after / memory[0], ("at most", 1.2), beside)
