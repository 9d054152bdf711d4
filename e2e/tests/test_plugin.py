"""The commands of `kubectl sandbox` that use a cluster."""

import json
import re
import signal
import subprocess

import pytest
import yaml
from installation import operator_down
from kubectl import TOOLBOX, apply, cluster, get, kubectl, wait_until
from policy_cases import http
from proofbox import ALLOWED, UPSTREAM, boundary, claim, gvisor_handler, policy, policy_in_force, pool, ready, rule

from cli import PLUGIN, plugin

POLICY = policy(
    rule(ALLOWED, http=http("GET", "/")),
    {"hosts": ["private.upstream.test"]},
    name="default",
    tools=[{"name": "reader"}],
    deny=[{"hosts": ["banned.upstream.test"]}],
    verification={"interval": "1h"},
)


@pytest.fixture(scope="module")
def sandbox_command(shared_namespace):
    apply(POLICY, pool(1), claim(), namespace=shared_namespace)
    ready(shared_namespace)
    return lambda *arguments, stdin="": plugin("--namespace", shared_namespace, *arguments, stdin=stdin)


def names(namespace):
    return {each["metadata"]["name"] for each in get("sandboxes", namespace=namespace)["items"]}


def test_run_and_exec_keep_streams_and_exit_codes(sandbox_command, shared_namespace):
    script = ["--", "sh", "-c", "cat; echo err >&2; exit 7"]
    for command in (["run", "--pool", "pool", "--rm"], ["exec", "box"], ["exec", "box", "--tool", "reader"]):
        result = sandbox_command(*command, *script, stdin="in")
        assert (result.returncode, result.stdout) == (7, "in") and "err\n" in result.stderr
    assert sandbox_command("exec", "box", "--", "touch", "/workspace/a").returncode == 0
    assert sandbox_command("exec", "box", "--tool", "reader", "--", "touch", "/workspace/b").returncode == 1

    missing = sandbox_command("run", "--pool", "none", "--rm", "--", "true")
    assert missing.returncode == 125 and "PoolNotFound" in missing.stderr
    assert sandbox_command("exec", "none", "--", "true").returncode == 125
    assert sandbox_command("exec", "box").returncode == 2
    for slip, advice in [(["exec", "box", "ls"], "Put -- before"), (["logs", "box"], '"logs" is not a command')]:
        refused = sandbox_command(*slip)
        assert refused.returncode == 2 and advice in refused.stderr
    absent = sandbox_command("cp", "box:/workspace/absent", "/tmp")
    assert absent.returncode == 2 and "No such file" in absent.stderr and "damaged" not in absent.stderr

    slow = [PLUGIN, "run", "-n", shared_namespace, "--pool", "pool", "--rm", "--", "sh", "-c", "echo up; sleep 60"]
    with subprocess.Popen(slow, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as interrupted:
        interrupted.stdout.readline()
        interrupted.send_signal(signal.SIGTERM)
    assert names(shared_namespace) == {"box"}


def test_audit_shows_denials_and_suggest_gives_rules_that_allow_them(sandbox_command, shared_namespace):
    wanted = [f"https://{ALLOWED}/bytes/1", f"https://{ALLOWED}/bytes/2", "https://private.upstream.test/"]
    withheld = [
        "https://banned.upstream.test/",
        "https://kubernetes.default.svc/",
        f"https://{ALLOWED}/*",
        "https://other.example/",
    ]

    def fetch(*urls):
        return sandbox_command(
            "exec", "box", "--", "curl", "-sSf", "--fail-early" if urls == tuple(wanted) else "-s", *urls
        )

    fetch(f"https://{ALLOWED}/", *wanted, *withheld)
    wait_until(
        "the audit",
        lambda: json.loads(sandbox_command("audit", "box", "-o", "json").stdout)["decisions"],
        lambda lines: len(lines) == 8,
    )
    denied = sandbox_command("audit", "box", "--denied").stdout.splitlines()
    assert len(denied) == 8 and f"GET {ALLOWED}:443/bytes/1" in denied[1]

    apply(boundary(shared_namespace, deny=[{"hosts": ["other.example"]}]))
    result = sandbox_command("suggest", "box")
    rules = yaml.safe_load(result.stdout)["egress"]
    common = {"ports": [443], "allowedCIDRs": [f"{UPSTREAM}/32"]}
    assert rules == [
        {"hosts": [ALLOWED], "http": http("GET", "/bytes/1", "/bytes/2"), **common},
        {"hosts": ["private.upstream.test"], "http": http("GET", "/"), **common},
    ]
    assert all(why in result.stderr for why in ("spec.deny[0]", "[control-plane]", "wildcard", "[exceeds-boundary]"))
    apply(POLICY | {"spec": POLICY["spec"] | {"egress": POLICY["spec"]["egress"] + rules}}, namespace=shared_namespace)
    policy_in_force(shared_namespace, "default")
    assert fetch(*wanted).returncode == 0


def test_verify_tests_again_now(sandbox_command, restore_network):
    shown = sandbox_command("evidence", "box")
    assert shown.returncode == 0 and "Contained=True" in shown.stdout and "kernel-isolation" in shown.stdout
    assert json.loads(sandbox_command("verify", "box", "-o", "json").stdout)["contained"] == "True"
    cluster("enforcer", "off")
    assert sandbox_command("evidence", "box").returncode == 0, "the next test is an hour away"
    found = sandbox_command("verify", "box")
    assert found.returncode == 1 and "NetworkPolicyNotEnforced" in found.stdout


@pytest.mark.slow
def test_doctor_names_each_cause(namespace, restore_network):
    def problems():
        result = plugin("doctor", "-n", namespace, "-o", "json")
        found = [each["reason"] for each in json.loads(result.stdout)["findings"] if each["severity"] == "problem"]
        assert result.returncode == (1 if found else 0)
        return found

    healthy = plugin("doctor", "-n", namespace, "--deep", f"--image={TOOLBOX}")
    table = {line.split()[0]: line.split()[1:] for line in healthy.stdout.splitlines() if line}
    assert (healthy.returncode, table["CHECK"], table["kernel-isolation"]) == (
        0,
        ["gvisor", "runc"],
        ["Enforced*", "NoEffect*"],
    )
    steps = ["warm-claim", "allowed-request", "refused-request", "gateway-command", "suspend-and-resume"]
    assert [table[step][0] for step in steps] == ["Passed"] * 5, healthy.stdout
    assert not re.search("[0-9a-f]{32}|BEGIN", healthy.stdout + healthy.stderr), "it shows a key"
    assert not re.search(r"proofbox-doctor-\w+ +Active", kubectl("get", "namespaces").stdout)
    with gvisor_handler(None):
        assert problems() == ["RuntimeClassNotFound"]
    cluster("enforcer", "off")
    assert problems() == ["NetworkPolicyNotEnforced"]
    with operator_down():
        assert problems() == ["OperatorDown"]
    assert kubectl("get", "proofbox", namespace=namespace).stdout == ""


def test_doctor_says_which_name_to_use_beside_agent_sandbox(namespace):
    def notes():
        findings = json.loads(plugin("doctor", "-n", namespace, "--timeout=1s", "-o", "json").stdout)["findings"]
        return [each["message"] for each in findings if each["reason"] == "AgentSandboxInstalled"]

    # Another kind of its API group, since its Sandbox would confuse the kubectl of the tests beside this one.
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"plural": "others", "kind": "Other"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "others.agents.x-k8s.io"},
        "spec": {"group": "agents.x-k8s.io", "scope": "Cluster", "names": names, "versions": [version]},
    }
    assert notes() == []
    apply(definition)
    try:
        assert "sandboxes.proofbox.dev" in wait_until("the note", notes)[0]
    finally:
        kubectl("delete", "customresourcedefinition", "others.agents.x-k8s.io")
