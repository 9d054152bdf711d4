"""Drives the local cluster from tests, which run under `e2e/cluster exec`."""

import json
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Result = subprocess.CompletedProcess[str]
T = TypeVar("T")

CHECKOUT = Path(__file__).resolve().parents[2]
STATE = CHECKOUT / "build" / "cluster"
TOOLBOX = "localhost/proofbox/toolbox:1"


class CommandError(AssertionError):
    def __init__(self, result: Result) -> None:
        super().__init__(f"`{shlex.join(result.args)}` exited with {result.returncode}: {result.stdout}{result.stderr}")
        self.result = result


def run(command: Sequence[str], *, stdin: str = "", check: bool = True, timeout: float = 120) -> Result:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout, check=False)
    if check and result.returncode != 0:
        raise CommandError(result)
    return result


def cluster(*arguments: str, check: bool = True) -> Result:
    return run([str(CHECKOUT / "e2e" / "cluster"), *arguments], check=check, timeout=300)


def kubectl(*arguments: str, namespace: str | None = None, stdin: str = "", check: bool = True) -> Result:
    scope = ["--namespace", namespace] if namespace else []
    return run(["kubectl", *scope, *arguments], stdin=stdin, check=check)


def apply(*objects: Json, namespace: str | None = None, check: bool = True) -> Result:
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return kubectl("apply", "--filename", "-", namespace=namespace, stdin=manifest, check=check)


def get(*arguments: str, namespace: str | None = None) -> Json:
    """One object, as in get("pod", "a"), or a list with "items", as in get("pods", "-l", "app=a")."""
    found: Json = json.loads(kubectl("get", *arguments, "--output", "json", namespace=namespace).stdout)
    return found


def exec_in(pod: str, *command: str, namespace: str, container: str | None = None, check: bool = True) -> Result:
    choice = ["--container", container] if container else []
    return kubectl("exec", pod, *choice, "--", *command, namespace=namespace, check=check)


def condition(resource: Json, kind: str) -> Json:
    """The status condition of that type, or an empty one."""
    return next((each for each in resource.get("status", {}).get("conditions", []) if each["type"] == kind), {})


def wait_until(
    what: str,
    observe: Callable[[], T],
    accept: Callable[[Any], Any] = bool,
    *,
    timeout: float = 60,
    interval: float = 0.25,
) -> T:
    """Returns the first observation that is accepted. A failed command counts as "not yet".

    The failure shows the last observation, so observe the whole object and leave the judging to `accept`.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            seen = observe()
            if accept(seen):
                return seen
            last = json.dumps(seen, indent=2, default=repr)
        except CommandError as error:
            last = str(error)
        if time.monotonic() >= deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; last saw: {last}")
        time.sleep(interval)


def wait_for_condition(
    kind: str, name: str, condition_type: str = "Ready", status: str = "True", *, namespace: str, timeout: float = 60
) -> Json:
    return wait_until(
        f"{kind} {namespace}/{name} to have {condition_type}={status}",
        lambda: get(kind, name, namespace=namespace),
        lambda resource: condition(resource, condition_type).get("status") == status,
        timeout=timeout,
    )
