"""One Jupyter kernel process, and the messages to and from it."""

import abc
import asyncio
import contextlib
import os
import queue
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.connect import write_connection_file
from outputs import Json

LAUNCHER = Path(__file__).resolve().with_name("launcher.py")
START_SECONDS = 120
POLL_SECONDS = 0.1
INTERRUPT_ATTEMPTS = 5
INTERRUPT_SECONDS = 2


class KernelEnded(Exception):
    @classmethod
    def with_status(cls, status: int) -> "KernelEnded":
        if status == -signal.SIGKILL:
            return cls("The kernel was killed by signal 9, as happens when the sandbox is out of memory.")
        return cls(f"The kernel {f'was killed by signal {-status}' if status < 0 else f'exited with status {status}'}.")


class KernelProcess(abc.ABC):
    """Starts at once. Its owner runs one piece of code at a time, and closes it."""

    def __init__(self, starting: asyncio.Task[None]) -> None:
        self._starting = starting
        self._interrupting: asyncio.Task[None] | None = None
        self._closed_because = ""

    def has_ended(self) -> bool:
        return bool(self._closed_because) or self._exit_status() is not None

    async def wait_until_ready(self) -> None:
        await asyncio.shield(self._starting)
        self._raise_if_ended()

    async def wait_until_interrupted(self) -> None:
        """Waits for code that an earlier caller left running."""
        if self._interrupting:
            await asyncio.shield(self._interrupting)

    @abc.abstractmethod
    async def close(self, because: str) -> None: ...

    @abc.abstractmethod
    def _until_finished(self) -> AsyncIterator[Json]: ...

    @abc.abstractmethod
    def _exit_status(self) -> int | None: ...

    @abc.abstractmethod
    def _process_id(self) -> int | None: ...

    async def _interrupt(self) -> None:
        # The signal is repeated because a kernel that has not yet begun the code ignores it.
        with contextlib.suppress(KernelEnded):
            for _ in range(INTERRUPT_ATTEMPTS):
                self._raise_if_ended()
                self._signal(signal.SIGINT)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(INTERRUPT_SECONDS):
                        async for _message in self._until_finished():
                            pass
                    return
            await self.close("its code could not be interrupted")

    def _raise_if_ended(self) -> None:
        if self._closed_because:
            raise KernelEnded(f"The kernel was stopped, because {self._closed_because}.")
        if (status := self._exit_status()) is not None:
            raise KernelEnded.with_status(status)

    def _signal(self, number: int) -> None:
        if process_id := self._process_id():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process_id, number)


class Kernel(KernelProcess):
    """Jupyter's, for Python."""

    def __init__(self, folder: str, preload: Sequence[str] = ()) -> None:
        self._files = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
        # Unix sockets, because any TCP port of the pod can be opened as a preview.
        connection_file, connection = write_connection_file(
            f"{self._files.name}/connection.json",
            transport="ipc",
            ip=f"{self._files.name}/socket",
            key=secrets.token_hex().encode(),
        )
        # -P keeps this server's modules from hiding the user's. A process group lets a signal reach its children too.
        self._process = subprocess.Popen(
            [sys.executable, "-P", LAUNCHER, connection_file, folder, *preload],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        # Only the output channel is read. The replies on the other repeat it, and ZeroMQ drops them once it is full.
        self._client = AsyncKernelClient()
        self._client.load_connection_info(connection)
        self._reading = asyncio.Lock()  # held while a socket is awaited, so that it is not closed meanwhile
        self._request_id: str | None = None  # set while code runs
        super().__init__(asyncio.create_task(self._connect()))

    @contextlib.asynccontextmanager
    async def running(self, code: str, variables: dict[str, str]) -> AsyncIterator[AsyncIterator[Json]]:
        """Gives the messages that the code causes. Leaving before the last one interrupts it."""
        await self.wait_until_ready()
        content = {"code": code, "silent": False, "store_history": True, "allow_stdin": False, "stop_on_error": False}
        request = self._client.session.msg("execute_request", content, metadata={"env_vars": variables})
        self._client.shell_channel.send(request)
        self._request_id = request["msg_id"]
        try:
            yield self._until_finished()
        finally:
            if self._request_id:
                self._interrupting = asyncio.create_task(self._interrupt())

    async def close(self, because: str) -> None:
        """Kills the kernel and what it started. Code that is running fails with this reason."""
        if self._closed_because:
            return
        self._closed_because = because
        self._signal(signal.SIGKILL)
        await asyncio.to_thread(self._process.wait)
        async with self._reading:
            self._client.context.destroy(linger=0)
        self._files.cleanup()

    async def _connect(self) -> None:
        # Output is lost until the subscription to it is in place, so ask until an answer is seen there.
        deadline = time.monotonic() + START_SECONDS
        with contextlib.suppress(KernelEnded):
            self._raise_if_ended()
            while time.monotonic() < deadline:
                self._client.kernel_info()
                message = await self._receive()
                if message and message["parent_header"]:
                    return
                self._raise_if_ended()
            await self.close(f"it did not start within {START_SECONDS} s")

    async def _until_finished(self) -> AsyncIterator[Json]:
        while self._request_id:
            message = await self._receive()
            if message and message["parent_header"].get("msg_id") == self._request_id:
                if message["msg_type"] == "status" and message["content"]["execution_state"] == "idle":
                    self._request_id = None
                else:
                    yield message

    async def _receive(self) -> Json | None:
        await asyncio.sleep(0)  # reading a message that is already there would not let other requests run
        async with self._reading:
            if not self._closed_because:
                with contextlib.suppress(queue.Empty):
                    return await self._client.get_iopub_msg(timeout=POLL_SECONDS)
        self._raise_if_ended()
        return None

    def _exit_status(self) -> int | None:
        return self._process.poll()

    def _process_id(self) -> int:
        return self._process.pid
