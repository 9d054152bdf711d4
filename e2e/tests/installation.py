"""The operator as the chart installed it."""

import contextlib
import json
import re
import urllib.request

from kubectl import CHECKOUT, condition, get, kubectl, require_alone, run, wait_until
from proofbox import OPERATOR_NAMESPACE, pods, policy

DEPLOYMENT = "deployment/proofbox-operator"


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as reply:
        return reply.read().decode()


def metric(name, **labels):
    """The sum over all replicas, of the series that have these labels."""
    pages = [fetch(f"http://{pod['status']['podIP']}:8080/metrics") for pod in pods(OPERATOR_NAMESPACE, "operator")]
    series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", "\n".join(pages), re.M)
    return sum(float(value) for has, value in series if all(f'{key}="{text}"' in has for key, text in labels.items()))


def leader():
    holder = get("lease", "proofbox-operator", namespace=OPERATOR_NAMESPACE)["spec"].get("holderIdentity", "")
    return holder.split("_")[0]


def webhook_answers():
    probe = ["apply", "--dry-run=server", "--filename", "-"]
    manifest = json.dumps(policy({"hosts": ["localhost"]}))
    wait_until("the webhook", lambda: "[local-address]" in kubectl(*probe, stdin=manifest, check=False).stderr)


def endpoints_are_current(namespace, service, role):
    """Whether a Service's EndpointSlices show each running pod, and its readiness."""
    slices = get("endpointslices", f"--selector=kubernetes.io/service-name={service}", namespace=namespace)["items"]
    endpoints = [endpoint for each in slices for endpoint in each.get("endpoints") or []]
    shown = {(each["targetRef"]["name"], each["conditions"]["serving"]) for each in endpoints}
    running = [pod for pod in pods(namespace, role) if pod["status"]["phase"] == "Running"]
    return {(pod["metadata"]["name"], condition(pod, "Ready")["status"] == "True") for pod in running} <= shown


@contextlib.contextmanager
def operator_down():
    require_alone("stopping the operator")
    kubectl("scale", DEPLOYMENT, "--replicas=0", namespace=OPERATOR_NAMESPACE)
    try:
        wait_until("the operator to stop", lambda: not pods(OPERATOR_NAMESPACE, "operator"))
        yield
    finally:
        kubectl("scale", DEPLOYMENT, "--replicas=2", namespace=OPERATOR_NAMESPACE)
        kubectl("rollout", "status", DEPLOYMENT, namespace=OPERATOR_NAMESPACE)
        webhook_answers()


def set_values(**values):
    require_alone("a change of the chart's values")
    settings = [f"--set-json={name}={json.dumps(value)}" for name, value in values.items()]
    chart = str(CHECKOUT / "charts" / "proofbox")
    upgrade = ["helm", "upgrade", "proofbox", chart, "--namespace", OPERATOR_NAMESPACE, "--reuse-values"]
    run([*upgrade, *settings, "--force-conflicts", "--wait"])
    wait_until("the old replicas to go", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 2)
    webhook_answers()
