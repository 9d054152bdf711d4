"""A small client of the gateway, written from the protocol, for where an SDK would hide the details or be too slow."""

import base64
import http.client
import json
import socket
import ssl
import struct
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
COMMANDS_PORT = 49983


class RefusedError(Exception):
    def __init__(self, status: int | str, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status, self.message = status, message


class Connection:
    """One HTTP/1.1 connection to a gateway's Service, or with `replica` to that pod."""

    def __init__(self, url: str, authority_file: str, replica: str = "") -> None:
        host = url.removeprefix("https://")
        plain = socket.create_connection((replica, 8443) if replica else (host, 443), timeout=90)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.http = http.client.HTTPConnection(host)
        self.http.sock = ssl.create_default_context(cafile=authority_file).wrap_socket(plain, server_hostname=host)

    def send(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> http.client.HTTPResponse:
        self.http.request(method, path, body, headers)
        reply = self.http.getresponse()
        if reply.status >= 400:
            raise RefusedError(reply.status, json.loads(reply.read())["message"])
        return reply

    def api(self, key: str, method: str, path: str, body: Json | None = None, **headers: str) -> Any:
        encoded = None if body is None else json.dumps(body).encode()
        return json.loads(self.send(method, path, {"X-API-KEY": key, **headers}, encoded).read() or "null")

    def stream(self, sandbox: Json, method: str, message: Json) -> Iterator[Json]:
        """Sends the request at once, and gives its events as they are asked for."""
        encoded = json.dumps(message).encode()
        headers = headers_for(sandbox) | {"Content-Type": "application/connect+json"}
        return events_of(
            self.send("POST", f"/process.Process/{method}", headers, struct.pack(">BI", 0, len(encoded)) + encoded)
        )

    def start(self, sandbox: Json, script: str) -> Iterator[Json]:
        return self.stream(sandbox, "Start", {"process": {"cmd": "/bin/bash", "args": ["-l", "-c", script]}})

    def run(self, sandbox: Json, script: str) -> str:
        return output_of(self.start(sandbox, script))

    def close(self) -> None:
        self.http.close()


def headers_for(sandbox: Json, port: int = COMMANDS_PORT) -> dict[str, str]:
    return {
        "E2b-Sandbox-Id": sandbox["sandboxID"],
        "E2b-Sandbox-Port": str(port),
        "X-Access-Token": sandbox["envdAccessToken"],
    }


def events_of(reply: http.client.HTTPResponse) -> Iterator[Json]:
    while True:
        flags, size = struct.unpack(">BI", reply.read(5))
        message = json.loads(reply.read(size))
        if flags == 0:
            yield message["event"]
            continue
        reply.read()
        if "error" in message:
            raise RefusedError(message["error"]["code"], message["error"]["message"])
        return


def output_of(events: Iterator[Json]) -> str:
    """Of both streams, to the end."""
    return b"".join(base64.b64decode(data) for event in events for data in event.get("data", {}).values()).decode()
