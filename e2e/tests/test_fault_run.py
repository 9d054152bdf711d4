"""Claims and deletes flow, on real and simulated pods, while parts of the cluster are killed."""

import concurrent.futures
import contextlib
import copy
import itertools
import json
import random
import threading
import time

from api import ApiError, call, collection, is_true
from fleet import SIMULATED, fleet
from history import owner_of, recording, violations_in
from installation import DEPLOYMENT, leader, webhook_answers
from kubectl import apply, cluster, get, kubectl, run, wait_until
from processes import leader_pid, resident_mb
from proofbox import OPERATOR_NAMESPACE, claim, full_pool, pods, policy, pool, ready, sandbox, template, with_claim


def kill_pod(namespace, pod):
    """With no chance to clean up. It is then deleted, which spares the wait for the kubelet's backoff."""
    container = pod["status"]["containerStatuses"][0]["containerID"].split("//")[1]
    run(["ctr", "tasks", "kill", "--signal", "KILL", container], check=False)
    kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false", namespace=namespace)


def kill_leader(_):
    wait_until(
        "a leader to kill",
        lambda: kill_pod(OPERATOR_NAMESPACE, get("pod", leader() or "none", namespace=OPERATOR_NAMESPACE)) or True,
    )


def stop_leader(_):
    kubectl("delete", "pod", leader() or "none", "--ignore-not-found", namespace=OPERATOR_NAMESPACE)


def kill_supervisors(namespace):
    for pod in pods(namespace, "supervisor"):
        if pod["status"]["phase"] == "Running":
            kill_pod(namespace, pod)


def compact_etcd(_):
    def etcd(path, body):
        return json.loads(
            run(["curl", "-sS", f"http://127.0.0.1:2379/v3/kv/{path}", "--data", json.dumps(body)]).stdout
        )

    assert "header" in etcd("compaction", {"revision": etcd("range", {"key": "AA=="})["header"]["revision"]})


FAULTS = [
    kill_supervisors,
    kill_leader,
    compact_etcd,
    lambda _: cluster("kill", "kubelet"),
    stop_leader,
    lambda _: cluster("kill", "apiserver"),
]


def insist(method, path, body=None, done=()):
    """A status in `done` means that an earlier try got through."""
    for _ in range(600):
        try:
            return call(method, path, body)
        except ApiError as error:
            if error.status in done:
                return None
            time.sleep(0.3)
    raise AssertionError(f"{method} {path} keeps failing")


def keep_claiming(namespace, pool_name, worker, is_enough, pause):
    """Gives how many claims became Ready. Names come round again, and the last few Sandboxes are left."""
    sandboxes = collection(namespace, "sandboxes")
    served = 0
    for turn in itertools.count():
        name = f"{pool_name}-{worker}-{turn % 2}"
        insist("DELETE", f"{sandboxes}/{name}", done=[404])
        if is_enough(served):
            return served
        insist("POST", sandboxes, claim(name, pool_name), done=[409])
        if random.random() < 0.9:  # the rest are deleted as they are
            wait_until(name, lambda name=name: insist("GET", f"{sandboxes}/{name}"), is_true, timeout=300, interval=0.1)
            served += 1
        time.sleep(pause)


def test_fault_run(namespace, request):
    claims, faults = (1000, 50) if request.config.getoption("--long-run") else (40, len(FAULTS))
    simulated = with_claim(pool(8, template(**SIMULATED), "simulated", "coding"))
    apply(
        policy(),
        sandbox(policy_name="coding"),
        pool(1, name="real", policy_name="coding"),
        simulated,
        namespace=namespace,
    )
    calm = threading.Event()
    memory = []
    with fleet(ready(namespace)), recording(namespace) as events, concurrent.futures.ThreadPoolExecutor(5) as users:
        full_pool(namespace, "simulated")
        flows = [users.submit(keep_claiming, namespace, "real", 0, lambda _: calm.is_set(), 4)]
        for worker in range(4):
            flows.append(
                users.submit(
                    keep_claiming,
                    namespace,
                    "simulated",
                    worker,
                    lambda served: calm.is_set() and served >= claims / 4,
                    0.5,
                )
            )
        try:
            for fault in itertools.islice(itertools.cycle(FAULTS), faults):
                time.sleep(random.uniform(2, 6))
                with contextlib.suppress(Exception):  # there may be no leader just now
                    memory.append(round(resident_mb(leader_pid())))
                fault(namespace)
        finally:
            calm.set()
        real, *rest = (flow.result() for flow in flows)

        for name in ("real", "simulated"):
            full_pool(namespace, name)
        for name in (each["metadata"]["name"] for each in get("sandboxes", namespace=namespace)["items"]):
            ready(namespace, name)

        def orphans():
            owners = get("sandboxes,sandboxpools,pods", namespace=namespace)["items"]
            owned = pods(namespace) + get("persistentvolumeclaims", namespace=namespace)["items"]
            uids = {each["metadata"]["uid"] for each in owners}
            return [each["metadata"]["name"] for each in owned if owner_of(each)[1] not in uids]

        wait_until("no orphan", orphans, lambda left: not left, timeout=120)
        history = list(events)
        kubectl("delete", "sandboxes,sandboxpools", "--all", "--cascade=foreground", namespace=namespace)

    print(
        f"{real} real and {sum(rest)} simulated claims, {faults} faults, {len(history)} events; leader's MB: {memory}"
    )
    assert real > 0 and sum(rest) >= claims
    assert violations_in(history) == set()
    kubectl("rollout", "status", DEPLOYMENT, namespace=OPERATOR_NAMESPACE)
    webhook_answers()

    # The control: the same history with one pod handed on, and one started unverified.
    started = [
        stored
        for plural, _, stored in history
        if plural == "pods" and owner_of(stored)[0] == "Sandbox" and is_true(stored)
    ]
    forged = copy.deepcopy(started[-1])
    forged["metadata"]["ownerReferences"] = [{"kind": "Sandbox", "uid": "another", "controller": True}]
    del forged["metadata"]["annotations"]["proofbox.dev/verdict"]
    found = {each.split(":")[0] for each in violations_in([*history, ("pods", False, forged)])}
    assert found >= {"a pod was bound twice", "an unverified start"}
