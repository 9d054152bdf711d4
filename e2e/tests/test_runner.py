"""The runner, with the container's rights and with a tool's: on Linux with no cluster, and in pods on gVisor."""

from pathlib import Path

import pytest
from benches import RUNTIMES, WORKBENCH, Bench, load_workbench
from kubectl import apply, get, run, wait_until
from local_runner import local_runner
from proofbox import boundary, having, policy, ready, sandbox, signal_container, template

CLIENT = Path(__file__).with_name("runner_client.py").read_text()
TOOL = {"name": "narrow", "write": ["/workspace"], "network": "Supervisor"}
RUNNERS = {"plain": {"enabled": True}, "tool": {"tool": "narrow"}}
KERNELS = ["linux", pytest.param("gvisor", marks=pytest.mark.cluster)]


@pytest.fixture(scope="module")
def pods(shared_namespace):
    load_workbench()
    # This first process reaps nothing.
    container = {"image": WORKBENCH, "command": ["sleep", "infinity"], "workingDir": "/workspace"}
    wanted = {
        (runtime, kind): having(
            sandbox(
                template(container, runtimeClassName=runtime, terminationGracePeriodSeconds=1),
                f"{runtime}-{kind}",
                "coding",
            ),
            runner=RUNNERS[kind],
            env=[{"name": "TASK", "value": "42"}],
        )
        for runtime, kind in [("gvisor", "plain"), ("gvisor", "tool"), ("runc", "plain")]
    }
    allowed = policy(isolation=["gVisor", "SharedKernel"], tools=[TOOL])
    apply(boundary(shared_namespace, waive=["shared-kernel"]), allowed, *wanted.values(), namespace=shared_namespace)
    return {key: Bench(shared_namespace, key[0], ready(shared_namespace, "-".join(key))) for key in wanted}


@pytest.fixture(scope="module")
def local_runners(tmp_path_factory):
    def start(*flags):
        return local_runner(tmp_path_factory.mktemp("runner"), {"TASK": "42"}, [TOOL], *flags)

    with start() as plain, start("--tool=narrow") as tool:
        yield {"plain": plain, "tool": tool}


@pytest.fixture(params=KERNELS)
def boxes(request):
    """One runner of each kind."""
    if request.param == "linux":
        return request.getfixturevalue("local_runners")
    return {kind: request.getfixturevalue("pods")["gvisor", kind] for kind in RUNNERS}


@pytest.fixture(params=RUNNERS)
def box(boxes, request):
    return boxes[request.param]


def in_pod(box, scenario):
    """The scenario's own assertions fail the test."""
    result = box.python(f"{CLIENT}\nimport os, time\n{scenario}")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_process_has_streams_input_signals_a_timeout_and_a_terminal(box):
    in_pod(
        box,
        r"""
done = shell("echo $TASK $MORE $PWD; cat; echo warned >/dev/stderr; exit 3", env={"MORE": "x"}).finish()
assert done == (3, b"42 x /workspace\n", b"warned\n"), done

counter = shell("sleep 0.3; wc -c", takes_input=True)
for _ in range(50):
    counter.write(bytes(100_000))
counter.send(type="close-input")
assert counter.finish()[1] == b"5000000\n"

hasty = Runner()
hasty.send(type="start", command=["sleep", "100"])
hasty.send(type="signal", pid=0, number=9)
assert hasty.finish()[0] == 137

trapping = shell("trap 'exit 9' TERM; echo up; sleep 100 & wait")
trapping.read_until(b"up")
assert trapping.reply["pid"] in [each["pid"] for each in Runner(type="list").reply["running"]]
assert Runner(type="signal", pid=trapping.reply["pid"], number=15).reply["type"] == "done"
assert trapping.finish()[0] == 9
assert Runner(type="signal", pid=1, number=9).reply["type"] == "refused"

late = shell("sleep 100 & sleep 100", timeout_ms=500)
assert late.finish()[0] == 137 and late.last["ended"]["timed_out"]

script = "stty size; read line; stty size; echo got $line; exec sleep 100"
terminal = shell(script, terminal={"rows": 30, "columns": 100})
terminal.read_until(b"30 100")
assert Runner(type="resize", pid=terminal.reply["pid"], size={"rows": 40, "columns": 120}).reply["type"] == "done"
terminal.write(b"hi\n")
terminal.read_until(b"40 120\r\ngot hi")
terminal.write(b"\x03")
assert terminal.finish()[0] == 130

assert Runner(type="start", command=["no-such-program"]).finish()[0] == 127
assert "does not exist" in shell("true", folder="/no/such/folder").reply["why"]
for bad in ({"type": "start"}, {"type": "start", "command": 7}, {"type": "attach", "pid": 0}, {"type": "new"}):
    assert Runner(**bad).reply["type"] == "refused", bad
""",
    )


def test_a_reset_connection_lets_go_of_its_process_and_serves_another(boxes):
    in_pod(
        boxes["plain"],
        r"""
client = shell("until [ -e reset ]; do sleep 0.1; done; echo first")
first = client.reply["pid"]
client.send(type="reset")
assert client.receive()["instance"] == client.instance
client.send(type="start", command=["/bin/sh", "-c", "touch reset; sleep 0.5; echo second $PWD $TASK"])
assert client.finish() == (0, b"second /workspace 42\n", b"")
assert Runner(type="attach", pid=first).finish() == (0, b"first\n", b"")
assert Runner(type="start", command=["/no/such/program"]).finish()[0] == 127
os.mkdir("shut", 0)
assert Runner(type="start", command=["/bin/true"], folder="shut").finish()[0] == 125
""",
    )


def test_file_calls(box):
    in_pod(
        box,
        r"""
import errno
content = os.urandom(3_000_000)
assert json.loads(file_call("write", "made/deep/a b", content)[1])["size"] == len(content)
assert file_call("read", "/workspace/made/deep/a b") == (0, content, b"")
assert file_call("move", "made/deep/a b", destination="made/other/c")[0] == 0
listed = [json.loads(line) for line in file_call("list", "made", depth=2)[1].splitlines()]
assert {each["path"].removeprefix("/workspace/made/"): each["kind"] for each in listed} == {
    "deep": "folder", "other": "folder", "other/c": "file"}, listed
assert len(file_call("list", "made")[1].splitlines()) == 2
assert [file_call("make-folder", "made/new")[0] for _ in range(2)] == [0, errno.EEXIST]
assert file_call("read", "made")[0] == errno.EISDIR
assert [file_call(each, "made")[0] for each in ("remove", "remove", "stat")] == [0, errno.ENOENT, errno.ENOENT]
""",
    )


def test_a_kill_or_a_timeout_ends_the_whole_session_and_spares_what_has_left_it(boxes):
    in_pod(
        boxes["plain"],
        r"""
def await_end(pid):
    for _ in range(300):
        if not os.path.exists(f"/proc/{pid}"):
            return
        time.sleep(0.1)
    raise AssertionError(f"{pid} runs on")

server = "sh -c 'echo pid $$ up; exec sleep 600'"
for script, options in [
    (f"timeout 600 {server}; echo end", {}),
    (f"timeout 600 {server}; echo end", {"timeout_ms": 3000}),
    (f"set -m; {server} & wait", {"terminal": {}}),
]:
    command = shell(script, **options)
    command.read_until(b"up")
    if "timeout_ms" not in options:
        Runner(type="signal", pid=command.reply["pid"], number=9)
    await_end(int(command.finish()[1].split(b"pid ")[1].split()[0]))

setsid = "python3 -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
leaving = shell(f"{setsid} {server} & wait")
leaving.read_until(b"up")
Runner(type="signal", pid=leaving.reply["pid"], number=9)
os.kill(int(leaving.finish()[1].split()[1]), 9)
""",
    )


def test_a_terminal_tells_its_program_of_a_resize_and_is_its_dev_tty(boxes):
    in_pod(
        boxes["plain"],
        r"""
script = "trap 'echo resized; read word </dev/tty; echo got $word >/dev/tty; exit' WINCH; echo up"
terminal = shell(f"{script}; while :; do sleep 0.1; done", terminal={"rows": 30, "columns": 100})
terminal.read_until(b"up")
Runner(type="resize", pid=terminal.reply["pid"], size={"rows": 40, "columns": 120})
terminal.read_until(b"resized")
terminal.write(b"secret\n")
assert b"got secret" in terminal.finish()[1]
""",
    )


def test_a_login_shell_keeps_the_path_it_was_given_and_takes_a_script_of_any_length(local_runners):
    in_pod(
        local_runners["plain"],
        r"""
def login(script, **options):
    return Runner(type="start", command=["/bin/bash", "-l", "-c", script], **options).finish()[1].decode()

open("/home/.profile", "w").write("PATH=/added:$PATH")
assert login("echo $PATH") == "/added:/usr/bin\n"
assert login("echo $PATH $PROOFBOX_PATH", env={"PATH": "/opt/venv/bin:/usr/bin"}) == "/added:/opt/venv/bin:/usr/bin\n"
assert "games" in login("bash -lc 'echo $PATH'")  # the control, which Debian's /etc/profile has reset
terminal = Runner(type="start", command=["/bin/bash", "-i", "-l"], terminal={})
terminal.write(b"echo =$PATH=; exit\n")
assert b"=/added:/usr/bin=" in terminal.finish()[1]
os.remove("/home/.profile")

assert login(f"wc -c <<'END'\n{'x$' * 100_000}\nEND\necho $# $0") == "200001\n0 /bin/bash\n"
assert "128 KiB" in shell("true", env={"LARGE": "x" * 140_000}).reply["why"]
""",
    )


def test_commands_run_in_sh_where_the_image_has_no_bash(tmp_path):
    with local_runner(tmp_path, {}, []) as box:
        run([*box.enter_as_root, "mount", "--bind", "/dev/null", "/bin/bash"])
        scenario = 'print(Runner(type="start", command=["/bin/bash", "-l", "-c", "echo $0"]).finish())'
        assert in_pod(box, scenario) == "(0, b'/bin/sh\\n', b'')\n"


def test_a_write_keeps_all_of_the_old_file_but_its_content_and_changes_nothing_if_it_is_cut_off(box):
    in_pod(
        box,
        r"""
import errno
os.makedirs("writes"); os.chdir("writes")
for name in ("script", "linked", "locked"):
    open(name, "w").write("old")
os.chmod("script", 0o750); os.setxattr("script", "user.own", b"kept"); os.chmod("locked", 0o400)
os.link("linked", "twin"); os.symlink("script", "link"); os.symlink("later", "dangling")
names = sorted(os.listdir())
for name in ("script", "linked", "new"):
    call = Runner(type="file-call", operation="write", path=f"writes/{name}")
    call.write(b"half")
    while sorted(os.listdir()) == names:
        time.sleep(0.05)
    assert len(file_call("list", "writes")[1].splitlines()) == len(names)
    call.close()
    while sorted(os.listdir()) != names:
        time.sleep(0.05)
assert open("script").read() == open("linked").read() == "old"

errors = [file_call("write", f"writes/{name}", b"new")[0] for name in ("link", "linked", "dangling", "locked")]
assert errors == [0, 0, 0, errno.EACCES]
assert [open(name).read() for name in ("script", "twin", "later", "locked")] == ["new", "new", "new", "old"]
assert (os.stat("script").st_mode & 0o777, os.getxattr("script", "user.own")) == (0o750, b"kept")
assert os.path.islink("link")
assert file_call("write", "/dev/null", b"gone")[0] == 0
""",
    )


def test_unread_output_is_bounded_and_counted_and_a_slow_reader_loses_none(boxes):
    in_pod(
        boxes["plain"],
        r"""
flood = shell("until [ -e go ]; do sleep 0.1; done; head -c 50000000 /dev/zero; echo end")
flood.close()
Runner(type="list")
open("go", "w").close()
while Runner(type="list").reply["running"]:
    time.sleep(0.1)
again = Runner(type="attach", pid=flood.reply["pid"])
code, kept, _ = again.finish()
assert code == 0 and kept.endswith(b"end\n") and len(kept) <= 256 * 1024
assert again.last["dropped"]["stdout_bytes"] + len(kept) == 50_000_004

slow = shell("head -c 5000000 /dev/zero; touch wrote")
time.sleep(1)
assert not os.path.exists("wrote")
assert len(slow.finish()[1]) == 5_000_000 and "dropped" not in slow.last
""",
    )


def test_a_tools_commands_and_file_calls_have_its_rights_and_cannot_reach_the_runner(boxes):
    scenario = r"""
home = os.environ["HOME"]
open(f"{home}/private", "w").write("secret")
connect = "import socket; socket.socket(socket.AF_UNIX).connect('\\0proofbox-runner')"
tries = [
    shell(f"cat {home}/private", env={"TMPDIR": home, "HOME": home}).finish(),
    file_call("read", f"{home}/private"),
    file_call("write", f"{home}/planted", b""),
    Runner(type="start", command=["python3", "-c", connect]).finish(),
]
print([each[0] == 0 for each in tries])
"""
    assert in_pod(boxes["tool"], scenario) == f"{[False] * 4}\n"
    assert in_pod(boxes["plain"], scenario) == f"{[True] * 4}\n"  # the control


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_it_reaps_what_it_starts_and_comes_back_with_its_container(pods, runtime):
    box = pods[runtime, "plain"]
    scenario = r"""
orphan = int(shell("(sleep 0.5; echo still heard; touch survived) & echo $!").finish()[1])
for _ in range(300):
    if not os.path.exists(f"/proc/{orphan}"):
        break
    time.sleep(0.1)
assert not os.path.exists(f"/proc/{orphan}"), open(f"/proc/{orphan}/stat").read()
os.remove("survived")
assert shell("echo $TASK").finish()[1] == b"42\n"
print(Runner().instance)
"""
    first = in_pod(box, scenario)

    def container():
        return get("pod", box.pod, namespace=box.namespace)["status"]["containerStatuses"][0]

    signal_container(container())
    wait_until("a new container", container, lambda status: status["restartCount"] == 1 and status["ready"])
    assert in_pod(box, scenario) != first
