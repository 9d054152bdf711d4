"""The ValidatingAdmissionPolicies, which guard what was rendered even from a cluster's administrator."""

import contextlib
import json

import pytest
from installation import operator_down
from kubectl import TOOLBOX, apply, condition, get, kubectl, wait_until
from mutating_webhook import mutating_pods
from proofbox import network_policy, pods, policy, ready_pod, sandbox, with_reason


@contextlib.contextmanager
def unprotected():
    """The control."""

    def act(action):
        for name in ("proofbox-network-policies", "proofbox-sandbox-pods"):
            patch = json.dumps({"spec": {"validationActions": [action]}})
            kubectl("patch", "validatingadmissionpolicybinding", name, "--type=merge", "--patch", patch)

    act("Audit")
    try:
        yield
    finally:
        act("Deny")


@pytest.mark.alone
def test_no_one_else_can_undo_the_arrangement_with_or_without_the_operator(namespace):
    apply(policy(), sandbox(policy_name="coding"), namespace=namespace)
    pod = ready_pod(namespace)
    stored = get("pod", pod, namespace=namespace)
    debugger = json.dumps({"spec": {"ephemeralContainers": [{"name": "debug", "image": TOOLBOX}]}})
    relabel = json.dumps({"metadata": {"labels": {"proofbox.dev/role": None}}})
    path = f"/api/v1/namespaces/{namespace}/pods/{pod}/ephemeralcontainers?dryRun=All"
    dry = "--dry-run=server"
    attempts = [
        (["delete", "networkpolicy", "proofbox-deny-all", dry], ""),
        (["delete", "networkpolicy", "proofbox-sandbox-coding", dry], ""),
        (["delete", "service", "proofbox-supervisor-coding", dry], ""),
        (
            [
                "patch",
                "networkpolicy",
                "proofbox-sandbox-coding",
                "--type=merge",
                "-p",
                '{"spec":{"egress":[{}]}}',
                dry,
            ],
            "",
        ),
        (["create", "-f", "-", dry], json.dumps(network_policy("proofbox-sandbox-next", podSelector={}))),
        (["label", "pod", pod, "proofbox.dev/role-", dry], ""),
        (["label", "pod", pod, "app=trusted", dry], ""),
        (["patch", "pod", pod, "--subresource=status", "--type=merge", "-p", relabel, dry], ""),
        (["set", "image", f"pod/{pod}", "main=other", dry], ""),
        (["set", "image", f"pod/{pod}", "proofbox-guard=other", dry], ""),
        (
            ["replace", "--raw", path, "-f", "-"],
            json.dumps(
                stored
                | {"metadata": {"name": pod, "labels": stored["metadata"]["labels"]}}
                | {"spec": stored["spec"] | json.loads(debugger)["spec"]}
            ),
        ),
    ]

    def outcomes():
        results = [kubectl(*command, namespace=namespace, stdin=text, check=False) for command, text in attempts]
        return ["denied" if "ValidatingAdmissionPolicy" in each.stderr else each.returncode for each in results]

    assert set(outcomes()) == {"denied"}
    kubectl("annotate", "pod", pod, "note=harmless", namespace=namespace)
    with operator_down():
        # Only now, since the operator's webhook would refuse the wider NetworkPolicy too.
        with unprotected():
            wait_until("every attempt to work", outcomes, lambda seen: set(seen) == {0})
        wait_until("every attempt to be denied", outcomes, lambda seen: set(seen) == {"denied"})
        kubectl("delete", "namespace", namespace, "--timeout=100s")


def test_no_container_can_be_put_ahead_of_the_guard(namespace, tmp_path):
    first = {"name": "injected", "image": TOOLBOX, "command": ["true"]}
    with mutating_pods(namespace, [{"op": "add", "path": "/spec/initContainers/0", "value": first}], tmp_path):
        apply(sandbox(), namespace=namespace)
        assert "ahead of" in condition(with_reason(namespace, "sandbox", "box", "PodRefused"), "Ready")["message"]
        assert not pods(namespace)
        with unprotected():
            # Ready's reason depends on whether the guard or the kubelet reports first.
            with_reason(namespace, "sandbox", "box", "PodWeakened", "Contained")
            wait_until(
                "the injected container to have run",
                lambda: get("sandbox", "box", namespace=namespace),
                lambda found: "releasedAt" in found["status"],
            )
