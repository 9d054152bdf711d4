"""From the release that is installed to this checkout. `make upgrade-test` runs it, and `make test` does not."""

import hashlib
import subprocess

from installation import webhook_answers
from kubectl import CHECKOUT, apply, cluster, condition, exec_in, get, run, wait_until
from proofbox import (
    ALLOWED,
    claim,
    curl,
    full_pool,
    having,
    pods,
    policy,
    pool,
    pool_pods,
    ready,
    required_verdicts,
    sandbox,
    set_spec,
    with_reason,
)

NAMES = ["warm", "cold"]
SIZE = 251 * 400_000  # far more than sockets hold, so the download stays open while nothing reads it
DOWNLOAD = f"""curl -sS https://{ALLOWED}/bytes/{SIZE} | {{
  dd bs=1 count=1 2>/dev/null; touch /workspace/begun; until [ -e /workspace/go ]; do sleep 0.2; done; cat
}} | sha256sum"""


def image_of(pod):
    return pod["spec"]["containers"][0]["image"]


def test_running_sandboxes_keep_their_files_their_download_and_their_containment(namespace, restore_network):
    apply(policy(name="default"), pool(2), sandbox(name="cold"), namespace=namespace)
    full_pool(namespace)
    apply(claim("warm"), namespace=namespace)
    before = {name: ready(namespace, name)["status"] for name in NAMES}
    full_pool(namespace)
    for name, status in before.items():
        exec_in(status["podName"], "sh", "-c", f"echo {name} | tee /workspace/file >~/file", namespace=namespace)
    old_warm, old_image = pool_pods(namespace), image_of(pods(namespace, "supervisor")[0])
    root_key = get("secret", "proofbox-root-key", namespace="proofbox-system")["data"]

    pod = before["warm"]["podName"]
    command = ["kubectl", "--namespace", namespace, "exec", pod, "-c", "main", "--", "sh", "-c", DOWNLOAD]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as download:
        try:
            wait_until("the download", lambda: exec_in(pod, "test", "-e", "/workspace/begun", namespace=namespace))
            run([str(CHECKOUT / "e2e" / "install")], timeout=300)
            wait_until(
                "the release's supervisors to be draining",
                lambda: [each["metadata"] for each in pods(namespace, "supervisor") if image_of(each) == old_image],
                lambda old: old and all("deletionTimestamp" in each for each in old),
            )
        finally:
            exec_in(pod, "touch", "/workspace/go", namespace=namespace)
        assert download.stdout.read().split()[0] == hashlib.sha256(bytes(range(251)) * (SIZE // 251)).hexdigest()

    webhook_answers()
    for name, status in before.items():
        # Only this checkout's operator requires that check, so the verdict is its own.
        box = wait_until(
            f"{name} to be judged again",
            lambda name=name: ready(namespace, name),
            lambda found: required_verdicts(found).get("node-access") == "Enforced",
        )
        assert (box["status"]["podUID"], condition(box, "Contained")["status"]) == (status["podUID"], "True")
        assert box["status"]["evidence"]["validFor"]["guardInstance"] == status["evidence"]["validFor"]["guardInstance"]
        files = exec_in(status["podName"], "sh", "-c", "cat /workspace/file ~/file", namespace=namespace)
        assert files.stdout.split() == [name, name]
        assert "hello" in curl(namespace, status["podName"], f"https://{ALLOWED}/").stdout
    assert get("secret", "proofbox-root-key", namespace="proofbox-system")["data"] == root_key
    wait_until("the warm pods to be replaced", lambda: not old_warm & pool_pods(namespace), timeout=120)
    full_pool(namespace)

    # A pod of the release's is narrowed as far as it can be, and says that this is not in force. A new one's is.
    apply(having(claim("new"), egress=[]), having(claim("warm"), egress=[]), namespace=namespace)
    with_reason(namespace, "sandbox", "warm", "PodTooOld")
    for narrowed in (pod, ready(namespace, "new")["status"]["podName"]):
        wait_until("a refusal", lambda each=narrowed: "403" in curl(namespace, each, f"https://{ALLOWED}/").stderr)
    apply(claim("warm"), namespace=namespace)
    ready(namespace, "warm")

    # Nor can it be saved, so it is not suspended.
    assert ready(namespace, "cold")["status"]["state"] == "Running"
    set_spec(namespace, "cold", operatingMode="Suspended")
    refused = with_reason(namespace, "sandbox", "cold", "SaveFailed", "Suspended")
    assert (refused["status"]["podUID"], condition(refused, "Ready")["status"]) == (before["cold"]["podUID"], "True")

    # The control: the release's guards are still being tested.
    cluster("enforcer", "off")
    for name in NAMES:
        with_reason(namespace, "sandbox", name, "Breached")
