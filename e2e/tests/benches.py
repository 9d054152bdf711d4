"""One long-lived Sandbox on each runtime, with Python, git and a C compiler, under a policy with many tools."""

import dataclasses
import json

from kubectl import CHECKOUT, apply, exec_in, kubectl, load_image
from proofbox import ALLOWED, boundary, policy, ready, rule, sandbox, template

GUARD = "/.proofbox/guard"
BUILT_GUARD = str(CHECKOUT / "build" / "bin" / "proofbox-guard")
WORKBENCH = "localhost/proofbox/workbench:1"
RUNTIMES = ["gvisor", "runc"]

TOOLS = [
    {"name": "plain", "read": ["/workspace/data"], "write": ["/workspace/a", "/workspace/b"]},
    {"name": "wide", "read": ["/"], "write": ["/workspace"], "network": "Supervisor"},
    {"name": "memory", "limits": {"memory": "128Mi"}},
    {"name": "cpu", "limits": {"cpuTime": "1s"}},
    {"name": "processes", "limits": {"processes": 8}},
    {"name": "file-size", "write": ["/workspace/a"], "limits": {"fileSize": "1Mi"}},
    {"name": "timeout", "write": ["/workspace/a"], "limits": {"timeout": "2s"}},
    {
        "name": "work",
        "write": ["/workspace/a", "/workspace/b"],
        "limits": {"memory": "2Gi", "cpuTime": "60s", "processes": 64, "fileSize": "100Mi", "timeout": "100s"},
    },
    {"name": "missing", "read": ["/no/such/folder"]},
    {"name": "linked", "read": ["/workspace/a/link"]},
    {"name": "bare", "systemPaths": False},
]


@dataclasses.dataclass
class Bench:
    namespace: str
    runtime: str
    box: dict

    @property
    def pod(self):
        return self.box["status"]["podName"]

    def run(self, *command, tool=None, stdin=""):
        launch = [GUARD, "run", tool, "--"] if tool else []
        arguments = ["exec", "--stdin", self.pod, "--", *launch, *command]
        return kubectl(*arguments, namespace=self.namespace, stdin=stdin, check=False)

    def shell(self, script, tool=None):
        return self.run("sh", "-c", script, tool=tool)

    def without_proxy(self, script, tool=None):
        return self.shell(f"unset HTTPS_PROXY HTTP_PROXY https_proxy http_proxy; cd; {script}", tool)

    def python(self, program, tool=None):
        return self.run("python3", "-c", program, tool=tool)

    def guard_json(self, *arguments):
        result = self.run(GUARD, *arguments, "-o", "json")
        return result.returncode, json.loads(result.stdout)


def load_workbench(*kind):
    load_image("workbench", *kind)


def start_on_each_runtime(namespace, rules, image=WORKBENCH, **spec):
    boxes = [sandbox(template({"image": image}, runtimeClassName=name), name, "coding") for name in RUNTIMES]
    allowed = policy(*rules, isolation=["gVisor", "SharedKernel"], **spec)
    apply(boundary(namespace, waive=["shared-kernel"]), allowed, *boxes, namespace=namespace)
    return {name: Bench(namespace, name, ready(namespace, name)) for name in RUNTIMES}


def start_benches(namespace):
    load_workbench()
    benches = start_on_each_runtime(namespace, [rule(ALLOWED)], tools=TOOLS)
    for bench in benches.values():
        prepare = "cd /workspace && mkdir data a b && echo public >data/file && echo secret >secret"
        exec_in(bench.pod, "sh", "-c", prepare, namespace=namespace)
    return benches
