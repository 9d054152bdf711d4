"""Kernels for bash and JavaScript: one process of that language, which reads each piece of code from a pipe."""

import asyncio
import codecs
import contextlib
import json
import os
import secrets
import shlex
import signal
from collections.abc import AsyncIterator
from pathlib import Path

from kernels import KernelProcess
from outputs import Json
from variables import sandbox_variables

# A driver reads requests that end in a NUL from the descriptor in its first argument. After each, it writes its second
# argument and a line of JSON to both of its streams. The JSON on standard output has any result or error.
DRIVERS = {
    "bash": ["bash", str(Path(__file__).with_name("driver.bash"))],
    "javascript": ["node", str(Path(__file__).with_name("driver.cjs"))],
}


def message(kind: str, **content: object) -> Json:
    return {"msg_type": kind, "content": content}


class ScriptKernel(KernelProcess):
    """Is used as a Kernel is, and gives the messages that Jupyter would."""

    def __init__(self, folder: str, language: str) -> None:
        self._language = language
        self._end_mark = f"\x1e{secrets.token_hex(8)}"
        self._messages: asyncio.Queue[Json] = asyncio.Queue(maxsize=16)
        self._unfinished_streams = 0  # of the code that is running
        self._count = 0
        self._process: asyncio.subprocess.Process | None = None
        self._tasks: list[asyncio.Task[None]] = []
        super().__init__(asyncio.create_task(self._start(folder)))

    @contextlib.asynccontextmanager
    async def running(self, code: str, variables: dict[str, str]) -> AsyncIterator[AsyncIterator[Json]]:
        await self.wait_until_ready()
        self._count += 1
        self._unfinished_streams = 2
        self._requests.write(self._request(code, variables).encode() + b"\0")
        try:
            yield self._until_finished()
        finally:
            if self._unfinished_streams and not self.has_ended():
                self._interrupting = asyncio.create_task(self._interrupt())

    async def close(self, because: str) -> None:
        self._closed_because = self._closed_because or because
        await asyncio.shield(self._starting)
        if self._process:
            self._signal(signal.SIGKILL)
            self._requests.close()
            for task in self._tasks:
                task.cancel()

    async def _start(self, folder: str) -> None:
        read_end, write_end = os.pipe()
        command = [*DRIVERS[self._language], str(read_end), self._end_mark]
        try:
            self._process = await asyncio.create_subprocess_exec(
                *command,
                cwd=folder,
                env=os.environ | sandbox_variables(),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=[read_end],
                start_new_session=True,
            )
        except OSError as error:
            os.close(write_end)
            self._closed_because = f"{command[0]} cannot be started: {error.strerror}"
            return
        finally:
            os.close(read_end)
        self._requests, _ = await asyncio.get_running_loop().connect_write_pipe(
            asyncio.Protocol, os.fdopen(write_end, "wb")
        )
        streams = {"stdout": self._process.stdout, "stderr": self._process.stderr}
        self._tasks = [asyncio.create_task(self._read(name, stream)) for name, stream in streams.items() if stream]

    def _request(self, code: str, variables: dict[str, str]) -> str:
        if self._language == "javascript":
            return json.dumps({"code": code, "variables": variables})
        # Assignments ahead of a command last for that command alone. bash has no names but these.
        names = [name for name in variables if name.isidentifier() and name.isascii()]
        assignments = "".join(f"{name}={shlex.quote(variables[name])} " for name in names)
        return f"{assignments}eval {shlex.quote(code.replace(chr(0), ''))}"

    async def _read(self, name: str, stream: asyncio.StreamReader) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        unread = ""
        while data := await stream.read(1 << 16):
            unread += decoder.decode(data)
            while unread:
                text, mark, rest = unread.partition(self._end_mark)
                # The end of what has come may be the start of the mark.
                if (
                    not mark
                    and (start := text.rfind(self._end_mark[0])) >= 0
                    and self._end_mark.startswith(text[start:])
                ):
                    text = text[:start]
                if text:
                    await self._messages.put(message("stream", name=name, text=text))
                unread = unread[len(text) :]
                if "\n" not in rest:
                    break
                outcome, _, unread = rest.partition("\n")
                await self._messages.put(message("end", **json.loads(outcome)))

    async def _until_finished(self) -> AsyncIterator[Json]:
        yield message("execute_input", execution_count=self._count)
        outcome: Json = {}
        while self._unfinished_streams:
            try:
                async with asyncio.timeout(0.1):
                    received = await self._messages.get()
            except TimeoutError:
                self._raise_if_ended()
                continue
            if received["msg_type"] == "end":
                self._unfinished_streams -= 1
                outcome |= received["content"]
            else:
                yield received
        if "error" in outcome:
            yield message("error", **outcome["error"])
        elif "result" in outcome:
            yield message("execute_result", data=outcome["result"])

    def _exit_status(self) -> int | None:
        return self._process.returncode if self._process else None

    def _process_id(self) -> int | None:
        return self._process.pid if self._process else None
