"""Ways to kill Proofbox's own pods."""

from installation import leader
from kubectl import get, kubectl, run, wait_until
from proofbox import OPERATOR_NAMESPACE, pods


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
