import concurrent.futures
import datetime
import os

import e2b
import pytest
from support import IS_NEWEST, Sandbox, Template, eventually, newest_only, output_of


def seconds_left(sandbox):
    return (sandbox.get_info().end_at - datetime.datetime.now(datetime.UTC)).total_seconds()


def test_info_and_list_describe_what_was_asked_for(sandbox):
    metadata = {"run": str(os.getpid())}
    [listed] = Sandbox.list(query=e2b.SandboxQuery(metadata=metadata)).next_items()
    for info in (sandbox.get_info(), Sandbox.get_info(sandbox.sandbox_id), listed):
        assert (info.sandbox_id, info.state, info.metadata) == (sandbox.sandbox_id, "running", metadata)
    assert sandbox.is_running()
    assert sandbox.get_host(3000) == f"3000-{sandbox.sandbox_id}.sandboxes.test"
    assert output_of(sandbox, 'printf %s "$GREETING"') == 'a "$b"'
    [sample] = sandbox.get_metrics()
    assert 0 < sample.mem_used < sample.mem_total


def test_a_timeout_is_set_and_a_connect_only_lengthens_it(sandbox):
    sandbox.set_timeout(1200)
    sandbox.connect(timeout=10)
    assert 1100 < seconds_left(sandbox) <= 1202
    assert output_of(Sandbox.connect(sandbox.sandbox_id, timeout=1500), "echo connected") == "connected\n"
    assert 1400 < seconds_left(sandbox) <= 1502


def test_templates_are_the_keys_pools():
    assert Template.exists("base") and not Template.alias_exists("nope")
    assert [each.tag for each in Template.get_tags("base")] == ["default"]
    for call in (Sandbox.create, Template.get_tags):
        with pytest.raises(e2b.SandboxException, match=r"404|not found"):
            call("nope")


def test_the_network_is_narrowed_and_opened_again(sandbox):
    fetch = "curl -fs -o /dev/null https://packages.upstream.test/ && echo reached; true"
    sandbox.update_network({"deny_out": ["packages.upstream.test"]})
    assert output_of(sandbox, fetch) == ""
    sandbox.update_network({})
    assert output_of(sandbox, fetch) == "reached\n"


def test_a_pause_ends_open_calls_and_a_connect_brings_the_processes_back(sandbox):
    command = sandbox.commands.run("sleep 600", background=True, timeout=0)
    sandbox.pause()
    with pytest.raises(e2b.SandboxException, match="is paused"):
        command.wait()
    assert (sandbox.get_info().state, sandbox.is_running(), sandbox.beta_pause()) == ("paused", False, False)
    if IS_NEWEST:
        assert sandbox.get_info().paused_expires_at is None
        sandbox.set_paused_retention(3600)
        assert sandbox.get_info().paused_expires_at is not None
    sandbox.connect()
    assert sandbox.commands.kill(command.pid)


def test_a_snapshot_is_a_template_and_a_kill_is_named_as_one(sandbox, create):
    sandbox.files.write("prepared", "yes", metadata={"kept": "too"})
    snapshot = sandbox.create_snapshot().snapshot_id
    assert snapshot in [each.snapshot_id for each in sandbox.list_snapshots().next_items()]
    copy = create(snapshot)
    assert (copy.files.read("prepared"), copy.files.get_info("prepared").metadata) == ("yes", {"kept": "too"})
    assert Sandbox.delete_snapshot(snapshot)

    with concurrent.futures.ThreadPoolExecutor() as threads:
        running = threads.submit(copy.commands.run, "sleep 600", timeout=0)
        eventually("the command", copy.commands.list)
        assert copy.kill() and not copy.is_running()
        with pytest.raises(e2b.TimeoutException, match="was killed or reached its end of life"):
            running.result()


@newest_only
def test_a_fork_has_the_files(sandbox):
    sandbox.files.write("forked", "yes")
    [fork] = sandbox.fork()
    assert fork.files.read("forked") == "yes"
    fork.kill()


@newest_only
def test_a_size_is_chosen_and_a_fork_has_it_too(create):
    small = create(cpu_count=2, memory_mb=300)
    [fork] = small.fork()
    for each in (small, fork):
        assert (each.get_info().cpu_count, each.get_info().memory_mb) == (2, 300)
        assert 300 < int(output_of(each, "head -1 /proc/meminfo").split()[1]) / 1024 < 500  # with the guard's
    fork.kill()


def test_what_is_not_served_is_refused_by_name(sandbox):
    refused = {"publicPreviews": lambda: Sandbox.create(network={"allow_public_traffic": True})}
    if IS_NEWEST:
        refused["cpuCount"] = lambda: Sandbox.create(cpu_count=3)
    for name, call in refused.items():
        with pytest.raises(e2b.SandboxException, match=name):
            call()
