"""What the checks find on real kernels: in pods on both runtimes, and on the host."""

import json
import os
import re
import time

from benches import BUILT_GUARD, GUARD
from host import at_a_terminal
from kubectl import CHECKOUT, apply, condition, run
from proofbox import policy, ready, sandbox, user_containers_started, verdicts, with_reason

CLI = str(CHECKOUT / "build" / "bin" / "kubectl-sandbox")
EVERYWHERE = dict.fromkeys(
    [
        *("network-egress", "node-access", "direct-egress", "capabilities", "no-api-token", "non-root"),
        *("seccomp-filter", "timeout"),
        *("rlimit-memory", "rlimit-cpu", "rlimit-processes", "rlimit-file-size"),
    ],
    "Enforced",
) | {"cgroup-device": "NotPermitted"}
EXPECTED = {
    "runc": EVERYWHERE
    | dict.fromkeys(["seccomp-profile", "no-new-privileges", "landlock", "socket-filter"], "Enforced")
    | {"kernel-isolation": "NoEffect", "mount-namespace": "NotPermitted"},
    "gvisor": EVERYWHERE
    | {"kernel-isolation": "Enforced", "mount-namespace": "Enforced", "landlock": "Absent"}
    | {"seccomp-profile": "NoEffect", "socket-filter": "NoEffect", "no-new-privileges": "Enforced"},
}


def by_name(report, field="verdict"):
    return {check["name"]: check[field] for check in report["checks"]}


def test_a_pod_s_verdicts_are_its_kernel_s(bench):
    assert verdicts(bench.box) == EXPECTED[bench.runtime]
    required = {name for name, is_so in by_name(bench.box["status"]["evidence"], "required").items() if is_so}
    by_kernel = {"kernel-isolation", "mount-namespace", "seccomp-profile", "no-new-privileges", "landlock"}
    enforced = {name for name in by_kernel if EXPECTED[bench.runtime][name] == "Enforced"}
    assert required & by_kernel == enforced - ({"no-new-privileges"} if bench.runtime == "gvisor" else set())


def test_verify_in_a_workload_agrees_and_exits_by_what_is_required(bench):
    status, report = bench.guard_json("verify")
    assert (status, report.keys()) == (0, {"validFor", "checks"})
    assert report["checks"][0].keys() == {"name", "verdict", "method", "required", "detail"}
    assert len(report["checks"]) == 15 and by_name(report).items() <= EXPECTED[bench.runtime].items()
    for required, expected in [
        ("timeout,rlimit-cpu", 0),
        ("timeout,cgroup-device", 1),
        ("network-egress", 2),
        ("network-egress,cgroup-device", 1),
        ("no-such-check", 2),
    ]:
        assert bench.run(GUARD, "verify", "--require", required).returncode == expected, required


def test_as_root_on_the_host_a_device_program_is_enforced_and_leaves_nothing(host):
    result = host.run(BUILT_GUARD, "verify", "--require", "cgroup-device")
    assert result.returncode == 0
    assert re.search(r"^cgroup-device +Enforced +Paired +yes", result.stdout, re.M)
    assert not [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if "/proofbox-check-" in folder]


def test_a_policy_that_requires_what_gvisor_ignores_starts_no_workload(namespace):
    apply(policy(name="default", verification={"require": ["socket-filter"]}), sandbox(), namespace=namespace)
    contained = condition(with_reason(namespace, "sandbox", "box", "CheckFailed"), "Contained")
    assert contained["status"] == "False" and contained["message"].startswith("socket-filter is NoEffect")
    time.sleep(4)
    assert not user_containers_started(namespace)
    apply(policy(name="default", verification={"require": ["seccomp-filter"]}), namespace=namespace)
    ready(namespace)


def test_inspect_tells_what_was_asked_from_what_was_done(bench):
    status, report = bench.guard_json("inspect", "1")
    states = {each["name"]: each["state"] for each in report["restrictions"]}
    assert (states["capabilities"], states["rlimit-cpu"]) == ("applied", "not requested")
    expected = (1, "requested and not applied", "applied")
    if bench.runtime == "runc":
        expected = (0, "applied", "applied")
    assert (status, states["seccomp"], states["no-new-privileges"]) == expected
    assert bench.run(GUARD, "inspect", "99999").returncode == 2


def test_the_guard_s_baseline_catches_a_kernel_that_lost_landlock(host):
    folder = host.folder / "baselines"
    # Both kernels are made with a filter, so that they differ in Landlock alone.
    old, new = host.lacking("acct"), host.lacking("landlock")
    check, update = ([BUILT_GUARD, "baseline", verb, str(folder)] for verb in ("check", "update"))
    assert host.run(*check).returncode == 2
    assert host.run(*update).returncode == 2
    assert not folder.exists()
    assert at_a_terminal(old + update).returncode == 0
    assert host.run(*old, *check).returncode == 0

    drifted = host.run(*new, *check)
    assert drifted.returncode == 1
    assert re.search(r"^landlock +weakened +Enforced +Absent", drifted.stdout, re.M)
    losses = re.findall(r"^(\S+) +(?:weakened|dropped)", drifted.stdout, re.M)
    assert at_a_terminal(new + update, "landlock\nyes\n").returncode == 1
    assert at_a_terminal(new + update, "\n".join(losses) + "\n").returncode == 0
    assert len((folder / "history.jsonl").read_text().splitlines()) == 2
    regained = host.run(*old, *check)
    assert regained.returncode == 0 and "WARNING" in regained.stdout


def test_a_sandbox_s_baseline_is_kept_for_its_own_state(benches, tmp_path):
    def command(verb, name):
        return [CLI, "baseline", verb, "-n", benches["runc"].namespace, name, str(tmp_path)]

    assert at_a_terminal(command("update", "gvisor")).returncode == 0
    assert run(command("check", "gvisor"), check=False).returncode == 0
    for name in ("runc", "no-such-sandbox"):
        result = run(command("check", name), check=False)
        assert result.returncode == 2 and "NOT CHECKED" in result.stdout

    file = tmp_path / "gvisor-x86_64-user.json"
    recorded = json.loads(file.read_text())
    recorded["kernelFields"].append("status/Seccomp_of_old")
    file.write_text(json.dumps(recorded))
    result = run(command("check", "gvisor"), check=False)
    assert result.returncode == 1 and "status/Seccomp_of_old" in result.stdout
