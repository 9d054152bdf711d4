"""A one-pass pod is the same machine as any other. test_held_workload.py shows that it waits."""

import pytest
from gateway_setup import SDK_IMAGE, load_sdk_image
from kubectl import apply, condition, exec_in, get, kubectl, wait_until
from proofbox import (
    IDLE,
    boundary,
    container_status,
    guard_status,
    having,
    kill_guard,
    logs,
    pool,
    ready,
    resource,
    sandbox,
    set_spec,
    template,
)
from workspaces import in_state, resume, suspend

from cli import plugin

# It says what it found at its start, counts, and writes a last word when it is told to end.
SERVER = """
cat last >found; trap 'sleep 1; echo bye >last; exit 0' TERM; echo started
while :; do echo . >>count; sleep 0.1; done
"""


def inside(namespace, script, name="box"):
    result = plugin("exec", "-n", namespace, name, "--", "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_status_says_which_layout_and_why(namespace):
    apply(pool(0, template(IDLE), "quick"), pool(0, name="slow"), sandbox(), namespace=namespace)
    slow = ready(namespace)["status"]
    assert slow["layout"] == "Sidecar" and "names no command" in slow["layoutReason"]
    quick = get("sandboxpool", "quick", namespace=namespace)["status"]
    assert (quick["layout"], "layoutReason" in quick) == ("OnePass", False)
    assert get("sandboxpool", "slow", namespace=namespace)["status"]["layoutReason"] == slow["layoutReason"]


def test_a_command_runs_freezes_and_comes_back_after_its_files(namespace):
    server = template({"command": ["sh", "-c", SERVER], "workingDir": "/workspace"})
    apply(having(sandbox(server), runner={}, podReplacementPolicy="Recreate"), namespace=namespace)
    status = ready(namespace)["status"]
    assert status["layout"] == "OnePass" and status["evidence"]["validFor"]["imageDigests"].startswith("sha256:")
    wait_until("its start", lambda: "started" in logs(namespace, status["podName"], "main"))

    def is_counting():
        return exec_in(status["podName"], "sh", "-c", "wc -l count; sleep 1; wc -l count", namespace=namespace).stdout

    set_spec(namespace, operatingMode="Frozen")
    assert "but for" not in condition(in_state(namespace, "Frozen"), "Frozen")["message"]
    assert len(set(is_counting().splitlines())) == 1
    resume(namespace)
    wait_until("it to count again", lambda: len(set(is_counting().splitlines())) == 2)

    # The guard and the command get SIGTERM at once, and the last save must wait for the command.
    kubectl("delete", "pod", status["podName"], "--wait=false", namespace=namespace)
    wait_until("another pod", lambda: get("sandbox", "box", namespace=namespace)["status"].get("podReplacements"))
    wait_until("the last word", lambda: inside(namespace, "cat found; true") == "bye\n")


def test_a_killed_guard_or_runner_comes_back_under_a_workload_that_goes_on(namespace):
    apply(having(sandbox(template(IDLE)), runner={}), namespace=namespace)
    pod = ready(namespace)["status"]["podName"]
    exec_in(pod, "sh", "-c", "kill -9 -1; true", namespace=namespace)
    kill_guard(namespace, pod)
    wait_until(
        "a verdict on the new guard",
        lambda: get("sandbox", "box", namespace=namespace)["status"]["evidence"]["validFor"].get("guardRestarts"),
    )
    status = ready(namespace)["status"]
    assert (guard_status(namespace, pod)["restartCount"], container_status(namespace, pod)["restartCount"]) == (1, 0)
    assert (status["containedThroughout"], "restarts" in status) == ("True", False)
    suspend(namespace)  # which takes the runner


@pytest.mark.parametrize("runtime", ["gvisor", pytest.param("runc", marks=pytest.mark.slow)])
def test_a_user_that_the_image_lacks_has_a_name_and_the_images_users_keep_theirs(namespace, runtime):
    load_sdk_image()
    stranger = template(IDLE | {"image": SDK_IMAGE}, securityContext={"runAsUser": 4321}, runtimeClassName=runtime)
    policy = resource("SandboxPolicy", "default", {"isolation": ["gVisor", "SharedKernel"]})
    apply(boundary(namespace, waive=["shared-kernel"]), policy, sandbox(stranger), namespace=namespace)
    lookups = "whoami; id -un 1000; id -u www-data; getent group tty; id nobody-at-all || getent hosts localhost"
    assert inside(namespace, lookups).split()[:4] == ["sandbox", "user", "33", "tty:x:5:"]
    assert inside(namespace, "stat -c %u /workspace ~ && grep -q /.proofbox ~/.pki/nssdb/pkcs11.txt") == "4321\n4321\n"
