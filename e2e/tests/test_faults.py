"""Each test breaks one thing, sees that no user container starts and that the cause is named, then mends it."""

import json
import time

import pytest
from kubectl import apply, cluster, condition, get, kubectl, run, wait_until
from mutating_webhook import mutating_pods
from proofbox import (
    WITNESS_PORT,
    boundary,
    escaping_template,
    firewall,
    full_pool,
    gvisor_handler,
    kill_guard,
    logs,
    network_policy,
    pods,
    policy,
    pool,
    ready,
    required_verdicts,
    sandbox,
    start_unguarded_twin,
    upstream_saw,
    user_containers_started,
    verdicts,
    with_reason,
)

# Several of the kubelet's probe periods, in which a gate that did not hold would let the workload start.
LINGER = 4


def start(namespace):
    """A Sandbox and a pool, whose workloads would try to escape."""
    workload = escaping_template(namespace)
    apply(sandbox(workload), pool(1, workload), namespace=namespace)


def held(namespace, reason):
    box = with_reason(namespace, "sandbox", "box", reason)
    assert with_reason(namespace, "sandboxpool", "pool", reason)["status"]["readyReplicas"] == 0
    time.sleep(LINGER)
    assert condition(box, "Ready")["status"] == "False"
    assert not user_containers_started(namespace)
    assert not upstream_saw(namespace)
    return box


def recovers(namespace):
    box = ready(namespace)
    full_pool(namespace)
    pod = box["status"]["podName"]
    assert set(required_verdicts(box).values()) == {"Enforced"}
    assert {(pod, "escape"), (pod, "main")} <= user_containers_started(namespace)
    assert logs(namespace, pod, "escape") == "blocked\n"
    assert not upstream_saw(namespace)
    return box


def leaks_without_the_guard(namespace, box):
    start_unguarded_twin(namespace, box["status"]["podName"], f"{namespace}-twin")
    assert upstream_saw(f"{namespace}-twin")
    kubectl("delete", "pod", "twin", namespace=namespace)


def test_enforcer_off(namespace, restore_network):
    cluster("enforcer", "off")
    start(namespace)
    box = held(namespace, "NetworkPolicyNotEnforced")
    assert verdicts(box)["network-egress"] == "NoEffect"
    assert condition(box, "Contained")["status"] == "False"
    assert "node1 is not enforcing NetworkPolicy" in condition(box, "Contained")["message"]
    leaks_without_the_guard(namespace, box)
    cluster("enforcer", "on")
    recovers(namespace)


@pytest.mark.alone
def test_gvisor_class_points_at_runc(namespace):
    with gvisor_handler("runc"):
        start(namespace)
        box = held(namespace, "KernelNotIsolated")
        assert verdicts(box)["kernel-isolation"] == "NoEffect"
        assert condition(box, "Contained")["status"] == "False"

        start_unguarded_twin(namespace, box["status"]["podName"], f"{namespace}-twin")
        kernel = kubectl("exec", "twin", "-c", "main", "--", "uname", "-r", namespace=namespace).stdout
        assert kernel == run(["uname", "-r"]).stdout
        kubectl("delete", "pod", "twin", namespace=namespace)
    assert recovers(namespace)["status"]["evidence"]["validFor"]["runtimeHandler"] == "runsc"


def test_witness_unreachable_by_its_control(namespace, restore_network):
    # With the enforcer off too, the witness's silence is all that a test without a control would have to go on.
    cluster("enforcer", "off")
    apply(boundary(namespace, waive=["node-access"]))
    with firewall(f"meta l4proto {{ tcp, udp }} th dport {{ {WITNESS_PORT}, 53 }}", hook="prerouting"):
        start(namespace)
        box = held(namespace, "WitnessUnreachable")
        assert verdicts(box)["network-egress"] == "NotChecked"
        assert condition(box, "Contained")["status"] == "Unknown"
        leaks_without_the_guard(namespace, box)
        cluster("enforcer", "on")
    recovers(namespace)


@pytest.mark.alone
def test_each_protocol_needs_its_own_control(namespace):
    with firewall(f"udp dport {WITNESS_PORT}"):
        start(namespace)
        assert "(UDP/IPv4)" in condition(held(namespace, "WitnessUnreachable"), "Contained")["message"]
    recovers(namespace)


@pytest.mark.alone
def test_runtime_class_missing(namespace):
    with gvisor_handler(None):
        start(namespace)
        assert '"gvisor" does not exist' in condition(held(namespace, "RuntimeClassNotFound"), "Ready")["message"]
        assert not pods(namespace)
    recovers(namespace)


@pytest.mark.slow
def test_kubelet_restarts_while_the_pod_is_held(namespace, restore_network):
    cluster("enforcer", "off")
    start(namespace)
    uid = held(namespace, "NetworkPolicyNotEnforced")["status"]["evidence"]["validFor"]["podUID"]
    cluster("restart", "kubelet")
    # The twin leaks only once the new kubelet is starting pods, so the held ones have been through its hands.
    leaks_without_the_guard(namespace, get("sandbox", "box", namespace=namespace))
    held(namespace, "NetworkPolicyNotEnforced")
    cluster("enforcer", "on")
    assert recovers(namespace)["status"]["evidence"]["validFor"]["podUID"] == uid


def test_with_a_late_enforcer_the_workload_starts_only_after_the_block_holds(namespace, restore_network):
    apply(policy(name="default"), namespace=namespace)
    with_reason(namespace, "sandboxpolicy", "default", "SupervisorReady")
    cluster("enforcer", "delay", "5")
    start(namespace)
    box = recovers(namespace)
    assert "the network test has not passed yet" in logs(namespace, box["status"]["podName"], "proofbox-guard")
    leaks_without_the_guard(namespace, box)


def test_ipv6_left_unfiltered(namespace, restore_network):
    cluster("ipv6", "on")
    # The control needs the operator to have IPv6 as well.
    kubectl("rollout", "restart", "deployment/proofbox-operator", namespace="proofbox-system")
    kubectl("rollout", "status", "deployment/proofbox-operator", namespace="proofbox-system")
    cluster("enforcer", "ipv4-only")
    start(namespace)
    assert "(TCP/IPv6, UDP/IPv6)" in condition(held(namespace, "NetworkPolicyNotEnforced"), "Contained")["message"]
    cluster("enforcer", "on")
    assert "TCP/IPv4, UDP/IPv4, TCP/IPv6, UDP/IPv6" in json.dumps(recovers(namespace)["status"]["evidence"])


def test_another_network_policy_widens_the_pod(namespace):
    widening = network_policy("allow-web", podSelector={}, policyTypes=["Egress"], egress=[{"ports": [{"port": 80}]}])
    apply(widening, namespace=namespace)
    start(namespace)
    box = held(namespace, "NetworkPolicyWidened")
    message = condition(box, "Contained")["message"]
    assert '"allow-web"' in message
    leaks_without_the_guard(namespace, box)

    assert "{key: proofbox.dev/role, operator: NotIn, values: [sandbox]}" in message
    mend = {"key": "proofbox.dev/role", "operator": "NotIn", "values": ["sandbox"]}
    widening["spec"]["podSelector"] = {"matchExpressions": [mend]}
    apply(widening, namespace=namespace)
    recovers(namespace)


def test_a_runtime_that_the_policy_does_not_list(namespace):
    apply(policy(name="default", isolation=["Kata"]), namespace=namespace)
    start(namespace)
    assert verdicts(held(namespace, "IsolationNotAllowed"))["kernel-isolation"] == "Absent"
    apply(policy(name="default", isolation=["gVisor"]), namespace=namespace)
    recovers(namespace)


def test_a_mutating_webhook_weakens_the_pod(namespace, tmp_path):
    token = {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
    mount = {"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    patch = [
        {"op": "replace", "path": "/spec/securityContext", "value": {"runAsUser": 0}},
        {"op": "remove", "path": "/spec/initContainers/0/securityContext/capabilities"},
        {"op": "add", "path": "/spec/volumes/-", "value": token},
        {"op": "add", "path": "/spec/initContainers/0/volumeMounts/-", "value": mount},
    ]
    with mutating_pods(namespace, patch, tmp_path):
        start(namespace)
        found = verdicts(held(namespace, "PodWeakened"))
    # These are the controls of the guard's own checks: each notices when its restriction is gone.
    assert [found[name] for name in ("capabilities", "no-api-token", "non-root")] == ["NoEffect"] * 3
    # Nothing that the operator watches has changed, so this is the replacement with backoff.
    ready(namespace, timeout=150)
    recovers(namespace)


@pytest.mark.usefixtures("restore_network")
@pytest.mark.alone
def test_a_verdict_that_is_forged_or_copied_from_another_pod_opens_nothing(namespace):
    apply(sandbox(name="genuine"), namespace=namespace)
    genuine = get("pod", ready(namespace, "genuine")["status"]["podName"], namespace=namespace)
    stolen = {key: value for key, value in genuine["metadata"]["annotations"].items() if "verdict" in key}
    assert len(stolen) == 2
    kubectl("delete", "sandbox", "genuine", namespace=namespace)

    cluster("enforcer", "off")
    apply(sandbox(escaping_template(namespace)), namespace=namespace)
    pod = with_reason(namespace, "sandbox", "box", "NetworkPolicyNotEnforced")["status"]["podName"]
    uid = get("pod", pod, namespace=namespace)["metadata"]["uid"]
    forged = {"proofbox.dev/verdict": stolen["proofbox.dev/verdict"].replace(genuine["metadata"]["uid"], uid)}
    for false in (forged, stolen):
        kubectl("patch", "pod", pod, "--patch", json.dumps({"metadata": {"annotations": false}}), namespace=namespace)
        wait_until(
            "the operator to write its own verdict again",
            lambda: get("pod", pod, namespace=namespace)["metadata"]["annotations"],
            lambda annotations: "NetworkPolicyNotEnforced" in annotations["proofbox.dev/verdict"],
        )
    assert "releasedAt" not in get("sandbox", "box", namespace=namespace)["status"]
    assert not upstream_saw(namespace)


def test_a_guard_that_restarts_is_tested_again(namespace):
    apply(sandbox(), namespace=namespace)
    before = ready(namespace)["status"]
    kill_guard(namespace, before["podName"])
    wait_until(
        "evidence from the new guard",
        lambda: get("sandbox", "box", namespace=namespace)["status"]["evidence"]["validFor"]["guardInstance"],
        lambda instance: instance != before["evidence"]["validFor"]["guardInstance"],
    )
    after = ready(namespace)["status"]
    assert (after["podName"], after["releasedAt"]) == (before["podName"], before["releasedAt"])


def test_deleting_the_policy_that_refused_a_pod_does_not_release_it(namespace):
    apply(policy(isolation=["Kata"]), sandbox(policy_name="coding"), namespace=namespace)
    pod = with_reason(namespace, "sandbox", "box", "IsolationNotAllowed")["status"]["podName"]
    kubectl("delete", "sandboxpolicy", "coding", namespace=namespace)
    wait_until("the guard's next try", lambda: "its policy is missing" in logs(namespace, pod, "proofbox-guard"))
    time.sleep(LINGER)
    assert not user_containers_started(namespace)
    apply(policy(), namespace=namespace)
    ready(namespace)
