"""The kubelet starts a one-pass pod's containers at once, and no user code runs there before a verdict."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import kill_kernel
from gateway_client import RefusedError
from gateway_setup import connect, create, create_key, example
from kubectl import CHECKOUT, STATE, apply, cluster, get, run, wait_for_condition, wait_until
from proofbox import (
    IDLE,
    breached,
    claim,
    container_status,
    full_pool,
    having,
    pods,
    pool,
    ready,
    runtime_class,
    sandbox,
    signal_container,
    template,
    watching,
)

HOSTILE = "localhost/proofbox/hostile:1"
# It notes that it has run, whether as a program, a loader or a library.
MARK = """
#include <fcntl.h>
#include <unistd.h>
__attribute__((constructor)) void mark(void) {
  write(open("/workspace/ran", O_WRONLY | O_APPEND | O_CREAT, 0666), ".", 1);
}
int main(int count, char** words) { return count > 1 ? 0 : pause(); }
"""
PLACES = ["bin/sh", "bin/bash", "lib64/ld-linux-x86-64.so.2", "decoy/guard", "dev/.proofbox/guard"]


@pytest.fixture(scope="module", autouse=True)
def hostile_image(local_cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    tree = folder / "tree"
    run(["gcc", "-static", "-xc", "-", "-o", str(folder / "mark")], stdin=MARK)
    for place in PLACES:
        run(["install", "-D", str(folder / "mark"), str(tree / place)])
    run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", str(tree / "mark.so")], stdin=MARK)
    (tree / ".proofbox").symlink_to("decoy")
    variables = ["--env", "LD_PRELOAD=/mark.so", "--env", "LD_AUDIT=/mark.so"]
    flags = ["--name", HOSTILE, "--output", str(folder / "image.tar"), "--tree", str(tree), *variables]
    run([str(CHECKOUT / "images" / "pack"), *flags, "--", "/bin/sh"])
    cluster("load", str(folder / "image.tar"))


def hostile(**spec):
    return template({"image": HOSTILE, "command": ["/bin/sh"]}, terminationGracePeriodSeconds=1, **spec)


def runs_in(pod):
    volume = STATE / "lib/kubelet/pods" / pod["metadata"]["uid"] / "volumes/kubernetes.io~empty-dir/proofbox-workspace"
    return sum(each.stat().st_size for each in volume.glob("*/ran"))


def pod_of(namespace, name):
    return get("pod", get("sandbox", name, namespace=namespace)["status"]["podName"], namespace=namespace)


def is_held(namespace, name):
    """Its workload's container is running, and the verdict is against it."""
    pod = breached(namespace, name)["status"]["podName"]
    wait_until("its container", lambda: "running" in container_status(namespace, pod)["state"])
    return runs_in(pod_of(namespace, name)) == 0


def test_a_runtime_class_that_is_secretly_runc_runs_nothing(namespace):
    with runtime_class(f"gvisor-{namespace}", "runc") as name:
        apply(sandbox(hostile(runtimeClassName=name)), sandbox(hostile(), "control"), namespace=namespace)
        assert is_held(namespace, "box")
        wait_until(
            "the control to run", lambda: runs_in(pod_of(namespace, ready(namespace, "control")["metadata"]["name"]))
        )
        assert runs_in(pod_of(namespace, "box")) == 0


@pytest.mark.slow
def test_nothing_runs_without_an_enforcer_whenever_the_kubelet_or_the_runtime_is_killed(namespace, restore_network):
    apply(watching(), namespace=namespace)
    wait_for_condition("sandboxpolicy", "default", namespace=namespace)
    cluster("enforcer", "off")
    names = []
    for victim in ("kubelet", "containerd"):
        # A start takes about two seconds, so the kill finds each of these at another step.
        for step in range(4):
            names.append(f"{victim}-{step}")
            apply(sandbox(hostile(), names[-1]), namespace=namespace)
            time.sleep(0.25)
        cluster("kill", victim)
        # containerd can wedge a pod that it was setting up when it died. Nothing at all runs in that one.
        time.sleep(20)
        names = [name for name in names if pod_of(namespace, name)["status"].get("podIP")]
        assert all(is_held(namespace, name) for name in names)
    assert len(names) >= 6 and sum(map(runs_in, pods(namespace))) == 0

    cluster("enforcer", "on")
    wait_until("the control", lambda: all(runs_in(pod_of(namespace, name)) for name in names), timeout=120)


def test_nothing_runs_after_a_restart_or_a_change_of_image_until_the_pod_passes_again(namespace, restore_network):
    offering = having(pool(1, template(IDLE)), claimable={"images": [HOSTILE]})
    boxes = [sandbox(hostile(), "container"), sandbox(hostile(), "pod")]
    apply(watching(interval=2, onBreach="Report"), offering, *boxes, namespace=namespace)
    full_pool(namespace)
    for name in ("container", "pod"):
        ready(namespace, name)
    wait_until("their first runs", lambda: all(runs_in(pod_of(namespace, name)) for name in ("container", "pod")))
    container, whole = pod_of(namespace, "container"), pod_of(namespace, "pod")

    cluster("enforcer", "off")
    breached(namespace, "container")
    wait_for_condition("sandboxpool", "pool", "Ready", "False", namespace=namespace)
    apply(having(claim("task"), image=HOSTILE, command=["/bin/sh", "ends"]), namespace=namespace)
    signal_container(container_status(namespace, container["metadata"]["name"]))
    kill_kernel(namespace, whole["metadata"]["name"])
    for pod in (container, whole):
        wait_until(
            "its new container",
            lambda pod=pod: container_status(namespace, pod["metadata"]["name"]),
            lambda status: status["restartCount"] > 0 and "running" in status["state"],
        )
    # As the plugin runs a command, for when it has read a status from before the restart.
    command = ["kubectl", "exec", "-n", namespace, whole["metadata"]["name"], "--", "/.proofbox/guard", "exec", "--"]
    with subprocess.Popen([*command, "/bin/sh", "ends"]) as waiting:
        assert is_held(namespace, "task")
        time.sleep(3)
        assert (runs_in(container), runs_in(whole), waiting.poll()) == (1, 1, None)
        cluster("enforcer", "on")
        assert waiting.wait(60) == 0
    wait_until("the controls", lambda: (runs_in(container), runs_in(whole)) == (2, 3))
    wait_for_condition("sandbox", "task", "Finished", namespace=namespace)
    assert runs_in(pod_of(namespace, "task")) == 1


def test_a_command_by_the_gateway_does_not_run_in_a_restarted_pod_until_it_passes(namespace, restore_network):
    policy, base = example("base")
    apply(having(policy, verification={"onBreach": "Report"}), base, namespace=namespace)
    full_pool(namespace, "base")
    key = create_key(namespace, "held", "--pool", "base")
    box = create(key)
    ready(namespace, box["sandboxID"])
    pod = pod_of(namespace, box["sandboxID"])
    name = pod["metadata"]["name"]

    cluster("enforcer", "off")
    kill_kernel(namespace, pod["metadata"]["name"])
    wait_until(
        "its new container",
        lambda: container_status(namespace, name),
        lambda status: status["restartCount"] > 0 and "running" in status["state"],
    )
    # The gateway refuses it if the status already shows the restart. If not, the guard keeps it waiting.
    with ThreadPoolExecutor() as threads:
        early = threads.submit(connect(key).run, box, "echo -n . >>/workspace/ran")
        time.sleep(3)
        assert runs_in(pod) == 0 and (not early.done() or isinstance(early.exception(), RefusedError))
        cluster("enforcer", "on")
        ready(namespace, box["sandboxID"])
    wait_until("the control", lambda: connect(key).run(box, "echo -n . >>/workspace/ran; echo ran"))
    assert runs_in(pod) > 0
