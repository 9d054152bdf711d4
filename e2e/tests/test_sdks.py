"""Runs e2e/sdk/tests, which use the unpatched SDKs, against examples/base and examples/code-interpreter."""

import re
import subprocess

import pytest
from gateway_setup import NODE, SDK, create_key, example
from kubectl import apply, get, kubectl, wait_until
from proofbox import OPERATOR_NAMESPACE, full_pool, having
from servers import TOKEN, local, web_servers

HEADER_TOKEN = "t0ken-in-a-header-7c31"
NETWORK = {
    "egress": [local("packages"), local("git"), local("api", "GET", "/api/**", credential="api")],
    "credentials": [{"name": "api", "perSandbox": True, "inject": {"header": "Authorization", "prefix": "Bearer "}}],
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    with web_servers(tmp_path_factory.mktemp("servers")) as requests:
        yield requests


@pytest.fixture(scope="module")
def key(shared_namespace, seen):
    policy, pool = example("base", replicas=3)
    apply(having(policy, **NETWORK), pool, *example("code-interpreter"), namespace=shared_namespace)
    full_pool(shared_namespace, "base")
    return create_key(shared_namespace, "sdks", "--pool", "base", "--pool", "code-interpreter-v1")


def run_node(key, *arguments, package="e2b", folder=SDK):
    variables = key.variables | {"SDK_PACKAGE": package, "GIT_TOKEN": TOKEN, "HEADER_TOKEN": HEADER_TOKEN}
    result = subprocess.run([NODE, *arguments], cwd=folder, env=variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_suites(key, *names, **options):
    files = [f"tests/{name}.test.mjs" for name in names]
    report = run_node(key, "--test", "--test-concurrency=3", "--test-reporter=spec", *files, **options)
    assert re.search(r" pass [1-9].* skipped 0\n.* todo 0\n", report, re.DOTALL), report


@pytest.mark.parametrize("package", ["e2b", pytest.param("e2b-2.32", marks=pytest.mark.slow)])
def test_e2b(key, seen, package):
    before = len(seen())
    run_suites(key, "lifecycle", "network", "commands", "files", "git", package=package)
    assert [(each["request"].split()[1], each["auth"]) for each in seen()[before:] if "/api/" in each["request"]] == [
        ("/api/first", f"Bearer {HEADER_TOKEN}-first"),
        ("/api/second", f"Bearer {HEADER_TOKEN}-second"),
    ]


@pytest.mark.parametrize("package", ["e2b", "e2b-2.32"])
def test_pause_snapshots_and_fork(key, package):
    run_suites(key, "pause", package=package)


def test_the_code_interpreter_and_mcp(key):
    run_suites(key, "interpreter", "mcp", "methods")


def test_values_are_only_in_secrets_which_go_with_their_sandbox(shared_namespace, key):
    rules = {"api.node.test": [{"transform": {"headers": {"Authorization": f"Bearer {HEADER_TOKEN}"}}}]}
    options = {"envs": {"VALUE": HEADER_TOKEN}, "network": {"rules": rules}}
    program = f"import {{ Sandbox }} from 'e2b'; console.log((await Sandbox.create({options})).sandboxId)"
    name = run_node(key, "--input-type=module", "--eval", program).strip()
    readable = kubectl("get", "proofbox,pods,configmaps,events", "-o", "json", namespace=shared_namespace).stdout
    logs = kubectl("logs", "--selector=proofbox.dev/role", "--tail=-1", namespace=OPERATOR_NAMESPACE).stdout
    assert name in readable and name in logs and HEADER_TOKEN not in readable + logs

    def own_secrets():
        return get("secrets", "--selector=proofbox.dev/sandbox-secret", namespace=shared_namespace)["items"]

    assert len([each for each in own_secrets() if each["metadata"]["name"].startswith(name)]) == 2
    kubectl("delete", "sandbox", name, namespace=shared_namespace)
    wait_until("every Sandbox's Secrets to go", lambda: not own_secrets())
