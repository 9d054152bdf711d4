"""Runs Python code in a Sandbox from pool.yaml, with the Kubernetes client.

usage: python3 interpreter.py NAMESPACE 'print(6 * 7)'
"""

import contextlib
import sys
from collections.abc import Iterator

from kubernetes import client, config, stream, watch


@contextlib.contextmanager
def sandbox(namespace: str) -> Iterator[str]:
    """Claims one, and gives the name of its pod."""
    api = client.CustomObjectsApi()
    sandboxes = ("proofbox.dev", "v1alpha1", namespace, "sandboxes")
    # It expires by itself, should this program die.
    spec = {"poolRef": {"name": "interpreter"}, "ttl": "10m", "shutdownPolicy": "Delete"}
    claim = {
        "apiVersion": "proofbox.dev/v1alpha1",
        "kind": "Sandbox",
        "metadata": {"generateName": "code-"},
        "spec": spec,
    }
    name = api.create_namespaced_custom_object(*sandboxes, claim)["metadata"]["name"]
    try:
        state = "the operator has not seen it"
        for event in watch.Watch().stream(
            api.list_namespaced_custom_object, *sandboxes, field_selector=f"metadata.name={name}", timeout_seconds=120
        ):
            status = event["object"].get("status", {})
            for ready in (each for each in status.get("conditions", []) if each["type"] == "Ready"):
                if ready["status"] == "True":
                    yield status["podName"]
                    return
                state = ready["message"]
        raise TimeoutError(f"Sandbox {name} is not Ready: {state}")
    finally:
        api.delete_namespaced_custom_object(*sandboxes, name)


def interpret(namespace: str, pod: str, code: str) -> int:
    command = ["/.proofbox/guard", "run", "python", "--", "python3", "-c", code]
    run = client.CoreV1Api().connect_get_namespaced_pod_exec
    process = stream.stream(run, pod, namespace, command=command, stdout=True, stderr=True, _preload_content=False)
    process.run_forever()
    sys.stdout.write(process.read_stdout(timeout=0))
    sys.stderr.write(process.read_stderr(timeout=0))
    return int(process.returncode)


def main(namespace: str, code: str) -> int:
    config.load_kube_config()
    with sandbox(namespace) as pod:
        return interpret(namespace, pod, code)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
