"""Sandboxes are suspended and resumed over and over, while every part that a save or a restore needs is killed.

`make soak` runs it, and `make test` does not.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import threading

import pytest
from api import ApiError, call, collection, following
from faults import kill_leader, kill_pod, kill_supervisors
from installation import DEPLOYMENT, webhook_answers
from kubectl import apply, condition, get, kubectl, wait_until
from proofbox import OPERATOR_NAMESPACE, claim, kill_guard, pods, pool
from workspaces import quick, shell, store_is_ready, stored_of

CYCLES = 200
# Faults with no pause between them would leave no leader, and so nothing to disturb.
CYCLES_BETWEEN_FAULTS = 5
NAMES = [f"box-{number}" for number in range(4)]
LIST = "cd /workspace; find . ~/notes -type f | sort | xargs sha256sum"


class Run:
    def __init__(self, namespace):
        self.namespace = namespace
        self.boxes = {}
        self.cycles = 0
        self.changed = threading.Condition()

    def note(self, _, box):
        with self.changed:
            self.boxes[box["metadata"]["name"]] = box
            self.changed.notify_all()

    def wait(self, what, holds):
        with self.changed:
            found = self.changed.wait_for(holds, 300)
            assert found, (
                f"waited for {what}: {[each.get('status', {}).get('conditions') for each in self.boxes.values()]}"
            )
            return found

    def enter(self, name, mode):
        def patch():
            with contextlib.suppress(ApiError):  # the webhook may have been killed
                return call(
                    "PATCH", f"{collection(self.namespace, 'sandboxes')}/{name}", {"spec": {"operatingMode": mode}}
                )

        generation = wait_until("an edit to get through", patch, timeout=120)["metadata"]["generation"]
        wanted = {"status": "True", "observedGeneration": generation}.items()
        kind = "Ready" if mode == "Running" else mode
        self.wait(f"{name} to be {mode}", lambda: wanted <= condition(self.boxes.get(name, {}), kind).items())

    def cycle(self, name):
        def insist(script):
            return wait_until("a command to get through", lambda: shell(self.namespace, script, name), timeout=120)

        self.enter(name, "Running")
        for done in range(CYCLES // len(NAMES)):
            before = insist(
                f"head -c 8m /dev/urandom >/workspace/large; echo {done} | tee -a ~/notes >/workspace/{done}; {LIST}"
            )
            self.enter(name, "Suspended")
            self.enter(name, "Running")
            assert insist(LIST) == before
            with self.changed:
                self.cycles += 1
                self.changed.notify_all()

    def pods_in(self, reason):
        statuses = [each.get("status", {}) for each in self.boxes.values()]
        return [each["podName"] for each in statuses if reason in [c["reason"] for c in each.get("conditions", [])]]


def kill_role(role):
    return lambda *_: [kill_pod(OPERATOR_NAMESPACE, each) for each in pods(OPERATOR_NAMESPACE, role)[:1]]


FAULTS = {
    "guard": kill_guard,
    "store": kill_role("store"),
    "supervisor": lambda namespace, _: kill_supervisors(namespace),
    "gateway": kill_role("gateway"),
    "operator": lambda namespace, _: kill_leader(namespace),
}


@pytest.mark.alone
def test_saves_under_faults(namespace):
    apply(pool(2, quick()), *map(claim, NAMES), namespace=namespace)
    run, struck = Run(namespace), collections.Counter()
    with following(collection(namespace, "sandboxes"), run.note), concurrent.futures.ThreadPoolExecutor() as users:
        flows = [users.submit(run.cycle, name) for name in NAMES]
        for flow in flows:
            flow.add_done_callback(lambda _: run.note(None, run.boxes[NAMES[0]]))

        def is_over():
            return any(flow.done() for flow in flows)

        for target, during in zip(itertools.cycle(FAULTS), itertools.cycle(["Saving", "Restoring"]), strict=False):
            due = run.cycles + CYCLES_BETWEEN_FAULTS
            busy = run.wait(
                "a transfer", lambda due=due, during=during: is_over() or (run.cycles >= due and run.pods_in(during))
            )
            if is_over():
                break
            with contextlib.suppress(AssertionError, KeyError):  # its target may have gone
                FAULTS[target](namespace, busy[0])
                struck[f"{target} while {during}"] += 1
            print(f"{run.cycles} cycles", flush=True)
        for flow in concurrent.futures.as_completed(flows):
            flow.result()
    print(f"{run.cycles} cycles, and these faults: {dict(struck)}")
    assert run.cycles == CYCLES and len(struck) == 2 * len(FAULTS)

    kubectl("rollout", "status", DEPLOYMENT, namespace=OPERATOR_NAMESPACE)
    kubectl("rollout", "status", "deployment/proofbox-gateway", namespace=OPERATOR_NAMESPACE)
    webhook_answers()
    store_is_ready()
    kept = {each["status"]["workspace"]["archive"] for each in get("sandboxes", namespace=namespace)["items"]}
    wait_until("no orphaned archive", lambda: stored_of(namespace), lambda left: left == kept, timeout=150)
