"""Sandboxes are suspended and resumed over and over, while every part that a save or a restore needs is killed.

`make soak` runs it, and `make test` does not.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import random
import time

from faults import kill_leader, kill_pod, kill_supervisors
from installation import DEPLOYMENT, webhook_answers
from kubectl import apply, get, kubectl, wait_until
from proofbox import OPERATOR_NAMESPACE, claim, kill_guard, pods, pool, ready, set_spec
from workspaces import archives_of, in_state, quick, shell, store_is_ready

CYCLES = 200
NAMES = ["a", "b", "c", "d"]
LIST = "cd /workspace; find . ~/notes -type f | sort | xargs sha256sum"


def kill_role(role):
    return lambda _: [kill_pod(OPERATOR_NAMESPACE, each) for each in pods(OPERATOR_NAMESPACE, role)[:1]]


def kill_transferring_guards(namespace):
    def transferring():
        boxes = [each["status"] for each in get("sandboxes", namespace=namespace)["items"]]
        return [
            each["podName"] for each in boxes if any(c["reason"] in ("Saving", "Restoring") for c in each["conditions"])
        ]

    for pod in wait_until("a transfer", transferring, timeout=10, interval=0):
        kill_guard(namespace, pod)


FAULTS = {
    "guard": kill_transferring_guards,
    "store": kill_role("store"),
    "supervisor": kill_supervisors,
    "gateway": kill_role("gateway"),
    "operator": kill_leader,
}


def cycle(namespace, name, count):
    def insist(act):
        return wait_until("a command to get through", lambda: [act()], timeout=120)[0]

    for done in range(count):
        ready(namespace, name, timeout=300)
        write = f"head -c 8m /dev/urandom >/workspace/large; echo {done} >/workspace/{done}; echo {done} >>~/notes"
        before = insist(lambda write=write: shell(namespace, f"{write}; {LIST}", name))
        for state in ("Suspended", "Running"):
            insist(lambda state=state: set_spec(namespace, name, operatingMode=state))
            in_state(namespace, state, name, timeout=300)
        ready(namespace, name, timeout=300)
        assert insist(lambda: shell(namespace, LIST, name)) == before


def test_saves_under_faults(namespace):
    apply(pool(2, quick()), *map(claim, NAMES), namespace=namespace)
    for name in NAMES:
        ready(namespace, name)
    struck = collections.Counter()
    with concurrent.futures.ThreadPoolExecutor() as users:
        flows = [users.submit(cycle, namespace, name, CYCLES // len(NAMES)) for name in NAMES]
        for target, fault in itertools.cycle(FAULTS.items()):
            if all(flow.done() for flow in flows):
                break
            with contextlib.suppress(AssertionError, KeyError):  # its target may be between two lives
                fault(namespace)
                struck[target] += 1
            time.sleep(random.uniform(1, 6))
        for flow in flows:
            flow.result()
    print(f"{CYCLES} cycles, and these faults: {dict(struck)}")
    assert struck.keys() == FAULTS.keys()

    kubectl("rollout", "status", DEPLOYMENT, namespace=OPERATOR_NAMESPACE)
    kubectl("rollout", "status", "deployment/proofbox-gateway", namespace=OPERATOR_NAMESPACE)
    webhook_answers()
    store_is_ready()
    kept = {each["status"]["workspace"]["archive"] for each in get("sandboxes", namespace=namespace)["items"]}
    wait_until("no orphaned archive", lambda: archives_of(namespace), lambda left: left == kept, timeout=150)
