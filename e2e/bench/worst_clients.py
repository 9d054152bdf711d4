"""The most that one client can ask of a replica of the gateway. It stops by itself, and prints what it got done.

Standard input has the replica, the number of seconds, and for a client with a key, that key and its sandboxes.
"""

import collections
import contextlib
import functools
import http.client
import json
import resource
import secrets
import socket
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable

from gateway_client import Connection, Json, RefusedError, headers_for

SETTINGS, HEADERS, INITIAL_WINDOW_SIZE, ENDS_HEAD_AND_STREAM = 4, 1, 4, 5
IDLE_CONNECTIONS, STREAMS_OF_SANDBOX = 1100, 480
LARGE_REQUEST = json.dumps({"metadata": {str(each): "x" * 440 for each in range(9000)}}).encode()


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


@functools.cache
def http2_flood(host: str, path: str) -> bytes:
    """A thousand requests, whose answers the client leaves no room for."""
    fields = {":method": "GET", ":scheme": "https", ":authority": host, ":path": path}
    head = b"".join(b"\0%c%s%c%s" % (len(n), n.encode(), len(v), v.encode()) for n, v in fields.items())
    opening = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, 0))
    return opening + b"".join(frame(HEADERS, ENDS_HEAD_AND_STREAM, 2 * each + 1, head) for each in range(1000))


class Client:
    def __init__(self, order: Json) -> None:
        self.order = order
        self.host = order["url"].removeprefix("https://")
        self.tls = ssl.create_default_context(cafile=order["authority_file"])
        self.tls.set_alpn_protocols(["h2"])
        self.held: collections.deque[socket.socket] = collections.deque()
        self.streams: list[Connection] = []

    def connect(self) -> contextlib.closing[Connection]:
        return contextlib.closing(Connection(self.order["url"], self.order["authority_file"], self.order["replica"]))

    def shake_hands(self) -> socket.socket:
        return self.tls.wrap_socket(
            socket.create_connection((self.order["replica"], 8443), 5), server_hostname=self.host
        )

    def flood(self) -> None:
        with self.shake_hands() as connection:
            connection.sendall(http2_flood(self.host, "/sandboxes"))
            while connection.recv(1 << 16):
                pass

    def hold_connection(self) -> None:
        self.held.append(self.shake_hands())
        if len(self.held) > IDLE_CONNECTIONS:
            self.held.popleft().close()

    def guess_signatures(self) -> None:
        with self.connect() as connection:
            for _ in range(100):
                with contextlib.suppress(RefusedError):
                    connection.send("GET", f"/files?path=a&signature=v1_{secrets.token_urlsafe(32)}", {})

    def list_large_folder(self) -> None:
        headers = headers_for(self.order["boxes"][0]) | {"Content-Type": "application/json"}
        with self.connect() as connection:
            connection.send("POST", "/filesystem.Filesystem/ListDir", headers, b'{"path": "/workspace/many"}').read()

    def send_large_request(self) -> None:
        with self.connect() as connection:
            connection.send("POST", "/v2/sandboxes", {"X-API-Key": self.order["key"]}, LARGE_REQUEST)

    def list_sandboxes(self) -> None:
        with self.connect() as connection:
            for _ in range(100):
                connection.api(self.order["key"], "GET", "/v2/sandboxes")

    def hold_stream(self) -> None:
        boxes = self.order["boxes"][1:]
        if len(self.streams) >= STREAMS_OF_SANDBOX * len(boxes):
            return time.sleep(1)
        box = boxes[len(self.streams) % len(boxes)]
        connection = Connection(self.order["url"], self.order["authority_file"], self.order["replica"])
        next(connection.stream(box, "Connect", {"process": {"pid": box["pid"]}}))
        self.streams.append(connection)

    def habits(self) -> list[Callable[[], None]]:
        if "key" not in self.order:
            return [*[self.flood] * 60, *[self.hold_connection] * 4, *[self.guess_signatures] * 4]
        return [
            *[self.list_large_folder] * 4,
            *[self.send_large_request] * 16,
            self.list_sandboxes,
            *[self.hold_stream] * 8,
        ]


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    order = json.load(sys.stdin)
    tries: collections.Counter[str] = collections.Counter()

    def repeat(habit: Callable[[], None]) -> None:
        while True:
            with contextlib.suppress(OSError, RefusedError, http.client.HTTPException):
                habit()
            tries[habit.__name__] += 1

    for habit in Client(order).habits():
        threading.Thread(target=repeat, args=[habit], daemon=True).start()
    time.sleep(order["seconds"])
    print(json.dumps(dict(tries)))


if __name__ == "__main__":
    main()
