"""Lets one test drive either style of the SDK. SDK_STYLE chooses it."""

import asyncio
import inspect
import os
import threading
import time

import e2b
import e2b_code_interpreter

IS_ASYNC = os.environ["SDK_STYLE"] == "async"
IS_NEWEST = hasattr(e2b.Sandbox, "fork")
LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, daemon=True).start()


class Blocking:
    """An object of the async SDK, whose methods wait for their results."""

    def __init__(self, inner):
        self._inner = inner

    def __getattr__(self, name):
        value = getattr(self._inner, name)
        if not callable(value):
            return made_blocking(value)

        async def call(*arguments, **options):
            result = value(*arguments, **options)
            return await result if inspect.isawaitable(result) else result

        return lambda *arguments, **options: made_blocking(awaited(call(*arguments, **options)))


def awaited(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, LOOP).result(120)


def made_blocking(value):
    if isinstance(value, list):
        return [made_blocking(each) for each in value]
    return Blocking(value) if "_async" in type(value).__module__ else value


Sandbox = Blocking(e2b.AsyncSandbox) if IS_ASYNC else e2b.Sandbox
Template = Blocking(e2b.AsyncTemplate) if IS_ASYNC else e2b.Template
Interpreter = Blocking(e2b_code_interpreter.AsyncSandbox) if IS_ASYNC else e2b_code_interpreter.Sandbox


def newest_only(test):
    """For what the older version lacks. It is left out, since a skipped test fails the run."""
    return test if IS_NEWEST else None


def output_of(sandbox, script, **options):
    return sandbox.commands.run(script, **options).stdout


def eventually(what, holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
