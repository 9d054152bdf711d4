"""What takes a second node. It is tainted, so that only these tests' Sandboxes run there."""

import time

import pytest
from kubectl import apply, cluster, condition, get, kubectl, wait_until
from proofbox import (
    ALLOWED,
    OPERATOR_NAMESPACE,
    breached,
    curl,
    curl_directly,
    having,
    pods,
    ready,
    sandbox,
    set_spec,
    watching,
    with_reason,
)
from workspaces import await_checkpoint, checkpoints_of, freeze, quick, resume, shell, store_in_a_bucket, suspend

TOLERATED = {"tolerations": [{"key": "tests", "operator": "Exists"}]}
ON_NODE2 = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node2"]}
PREFERRED = {
    "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": {"matchExpressions": [ON_NODE2]}}]
}


def on_node2_if_it_can(name, **fields):
    return having(
        sandbox(quick(affinity={"nodeAffinity": PREFERRED}, **TOLERATED), name, fields.pop("policy", None)), **fields
    )


def node_of(namespace, name):
    return ready(namespace, name)["status"]["nodeName"]


@pytest.fixture
def node2(local_cluster):
    cluster("node2", "add", "tests=yes:NoSchedule")
    wait_until("only its own taint", lambda: len(get("node", "node2")["spec"]["taints"]) == 1)
    yield
    cluster("node2", "destroy")


def test_a_leak_on_one_node_breaches_only_its_sandboxes(namespace, node2):
    apply(
        watching(interval=2),
        watching("reporting", interval=2, onBreach="Report"),
        sandbox(quick(), "near"),
        on_node2_if_it_can("far"),
        on_node2_if_it_can("reported", policy="reporting"),
        namespace=namespace,
    )
    assert [node_of(namespace, name) for name in ("near", "far", "reported")] == ["node1", "node2", "node2"]
    near, reported = (ready(namespace, name)["status"]["podName"] for name in ("near", "reported"))
    assert "hello" in curl(namespace, reported, f"https://{ALLOWED}/").stdout
    assert curl_directly(namespace, reported).returncode == 28

    cluster("--node", "node2", "enforcer", "off")
    assert "node2" in condition(breached(namespace, "far"), "Contained")["message"]
    with_reason(namespace, "sandbox", "far", "Breached")
    assert "hello" in curl_directly(namespace, reported).stdout  # the leak is real
    assert curl_directly(namespace, near).returncode == 28
    assert ready(namespace, "near")["status"]["containedThroughout"] != "False"
    assert "hello" in curl(namespace, near, f"https://{ALLOWED}/").stdout


def test_a_drained_sandbox_resumes_on_the_other_node(namespace, node2):
    apply(on_node2_if_it_can("moved", podReplacementPolicy="Recreate"), on_node2_if_it_can("box"), namespace=namespace)
    for name in ("moved", "box"):
        assert node_of(namespace, name) == "node2"
        shell(namespace, f"echo {name} | tee /workspace/file /tmp/file >~/file", name)
    # As Karpenter gives notice, with no eviction. The first checkpoint is not due yet.
    kubectl("taint", "node", "node2", "karpenter.sh/disrupted:NoSchedule")
    wait_until("a checkpoint", lambda: checkpoints_of(namespace), timeout=10)
    kubectl("drain", "node2", "--delete-emptydir-data")
    with_reason(namespace, "sandbox", "box", "Evicted")
    suspend(namespace)
    resume(namespace)
    for name in ("moved", "box"):
        assert node_of(namespace, name) == "node1"
        assert shell(namespace, "cat /workspace/file /tmp/file ~/file", name).split() == [name] * 3


def test_a_node_that_is_cut_off_has_no_contained_sandbox_and_a_destroyed_one_costs_a_minute_at_most(namespace, node2):
    interval = 2
    far = on_node2_if_it_can("far", podReplacementPolicy="Recreate")
    apply(watching(interval=interval), sandbox(quick(), "near"), far, on_node2_if_it_can("paused"), namespace=namespace)
    assert [node_of(namespace, name) for name in ("near", "far", "paused")] == ["node1", "node2", "node2"]
    shell(namespace, "echo kept | tee /workspace/file >/tmp/file", "far")

    def contained(name):
        return condition(get("sandbox", name, namespace=namespace), "Contained")["status"]

    cluster("node2", "cut-off")
    # Evidence is trusted for three intervals. Kubernetes itself needs far longer to doubt the node.
    with_reason(namespace, "sandbox", "far", "EvidenceStale", "Contained")
    assert condition(get("node", "node2"), "Ready")["status"] == "True"
    for _ in range(3):
        assert (contained("far"), contained("near")) == ("Unknown", "True")
        time.sleep(interval)
    cluster("node2", "reconnect")
    assert ready(namespace, "far")["status"]["containedThroughout"] == "Unknown"

    await_checkpoint(namespace, "far")
    shell(namespace, "touch /workspace/too-late", "far")
    ready(namespace, "paused")
    shell(namespace, "echo kept | tee /workspace/file >/tmp/file", "paused")
    lost = [freeze(namespace, "paused")["status"], ready(namespace, "far")["status"]]
    cluster("node2", "destroy")
    with_reason(namespace, "sandbox", "far", "EvidenceStale", "Contained")
    # As Kubernetes does, about a minute after the Node has gone.
    forced = ["--force", "--grace-period=0", "--ignore-not-found"]
    kubectl("delete", "pod", *(each["podName"] for each in lost), *forced, namespace=namespace)
    with_reason(namespace, "sandbox", "far", "FilesLost", "Saved")
    assert "lastLoss" not in resume(namespace, "paused")["status"]
    for name in ("far", "paused"):
        assert node_of(namespace, name) == "node1"
        assert shell(namespace, "cat /workspace/file /tmp/file; ls /workspace", name).split() == [
            "kept",
            "kept",
            "file",
        ]
    assert suspend(namespace, "far")["status"]["lastLoss"]["podUID"] == lost[1]["podUID"]


@pytest.mark.slow
@pytest.mark.alone
def test_a_drain_of_the_stores_own_node_saves_all(namespace, node2, tmp_path):
    names = ["a", "b", "c"]
    apply(*map(on_node2_if_it_can, names), namespace=namespace)
    with store_in_a_bucket(tmp_path, affinity={"nodeAffinity": PREFERRED}, **TOLERATED):
        assert "node2" in [each["spec"]["nodeName"] for each in pods(OPERATOR_NAMESPACE, "store")]
        for name in names:
            assert node_of(namespace, name) == "node2"
            shell(namespace, f"echo {name} | tee /workspace/file >/tmp/file", name)
        kubectl("drain", "node2", "--delete-emptydir-data")
        for name in names:
            assert "lastLoss" not in suspend(namespace, name)["status"]
            set_spec(namespace, name, operatingMode="Running")
        for name in names:
            resume(namespace, name)
            assert shell(namespace, "cat /workspace/file /tmp/file", name).split() == [name, name]
