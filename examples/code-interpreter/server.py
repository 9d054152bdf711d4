"""The HTTP API that E2B's code interpreter SDK calls, on Jupyter's Python kernel, bash and Node.js.

It checks no token, because it listens only on the pod's loopback, and the gateway checks each request that it forwards.
"""

import asyncio
import contextlib
import json
import os
import signal
from typing import Any

from contexts import Context, Contexts, TooManyContexts
from kernels import KernelEnded
from outputs import Json
from tornado.iostream import StreamClosedError
from tornado.web import Application, HTTPError, RequestHandler, stream_request_body

PORT = 49999
READY_PORT = 49998  # on every address, for the kubelet. It serves nothing.
MAX_BODY_BYTES = 16 << 20
LANGUAGES = {"python": "python", "python3": "python", "bash": "bash", "javascript": "javascript", "js": "javascript"}


class Refusal(HTTPError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(status)
        self.message = message


def optional_text(body: Json, name: str) -> str | None:
    value = body.get(name)
    if value is not None and not isinstance(value, str):
        raise Refusal(400, f"{name} must be a string.")
    return value


def language_of(body: Json) -> str:
    language = optional_text(body, "language") or "python"
    if language.lower() not in LANGUAGES:
        raise Refusal(400, f'language: "{language}" is not served. Use python, bash or javascript, or run a command.')
    return LANGUAGES[language.lower()]


def variables_of(body: Json) -> dict[str, str]:
    variables = body.get("env_vars")
    if variables is None:
        return {}
    if not isinstance(variables, dict):
        raise Refusal(400, "env_vars must be an object.")
    for name, value in variables.items():
        if not name or "=" in name or not isinstance(value, str) or "\0" in name + value:
            raise Refusal(400, f'env_vars: "{name}" needs a name without "=" and a string value, neither with a NUL.')
    return variables


@stream_request_body
class Handler(RequestHandler):
    def initialize(self, contexts: Contexts) -> None:
        self.contexts = contexts
        self._body = bytearray()

    def data_received(self, chunk: bytes) -> None:
        # The excess is read and dropped, because a client that is cut off while it sends never sees the refusal.
        if len(self._body) <= MAX_BODY_BYTES:
            self._body += chunk

    def json_body(self, *known: str) -> Json:
        if len(self._body) > MAX_BODY_BYTES:
            raise Refusal(413, f"A request may have {MAX_BODY_BYTES >> 20} MiB. Upload data as a file.")
        try:
            body = json.loads(self._body or b"{}")
            json.dumps(body, ensure_ascii=False).encode()  # JSON can escape half a surrogate pair, which is not text
        except (ValueError, RecursionError) as error:
            raise Refusal(400, f"The body is not valid JSON: {error}") from None
        if not isinstance(body, dict):
            raise Refusal(400, "The body must be a JSON object.")
        if unknown := [name for name, value in body.items() if value and name not in known]:
            raise Refusal(400, f"This interpreter does not support {json.dumps(unknown[0])}. Leave it out.")
        return body

    def context(self, context_id: str) -> Context:
        if (context := self.contexts.find(context_id)) is None:
            raise Refusal(404, f'Context "{context_id}" was not found.')
        return context

    def reply(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.finish(json.dumps(value))

    def write_error(self, status_code: int, **details: Any) -> None:
        # The SDK shows the body as it is, so it is plain text.
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        error = details.get("exc_info", (None, None))[1]
        self.finish(error.message if isinstance(error, Refusal) else str(error))


class HealthHandler(Handler):
    def get(self) -> None:
        if not self.contexts.warm:
            raise Refusal(503, "The default kernel is starting.")
        self.reply("OK")


class ExecuteHandler(Handler):
    _execution: asyncio.Task[None] | None = None

    async def post(self) -> None:
        body = self.json_body("code", "context_id", "language", "env_vars")
        language = language_of(body)
        variables = variables_of(body)
        if (code := optional_text(body, "code")) is None:
            raise Refusal(400, "code is required.")
        context_id = optional_text(body, "context_id")
        context = self.context(context_id) if context_id else self.contexts.default(language)

        self.set_header("Content-Type", "application/x-ndjson")
        with contextlib.suppress(asyncio.CancelledError, StreamClosedError):
            await self.flush()  # the SDK's request timeout runs until it has the headers
            self._execution = asyncio.create_task(context.execute(code, variables, self._send))
            await self._execution

    async def _send(self, line: Json) -> None:
        self.write(json.dumps(line) + "\n")
        await self.flush()

    def on_connection_close(self) -> None:
        super().on_connection_close()
        if self._execution:
            self._execution.cancel()


class ContextsHandler(Handler):
    def get(self) -> None:
        self.reply([context.describe() for context in self.contexts.all()])

    async def post(self) -> None:
        body = self.json_body("language", "cwd")
        language = language_of(body)
        folder = os.path.abspath(optional_text(body, "cwd") or ".")
        if not (os.path.isdir(folder) and os.access(folder, os.X_OK)):
            raise Refusal(400, f'cwd: "{folder}" is not a folder that this user can enter.')
        try:
            self.reply((await self.contexts.create(folder, language)).describe())
        except TooManyContexts as error:
            raise Refusal(409, str(error)) from None
        except KernelEnded as error:
            raise Refusal(500, str(error)) from None


class ContextHandler(Handler):
    async def delete(self, context_id: str) -> None:
        await self.contexts.remove(self.context(context_id))
        self.set_status(204)


class RestartHandler(Handler):
    async def post(self, context_id: str) -> None:
        try:
            await self.context(context_id).restart()
        except KernelEnded as error:
            raise Refusal(500, str(error)) from None
        self.set_status(204)


async def main() -> None:
    contexts = Contexts(os.getcwd())
    routes = {
        "/health": HealthHandler,
        "/execute": ExecuteHandler,
        "/contexts": ContextsHandler,
        "/contexts/([^/]+)": ContextHandler,
        "/contexts/([^/]+)/restart": RestartHandler,
    }
    application = Application([(path, handler, {"contexts": contexts}) for path, handler in routes.items()])
    application.listen(PORT, "127.0.0.1")

    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    try:
        await contexts.warm_up()
        await asyncio.start_server(lambda _, probe: probe.close(), port=READY_PORT)
        await stopping.wait()
    finally:
        await asyncio.gather(*map(contexts.remove, contexts.all()))


if __name__ == "__main__":
    asyncio.run(main())
