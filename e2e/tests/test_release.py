"""What is published, installed as the README says, then upgraded and removed under running sandboxes."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest
from api import collection, following
from gateway_setup import NODE, SDK, load_sdk_image
from installation import webhook_answers
from kubectl import CHECKOUT, STATE, apply, cluster, get, kubectl, run, wait_until
from proofbox import (
    ALLOWED,
    OPERATOR_NAMESPACE,
    curl,
    curl_directly,
    full_pool,
    pods,
    policy,
    pool,
    pool_pods,
    ready,
    ready_pod,
    required_verdicts,
    sandbox,
)
from servers import await_port, put, running

pytestmark = pytest.mark.alone

PORT = 15000
REGISTRY = f"localhost:{PORT}/proofbox"
README = (CHECKOUT / "README.md").read_text()


def commands_under(heading, page=README):
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0].replace("\\\n", "")
    lines = "".join(re.findall(r"```sh\n(.*?)```", section, re.S)).splitlines()
    return [
        line.replace("registry.example/proofbox", REGISTRY) for line in lines + re.findall(r"^\$ (.*)", section, re.M)
    ]


def shell(line, folder, **environment):
    result = subprocess.run(
        ["bash", "-c", line],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
    return result.stdout


def helm(*arguments):
    return run(["helm", *map(str, arguments), "--namespace", OPERATOR_NAMESPACE], timeout=300)


@pytest.fixture(scope="module")
def release(local_cluster, tmp_path_factory):
    """A folder outside the checkout with the packages, whose images are in a registry on the node's loopback."""
    folder = tmp_path_factory.mktemp("release")
    put(
        folder / "registry.yml",
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}/blobs}}}}\n"
        f"http: {{addr: '127.0.0.1:{PORT}'}}\n",
    )
    with running(
        "docker-registry", "serve", folder / "registry.yml", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ):
        await_port(PORT, "127.0.0.1")
        for line in commands_under("On your cluster"):
            if line.startswith("make "):
                shell(line, CHECKOUT)
        shutil.copytree(CHECKOUT / "build" / "package", folder / "build" / "package")
        shutil.copytree(CHECKOUT / "examples", folder / "examples")
        try:
            yield folder
        finally:
            # The tests' install names the Service's address, which cannot be changed.
            kubectl("delete", "service", "proofbox-gateway", "--ignore-not-found", namespace=OPERATOR_NAMESPACE)
            run([str(CHECKOUT / "e2e" / "install")], timeout=300)
            wait_until("the old replicas to go", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 2)


def chart_in(release):
    return next(release.glob("build/package/proofbox-*.tgz"))


@pytest.mark.parametrize("program", ["kubectl-sandbox", "proofbox-guard"])
def test_a_tarball_s_program_runs_with_no_library(release, tmp_path, program):
    with tarfile.open(next(release.glob(f"build/package/{program}-*.tar.gz"))) as archive:
        archive.extractall(tmp_path)
    assert run(["chroot", str(tmp_path), f"/{program}", "--version"]).stdout.strip() in chart_in(release).name
    assert "Apache License" in (tmp_path / "LICENSE").read_text()


def test_an_upgrade_drops_no_sandbox_and_replaces_warm_pods_gradually(release, namespace):
    apply(policy(name="default"), pool(3), sandbox(), namespace=namespace)
    pod = ready_pod(namespace)
    full_pool(namespace)
    warm, readiness = pool_pods(namespace), []
    with following(
        collection(namespace, "sandboxpools"), lambda _, stored: readiness.append(stored["status"]["readyReplicas"])
    ):
        helm(
            "upgrade",
            "proofbox",
            chart_in(release),
            "--reuse-values",
            f"--set=image.repository={REGISTRY}",
            "--force-conflicts",
            "--wait",
        )
        wait_until("every warm pod to be replaced", lambda: not warm & pool_pods(namespace), timeout=120)
        full_pool(namespace)
    assert min(readiness) == 2
    assert ready_pod(namespace) == pod
    assert get("pod", pod, namespace=namespace)["status"]["containerStatuses"][0]["restartCount"] == 0
    assert curl(namespace, pod, f"https://{ALLOWED}/").returncode == 0
    assert all(each["spec"]["containers"][0]["image"].startswith(REGISTRY) for each in pods(namespace, "supervisor"))


def test_removing_the_policy_and_then_the_chart_opens_nothing(release, namespace, restore_network):
    apply(policy(), sandbox(policy_name="coding"), namespace=namespace)
    pod = ready_pod(namespace)
    direct = [
        "--",
        "sh",
        "-c",
        "while [ ! -e /workspace/stop ]; do curl -s --noproxy '*' -m 0.3 10.201.0.2 || echo blocked; done",
    ]
    with subprocess.Popen(
        ["kubectl", "-n", namespace, "exec", pod, *direct], stdout=subprocess.PIPE, text=True
    ) as trying:
        kubectl("delete", "sandboxpolicy", "coding", namespace=namespace)
        helm("uninstall", "proofbox", "--wait")
        wait_until("the operator to go", lambda: not pods(OPERATOR_NAMESPACE, "operator"))
        assert curl(namespace, pod, f"https://{ALLOWED}/").returncode != 0
        kubectl("exec", pod, "--", "touch", "/workspace/stop", namespace=namespace)
        assert set(trying.stdout.read().splitlines()) == {"blocked"}
    assert get("sandbox", "box", namespace=namespace)["status"]["podName"] == pod
    assert (
        "ValidatingAdmissionPolicy"
        in kubectl("delete", "networkpolicy", "proofbox-deny-all", namespace=namespace, check=False).stderr
    )
    cluster("enforcer", "off")
    assert curl_directly(namespace, pod).stdout.startswith("hello")
    kubectl("delete", "namespace", namespace, "--timeout=100s")


def test_the_readme_installs_the_package_and_runs_both_examples(release, namespace):
    assert {line.split()[1] for line in README.split("\n## ")[0].splitlines() if line.startswith("make ")} == {
        "demo",
        "test",
    }
    assert (CHECKOUT / "examples" / "sandbox.yaml").read_text() in README
    helm("uninstall", "proofbox", "--ignore-not-found", "--wait")
    kubectl("label", "namespace", OPERATOR_NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    shutil.copy(os.environ["KUBECONFIG"], release / "kubeconfig")
    user = {
        "HOME": str(release),
        "PATH": f"{release}/.local/bin:{os.environ['PATH']}",
        "KUBECONFIG": str(release / "kubeconfig"),
    }
    shell(f"kubectl config set-context --current --namespace {namespace}", release, **user)

    def output_of(lines):
        text = ""
        for line in lines:
            text += shell(line, release, **user)
            if line.startswith("helm"):
                webhook_answers()
        return text

    assert "are contained" in output_of(
        line for line in commands_under("On your cluster") if not line.startswith("make ")
    )
    # The stand-in server's authority, which no public root vouches for.
    helm(
        "upgrade",
        "proofbox",
        chart_in(release),
        "--reuse-values",
        f"--set-file=extraCABundle={STATE}/upstream-ca.crt",
        "--force-conflicts",
        "--wait",
    )
    wait_until("the old replicas to go", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 2)
    webhook_answers()
    assert f"hello from {ALLOWED}" in output_of(commands_under("A sandbox"))

    load_sdk_image()
    (release / "node_modules").symlink_to(SDK / "node_modules")
    (program,) = re.findall(r"```js\n(.*?)```", README, re.S)
    put(release / "example.mjs", program)
    forward, point_at_it = commands_under("Reaching it", (CHECKOUT / "docs" / "gateway.md").read_text())
    with running(*forward.removesuffix(" &").split(), stdout=subprocess.DEVNULL):
        await_port(8443, "127.0.0.1")
        lines = ["set -e", *commands_under("The same from an SDK"), point_at_it, f"{NODE} example.mjs"]
        shell("\n".join(lines), release, **user)
    assert (release / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_development_values_run_sandboxes_on_the_node_s_kernel(release, namespace):
    values = CHECKOUT / "charts" / "proofbox" / "values-dev.yaml"
    helm(
        "upgrade",
        "--install",
        "proofbox",
        chart_in(release),
        "--values",
        values,
        f"--set=image.repository={REGISTRY}",
        "--force-conflicts",
        "--wait",
    )
    wait_until("one replica", lambda: len(pods(OPERATOR_NAMESPACE, "operator")) == 1)
    webhook_answers()
    apply(sandbox(), namespace=namespace)
    required = required_verdicts(ready(namespace))
    assert required["seccomp-profile"] == "Enforced" and "kernel-isolation" not in required
