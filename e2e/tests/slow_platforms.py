"""Rules of other platforms whose tests change the installation or wait long. Only `make soak` runs them."""

import json
import time

import pytest
import yaml
from installation import set_values
from kubectl import CHECKOUT, apply, kubectl, run, wait_until
from proofbox import OPERATOR_NAMESPACE, firewall, logs, pods, policy, ready, sandbox, with_reason
from workspaces import quick, shell

from cli import plugin

GKE = yaml.safe_load((CHECKOUT / "charts" / "proofbox" / "values-gke.yaml").read_text())


@pytest.fixture
def reinstall(local_cluster):
    yield
    run([str(CHECKOUT / "e2e" / "install")], timeout=300)
    wait_until("the old replicas to go", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 2)


def problems(namespace):
    findings = json.loads(plugin("doctor", "-n", namespace, "-o", "json").stdout)["findings"]
    return {each["reason"]: each["message"] for each in findings if each["severity"] == "problem"}


@pytest.mark.alone
def test_gke_s_values_fit_a_limit_range_under_which_limits_equal_requests(namespace, reinstall):
    """Autopilot lowers a limit to its request, which changes nothing for a pod that this LimitRange admits."""
    limits = [{"type": "Container", "maxLimitRequestRatio": {"cpu": "1", "memory": "1", "ephemeral-storage": "1"}}]
    apply(policy(name="default"), namespace=namespace)
    wait_until("the supervisors", lambda: len(pods(namespace, "supervisor")) == 2)
    apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a"}, "spec": {"limits": limits}},
        namespace=namespace,
    )
    apply(sandbox(quick()), namespace=namespace)
    with_reason(namespace, "sandbox", "box", "PodRefused")
    set_values(sandbox=GKE["sandbox"], guard=GKE["guard"])
    ready(namespace)
    shell(namespace, "head -c 100m /dev/zero >/workspace/large")


@pytest.mark.alone
def test_doctor_names_a_webhook_that_the_api_server_cannot_reach_and_both_mends_work(namespace, reinstall):
    with firewall("tcp dport 9443", hook="output"):
        assert "webhook.port" in problems(namespace)["WebhookUnreachable"]
        set_values(webhook=GKE["webhook"] | {"hostNetwork": False})
    with firewall("ip daddr 10.244.0.0/16 tcp dport { 9450, 10250 }", hook="output"):
        assert "webhook.hostNetwork" in problems(namespace)["WebhookUnreachable"]
        chart = ["proofbox", str(CHECKOUT / "charts" / "proofbox"), "--namespace", OPERATOR_NAMESPACE]
        settings = "--set=webhook.port=9450,webhook.hostNetwork=true,replicas=1"  # the one node has the port once
        run(["helm", "upgrade", *chart, "--reuse-values", settings, "--force-conflicts", "--wait"])
        wait_until("doctor to pass", lambda: not problems(namespace), timeout=120)


@pytest.mark.alone
def test_a_guard_that_cannot_reach_its_supervisor_s_service_is_named_as_the_cause(namespace):
    with firewall("tcp dport 7071"):
        assert "socketLB.hostNamespaceOnly" in problems(namespace)["SupervisorUnreachable"]


@pytest.mark.alone
def test_an_operator_at_rest_does_not_warn_of_its_watches(local_cluster):
    kubectl("rollout", "restart", "deployment/proofbox-operator", namespace=OPERATOR_NAMESPACE)
    kubectl("rollout", "status", "deployment/proofbox-operator", namespace=OPERATOR_NAMESPACE)
    time.sleep(200)  # twice the silence after which a watch counts as dead
    said = "".join(
        logs(OPERATOR_NAMESPACE, pod["metadata"]["name"], "operator") for pod in pods(OPERATOR_NAMESPACE, "operator")
    )
    assert "reconciling" in said and "cannot watch" not in said
