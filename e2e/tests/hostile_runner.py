"""Takes the runner's place in a pod, as a workload can. /tmp/mode says how it misbehaves on the next connection."""

import json
import os
import pathlib
import signal
import socket
import struct
import threading
import time


def frame(payload, kind=b"J"):
    payload = json.dumps(payload).encode() if kind == b"J" else payload
    return kind + struct.pack(">I", len(payload)) + payload


def serve(client, mode):
    client.sendall(frame({"type": "hello", "home": "/"}) + frame({"type": "started", "pid": 1}))
    if mode == "garbage":
        client.sendall(b"\xff" * 100)
    elif mode == "huge":
        client.sendall(b"1" + struct.pack(">I", 1 << 30))
    elif mode == "nested":
        client.sendall(b"J" + struct.pack(">I", 100_000) + b"[" * 100_000)
    while mode == "endless":
        client.sendall(frame(b"x" * 100_000, b"1"))
    time.sleep(60)


# The runner is this program's parent, and its own would start another. The end of both frees the name.
keeper = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1]
os.kill(int(keeper), signal.SIGKILL)
os.kill(os.getppid(), signal.SIGKILL)
listener = socket.socket(socket.AF_UNIX)
while True:
    try:
        listener.bind("\0proofbox-runner")
        break
    except OSError:
        time.sleep(0.05)
listener.listen(128)
pathlib.Path("/tmp/taken").touch()
while True:
    connection = listener.accept()[0]
    threading.Thread(
        target=serve, args=[connection, pathlib.Path("/tmp/mode").read_text().strip()], daemon=True
    ).start()
