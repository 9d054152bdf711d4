"""nginx on the node, as the server behind every proxy under test."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from processes import STATE
from space import wait_for

ADDRESS, PLAIN_PORT, TLS_PORT = "10.201.0.1", 80, 443
LARGE_BYTES, HUGE_BYTES = 1 << 28, 10**9
END_OF_BODY = b"the end"
CERTIFICATE = f"ssl_certificate {STATE}/upstream.crt; ssl_certificate_key {STATE}/upstream.key;"


@contextlib.contextmanager
def serving(core: str, address: str, port: int, *command: str | Path) -> Iterator[int]:
    """Gives its process ID."""
    with subprocess.Popen(["taskset", "--cpu-list", core, *command], stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(f"port {port}", lambda: socket.create_connection((address, port)), 30)
            yield process.pid
        finally:
            process.kill()


def nginx(folder: Path, core: str, port: int, http: str) -> contextlib.AbstractContextManager[int]:
    temporary = " ".join(f"{each}_temp_path {folder};" for each in ("client_body", "fastcgi", "proxy", "uwsgi", "scgi"))
    configuration = folder / f"nginx-{port}.conf"
    configuration.write_text(f"""
        daemon off; master_process off; user root; pid {folder}/{port}.pid; events {{ worker_connections 12000; }}
        http {{
          {temporary} {CERTIFICATE} ssl_protocols TLSv1.3;
          access_log off; keepalive_requests 1000000; keepalive_timeout 300; {http}
        }}""")
    return serving(core, ADDRESS, port, "nginx", "-e", "stderr", "-c", configuration)


def origin(folder: Path) -> contextlib.AbstractContextManager[int]:
    """Serves /small, /large and /huge on core 0."""
    for name, size in {"small": 1024, "large": LARGE_BYTES, "huge": HUGE_BYTES}.items():
        with (folder / name).open("wb") as file:
            file.seek(size - len(END_OF_BODY))
            file.write(END_OF_BODY)
    listen = f"listen {ADDRESS}:{PLAIN_PORT} backlog=4096; listen {ADDRESS}:{TLS_PORT} ssl;"
    return nginx(folder, "0", PLAIN_PORT, f"open_file_cache max=8; server {{ {listen} root {folder}; sendfile on; }}")
