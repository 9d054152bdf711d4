"""A context is a kernel with a name that outlives restarts, and runs one piece of code at a time."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Sequence

from kernels import Kernel, KernelEnded
from outputs import Json, error_line, line_of, stream_line
from script_kernels import ScriptKernel

DEFAULT_ID = "default"
MAX_CONTEXTS = 16  # each is a process, and they share the pod's memory limit
# Importing these takes seconds, which a warm pod can spend before anyone waits.
PRELOADED_MODULES = ("pandas", "matplotlib.pyplot")


class TooManyContexts(Exception):
    pass


class Context:
    def __init__(self, context_id: str, folder: str, language: str, preload: Sequence[str] = ()) -> None:
        self.id = context_id
        self._folder = folder
        self._language = language
        self.kernel = self._new_kernel(preload)
        self._turn = asyncio.Lock()
        self._removed = False

    def _new_kernel(self, preload: Sequence[str] = ()) -> Kernel | ScriptKernel:
        is_python = self._language == "python"
        return Kernel(self._folder, preload) if is_python else ScriptKernel(self._folder, self._language)

    def describe(self) -> Json:
        return {"id": self.id, "language": self._language, "cwd": self._folder}

    async def execute(self, code: str, variables: dict[str, str], send: Callable[[Json], Awaitable[None]]) -> None:
        """Gives each line of output to `send`. If that fails, or this is cancelled, the code is interrupted."""
        async with self._turn:
            try:
                await self.kernel.wait_until_interrupted()
                if self.kernel.has_ended() and not self._removed:
                    await self.restart()
                    await send(stream_line("stderr", "The kernel had ended. This is a new one, with no variables.\n"))
                async with self.kernel.running(code, variables) as messages:
                    async for message in messages:
                        if line := line_of(message):
                            await send(line)
            except KernelEnded as error:
                await send(error_line("KernelEnded", str(error), ""))

    async def restart(self) -> None:
        """Does not wait for its turn, since code that never ends is a reason to restart."""
        old, self.kernel = self.kernel, self._new_kernel()
        closing = asyncio.shield(old.close("its context was restarted"))
        await asyncio.gather(closing, self.kernel.wait_until_ready())

    async def close(self) -> None:
        self._removed = True
        await self.kernel.close("its context was removed")


class Contexts:
    def __init__(self, home: str) -> None:
        self.warm = False
        self._home = home
        self._by_id: dict[str, Context] = {}

    async def warm_up(self) -> None:
        context = self._by_id[DEFAULT_ID] = Context(DEFAULT_ID, self._home, "python", PRELOADED_MODULES)
        await context.kernel.wait_until_ready()
        self.warm = True

    def all(self) -> list[Context]:
        return list(self._by_id.values())

    def find(self, context_id: str) -> Context | None:
        return self._by_id.get(context_id)

    def default(self, language: str) -> Context:
        context_id = DEFAULT_ID if language == "python" else f"{DEFAULT_ID}-{language}"
        if context_id not in self._by_id:
            self._by_id[context_id] = Context(context_id, self._home, language)
        return self._by_id[context_id]

    async def create(self, folder: str, language: str) -> Context:
        if len(self._by_id) >= MAX_CONTEXTS:
            raise TooManyContexts(f"A sandbox may have {MAX_CONTEXTS} contexts. Remove one first.")
        context = Context(str(uuid.uuid4()), folder, language)
        self._by_id[context.id] = context
        try:
            await context.kernel.wait_until_ready()
        except KernelEnded:
            await self.remove(context)
            raise
        return context

    async def remove(self, context: Context) -> None:
        self._by_id.pop(context.id, None)
        await context.close()
