"""A Sandbox keeps all that it wrote, anywhere in its container."""

import os
from pathlib import Path

import pytest
from benches import RUNTIMES
from faults import end_virtual_machine
from gateway_setup import SDK_IMAGE, load_sdk_image
from kubectl import TOOLBOX, apply, condition, exec_in, wait_for_condition, wait_until
from proofbox import (
    boundary,
    container_status,
    having,
    policy,
    ready,
    ready_pod,
    sandbox,
    set_spec,
    signal_container,
    template,
    with_reason,
)
from workspaces import KILL_RUNNER, freeze, quick, resume, shell, snapshot, suspend

CHANGING_FILES = (Path(__file__).parent / "changing_files.py").read_text()
INSTALL = """cd /root; mkdir -p deb/DEBIAN deb/usr/bin wheel/greeting-1.dist-info
printf 'Package: greet\\nVersion: 1\\nArchitecture: all\\nMaintainer: tests\\nDescription: a\\n' >deb/DEBIAN/control
printf '#!/bin/sh\\necho from apt' >deb/usr/bin/greet; chmod +x deb/usr/bin/greet
dpkg-deb --build deb greet.deb; apt-get install -y ./greet.deb
cd wheel; echo 'print("from pip")' >greeting.py; : >greeting-1.dist-info/RECORD
printf 'Metadata-Version: 2.1\\nName: greeting\\nVersion: 1' >greeting-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true' >greeting-1.dist-info/WHEEL
python3 -m zipfile -c ../greeting-1-py3-none-any.whl *
pip install --no-index --break-system-packages ../greeting-1-py3-none-any.whl"""
CHECK_INSTALLED = "cd /; greet; python3 -m greeting; dpkg --audit; dpkg --verify greet; dpkg-query -W greet"


def changing(name, runtime):
    """No policy allows root on the node's own kernel."""
    user = {"runAsUser": 0 if runtime == "gvisor" else 1000}
    return sandbox(quick({"securityContext": user}, SDK_IMAGE, runtimeClassName=runtime), name)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_random_changes_and_installed_packages_survive_checkpoints_suspensions_and_forks(namespace, runtime):
    seed = os.environ.get("SEED", "1")
    is_root = runtime == "gvisor"
    load_sdk_image()
    apply(
        boundary(namespace, waive=["shared-kernel"]),
        policy(name="default", **({"allowRoot": True} if is_root else {"isolation": ["SharedKernel"]})),
        changing("box", runtime),
        namespace=namespace,
    )

    def listing(name, *arguments):
        command = ["python3", "-c", CHANGING_FILES, *arguments]
        return exec_in(ready_pod(namespace, name), *command, namespace=namespace, container="main").stdout.splitlines()

    def checkpoint():
        return freeze(namespace)["status"]["podName"]

    def lose_pod():
        end_virtual_machine(namespace, checkpoint())
        set_spec(namespace, operatingMode="Running")
        wait_until("another pod", lambda: ready(namespace)["status"].get("podReplacements"))
        return "box"

    def kill_container():
        pod = checkpoint()
        resume(namespace)
        signal_container(container_status(namespace, pod))
        wait_until("its restart", lambda: ready(namespace)["status"].get("restarts") and shell(namespace, "echo up"))
        return "box"

    def suspend_and_resume():
        suspend(namespace)
        resume(namespace)
        return "box"

    def fork():
        apply(snapshot(), having(changing("fork", runtime), snapshotRef={"name": "snapshot"}), namespace=namespace)
        return "fork"

    image = listing("box", "describe")
    if is_root:
        shell(namespace, INSTALL)
    for step in (suspend_and_resume, kill_container, lose_pod, fork):
        listing("box", "change", f"{seed} {step.__name__} first")
        checkpoint()
        resume(namespace)
        before = listing("box", "change", f"{seed} {step.__name__}")
        name = step()
        assert listing(name, "describe") == before != image, step.__name__
        assert not is_root or shell(namespace, CHECK_INSTALLED, name) == "from apt\nfrom pip\ngreet\t1\n"


def test_changes_go_only_into_their_image_and_a_pod_that_keeps_only_volumes_says_so(namespace):
    load_sdk_image()
    apply(sandbox(quick()), sandbox(template(), "plain"), namespace=namespace)
    assert [ready(namespace, name)["status"]["keptFiles"] for name in ("box", "plain")] == ["All", "VolumesOnly"]
    shell(namespace, "echo kept | tee /workspace/file >/tmp/file")
    apply(snapshot(), namespace=namespace)
    taken = wait_for_condition("sandboxsnapshot", "snapshot", namespace=namespace)
    assert taken["status"]["workspace"]["image"].startswith(f"{TOOLBOX}@sha256:")
    apply(having(sandbox(quick(image=SDK_IMAGE), "other"), snapshotRef={"name": "snapshot"}), namespace=namespace)
    assert "restoredFiles" in condition(with_reason(namespace, "sandbox", "other", "InvalidSpec"), "Ready")["message"]
    set_spec(namespace, "other", restoredFiles="VolumesOnly")
    wait_until("its start", lambda: shell(namespace, "cat /workspace/file; ls /tmp", "other") == "kept\n")


def test_a_start_command_runs_once_after_each_start_and_after_the_files(namespace):
    logging = ["sh", "-c", "echo $GREETING >>/tmp/starts; exec sleep 1000"]
    greeting = [{"name": "GREETING", "value": "started"}]
    apply(having(sandbox(quick()), startCommand=logging, env=greeting), namespace=namespace)

    def has_started(times):
        wait_until("its start", lambda: shell(namespace, "cat /tmp/starts").split() == ["started"] * times)

    ready(namespace)
    has_started(1)
    shell(namespace, KILL_RUNNER + "; sleep 1")
    suspend(namespace)
    pod = resume(namespace)["status"]["podName"]
    has_started(2)
    freeze(namespace)
    resume(namespace)
    signal_container(container_status(namespace, pod))
    has_started(3)
    set_spec(namespace, idleTimeout="2s")
    with_reason(namespace, "sandbox", "box", "Suspended")
