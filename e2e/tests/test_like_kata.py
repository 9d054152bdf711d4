"""What Kata does to an exec, on a gVisor that is made to do the same. Each control is a plain `kubectl exec`."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from kubectl import CHECKOUT, STATE, apply, cluster, exec_in, kubectl, run, wait_until
from proofbox import having, ready, ready_pod, runtime_class, sandbox, verdicts, with_reason
from servers import running
from workspaces import quick

from cli import PLUGIN, plugin

IMAGE = "localhost/proofbox/setuid:1"
LATE_OUTPUT = "cat; echo a; sleep 1; echo b"


def note_user(name):
    return ["sh", "-c", f"setuid-id -u >/workspace/{name}"]


@pytest.fixture(scope="module")
def space(shared_namespace, tmp_path_factory):
    """Its image has busybox, and an `id` that is setuid root."""
    tree = tmp_path_factory.mktemp("image")
    (tree / "bin").mkdir()
    shutil.copy((STATE / "bin" / "kubectl").resolve().parents[2] / "bin" / "busybox", tree / "bin")
    for applet in ("sh", "cat", "sleep", "nc"):
        (tree / "bin" / applet).symlink_to("busybox")
    Path(shutil.copy("/usr/bin/id", tree / "bin" / "setuid-id")).chmod(0o4755)
    archive = str(tree.with_suffix(".tar"))
    options = ["--name", IMAGE, "--output", archive, "--tree", str(tree), "--program", "/usr/bin/id:/usr/bin/id"]
    run([str(CHECKOUT / "images" / "pack"), *options, "--", "/bin/sh"])
    cluster("load", archive)

    hooked = {
        "lifecycle": {"postStart": {"exec": {"command": note_user("hook")}}},
        "startupProbe": {"exec": {"command": note_user("probe")}, "periodSeconds": 1, "timeoutSeconds": 10},
    }
    with runtime_class(shared_namespace, "like-kata") as name:
        template = quick(hooked, IMAGE, runtimeClassName=name)
        apply(
            having(sandbox(template), runner={"enabled": False}),
            having(sandbox(template, "runs"), command=note_user("command")),
            namespace=shared_namespace,
        )
        ready(shared_namespace)
        yield shared_namespace


def test_no_command_that_proofbox_starts_becomes_root_and_the_evidence_says_what_does(space):
    assert exec_in(ready_pod(space), "setuid-id", "-u", namespace=space).stdout == "0\n"

    assert plugin("exec", "-n", space, "box", "--", "setuid-id", "-u").stdout == "1000\n"
    finished = with_reason(space, "sandbox", "runs", "CommandSucceeded")["status"]["podName"]
    for pod, started in [(ready_pod(space), ["hook", "probe"]), (finished, ["hook", "probe", "command"])]:
        users = exec_in(pod, "cat", *(f"/workspace/{each}" for each in started), namespace=space).stdout
        assert users.split() == ["1000"] * len(started)

    box = ready(space)
    details = {check["name"]: check["detail"] for check in box["status"]["evidence"]["checks"]}
    assert verdicts(box)["no-new-privileges"] == "NoEffect"
    assert "kubectl exec" in details["no-new-privileges"] and "kubectl exec" in details["non-root"]


@pytest.mark.parametrize("given", ["", "input\n"])
def test_a_command_s_output_outlasts_its_input(space, given):
    plain = ["exec", "--stdin", ready_pod(space), "--", "sh", "-c", LATE_OUTPUT]
    assert "b" not in kubectl(*plain, stdin=given, namespace=space).stdout

    result = plugin("exec", "-n", space, "box", "--", "sh", "-c", LATE_OUTPUT + "; exit 3", stdin=given)
    assert (result.returncode, result.stdout) == (3, f"{given}a\nb\n")


def test_a_forwarded_port_answers_a_client_that_has_finished_sending(space):
    server = [
        "kubectl",
        "-n",
        space,
        "exec",
        ready_pod(space),
        "--",
        "nc",
        "-ll",
        "-p",
        "8000",
        "-e",
        "sh",
        "-c",
        LATE_OUTPUT,
    ]
    forward = [PLUGIN, "port-forward", "-n", space, "box", ":8000"]
    with running(*server), running(*forward, stdout=subprocess.PIPE, text=True) as forwarder:
        host, port = forwarder.stdout.readline().split()[2].split(":")

        def ask():
            with socket.create_connection((host, int(port))) as client:
                client.sendall(b"request\n")
                client.shutdown(socket.SHUT_WR)
                return client.makefile().read()

        assert wait_until("an answer", ask) == "request\na\nb\n"
