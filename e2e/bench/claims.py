"""Warm claims of real gVisor pods, beside what the API server needs anyway."""

import concurrent.futures
import contextlib
import functools
import secrets
import time
from collections.abc import Callable, Iterator
from statistics import median, quantiles
from typing import TypeVar

from api import Json, call, collection, warm_up
from processes import operator_writes
from report import Row
from space import Space, idle_template, new_space, pod_spec, stopwatch, wait_for

T = TypeVar("T")
POOL, SERIAL_CLAIMS, BURSTS = 30, 48, 2
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
GROUP = "bench.proofbox.dev"
HOST, PRIVATE = "git.upstream.test", {"allowedCIDRs": ["10.201.0.2/32"]}


@contextlib.contextmanager
def floor_timer(space: Space) -> Iterator[Callable[[Json], float]]:
    """Times the least that a claim can be: a create, a pod patch under a precondition, and a status patch.

    The timer takes the pod to patch.
    """
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}, "schema": schema}
    spec = {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"plural": "floors", "kind": "Floor"},
        "versions": [version],
    }
    call("POST", DEFINITIONS, {"metadata": {"name": f"floors.{GROUP}"}, "spec": spec})
    try:
        time.sleep(6)  # the API server delays the creates of a new kind
        space.create("pods", "floor", pod_spec() | {"runtimeClassName": "gvisor"})
        space.ready("pods", "floor")
        floors = collection(space.name, "floors", f"apis/{GROUP}/v1")
        wait_for("the new kind's storage", lambda: call("GET", floors))

        def write(pod: Json, name: str) -> None:
            call("POST", floors, {"apiVersion": f"{GROUP}/v1", "kind": "Floor", "metadata": {"name": name}})
            metadata = {"resourceVersion": pod["resourceVersion"], "annotations": {"claim": name}}
            call("PATCH", f"{space.path('pods')}/{pod['name']}", {"metadata": metadata})
            call("PATCH", f"{floors}/{name}/status", {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})

        with stopwatch(floors) as timed:
            yield lambda pod: timed(f"floor-{secrets.token_hex(4)}", functools.partial(write, pod["metadata"]))
    finally:
        call("DELETE", f"{DEFINITIONS}/floors.{GROUP}")


def await_refill(space: Space, size: int) -> None:
    time.sleep(1)
    wait_for("a full pool", lambda: space.get("sandboxpools", "pool")["status"]["readyReplicas"] == size)
    time.sleep(0.5)


def p90_at_once(act: Callable[[T], float], subjects: list[T]) -> float:
    warm_up(len(subjects))
    time.sleep(3)
    with concurrent.futures.ThreadPoolExecutor(len(subjects)) as users:
        return quantiles(users.map(act, subjects), n=10, method="inclusive")[-1]


def allow_own_credentials(space: Space) -> None:
    rule = {"hosts": [HOST], "http": [{"methods": ["GET", "POST"], "paths": ["/*/*.git/**"]}], "credential": "git"}
    credential = {"name": "git", "env": "TOKEN", "perSandbox": True}
    space.create("sandboxpolicies", "default", {"egress": [rule | PRIVATE], "credentials": [credential]})
    binding = {
        "metadata": {"name": "secrets"},
        "roleRef": {"kind": "ClusterRole", "name": "proofbox-secret-reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "proofbox-operator", "namespace": "proofbox-system"}],
    }
    call("POST", collection(space.name, "rolebindings", "apis/rbac.authorization.k8s.io/v1"), binding)


def put_token(space: Space, name: str) -> None:
    labels = {"proofbox.dev/sandbox-secret": "credential"}
    secret = {
        "metadata": {"name": name, "labels": labels},
        "stringData": {"token": secrets.token_hex(20), "hosts": HOST},
    }
    call("POST", space.path("secrets"), secret)


def claim_with_own_settings(space: Space, name: str) -> Json:
    rule = {
        "hosts": [HOST],
        "http": [{"methods": ["GET", "POST"], "paths": [f"/{name}/app.git/**"]}],
        "credential": "git",
    }
    credential = {"name": "git", "secretKeyRef": {"name": name, "key": "token"}}
    return space.create("sandboxes", name, {"poolRef": {"name": "pool"}, "egress": [rule], "credentials": [credential]})


def warm_claims() -> Iterator[Row]:
    with new_space("claims") as space, floor_timer(space) as floor, stopwatch(space.path("sandboxes")) as timed:
        allow_own_credentials(space)
        space.create("sandboxpools", "pool", {"replicas": POOL, **idle_template()})
        await_refill(space, POOL)
        time.sleep(3)
        writes = -len(operator_writes())
        floors, claims, own_claims, bursts, bare_bursts = [], [], [], [], []
        for number in range(SERIAL_CLAIMS):
            name, pod = f"serial-{number}", space.get("pods", "floor")
            put_token(space, name)
            time.sleep(0.3)
            floors.append(floor(pod))
            time.sleep(0.3)
            if number % 6 != 0:
                claims.append(timed(name, space.claim))
            else:
                own_claims.append(timed(name, functools.partial(claim_with_own_settings, space)))
            call("DELETE", space.path("sandboxes"))  # idle gVisor pods cost enough CPU to fill a small node
            await_refill(space, POOL)
        writes += len(operator_writes())

        for number in range(BURSTS):
            call("DELETE", space.path("sandboxes"))
            wait_for("claimed pods to go", lambda: len(space.pods("sandbox")) == POOL)
            await_refill(space, POOL)
            bare_bursts.append(p90_at_once(floor, space.pods("sandbox")))
            names = [f"burst-{number}-{user}" for user in range(POOL)]
            bursts.append(p90_at_once(lambda name: timed(name, space.claim), names))

    least, claim, burst = median(floors), median(claims), median(bursts)
    yield Row("One warm claim, p50, over the floor", claim / least, ("at most", 1.3), f"{claim:.1f} and {least:.1f} ms")
    own = median(own_claims)
    yield Row(
        "The same with its own rules and credential", own / least, ("at most", 1.8), f"{own:.1f} and {least:.1f} ms"
    )
    yield Row(
        f"Burst of {POOL}, p90, over as many floors",
        burst / median(bare_bursts),
        ("at most", 1.3),
        f"{burst:.0f} and {median(bare_bursts):.0f} ms",
    )
    yield Row("Operator's API writes a claim", writes / SERIAL_CLAIMS, ("at most", 7))
