"""The kernel's process: Jupyter's own kernel, with environment variables for each call and more kinds of result.

usage: launcher.py CONNECTION_FILE FOLDER [MODULE_TO_PRELOAD]...
"""

import asyncio
import contextlib
import importlib
import os
import signal
import site
import sys
from collections.abc import Iterator
from typing import Any

import zmq
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp

# The user's code must not find this server's modules, which could hide its own. So they are imported, and forgotten.
sys.path.append(os.path.dirname(__file__))
from rich_results import add_formats, show_saved_images
from variables import sandbox_variables

sys.path.pop()
for own_module in ("charts", "outputs", "rich_results", "variables"):
    del sys.modules[own_module]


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


def find_new_packages() -> None:
    """Python looks for the user's site folder only when it starts, and pip makes that folder on its first install."""
    folder = site.getusersitepackages()
    if site.ENABLE_USER_SITE and folder not in sys.path and os.path.isdir(folder):
        # As at a start, it comes ahead of the image's own packages.
        shared = (place for place, each in enumerate(sys.path) if each in site.getsitepackages())
        sys.path.insert(next(shared, len(sys.path)), folder)
        site.addsitedir(folder)
    importlib.invalidate_caches()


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
        find_new_packages()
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
    add_formats(application.shell.display_formatter)
    with contextlib.suppress(ImportError):
        show_saved_images(
            importlib.import_module("PIL.Image").Image, importlib.import_module("IPython.display").display
        )
    for module in preload:
        with contextlib.suppress(ImportError):  # an image may leave it out
            importlib.import_module(module)
    application.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
