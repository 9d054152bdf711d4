"""A pod that ends with any notice loses no file, and one that ends with none loses a minute's at most."""

import time

import pytest
from faults import kill_kernel
from installation import operator_down
from kubectl import TOOLBOX, apply, cluster, condition, exec_in, kubectl, wait_for_condition
from proofbox import breached, logs, policy, ready, ready_pod, sandbox, watching
from workspaces import await_checkpoint, checkpoints_of, quick, resume, shell, suspend

WRITE = "echo kept | tee /workspace/file >/tmp/file"
READ = "cat /workspace/file /tmp/file"


def with_files(namespace, **templates):
    apply(*(sandbox(each, name) for name, each in templates.items()), namespace=namespace)
    for name in templates:
        ready(namespace, name)
        shell(namespace, WRITE, name)


def revived(namespace, name, script=READ):
    suspend(namespace, name)
    resume(namespace, name)
    return shell(namespace, script, name).split()


def test_at_a_deadline_the_files_and_at_a_suspension_a_sidecars_last_lines_are_saved(namespace):
    counting = "trap 'echo last >>/workspace/log; exit' TERM; while true; do sleep 0.1; done"
    sidecar = {"name": "logger", "image": TOOLBOX, "restartPolicy": "Always", "command": ["sh", "-c", counting]}
    with_files(namespace, deadline=quick(), logged=quick(initContainers=[sidecar]))
    time.sleep(2)  # until the store follows them
    deadline = '{"spec": {"activeDeadlineSeconds": 1}}'
    kubectl("patch", "pod", ready_pod(namespace, "deadline"), "--patch", deadline, namespace=namespace)

    ended = wait_for_condition("sandbox", "deadline", "Finished", namespace=namespace)
    assert "deadline" in condition(ended, "Finished")["message"]
    assert "exit code" not in condition(ended, "Finished")["message"]
    assert revived(namespace, "deadline") == ["kept", "kept"]
    assert "lastLoss" not in ready(namespace, "deadline")["status"]
    assert "last" in revived(namespace, "logged", "cat /workspace/log")


def test_checkpoints_follow_changes_alone_and_outlast_a_pod_that_is_not_restarted(namespace):
    with_files(namespace, box=quick(restartPolicy="Never"), idle=quick())
    apply(sandbox(quick(), "unused"), namespace=namespace)
    first = await_checkpoint(namespace, "idle")
    await_checkpoint(namespace)
    kill_kernel(namespace, ready_pod(namespace))
    wait_for_condition("sandbox", "box", "Finished", namespace=namespace)
    assert revived(namespace, "box") == ["kept", "kept"]

    shell(namespace, "echo more >>/tmp/file")
    await_checkpoint(namespace)
    assert (checkpoints_of(namespace, "idle"), checkpoints_of(namespace, "unused")) == (first, set())


@pytest.mark.parametrize("folder", ["/workspace", "/etc"])
def test_a_process_that_fills_the_disk_is_stopped_and_told_why(namespace, folder):
    apply(policy(name="default", allowRoot=True), namespace=namespace)
    with_files(
        namespace,
        box=quick({"resources": {"limits": {"ephemeral-storage": "100Mi"}}, "securityContext": {"runAsUser": 0}}),
    )
    pod = ready_pod(namespace)
    filled = exec_in(
        pod,
        "sh",
        "-c",
        f"exec dd if=/dev/urandom of={folder}/large bs=64k count=4800",
        namespace=namespace,
        check=False,
    )
    assert filled.returncode == 137
    assert '("dd") was killed: the sandbox\'s disk is full' in logs(namespace, pod, "main")
    assert 80 << 20 < int(shell(namespace, f"stat -c %s {folder}/large; rm {folder}/large")) < 120 << 20
    assert shell(namespace, READ).split() == ["kept", "kept"]


@pytest.mark.alone
def test_with_the_operator_down_a_deleted_pod_is_saved(namespace):
    with_files(namespace, box=quick())
    pod = ready_pod(namespace)
    time.sleep(2)  # until the store follows it
    with operator_down():
        shell(namespace, "echo later >>/tmp/file")
        kubectl("delete", "pod", pod, namespace=namespace)
    assert revived(namespace, "box") == ["kept", "kept", "later"]
    assert "lastLoss" not in ready(namespace)["status"]


def test_a_path_that_is_open_while_a_restarted_pod_is_held_is_no_lapse(namespace, restore_network):
    apply(watching(interval=3600), namespace=namespace)
    with_files(namespace, box=quick())
    kill_kernel(namespace, ready_pod(namespace))
    cluster("enforcer", "off")
    breached(namespace)
    cluster("enforcer", "on")
    assert ready(namespace)["status"]["containedThroughout"] == "True"
