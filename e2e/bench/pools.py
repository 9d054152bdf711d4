"""Pools under load, beside bare clients that make the same API writes. The pods are simulated."""

import concurrent.futures
import contextlib
import copy
import json
import random
import secrets
import time
from collections.abc import Callable, Iterator
from statistics import median

import scale
from api import Json, call, is_true, warm_up
from claims import await_refill, floor_timer, p90_at_once
from fleet import fleet
from processes import PROGRAMS, output_of
from report import Row
from space import Space, new_space, stopwatch, wait_for

BURST, BURSTS = 300, 2
USERS, SUSTAINED_CLAIMS, SUSTAINED_POOL = 32, 500, 50
POOLS, SECONDS_TO_SETTLE, SECONDS_STEADY = 50, 40, 80
Floor = Callable[[Json], float]


def delete_pods(space: Space) -> None:
    for plural in ("sandboxpools", "sandboxes"):
        call("DELETE", space.path(plural))
    selected = f"{space.path('pods')}?labelSelector=proofbox.dev/role notin (supervisor),!floor".replace(" ", "%20")
    call("DELETE", selected)
    wait_for("the pods to go", lambda: not call("GET", f"{selected}&limit=1")["items"])


def burst(space: Space, floor: Floor) -> Iterator[Row]:
    bare, ours = [], []
    for number in range(BURSTS):
        space.create("sandboxpools", "pool", {"replicas": BURST, **scale.TEMPLATE})
        await_refill(space, BURST)
        bare.append(p90_at_once(floor, space.pods("sandbox")))
        with stopwatch(space.path("sandboxes")) as timed:
            names = [f"burst-{number}-{user}" for user in range(BURST)]
            ours.append(p90_at_once(lambda name: timed(name, space.claim), names))
        delete_pods(space)
    beside = f"{median(ours):.0f} and {median(bare):.0f} ms"
    yield Row(f"Burst of {BURST}, p90, over as many floors", median(ours) / median(bare), ("at most", 1.6), beside)


def bare_claim_and_refill(space: Space, floor: Floor, like: Json) -> None:
    """The writes of the operator, the scheduler and the kubelet for one pod like a pool's, and then a floor on it."""
    name = f"bare-{secrets.token_hex(6)}"
    path = f"{space.path('pods')}/{name}"
    spec = copy.copy(like["spec"]) | {"nodeName": None, "schedulerName": "absent"}
    call("POST", space.path("pods"), {"metadata": {"name": name}, "spec": spec})
    call("POST", f"{path}/binding", {"metadata": {"name": name}, "target": {"name": like["spec"]["nodeName"]}})
    call("PATCH", f"{path}/status", {"status": {key: like["status"][key] for key in ("podIP", "podIPs")}})
    call("GET", path)
    call("PATCH", path, {"metadata": {"annotations": like["metadata"]["annotations"]}})
    floor(call("PATCH", f"{path}/status", {"status": like["status"]}))
    subject = {"kind": "Pod", "namespace": space.name, "name": name}
    call("POST", space.path("events"), {"metadata": {"name": name}, "involvedObject": subject, "reason": "Running"})


def a_second(act: Callable[[int], object], settle: Callable[[], object]) -> float:
    warm_up(USERS)
    began = time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(USERS) as users:
        list(users.map(act, range(SUSTAINED_CLAIMS)))
    settle()
    return SUSTAINED_CLAIMS / (time.perf_counter() - began)


def sustained(space: Space, floor: Floor) -> tuple[float, float]:
    """Claims a second, and bare ones. The time runs until the pool is full again."""

    def is_full() -> bool:
        return bool(space.get("sandboxpools", "pool")["status"]["readyReplicas"] == SUSTAINED_POOL)

    space.create("sandboxpools", "pool", {"replicas": SUSTAINED_POOL, **scale.TEMPLATE})
    await_refill(space, SUSTAINED_POOL)
    like = space.pods("sandbox")[0]
    with stopwatch(space.path("sandboxes")) as timed:
        ours = a_second(lambda number: timed(f"claim-{number}", space.claim), lambda: wait_for("a full pool", is_full))
    delete_pods(space)
    bare = a_second(lambda _: bare_claim_and_refill(space, floor, like), lambda: None)
    call("DELETE", f"{space.path('pods')}?fieldSelector=spec.schedulerName=absent&gracePeriodSeconds=0")
    return ours, bare


def steady(space: Space, rate: float) -> Row:
    """Claims come at random to autoscaled pools. Those of the first seconds, as the pools grow, do not count."""
    for number in range(POOLS):
        space.create("sandboxpools", f"pool-{number}", {"autoscale": {"min": 2, "max": 50}, **scale.TEMPLATE})
    wait_for("full pools", lambda: all(map(is_true, call("GET", space.path("sandboxpools"))["items"])))
    chance, began, due = random.Random(1), time.monotonic(), 0.0
    with concurrent.futures.ThreadPoolExecutor(USERS) as users:
        while (due := due + chance.expovariate(rate)) < SECONDS_TO_SETTLE + SECONDS_STEADY:
            time.sleep(max(0, began + due - time.monotonic()))
            name = f"{'steady' if due > SECONDS_TO_SETTLE else 'early'}-{secrets.token_hex(6)}"
            users.submit(space.create, "sandboxes", name, {"poolRef": {"name": f"pool-{chance.randrange(POOLS)}"}})
    time.sleep(5)
    boxes = [each for each in call("GET", space.path("sandboxes"))["items"] if "steady" in each["metadata"]["name"]]
    hits = sum(is_true(each) and each["status"]["launch"] == "Warm" for each in boxes)
    size = median(each["status"]["desiredReplicas"] for each in call("GET", space.path("sandboxpools"))["items"])
    beside = f"{hits} of {len(boxes)} at {rate:.1f} a second; a pool has {size:.0f} pods"
    return Row(f"Percent of warm hits in {POOLS} pools", 100 * hits / len(boxes), ("at least", 99), beside)


def under_load() -> Iterator[Row]:
    real = scale.real_sandbox()
    scale.stop_enforcer()
    with contextlib.ExitStack() as stack:
        space = stack.enter_context(new_space("pools", delete=False))
        floor = stack.enter_context(floor_timer(space))
        call("PATCH", f"{space.path('pods')}/floor", {"metadata": {"labels": {"floor": "true"}}})
        space.create("sandboxpolicies", "default", {})
        space.ready("sandboxpolicies", "default")
        stack.enter_context(fleet(real))
        yield from burst(space, floor)
        ours, bare = sustained(space, floor)
        name = "Sustained claims a second with refill, over bare clients"
        yield Row(name, ours / bare, ("at least", 0.8), f"{ours:.1f} and {bare:.1f}")
        yield steady(space, ours / 2)
        delete_pods(space)


def day() -> Iterator[Row]:
    days = [json.loads(line) for line in output_of(PROGRAMS / "proofbox-bench-day").splitlines()]
    ratio, hits, size = (median(each[key] for each in days) for key in ("idleRatio", "hitShare", "fixedSize"))
    beside = f"{hits:.2%} warm, as with a fixed pool of {size}"
    yield Row("A day's idle pod-time, autoscaled over fixed", ratio, ("at most", 0.5), beside)
