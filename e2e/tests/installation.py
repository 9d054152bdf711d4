"""The operator as the chart installed it."""

import contextlib
import json
import re
import urllib.request
from pathlib import Path

from kubectl import CHECKOUT, STATE, get, kubectl, run, wait_until
from proofbox import OPERATOR_NAMESPACE, pods, policy

DEPLOYMENT = "deployment/proofbox-operator"


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as reply:
        return reply.read().decode()


def metric(series):
    """The sum over all replicas."""
    pages = [fetch(f"http://{pod['status']['podIP']}:8080/metrics") for pod in pods(OPERATOR_NAMESPACE, "operator")]
    return sum(float(value) for page in pages for value in re.findall(rf"^{re.escape(series)} (\S+)$", page, re.M))


def leader():
    holder = get("lease", "proofbox-operator", namespace=OPERATOR_NAMESPACE)["spec"].get("holderIdentity", "")
    return holder.split("_")[0]


def leader_memory():
    """Resident, in MB."""
    for pid in run(["pgrep", "--full", "^/usr/bin/proofbox-operator"]).stdout.split():
        if f"HOSTNAME={leader()}\0" in Path(f"/proc/{pid}/environ").read_text():
            return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1000
    raise LookupError("there is no leader")


def operator_writes():
    """By the API server's audit log, and but for its lease."""
    entries = map(json.loads, (STATE / "log" / "operator-writes.jsonl").read_text().splitlines())
    return [f"{each['verb']} {each['requestURI']}" for each in entries if each["objectRef"]["resource"] != "leases"]


def webhook_answers():
    probe = ["apply", "--dry-run=server", "--filename", "-"]
    manifest = json.dumps(policy({"hosts": ["localhost"]}))
    wait_until("the webhook", lambda: "[local-address]" in kubectl(*probe, stdin=manifest, check=False).stderr)


@contextlib.contextmanager
def operator_down():
    kubectl("scale", DEPLOYMENT, "--replicas=0", namespace=OPERATOR_NAMESPACE)
    try:
        wait_until("the operator to stop", lambda: not pods(OPERATOR_NAMESPACE, "operator"))
        yield
    finally:
        kubectl("scale", DEPLOYMENT, "--replicas=2", namespace=OPERATOR_NAMESPACE)
        kubectl("rollout", "status", DEPLOYMENT, namespace=OPERATOR_NAMESPACE)
        webhook_answers()


def set_values(**values):
    settings = [f"--set-json={name}={json.dumps(value)}" for name, value in values.items()]
    chart = str(CHECKOUT / "charts" / "proofbox")
    upgrade = ["helm", "upgrade", "proofbox", chart, "--namespace", OPERATOR_NAMESPACE, "--reuse-values"]
    run([*upgrade, *settings, "--force-conflicts", "--wait"])
    wait_until("the old replicas to go", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 2)
    webhook_answers()
