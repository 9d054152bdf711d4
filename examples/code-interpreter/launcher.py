"""The kernel's process: Jupyter's own kernel, with environment variables for each call and two more result formats.

usage: launcher.py CONNECTION_FILE FOLDER [MODULE_TO_PRELOAD]...
"""

import asyncio
import contextlib
import importlib
import json
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zmq
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp

SANDBOX_VARIABLES = Path("/.proofbox/env.json")
MAX_TABLE_CELLS = 100_000


def sandbox_variables() -> dict[str, str]:
    try:
        return dict(json.loads(SANDBOX_VARIABLES.read_bytes())["env"])
    except FileNotFoundError:
        return {}


@contextlib.contextmanager
def variables_set(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    try:
        os.environ.update(variables)
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def as_json(value: object) -> object:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None


def as_columns(table: Any) -> dict[str, object] | None:
    if table.size > MAX_TABLE_CELLS:
        return None
    options = {"orient": "values", "date_format": "iso", "double_precision": 15, "default_handler": str}
    columns = {str(name): json.loads(column.to_json(**options)) for name, column in table.items()}
    return {"application/vnd.proofbox.columns+json": columns}


class SandboxKernel(IPythonKernel):
    _has_sandbox_variables = False

    def start(self) -> None:
        super().start()
        # A handler for any signal makes all of them wake the event loop. Without that, an interrupt ends no `await`.
        asyncio.get_event_loop().add_signal_handler(signal.SIGWINCH, lambda: None)

    async def do_execute(self, *arguments: Any, **options: Any) -> Any:
        # A warm pod's kernel is older than its Sandbox, so it cannot have inherited the Sandbox's variables.
        if not self._has_sandbox_variables and (variables := sandbox_variables()):
            os.environ.update(variables)
            self._has_sandbox_variables = True
        with variables_set(self.get_parent("shell")["metadata"].get("env_vars", {})):
            return await super().do_execute(*arguments, **options)


class SandboxKernelApp(IPKernelApp):
    def init_iopub(self, context: Any) -> None:
        # Wait for a slow reader. ZeroMQ would drop output, and with it the message that the code is done.
        context.setsockopt(zmq.XPUB_NODROP, 1)
        super().init_iopub(context)

    def log_connection_info(self) -> None:
        """Leaves the advice for a person at a terminal out of the pod's log."""


def main(connection_file: str, folder: str, *preload: str) -> None:
    os.chdir(folder)
    application = SandboxKernelApp.instance(kernel_class=SandboxKernel)
    # Kernels would otherwise share one history database in the home folder.
    application.initialize(["-f", connection_file, "--HistoryManager.enabled=False", "--colors=NoColor"])
    formatter = application.shell.display_formatter
    for kind in (dict, list):
        formatter.formatters["application/json"].for_type(kind, as_json)
    formatter.mimebundle_formatter.for_type_by_name("pandas.core.frame", "DataFrame", as_columns)
    for module in preload:
        with contextlib.suppress(ImportError):  # an image may leave it out
            importlib.import_module(module)
    application.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
