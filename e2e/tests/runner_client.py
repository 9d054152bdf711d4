"""A client of the runner, for tests to run inside a pod. It is written from docs/runner.md."""

import json
import socket
import struct


class Runner:
    def __init__(self, **request):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect("\0proofbox-runner")
        self.reader = self.socket.makefile("rb")
        self.instance = self.receive()["instance"]
        self.output = {b"1": b"", b"2": b""}
        if request:
            self.send(**request)
            self.reply = self.receive()

    def write(self, data, kind=b"0"):
        self.socket.sendall(kind + struct.pack(">I", len(data)) + data)

    def send(self, **message):
        self.write(json.dumps(message).encode(), b"J")

    def receive(self):
        """A message, or nothing for a piece of output."""
        kind, size = struct.unpack(">cI", self.reader.read(5))
        payload = self.reader.read(size)
        if kind == b"J":
            return json.loads(payload)
        self.output[kind] += payload
        return {}

    def read_until(self, text):
        while text not in self.output[b"1"]:
            assert self.receive().get("type") != "ended", self.output

    def finish(self):
        """The exit code, standard output and standard error."""
        self.last = {}
        while "ended" not in self.last:
            message = self.receive()
            self.last[message.get("type")] = message
        return self.last["ended"]["exit_code"], self.output[b"1"], self.output[b"2"]

    def close(self):
        self.reader.close()
        self.socket.close()


def shell(script, **options):
    return Runner(type="start", command=["sh", "-c", script], **options)


def file_call(operation, path, content=None, **options):
    call = Runner(type="file-call", operation=operation, path=path, **options)
    if content is not None:
        for start in range(0, len(content), 100_000):
            call.write(content[start : start + 100_000])
        call.send(type="close-input")
    return call.finish()
