"""SandboxBoundaries over what is already stored."""

import json

import pytest
from kubectl import apply, condition, get, kubectl, wait_until
from proofbox import (
    ALLOWED,
    boundary,
    claim,
    curl,
    policy,
    policy_in_force,
    pool,
    pool_pods,
    ready,
    ready_pod,
    rule,
    sandbox,
    with_reason,
)


def test_a_boundary_warns_first_and_then_closes_what_exceeds_it(namespace):
    apply(
        policy(), policy(rule("other.upstream.test"), name="within"), sandbox(policy_name="coding"), namespace=namespace
    )
    pod = ready_pod(namespace)
    ceiling = boundary(namespace, egress=[rule("other.upstream.test")])
    ceiling["spec"]["namespaceSelector"]["matchLabels"]["tier"] = "strict"

    def try_ceiling():
        return kubectl("apply", "--dry-run=server", "--filename", "-", stdin=json.dumps(ceiling)).stderr

    def reaches():
        return curl(namespace, pod, f"https://{ALLOWED}/").returncode == 0

    def closes():
        stored = with_reason(namespace, "sandboxpolicy", "coding", "ExceedsBoundary", "Accepted")
        assert f"GET https://{ALLOWED}/" in condition(stored, "Accepted")["message"]
        wait_until("the way to close", lambda: not reaches())

    assert try_ceiling() == ""
    kubectl("label", "namespace", namespace, "tier=strict")
    (warning,) = try_ceiling().splitlines()
    assert f"SandboxPolicy {namespace}/coding would allow nothing" in warning
    assert reaches()

    apply(ceiling)
    closes()
    policy_in_force(namespace, "within")
    kubectl("label", "namespace", namespace, "tier-")
    wait_until("the way to open", reaches)
    kubectl("label", "namespace", namespace, "tier=strict")
    closes()
    assert ready_pod(namespace) == pod
    kubectl("label", "sandboxpolicy", "coding", "state=broken", namespace=namespace)
    kubectl("delete", "sandboxpolicy", "coding", "--cascade=foreground", namespace=namespace)


def test_deleting_a_boundary_warns_of_the_waivers_that_go(namespace):
    apply(boundary(namespace, waive=["any-host"]))
    apply(policy(rule("**")), namespace=namespace)
    policy_in_force(namespace)
    assert "coding would allow nothing" in kubectl("delete", "sandboxboundary", namespace).stderr
    with_reason(namespace, "sandboxpolicy", "coding", "InvalidSpec", "Accepted")
    assert "cannot be waived" in apply(boundary(namespace, waive=["local-address"]), check=False).stderr


@pytest.mark.slow
@pytest.mark.alone
def test_pools_and_lifetimes_are_capped(namespace):
    apply(pool(2), namespace=namespace)
    assert "would shrink" in apply(boundary(namespace, maxPoolReplicas=1, maxTTL="8s")).stderr
    assert with_reason(namespace, "sandboxpool", "pool", "ExceedsBoundary")["status"]["readyReplicas"] <= 1
    wait_until("one pod", lambda: len(pool_pods(namespace)) == 1)
    assert (
        "set 1 or less" in kubectl("scale", "sandboxpool/pool", "--replicas=3", namespace=namespace, check=False).stderr
    )
    assert "set 1 or less" in apply(pool(2, name="second"), namespace=namespace, check=False).stderr

    too_long = claim()
    too_long["spec"]["ttl"] = "9s"
    assert "set 8s or less" in apply(too_long, namespace=namespace, check=False).stderr
    apply(claim(), namespace=namespace)
    pod = ready(namespace)["status"]["podName"]
    with_reason(namespace, "sandbox", "box", "Expired")
    wait_until(
        "its pod to go", lambda: not kubectl("get", "pod", pod, "--ignore-not-found", namespace=namespace).stdout
    )
    assert "expiresAt" in get("sandbox", "box", namespace=namespace)["status"]
