"""Suspension, replacement, expiry, Services, and how a Sandbox ends."""

import datetime
import json
import time

import pytest
from installation import operator_down
from kubectl import TOOLBOX, apply, condition, exec_in, get, kubectl, wait_for_condition, wait_until
from proofbox import (
    boundary,
    claim,
    curl_directly,
    full_pool,
    having,
    is_gone,
    logs,
    pods,
    policy,
    pool,
    ready,
    ready_pod,
    required_verdicts,
    sandbox,
    set_spec,
    template,
    with_claim,
    with_reason,
)


def test_a_pool_s_volume_follows_its_pod_through_suspension_and_replacement(namespace, storage_class):
    apply(policy(name="default", allowRoot=True), with_claim(pool(1), storage_class), namespace=namespace)
    full_pool(namespace)
    apply(claim(), namespace=namespace)
    first = ready(namespace)
    volume = first["status"]["volumeClaims"]["work"]
    assert first["status"]["launch"] == "Warm"
    assert get("pvc", volume, namespace=namespace)["metadata"]["ownerReferences"][0]["uid"] == first["metadata"]["uid"]
    exec_in(first["status"]["podName"], "sh", "-c", "echo kept >/workspace/file", namespace=namespace)

    def is_back_with_its_file(earlier):
        wait_until(
            "another pod",
            lambda: get("sandbox", "box", namespace=namespace)["status"].get("podUID"),
            lambda uid: uid not in (None, earlier["status"]["podUID"]),
        )
        box = ready(namespace)
        assert box["status"]["evidence"]["validFor"]["podUID"] == box["status"]["podUID"]
        assert set(required_verdicts(box).values()) == {"Enforced"}
        assert exec_in(box["status"]["podName"], "cat", "/workspace/file", namespace=namespace).stdout == "kept\n"
        return box

    assert set_spec(namespace, operatingMode="Suspended").stderr == ""
    wait_for_condition("sandbox", "box", "Suspended", namespace=namespace)
    assert is_gone(namespace, "pod", first["status"]["podName"])
    set_spec(namespace, operatingMode="Running")
    resumed = is_back_with_its_file(first)
    kubectl("delete", "pod", resumed["status"]["podName"], namespace=namespace)
    assert is_back_with_its_file(resumed)["status"]["podReplacements"] == 1
    assert "Replacing" in kubectl("get", "events", "--field-selector=type=Warning", namespace=namespace).stdout

    kubectl("delete", "sandboxpool", "pool", namespace=namespace)
    wait_until(
        "the pool's claims to go",
        lambda: (
            kubectl("get", "pvc", "--output=name", namespace=namespace).stdout == f"persistentvolumeclaim/{volume}\n"
        ),
    )
    ready(namespace)
    kubectl("delete", "sandbox", "box", namespace=namespace)
    wait_until("its claim to go", lambda: is_gone(namespace, "pvc"))


def test_how_a_pod_ends_shows_in_its_sandbox(namespace):
    def running(script, name, **container):
        return sandbox(template({"command": ["sh", "-c", script], **container}, restartPolicy="Never"), name)

    several = running("cat /workspace/from-init", "several")
    spec = several["spec"]["podTemplate"]["spec"]
    spec["initContainers"] = [
        {"name": "init", "image": TOOLBOX, "command": ["sh", "-c", "echo made >/workspace/from-init"]}
    ]
    spec["containers"].append({"name": "second", "image": TOOLBOX, "command": ["sh", "-c", "exit 3"]})
    greedy = running("head -c 500m /dev/zero | tail -n 1", "greedy", resources={"limits": {"memory": "64Mi"}})
    greedy["spec"]["podTemplate"]["spec"]["runtimeClassName"] = "runc"  # the local runsc does not say why it died
    apply(
        boundary(namespace, waive=["shared-kernel"]),
        policy(name="default", isolation=["gVisor", "SharedKernel"]),
        namespace=namespace,
    )
    brief = having(running("true", "brief"), ttlAfterFinished="3s", shutdownPolicy="Delete")
    apply(several, greedy, brief, running("true", "done"), namespace=namespace)

    for name, reason, code in [
        ("done", "PodSucceeded", 0),
        ("several", "PodFailed", 3),
        ("greedy", "OutOfMemory", 137),
    ]:
        box = wait_for_condition("sandbox", name, "Finished", namespace=namespace)
        assert (condition(box, "Finished")["reason"], box["status"]["exitCode"]) == (reason, code)
    assert logs(namespace, get("sandbox", "several", namespace=namespace)["status"]["podName"], "main") == "made\n"
    wait_until("the brief one to go", lambda: is_gone(namespace, "sandbox", "brief"))


def test_a_claim_pins_its_pod_and_a_restart_shows_with_what_was_lost(namespace):
    def for_autoscalers(pod):
        keys = ("cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt")
        return [get("pod", pod, namespace=namespace)["metadata"]["annotations"].get(key) for key in keys]

    small = pool(1, template({"resources": {"limits": {"memory": "64Mi"}}}))
    apply(having(small, runner={"enabled": False}), namespace=namespace)  # which would kill the process alone
    full_pool(namespace)
    pod = pods(namespace)[0]["metadata"]["name"]
    assert for_autoscalers(pod) == ["true", None]
    apply(claim(), namespace=namespace)
    assert "restarts" not in ready(namespace)["status"]
    assert for_autoscalers(pod) == ["false", "true"]

    exec_in(pod, "touch", "/workspace/kept", "/home/sandbox/kept", "/tmp/lost", namespace=namespace)
    kubectl("exec", pod, "--", "sh", "-c", "head -c 900m /dev/zero | tail -n 1", namespace=namespace, check=False)
    wait_until(
        "the Warning",
        lambda: kubectl("get", "events", "--field-selector=type=Warning,reason=Restarted", namespace=namespace).stdout,
        lambda events: "sandbox/box" in events and "Its processes were lost" in events,
    )
    status = ready(namespace)["status"]
    assert (status["podName"], status["restarts"]) == (pod, 1)
    assert "memory" in status["lastRestart"]["message"]
    left = exec_in(
        pod, "find", "/workspace", "/home/sandbox", "/tmp", "-maxdepth", "1", "-type", "f", namespace=namespace
    )
    assert left.stdout.split() == ["/workspace/kept", "/home/sandbox/kept"]


def test_pod_security_and_a_quota_are_told_apart(namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    kubectl("create", "quota", "none", "--hard=persistentvolumeclaims=0", namespace=namespace)
    apply(
        policy(allowRoot=True), sandbox(policy_name="coding"), with_claim(sandbox(name="stored")), namespace=namespace
    )
    with_reason(namespace, "sandbox", "box", "PodSecurityRefused")
    assert "volume claim" in condition(with_reason(namespace, "sandbox", "stored", "QuotaExceeded"), "Ready")["message"]


@pytest.mark.alone
def test_expiry_during_an_outage_is_made_up_for(namespace):
    apply(sandbox(), sandbox(name="extended"), namespace=namespace)
    pod = ready_pod(namespace)
    ready(namespace, "extended")
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=8)
    set_spec(namespace, shutdownTime=end.isoformat())
    for ttl in ("1m", "1h"):
        set_spec(namespace, "extended", ttl=ttl)
    with operator_down():
        time.sleep(max(0, end.timestamp() - time.time()) + 1)
        assert not is_gone(namespace, "pod", pod)
    assert "evidence" in with_reason(namespace, "sandbox", "box", "Expired")["status"]
    wait_until("its pod to go", lambda: is_gone(namespace, "pod", pod))
    status = ready(namespace, "extended")["status"]
    times = [datetime.datetime.fromisoformat(status[field]) for field in ("readyAt", "expiresAt")]
    assert times[1] - times[0] == datetime.timedelta(hours=1)


def test_a_claim_s_service_leads_to_its_own_pod_and_takes_no_one_s_name(namespace):
    serving = template(
        {"command": ["sh", "-c", "cd /workspace; hostname >name; httpd -p 8888; exec sleep 1000"]},
        terminationGracePeriodSeconds=1,
    )
    ingress = [{"from": [{"podSelector": {"matchLabels": {"run": "gateway"}}}], "ports": [{"port": 8888}]}]
    kubectl("create", "service", "clusterip", "taken", "--tcp=80", namespace=namespace)
    kubectl("run", "gateway", f"--image={TOOLBOX}", namespace=namespace)
    claims = [having(claim(name), service=True) for name in ("box", "1.dotted", "taken")]
    apply(policy(name="default", ingress=ingress), pool(0, serving), *claims, namespace=namespace)
    for name in ("box", "1.dotted"):
        status = ready(namespace, name)["status"]
        url = f"http://{status['serviceFQDN']}:8888/name"
        assert (
            wait_until(url, lambda url=url: curl_directly(namespace, "gateway", url).stdout) == status["podName"] + "\n"
        )
    with_reason(namespace, "sandbox", "taken", "ServiceNameTaken")
    assert get("service", "taken", namespace=namespace)["spec"]["selector"] == {"app": "taken"}

    set_spec(namespace, service=False)
    wait_until("its Service to go", lambda: is_gone(namespace, "service", "box"))


def test_a_sandbox_made_again_under_its_name_gets_another_pod(namespace):
    apply(pool(2), namespace=namespace)
    full_pool(namespace)
    apply(claim(), namespace=namespace)
    first = ready_pod(namespace)
    kubectl("replace", "--force", "--filename", "-", stdin=json.dumps(claim()), namespace=namespace)
    assert ready_pod(namespace) != first
    wait_until("the first to go", lambda: is_gone(namespace, "pod", first))


@pytest.mark.alone
def test_a_claim_that_was_cut_off_after_its_pod_patch_is_finished_by_the_next_leader(namespace):
    apply(pool(2), namespace=namespace)
    full_pool(namespace)
    pod = max(each["metadata"]["name"] for each in pods(namespace))
    with operator_down():
        apply(claim(), namespace=namespace)
        uid = get("sandbox", "box", namespace=namespace)["metadata"]["uid"]
        owner = {
            "apiVersion": "proofbox.dev/v1alpha1",
            "kind": "Sandbox",
            "name": "box",
            "uid": uid,
            "controller": True,
        }
        patch = json.dumps({"metadata": {"ownerReferences": [owner]}})
        kubectl("patch", "pod", pod, "--type=merge", "--patch", patch, namespace=namespace)
    assert ready_pod(namespace) == pod
    assert [each["metadata"]["ownerReferences"][0]["uid"] for each in pods(namespace)].count(uid) == 1
