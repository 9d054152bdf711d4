"""Fixtures for the end-to-end tests, and the rule that no test is skipped unnoticed."""

import contextlib
import os
import re
import secrets
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from api import call, collection
from benches import RUNTIMES, Bench, start_benches
from host import Host
from kubectl import STATE, apply, cluster, kubectl, read, wait_until

pytest_plugins = ["groups"]

# The tests that may be skipped, as "test_file.py::test_name", each with the reason.
ALLOWED_SKIPS: dict[str, str] = {}


@pytest.fixture(scope="session")
def local_cluster() -> None:
    """Keeps the tests off any other cluster that kubectl may know."""
    if Path(os.environ.get("KUBECONFIG", "")) != STATE / "kubeconfig":
        pytest.exit("run these tests with: e2e/run-tests", returncode=2)


@contextlib.contextmanager
def new_namespace(purpose: str) -> Iterator[str]:
    words = re.sub(r"[^a-z0-9]+", "-", purpose.lower().removeprefix("test_"))
    name = f"{words[:30].strip('-')}-{secrets.token_hex(3)}"
    call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    # Pods are refused until the namespace has its service account.
    wait_until("its service account", lambda: read(collection(name, "serviceaccounts") + "/default"), interval=0.05)
    try:
        yield name
    finally:
        kubectl("delete", f"namespace/{name}", f"sandboxboundary/{name}", "--wait=false", "--ignore-not-found")


@pytest.fixture
def namespace(local_cluster: None, request: pytest.FixtureRequest) -> Iterator[str]:
    """A new namespace, named after the test."""
    with new_namespace(request.node.name) as name:
        yield name


@pytest.fixture(scope="module")
def shared_namespace(local_cluster: None, request: pytest.FixtureRequest) -> Iterator[str]:
    """One for all the tests of a file."""
    with new_namespace(request.module.__name__) as name:
        yield name


@pytest.fixture(scope="module")
def benches(local_cluster: None) -> Iterator[dict[str, Bench]]:
    with new_namespace("benches") as name:
        yield start_benches(name)


@pytest.fixture(params=RUNTIMES)
def bench(benches: dict[str, Bench], request: pytest.FixtureRequest) -> Bench:
    return benches[request.param]


@pytest.fixture
def storage_class(namespace: str) -> Iterator[str]:
    """The name of a class with a few free volumes, which are folders of the node that root can write."""
    for number in range(4):
        folder = {"path": f"/var/lib/{namespace}-{number}", "type": "DirectoryOrCreate"}
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": namespace,
            "capacity": {"storage": "1Gi"},
            "hostPath": folder,
        }
        metadata = {"name": f"{namespace}-{number}", "labels": {"test": namespace}}
        apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
    yield namespace
    kubectl("delete", "persistentvolumes", f"--selector=test={namespace}", "--wait=false")


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


@pytest.fixture
def restore_network(local_cluster: None) -> Iterator[None]:
    """For tests that call `e2e/cluster enforcer` or `e2e/cluster ipv6`."""
    yield
    cluster("enforcer", "on")
    cluster("ipv6", "off")


class SkipCheck:
    """Fails the run when a test or a whole file is skipped without being listed."""

    def __init__(self) -> None:
        self.unlisted: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        name = re.sub(r"^[^:]*/", "", report.nodeid)
        if report.skipped and not ALLOWED_SKIPS.get(name):
            self.unlisted.append(name)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.unlisted and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_unconfigure(self) -> None:
        for name in self.unlisted:
            print(f"FAILED {name}: skipped, but not listed in ALLOWED_SKIPS of conftest.py")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    """Adds the state of a failed test's pods to its report, since they go with its namespace."""
    report = (yield).get_result()
    namespace = item.funcargs.get("namespace") or item.funcargs.get("shared_namespace")
    if not report.failed or not namespace:
        return
    for title, arguments in {
        "pods": ["get", "pods", "--output=wide"],
        "warnings": ["get", "events", "--field-selector=type=Warning"],
        "guards": [
            "logs",
            "--selector=proofbox.dev/role=sandbox",
            "--container=proofbox-guard",
            "--prefix",
            "--tail=4",
        ],
    }.items():
        shown = kubectl(*arguments, namespace=str(namespace), check=False).stdout
        report.sections.append((title, "\n".join(shown.splitlines()[-20:])))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--long-run", action="store_true", help="give the fault run 1,000 claims, and workspaces their full size"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(SkipCheck())
